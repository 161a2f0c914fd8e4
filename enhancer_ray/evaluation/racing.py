"""Deciding which settings are clearly behind, from their scores on the same few folds."""

import numpy as np
from numpy.typing import NDArray

MIN_FOLDS = 3
_STANDARD_ERRORS = 1.5


def checkpoints(folds: int) -> list[int]:
    """After how many folds the settings are compared: 3, 4, 6, 9, 13 and so on, and the last."""
    counts = [MIN_FOLDS]
    while counts[-1] < folds:
        counts.append(counts[-1] * 3 // 2)
    return [*counts[:-1], folds]


def still_in_race(scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows of a (settings, folds) matrix might yet turn out best.

    Some folds are easier than others for every setting, so each is compared with the leader fold
    by fold. Three differences say little about their spread, so a setting's own estimate is
    averaged with the typical one.
    """
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    settings, folds = scores.shape
    if settings < 2 or folds < MIN_FOLDS:
        return np.ones(settings, bool)
    leader = scores.mean(axis=1).argmax()
    gaps = scores[leader] - scores
    variances = gaps.var(axis=1, ddof=1)
    variances = (variances + np.median(np.delete(variances, leader))) / 2
    return gaps.mean(axis=1) <= _STANDARD_ERRORS * np.sqrt(variances / folds)
