"""Fitting `dacc-forest` and `bilstm`: what they read, and what they must not."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import enhancer_ray as er
from enhancer_ray.dna import UNKNOWN, Sequences, kmers
from enhancer_ray.io.folder import Folder
from enhancer_ray.settings.bilstm import Word2Vec
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.training import bilstm, forest
from enhancer_ray.training.examples import ALWAYS_TRAIN, Examples
from enhancer_ray.training.kinds import learn
from enhancer_ray.training.worker import Worker

FOREST = {"kind": "dacc-forest", "properties": "Roll,Slide", "search_trees": 2, "trees": 8}
BILSTM = {"kind": "bilstm", "epochs": 1, "word2vec": {"dimensions": 8, "epochs": 1}}


@pytest.fixture(scope="module")
def examples(simulated):
    codes = simulated.sequences.windows(60).codes
    return Examples(codes, simulated.targets("enhancer"), np.ones(400), np.arange(400) % 3)


def learnt(settings, examples, worker=None):
    return learn(parse_recipe(settings), examples, worker or Worker(), 0, "task")


@pytest.mark.parametrize("settings", [FOREST, BILSTM])
def test_held_out_scores_owe_nothing_to_held_out_rows(settings, examples):
    held_out = examples.folds == 0
    codes = examples.codes.copy()
    codes[::6] = 0  # Half of the held-out rows.
    targets = np.where(held_out, 1 - examples.targets, examples.targets)
    before = learnt(settings, examples).held_out_scores
    after = learnt(settings, replace(examples, codes=codes, targets=targets)).held_out_scores
    np.testing.assert_array_equal(np.isfinite(before), held_out)
    np.testing.assert_allclose(after[3::6], before[3::6], atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "module", "step", "change"),
    [(FOREST, forest, "_select", {"trees": 3}), (BILSTM, bilstm, "embed", {"network": "lstm"})],
)
def test_fits_on_the_same_rows_share_work(
    settings, module, step, change, examples, tmp_path, monkeypatch
):
    calls, original = [], getattr(module, step)
    monkeypatch.setattr(module, step, lambda *given: calls.append(1) or original(*given))
    worker = Worker(cache=Folder.at(tmp_path))
    learnt(settings, examples, worker)
    learnt(settings | change, examples, worker)
    assert len(calls) == 1
    learnt(settings, replace(examples, folds=np.roll(examples.folds, 1)), worker)
    assert len(calls) == 2


def test_each_round_chooses_among_the_last_ones_columns(examples):
    models = [learnt(FOREST | {"rounds": rounds}, examples).model for rounds in (0, 1, 2)]
    every, first, second = ({*map(tuple, model.columns.terms)} for model in models)
    assert len(every) == 20
    assert every > first >= second


def test_forest_learns_from_weighted_soft_rows_that_are_never_held_out(examples):
    is_real = np.arange(400) < 30
    folds = np.where(is_real, examples.folds, ALWAYS_TRAIN)
    targets = np.where(is_real, examples.targets, 0.9)
    taught = Examples(examples.codes, targets, np.where(is_real, 1e-6, 1), folds)
    result = learnt(FOREST | {"selection_rows": 100}, taught)
    np.testing.assert_allclose(result.model.score(examples.codes), np.log(0.92 / 0.12))
    np.testing.assert_array_equal(np.isfinite(result.held_out_scores), folds == 0)


def test_too_few_groups_to_select_columns(examples):
    two_folds = replace(examples, folds=examples.folds % 2)
    with pytest.raises(er.DataError, match="rounds=0"):
        learnt(FOREST, two_folds)
    learnt(FOREST | {"rounds": 0}, two_folds)


def test_too_many_columns_are_refused_before_any_work():
    parse_recipe({"kind": "dacc-forest", "properties": "all"})
    with pytest.raises(er.UsageError, match="lower lag"):
        parse_recipe({"kind": "dacc-forest", "properties": "all", "lag": 6})


def test_word2vec_depends_on_its_settings_and_seed_alone(examples):
    def embed(seed=0, **settings):
        settings = Word2Vec(dimensions=8, epochs=1, **settings)
        return bilstm.embed(examples.codes[:100], 3, settings, seed).tobytes()

    choices = product(["cbow", "skip-gram"], ["hierarchical-softmax", "negative-sampling"], [3, 5])
    tables = {embed(method=method, loss=loss, window=window) for method, loss, window in choices}
    assert len(tables) == 8
    assert embed() in tables
    assert embed(seed=1) not in tables


def test_word2vec_skips_rare_and_unknown_kmers():
    codes = Sequences.encode(["ACG" * 10 + "NTTT"]).codes[None]
    table = bilstm.embed(codes, 3, Word2Vec(dimensions=4), seed=0)
    assert set(np.flatnonzero(table.any(axis=1))) == set(kmers(codes[0, :30], 3))
    with pytest.raises(er.DataError, match="min_count"):
        bilstm.embed(np.full((2, 30), UNKNOWN, np.uint8), 3, Word2Vec(), seed=0)


def test_the_papers_job_pairs_the_two_kinds(simulated, unseen):
    small = {f"enhancer.{key}": value for key, value in FOREST.items()}
    small |= {"strength.epochs": 1, "strength.word2vec.epochs": 1}
    predictor = er.train(simulated, test=unseen, job="paper2", local=True, **small)
    kinds = [stage.model.recipe.kind for stage in predictor.stages.values()]
    assert kinds == ["dacc-forest", "bilstm"]
    assert predictor.predict(["ACGT" * 15])[["p_enhancer", "p_strong"]].notna().all(axis=None)


@pytest.mark.ray
def test_two_workers_train_the_bilstm_as_one_does(ray_session, simulated, unseen):
    settings = BILSTM | {"dropout": 0, "stages": "strength"}  # Dropout differs between workers.
    one, two = (er.train(simulated, **settings, **on) for on in ({"local": True}, {"workers": 2}))
    expected = one.logits(unseen.sequences)["strength"]
    np.testing.assert_allclose(two.logits(unseen.sequences)["strength"], expected, atol=1e-3)
