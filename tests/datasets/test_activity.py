import json

import numpy as np
import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.datasets.labels import Label

LEFT, RIGHT = "AGGACCGGATCAACT", "CATTGCGTGAACCGA"


def library(data):
    texts = [LEFT + text + RIGHT for text in data.sequences.decode()]
    labels = [str(Label(label)) for label in data.labels]
    activity = data.labels + np.random.default_rng(0).normal(0, 0.2, len(data))
    return pd.DataFrame({"seq": texts, "label": labels, "activity": activity})


def test_labels_come_first_unless_activity_is_asked_for(simulated):
    frame = library(simulated)
    assert er.load_dataset(frame).stages == ["enhancer", "strength"]
    for data in [
        er.load_dataset(frame.drop(columns="label")),
        er.load_dataset(frame.rename(columns={"activity": "x"}), columns={"activity": "x"}),
    ]:
        assert data.activity == pytest.approx(frame["activity"])
    assert list(er.train(frame, stages="activity", local=True).stages) == ["activity"]
    dropped = er.load_dataset(frame, columns={"activity": "activity"}, labels={"weak": "drop"})
    assert len(dropped) == 300


def test_decimal_commas_and_missing_activities(tmp_path, simulated):
    texts = simulated.sequences.decode()
    rows = [
        f"{text};{value}\n" for text, value in zip(texts, ["1,5", "NA", "-0,25", ""], strict=False)
    ]
    (tmp_path / "a.csv").write_text("My MPRA\n\nSequence;Activity\n" + "".join(rows))
    data = er.load_dataset(tmp_path / "a.csv")
    assert data.activity.tolist() == [1.5, -0.25]
    assert data.notes == ["Left out 2 rows that have no activity ('2', '4')."]


def test_what_cannot_be_learnt_is_refused(tmp_path, simulated):
    frame = library(simulated).drop(columns="label")
    with pytest.raises(er.DataError, match="every activity is the same"):
        er.train(frame.assign(activity=1.0))
    with pytest.raises(er.DataError, match="all rows have no activity"):
        er.train(frame.assign(activity=np.nan))
    frame.to_csv(tmp_path / "a.csv")
    with pytest.raises(er.DataError, match="cannot be mixed with classes"):
        er.load_dataset([tmp_path / "a.csv", f"non={tmp_path}/a.csv"])
    with pytest.raises(er.DataError, match="needs a 'label' column"):
        er.evaluate(frame, "liu")


@pytest.mark.parametrize("keep", [False, True])
def test_both_strands_of_an_element_share_a_group(simulated, keep):
    cores = simulated.sequences.decode()
    cores += [core[::-1].translate(str.maketrans("ACGT", "TGCA")) for core in cores]
    frame = pd.DataFrame({"seq": [LEFT + core + RIGHT for core in cores], "activity": range(800)})
    data = er.load_dataset(frame, keep_adapters=keep)
    assert data.sequences.decode() == (frame["seq"].tolist() if keep else cores)
    assert data.groups[:400].tolist() == data.groups[400:].tolist()
    assert len(set(data.groups)) > 350


def test_evaluate_and_audit(cli, tmp_path, simulated, unseen):
    library(simulated).to_csv(tmp_path / "a.csv")
    pd.concat([library(unseen), library(simulated)[:7]]).to_csv(tmp_path / "b.csv")
    asked = tmp_path / "a.csv", "--column", "activity=activity"
    assert cli("train", *asked, "-o", tmp_path / "m", "--local")[0] == 0
    result = json.loads(cli("evaluate", tmp_path / "b.csv", "-m", tmp_path / "m", "--json")[1])
    assert 7 <= result["left_out"] < 20
    assert result["stages"]["activity"]["pearson"]["value"] > 0.6
    assert "7 test rows are copies" in cli("audit", *asked, "--test", tmp_path / "b.csv")[1]
    by_gc = library(simulated).assign(activity=-simulated.sequences.gc_content())
    found = er.audit(by_gc.drop(columns="label"))
    assert "GC content alone predicts activity: |r| = 1.000." in found["findings"]


def test_public_tables_load_unedited(real_data):
    hepg2 = er.load_dataset("hepg2")
    assert (len(hepg2), hepg2.window, str(hepg2.adapters)) == (24_590, 200, f"{LEFT}...{RIGHT}")
    assert (hepg2.groups[::2] == hepg2.groups[1::2]).all()
    assert sum(array.nbytes for array in hepg2.prints.stored().values()) < 2_000_000
    labels = {"Strong enhancer": "enhancer", "Silencer": "non", "*": "drop"}
    crx = er.load_dataset(real_data / "crx/crx.tsv.gz", labels=labels)
    assert crx.counts() == {"non-enhancer": 837, "enhancer": 1051}


def test_rows_of_units_and_totals_are_left_out(tmp_path, simulated):
    frame = library(simulated)[["seq", "activity"]]
    header, rows = frame.to_csv(index=False).split("\n", 1)
    (tmp_path / "a.csv").write_text(f"{header}\n5'-3',log2(RNA/DNA)\n{rows}Total,812.5\n,1.01\n")
    data = er.load_dataset(tmp_path / "a.csv")
    assert data.activity == pytest.approx(frame["activity"])
    assert "Left out 3 rows that have under 20 bases" in data.notes[0]


def test_ratios_without_a_logarithm_are_noticed(simulated):
    frame = library(simulated).drop(columns="label")
    for activity, is_noticed in (10 ** frame["activity"], True), (frame["activity"] + 1, False):
        notes = er.load_dataset(frame.assign(activity=activity)).notes
        assert any("logarithm" in note for note in notes) == is_noticed
