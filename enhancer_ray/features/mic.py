"""The maximal information coefficient (Reshef et al. 2011) between columns and two classes.

MIC is the most mutual information that a grid of at most n**alpha cells finds between two
variables, divided by the log of the grid's shorter side. Two classes are that side, so it is the
information, in bits, of the best n**alpha / 2 intervals of a column, which dynamic programming
finds.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import xlogy

_SCALE = 2**29  # Entropies are integers, whose minima the compiler turns into vector code.


def mic(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    alpha: float = 0.6,
    clumps: int = 15,
) -> NDArray[np.float64]:
    """The MIC of each column of `X` with `targets`, the chances of the positive class.

    As in the original algorithm, at most `clumps` cuts are tried for each interval.
    """
    weights = np.ones(len(X)) if weights is None else weights / weights.mean()
    masses = np.stack([weights * (1 - targets), weights * targets], axis=1)
    if (masses % 1).any():
        masses *= 16  # Counted in sixteenths of a row, so that entropy stays a look-up.
    counts = np.arange(round(masses.sum()) + 3)
    # Less a multiple of the count, which cancels out, n log n is small enough for the integers.
    table = xlogy(counts, counts / masses.sum()) / np.log(2) / masses.sum()
    table = np.rint(table * _SCALE).astype(np.int32)
    intervals = max(int(len(X) ** alpha / 2), 2)
    scores = np.empty(X.shape[1])
    for index, column in enumerate(X.T):
        order = column.argsort()
        totals = _totals_at_cuts(column[order], targets[order], masses[order], clumps * intervals)
        scores[index] = _information(totals[0], totals[1], table, intervals)
    return np.clip(scores / _SCALE, 0, 1)


@njit(cache=True, nogil=True)
def _totals_at_cuts(
    values: np.ndarray, targets: np.ndarray, masses: np.ndarray, limit: int
) -> np.ndarray:
    """Shape (2, cuts): each class's mass below each place at which sorted rows may be cut.

    No cut parts equal values, and the best never parts a run of one class.
    """
    ends, last_target, start = [0], -1.0, 0
    for end in range(1, len(values) + 1):
        if end < len(values) and values[end] == values[start]:
            continue
        target = targets[start]
        for row in range(start, end):
            if targets[row] != target:
                target = -1.0
        if target >= 0 and target == last_target:
            ends.pop()
        ends.append(end)
        last_target, start = target, end
    if len(ends) - 1 > limit:
        ends = _thin(ends, limit)
    totals = np.zeros((2, len(ends)), np.uint32)
    negative = positive = 0.0
    for cut in range(1, len(ends)):
        for row in range(ends[cut - 1], ends[cut]):
            negative, positive = negative + masses[row, 0], positive + masses[row, 1]
        totals[0, cut], totals[1, cut] = round(negative), round(positive)
    return totals


@njit(cache=True, nogil=True)
def _thin(ends: list[int], limit: int) -> list[int]:
    """Merge neighbouring runs into `limit` or fewer, of about equal size."""
    kept = [0]
    for cut in range(1, len(ends) - 1):
        size = (ends[-1] - kept[-1]) / (limit - len(kept) + 1)
        if abs(ends[cut + 1] - kept[-1] - size) >= abs(ends[cut] - kept[-1] - size):
            kept.append(ends[cut])
    kept.append(ends[-1])
    return kept


@njit(cache=True, nogil=True)
def _information(
    negatives: np.ndarray, positives: np.ndarray, table: np.ndarray, intervals: int
) -> int:
    """The entropy of the classes, less the least that is left within `intervals` intervals."""
    cuts = len(negatives)
    least = np.zeros((intervals, cuts), np.int32)  # Left below each cut, by intervals less one.
    entropies = np.zeros(cuts, np.int32)  # Between each earlier cut and this one.
    firsts = np.zeros(intervals, np.intp)
    for end in range(1, cuts):
        for start in range(end):
            negative = np.uint32(negatives[end] - negatives[start])
            positive = np.uint32(positives[end] - positives[start])
            entropies[start] = table[negative + positive] - table[negative] - table[positive]
        least[0, end] = entropies[0]
        for level in range(1, intervals):
            fewer, first = least[level - 1], firsts[level]
            best = fewer[end]
            # Cutting never adds entropy, so a start that loses to `end` now will always lose.
            while first < end and fewer[first] + entropies[first] > best:
                first += 1
            firsts[level] = first
            for start in range(np.uintp(first), np.uintp(end)):
                best = min(best, np.int32(fewer[start] + entropies[start]))
            least[level, end] = best
    return least[0, -1] - least[-1, -1]
