"""Lines and cells as offsets into bytes, since a Python step for each costs more than the model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enhancer_ray.dna import offsets_of

_NEWLINE = ord("\n")


@dataclass(frozen=True, eq=False)
class Texts(Sequence[str]):
    """Texts end to end in UTF-8: number `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: bytes | bytearray
    offsets: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[each] for each in row]
        return self.data[self.offsets[row] : self.offsets[row + 1]].decode()

    def __iter__(self) -> Iterator[str]:
        return (self.data[start:end].decode() for start, end in pairwise(self.offsets.tolist()))


@dataclass(frozen=True)
class Spans:
    """Stretches of a text, in order, each followed by at least one byte that is in none."""

    data: NDArray[np.uint8]
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    lines: NDArray[np.intp]
    """The number of the line that each is on."""

    @classmethod
    def of_lines(cls, chunk: str, first: int) -> Self:
        """The lines of `chunk`, which ends in LF, numbered from `first`."""
        data = np.frombuffer(chunk.encode(errors="backslashreplace"), np.uint8)
        ends = np.flatnonzero(data == _NEWLINE)
        return cls(data, np.append(0, ends + 1)[:-1], ends, np.arange(first, first + len(ends)))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        kept = rows if isinstance(rows, slice) else np.flatnonzero(rows)
        return type(self)(self.data, self.starts[kept], self.ends[kept], self.lines[kept])

    @property
    def lengths(self) -> NDArray[np.intp]:
        return self.ends - self.starts

    def start_with(self, marks: bytes) -> NDArray[np.bool_]:
        """Which begin with any one of `marks`."""
        firsts = self.data[self.starts]
        return np.logical_or.reduce([firsts == mark for mark in marks])

    def are_padded(self) -> bool:
        """Whether any may have white space at either end."""
        filled = self[self.lengths > 0]
        edges = self.data.view(np.int8)[np.append(filled.starts, filled.ends - 1)]
        return bool((edges <= ord(" ")).any())  # Bytes beyond ASCII are negative here.

    def trim(self, left: Any, right: Any = 0) -> Self:
        return replace(self, starts=self.starts + left, ends=self.ends - right)

    def joined(self) -> NDArray[np.uint8]:
        """Their bytes end to end, gathered by row, by index or by mask: whichever is quickest."""
        lengths = self.lengths
        if len(self) and lengths.min() == lengths.max():
            return sliding_window_view(self.data, lengths[0])[self.starts].ravel()
        offsets = offsets_of(lengths)
        if offsets[-1] < len(self.data) // 8:
            return self.data[(self.starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])]
        edges = np.column_stack([self.starts, self.ends]).ravel()
        runs = np.diff(edges, prepend=0, append=len(self.data))
        return self.data[np.repeat(np.arange(len(runs)) & 1 == 1, runs)]

    def texts(self) -> Texts:
        return Texts(self.joined().tobytes(), offsets_of(self.lengths))

    def strings(self) -> list[str]:
        data = self.trim(0, -1).joined()
        data[np.cumsum(self.lengths + 1) - 1] = _NEWLINE
        return data.tobytes().decode().split("\n")[:-1]


def stripped_lines(chunk: str, first: int) -> Spans:
    """`Spans.of_lines`, without the white space around each."""
    lines = Spans.of_lines(chunk, first)
    if lines.are_padded():
        return Spans.of_lines("\n".join(map(str.strip, chunk.split("\n"))), first)
    return lines


def number_lines(
    chunks: Iterable[str], split: Callable[[str, int], Spans] = Spans.of_lines
) -> Iterator[Spans]:
    """The lines of each chunk, numbered through the file."""
    first = 1
    for chunk in chunks:
        yield (lines := split(chunk, first))
        first += len(lines)
