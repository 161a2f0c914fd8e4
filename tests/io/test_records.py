import bz2
import csv
import gzip
import hashlib
import io
import json
import lzma

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enhancer_ray import DataError
from enhancer_ray.io import records as records_module
from enhancer_ray.io import text as text_module
from enhancer_ray.io.numbers import read_numbers
from enhancer_ray.io.records import parse_records, read_records

FASTA = ">a first\nACGTAC\n>é\nGGCC\n>a\n\n"
ROWS = [("a", "ACGTAC"), ("é", "GGCC"), ("a", "")]
DNA = "GATTACA" * 3


def rows(batches):
    return [row for r in batches for row in zip(r.ids, r.encode().decode(), strict=True)]


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "input"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return rows(read_records(path))

    return read


@pytest.mark.parametrize(
    "content",
    [
        FASTA,
        FASTA.replace("\n", "\r\n"),
        FASTA.replace("\n", "\r"),
        "\ufeff" + FASTA.replace(">é", "\ufeff>é"),
        FASTA.rstrip(),
        "\n; old comment\n" + FASTA.replace("\n>", "\n\n# note\n>"),
        FASTA.replace("ACGTAC", "acg \nuac\t"),
        gzip.compress(FASTA[:9].encode(), mtime=0) + gzip.compress(FASTA[9:].encode(), mtime=0),
        bz2.compress(FASTA.encode()),
        lzma.compress(FASTA.encode()),
        "@a first\nACG\nTAC\n+\n@@@\n+II\n@é\nGGCC\n+é\nIIII\n\n@a\n\n+\n\n",
        "@a first\nACGTAC\n+\n@@@+II\n@é\nGGCC\n+é\nIIII\n@a\n\n+\n\n",
        "id,sequence\na,ACGTAC\né,GGCC\na,NA\n",
        "id,sequence\na,ACGTAC\né,GGCC\na,\n",
        'My sequence table\n\nName;Seq;score\n"a";ACGTAC;1,5\n;;\né; GGCC ;2\na\n',
        "#id\tSequence\na\tACGTAC\n# note\né\tGGCC\n#id\tSequence\na\t\n",
    ],
)
def test_every_form_gives_the_same_rows(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize("content", ["ACGT\n\nGGCC", "sequence\nACGT\nGGCC\n", ">\nACGT\n>\nGGCC"])
def test_records_without_ids_are_numbered(read, content):
    assert read(content) == [("1", "ACGT"), ("2", "GGCC")]


@pytest.mark.parametrize(
    "content",
    [
        "a\t{0}\nb\t{0}\n",
        "a {0}\nb {0}",
        "```csv\nid,seq\na,{0}\nb,{0}\n```\n",
        '"","id","note","seq"\n"1","a","x, y","{0}"\n"2","b","","{0}"\n',
        '"id" "seq" "gc"\n"1" "a" "{0}" 0.3\n"2" "b" "{0}" 0.3\n',
        'id,seq,note\na,{0},"two\nlines"\nb,{0},5" disc\n',
    ],
)
def test_tables_from_bedtools_and_r(read, content):
    assert read(content.format(DNA)) == [("a", DNA), ("b", DNA)]


def test_parquet(read):
    assert read(pd.DataFrame(ROWS, columns=["Name", "seq"]).replace("", None).to_parquet()) == ROWS


def test_columns_are_mapped_by_name():
    table = "name,seq,mut seq\na,AAAA,CCCC\n"
    assert rows(parse_records(table, "t", {"sequence": "mut seq"})) == [("a", "CCCC")]
    assert rows(parse_records("x,y\nAC,b", "t", {"sequence": "x", "id": "y"})) == [("b", "AC")]
    with pytest.raises(DataError, match="no column is named 'oligo'; the header is 'name', 'seq'"):
        rows(parse_records(table, "t", {"sequence": "oligo"}))


def numbers(cells):
    table = "seq\tlog2FC\n" + "".join(f"ACGT\t{cell}\n" for cell in cells.split("|"))
    return read_numbers(list(parse_records(table, "t")), "activity").tolist()


@pytest.mark.parametrize(
    "cells", ["1234.5|-0.002|NA", "1234,5|-2,0E-3|", "1,234.5|\u22122e-3|#N/A", "1.234,5|-,002|nan"]
)
def test_numbers_as_people_write_them(cells):
    assert numbers(cells) == pytest.approx([1234.5, -0.002, float("nan")], nan_ok=True)


@pytest.mark.parametrize(
    ("cells", "message"),
    [("7|1,234", "line 3.*decimal comma"), ("1,5|2.5", "not a number"), ("1|Inf", "line 3")],
)
def test_unclear_numbers_are_refused(cells, message):
    with pytest.raises(DataError, match=message):
        numbers(cells)


class Endless(io.TextIOBase):
    def __init__(self, start, filler):
        self.start, self.filler = start, filler

    def read(self, size):
        start, self.start = self.start, ""
        return start + self.filler * (size // len(self.filler))

    def readline(self, size):
        return self.filler if "\n" in self.filler else self.read(size)


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        ("", "A", "a line has over"),
        (">", "a", "the header does not end"),
        (">a\n", "A", "'a' has over 3,000,000 bases"),
        ("@a\n", "A" * 999 + "\n", "line missing"),
        ('id,seq\n"', "A" * 999 + "\n", "line 2: a quotation mark"),
    ],
    ids=["line", "header", "record", "read", "cell"],
)
def test_endless_input_is_refused(monkeypatch, start, filler, message):
    monkeypatch.setattr(records_module, "MAX_LINE", 3_000_000)
    with pytest.raises(DataError, match=message):
        rows(parse_records(Endless(start, filler), "text"))


