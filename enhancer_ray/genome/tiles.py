"""Cutting a genome into batches of windows.

Windows start at multiples of the step from the start of their contig, so a region gets the same
windows whether it is scanned alone or with the rest.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tile(NamedTuple):
    """Bases from `start` on, in the contig that is `number`th in the genome, from 0."""

    contig: str
    number: int
    start: int
    bases: bytes


@dataclass(frozen=True)
class Grid:
    window: int
    step: int

    @property
    def margin(self) -> int:
        """The bases of a window before its middle `step`, which stand for it in a track."""
        return (self.window - self.step) // 2

    def count(self, length: int) -> int:
        """How many windows fit in `length` bases."""
        return max(0, (length - self.window) // self.step + 1)

    def extent(self, count: int) -> int:
        """How many bases `count` windows cover."""
        return (count - 1) * self.step + self.window

    def around(self, intervals: NDArray[np.int64], length: int) -> list[tuple[int, int]]:
        """The bases to read, in order, for each window whose middle touches a (start, end) row."""
        starts, ends = (intervals[intervals[:, 0].argsort()] - self.margin).T
        firsts = np.maximum(starts // self.step, 0)
        stops = np.minimum(-(-np.maximum(ends, starts + 1) // self.step), self.count(length))
        stops = np.maximum.accumulate(stops)
        is_first = np.append(True, firsts[1:] > stops[:-1])
        runs = zip(firsts[is_first].tolist(), stops[np.roll(is_first, -1)].tolist(), strict=True)
        return [(first * self.step, self.extent(stop)) for first, stop in runs if first < stop]

    def batches(self, pieces: Iterable[Tile], size: int) -> Iterator[list[Tile]]:
        """Tiles that hold whole windows, `size` in each batch, and every window once.

        A piece goes on where the last one ended, or else starts a run of windows afresh.
        """
        batch: list[Tile] = []
        room, held, position, last = size, bytearray(), 0, None
        for piece in _then_end(pieces):
            is_new = (piece.number, piece.start) != (last and last.number, position + len(held))
            while last and (count := self.count(len(held))) >= (1 if is_new else room):
                count = min(count, room)
                bases = bytes(memoryview(held)[: self.extent(count)])
                batch.append(last._replace(start=position, bases=bases))
                del held[: count * self.step]
                position, room = position + count * self.step, room - count
                if not room:
                    yield batch
                    batch, room = [], size
            if is_new:
                held, position = bytearray(), piece.start
            held += piece.bases
            last = piece
        if batch:
            yield batch


def _then_end(pieces: Iterable[Tile]) -> Iterator[Tile]:
    yield from pieces
    yield Tile("", -1, 0, b"")
