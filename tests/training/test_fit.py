import numpy as np
import pytest

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.io.folder import Folder
from enhancer_ray.predictor.stage import probability
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.training import augment, loop
from enhancer_ray.training import fit as fit_module
from enhancer_ray.training.calibration import calibrate
from enhancer_ray.training.fit import fit
from enhancer_ray.training.worker import Worker

GAN = {"steps": 2, "check_every": 2, "width": 4}


def spy(monkeypatch, owner, name):
    """Record the arguments of each call to a function, which still runs."""
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (calls.append(given), original(*given))[1])
    return calls


def as_set(codes):
    return {row.tobytes() for row in codes}


def test_calibration_recovers_the_true_line():
    rng = np.random.default_rng(0)
    scores = rng.normal(5, 2, 50_000)
    targets = (rng.random(50_000) < probability(0.7 * scores - 4)).astype(float)
    line = calibrate(scores, targets, targets.mean())
    assert (line.slope, line.intercept) == pytest.approx((0.7, -4), rel=0.03)


def test_a_useless_model_gives_the_prevalence():
    targets = np.arange(1000) % 2.0
    for scores in (np.zeros(1000), -targets):
        line = calibrate(scores, targets, prevalence=0.2)
        assert line.slope > 0
        assert probability(line.slope * scores + line.intercept) == pytest.approx(0.2, abs=0.01)


def test_probabilities_are_calibrated_on_unseen_unbalanced_rows():
    data, unseen = (er.simulate(3000, length=150, seed=seed) for seed in (2, 3))
    data, unseen = (d.select((d.labels == 0) | (np.arange(3000) % 3 == 0)) for d in (data, unseen))
    chances = probability(er.train(data, span=3).logits(unseen.sequences)["enhancer"])
    order = chances.argsort().reshape(4, -1)
    observed = unseen.targets("enhancer")[order].mean(axis=1)
    np.testing.assert_allclose(chances[order].mean(axis=1), observed, atol=0.06)


def test_mixed_lengths_train(simulated):
    texts = [text[: 30 + row % 31] for row, text in enumerate(simulated.sequences.decode())]
    data = er.Dataset.build("mixed", simulated.ids, Sequences.encode(texts), simulated.labels)
    predictor = er.train(data, span=5)
    assert predictor.window == 45
    assert predictor.predict(texts)["p_enhancer"].notna().all()


def test_inner_folds_keep_copies_together(simulated, monkeypatch):
    twice = Sequences.concatenate([simulated.sequences] * 2)
    data = er.Dataset.build("twice", [*simulated.ids] * 2, twice, np.tile(simulated.labels, 2))
    calls = spy(monkeypatch, fit_module, "learn")
    fit(parse_recipe({"span": 3}), data, "enhancer")
    np.testing.assert_array_equal(*calls[0][1].folds.reshape(2, -1))


def test_generated_rows_are_never_held_out_and_owe_nothing_to_those_that_are(
    simulated, monkeypatch
):
    fits = spy(monkeypatch, fit_module, "learn")
    generators = spy(monkeypatch, augment, "train_generator")
    teachers = spy(monkeypatch, augment, "learn_kmer")
    settings = {"rows": 1000, "weight": 0.5, "teacher": True, "gan": GAN}
    fit(parse_recipe({"span": 3, "augment": settings}), simulated, "enhancer")

    examples = fits[0][1]
    (held_out,) = examples.inner_folds()
    assert (len(held_out) - held_out.sum(), examples.generated) == (1000, 1000 - 320)
    assert not held_out[400:].any()
    assert set(examples.weights[400:]) == {0.5}
    assert ((examples.targets[400:] > 0) & (examples.targets[400:] < 1)).all()
    assert [len(call[1]) for call in generators] == [160, 80, 80]
    seen = as_set(np.concatenate([teachers[0][1].codes, *(call[1] for call in generators)]))
    assert seen == as_set(examples.codes[:400][~held_out[:400]])


def test_generators_are_shared_by_settings_and_stages_but_not_folds(
    simulated, monkeypatch, tmp_path
):
    generators = spy(monkeypatch, augment, "train_generator")
    worker = Worker(cache=Folder.at(tmp_path))
    first, second = (
        parse_recipe({"span": n, "augment": {"rows": 500, "gan": GAN}}) for n in (2, 3)
    )
    fresh = fit(first, simulated, "enhancer", worker)
    assert fit(first, simulated, "enhancer", worker).stage.calibration == fresh.stage.calibration
    fit(second, simulated, "strength", worker)
    assert len(generators) == 3
    fit(second, simulated.select(np.arange(400) >= 40), "strength", worker)
    assert len(generators) == 5


def test_pretraining_sees_generated_rows_and_then_real_ones(simulated, monkeypatch):
    epochs = spy(monkeypatch, loop.Trainer, "run_epoch")
    settings = {"rows": 900, "pretrain_epochs": 2, "gan": GAN}
    recipe = parse_recipe({"kind": "transformer", "width": 8, "epochs": 1, "augment": settings})
    fit(recipe, simulated, "enhancer")
    assert [set(rows >= 400) for _, rows, _ in epochs] == [{True}, {True}, {False}]
