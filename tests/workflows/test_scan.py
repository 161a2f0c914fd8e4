"""Scans against scoring each window in full, read back by UCSC's bigWig code."""

import gzip
from dataclasses import replace

import bbi
import numpy as np
import pytest

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.genome import extent
from enhancer_ray.genome import scan as scoring
from enhancer_ray.io import fasta
from enhancer_ray.predictor.stage import probability
from enhancer_ray.settings.kinds import KINDS, parse_recipe
from enhancer_ray.training.fit import fit
from enhancer_ray.workflows import scan as workflow

WINDOW = 60
SMALL = {
    "kmer": {"span": 6},
    "transformer": {"width": 8, "depth": 1, "epochs": 1},
    "dacc-forest": {"properties": "Twist,Tilt", "search_trees": 2, "trees": 8},
    "bilstm": {"width": 8, "epochs": 1, "word2vec": {"dimensions": 8, "epochs": 1}},
    "cnn": {"epochs": 1},
}


@pytest.fixture(scope="module")
def model(simulated):
    return er.train(simulated, local=True, span=6)


@pytest.fixture(scope="module")
def contigs(unseen):
    text = "".join(unseen.sequences.decode())
    return {
        "chr2": "N" * 130 + text[:3000] + "n" * 75 + text[3000:5000].lower() + "RK" + text[:999],
        "short": text[:59],
        "empty": "",
        "gap": "N" * 300,
        **{f"one{row}": text[60 * row :][:60] for row in range(100, 130)},
        "chr10": text[8000:],
    }


@pytest.fixture
def genome(tmp_path, contigs):
    records = (
        f">{name} x\n" + "".join(f"{text[i : i + 70]}\n" for i in range(0, len(text), 70))
        for name, text in contigs.items()
    )
    (tmp_path / "g.fa").write_text("".join(records))
    return tmp_path / "g.fa"


def in_full(model, contigs, step):
    """(contig, start, score, strength) for every window outside gaps."""
    windows = [
        (name, start, text[start : start + WINDOW])
        for name, text in contigs.items()
        for start in range(0, len(text) - WINDOW + 1, step)
        if sum(base not in "ACGTacgt" for base in text[start : start + WINDOW]) < 3
    ]
    names, starts, texts = zip(*windows, strict=True)
    logits = model.logits(Sequences.encode(texts))
    scores = logits[model.lead]
    return list(zip(names, starts, scores, logits.get("strength", scores), strict=True))


def read_track(result):
    with bbi.open(str(result.track)) as track:
        rows = [
            row
            for name, n in track.chromsizes.items()
            if n
            for row in track.fetch_intervals(name, 0, n, iterator=True)
        ]
    return {(name, start, end): value for name, start, end, value in rows}


def read_calls(result):
    header, *lines = result.bed.read_text().splitlines()
    assert header == "track type=narrowPeak"
    return [line.split("\t") for line in lines]


def check_track(result, windows, step):
    margin = (WINDOW - step) // 2
    expected = {(name, at + margin, at + margin + step): score for name, at, score, _ in windows}
    assert read_track(result) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("step", [1, 7, 50, 60])
def test_track_and_calls_agree_with_each_window_in_full(tmp_path, genome, contigs, model, step):
    result = er.scan(genome, tmp_path / "out", model, step=step, specificity=0.9)
    windows = in_full(model, contigs, step)
    check_track(result, windows, step)

    negatives, calls = model.stages["enhancer"].negatives, []
    for name, start, score, strength in windows:
        p = (1 + (negatives >= score).sum()) / (1 + len(negatives))
        if p > 0.1:
            continue
        if not calls or calls[-1][0] != name or calls[-1][2] < start:
            calls.append([name, start, 0, []])
        calls[-1][2] = start + WINDOW
        calls[-1][3].append((score, -start, probability(strength), p))
    found = read_calls(result)
    assert result.calls == len(calls) > 10
    for number, (row, (name, start, end, members)) in enumerate(zip(found, calls, strict=True), 1):
        score, minus_start, strength, p = max(members)
        label = f"{'strong' if strength >= 0.5 else 'weak'}_{number}"
        assert row[:6] == [name, str(start), str(end), label, str(round(1000 * strength)), "."]
        summit = -minus_start + WINDOW // 2 - start
        assert list(map(float, row[6:])) == pytest.approx(
            [score, -np.log10(p), -1, summit], abs=1e-3
        )

    scanned = {(name, at + i) for name, at, *_ in windows for i in range(WINDOW)}
    assert result.called_bases == sum(end - start for _, start, end, _ in calls)
    assert (result.windows, result.scanned_bases) == (len(windows), len(scanned))
    assert result.skipped_bases == sum(map(len, contigs.values())) - len(scanned)


