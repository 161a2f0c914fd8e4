"""What every kind of model promises. A new kind adds a small recipe to `RECIPES`."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import enhancer_ray as er
from enhancer_ray.dna import Sequences, reverse_complement
from enhancer_ray.predictor.card import Card, TrainingData
from enhancer_ray.settings.kinds import KINDS, parse_recipe
from enhancer_ray.training.fit import fit

RECIPES = {
    "kmer": {"span": 6},
    "cnn": {"motifs": 8, "width": 8, "epochs": 6, "batch_size": 16, "learning_rate": 1e-2},
    "transformer": {"width": 16, "depth": 1, "epochs": 12, "batch_size": 16, "learning_rate": 5e-3},
    "dacc-forest": {
        "properties": "Twist,Tilt,Roll,Shift,Slide,Rise",
        "search_trees": 4,
        "trees": 60,
    },
    "bilstm": {
        "width": 16,
        "epochs": 10,
        "batch_size": 16,
        "learning_rate": 5e-3,
        "word2vec": {"dimensions": 24, "epochs": 2},
    },
}
RECIPES["composition"] = {"kind": "kmer", "span": 6, "composition": 2}
RECIPES["kmer+dacc-forest"] = {kind: RECIPES[kind] for kind in ("kmer", "dacc-forest")}


def train(kind, data, seed=0):
    recipe = parse_recipe({"kind": kind, **RECIPES[kind]})
    stages = {"enhancer": fit(recipe, data, "enhancer", seed=seed).stage}
    card = Card(name=kind, data=TrainingData(name="", sha256="", rows={}), seed=seed)
    return er.Predictor(stages, data.window, card, data.prints)


def logits(predictor, texts):
    return predictor.logits(Sequences.encode(texts))["enhancer"]


@pytest.fixture(scope="module", params={**KINDS, **RECIPES})
def predictor(request, simulated):
    return train(request.param, simulated)


@pytest.fixture(scope="module")
def texts():
    """256 sequences: most of the window's length, some of other lengths, some with N."""
    rng = np.random.default_rng(0)
    lengths = [60] * 246 + [25, 26, 59, 61, 62, 120, 121, 150, 179, 400]
    texts = ["".join(rng.choice(list("ACGT"), length)) for length in lengths]
    return [t[:17] + "N" + t[18:] if row % 9 == 0 else t for row, t in enumerate(texts)]


def test_higher_means_positive(predictor, unseen):
    scores = predictor.logits(unseen.sequences)["enhancer"]
    assert roc_auc_score(unseen.targets("enhancer"), scores) > 0.65


@pytest.mark.parametrize("size", [1, 7])
def test_batch_does_not_matter(predictor, texts, size):
    together = logits(predictor, texts)
    assert np.isfinite(together).all()
    for start in (0, 3, 249):
        apart = logits(predictor, texts[start : start + size])
        np.testing.assert_allclose(apart, together[start : start + size], atol=1e-5)


def test_order_does_not_matter(predictor, texts):
    backwards = logits(predictor, texts[::-1])[::-1]
    np.testing.assert_allclose(backwards, logits(predictor, texts), atol=1e-5)


def test_strand_does_not_matter(predictor, texts):
    others = [Sequences.encode([text]).codes[None] for text in texts]
    others = [Sequences.from_matrix(reverse_complement(codes)).decode()[0] for codes in others]
    np.testing.assert_allclose(logits(predictor, others), logits(predictor, texts), atol=1e-5)


def test_case_does_not_matter(predictor, texts):
    assert predictor.predict([text.lower() for text in texts]).equals(predictor.predict(texts))


def test_nothing_to_score(predictor):
    assert predictor.predict([]).empty
    assert predictor.predict(["N" * 60, ""])["p_enhancer"].isna().all()


def test_saving_and_loading_change_nothing(predictor, texts, tmp_path):
    predictor.save(tmp_path / "model.safetensors")
    loaded = er.load(tmp_path / "model.safetensors", device="cpu")
    np.testing.assert_array_equal(logits(loaded, texts), logits(predictor, texts))
    assert loaded.describe() == predictor.describe()


def test_the_seed_decides_the_model(predictor, simulated, texts):
    again, other = (train(predictor.card.name, simulated, seed) for seed in (0, 1))
    np.testing.assert_array_equal(logits(again, texts), logits(predictor, texts))
    assert not np.array_equal(logits(other, texts), logits(predictor, texts))


@pytest.mark.parametrize("kind", RECIPES)
def test_any_kind_learns_activity_in_its_own_units(kind, measured):
    """On rows of mixed lengths."""
    is_test = np.arange(len(measured)) % 4 == 0
    recipe = parse_recipe({"kind": kind, **RECIPES[kind]})
    stage = fit(recipe, measured.select(~is_test), "activity").stage
    test = measured.select(is_test)
    errors = stage.logits(test.sequences.windows(measured.window)) - test.activity
    assert np.sqrt(np.mean(errors**2)) < 0.95 * test.activity.std()


@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_takes_generated_rows(kind, simulated, unseen):
    augment = {"rows": 500, "teacher": True, "weight": 0.5, "gan": {"steps": 2, "check_every": 2}}
    recipe = parse_recipe({"kind": kind, **RECIPES[kind], "augment": augment})
    scores = fit(recipe, simulated, "enhancer").stage.logits(unseen.sequences.windows(60))
    assert roc_auc_score(unseen.targets("enhancer"), scores) > 0.6
