"""Shuffles that keep every dinucleotide's count (Altschul and Erickson 1985)."""

from itertools import starmap

import numpy as np

from enhancer_ray.dna import UNKNOWN, Codes, Sequences, batch_bounds

_LETTERS = UNKNOWN + 1
_BATCH_BASES = 1 << 21


def shuffle_dinucleotides(sequences: Sequences, rng: np.random.Generator) -> Sequences:
    """One shuffle of each sequence, none of which may be empty."""
    batches = starmap(sequences.between, batch_bounds(sequences.lengths, _BATCH_BASES))
    shuffles = [_walk(batch.codes, batch.offsets, rng) for batch in batches]
    return Sequences(np.concatenate(shuffles), sequences.offsets)


def _walk(codes: Codes, offsets: np.ndarray, rng: np.random.Generator) -> Codes:
    """Walk all rows at once, each leaving every letter by its own exits in a random order.

    A letter's last exit stays last, so no walk can get stuck before it has used them all.
    """
    lengths = np.diff(offsets)
    places = np.delete(np.arange(len(codes)), offsets[1:] - 1)
    nodes = np.repeat(np.arange(len(lengths)) * _LETTERS, lengths - 1) + codes[places]
    last = np.full(len(lengths) * _LETTERS, -1)
    np.maximum.at(last, nodes, places)
    turns = np.where(last[nodes] == places, 2**31, rng.integers(2**31, size=len(places)))
    exits = np.sort(nodes << 35 | turns << 3 | codes[places + 1]) & 7
    counts = np.bincount(nodes, minlength=len(last))
    due = counts.cumsum() - counts

    shuffled, rows = codes.copy(), np.arange(len(lengths))
    for step in range(1, lengths.max()):
        rows = rows[lengths[rows] > step]
        here = offsets[rows] + step
        node = rows * _LETTERS + shuffled[here - 1]
        shuffled[here] = exits[due[node]]
        due[node] += 1
    return shuffled
