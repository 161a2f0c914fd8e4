import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import enhancer_ray as er

SMALL = {"span": 6}


def test_cross_validation_and_grid_search(simulated):
    X, y = simulated.sequences.decode(), simulated.labels > 0
    splits = {"cv": GroupKFold(3), "scoring": "roc_auc"}
    areas = cross_val_score(
        er.EnhancerClassifier(settings=SMALL), X, y, groups=simulated.groups, **splits
    )
    assert areas.min() > 0.85
    search = GridSearchCV(er.EnhancerClassifier(), {"settings": [{"span": 1}, SMALL]}, **splits)
    assert search.fit(X, y, groups=simulated.groups).best_params_ == {"settings": SMALL}


@pytest.mark.parametrize(
    "names",
    [
        ["Non-enhancer", "Weak", "Strong"],
        ["non", "enhancer", "enhancer"],
        ["silencer", "enhancer", "enhancer"],
        ["negative", "a", "a"],
        [-1, 1, 1],
    ],
)
def test_a_pipeline_gives_the_callers_own_labels(simulated, unseen, names):
    def frame(data):
        return pd.DataFrame({"id": data.ids, "dna": data.sequences.decode()})

    column = make_column_transformer(("passthrough", ["dna"]))
    pipeline = make_pipeline(column, er.EnhancerClassifier(settings=SMALL))
    pipeline.fit(frame(simulated), np.array(names)[simulated.labels])
    pipeline = pickle.loads(pickle.dumps(pipeline))
    assert pipeline.score(frame(unseen), np.array(names)[unseen.labels]) > 0.7
    np.testing.assert_allclose(pipeline.predict_proba(frame(unseen)).sum(axis=1), 1)
    assert er.evaluate(unseen, pipeline[-1].predictor_)["stages"]["enhancer"]["auc"]["value"] > 0.8


def test_names_that_do_not_say_which_is_the_enhancer_need_pos_label(simulated):
    X, y = simulated.sequences.decode(), np.where(simulated.labels > 0, "peak", "random")
    with pytest.raises(er.DataError, match="with pos_label"):
        er.EnhancerClassifier().fit(X, y)
    fitted = er.EnhancerClassifier(settings=SMALL, pos_label="peak").fit(X, y)
    assert fitted.predictor_.predict(X).p_enhancer[y == "peak"].mean() > 0.6


def test_refusals(simulated):
    X, classifier = simulated.sequences.decode(), er.EnhancerClassifier(settings=SMALL)
    with pytest.raises(NotFittedError):
        classifier.predict(X)
    with pytest.raises(er.DataError, match="'0', '1', '2'; give two classes"):
        classifier.fit(X, simulated.labels)
    with pytest.raises(er.DataError, match="row 1 of X has too few known bases"):
        classifier.fit(X, simulated.labels > 0).predict([X[0], "NNN"])
