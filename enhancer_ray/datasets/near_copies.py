"""Finding sequences that are nearly the same, without comparing every pair.

Sharing rare seeds is firm evidence. Common seeds are not: they may come from the variants of one
sequence, which belong together, or from repeats and adapters, which would chain a whole data set
into one group. The two differ in that variants share a core that runs their whole length.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from enhancer_ray.datasets.fingerprints import SAMPLING, SEED_LENGTH, Fingerprints

Pairs = NDArray[np.intp]
"""Shape (2, pairs): row numbers."""

_SIMILAR = 0.2
"""This share of seeds is left by an overlap of about a quarter, or by 10% of bases changed."""
_NEARLY_SAME = 0.7
_MIN_SHARED = 3
_RARE = 16
"""A seed is rare if it is in no more sequences than this."""
_SMALL_FAMILY, _SMALL_SHARE = 50, 0.02
"""A family of so few rows, or so small a share of them, does no harm even if it is a repeat."""
_CORE = 0.25
"""A family's core is the seeds that this share of its members hold."""
_BATCH_SEEDS = 1 << 23


def components(rows: int, *links: Pairs) -> NDArray[np.intp]:
    """Number the connected sets of rows."""
    first, second = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1].astype(np.intp)


def near_copies(prints: Fingerprints) -> Pairs:
    """Enough pairs to connect each family among distinct sequences."""
    sketch = _Sketch.of(prints)
    frequency = sketch.seeds.sum(axis=0)
    rare = sketch.seeds[:, (frequency > 1) & (frequency <= _RARE)]
    overlaps = sparse.triu(rare @ rare.T, k=1)
    pairs = np.stack(overlaps.coords).astype(np.intp)
    firm = pairs[:, sketch.share(pairs, overlaps.data) >= _SIMILAR]

    pairs = sketch.candidates(frequency > _RARE)
    firm = np.hstack([firm, pairs[:, sketch.likeness(pairs) >= _NEARLY_SAME]])

    # What most rows hold is an adapter, and says nothing of which are variants of which.
    sketch = sketch.without(frequency > max(_RARE, len(prints) / 2))
    loose = pairs[:, sketch.likeness(pairs) >= _SIMILAR]
    families = components(len(prints), firm, loose)
    is_small = np.bincount(families) <= max(_SMALL_FAMILY, _SMALL_SHARE * len(prints))
    variants = _variants(sketch, families, np.flatnonzero(~is_small))
    return np.hstack([firm, loose[:, is_small[families[loose[0]]]], variants])


@dataclass(frozen=True)
class _Sketch:
    seeds: sparse.csr_array
    """Shape (rows, seeds that rows share): 1 where the row holds the seed."""
    sizes: NDArray[np.float64]

    @classmethod
    def of(cls, prints: Fingerprints) -> Self:
        # One sort of (seed, row) keys gives the matrix by columns, several times faster than
        # `np.unique` with an inverse. Most seeds are in one row only, and can link nothing.
        keys = np.empty(len(prints.seeds), [("row", "<i4"), ("seed", "<u4")])
        keys["row"] = np.repeat(np.arange(len(prints), dtype=np.int32), prints.seed_counts)
        keys["seed"] = prints.seeds
        keys.view("<u8").sort()
        is_first = _changes(keys["seed"])
        is_shared = ~(is_first & np.roll(is_first, -1))
        owners = keys["row"][is_shared]
        bounds = np.r_[np.flatnonzero(is_first[is_shared]), len(owners)].astype(np.int32)
        seeds = sparse.csc_array(
            (np.ones(len(owners), np.int32), owners, bounds), shape=(len(prints), len(bounds) - 1)
        ).tocsr()
        # A microsatellite has few distinct seeds, but is no copy of every row that holds it.
        expected = (prints.lengths.astype(float) - SEED_LENGTH + 1) / SAMPLING
        return cls(seeds, np.maximum(prints.seed_counts, np.maximum(expected / 2, 1)))

    def without(self, seeds: NDArray[np.bool_]) -> Self:
        if not seeds.any():
            return self
        sizes = np.maximum(self.sizes - self.seeds @ seeds, 1)
        return type(self)(self.seeds[:, ~seeds], sizes)

    def share(self, pairs: Pairs, shared: np.ndarray) -> np.ndarray:
        """The `shared` seeds of each pair, as a share of those of its smaller row."""
        return np.where(shared >= _MIN_SHARED, shared, 0) / self.sizes[pairs].min(axis=0)

    def likeness(self, pairs: Pairs) -> np.ndarray:
        count = int(np.diff(self.seeds.indptr)[pairs].sum()) // _BATCH_SEEDS + 1
        batches = np.array_split(pairs, count, axis=1)
        shared = [(self.seeds[a] * self.seeds[b]).sum(axis=1) for a, b in batches]
        return self.share(pairs, np.concatenate(shared))

    def candidates(self, seeds: NDArray[np.bool_]) -> Pairs:
        """Each holder of one of `seeds` with its first holder: all pairs would be quadratic."""
        holders, rows = self.seeds[:, seeds].tocsc(), self.seeds.shape[0]
        firsts = np.repeat(holders.indices[holders.indptr[:-1]], np.diff(holders.indptr))
        keys = (firsts.astype(np.intp) * rows + holders.indices)[firsts != holders.indices]
        keys.sort()
        return np.stack(np.divmod(keys[_changes(keys)], rows))


def _changes(values: np.ndarray) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    is_first = np.ones(len(values), bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first


def _variants(sketch: _Sketch, families: NDArray[np.intp], large: NDArray[np.intp]) -> Pairs:
    """Link every row that resembles the core of a `large` family, if it is a whole sequence."""
    links = [np.empty((2, 0), np.intp)]
    for family in large:
        members = np.flatnonzero(families == family)
        core = sketch.seeds[members].sum(axis=0) >= _CORE * len(members)
        if core.sum() >= _NEARLY_SAME * np.median(sketch.sizes[members]):
            shared = sketch.seeds @ core
            rows = np.flatnonzero(shared >= np.maximum(_MIN_SHARED, _SIMILAR * sketch.sizes))
            links.append(np.stack([rows[:-1], rows[1:]]))
    return np.hstack(links)
