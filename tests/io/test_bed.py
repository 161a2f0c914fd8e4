import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from enhancer_ray import DataError
from enhancer_ray.io.bed import is_bed, parse_bed
from enhancer_ray.io.regions import read_regions


def rows(text):
    return [
        row
        for b in parse_bed([text + "\n"], "a.bed")
        for row in zip(b.chroms, b.starts, b.ends, b.names, b.summits, strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "chr1\t100000\t100200\ta",
        "chr1  100000 100200   a 0 +",
        "chr1 \t 100000\t100200 \ta\t\t",
        'browser hide all\ntrack name="my peaks"\n# 1 2 3\n\nchr1\t100000\t100200\ta',
        "Peaks of 2024\nchrom\tstart\tend\tname\nchr1\t100000\t100200\ta\nchrom\tstart\tend\tname",
        '"chr" "start" "end" "name"\n"chr1" 1e+05 100200 "a"',
        'chrom,start,end,name\nchr1,"100,000","100,200",a\n,,,',
        "chr1;100000,0;100200,0;a",
        "chr1\t100000\t100200\ta\t0\t+\t100010\t100100\t0\t2",
        "chr1\t100000\t100200\ta\t0\t+\t0\t0\t0\t2\t10,10,\t0,190,",
        "chr1\t100000\t100200\ta\t0\t.\t5.1\t-1\t2e-3",
        "chr1\t100000\t100200\ta\t0\t.\t5.1\t-1\t2e-3\t-1",
    ],
)
def test_forms_of_one_interval(text):
    assert is_bed(text + "\n")
    assert rows(text) == [("chr1", 100_000, 100_200, "a", -1)]


@pytest.mark.parametrize("idr_columns", ["", "\t3.2\t3.1\t100\t300"])
def test_a_summit_is_a_position_on_the_contig(idr_columns):
    text = f"1\t100\t300\t.\t9\t.\t5\t-1\t7\t60{idr_columns}"
    assert rows(text) == [("1", 100, 300, "1:101-300", 160)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t5\nchr1\t1\t2", "line 1: .* is not BED"),
        ("chr1\tx\t5\nchr1\t1\t2", "line 1: 'x' is not a position"),
        ("chr1\t1\t2\n\nchr1\t-1\t5", "line 3: '-1' is not a position"),
        ("chr1\t9\t5", "line 1: the end, 5, is before"),
        ("1\t1\t9\t.\t0\t.\t5.5\t5\t5\t60", "line 1: the summit lies 60 bases into a peak of 8"),
        (">a\nACGT", "line 1: '>a' is not BED"),
    ],
)
def test_faults_name_their_line(text, message):
    with pytest.raises(DataError, match=f"a.bed, {message}"):
        rows(text)


@given(st.lists(st.sampled_from([*'\t\t\t\n\r ,;".-#²', "chr1", "10", "9" * 30, "1e+05"])))
def test_any_text_gives_intervals_or_a_data_error(pieces):
    for start in ["", "c\t1\t5\t", "c,1,5\n", "c\t1\t50\t.\t0\t.\t1.5\t1\t1\t"]:
        try:
            found = rows(start + "".join(pieces))
        except DataError:
            continue
        assert all(chrom and 0 <= a <= b and s <= b for chrom, a, b, _, s in found)


@pytest.mark.parametrize("rest", ["", "\t.", "\tp\t0\t+", "\tp\t0\t.\t1.5\t2\t2\t{}"])
def test_tidy_rows_are_read_as_any_others(rest):
    text = "\n".join(f"c{n}\t{n}\t{n + 9}{rest.format(n - 1)}" for n in range(9))
    assert len(rows(text)) == 9
    assert rows(text) == rows(f"# A comment makes a chunk untidy.\n{text}")


def test_lines_are_numbered_through_chunks():
    chunks = ["# title\n\n", "c\t1\t2\nc\t3\t4\n", "\nc 5 6\n", "c\t7\t8\n"]
    assert [batch.lines for batch in parse_bed(chunks, "a.bed")] == [[3, 4], [6], [7]]


def test_public_files(real_data):
    files = json.loads((real_data / "formats/EXPECTED.json").read_text())
    beds = [file for file in files if file["file"].endswith((".bed", ".bed12"))]
    assert len(beds) == 7
    for file in beds:
        (b,) = read_regions(real_data / "formats" / file["file"])
        found = zip(b.chroms, map(str, b.starts), map(str, b.ends), strict=True)
        assert list(map(list, found)) == file["records"]