def test_very_short_records_come_in_batches_of_bounded_size():
    batches = list(parse_records(">\nAC\n" * 200_000, "text"))
    assert max(len(batch.ids) for batch in batches) < 50_000
    assert [line for batch in batches for line in batch.lines] == list(range(1, 400_000, 2))
    assert {text for batch in batches for text in batch.texts} == {"AC"}


def test_an_empty_file_has_no_rows(read):
    assert read("") == read("\n\n") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            ">a\nACGT\nAC\n\n>p53\nMEEPQSD\n",
            r"line 5: record 'p53': 'E' at position 2 is not a DNA",
        ),
        ("id,seq\n\na,ACGT\nb,AC-T\n", r"line 4: record 'b'"),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (FASTA.encode("utf-16"), "UTF-16"),
        (gzip.compress(FASTA.encode() * 50, mtime=0)[:-9], "cut short"),
        (gzip.compress(FASTA.encode(), mtime=0)[:-8] + bytes(8), "damaged"),
        ("@a\nACGT\n+\nII", "line 1: '@a' lacks one quality"),
        ("@a\nACGT\n+\nIIII\n@b\nAC", "line 5"),
        ("id,bases\na,ACGT\n", "no column is named 'sequence'"),
        ("id,seq\na,b,ACGT\n", "line 2: 3 cells"),
        (f"id,seq\na,{DNA},A\nb,{DNA},B\n", "line 2: 3 cells"),
        ('id,seq\n"a,ACGT\nb,ACGT\n', "line 2: a quotation mark"),
        (">a\nAC--GT\n", "remove the gaps"),
        (">a\nACGT>b\nACGT\n", "header on a line of its own"),
        (b"PK\x03\x04\x14\0", "Excel workbook"),
        (b"\xd0\xcf\x11\xe0\0", "Excel or Word"),
        (gzip.compress(b"BAM\x01\0\0", mtime=0), "samtools fasta"),
        (b"PAR1\x15\x04\0", "cannot read this Parquet"),
        ("LOCUS       X1  4 bp  DNA\nORIGIN\n  1 acgt\n//\n", "GenBank"),
        ("CLUSTAL W\n\na  AC-GT\n", "alignment"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n", "variants FILE -g"),
        ("chr1\tx\texon\t1\t9\t.\t+\t.\tid\n", "GFF"),
        ("@HD\tVN:1.6\n", "SAM"),
        ("track name=x\nchr1\t100\t300\n", "this is BED.* -g"),
        ("<!DOCTYPE html>\n", "web page"),
        ("seq,seq\nAC,GT\n", "two columns"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def in_small_chunks(text, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_module, "_PIECE", size)
        patch.setattr(text_module, "_LONG_LINE", 12)
        return list(parse_records(text, "text"))


@given(
    st.lists(st.text("ACGT", max_size=40), max_size=8),
    st.sampled_from(">@"),
    st.sampled_from([1, 7, 40]),
    st.integers(1, 60),
)
def test_chunk_boundaries_change_neither_rows_nor_lines(texts, mark, width, chunk):
    lines, starts = [], []
    for number, text in enumerate(texts):
        starts.append(len(lines) + 1)
        wrapped = [text[i : i + width] for i in range(0, len(text), width)] or [""]
        lines += [f"{mark}s{number}", *wrapped]
        if mark == "@":
            lines += ["+", *("@" * len(line) for line in wrapped)]
    batches = in_small_chunks("".join(f"{line}\n" for line in lines), chunk)
    assert rows(batches) == [(f"s{number}", text) for number, text in enumerate(texts)]
    assert [line for batch in batches for line in batch.lines] == starts


@given(
    st.lists(st.tuples(st.text('é,;\t"\n x', max_size=3), st.sampled_from([DNA, DNA, DNA, ""]))),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(12, 99),
)
def test_tables_read_back_as_the_csv_module_wrote_them(table, delimiter, quoting, chunk):
    table = [(f"<{name}>", text) for name, text in table]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("id", "seq"), *table])
    assert rows(in_small_chunks(text.getvalue(), chunk)) == table


PARTS = [*'>@+#;,"|\t \n\n\n\rN5é\xa0\ufeff', "seq", "id", "NA", "chr1", DNA]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join) | st.text(), st.integers(1, 99))
def test_any_text_is_read_or_refused_in_one_line(text, chunk):
    try:
        outcome = "".join(sequence for _, sequence in rows(in_small_chunks(text, chunk)))
        assert set(outcome) <= set("ACGTN")
    except DataError as error:
        outcome = str(error)
    assert "\n" not in outcome


def test_files_from_other_projects(real_data):
    expected = json.loads((real_data / "formats/EXPECTED.json").read_text())
    cases = [
        case for case in expected if "fast" in case.get("reader", "").lower() and "records" in case
    ]
    assert len(cases) > 20
    for case in cases:
        found = [
            [name, len(text), hashlib.md5(text.upper().encode()).hexdigest()]
            for batch in read_records(real_data / "formats" / case["file"])
            for name, text in zip(batch.ids, batch.texts, strict=True)
        ]
        numbered = [[name or str(n), *rest] for n, (name, *rest) in enumerate(case["records"], 1)]
        assert found == numbered, case["file"]
