"""Dinucleotide auto-cross covariance (DACC).

The column of properties u and v at lag g is the mean of u[i] * v[i + g] along a sequence, each
property being centred on that sequence. This equals u'Cv, where C is the 16 x 16 covariance of the
dinucleotides themselves at that lag, so a sequence is read once however many columns there are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from enhancer_ray.dna import UNKNOWN, Sequences, reverse_kmers
from enhancer_ray.settings.dacc import MAX_LAG
from enhancer_ray.settings.properties import catalogue

_BLOCK = 64  # Rows that are multiplied together, as vectors.
_REVERSE = reverse_kmers(2)


@dataclass(frozen=True)
class Columns:
    """Some DACC columns, with all that it takes to compute them."""

    properties: NDArray[np.float32]
    """Shape (properties, 16): the values for AA, AC ... TT."""
    terms: NDArray[np.int32]
    """Shape (columns, 3): the rows of `properties` for u and v, and the lag."""

    def __post_init__(self) -> None:
        # These arrays may come from a file, and compiled code checks no bounds.
        count = len(self.properties)
        if (
            self.properties.shape != (count, 16)
            or self.terms.shape[1:] != (3,)
            or self.terms.dtype != np.int32
            or not ((self.terms >= [0, 0, 1]) & (self.terms < [count, count, MAX_LAG + 1])).all()
        ):
            raise ValueError("its DACC columns do not fit its properties")

    @classmethod
    def of(cls, names: Sequence[str], lag: int) -> Self:
        """Every column of the named properties at lags 1 to `lag`, in iLearn's order."""
        rows = range(len(names))
        pairs = [(u, u) for u in rows]
        pairs += [pair for u, v in combinations(rows, 2) for pair in [(u, v), (v, u)]]
        lags = np.tile(np.arange(1, lag + 1), len(pairs))
        terms = np.column_stack([np.repeat(pairs, lag, axis=0), lags]).astype(np.int32)
        return cls(np.array([catalogue()[name] for name in names], np.float32), terms)

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, which: np.ndarray) -> Self:
        return replace(self, terms=self.terms[which])

    def labels(self, names: Sequence[str]) -> list[str]:
        """iLearn's name for each column, given those of the properties."""
        return [
            f"{names[u]}.lag{lag}" if u == v else f"{names[u]}-{names[v]}-lag.{lag}"
            for u, v, lag in self.terms.tolist()
        ]

    def compute(
        self, sequences: Sequences, *, both_strands: bool = False, missing: float = np.nan
    ) -> NDArray[np.float32]:
        """Shape (sequences, columns), with each column contiguous.

        Dinucleotides that hold an unknown base are skipped. A lag at which a sequence has no pair
        of known ones is `missing`. A row is the same to the last bit in any batch and, with
        `both_strands`, which averages the two, for either strand.
        """
        values = np.empty((len(self), len(sequences)), np.float32)
        order = np.lexsort([self.terms[:, 0], self.terms[:, 2]])
        arrays = sequences.codes, sequences.offsets, self.properties, self.terms, order
        if values.size:
            _fill(values, *arrays, both_strands)
        return values.T if np.isnan(missing) else np.nan_to_num(values.T, False, missing)


@njit(cache=True, nogil=True)
def _fill(
    values: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    properties: np.ndarray,
    terms: np.ndarray,
    order: np.ndarray,
    both_strands: bool,
) -> None:
    """In `order`, the columns that share u'C follow each other, so it is computed once."""
    lags = terms[:, 2].max()
    by_row = np.empty((_BLOCK, lags, 16, 16), np.float32)
    by_cell = np.zeros((lags, 16, 16, _BLOCK), np.float32)
    left = np.empty((16, _BLOCK), np.float32)
    for start in range(0, values.shape[1], _BLOCK):
        rows = min(_BLOCK, values.shape[1] - start)
        for row in range(rows):
            sequence = codes[offsets[start + row] : offsets[start + row + 1]]
            _covariances(by_row[row], sequence, both_strands)
        source, target = by_row.reshape(_BLOCK, -1), by_cell.reshape(-1, _BLOCK)
        for cell in range(len(target)):
            for row in range(rows):
                target[cell, row] = source[row, cell]
        shared = (-1, -1)
        for column in order:
            u, v, lag = terms[column, 0], terms[column, 1], terms[column, 2]
            if (u, lag) != shared:
                shared = (u, lag)
                _mix(left.reshape(-1), properties[u], by_cell[lag - 1].reshape(16, -1))
            _mix(values[column, start : start + rows], properties[v], left)


@njit(cache=True, nogil=True, inline="always")
def _mix(mixture: np.ndarray, weights: np.ndarray, vectors: np.ndarray) -> None:
    """`weights @ vectors`. BLAS would round a row differently from one batch to another."""
    for index in range(len(mixture)):
        total = np.float32(0)
        for dinucleotide in range(16):
            total += weights[dinucleotide] * vectors[dinucleotide, index]
        mixture[index] = total


@njit(cache=True, nogil=True, error_model="numpy")
def _covariances(covariances: np.ndarray, codes: np.ndarray, both_strands: bool) -> None:
    """Fill (lags, 16, 16) from counts. For a window, all is exact until the last division."""
    steps = np.empty(max(len(codes) - 1, 0), np.uint8)
    for i in range(len(steps)):
        steps[i] = 16 if max(codes[i], codes[i + 1]) >= UNKNOWN else 4 * codes[i] + codes[i + 1]
    singles = np.zeros(17)
    for step in steps:
        singles[step] += 1
    known = singles[:16].sum()
    pairs, centred = np.empty((17, 17), np.int32), np.empty((16, 16))
    firsts, seconds = np.empty(16), np.empty(16)
    for lag in range(1, len(covariances) + 1):
        pairs[:] = 0
        later = steps[lag:]
        for i in range(len(later)):
            pairs[steps[i], later[i]] += 1
        firsts[:] = seconds[:] = 0
        for a in range(16):
            for b in range(16):
                firsts[a] += pairs[a, b]
                seconds[b] += pairs[a, b]
        count = firsts.sum()
        for a in range(16):
            excess = count * singles[a] - known * firsts[a]
            for b in range(16):
                centred[a, b] = (
                    known * (known * pairs[a, b] - singles[a] * seconds[b]) + excess * singles[b]
                )
        scale = 1 / (2 * count * known**2)
        for a in range(16):
            for b in range(16):
                other = centred[_REVERSE[b], _REVERSE[a]] if both_strands else centred[a, b]
                covariances[lag - 1, a, b] = (centred[a, b] + other) * scale
