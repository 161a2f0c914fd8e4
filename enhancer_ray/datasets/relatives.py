"""Which rows are related, so that no split may part them. Time is near linear in the rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.loci import UNPLACED
from enhancer_ray.datasets.near_copies import Pairs, components, near_copies

NEIGHBOUR_GAP = 1000
"""Rows that lie within this many bases of each other are neighbours."""


@dataclass(frozen=True)
class Links:
    """Enough pairs of each kind to connect every set of related rows."""

    rows: int
    copies: Pairs
    """The same sequence, on either strand."""
    near_copies: Pairs
    neighbours: Pairs
    declared: Pairs

    def groups(self) -> NDArray[np.intp]:
        return components(self.rows, self.copies, self.near_copies, self.neighbours, self.declared)

    def across(self, first: int, *kinds: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the `first` rows, and of the rest, that `kinds` (or any) join to the others."""
        sets = components(self.rows, *kinds) if kinds else self.groups()
        ours, theirs = sets[:first], sets[first:]
        return np.isin(ours, theirs), np.isin(theirs, ours)


def find_links(prints: Fingerprints) -> Links:
    distinct = np.zeros(len(prints), bool)
    distinct[np.unique(prints.hashes, return_index=True)[1]] = True
    similar = np.flatnonzero(distinct)[near_copies(prints.select(distinct))]
    copies, declared = _equal(prints.hashes), _equal(prints.declared)
    return Links(len(prints), copies, similar, neighbours(prints), declared)


def related(training: Fingerprints, test: Fingerprints) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the training rows, and of the test rows, that share a group with the other side.

    Borderline links among repeats depend on the order of rows, so training always comes first.
    """
    return find_links(Fingerprints.concatenate([training, test])).across(len(training))


def _equal(hashes: NDArray[np.uint64]) -> Pairs:
    order = np.argsort(hashes, kind="stable")
    pairs = np.stack([order[:-1], order[1:]])
    return pairs[:, (hashes[pairs[0]] == hashes[pairs[1]]) & (hashes[pairs[0]] != 0)]


def neighbours(prints: Fingerprints) -> Pairs:
    placed = np.flatnonzero(prints.starts != UNPLACED)
    # Lay the chromosomes far apart on one line, and sweep along it.
    shift = np.unique(prints.chroms[placed], return_inverse=True)[1] << 41
    order = np.argsort(prints.starts[placed] + shift, kind="stable")
    rows, shift = placed[order], shift[order]
    reach = np.maximum.accumulate(prints.ends[rows] + shift)
    close = (prints.starts[rows] + shift)[1:] - reach[:-1] <= NEIGHBOUR_GAP
    return np.stack([rows[:-1], rows[1:]])[:, close]
