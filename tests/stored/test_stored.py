"""Files from every released format open with the scores that they had. See `make.py`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.evaluation import run_folder, trials
from enhancer_ray.io import model_file
from enhancer_ray.settings.kinds import KINDS

HERE = Path(__file__).parent
each_format = pytest.mark.parametrize("folder", sorted(HERE.glob("format-*")), ids=lambda p: p.name)


def assert_scores(model, expected):
    found = er.load(model, "cpu").predict(expected.with_name("queries.txt"))
    stored = pd.read_csv(expected, dtype={"id": str})
    pd.testing.assert_frame_equal(found, stored, check_dtype=False, atol=2e-5)


def test_the_current_format_has_a_model_of_every_kind():
    assert run_folder.FORMAT_VERSION == model_file.FORMAT_VERSION
    models = (HERE / f"format-{model_file.FORMAT_VERSION}").glob("*.safetensors")
    assert {path.stem for path in models} >= KINDS.keys()


@pytest.mark.parametrize(
    "model", sorted(HERE.glob("*/*.safetensors")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_a_model_gives_its_scores_and_knows_its_training_rows(model):
    assert_scores(model, model.with_suffix(".csv"))
    with pytest.raises(er.DataError, match="trained on every row"):
        er.evaluate(model.with_name("data.csv"), model)


@each_format
def test_a_generator_gives_its_sequences(folder):
    generated = er.generate(model=folder / "generator", n=3, device="cpu")
    assert list(generated) == (folder / "generated.fa").read_text().split()[1::2]


@each_format
def test_a_finished_run_opens(folder):
    run = er.Run.open(folder / "run")
    assert run.metrics["cross_validation"]["settings_tried"] == 2
    assert_scores(run.model, folder / "run.csv")


@each_format
def test_an_interrupted_run_resumes_from_its_trials(folder, tmp_path, monkeypatch):
    results = shutil.ignore_patterns("metrics.json", "model.safetensors", "scores.tsv")
    shutil.copytree(folder / "run", tmp_path / "run", ignore=results)
    monkeypatch.setattr(trials, "fit", lambda *given: pytest.fail("a finished trial ran again"))
    job = json.loads((folder / "job.json").read_text())
    run = er.tune(job, tmp_path / "run", data=folder / "data.csv", local=True)
    assert (tmp_path / "run/scores.tsv").read_text() == (folder / "run/scores.tsv").read_text()
    assert_scores(run.model, folder / "run.csv")
