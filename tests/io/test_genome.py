import gzip
import json
import logging
import lzma
import os
from hashlib import md5

import numpy as np
import pytest

from enhancer_ray.errors import DataError
from enhancer_ray.io import fasta
from enhancer_ray.io.genome import Genome

RNG = np.random.default_rng(0)
SIZES = {"chr1": 9000, "empty": 0, "chr2": 2048, "chrM": 7}
CONTIGS = {name: bytes(RNG.choice(list(b"ACGTacgtN"), n).tolist()) for name, n in SIZES.items()}


def text(widths=(60,), end=b"\n", before=b""):
    lines = []
    for name, bases in CONTIGS.items():
        lines.append(before + f">{name} a > b; café".encode())
        while bases:
            width = widths[len(lines) % len(widths)]
            lines.append(bases[:width])
            bases = bases[width:]
    return end.join(lines) + end


FORMS = {
    "wrapped": text(),
    "unwrapped": text([10**6]),
    "no last newline": text().strip(),
    "no remarks": text().replace(b";", b""),
    "ragged, with blank lines": text([7, 80, 0, 1]),
    "CRLF": text(end=b"\r\n"),
    "trailing spaces": text(end=b" \t\n"),
    "byte-order marks": text(before=b"\xef\xbb\xbf"),
    "comments": b"# made by > hand\n" + text(end=b"\n;note\n"),
    "gzip": gzip.compress(text()),
    "many gzip members": gzip.compress(text()[:999]) + gzip.compress(text()[999:]),
    "xz": lzma.compress(text()),
}


@pytest.mark.parametrize("block", [100, 1 << 18])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bases(tmp_path, monkeypatch, form, block):
    monkeypatch.setattr(fasta, "_BLOCK", block)
    (tmp_path / "genome").write_bytes(FORMS[form])
    with Genome.open(tmp_path / "genome") as genome:
        assert genome.lengths == SIZES
        for name, bases in CONTIGS.items():
            spans = np.sort(np.random.default_rng(0).integers(len(bases) + 1, size=(40, 2)))
            for start, end in [(0, len(bases)), (len(bases), len(bases)), *spans.tolist()]:
                assert genome.fetch(name, start, end) == bases[start:end]
    assert [path.name for path in tmp_path.iterdir()] == ["genome"]


def test_a_stale_index_is_ignored_and_bounds_are_strict(tmp_path):
    (tmp_path / "g.fa").write_text(">a\nACGT\nAC\n>b\nTT\n")
    (tmp_path / "g.fa.fai").write_text("a\t9\t3\t9\t10\n")
    with Genome.open(tmp_path / "g.fa") as genome:
        assert genome.fetch("a", 3, 6) == b"TAC"
        for start, end in [(-1, 2), (3, 7), (4, 3)]:
            with pytest.raises(IndexError):
                genome.fetch("a", start, end)


def test_a_pipe_is_read():
    reader, writer = os.pipe()
    os.write(writer, b">a\nACGT\n")
    os.close(writer)
    with Genome.open(f"/dev/fd/{reader}") as genome:
        assert genome.fetch("a", 1, 3) == b"CG"
    os.close(reader)


def test_other_spellings_match_unless_they_are_ambiguous(tmp_path, caplog):
    (tmp_path / "g.fa").write_text(">chr1\nA\n>MT\nA\n>chrX\nA\n>X\nA\n")
    with caplog.at_level(logging.INFO), Genome.open(tmp_path / "g.fa") as genome:
        found = [genome.spelling(name) for name in ["1", "Chr1", "chrM", "X", "x", "2"]]
        assert found == ["chr1", "chr1", "MT", "X", None, None]
        assert len(caplog.records) == 1
        assert "'NC_1', but" in str(genome.no_match("a.bed", ["NC_1", "NC_1"]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b">a x\nAC\n>a y\nGT\n", "two contigs are named 'a'"),
        (b"", "holds no sequence"),
        (b"chr1\t1\t2\n", "must be FASTA"),
        (b">p\nMKLVF\n", "contig 'p': 'L' at position 3"),
        (">a\nACGT\n".encode("utf-16"), "this is UTF-16"),
        (b">a\rACGT\r", "CR alone"),
        (gzip.compress(text())[:-99], "cut short"),
        (None, "No such file"),
    ],
    ids=range(8),
)
def test_what_is_no_genome_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "g").write_bytes(content)
    with pytest.raises(DataError, match=message), Genome.open(tmp_path / "g"):
        pass


def test_files_of_other_projects(real_data):
    expected = json.loads((real_data / "formats/EXPECTED.json").read_text())
    entries = [e for e in expected if e["file"].endswith(("faidx.fa", "83.fasta", "part.fa"))]
    assert len(entries) == 3
    for entry in entries:
        with Genome.open(real_data / "formats" / entry["file"]) as genome:
            read = [genome.fetch(name, 0, length) for name, length in genome.lengths.items()]
        found = [[len(bases), md5(bases.upper()).hexdigest()] for bases in read]
        assert found == [record[1:] for record in entry["records"]]
