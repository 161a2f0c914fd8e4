import csv
import json

import numpy as np
import pandas as pd
import pytest

from enhancer_ray import DataError
from enhancer_ray.io.output import write_tables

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
