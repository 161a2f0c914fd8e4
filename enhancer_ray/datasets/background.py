"""Stretches of a genome that resemble given peaks in length, GC content and repeat content.

A random part of the genome that is clear of the peaks is cut into tiles of the peaks' lengths.
Tiles and peaks are sorted into cells by composition, and each peak takes a tile from the nearest
cell that has one left.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import batch_bounds
from enhancer_ray.io.genome import Genome

Spans = NDArray[np.int64]
"""Shape (2, spans): starts and ends, 0-based and half-open."""

_CHOICE = 50
"""Tiles looked at for each peak, if the genome has as many."""
_MIN_POOL_BASES = 20_000_000
_MIN_CHOICE, _MAX_LAYERS = 10, 8
"""A genome with less choice than this is tiled several times over, so that tiles overlap."""
_GC_STEPS, _REPEAT_STEPS = 100, 10
_CELLS = (_GC_STEPS + 1) * (_REPEAT_STEPS + 1)
_REPEAT_WEIGHT = 2
"""A tenth in repeat content counts as much as 2% of GC."""
_LENGTH_STEP = 1.1
_BLOCK_TILES = 32
_BATCH_BASES = 1 << 20

_GC, _LOWER, _UNKNOWN = 1, 2, 4
_FLAGS = bytes(
    _GC * (c in "CGcg") + _LOWER * c.islower() + _UNKNOWN * (c not in "ACGTacgt")
    for c in map(chr, range(256))
)


class Place(NamedTuple):
    contig: str
    start: int
    end: int


def find_matches(
    genome: Genome,
    taken: Mapping[str, Spans],
    lengths: NDArray[np.intp],
    gc: NDArray[np.float64],
    repeats: NDArray[np.float64] | None,
    rng: np.random.Generator,
) -> dict[int, Place]:
    """By peak, a place on one of the contigs of `taken`, outside its spans and free of `N`.

    A peak for which there is no room gets none.
    """
    sizes = np.unique((np.log(lengths) / np.log(_LENGTH_STEP)).astype(int), return_inverse=True)[1]
    tile_lengths = np.zeros(sizes.max() + 1, np.intp)
    np.maximum.at(tile_lengths, sizes, lengths)
    blocks = _sample_blocks(genome, taken, lengths, rng)
    if not blocks:
        return {}
    # The blocks lie end to end on one line, each followed by an N that no tile may cross.
    bounds = np.cumsum([0, *(block.end - block.start + 1 for block in blocks)])
    layers = min(-(-_MIN_CHOICE * int(lengths.sum()) // int(bounds[-1])), _MAX_LAYERS)

    keys, starts = [], []
    for offset, flags in _batches(genome, blocks, bounds):
        for _ in range(layers):
            kinds = rng.choice(sizes, int(len(flags) / lengths.mean()) + 2)
            edges = rng.integers(lengths.min()) + np.r_[0, tile_lengths[kinds].cumsum()]
            edges = edges[edges < len(flags)]
            if len(edges) > 1:
                gcs, lowers, unknowns = (_share(flags, f, edges) for f in (_GC, _LOWER, _UNKNOWN))
                cells = _cells(gcs, None if repeats is None else lowers)
                keys.append((kinds[: len(cells)] * _CELLS + cells)[unknowns == 0].astype(np.int32))
                starts.append(offset + edges[:-1][unknowns == 0])
    if not keys:
        return {}
    peaks, tiles = _assign(sizes * _CELLS + _cells(gc, repeats), np.concatenate(keys), rng)

    on_line = np.concatenate(starts)[tiles] + (tile_lengths[sizes] - lengths)[peaks] // 2
    homes = np.searchsorted(bounds, on_line, side="right") - 1
    matches = {}
    for peak, home, at in zip(
        peaks.tolist(), homes, (on_line - bounds[homes]).tolist(), strict=True
    ):
        contig, start, _ = blocks[home]
        matches[peak] = Place(contig, start + at, start + at + int(lengths[peak]))
    return dict(sorted(matches.items()))


def _sample_blocks(
    genome: Genome, taken: Mapping[str, Spans], lengths: NDArray[np.intp], rng: np.random.Generator
) -> list[Place]:
    """Pieces of the free genome, picked at random and put back in order."""
    size, shortest = _BLOCK_TILES * int(np.quantile(lengths, 0.9)), int(lengths.min())
    blocks = []
    for contig, (starts, ends) in taken.items():
        order, length = np.argsort(starts), genome.lengths[contig]
        gap_starts = [0, *np.maximum.accumulate(ends[order]).tolist()]
        gap_ends = [*np.minimum(starts[order], length).tolist(), length]
        for first, last in zip(gap_starts, gap_ends, strict=True):
            firsts = range(first, last - shortest + 1, size)
            blocks += [Place(contig, start, min(start + size, last)) for start in firsts]
    order = rng.permutation(len(blocks))
    totals = np.cumsum([blocks[index].end - blocks[index].start for index in order])
    count = np.searchsorted(totals, max(_CHOICE * lengths.sum(), _MIN_POOL_BASES)) + 1
    return [blocks[index] for index in np.sort(order[:count])]


def _batches(
    genome: Genome, blocks: list[Place], bounds: np.ndarray
) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Pieces of the line of blocks: where each starts, and its bases' flags."""
    for first, last in batch_bounds(np.diff(bounds), _BATCH_BASES):
        text = b"N".join([*genome.fetch_all(*zip(*blocks[first:last], strict=True)), b""])
        yield bounds[first], np.frombuffer(text.translate(_FLAGS), np.uint8)


