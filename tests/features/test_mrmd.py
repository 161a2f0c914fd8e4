import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.feature_selection import RFE, chi2, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import minmax_scale
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.features import rankers
from enhancer_ray.features.forests import grow_forest, thread_count
from enhancer_ray.features.mrmd import MRMD, mean_rank, pagerank, search
from enhancer_ray.features.rankers import RANKERS, Labelled

PLANTED = [3, 7, 11]


def planted(rows=240, columns=12):
    rng = np.random.default_rng(0)
    y, X = np.arange(rows) % 2.0, rng.normal(size=(rows, columns)).astype(np.float32)
    X[:, PLANTED] += y[:, None] * [2.5, 2, 1.5]
    return Labelled(X, y, np.ones(rows))


def best_first(scores):
    return np.argsort(-scores).tolist()


@pytest.mark.parametrize("name", RANKERS)
def test_every_ranker_finds_planted_columns_beside_a_constant_one(name):
    data = planted(columns=80)
    data.X[:, 0] = 0
    ranking = RANKERS[name](data)
    assert sorted(ranking[:3]) == PLANTED
    assert len(set(ranking)) == len(ranking)


@pytest.mark.parametrize("name", RANKERS)
def test_every_ranker_honours_weights(name):
    data = planted()
    ignored = np.arange(240) >= 120
    data.X[ignored] = data.X[ignored][:, np.roll(np.arange(12), 1)]
    ranking = RANKERS[name](Labelled(data.X, data.targets, 2.0 * ~ignored))
    assert sorted(ranking[:3]) == PLANTED


def test_anova_and_chi_squared_equal_scikit_learns():
    data = planted()
    assert rankers.by_anova(data).tolist() == best_first(f_classif(data.X, data.targets)[0])
    expected = best_first(chi2(minmax_scale(data.X), data.targets)[0])
    assert rankers.by_chi_squared(data).tolist() == expected


def test_mrmd_equals_its_definition(monkeypatch):
    monkeypatch.setattr(rankers, "_BLOCK", 5)
    data = planted()
    relevance = np.abs(np.corrcoef(data.X.T, data.targets)[-1, :-1])
    expected = best_first(relevance + cdist(data.X.T, data.X.T).mean(axis=1))
    assert rankers.by_mrmd(data).tolist() == expected


def test_mrmr_equals_its_definition():
    data = planted()
    data.X[:, 0] = data.X[:, 3] + 0.1 * data.X[:, 0]
    states = np.digitize((data.X - data.X.mean(axis=0)) / data.X.std(axis=0), [-1, 1]).T
    chosen = []

    def merit(column):
        shared = sum(mutual_info_score(states[column], states[other]) for other in chosen)
        return mutual_info_score(states[column], data.targets) - shared / max(len(chosen), 1)

    for _ in range(5):
        chosen.append(max(set(range(12)) - set(chosen), key=merit))
    assert rankers.by_mrmr(data)[:5].tolist() == chosen


def test_rfe_equals_scikit_learns():
    data = planted()
    X = data.unit - data.unit.mean(axis=0)
    slopes = rankers.linear_svm(X, data.masses, np.zeros(12))
    np.testing.assert_allclose(slopes, LinearSVC().fit(X, data.targets).coef_[0], atol=5e-3)
    places = RFE(LinearSVC(), n_features_to_select=1).fit(X, data.targets).ranking_
    assert rankers.by_rfe(data).tolist() == best_first(-places)


def test_pagerank_solves_its_equation():
    rankings = [np.array([0, 1, 2, 3]), np.array([0, 1, 3])]
    # The edge from 1 to 0 counts once; 0 and the unranked 4 point nowhere.
    moves = [[0.2] * 5, [1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0.2] * 5]
    expected = np.linalg.solve(np.eye(5) - 0.85 * np.transpose(moves), np.full(5, 0.15 / 5))
    np.testing.assert_allclose(pagerank(rankings, 5), expected, atol=1e-4)


def test_mean_rank_ties_what_a_ranking_leaves_out():
    assert (-mean_rank([np.array([2, 0, 1]), np.array([1])], 3)).tolist() == [1.25, 1, 0.75]


@pytest.mark.parametrize("peak", [1, 5, 791, 6000, 11_045])
def test_search_comes_close_to_the_peak_in_few_steps(peak):
    scores = search(lambda size: -abs(np.log(size / peak)), 11_045)
    assert max(scores, key=scores.get) == pytest.approx(peak, rel=0.1)
    assert len(scores) <= 13


@pytest.mark.parametrize("merge", ["mean-rank", "pagerank"])
def test_selector_keeps_the_prefix_with_the_best_weighted_f1(merge):
    data = planted()
    selector = MRMD(merge, cv=2, trees=4, leaf=5).fit(data.X, np.where(data.targets, "yes", "no"))
    kept = selector.order_[: selector.size_]
    np.testing.assert_array_equal(selector.transform(data.X), data.X[:, np.sort(kept)])
    assert {3, 7} <= set(kept)

    calls, seed = np.zeros(240), np.random.RandomState(0).randint(2**31)
    for train, test in StratifiedKFold(2).split(data.X, data.targets):
        forest = grow_forest(data.X[train][:, kept], data.targets[train], np.ones(120), 4, 5, seed)
        calls[test] = forest.predict(data.X[test][:, kept]) >= 0.5
    expected = f1_score(data.targets, calls, average="weighted")
    assert selector.scores_[selector.size_] == max(selector.scores_.values())
    assert selector.scores_[selector.size_] == pytest.approx(expected)


def test_selecting_inside_folds_finds_nothing_in_noise():
    X, y = np.random.default_rng(0).normal(size=(120, 400)), np.arange(120) % 2
    pipeline = make_pipeline(MRMD(cv=2, trees=2), LogisticRegression())
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc").mean() < 0.62


def test_threads_change_nothing():
    data, fits = planted(columns=100), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            assert thread_count() <= threads
            fits.append(MRMD(cv=2, trees=2).fit(data.X, data.targets))
    np.testing.assert_array_equal(fits[0].order_, fits[1].order_)
    assert fits[0].scores_ == fits[1].scores_


def test_selector_refuses_bad_input():
    X, y = planted().X, planted().targets
    with pytest.raises(UsageError, match="there are 'mean-rank', 'pagerank'"):
        MRMD("vote").fit(X, y)
    with pytest.raises(DataError, match="needs two classes"):
        MRMD().fit(X, np.arange(240) % 3)
    with pytest.raises(DataError, match="none negative"):
        MRMD().fit(X, y, -np.ones(240))
