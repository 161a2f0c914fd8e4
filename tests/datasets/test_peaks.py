import json
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import enhancer_ray as er
from enhancer_ray.datasets import sources
from enhancer_ray.datasets.fingerprints import hash_names
from enhancer_ray.datasets.negatives import CLEARANCE
from enhancer_ray.datasets.relatives import related
from enhancer_ray.datasets.shuffle import shuffle_dinucleotides
from enhancer_ray.dna import Sequences
from enhancer_ray.settings.job_files import load_job
from enhancer_ray.workflows import submit
from enhancer_ray.workflows.material import Material


@pytest.fixture(scope="module")
def contigs(peaks):
    words = (peaks / "genome.fa").read_text().replace(">", "").split()
    return dict(zip(words[::2], words[1::2], strict=True))


@pytest.fixture(scope="module")
def rows(peaks):
    cells = map(str.split, (peaks / "peaks.narrowPeak").read_text().splitlines())
    return [(chrom, int(start), int(end)) for chrom, start, end, *_ in cells]


@pytest.fixture
def bed(tmp_path):
    def write(rows, name="a.bed"):
        (tmp_path / name).write_text("".join(f"{c}\t{a}\t{b}\n" for c, a, b in rows))
        return tmp_path / name

    return write


def negatives_of(data):
    for name in data.ids[data.labels == 0]:
        chrom, start, end = name.replace("-", ":").split(":")
        yield chrom, int(start) - 1, int(end)


def is_clear(place, rows):
    chrom, start, end = place
    return all(c != chrom or end + CLEARANCE <= a or b + CLEARANCE <= start for c, a, b in rows)


@pytest.mark.parametrize("summits", [True, False])
def test_negatives_match_the_peaks_and_keep_away(peaks, contigs, rows, bed, summits):
    path = peaks / "peaks.narrowPeak" if summits else bed(rows)
    data = er.load_dataset({"enhancer": path}, genome=peaks / "genome.fa")
    ours, theirs = data.select(data.labels > 0), data.select(data.labels == 0)
    spans = [(c, a + 150, a + 350) for c, a, _ in rows] if summits else rows
    assert ours.sequences.decode() == [contigs[c][a:b].upper() for c, a, b in spans]

    places = list(negatives_of(data))
    assert theirs.sequences.decode() == [contigs[c][a:b].upper() for c, a, b in places]
    assert all(is_clear(place, rows) and place[0] != "chrUn" for place in places)
    assert "N" not in "".join(theirs.sequences.decode())
    assert theirs.sequences.lengths.tolist() == ours.sequences.lengths.tolist()
    assert ours.sequences.gc_content().mean() > 0.55  # The genome's is 0.475.
    assert np.abs(ours.sequences.gc_content() - theirs.sequences.gc_content()).mean() < 0.01
    assert np.abs(ours.lower_case - theirs.lower_case).mean() < 0.05
    assert "160 non-enhancers were drawn from the genome" in data.notes[0]


def test_the_seed_decides_the_negatives(peaks):
    def load(**options):
        data = f"enhancer={peaks}/peaks.narrowPeak"
        return er.load_dataset(data, genome=peaks / "genome.fa", **options)

    assert load().digest == load(seed=0).digest != load(seed=1).digest
    wide = load(window=300, negatives_per_peak=3)
    assert wide.counts() == {"non-enhancer": 480, "enhancer": 160}
    assert {wide.window, *wide.sequences.lengths} == {300}


def test_upper_case_peaks_are_matched_by_their_coordinates(peaks, contigs, rows):
    texts = {f"{c}:{a}-{b}": contigs[c][a:b].upper() for c, a, b in rows}
    data = er.load_dataset({"enhancer": texts}, genome=peaks / "genome.fa")
    assert all(is_clear(place, rows) for place in negatives_of(data))
    assert data.lower_case[data.labels == 0].mean() > 0.15
    data = er.load_dataset({"enhancer": texts.values()}, genome=peaks / "genome.fa")
    assert "Repeats are not matched" in data.notes[0]
    assert "may overlap" in data.notes[0]


@pytest.mark.parametrize("split", ["hold_out", "test"])
def test_both_sets_get_negatives_away_from_all_peaks(peaks, rows, bed, split):
    sets = {"data": f"enhancer={bed(rows)}", "hold_out": "8,chr9"}
    if split == "test":
        sets = {"data": f"enhancer={bed(rows[::2])}", "test": f"enhancer={bed(rows[1::2], 'b')}"}
    material = Material.gather(load_job({**sets, "genome": peaks / "genome.fa"}), None, None)
    data, test = material.data, material.test
    assert test.counts() == {"non-enhancer": 80, "enhancer": 80}
    assert all(is_clear(place, rows) for place in [*negatives_of(data), *negatives_of(test)])
    assert not related(data.prints, test.prints)[0].any()
    if split == "hold_out":
        assert set(test.prints.chroms) == set(hash_names(["8", "9"]))
        assert set(data.prints.chroms) == set(hash_names(["1", "2"]))


