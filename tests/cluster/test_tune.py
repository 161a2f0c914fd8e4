import os

import numpy as np
import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.cluster import tune
from enhancer_ray.evaluation import report
from enhancer_ray.evaluation.trials import Folds
from enhancer_ray.workflows import search

pytestmark = pytest.mark.ray


@pytest.fixture(autouse=True)
def ray_without_reports(ray_session, monkeypatch):
    monkeypatch.setattr(report, "render_report", lambda *arguments: "")


def scores(run):
    return pd.read_csv(run.folder.location + "/scores.tsv", sep="\t")["score"]


def test_failed_trials_are_reported_and_the_rest_score_as_they_do_locally(
    simulated, tmp_path, monkeypatch, caplog
):
    class Faulty(Folds):
        def run(self, trial, worker):
            if (trial.recipe.span, trial.fold) == (2, 0):
                os._exit(137)  # As the kernel's out-of-memory killer would.
            if trial.recipe.span == 3:
                np.empty(2**58, np.uint8)
            return super().run(trial, worker)

    job = {"folds": 4, "stages": "enhancer", "grid": {"span": [1, 6]}}
    local = er.tune(job, tmp_path / "local", data=simulated, local=True)
    monkeypatch.setattr(search, "Folds", Faulty)
    monkeypatch.setattr(tune, "MAX_RESTARTS", 1)
    monkeypatch.setattr(tune, "_TRIALS_A_SLOT", 5)
    run = er.tune({**job, "grid": {"span": [1, 2, 3, 6]}}, tmp_path / "ray", data=simulated)

    ranking = {entry["settings"]["span"]: entry for entry in run.metrics["search"]["enhancer"]}
    assert [ranking[span]["status"] for span in (6, 1)] == ["finished", "behind"]
    assert "process died" in ranking[2]["failure"]
    assert "MemoryError" in ranking[3]["failure"]
    assert "A trial failed" in caplog.text
    np.testing.assert_allclose(scores(run), scores(local), atol=1e-3)


def test_a_fault_in_the_data_ends_the_search(simulated, tmp_path):
    with pytest.raises(er.DataError, match="needs 2 unrelated groups"):
        er.cross_validate(
            simulated.select(np.arange(400) < 8), tmp_path, folds=2, stages="strength"
        )


def test_trials_with_as_many_workers_as_cores_do_not_deadlock(simulated, tmp_path):
    model = {"kind": "transformer", "width": 8, "depth": 1, "dropout": 0, "epochs": 1}
    job = {"folds": 2, "stages": "enhancer", "model": model}
    local = er.cross_validate(simulated, tmp_path / "local", job=job, local=True, device="cpu")
    job["search"] = {"workers": 2}
    nested = er.cross_validate(simulated, tmp_path / "nested", job=job, device="cpu")
    np.testing.assert_allclose(scores(nested), scores(local), atol=1e-3)
