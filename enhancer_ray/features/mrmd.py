"""MRMD2.0 (He et al. 2020): rank the columns seven ways, merge, and keep the best prefix."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import ClassifierTags, Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from enhancer_ray.errors import DataError, UsageError, listing, quote
from enhancer_ray.features.forests import grow_forest, thread_count
from enhancer_ray.features.rankers import RANKERS, Labelled, Ranking

_DAMPING = 0.85
_TOLERANCE = 1e-5
_COARSE_STEP = 4
_REFINEMENTS = 3


class MRMD(SelectorMixin, BaseEstimator):
    """A scikit-learn selector for two classes. Fit it inside each fold, as a pipeline does.

    `merge` is `mean-rank`, or the original's `pagerank`. A prefix of the merged order is judged by
    the weighted F1, over the splits of `cv`, of forests with `trees` and `leaf` as in
    `grow_forest`. Fitting sets `rankings_` by ranker, the merged `order_`, the `scores_` of the
    sizes that were tried, and the best `size_`.
    """

    def __init__(
        self,
        merge: str = "mean-rank",
        cv: Any = 5,
        trees: int = 32,
        leaf: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.merge = merge
        self.cv = cv
        self.trees = trees
        self.leaf = leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`y` holds two labels of any type, or each row's chance of the positive class."""
        if self.merge not in MERGES:
            raise UsageError(f"no merge {quote(str(self.merge))}; there are {listing(MERGES)}")
        X, y = validate_data(self, X, y, dtype=np.float32, order="F", ensure_min_samples=2)
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise DataError("sample_weight needs a weight a row, none negative and not all zero")
        data = Labelled(X, _as_targets(y), weights / weights.mean())
        classes = data.targets >= 0.5
        splits = list(check_cv(self.cv, classes, classifier=True).split(X, classes))
        seed = check_random_state(self.random_state).randint(2**31)

        self.rankings_ = rank(data)
        merits = MERGES[self.merge](self.rankings_.values(), X.shape[1])
        self.order_ = np.argsort(-merits, kind="stable")
        self.scores_ = search(
            lambda size: self._score(data, self.order_[:size], splits, seed), X.shape[1]
        )
        self.size_ = _best(self.scores_)
        return self

    def _score(self, data: Labelled, columns: Ranking, splits: list[Any], seed: int) -> float:
        X, confusion = data.X[:, columns], np.zeros((2, 2))
        for train, test in splits:
            rows = X[train], data.targets[train], data.weights[train]
            calls = grow_forest(*rows, self.trees, self.leaf, seed).predict(X[test]) >= 0.5
            confusion += data.masses[:, test] @ np.stack([~calls, calls], axis=1)
        actual, called = confusion.sum(axis=1), confusion.sum(axis=0)
        f1 = 2 * confusion.diagonal() / np.maximum(actual + called, 1e-30)
        return float(np.average(f1, weights=actual))

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.argsort(self.order_) < self.size_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def rank(data: Labelled) -> dict[str, Ranking]:
    """Every ranker's order. Threads go to whole rankers, so that their number changes no result."""
    with ThreadPoolExecutor(thread_count()) as pool, threadpool_limits(1):
        rankings = pool.map(lambda ranker: ranker(data), RANKERS.values())
        return dict(zip(RANKERS, rankings, strict=True))


def pagerank(rankings: Iterable[Ranking], count: int) -> NDArray[np.float64]:
    """Each column's PageRank when, in every ranking, it points to the column just above it."""
    edges = [np.stack([ranking[:-1], ranking[1:]]) for ranking in rankings]
    above, below = np.unique(np.concatenate(edges, axis=1), axis=1)
    degrees = np.bincount(below, minlength=count)
    links = sparse.csr_array((1 / degrees[below], (above, below)), shape=(count, count))
    scores, previous = np.full(count, 1 / count), np.zeros(count)
    while np.abs(scores - previous).sum() > _TOLERANCE:
        followed = _DAMPING * (links @ scores)
        # The rest is the random jump, and the mass of columns that point nowhere.
        scores, previous = followed + (1 - followed.sum()) / count, scores
    return scores


def mean_rank(rankings: Iterable[Ranking], count: int) -> NDArray[np.float64]:
    """Minus each column's mean place. Those that a ranking leaves out tie for its last places."""
    places = []
    for ranking in rankings:
        places.append(np.full(count, (len(ranking) + count - 1) / 2))
        places[-1][ranking] = np.arange(len(ranking))
    return -np.mean(places, axis=0)


MERGES = {"mean-rank": mean_rank, "pagerank": pagerank}


def search(score: Callable[[int], float], count: int) -> dict[int, float]:
    """The scores of some sizes up to `count`. MRMD2.0 tries every one; we go coarse to fine.

    Sizes a factor of 4 apart come first, then those a factor of 2, 1.41 and 1.19 from the best.
    """
    scores: dict[int, float] = {}
    step = float(_COARSE_STEP)
    sizes = [count // _COARSE_STEP**power for power in range(count.bit_length())]
    for _ in range(1 + _REFINEMENTS):
        scores |= {size: score(size) for size in {*sizes} - {*scores} if 1 <= size <= count}
        step **= 0.5
        sizes = [round(_best(scores) / step), round(_best(scores) * step)]
    return dict(sorted(scores.items()))


def _best(scores: dict[int, float]) -> int:
    return max(sorted(scores), key=scores.__getitem__)


def _as_targets(y: np.ndarray) -> NDArray[np.float64]:
    classes, numbers = np.unique(y, return_inverse=True)
    if y.dtype.kind == "f" and len(classes) > 1 and classes[0] >= 0 and classes[-1] <= 1:
        return y.astype(np.float64)
    if len(classes) != 2:
        raise DataError(f"MRMD needs two classes, but y holds {listing(map(str, classes))}")
    return numbers.astype(np.float64)
