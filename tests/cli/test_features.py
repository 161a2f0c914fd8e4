import io

import numpy as np
import pandas as pd
import pytest

from enhancer_ray.features.transformer import DACC
from enhancer_ray.io.records import read_records
from enhancer_ray.workflows.features import stream_dacc

TEXTS = ["TACATTCA", "acg", "ACGTNNACGTTGCA", "", "GATTACA" * 300]


@pytest.fixture
def fasta(tmp_path):
    path = tmp_path / "input.fa"
    path.write_text("".join(f">s{row}\n{text}\n" for row, text in enumerate(TEXTS)))
    return path


def test_one_row_a_record_and_a_word_on_what_was_skipped(cli, fasta):
    status, out, err = cli("features", fasta, "--properties", "Shift, Slide", "--lag", 3)
    table, expected = pd.read_csv(io.StringIO(out), sep="\t"), DACC("Shift,Slide", 3)
    assert status == 0
    assert list(table) == ["id", *expected.get_feature_names_out()]
    assert table.pop("id").tolist() == ["s0", "s1", "s2", "s3", "s4"]
    np.testing.assert_allclose(table, expected.transform(TEXTS), rtol=1e-5)
    assert "1 of 5 sequences hold ambiguous bases" in err
    assert "2 of 5 sequences have too few known bases" in err


def test_parquet_of_the_screened_set_on_both_strands(cli, fasta, tmp_path):
    output = tmp_path / "out.parquet"
    assert cli("features", fasta, "-o", output, "--lag", 1, "--both-strands")[0] == 0
    expected = DACC(lag=1, both_strands=True).transform(TEXTS)
    np.testing.assert_array_equal(pd.read_parquet(output).drop(columns="id"), expected)


def test_batches_are_bounded_and_join_up(fasta):
    batches = list(stream_dacc(read_records(fasta), "Shift", 2, batch_values=4))
    assert [list(batch["id"]) for batch in batches] == [["s0", "s1"], ["s2", "s3"], ["s4"]]
    joined = np.concatenate([batch["Shift.lag2"] for batch in batches])
    np.testing.assert_array_equal(joined, DACC("Shift", 2).transform(TEXTS)[:, 1])


def test_an_empty_file_gives_the_header(cli, fasta):
    fasta.write_text("")
    assert cli("features", fasta, "--properties", "Roll", "--lag", 1) == (0, "id\tRoll.lag1\n", "")


def test_list(cli):
    status, out, _ = cli("features", "--list")
    assert (status, out.count("\n"), out.count("\tyes")) == (0, 149, 47)


@pytest.mark.parametrize(
    ("option", "cure"),
    [
        ("--properties=Shft", "did you mean 'Shift'"),
        ("--properties=Roll,Roll", "name it once"),
        ("--properties=", "--list"),
        ("--lag=0", "greater than or equal to 1"),
        ("--lag=1000000", "less than or equal to 30"),
    ],
)
def test_bad_usage(cli, fasta, option, cure):
    status, out, err = cli("features", fasta, option)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cure in err
