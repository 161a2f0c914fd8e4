import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enhancer_ray import DataError, UsageError
from enhancer_ray.io.output import write_delimited, write_tables

TABLE = {
    "id": ["plain", 'a,"b"\tc', "=1+1"],
    "length": np.array([1, 2, 250_000_000]),
    "p": np.array([0.123456, np.nan, 1.0]),
    "label": ["weak", None, "strong"],
}


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.txt", "out.jsonl", "out.parquet"])
def test_each_format_reads_back(tmp_path, name):
    write_tables([TABLE, TABLE], path := tmp_path / name)
    if name.endswith("jsonl"):
        found = pd.DataFrame(map(json.loads, path.read_text().splitlines()))
    else:
        found = pd.read_parquet(path) if name.endswith("parquet") else pd.read_csv(path, sep="\t")
    pd.testing.assert_frame_equal(found, pd.concat([pd.DataFrame(TABLE)] * 2, ignore_index=True))


@given(st.lists(st.floats(allow_infinity=False)))
def test_numbers_keep_six_significant_digits(values):
    stream, column = io.BytesIO(), np.array(values)
    write_delimited("\t", ["a", "b"], [{"a": column, "b": -column}], stream)
    cells = stream.getvalue().decode().replace("NA", "nan").split()[2:]
    found = np.array(cells, float).reshape(-1, 2)
    np.testing.assert_allclose(found, np.column_stack([column, -column]), rtol=5.1e-6, atol=5e-324)
    assert all(len(cell.partition("e")[0].replace(".", "").strip("-0")) <= 6 for cell in cells)


def test_an_ending_that_would_mislead_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"with \.csv"):
        write_tables([TABLE], tmp_path / "out.xlsx")


def test_a_formula_stays_text_in_csv(tmp_path):
    write_tables([TABLE], tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["id", "plain", 'a,"b"\tc', "'=1+1"]
    assert rows[2][2:] == ["NA", "NA"]


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def batches():
        yield TABLE
        raise DataError("bad")

    (tmp_path / "out.tsv").write_text("old")
    with pytest.raises(DataError):
        write_tables(batches(), tmp_path / "out.tsv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.tsv": "old"}
