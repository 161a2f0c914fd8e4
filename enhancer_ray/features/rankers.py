"""The seven rankers of MRMD2.0. Each returns column numbers, best first, and may leave some out."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from enhancer_ray.features.mic import mic

Ranking = NDArray[np.intp]

_TINY = np.float32(1e-30)
_BLOCK = 512
_RFE_KEPT = 0.75
_RFE_EXACT = 64


@dataclass(frozen=True)
class Labelled:
    """Rows to rank columns on. A row with a target between 0 and 1 counts in both classes."""

    X: NDArray[np.float32]
    targets: NDArray[np.float64]
    weights: NDArray[np.float64]
    """With a mean of 1."""

    @cached_property
    def masses(self) -> NDArray[np.float32]:
        """Shape (2, rows): the weight of each row in each class."""
        return (np.stack([1 - self.targets, self.targets]) * self.weights).astype(np.float32)

    @cached_property
    def unit(self) -> NDArray[np.float32]:
        """`X` with each column scaled to run from 0 to 1."""
        unit = self.X - self.X.min(axis=0)
        unit /= unit.max(axis=0) + _TINY
        return unit

    @cached_property
    def standard(self) -> NDArray[np.float32]:
        """`X` with each column at mean 0 and deviation 1, or all 0 if it is constant."""
        shares = self.masses.sum(axis=0) / len(self.X)
        centred = self.unit - shares @ self.unit
        centred /= np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred)) + _TINY
        return centred

    @cached_property
    def correlations(self) -> NDArray[np.float32]:
        """The size of each column's Pearson correlation with the class."""
        negatives, positives = self.masses.sum(axis=1)
        return np.abs(self.masses[1] @ self.standard) / (np.sqrt(negatives * positives) or 1)


def by_anova(data: Labelled) -> Ranking:
    """One-way F. For two classes it is (n - 2) r**2 / (1 - r**2), which ranks as |r| does."""
    return _best_first(data.correlations, above=0)


def by_mic(data: Labelled) -> Ranking:
    return _best_first(mic(data.X, data.targets, data.weights))


def by_mrmd(data: Labelled) -> Ranking:
    """|r| plus the mean Euclidean distance to all columns. As in MRMD2.0, neither is scaled."""
    X = data.X * np.sqrt(data.weights, dtype=np.float32)[:, None]
    X -= X.mean(axis=1, keepdims=True)  # Moves no distance, and spares float32 a cancellation.
    squares, totals = np.einsum("ij,ij->j", X, X), np.zeros(X.shape[1])
    for start in range(0, X.shape[1], _BLOCK):
        end = start + _BLOCK
        products = X[:, start:end].T @ X[:, start:]
        distances = np.sqrt((squares[start:end, None] + squares[start:] - 2 * products).clip(0))
        totals[start:end] += distances.sum(axis=1)
        totals[end:] += distances[:, _BLOCK:].sum(axis=0)
    return _best_first(data.correlations + totals / X.shape[1])


def by_mrmr(data: Labelled) -> Ranking:
    """Greedily, the most information on the class less the mean shared with those chosen.

    Ours: a column has three states, cut one deviation either side of its mean, and the candidates
    are the 1,000 most informative.
    """
    columns = data.X.shape[1]
    count = 100 if columns >= 4500 else 300 if columns > 1000 else min(columns, 500)
    states = (data.standard >= -1).astype(np.int8) + (data.standard > 1)
    with_class = np.stack([data.masses @ (states == state) for state in range(3)])
    relevance = _mutual_information(with_class)
    pool = _best_first(relevance)[:1000]
    one_hot = np.concatenate([states[:, pool] == state for state in range(3)], axis=1)
    one_hot = one_hot * np.sqrt(data.weights, dtype=np.float32)[:, None]
    joint = (one_hot.T @ one_hot).reshape(3, len(pool), 3, len(pool))
    shared = _mutual_information(joint.transpose(0, 2, 1, 3))
    merit, redundancy, chosen = relevance[pool], np.zeros(len(pool)), np.empty(count, np.intp)
    for step in range(count):
        chosen[step] = best = (merit - redundancy / max(step, 1)).argmax()
        merit[best] = -np.inf
        redundancy += shared[best]
    return pool[chosen]


def by_lasso(data: Labelled) -> Ranking:
    with warnings.catch_warnings():
        # DACC columns are collinear, so the descent ends at its limit of passes, as in MRMD2.0.
        warnings.simplefilter("ignore", ConvergenceWarning)
        lasso = Lasso(alpha=1e-4).fit(data.X, data.targets, data.weights)
    return _best_first(np.abs(lasso.coef_), above=1e-13)


def by_chi_squared(data: Labelled) -> Ranking:
    observed = (data.masses @ data.unit).astype(np.float64)
    expected = np.outer(data.masses.mean(axis=1, dtype=np.float64), observed.sum(axis=0))
    return _best_first(((observed - expected) ** 2 / (expected + _TINY)).sum(axis=0))


def by_rfe(data: Labelled) -> Ranking:
    """Fit a linear SVM, drop the columns with the smallest weights, and repeat.

    MRMD2.0 drops one column a fit. We drop a quarter while more than 64 are left.
    """
    X = data.unit - data.unit.mean(axis=0)  # Centred columns converge many times faster.
    ranking, slopes = np.arange(X.shape[1]), np.zeros(X.shape[1])
    while (left := len(slopes)) > 1:
        slopes = linear_svm(X, data.masses, slopes)
        order = _best_first(np.abs(slopes))
        ranking[:left] = ranking[order]
        kept = order[: int(left * _RFE_KEPT) if left > _RFE_EXACT else left - 1]
        X, slopes = X[:, kept], slopes[kept]
    return ranking


def linear_svm(X: np.ndarray, masses: np.ndarray, start: np.ndarray) -> NDArray[np.float64]:
    """The slopes of a default `LinearSVC`, but from a warm start and without copying `X`."""

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        scores = X @ line[1:].astype(X.dtype) + line[0]
        slack = np.maximum([1 + scores, 1 - scores], 0)
        pull = 2 * (masses[0] * slack[0] - masses[1] * slack[1])
        gradient = line + np.append(pull.sum(), pull.astype(X.dtype) @ X)
        return line @ line / 2 + (masses * slack**2).sum(), gradient

    options = {"ftol": 1e-6, "maxiter": 200}
    line = minimize(loss_and_gradient, [0, *start], jac=True, method="L-BFGS-B", options=options).x
    return line[1:]


def _mutual_information(counts: np.ndarray) -> NDArray[np.float64]:
    """In nats, of the contingency tables along the first two axes."""
    joint = counts / counts.sum(axis=(0, 1), dtype=np.float64)
    rows, columns = joint.sum(axis=1), joint.sum(axis=0)
    marginal = xlogy(rows, rows).sum(axis=0) + xlogy(columns, columns).sum(axis=0)
    return xlogy(joint, joint).sum(axis=(0, 1)) - marginal


def _best_first(scores: np.ndarray, above: float = -np.inf) -> Ranking:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > above)]


RANKERS: dict[str, Callable[[Labelled], Ranking]] = {
    "anova": by_anova,
    "mic": by_mic,
    "mrmd": by_mrmd,
    "mrmr": by_mrmr,
    "lasso": by_lasso,
    "chi-squared": by_chi_squared,
    "rfe": by_rfe,
}
