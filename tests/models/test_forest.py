import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import enhancer_ray as er
from enhancer_ray.features.forests import grow_forest
from enhancer_ray.io.model_file import read_stored, write_stored
from enhancer_ray.models.forest import Forest


@pytest.fixture(scope="module")
def model_file(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("forest") / "model.safetensors"
    er.train(simulated, kind="dacc-forest", properties="Shift,Slide", rounds=0, trees=3).save(path)
    return path


@pytest.mark.parametrize("leaf", [1, 5, 500])
def test_predictions_equal_scikit_learns(leaf):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 9)).astype(np.float32)
    fitted = grow_forest(X, rng.random(300), rng.random(300), 10, leaf, seed=0)
    # Rows on either side of the thresholds, where float32 and float64 could disagree.
    edges = np.concatenate([tree.tree_.threshold for tree in fitted]).astype(np.float32)
    edges = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    rows = np.concatenate([X, np.repeat(edges[:, None], 9, axis=1)])
    np.testing.assert_array_equal(Forest.of(fitted).predict(rows), fitted.predict(rows))


def test_hard_targets_grow_the_usual_classifier():
    X = np.random.default_rng(0).normal(size=(300, 9)).astype(np.float32)
    y = (X[:, 0] + X[:, 1] > 0).astype(float)
    fitted = grow_forest(X, y, np.ones(300), 5, 40, seed=0)
    classifier = RandomForestClassifier(5, min_samples_leaf=40, random_state=fitted.random_state)
    expected = classifier.fit(X, y, np.ones(300)).predict_proba(X)[:, 1]
    np.testing.assert_allclose(Forest.of(fitted).predict(X), expected)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("children", lambda array: array + 10**6),
        ("children", np.zeros_like),
        ("children", lambda array: array.astype(np.int32)),
        ("roots", lambda array: array[:0]),
        ("columns", lambda array: array + 20),
        ("values", lambda array: array[1:]),
        ("terms", lambda array: array - 1),
        ("properties", lambda array: array[:1]),
    ],
)
def test_a_damaged_file_is_refused(model_file, tmp_path, name, damage):
    with read_stored(model_file, "model") as stored:
        stored.arrays[f"enhancer/{name}"] = damage(stored.arrays[f"enhancer/{name}"])
    write_stored(tmp_path / "damaged", "model", stored)
    with pytest.raises(er.DataError, match="not a whole model file"):
        er.load(tmp_path / "damaged")


def test_predicting_needs_no_training_library(model_file):
    script = (
        "import sys, enhancer_ray as er; next(er.load(sys.argv[1]).stream(['ACGT' * 15]));"
        "print(sorted({'sklearn', 'torch', 'ray', 'gensim'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model_file]).strip() == b"[]"