def _share(flags: NDArray[np.uint8], flag: int, edges: np.ndarray) -> NDArray[np.float64]:
    """Of the bases between each two `edges`, those that have `flag`."""
    lengths = np.diff(edges)
    narrow = np.min_scalar_type(lengths.max())
    return np.add.reduceat(flags & flag != 0, edges, dtype=narrow)[:-1] / lengths


def _cells(gc: np.ndarray, repeats: np.ndarray | None) -> NDArray[np.intp]:
    rows = 0 if repeats is None else np.rint(repeats * _REPEAT_STEPS)
    return (rows * (_GC_STEPS + 1) + np.rint(gc * _GC_STEPS)).astype(np.intp)


def _assign(
    wanted: np.ndarray, offered: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pair peaks with tiles of their size, by their keys: the nearest cells first."""
    peaks, tiles = _piles(wanted, rng), _piles(offered, rng)
    pairs = [np.empty((2, 0), np.intp)]
    for size in np.unique(wanted // _CELLS):
        ours, theirs = (
            np.array([k for k in p if k // _CELLS == size], int) for p in (peaks, tiles)
        )
        (row, gc), (rows, gcs) = (np.divmod(keys, _GC_STEPS + 1) for keys in (ours, theirs))
        distances = np.hypot(gc[:, None] - gcs, _REPEAT_WEIGHT * (row[:, None] - rows))
        distances += rng.random(distances.shape) / 1000  # Or ties would all go to the lower GC.
        by_distance = np.unravel_index(distances.argsort(axis=None), distances.shape)
        left = sum(len(peaks[key]) for key in ours)
        for a, b in zip(
            ours[by_distance[0]].tolist(), theirs[by_distance[1]].tolist(), strict=True
        ):
            if count := min(len(peaks[a]), len(tiles[b])):
                pairs.append(np.stack([peaks[a][:count], tiles[b][:count]]))
                peaks[a], tiles[b] = peaks[a][count:], tiles[b][count:]
                if not (left := left - count):
                    break
    first, second = np.hstack(pairs)
    return first, second


def _piles(keys: np.ndarray, rng: np.random.Generator) -> dict[int, np.ndarray]:
    """The indices that hold each key, in random order."""
    order = np.argsort(keys, kind="stable")
    piles = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[pile[0]]): rng.permutation(pile) for pile in piles if len(pile)}
