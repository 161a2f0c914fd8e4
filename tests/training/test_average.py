import numpy as np
import pytest

import enhancer_ray as er
from enhancer_ray.evaluation import trials
from enhancer_ray.predictor.stage import average
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.training.fit import fit

NETWORK = {"width": 8, "depth": 1, "epochs": 1}


def stage(data, seed=0, **settings):
    return fit(parse_recipe(settings), data, "enhancer", seed=seed).stage


def test_an_average_is_the_mean_of_its_stages(simulated, unseen):
    codes = unseen.sequences.windows(60).codes
    tables = [stage(simulated, span=5, penalty=penalty) for penalty in (1, 30)]
    mixed = stage(simulated, kind="kmer+transformer", kmer={"span": 4}, transformer=NETWORK)
    for stages in (tables, [*tables, mixed]):
        expected = np.mean([each.score(codes) for each in stages], axis=0)
        np.testing.assert_allclose(average(stages).score(codes), expected, atol=1e-5)
    assert average(tables).table is not None
    assert average([*tables, mixed]).model.recipe.kind == "kmer+kmer+transformer"


def test_a_run_can_keep_the_average_of_its_folds(simulated, unseen, tmp_path, monkeypatch):
    fits = []
    monkeypatch.setattr(trials, "fit", lambda *given: (fits.append(fit(*given)), fits[-1])[1])
    settings = {"folds": 3, "span": 5, "stages": "enhancer", "average_folds": True}
    run = er.cross_validate(simulated, tmp_path, local=True, **settings)
    windows = unseen.sequences.windows(60)
    expected = np.mean([each.stage.logits(windows) for each in fits], axis=0)
    found = er.load(run.model).logits(unseen.sequences)["enhancer"]
    assert len(fits) == 3
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_job_compares_kinds_and_keeps_the_best(simulated, tmp_path):
    job = {
        "folds": 2,
        "stages": "enhancer",
        "model": {"kmer": {"span": 6}, "transformer": NETWORK},
        "grid": {"kind": ["transformer", "kmer"]},
    }
    run = er.tune(job, tmp_path, data=simulated, local=True)
    best, other = run.metrics["kinds"]["enhancer"]
    assert (best["kind"], other["kind"]) == ("kmer", "transformer")
    assert best["merit"] == run.metrics["cross_validation"]["stages"]["enhancer"]["auc"]
    gap = other["merit"]["value"] - best["merit"]["value"]
    assert other["gap"]["value"] == pytest.approx(gap, abs=1e-5)
    assert other["gap"]["low"] < gap < other["gap"]["high"] < 0
    assert er.load(run.model).stages["enhancer"].model.recipe.span == 6
    assert "Kinds compared" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kind": "kmer+transformer", "width": 8}, r"as in transformer\.width"),
        ({"kind": "kmer+transformer", "kmer": {"inner_folds": 3}}, "share one inner_folds"),
        ({"kind": "kmer", "transformer": {"widht": 8}}, "did you mean 'width'"),
        ({"kind": "kmer+"}, "no model kind ''"),
    ],
)
def test_settings_that_cannot_be_meant(settings, cause):
    with pytest.raises(er.UsageError, match=cause):
        parse_recipe(settings)
