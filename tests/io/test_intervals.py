import numpy as np
import pytest

from enhancer_ray import DataError
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.intervals import PAST_END, UNKNOWN_CONTIG, interval_records

BASES = "".join(np.random.default_rng(0).choice(list("ACGTacgt"), 1000))


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        (tmp_path / "g.fa").write_text(f">chr1\n{BASES}\n")
        (tmp_path / "a.bed").write_text("\n".join(rows))
        with Genome.open(tmp_path / "g.fa") as genome:
            (records,) = interval_records(tmp_path / "a.bed", genome, 100)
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
