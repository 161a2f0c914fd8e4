"""Coordinates with an activity or a label, and no sequence."""

import numpy as np
import pandas as pd
import pytest

import enhancer_ray as er


@pytest.fixture(scope="module")
def table(peaks):
    rows = pd.read_table(peaks / "peaks.narrowPeak", header=None, nrows=30)
    rows = rows[[0, 1, 2, 3]].set_axis(["chrom", "start", "end", "name"], axis=1)
    return rows.assign(log2FC=np.linspace(-2, 2, len(rows)).round(3))


@pytest.fixture(scope="module")
def bases(peaks, table):
    chr1 = (peaks / "genome.fa").read_text().split("\n", 2)[1].upper()
    return [chr1[start:end] for start, end in zip(table["start"], table["end"], strict=True)]


def bed(table):
    return table.to_csv(sep="\t", header=False, index=False)


def from_r(table):
    text = table.rename(columns={"chrom": "seqnames"}).to_csv(sep=" ", quoting=2, index_label=False)
    return text.replace('"chr', '"')


SAVED = {
    "tsv": (lambda t: t.to_csv(sep="\t", index=False), {}),
    "hash": (lambda t: "#" + t.to_csv(sep="\t", index=False), {}),
    "spreadsheet": (
        lambda t: "STARR-seq\r\n" + t.iloc[:, ::-1].to_csv(sep=";", decimal=",", index=False),
        {},
    ),
    "R": (from_r, {}),
    "counts": (lambda t: t.assign(DNA=51, RNA=77).to_csv(index=False), {}),
    "renamed": (
        lambda t: t.set_axis(["contig", "from", "to", "id", "RNA/DNA"], axis=1).to_csv(),
        {"chrom": "contig", "start": "from", "end": "to", "activity": "RNA/DNA"},
    ),
    "bed": (lambda t: "track name=starr\n" + bed(t), {"activity": "5"}),
    "bedGraph": (lambda t: bed(t.drop(columns="name")), {"activity": "4"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_rows(peaks, table, bases, tmp_path, form):
    write, columns = SAVED[form]
    (path := tmp_path / "starr").write_text(write(table))
    data = er.load_dataset(path, genome=peaks / "genome.fa", columns=columns)
    assert data.sequences.decode() == bases
    assert data.activity.tolist() == table["log2FC"].tolist()
    assert data.prints.starts.tolist() == table["start"].tolist()
    assert form == "bedGraph" or data.ids.tolist() == table["name"].tolist()
    scores = er.predict(path, genome=peaks / "genome.fa", columns=columns)
    assert scores["length"].tolist() == list(map(len, bases))


def test_a_frame_with_labels_and_groups(peaks, table, bases):
    frame = table.assign(label=["strong", "weak", "non"] * 10, group="one")
    data = er.load_dataset(frame, genome=peaks / "genome.fa")
    assert (data.sequences.decode(), data.stages) == (bases, ["enhancer", "strength"])
    assert len(set(data.groups)) == 1


def test_mistakes_get_their_cure(peaks, table, tmp_path):
    genome, path = peaks / "genome.fa", tmp_path / "starr"
    path.write_text(bed(table))
    with pytest.raises(er.DataError, match=r"enhancer=.*--column activity=5"):
        er.load_dataset(path, genome=genome)
    path.write_text(table.to_csv() + ",Total,,,,12\n")
    with pytest.raises(er.DataError, match="give -g for a text table of coordinates"):
        er.load_dataset(path)
    with pytest.raises(er.DataError, match=r"line 32: .*delete the row"):
        er.load_dataset(path, genome=genome)
    with pytest.raises(er.DataError, match="holds sequences, not intervals; drop -g"):
        er.predict(genome, genome=genome)
