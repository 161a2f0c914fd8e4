"""`predict` gives the same rows whatever the file's form, the interface or the thread count."""

import bz2
import gzip
import io
import lzma
import sys
import tracemalloc

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import enhancer_ray as er
from enhancer_ray import dna
from enhancer_ray.io import text as text_module
from enhancer_ray.workflows import predict as predict_module
from serve_app.api import create_api
from serve_app.release import Release
from serve_app.scoring import local_scorers
from serve_app.settings import ServeSettings

DNA = er.simulate(1, length=4000).sequences.decode()[0]
ODD = [DNA[:150], DNA, DNA[:90] + "NRK" + DNA[93:200], "N" * 200, "ACGTA", ""]
ROWS = [("é=1+1", text) for text in ODD] + [(f"s{i % 50}", DNA[i : i + 200]) for i in range(123)]


def written(template, change=str):
    return "".join(template.format(name, change(text), "I" * len(text)) for name, text in ROWS)


FASTA = written(">{0}\n{1}\n")
FORMS = {
    "lower case": written(">{0} note\n{1}\n", str.lower),
    "RNA": written(">{0}\n{1}\n", lambda text: text.replace("T", "U")),
    "other strand": written(
        ">{0}\n{1}\n", lambda t: t[::-1].translate(str.maketrans("ACGT", "TGCA"))
    ),
    "wrapped": written(">{0}\n{1}\n\n", lambda text: f"{text[:60]}\n{text[60:]}").rstrip(),
    "Windows": "\ufeff" + FASTA.replace("\n", "\r\n"),
    "FASTQ": written("@{0}\n{1}\n+\n{2}\n"),
    "CSV": "id,sequence\n" + written("{0},{1}\n"),
    "spreadsheet": "My peaks\n\nName;Seq;Score\n" + written('"{0}";{1};1,5\n;;\n'),
    "bedtools -tab": written("{0}\t{1}\n"),
}


@pytest.fixture(scope="module")
def liu():
    return er.load("liu")


@pytest.fixture(scope="module")
def post(liu):
    release = Release.of(liu)
    headers = {"content-type": "text/plain", "accept": "text/tab-separated-values"}
    with TestClient(create_api(release, local_scorers(release), ServeSettings())) as client:
        yield lambda text: client.post("/v1/predict", content=text.encode(), headers=headers)


@pytest.fixture
def predict(cli, tmp_path):
    def predict(content, *options):
        (tmp_path / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("predict", tmp_path / "in", *options)

    return predict


@pytest.mark.parametrize("form", FORMS)
def test_every_form_through_every_interface(form, liu, predict, post, tmp_path):
    expected = liu.predict(pd.DataFrame(ROWS, columns=["id", "sequence"]))
    assert expected["id"].tolist() == [name for name, _ in ROWS]
    status, out, _ = predict(FORMS[form])
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out), sep="\t"), expected)
    pd.testing.assert_frame_equal(er.predict(tmp_path / "in", liu), expected)
    assert post(FORMS[form]).text == out


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files_and_standard_input(compress, cli, predict, tmp_path, monkeypatch):
    expected = predict(FASTA)[:2]
    assert predict(compress(FASTA.encode()))[:2] == expected
    with (tmp_path / "in").open() as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert cli("predict", "-")[:2] == expected


def test_an_empty_file_gives_the_header_alone(predict):
    assert predict("")[:2] == (0, "id\tlength\tp_enhancer\tp_strong\tlabel\tstatus\n")


def test_protein_is_named_through_every_interface(liu, predict, post):
    protein, cause = ">p53\nMEEPQSD\n", "'E' at position 2 is not a DNA base"
    status, out, err = predict(protein)
    assert (status, out) == (1, "")
    assert f"line 1: record 'p53': {cause}; give DNA, not protein" in err
    with pytest.raises(er.DataError, match=cause):
        liu.predict(protein)
    assert post(protein).text.endswith(f"NA\tnot scored: {cause}\n")


def test_a_cut_gzip_file_leaves_no_output(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(text_module, "_PIECE", 1000)
    status, _, err = predict(gzip.compress(FASTA.encode() * 9)[:-9], "-o", tmp_path / "out.tsv")
    assert status == 1
    assert "cut short" in err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_named_column(predict):
    table = "key,seq,oligo\n" + written("{0},ACGT,{1}\n")
    assert predict(table, "--column=sequence=oligo", "--column=id=key")[1] == predict(FASTA)[1]


@pytest.fixture
def peaks(tmp_path):
    (tmp_path / "genome.fa").write_text(f">chr1\n{DNA[:1000]}\n")
    lines = ["1 100 300 a -1", "1 900 1100 b -1", "1 0 900 c 500", "chrUn 0 200 d -1"]
    rows = ([*line.split()[:4], "0", ".", "2.5", "-1", "-1", line.split()[4]] for line in lines)
    (tmp_path / "peaks.bed").write_text("".join("\t".join(row) + "\n" for row in rows))
    return tmp_path / "peaks.bed", tmp_path / "genome.fa"


def test_intervals_of_a_genome(liu, cli, peaks):
    bed, genome = peaks
    table = liu.predict(bed, genome=genome)
    expected = liu.predict({"a": DNA[100:300], "b": "", "c": DNA[400:600], "d": ""})
    expected.loc[1, "status"] = "not scored: past the contig's end"
    expected.loc[3, "status"] = "not scored: contig not in the genome"
    pd.testing.assert_frame_equal(table, expected)
    out = cli("predict", bed, "-g", genome)[1]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out), sep="\t"), expected)


def test_threads_and_the_size_of_items_change_no_row(liu, peaks, predict, monkeypatch):
    expected = predict(FASTA)[1]
    monkeypatch.setattr(text_module, "_PIECE", 2000)
    monkeypatch.setattr(er.Predictor, "is_lookup", False)
    monkeypatch.setattr(predict_module, "_MODEL_BASES", 500)
    assert [predict(FASTA, "--threads", count)[1] for count in (1, 3)] == [expected] * 2
    bed, genome = peaks
    pd.testing.assert_frame_equal(er.predict(bed, genome=genome), liu.predict(bed, genome=genome))


@pytest.fixture
def peak_memory(liu, tmp_path, monkeypatch):
    for module, size in (text_module, "_PIECE"), (text_module, "_LONG_LINE"), (dna, "_BATCH_BASES"):
        monkeypatch.setattr(module, size, 1 << 17)

    def measure(text):
        (path := tmp_path / "in").write_text(text)
        tracemalloc.start()
        try:
            assert sum(table["length"].sum() for table in liu.stream(path)) > 0.9 * len(text)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    return measure


def test_memory_does_not_grow_with_the_rows(peak_memory):
    few, many = (peak_memory(FASTA * copies) for copies in (20, 200))
    assert many < 1.1 * few


@pytest.mark.parametrize("line_end", ["", "\n"])
def test_one_long_record_takes_about_two_bytes_a_base(peak_memory, line_end):
    short, long = (peak_memory(">chr1\n" + (DNA + line_end) * copies) for copies in (1000, 3000))
    assert long - short < 2.5 * 2000 * len(DNA)
