import gzip
import io
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.predictor.stage import Stage

COLUMNS = ["chrom", "pos", "id", "ref", "alt", "ref_score", "alt_score", "delta", "status"]
SCORES = COLUMNS[5:8]


def dna(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


CONTIGS = {
    "chr1": dna(150, 0) + "G" + "CA" * 12 + "G" + dna(70, 1) + "T" * 9 + dna(90, 2),
    "gaps": dna(80, 3) + "NN" + dna(60, 4) + "N" * 70 + dna(9, 5) + "N" * 70,
    "short": dna(45, 6),
    "repeat": "G" + "AC" * 100 + "T",
    "long": dna(20_000, 7),
}


def write_genome(path, contigs):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in contigs.items()))
    return path


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    return write_genome(tmp_path_factory.mktemp("genome") / "genome.fa", CONTIGS)


@pytest.fixture(scope="module")
def model():
    return er.train(er.simulate(200, length=60), span=5)


def frame(*rows):
    return pd.DataFrame(rows, columns=["chrom", "pos", "ref", "alt"])


def random_variants(count):
    """Of every shape, on every contig and in no order; some are padded with shared bases."""
    rng, rows = random.Random(0), []
    while len(rows) < count:
        chrom, text = rng.choice(list(CONTIGS.items()))
        start = rng.randrange(len(text))
        ref = text[start : start + rng.choice([1, 1, 1, 1, 2, 3, 9, 50, 130])]
        new = dna(rng.choice([1, 1, 1, 2, 7, 70]), rng.random())
        alt = rng.choice([new, new, ref[0], ref + ref[-2:], ref + new, new + ref[1:], ref[2:]])
        if alt and alt != ref and "N" not in ref:
            rows.append((chrom, start + 1, ref, alt))
    return frame(*rows)


def shared(one, other):
    return next((i for i, base in enumerate(one) if base != other[i : i + 1]), len(one))


def scores_in_full(model, chrom, pos, ref, alt):
    """Write out both whole haplotypes, and score their windows as `predict` would."""
    text, window = CONTIGS[chrom], model.window
    pair = [text, text[: pos - 1] + alt + text[pos - 1 + len(ref) :]]
    prefix, suffix = shared(*pair), shared(*(h[::-1] for h in pair))
    borders = [prefix, *(len(h) - suffix for h in pair), prefix + abs(len(ref) - len(alt))]
    if max(borders) - min(borders) > window:
        return [np.nan, np.nan]
    windows = []
    for haplotype in pair:
        start = (prefix + len(haplotype) - suffix - window) / 2
        firsts = np.clip([np.floor(start), np.ceil(start)], 0, max(len(haplotype) - window, 0))
        windows += [haplotype[int(first) :][:window] for first in firsts]
    scores = model.logits(Sequences.encode(windows))[model.lead].reshape(2, 2).mean(axis=1)
    return scores + 0 * scores.sum()


@pytest.mark.parametrize("window", [60, 61])
def test_scores_are_those_of_each_haplotype_in_full(genome, window):
    model = er.train(er.simulate(200, length=window), span=5)
    given = random_variants(900)
    found = er.variants(given, genome, model)
    expected = np.array([scores_in_full(model, *row) for row in given.to_numpy()])
    np.testing.assert_allclose(found[SCORES[:2]], expected, atol=1e-5)
    np.testing.assert_allclose(found.delta, np.diff(expected).ravel(), atol=1e-5)
    assert found.status.str.startswith("not scored").equals(found.delta.isna())
    assert found.status.nunique() >= 5
    assert found.delta.std() > 0.05


def test_the_short_cut_needs_no_model_and_changes_no_row(genome, model, monkeypatch):
    given = random_variants(900)
    quick = er.variants(given, genome, model)
    is_plain = (quick.status == "ok") & (quick.ref.str.len() + quick.alt.str.len() == 2)
    with monkeypatch.context() as patch:
        patch.setattr(Stage, "score", lambda self, codes: np.zeros(len(codes)))
        looked_up = er.variants(given[is_plain], genome, model)
    assert looked_up.delta.tolist() == quick.delta[is_plain].tolist()
    assert len(looked_up) > 40
    monkeypatch.setattr(Stage, "table", property(lambda self: None))
    pd.testing.assert_frame_equal(er.variants(given, genome, model), quick, atol=1e-5)


@pytest.mark.parametrize("kind", ["kmer", "transformer"])
def test_neither_spelling_nor_strand_changes_a_score(genome, model, kind, tmp_path):
    if kind != "kmer":
        data = er.simulate(100, length=60)
        model = er.train(data, kind=kind, width=8, depth=1, epochs=1, local=True)
    spellings = [(151, "GCA", "G"), (158, "CAC", "C"), (174, "CAG", "G"), (155, "ACACA", "ACA")]
    found = er.variants(frame(*(("chr1", *cells) for cells in spellings)), genome, model)
    assert len(found[[*SCORES, "status"]].drop_duplicates()) == 1
    assert found.delta[0] != 0

    given = random_variants(150)
    mirrored = frame(
        *(
            (chrom, len(CONTIGS[chrom]) - pos - len(ref) + 2, other_strand(ref), other_strand(alt))
            for chrom, pos, ref, alt in given.to_numpy()
        )
    )
    flipped = write_genome(tmp_path / "f.fa", {n: other_strand(t) for n, t in CONTIGS.items()})
    pd.testing.assert_frame_equal(
        er.variants(given, genome, model)[COLUMNS[5:]],
        er.variants(mirrored, flipped, model)[COLUMNS[5:]],
        atol=1e-5,
    )


