import bz2
import gzip
import hashlib
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enhancer_ray import DataError
from enhancer_ray.io import text as text_module
from enhancer_ray.io.records import parse_records, read_records

FASTA = ">a first\nACGTAC\n>é\nGGCC\n>a\n\n"
ROWS = [("a", "ACGTAC"), ("é", "GGCC"), ("a", "")]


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
        ('id,seq\n"a,ACGT\nb,ACGT\n', "line 2: a quotation mark"),
        ("seq,seq\nAC,GT\n", "two columns"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@given(st.lists(st.text("ACGT", max_size=30), max_size=8), st.integers(1, 9), st.integers(1, 40))
def test_chunk_boundaries_change_neither_rows_nor_lines(texts, width, chunk):
    lines = []
    for number, text in enumerate(texts):
        lines += [f">s{number}", *(text[i : i + width] for i in range(0, len(text), width))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_module, "_CHUNK", chunk)
        batches = list(parse_records("\n".join(lines), "text"))
    assert rows(batches) == [(f"s{number}", text) for number, text in enumerate(texts)]
    starts = [lines[line - 1] for batch in batches for line in batch.lines]
    assert starts == [f">s{number}" for number in range(len(texts))]


@given(st.text('>@+#;,"\t \n\rACN5seqid\0', max_size=40) | st.text(max_size=20))
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        outcome = "".join(sequence for _, sequence in rows(parse_records(text, "text")))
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
