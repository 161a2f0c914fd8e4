"""Metrics from held-out scores, with intervals bootstrapped over groups of related rows.

Each statistic takes a (resamples, rows) matrix of weights, so the rows are sorted only once.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import ACTIVITY, Label
from enhancer_ray.predictor.predictor import decide
from enhancer_ray.predictor.stage import THRESHOLD, probability

Floats = NDArray[np.float64]
Statistics = Callable[[Floats], dict[str, Floats]]

CALIBRATION_BINS = 10
_GC_BINS = 100
_BATCH_CELLS = 1 << 20


class Estimate(TypedDict):
    """A value and its 95% interval; `None` where it is undefined."""

    value: float | None
    low: float | None
    high: float | None


def summarize(data: Dataset, logits: dict[str, Floats], seed: int = 0) -> dict[str, Any]:
    """The metrics of each stage that `data` can test, and of the two stages together."""
    summary: dict[str, Any] = {"data": data.name, "rows": len(data), "stages": {}}
    gc = data.sequences.gc_content()
    for stage, scores in logits.items():
        targets = data.targets(stage)
        rows = ~np.isnan(targets) & ~np.isnan(scores)
        if len(np.unique(targets[rows])) < 2:
            continue
        counts = {"rows": int(rows.sum())}
        if stage != ACTIVITY:
            counts["positives"] = int(targets[rows].sum())
        measure = _continuous if stage == ACTIVITY else _binary
        statistics = measure(targets[rows], scores[rows], gc[rows])
        summary["stages"][stage] = counts | bootstrap(statistics, data.groups[rows], seed)
    if len(summary["stages"]) == 2:
        rows = (data.labels != Label.ENHANCER) & ~np.isnan(logits["enhancer"])
        calls = {name: probability(scores[rows]) >= THRESHOLD for name, scores in logits.items()}
        cells = np.eye(9)[3 * data.labels[rows] + decide(calls)]
        summary["three_class"] = {
            "classes": [str(Label(label)) for label in range(3)],
            "confusion": cells.sum(axis=0).astype(int).reshape(3, 3).tolist(),
            **bootstrap(lambda weights: _three_class(weights @ cells), data.groups[rows], seed),
        }
    return summary


def merit_name(stage: str) -> str:
    """The metric by which the settings of `stage` are compared."""
    return "pearson" if stage == ACTIVITY else "auc"


def merit(stage: str, targets: Floats, scores: Floats) -> float:
    """That metric, over the rows that have a target and a score."""
    rows = ~np.isnan(targets) & ~np.isnan(scores)
    if len(np.unique(targets[rows])) < 2:
        return np.nan
    return float(_merits(stage, targets[rows], scores[rows])(np.ones((1, rows.sum())))[0])


def auc(targets: Floats, scores: Floats) -> float:
    return merit("enhancer", targets, scores)


def correlation(targets: Floats, scores: Floats) -> float:
    return merit(ACTIVITY, targets, scores)


def compare(data: Dataset, stage: str, scores: Floats, best: Floats) -> dict[str, Estimate]:
    """The `merit` of `scores`, and its `gap` to `best` on the same rows and resamples."""
    targets = data.targets(stage)
    rows = ~np.isnan(targets + scores + best)
    ours, theirs = (_merits(stage, targets[rows], each[rows]) for each in (scores, best))

    def statistics(weights: Floats) -> dict[str, Floats]:
        values = ours(weights)
        return {"merit": values, "gap": values - theirs(weights)}

    return bootstrap(statistics, data.groups[rows])


def gc_baseline(targets: Floats, gc: Floats) -> Floats:
    """GC content as a score, pointing whichever way does better: some enhancers are AT-rich."""
    return gc if auc(targets, gc) >= 0.5 else -gc


def bootstrap(statistics: Statistics, groups: np.ndarray, seed: int = 0) -> dict[str, Estimate]:
    """Percentile intervals from resampling whole groups, since related rows are not independent."""
    rng = np.random.default_rng(seed)
    groups = np.unique(groups, return_inverse=True)[1]
    count, resamples = groups.max() + 1, 1000 if len(groups) <= 20_000 else 200
    batches = min(resamples, -(-resamples * len(groups) // _BATCH_CELLS))
    draws = []
    with np.errstate(invalid="ignore", divide="ignore"):
        values = statistics(np.ones((1, len(groups))))
        for batch in np.array_split(range(resamples), batches):
            picks = [np.bincount(rng.integers(count, size=count), minlength=count) for _ in batch]
            draws.append(statistics(np.array(picks, float)[:, groups]))
    return {
        name: _estimate(value[0], np.concatenate([draw[name] for draw in draws]))
        for name, value in values.items()
    }


class Ranking:
    """Rows in order of score, with ties as blocks. With `strata`, rows meet only their own."""

    def __init__(self, targets: Floats, scores: Floats, strata: np.ndarray | None = None) -> None:
        strata = np.zeros(len(scores)) if strata is None else strata
        self._order = np.lexsort([scores, strata])
        self._targets = targets[self._order]
        new_stratum = np.diff(strata[self._order], prepend=np.nan) != 0
        new_score = np.diff(scores[self._order], prepend=np.nan) != 0
        self._blocks = np.flatnonzero(new_stratum | new_score)
        self._strata = np.flatnonzero(new_stratum[self._blocks])

    def _classes(self, weights: Floats) -> tuple[Floats, Floats]:
        weights = weights[:, self._order]
        positives = np.add.reduceat(weights * self._targets, self._blocks, axis=1)
        return positives, np.add.reduceat(weights, self._blocks, axis=1) - positives

    def auc(self, weights: Floats) -> Floats:
        positives, negatives = self._classes(weights)
        wins = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        positives, negatives = (np.add.reduceat(c, self._strata, 1) for c in (positives, negatives))
        across_strata = (positives * (negatives.cumsum(axis=1) - negatives)).sum(axis=1)
        return (wins - across_strata) / (positives * negatives).sum(axis=1)

    def ranks(self, weights: Floats) -> Floats:
        """Each row's mid-rank, when every row is repeated as often as its weight says."""
        sizes = np.add.reduceat(weights[:, self._order], self._blocks, axis=1)
        ranks, ties = np.empty_like(weights), np.diff(self._blocks, append=len(self._order))
        ranks[:, self._order] = np.repeat(sizes.cumsum(axis=1) - sizes / 2, ties, axis=1)
        return ranks

    def average_precision(self, weights: Floats) -> Floats:
        positives, negatives = (weights[:, ::-1] for weights in self._classes(weights))
        precision = positives.cumsum(axis=1) / np.maximum((positives + negatives).cumsum(axis=1), 1)
        return (precision * positives).sum(axis=1) / positives.sum(axis=1)