@pytest.mark.parametrize("rule", [{}, {"top": 0.2}])
def test_bytes_depend_on_no_chunk_size_or_file_form(tmp_path, genome, model, monkeypatch, rule):
    def files(source, **options):
        result = er.scan(source, tmp_path / "out", model, step=7, **rule, **options)
        return result.track.read_bytes(), result.bed.read_bytes()

    expected = files(genome, threads=1)
    packed = tmp_path / "g.fa.gz"
    packed.write_bytes(gzip.compress(b"\xef\xbb\xbf" + genome.read_bytes().replace(b"\n", b"\r\n")))
    (tmp_path / "all.bed").write_text(
        "".join(
            f"{line[1:-2]}\t0\t99999\n" for line in genome.read_text().split("\n") if ">" in line
        )
    )
    for size in (3, 101):
        monkeypatch.setattr(workflow, "_LOOKUP_WINDOWS", size)
        for module, name in [(fasta, "_BLOCK"), (scoring, "_CACHED_BASES"), (extent, "_PIECE")]:
            monkeypatch.setattr(module, name, 9 * size)
        assert files(packed, threads=3) == expected
    assert files(packed, regions=tmp_path / "all.bed") == expected


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "kmer"])
def test_every_kind(tmp_path, genome, contigs, model, simulated, monkeypatch, kind):
    monkeypatch.setattr(workflow, "_MODEL_WINDOWS", 80)
    stage = fit(parse_recipe({"kind": kind, **SMALL[kind]}), simulated, "enhancer", seed=0).stage
    other = replace(model, stages={"enhancer": stage, "strength": stage})
    result = er.scan(genome, tmp_path / "out", other, top=0.5, threads=3)
    alone = er.scan(genome, tmp_path / "alone", other, top=0.5, threads=1)
    assert result.track.read_bytes() == alone.track.read_bytes()
    assert result.bed.read_bytes() == alone.bed.read_bytes()
    check_track(result, in_full(other, contigs, 50), 50)
    for row in read_calls(result):
        assert int(row[4]) == pytest.approx(1000 * probability(float(row[6])), abs=0.51)


@pytest.mark.parametrize("top", [None, 0.9, 1])
def test_an_activity_model_calls_a_top_fraction(tmp_path, genome, model, top):
    stage = replace(model.stages["enhancer"], negatives=np.empty(0))
    active = replace(model, stages={"activity": stage})
    result = er.scan(genome, tmp_path / "out", active, step=1, top=top)
    scores = np.array(list(read_track(result).values()))
    assert (top or 0.01) - 0.001 < (scores > result.threshold).mean() <= (top or 0.01)
    for row in read_calls(result):
        assert row[3].startswith("activity_")
        rank = (scores >= float(row[6]) - 1e-4).sum()
        assert 10 ** -float(row[7]) * (len(scores) + 1) == pytest.approx(rank + 1, rel=0.01, abs=2)


def test_regions_get_the_values_of_the_whole_scan(tmp_path, genome, model, caplog):
    whole = read_track(er.scan(genome, tmp_path / "whole", model, step=10))
    regions = [("10", 900, 905), ("2", 700, 1000), ("2", 500, 800), ("2", 1015, 1035), ("9", 0, 9)]
    (tmp_path / "r.bed").write_text("".join("{}\t{}\t{}\n".format(*row) for row in regions))
    part = er.scan(genome, tmp_path / "part", model, step=10, regions=tmp_path / "r.bed")
    assert read_track(part) == {
        (name, start, end): value
        for (name, start, end), value in whole.items()
        if any(name == f"chr{c}" and start < e and s < end for c, s, e in regions)
    }
    assert "1 of 5 regions" in caplog.text

    named = er.scan(genome, tmp_path / "named", model, step=10, contigs=["10", "chr2:1,006-1,015"])
    assert read_track(named).keys() == {("chr2", 1005, 1015)} | {
        k for k in whole if k[0] == "chr10"
    }


def test_the_command_reports_what_it_called(cli, tmp_path, genome):
    status, out, err = cli("scan", genome, "-o", tmp_path / "new" / "hg.38.bw", "--top", "0.1")
    assert (status, out) == (0, "")
    assert "calls cover" in err
    assert "the top 10% of windows" in err
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == ["hg.38.bed", "hg.38.bw"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--specificity 0.99999", 2, "needs 99,999 held-out negatives"),
        ("--specificity 99", 2, "between 0 and 1"),
        ("--specificity 0.9 --top 0.1", 2, "either"),
        ("--top 5", 2, "up to 1"),
        ("--step 201", 2, "window, 200"),
        ("--contig chr7", 1, "names 'chr7', but"),
        ("--contig chr2:0-5", 2, "no range within"),
        ("--contig gap", 1, "no window of 200 known bases"),
        ("--regions out.bed", 2, "is an input too"),
        ("-o -", 2, "two files"),
    ],
)
def test_refusals(cli, tmp_path, genome, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.bed").write_text("chr2\t0\t900\n")
    found, _, err = cli("scan", genome, "-o", "out", *arguments.split())
    assert found == status
    assert message in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.fa", "out.bed"]


def test_a_scan_that_stops_leaves_no_file(tmp_path, genome, model):
    def interrupt(task, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        er.scan(genome, tmp_path / "out", model, progress=interrupt)
    genome.write_text(">a\n" + "ACGT" * 500 + "\nAC-GT\n" + "ACGT" * 50)
    with pytest.raises(er.DataError, match="contig 'a': '-' at position 2003"):
        er.scan(genome, tmp_path / "out", model)
    assert [path.name for path in tmp_path.iterdir()] == ["g.fa"]
