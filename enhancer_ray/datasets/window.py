"""The length that a model reads."""

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.labels import STAGES, targets
from enhancer_ray.dna import MIN_BASES

_MAX_DEFAULT = 5000
_NOTABLE_CORRELATION = 0.1


def usual_length(lengths: NDArray[np.intp], quantile: float = 0.5) -> int:
    """The median length, within limits."""
    length = np.quantile(lengths, quantile, method="higher") if len(lengths) else 0
    return int(np.clip(length, MIN_BASES, _MAX_DEFAULT))


def choose_window(
    lengths: NDArray[np.intp], labels: NDArray[np.int8], activity: NDArray[np.float64] | None
) -> int:
    """The median length, or a shorter one if that would let length give the target away."""
    for quantile in 0.5, 0.25, 0.1, 0.02, 0:
        window = usual_length(lengths, quantile)
        if not padding_tells(window, lengths, labels, activity):
            break
    return window


def padding_tells(
    window: int,
    lengths: NDArray[np.intp],
    labels: NDArray[np.int8],
    activity: NDArray[np.float64] | None,
) -> bool:
    """Whether a model could learn the target from length, which it sees only up to `window`."""
    for goals in [targets(labels, s) for s in STAGES] if activity is None else [activity]:
        rows = ~np.isnan(goals)
        seen, goals = np.minimum(lengths[rows], window), goals[rows]
        if rows.any() and np.ptp(seen) and np.ptp(goals):
            chance = min(3 / np.sqrt(len(seen)), 0.5)
            if abs(np.corrcoef(seen, goals)[0, 1]) > max(_NOTABLE_CORRELATION, chance):
                return True
    return False
