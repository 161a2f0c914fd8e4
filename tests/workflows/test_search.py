"""Whole searches in one process. tests/cluster runs the same through Ray."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.evaluation import report, trials
from enhancer_ray.io.folder import Folder
from enhancer_ray.workflows import train as train_module

JOB = {"folds": 3, "grid": {"span": [1, 6]}}


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than these searches do."""
    monkeypatch.setattr(report, "render_report", lambda *arguments: "")


@pytest.fixture
def fits(monkeypatch):
    """The rows given to each fit."""
    seen, fit = [], trials.fit
    for module in (trials, train_module):
        monkeypatch.setattr(module, "fit", lambda *given: (seen.append(given[1]), fit(*given))[1])
    return seen


def with_copies(data, labels):
    sequences = Sequences.concatenate([data.sequences] * 3)
    return er.Dataset.build("copies", [*data.ids] * 3, sequences, np.tile(labels, 3))


def test_a_search_from_end_to_end(simulated, unseen, tmp_path, fits):
    data = replace(simulated, name="<script>alert(1)</script>")
    test = er.Dataset.build(
        "test",
        [*unseen.ids, *data.ids[:8]],
        Sequences.concatenate([unseen.sequences, data.select(np.arange(400) < 8).sequences]),
        [*unseen.labels, *data.labels[:8]],
    )
    run = er.tune(JOB, tmp_path, data=data, test=test, local=True)

    assert run.metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert run.metrics["data"]["dropped"] >= 8
    assert len(fits) == 2 * 2 * 3 + 2
    assert not any(np.isin(rows.prints.hashes, test.prints.hashes).any() for rows in fits)
    best, worst = run.metrics["search"]["strength"]
    assert (best["settings"], worst["settings"]) == ({"span": 6}, {"span": 1})

    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    assert scores.columns.tolist() == ["id", "stage", "fold", "target", "score"]
    strength = scores[scores["stage"] == "strength"]
    by_fold = [roc_auc_score(rows["target"], rows["score"]) for _, rows in strength.groupby("fold")]
    assert best["by_fold"] == pytest.approx(by_fold, abs=1e-4)
    for fold, rows in scores[scores["stage"] == "enhancer"].groupby("fold"):
        assert set(rows["id"]).isdisjoint(fits[3 + fold].ids)

    model = er.load(run.model)
    assert model.stages["enhancer"].model.recipe.span == 6
    assert er.evaluate(test, model)["stages"] == model.card.metrics["test"]["stages"]
    with pytest.raises(er.DataError, match="trained on every row"):
        er.evaluate(data.select(np.isin(data.ids, fits[-1].ids)), model)

    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "optimistic" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert page.count("<img") == 2 * 4
    assert b"enhancer_auc_by_fold/span-6" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


def test_shuffled_labels_score_as_chance_unless_the_protocol_leaks(simulated, tmp_path, no_report):
    def auc(protocol, shuffle):
        data = with_copies(simulated, np.random.default_rng(shuffle).permutation(simulated.labels))
        settings = {"folds": 3, "span": 7, "stages": "enhancer", "protocol": protocol}
        run = er.cross_validate(data, tmp_path / f"{protocol}{shuffle}", local=True, **settings)
        return run.metrics["cross_validation"]["stages"]["enhancer"]["mean_fold_auc"]

    # One shuffle of 400 rows strays from 0.5 by about 0.04.
    assert np.mean([auc("leak-free", shuffle) for shuffle in range(8)]) == pytest.approx(
        0.5, abs=0.03
    )
    assert auc("published", 0) > 0.9


def test_shuffled_benchmark_labels_score_as_chance(real_data, tmp_path, no_report):
    data = er.load_dataset("liu")
    data = replace(data, labels=np.random.default_rng(0).permutation(data.labels))
    run = er.cross_validate(data, tmp_path, folds=5, span=6, local=True)
    for stage in run.metrics["cross_validation"]["stages"].values():
        assert stage["auc"]["low"] < 0.5 < stage["auc"]["high"]


def test_only_the_published_protocol_scores_generated_rows(simulated, unseen, tmp_path, no_report):
    augment = {"rows": 400, "gan": {"steps": 2, "check_every": 2, "width": 4}}
    job = {"folds": 2, "stages": "strength", "model": {"span": 3, "augment": augment}}
    for protocol, rows in [("leak-free", 200), ("published", 400)]:
        options = {"data": simulated, "test": unseen, "protocol": protocol, "local": True}
        run = er.tune(job, tmp_path / protocol, **options)
        assert run.metrics["cross_validation"]["stages"]["strength"]["rows"] == rows
        assert (run.model is None) == (protocol == "published")


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_the_same_call_resumes(simulated, tmp_path, fits, no_report, monkeypatch, request, place):
    monkeypatch.setattr("enhancer_ray.io.folder._HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr("enhancer_ray.evaluation.schedule._PROGRESS_SECONDS", 0)
    output = tmp_path / "broken" if place == "disk" else request.getfixturevalue("s3")

    def interrupt(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        er.tune(JOB, output, data=simulated, local=True, progress=interrupt)
    resumed = er.tune(JOB, output, data=simulated, local=True)
    assert er.tune(JOB, output, data=simulated, local=True) == resumed
    assert len(fits) == 2 * 2 * 3 + 2
    unbroken = er.tune(JOB, tmp_path / "unbroken", data=simulated, local=True)
    assert resumed.folder.read("scores.tsv") == unbroken.folder.read("scores.tsv")
    assert resumed.folder.names("tensorboard")


def test_a_folder_is_never_shared(simulated, unseen, tmp_path, no_report):
    def cv(data=simulated, output=tmp_path / "run", span=2):
        return er.cross_validate(data, output, folds=2, span=span, local=True)

    cv()
    with pytest.raises(er.UsageError, match="differs in its settings"):
        cv(span=3)
    with pytest.raises(er.UsageError, match="differs in its data"):
        cv(unseen)
    with pytest.raises(er.UsageError, match="not a run's"):
        cv(output=tmp_path)
    with (
        Folder.at(tmp_path / "run").locked(),
        pytest.raises(er.UsageError, match="another process"),
    ):
        cv()


def test_a_run_on_activity(measured, tmp_path):
    run = er.tune({"folds": 3, "grid": {"span": [1, 4]}}, tmp_path, data=measured, local=True)
    scores = pd.read_csv(tmp_path / "scores.tsv", sep="\t")
    pearson = run.metrics["cross_validation"]["stages"]["activity"]["pearson"]["value"]
    assert pearson == pytest.approx(scores["target"].corr(scores["score"]), abs=1e-4)
    assert run.metrics["search"]["activity"][0]["settings"] == {"span": 4}
    assert "Spearman" in (tmp_path / "report.html").read_text()
    table = er.load(run.model).predict(["TG" * 30, "AC" * 3])
    assert table.columns.tolist() == ["id", "length", "activity", "status"]
    assert table["activity"].isna().tolist() == [False, True]


def test_excluded_rows_leave_with_their_relatives(simulated, fits):
    data = with_copies(simulated, simulated.labels)
    data = replace(data, ids=np.array([str(row) for row in range(len(data))], object))
    predictor = er.train(data, exclude="7", span=2)
    assert {"7", "407", "807"}.isdisjoint(fits[0].ids)
    assert "Left out '7'" in predictor.card.data.notes[0]
    with pytest.raises(er.DataError, match="no row has the id 'typo'"):
        er.train(data, exclude="typo")