def test_each_allele_gets_a_row_and_a_status(genome, model, caplog):
    gaps, first = CONTIGS["gaps"], CONTIGS["chr1"][2]
    cases = {
        ("chr1", 151, "G", "T"): "ok",
        ("1", 151, "g", "t"): "ok",
        ("chr1", 3, first, first + "G"): "near the contig's end",
        ("gaps", 90, gaps[89], gaps[89] + "G"): "ambiguous bases skipped",
        ("chr9", 151, "G", "T"): "not scored: contig not in the genome",
        ("chr1", 0, "N", "T"): "not scored: outside the contig",
        ("short", 45, "AC", "A"): "not scored: outside the contig",
        ("chr1", 151, "A", "T"): "not scored: REF differs from the genome",
        ("chr1", 151, "GCAT", "G"): "not scored: REF differs from the genome",
        ("chr1", 151, "A", "G"): "not scored: REF and ALT are swapped",
        ("chr1", 151, "G", "G"): "not scored: no alternative allele",
        ("chr1", 151, "G", "."): "not scored: no alternative allele",
        ("chr1", 151, "G", "*"): "not scored: spanning deletion",
        ("chr1", 151, "N", "<DEL>"): "not scored: symbolic allele",
        ("chr1", 151, "G", "G]2:5]"): "not scored: symbolic allele",
        ("chr1", 151, "G", "R"): "not scored: ambiguous base at the variant",
        ("gaps", 81, "A", "C"): "not scored: ambiguous base at the variant",
        ("chr1", 151, "G", "-"): "not scored: allele is not DNA",
        ("chr1", 151, "G", "G" + dna(61, 0)): "not scored: longer than the window",
        ("repeat", 1, "GAC", "G"): "not scored: longer than the window",
        ("gaps", 215, gaps[214:216], gaps[214]): "not scored: too few known bases",
    }
    found = er.variants(frame(*cases), genome, model)
    assert found.status.tolist() == list(cases.values())
    assert found[SCORES].notna().sum(axis=1).tolist() == [3] * 4 + [0] * 17
    assert found.delta[0] == found.delta[1]
    assert "2 of 21 alleles not scored: REF differs" in caplog.text
    for row, case in enumerate(cases):  # Nor does a row depend on the others.
        alone = er.variants(frame(("chr1", 151, "G", "."), case), genome, model)
        assert alone.iloc[1].equals(found.iloc[row])


@pytest.fixture
def files(model, tmp_path):
    """A VCF file of several batches, and the model's."""
    rows = (f"long\t{p}\t.\t{base}\tA,C\n" for p, base in enumerate(CONTIGS["long"][:9000], 1))
    (tmp_path / "a.vcf").write_text("".join(rows))
    model.save(tmp_path / "model")
    return tmp_path / "a.vcf", tmp_path / "model"


def test_the_command_gives_the_rows_of_the_function(cli, genome, files):
    vcf, model = files
    status, out, _ = cli("variants", vcf, "-g", genome, "-m", model, "--stage=strength")
    expected = er.variants(vcf, genome, model, stage="strength")
    assert (status, list(expected), len(expected)) == (0, COLUMNS, 18_000)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out), sep="\t"), expected, atol=1e-5)
    assert not expected.delta.equals(er.variants(vcf, genome, model).delta)

    script = (
        "import sys; from enhancer_ray.cli.main import main; main(sys.argv[1:]); "
        "assert not {'ray', 'torch', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    arguments = ["variants", "-", "-g", genome, "-m", model, "--stage=strength", "--threads=1"]
    piped = subprocess.check_output(
        [sys.executable, "-c", script, *arguments], input=gzip.compress(vcf.read_bytes())
    )
    assert piped.decode() == out

    vcf.write_text("##fileformat=VCFv4.3\n")
    assert cli("variants", vcf, "-g", genome)[:2] == (0, "\t".join(COLUMNS) + "\n")


@pytest.mark.parametrize(
    ("contigs", "option", "status", "message"),
    [
        ({"long": dna(9000, 8)}, "--threads=1", 1, "use the genome build that the variants"),
        ({"long": "ACGT"}, "--threads=1", 1, "use the genome build that the variants"),
        ({"NC_1": "ACGT"}, "--threads=1", 1, "names 'long', but"),
        ({"long": CONTIGS["long"][:2000] + "-"}, "--threads=1", 1, "'-' at position 2001"),
        (CONTIGS, "--stage=activity", 2, "no stage 'activity'"),
    ],
)
def test_a_wrong_genome_or_stage_leaves_no_file(
    cli, files, tmp_path, contigs, option, status, message
):
    genome, output = write_genome(tmp_path / "other.fa", contigs), tmp_path / "out.tsv"
    found, _, log = cli("variants", files[0], "-g", genome, "-m", files[1], "-o", output, option)
    assert (found, output.exists()) == (status, False)
    assert message in log.splitlines()[-1]


def test_every_ref_of_the_1000_genomes_matches(real_data):
    vcf, genome = (real_data / f"genome/b37_chr20_1M-2M_z.{end}.gz" for end in ("vcf", "fa"))
    found = er.variants(vcf, genome)
    assert len(found) > 28_998
    assert (found.status == "ok").mean() > 0.99
    assert not found.status.str.contains("REF").any()
