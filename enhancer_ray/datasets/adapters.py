"""The constant flanks of a reporter library, which are no part of the elements between them."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from enhancer_ray.dna import MIN_BASES, UNKNOWN, Codes, Sequences, decode, reverse_complement
from enhancer_ray.settings.base import Settings

_NEARLY_ALL = 0.9
_MIN_FLANK, _MIN_TOTAL = 6, 10
"""Fewer shared bases than these may be biology, or chance in a sequence to predict."""
_MIN_ROWS, _SAMPLE_ROWS = 10, 2000


class Adapters(Settings):
    left: str = Field("", pattern="^[ACGT]*$")
    right: str = Field("", pattern="^[ACGT]*$")

    def __bool__(self) -> bool:
        return bool(self.left or self.right)

    def __str__(self) -> str:
        return f"{self.left}...{self.right}"

    @classmethod
    def find(cls, sequences: Sequences, among: NDArray[np.bool_] | None = None) -> Self:
        """The flanks that nearly all of these rows share, each written on either strand."""
        numbers = np.arange(len(sequences)) if among is None else np.flatnonzero(among)
        sample = numbers[:: len(numbers) // _SAMPLE_ROWS + 1]
        rows = [sequences.between(row, row + 1).codes for row in sample]
        if len({row.tobytes() for row in rows}) < _MIN_ROWS:
            return cls()
        width = max(int(np.median([len(row) for row in rows])), _MIN_FLANK)
        ends = np.full((2, len(rows), width), UNKNOWN, np.uint8)
        for index, row in enumerate(rows):
            ends[0, index, : len(row)] = row[:width]
            ends[1, index, : len(row)] = reverse_complement(row[-width:])
        # Turn the rows so that the commonest end, of either kind, is on its usual side.
        tips = np.unique(
            ends[:, :, :_MIN_FLANK].reshape(-1, _MIN_FLANK), axis=0, return_inverse=True
        )[1]
        has_tip = (tips == np.bincount(tips.ravel()).argmax()).reshape(2, -1)
        side = has_tip.sum(axis=1).argmax()
        turned = has_tip[1 - side] & ~has_tip[side]
        ends[:, turned] = ends[::-1, turned]
        left, right = _shared_start(ends[0]), _shared_start(ends[1])
        if not _MIN_TOTAL <= len(left) + len(right) <= width - MIN_BASES:
            return cls()
        return cls(left=decode(left), right=decode(reverse_complement(right)))

    def cuts(self, sequences: Sequences) -> NDArray[np.intp]:
        """Shape (2, rows): how many bases `strip` takes off each sequence's start and end."""
        cuts = np.zeros((2, len(sequences)), np.intp)
        left, right = (Sequences.encode([flank]).codes for flank in (self.left, self.right))
        for head, tail in (left, right), (reverse_complement(right), reverse_complement(left)):
            rows = np.flatnonzero(sequences.lengths > len(head) + len(tail))
            for index, code in enumerate(head):
                rows = rows[sequences.codes[sequences.offsets[rows] + index] == code]
            for index, code in enumerate(tail, -len(tail)):
                rows = rows[sequences.codes[sequences.offsets[rows + 1] + index] == code]
            cuts[:, rows] = np.maximum(cuts[:, rows], [[len(head)], [len(tail)]])
        return cuts * (cuts.sum(axis=0) < sequences.lengths)

    def strip(self, sequences: Sequences) -> Sequences:
        """Take both flanks off each sequence that has both, on either strand."""
        if not self or not (cuts := self.cuts(sequences)).any():
            return sequences
        lengths = sequences.lengths - cuts.sum(axis=0)
        runs = np.stack([cuts[0], lengths, cuts[1]], axis=1).ravel()
        kept = np.repeat(np.tile([False, True, False], len(sequences)), runs)
        return Sequences(sequences.codes[kept], np.concatenate([[0], lengths.cumsum()]))


def _shared_start(rows: Codes) -> Codes:
    """The start that nearly all `rows` share, if they then part ways at once.

    The variants of one sequence part ways a few at a time, and have no adapter.
    """
    enough, shared = _NEARLY_ALL * len(rows), rows[0, :0]
    for column in range(rows.shape[1]):
        counts = np.bincount(rows[:, column], minlength=UNKNOWN)[:UNKNOWN]
        if counts.max() < enough:
            is_abrupt = counts.max() < _NEARLY_ALL * len(rows)
            return rows[0, :column] if is_abrupt and column >= _MIN_FLANK else shared
        rows = rows[rows[:, column] == counts.argmax()]
    return shared
