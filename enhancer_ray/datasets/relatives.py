"""Which rows are related, so that no split may part them. Time is near linear in the rows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from enhancer_ray.datasets.fingerprints import SAMPLING, SEED_LENGTH, Fingerprints
from enhancer_ray.datasets.loci import UNPLACED

Pairs = NDArray[np.intp]
"""Shape (2, pairs): row numbers."""

NEIGHBOUR_GAP = 1000
"""Rows that lie within this many bases of each other are neighbours."""

_SIMILAR = 0.2
"""This share of seeds is left by an overlap of about a quarter, or by 10% of bases changed."""
_NEARLY_SAME = 0.7
_MIN_SHARED = 3
_COMMON = 16
"""A seed in more distinct sequences than this may come from a repeat or an adapter."""
_LARGEST_FAMILY = 0.02
"""Likeness through common seeds alone may gather this share of the rows, or `_SMALL_FAMILY`."""
_SMALL_FAMILY = 50
_BATCH_SEEDS = 1 << 23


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


def find_links(prints: Fingerprints) -> Links:
    distinct = np.zeros(len(prints), bool)
    distinct[np.unique(prints.hashes, return_index=True)[1]] = True
    near_copies = np.flatnonzero(distinct)[_near_copies(prints.select(distinct))]
    copies, declared = _equal(prints.hashes), _equal(prints.declared)
    return Links(len(prints), copies, near_copies, _neighbours(prints), declared)


def related(prints: Fingerprints, others: Fingerprints) -> NDArray[np.bool_]:
    """Which rows of `prints` would share a group with any of `others`."""
    groups = find_links(Fingerprints.concatenate([prints, others])).groups()
    return np.isin(groups[: len(prints)], groups[len(prints) :])


def components(rows: int, *links: Pairs) -> NDArray[np.intp]:
    """Number the connected sets of rows."""
    first, second = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def _equal(hashes: NDArray[np.uint64]) -> Pairs:
    order = np.argsort(hashes, kind="stable")
    pairs = np.stack([order[:-1], order[1:]])
    return pairs[:, (hashes[pairs[0]] == hashes[pairs[1]]) & (hashes[pairs[0]] != 0)]


def _neighbours(prints: Fingerprints) -> Pairs:
    placed = np.flatnonzero(prints.starts != UNPLACED)
    # Lay the chromosomes far apart on one line, and sweep along it.
    shift = np.unique(prints.chroms[placed], return_inverse=True)[1] << 41
    order = np.argsort(prints.starts[placed] + shift, kind="stable")
    rows, shift = placed[order], shift[order]
    reach = np.maximum.accumulate(prints.ends[rows] + shift)
    close = (prints.starts[rows] + shift)[1:] - reach[:-1] <= NEIGHBOUR_GAP
    return np.stack([rows[:-1], rows[1:]])[:, close]


def _near_copies(prints: Fingerprints) -> Pairs:
    """Pairs of distinct sequences that share seeds.

    Rare seeds are compared between all their rows. Common seeds would make that quadratic, so each
    of their rows is compared with the first only. Repeats and adapters give a loose likeness that
    can chain a whole data set together, so loose links count only where their family stays small.
    """
    count = len(prints)
    values, columns = np.unique(prints.seeds, return_inverse=True)
    owners = np.repeat(np.arange(count), prints.seed_counts)
    seeds = sparse.csr_array(
        (np.ones(len(owners), np.int32), (owners, columns)), shape=(count, len(values))
    )
    # A microsatellite has few distinct seeds, but is no copy of every row that holds it.
    expected = (prints.lengths.astype(float) - SEED_LENGTH + 1) / SAMPLING
    sizes = np.maximum(prints.seed_counts, expected / 2)

    def share(pairs: Pairs, shared: np.ndarray) -> np.ndarray:
        return np.where(shared >= _MIN_SHARED, shared, 0) / np.maximum(sizes[pairs].min(axis=0), 1)

    frequency = np.bincount(columns, minlength=len(values))
    rare = seeds[:, (frequency > 1) & (frequency <= _COMMON)]
    overlaps = sparse.triu(rare @ rare.T, k=1)
    pairs = np.stack(overlaps.coords).astype(np.intp)
    firm = pairs[:, share(pairs, overlaps.data) >= _SIMILAR]

    first_owner = np.empty(len(values), np.intp)
    first_owner[columns[::-1]] = owners[::-1]
    led = (frequency[columns] > _COMMON) & (first_owner[columns] != owners)
    pairs = np.stack(np.divmod(np.unique(first_owner[columns[led]] * count + owners[led]), count))
    likeness = share(pairs, _shared_seeds(seeds, pairs))
    firm = np.concatenate([firm, pairs[:, likeness >= _NEARLY_SAME]], axis=1)
    loose = pairs[:, (likeness >= _SIMILAR) & (likeness < _NEARLY_SAME)]

    families = components(count, firm, loose)
    is_small = np.bincount(families) <= max(_SMALL_FAMILY, _LARGEST_FAMILY * count)
    return np.concatenate([firm, loose[:, is_small[families[loose[0]]]]], axis=1)


def _shared_seeds(seeds: sparse.csr_array, pairs: Pairs) -> np.ndarray:
    batches = int(np.diff(seeds.indptr)[pairs].sum()) // _BATCH_SEEDS + 1
    return np.concatenate(
        [(seeds[a] * seeds[b]).sum(axis=1) for a, b in np.array_split(pairs, batches, axis=1)]
    )