def test_evaluate_repeats_the_test_of_train(cli, peaks, tmp_path):
    data = f"enhancer={peaks}/peaks.narrowPeak", "-g", peaks / "genome.fa"
    assert cli("train", *data, "--hold-out", "chr9", "-o", tmp_path / "m", "--local")[0] == 0
    result = json.loads(cli("evaluate", *data, "-m", tmp_path / "m", "--json")[1])
    assert result["left_out"] == 120
    assert "40 non-enhancers were drawn" in result["notes"][0]
    assert result["stages"] == er.load(tmp_path / "m").card.metrics["test"]["stages"]
    assert result["stages"]["enhancer"]["auc"]["value"] > 0.9


def test_strong_and_weak_get_negatives_when_asked(peaks, rows, bed):
    data = {"strong": bed(rows[::2]), "weak": bed(rows[1::2], "b.bed")}
    options = {"genome": peaks / "genome.fa"}
    assert er.load_dataset(data, **options).stages == ["strength"]
    assert er.load_dataset(data, negatives="genome", **options).stages == ["enhancer", "strength"]


def test_intervals_outside_the_genome(peaks, rows, bed):
    def load(rows):
        return er.load_dataset(
            f"enhancer={bed(rows)}", genome=peaks / "genome.fa", negatives="none"
        )

    data = load([*((c[3:], a, b) for c, a, b in rows[:3]), ("1", 399_900, 400_100)])
    assert len(data) == 3
    assert "Left out 1 rows that lie outside the genome ('1:399901-400100')" in data.notes[0]
    with pytest.raises(er.DataError, match=r"line 2.*2 of 3 intervals.*build"):
        load([rows[0], ("chr1", 500_000, 500_200), ("chr2", 500_000, 500_200)])


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("enhancer=BED", 1, "give its genome with -g"),
        ("BED -g GENOME", 1, "write enhancer="),
        ("strong=BED -g GENOME", 1, "found 160 strong"),
        ("enhancer=BED -g GENOME --hold-out chr7", 1, "no row lies on 'chr7'"),
        ("enhancer=BED -g GENOME --hold-out 1,2 --hold-out 8,9", 1, "hold out fewer"),
        ("enhancer=BED -g GENOME --hold-out 1 --test enhancer=BED", 2, "drop either"),
        ("enhancer=BED -g GENOME --window 5", 2, "window"),
        ("enhancer=BED -g GENOME --window 50000", 1, "no room for negatives"),
        ("enhancer=GENOME --negatives genome", 2, "give it with -g"),
        ("enhancer=BED -g GENOME -o GENOME", 2, "is an input too"),
    ],
)
def test_mistakes_are_explained(cli, peaks, tmp_path, arguments, status, message):
    arguments = [
        word.replace("BED", f"{peaks}/peaks.narrowPeak").replace("GENOME", f"{peaks}/genome.fa")
        for word in arguments.split()
    ]
    found, _, err = cli("train", "-o", tmp_path / "m", "--local", *arguments)
    assert (found, message in err) == (status, True), err


def test_too_many_bases_are_refused_before_they_are_read(peaks, bed, monkeypatch):
    monkeypatch.setattr(sources, "fetch_intervals", None)
    with pytest.raises(er.DataError, match="at most 5,000,000 rows and 1,000,000,000 bases"):
        er.load_dataset({"non": bed([("chr1", 0, 400_000)] * 2501)}, genome=peaks / "genome.fa")


@given(st.lists(st.text("ACGTN", min_size=1, max_size=40), min_size=1, max_size=5))
def test_a_shuffle_keeps_every_dinucleotide(texts):
    shuffles = shuffle_dinucleotides(Sequences.encode(texts), np.random.default_rng(0)).decode()
    for text, shuffle in zip(texts, shuffles, strict=True):
        assert Counter(pairwise(f"^{shuffle}$")) == Counter(pairwise(f"^{text}$"))


def test_without_a_genome_each_peak_has_a_shuffle_in_its_group(simulated):
    texts = simulated.sequences.decode()[:50]
    data = er.load_dataset({"enhancer": texts})
    assert data.groups[:50].tolist() == data.groups[50:].tolist() == list(range(50))
    assert not set(data.sequences.decode()[50:]) & set(texts)
    assert "shuffles" in data.notes[0]
    kept = Material.gather(load_job(), data, {"enhancer": texts[:10]}).data
    assert kept.counts() == {"non-enhancer": 40, "enhancer": 40}


def test_a_submitted_job_carries_its_genome_if_it_can(peaks, tmp_path, monkeypatch):
    job = load_job({"data": f"enhancer={peaks}/peaks.narrowPeak", "genome": peaks / "genome.fa"})
    monkeypatch.chdir(tmp_path)
    submit._pack(job, "cv", tmp_path)
    sent = load_job("job.json")
    assert (tmp_path / sent.genome).resolve().is_relative_to(tmp_path)
    digests = {Material.gather(each, None, None).data.digest for each in (job, sent)}
    assert len(digests) == 1
    monkeypatch.setattr(submit, "MAX_UPLOAD_BYTES", 100_000)
    submit._pack(job, "cv", tmp_path)
    assert load_job("job.json").genome == job.genome
