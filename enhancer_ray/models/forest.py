"""A random forest on DACC columns, as flat arrays. Scoring needs no scikit-learn."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, Sequences
from enhancer_ray.features.dacc import Columns
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.settings.dacc import DaccForestRecipe

_BATCH_ROWS = 256
_SMOOTHING = 0.02  # Keeps the log-odds of a unanimous forest finite.


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, end to end. A leaf is both of its own children."""

    roots: NDArray[np.uint32]
    children: NDArray[np.uint32]
    """Shape (nodes, 2). A row goes to the second if its value is above the threshold."""
    columns: NDArray[np.uint32]
    thresholds: NDArray[np.float32]
    values: NDArray[np.float64]

    def __post_init__(self) -> None:
        # These arrays may come from a file. Compiled code checks no bounds, and would not leave
        # a cycle.
        count = len(self.values)
        indices = self.roots, self.children, self.columns
        if not (
            all(array.dtype == np.uint32 for array in indices)
            and self.columns.shape == self.thresholds.shape == self.values.shape == (count,)
            and self.children.shape == (count, 2)
            and self.roots.ndim == 1
            and max(self.roots.max(), self.children.max()) < count
            and (self.children.min(axis=1) >= np.arange(count)).all()
        ):
            raise ValueError("its forest's nodes do not form trees")

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Copy a fitted `RandomForestRegressor`."""
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, columns, exact, values = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold", "value")
        )
        children = np.stack([left, right]) + np.repeat(roots, sizes)
        children = np.where(left < 0, np.arange(len(left)), children).T
        # Rounding down sends every float32 the same way as the float64 threshold does.
        thresholds = exact.astype(np.float32)
        thresholds = np.where(thresholds > exact, np.nextafter(thresholds, -np.inf), thresholds)
        roots, children, columns = (
            np.ascontiguousarray(array, np.uint32) for array in (roots, children, columns.clip(0))
        )
        return cls(roots, children, columns, thresholds, values.ravel())

    def predict(self, X: NDArray[np.float32]) -> NDArray[np.float64]:
        """The mean of the leaves that each row reaches."""
        if X.shape[1] <= self.columns.max():
            raise ValueError("its forest reads more columns than there are")
        nodes = self.roots, self.children, self.columns, self.thresholds, self.values
        return _add_leaves(np.ascontiguousarray(X.T), *nodes) / len(self.roots)


class DaccForest:
    """Scores are the log-odds of a forest that reads DACC, averaged over the two strands."""

    def __init__(self, recipe: DaccForestRecipe, columns: Columns, forest: Forest) -> None:
        self.recipe, self.columns, self.forest = recipe, columns, forest
        if len(columns) <= forest.columns.max():
            raise ValueError("its forest reads more columns than it has")

    @classmethod
    def restore(cls, recipe: DaccForestRecipe, arrays: Arrays) -> Self:
        nodes = dict(arrays)
        return cls(recipe, Columns(nodes.pop("properties"), nodes.pop("terms")), Forest(**nodes))

    def score(self, codes: Codes) -> NDArray[np.float64]:
        votes = np.empty(len(codes))
        for start in range(0, len(codes), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            votes[rows] = self.forest.predict(window_features(self.columns, codes[rows]))
        return np.log((votes + _SMOOTHING) / (1 - votes + _SMOOTHING))

    def arrays(self) -> Arrays:
        return {
            "properties": self.columns.properties,
            "terms": self.columns.terms,
            **vars(self.forest),
        }


def window_features(columns: Columns, codes: Codes) -> NDArray[np.float32]:
    """What the forest reads, in training and in scoring alike."""
    return columns.compute(Sequences.from_matrix(codes), both_strands=True, missing=0)


@njit(cache=True, nogil=True)
def _add_leaves(
    by_column: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Move all rows down a tree one level at a time.

    No step then waits for the one before it, and there is no branch to mispredict.
    """
    count = by_column.shape[1]
    totals, nodes, moving = np.zeros(count), np.empty(count, np.uint32), np.empty(count, np.uint32)
    for root in roots:
        for row in range(count):
            nodes[row], moving[row] = root, row
        left = np.uint64(count)
        while left:
            total, left = left, np.uint64(0)
            for index in range(total):
                row = moving[index]
                node = nodes[row]
                side = np.uint32(by_column[columns[node], row] > thresholds[node])
                nodes[row] = child = children[node, side]
                moving[left] = row
                left += np.uint64(child != node)
        for row in range(count):
            totals[row] += values[nodes[row]]
    return totals
