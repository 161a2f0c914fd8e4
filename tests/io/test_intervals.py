import numpy as np
import pandas as pd
import pytest

from enhancer_ray import DataError
from enhancer_ray.io.inputs import from_bed
from enhancer_ray.io.intervals import PAST_END, UNKNOWN_CONTIG

BASES = "".join(np.random.default_rng(0).choice(list("ACGTacgt"), 1000))


@pytest.fixture
def read(tmp_path):
    def read(*rows, **columns):
        (tmp_path / "g.fa").write_text(f">chr1\n{BASES}\n")
        (tmp_path / "a.bed").write_text("\n".join(rows))
        (records,) = from_bed(tmp_path / "a.bed", tmp_path / "g.fa", 100, columns)
        return records

    return read


def test_a_summit_centres_the_window(read):
    peaks = [f"1 {start} 700 . 0 . 2.5 1 1 {at}" for start, at in [(100, 200), (100, -1), (0, 10)]]
    expected = [BASES[250:350], BASES[100:700], BASES[:60], BASES[450:550]]
    assert list(read(*peaks, "1 500 501").texts) == expected


def test_rows_outside_the_genome_are_flagged(read):
    records = read("chr1 900 1100", "chr1 900 1000", "chr9 0 100")
    assert records.flags == {0: PAST_END, 2: UNKNOWN_CONTIG}
    assert list(records.texts) == ["", BASES[900:], ""]


def test_no_contig_in_common_shows_both_spellings(read):
    with pytest.raises(DataError, match=r"(?=.*NC_000001)(?=.*chr1)"):
        read("NC_000001.11 0 100")


SIX, PEAK = "chrom,start,end,name,score,strand", "1,100,700,a,0,+,5,4,3,200"


@pytest.mark.parametrize(
    ("rows", "columns", "start", "end"),
    [
        ([f"{SIX},signalValue,pValue,qValue,peak", PEAK], {}, 250, 350),
        ([f",{SIX},signal,p,q,summit", f"0,{PEAK}"], {}, 250, 350),
        (["# name chrom start end", "a\t1\t100\t700"], {}, 100, 700),
        ([PEAK], {"id": "4"}, 250, 350),
        (["1,100,700,a,0,+,5,,nan,200"], {}, 250, 350),
        ([f"{SIX},dna1,dna2,rna1,rna2", PEAK], {}, 100, 700),
        (["seqnames,start,end,width,strand,name", "1,100,700,600,+,a"], {}, 100, 700),
        (["# name chrom start end", "name\tchrom\tstart\tend", "a\t1\t100\t700"], {}, 100, 700),
    ],
)
def test_a_header_decides_what_is_a_name_and_a_summit(read, rows, columns, start, end):
    records = read(*rows, **columns)
    assert (list(records.ids), list(records.texts)) == (["a"], [BASES[start:end]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["id,chr,start_hg38,end_hg38", "1,1,100,700"], "--column start=NAME"),
        (["chr1 NA NA a", "chr1 100 700 b"], "line 1: 'NA' is not a position"),
        (["chrom,start,end,name", "chr1,,,a", "chr1,100,700,b"], "line 2"),
    ],
)
def test_no_doubtful_line_is_skipped_as_a_title(read, rows, message):
    with pytest.raises(DataError, match=message):
        read(*rows)


def test_a_data_frame_reads_as_its_file_does(read, tmp_path):
    expected = read("end,chrom,start,id", "700,chr1,100,a")
    (found,) = from_bed(pd.read_csv(tmp_path / "a.bed"), tmp_path / "g.fa", 100)
    assert (found.ids, list(found.texts)) == (expected.ids, [BASES[100:700]])
