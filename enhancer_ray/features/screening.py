"""Thinning out the dinucleotide properties by recursive DBSCAN. No sequence or label is read."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.settings.properties import catalogue

RADII = (4.0, 3.5, 2.0, 1.5)
MIN_SAMPLES = 4
"""The paper gives no settings. These are ours, and give its 47 properties from 9 groups."""
QUOTA = 5
"""The paper's N."""

_EQUIVALENT = 0.0015  # The table has three decimals, and equivalents differ by 1 in the last.


def resolve(properties: Sequence[str]) -> tuple[str, ...]:
    """The names that a valid `Properties` setting stands for."""
    match properties:
        case ["screened"]:
            return screened()
        case ["all"]:
            return tuple(catalogue())
    return tuple(properties)


def distinct() -> list[str]:
    """The properties that repeat no earlier one."""
    values = np.array(list(catalogue().values()))
    equal = (np.abs(values[:, None] - values) < _EQUIVALENT).all(axis=2)
    return [name for row, name in enumerate(catalogue()) if not equal[row, :row].any()]


@cache
def screened() -> tuple[str, ...]:
    """A few properties from each group of similar ones, in the catalogue's order."""
    names = distinct()
    values = np.array([catalogue()[name] for name in names])
    # Unlike `default_rng`, this generator promises the same draws in every version of NumPy.
    rng = np.random.RandomState(0)
    kept: list[int] = []
    for group in groups(values, RADII):
        quota = QUOTA if len(group) <= 6 * QUOTA else 2 * QUOTA
        kept.extend(rng.permutation(group)[:quota])
    return tuple(names[row] for row in sorted(kept))


def groups(values: np.ndarray, radii: Sequence[float]) -> Iterator[NDArray[np.intp]]:
    """Cluster the rows, and again with the next radius while a cluster has over 6N of them.

    The outliers of a pass count as one more cluster, since unusual properties are wanted.
    """
    from sklearn.cluster import DBSCAN

    labels = DBSCAN(radii[0], min_samples=MIN_SAMPLES).fit_predict(values)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if len(rows) > 6 * QUOTA and len(radii) > 1:
            yield from (rows[group] for group in groups(values[rows], radii[1:]))
        else:
            yield rows