def _binary(targets: Floats, logits: Floats, gc: Floats) -> Statistics:
    chances = probability(logits)
    cells = np.eye(4)[2 * targets.astype(int) + (chances >= THRESHOLD)]
    bins = np.minimum(chances * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = np.eye(CALIBRATION_BINS)[bins] * (chances - targets)[:, None]
    ranking, by_gc = Ranking(targets, logits), Ranking(targets, gc_baseline(targets, gc))
    at_equal_gc = Ranking(targets, logits, np.round(gc * _GC_BINS))

    def statistics(weights: Floats) -> dict[str, Floats]:
        confusion, total = (weights @ cells).reshape(-1, 2, 2), weights.sum(axis=1)
        specificity, sensitivity = _recalls(confusion).T
        area, gc_area = ranking.auc(weights), by_gc.auc(weights)
        return {
            "sn": sensitivity,
            "sp": specificity,
            "acc": np.trace(confusion, axis1=1, axis2=2) / total,
            "mcc": _mcc(confusion),
            "auc": area,
            "average_precision": ranking.average_precision(weights),
            "brier": weights @ (chances - targets) ** 2 / total,
            "calibration_error": np.abs(weights @ gaps).sum(axis=1) / total,
            "auc_gc_alone": gc_area,
            "auc_over_gc": area - gc_area,
            "auc_equal_gc": at_equal_gc.auc(weights),
        }

    return statistics


def _continuous(targets: Floats, scores: Floats, gc: Floats) -> Statistics:
    def statistics(weights: Floats) -> dict[str, Floats]:
        pearson, gc_alone = _pearson(targets, scores, weights), _pearson(targets, gc, weights)
        return {
            "pearson": pearson,
            "spearman": _pearson(by_target.ranks(weights), by_score.ranks(weights), weights),
            "rmse": np.sqrt(weights @ (scores - targets) ** 2 / weights.sum(axis=1)),
            "pearson_gc_alone": direction * gc_alone,
            "pearson_over_gc": pearson - direction * gc_alone,
        }

    by_target, by_score = Ranking(targets, targets), Ranking(targets, scores)
    direction = 1 if correlation(targets, gc) >= 0 else -1
    return statistics


def _merits(stage: str, targets: Floats, scores: Floats) -> Callable[[Floats], Floats]:
    return partial(_pearson, targets, scores) if stage == ACTIVITY else Ranking(targets, scores).auc


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Under each row of `weights`; 0 where either side is constant."""
    x, y = (v - v[..., :1] for v in (x, y))  # Makes a constant exactly zero.
    shares = weights / weights.sum(axis=1, keepdims=True)
    x, y = (v - (shares * v).sum(axis=1, keepdims=True) for v in (x, y))
    xy, xx, yy = (np.einsum("ij,ij,ij->i", shares, a, b) for a, b in [(x, y), (x, x), (y, y)])
    return xy / np.maximum(np.sqrt(xx * yy), np.finfo(float).tiny)


def _three_class(cells: Floats) -> dict[str, Floats]:
    confusion = cells.reshape(-1, 3, 3)
    return {
        "acc": np.trace(confusion, axis1=1, axis2=2) / cells.sum(axis=1),
        "balanced_acc": _recalls(confusion).mean(axis=1),
        "mcc": _mcc(confusion),
    }


def _recalls(confusion: Floats) -> Floats:
    return np.diagonal(confusion, axis1=1, axis2=2) / confusion.sum(axis=2)


def _mcc(confusion: Floats) -> Floats:
    """Matthews' correlation for any number of classes; 0 where only one is predicted."""
    true, called, total = confusion.sum(axis=2), confusion.sum(axis=1), confusion.sum(axis=(1, 2))
    covariance = np.trace(confusion, axis1=1, axis2=2) * total - (true * called).sum(axis=1)
    variances = (total**2 - (true**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
    return np.where(variances > 0, covariance / np.sqrt(variances), 0)


def _estimate(value: float, draws: Floats) -> Estimate:
    draws = draws[np.isfinite(draws)]
    if not np.isfinite(value) or not len(draws):
        return Estimate(value=None, low=None, high=None)
    value, low, high = (round(float(x), 6) for x in (value, *np.quantile(draws, [0.025, 0.975])))
    return Estimate(value=value, low=low, high=high)
