"""DNA as arrays: base codes, strands, k-mers and windows.

A, C, G and T are the `uint8` codes 0 to 3, and every ambiguous base is `UNKNOWN`. Letter case is
lost in encoding, so it cannot reach a model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Codes = NDArray[np.uint8]

BASES = "ACGT"
AMBIGUOUS = "NRYKMSWBDHVX"
LETTERS = BASES + "U" + AMBIGUOUS
UNKNOWN = 4

MAX_K = 11
"""The longest k-mer that any model reads."""
MIN_BASES = 20
"""A window is scored if it holds as many whole `MAX_K`-mers as this many clean bases do."""

_INVALID = 255
_CODES = dict(zip(BASES, range(4), strict=True), U=3) | dict.fromkeys(AMBIGUOUS, UNKNOWN)
_ENCODE = bytes(_CODES.get(chr(byte).upper(), _INVALID) for byte in range(256))
_DECODE = bytes.maketrans(bytes(range(5)), b"ACGTN")
_COMPLEMENT = np.array([3, 2, 1, 0, UNKNOWN], dtype=np.uint8)


class NotDnaError(ValueError):
    """Text number `row` holds `letter` at the 0-based `position`."""

    def __init__(self, row: int, position: int, letter: str) -> None:
        super().__init__(f"{letter!r} at position {position + 1} is not a DNA base")
        self.row = row


def reverse_complement(codes: Codes) -> Codes:
    """The other strand, along the last axis."""
    return _COMPLEMENT[codes[..., ::-1]]


def decode(codes: Codes) -> str:
    """One sequence as upper-case text."""
    return codes.tobytes().translate(_DECODE).decode()


def kmers(codes: Codes, k: int) -> NDArray[np.unsignedinteger]:
    """Number each k-mer along the last axis in base 4; one with an unknown base gets `4**k`."""
    numbers = _pack(np.bitwise_and(codes, 3), k).astype(np.min_scalar_type(4**k), copy=False)
    if codes.max(initial=0) == UNKNOWN:
        numbers[_any_in_run(codes == UNKNOWN, k)] = 4**k
    return numbers


def reverse_kmers(k: int) -> NDArray[np.intp]:
    """For each k-mer's number, that of its reverse complement."""
    return np.arange(4**k)[::-1].reshape((4,) * k).T.ravel()


def _pack(codes: Codes, k: int) -> NDArray[np.unsignedinteger]:
    """Double the k-mer length at each pass, in the narrowest type that holds it."""
    if k == 1:
        return codes
    head, tail = (_pack(codes, k - 1), codes) if k % 2 else (_pack(codes, k // 2),) * 2
    head_k = k - 1 if k % 2 else k // 2
    tail = tail[..., head_k:]
    dtype = np.min_scalar_type(4**k - 1)
    packed = np.multiply(head[..., : tail.shape[-1]], 4 ** (k - head_k), dtype=dtype)
    packed += tail
    return packed


def _any_in_run(flags: NDArray[np.bool_], k: int) -> NDArray[np.bool_]:
    covered = 1
    while covered < k:
        step = min(covered, k - covered)
        flags = flags[..., :-step] | flags[..., step:]
        covered += step
    return flags


@dataclass(frozen=True)
class Windows:
    """Sequences cut or padded to the one length that a model reads."""

    codes: Codes
    """Shape (windows, length). Padding is `UNKNOWN`."""
    rows: NDArray[np.intp]
    """The sequence that each window came from. One that cannot be scored has no window."""
    starts: NDArray[np.intp]
    """Where each window begins in its sequence; below 0 if padding comes first."""
    known: NDArray[np.intp]
    """The known bases of each window."""
    row_count: int

    def mean(self, scores: NDArray[np.floating]) -> NDArray[np.float64]:
        """One score a sequence, weighting its windows by known bases; NaN where it has none."""
        weights = np.bincount(self.rows, self.known, self.row_count)
        totals = np.bincount(self.rows, scores * self.known, self.row_count)
        return totals / np.where(weights > 0, weights, np.nan)


@dataclass(frozen=True)
class Sequences:
    """Sequences of any lengths, end to end: number `i` is `codes[offsets[i]:offsets[i + 1]]`."""

    codes: Codes
    offsets: NDArray[np.intp]

    @classmethod
    def encode(cls, texts: Sequence[str]) -> Self:
        """Encode IUPAC text of either case, ignoring white space. Raises `NotDnaError`."""
        encoded = "".join(texts).encode("ascii", "replace").translate(_ENCODE)
        if _INVALID in encoded:
            texts = ["".join(text.split()) for text in texts]
            encoded = "".join(texts).encode("ascii", "replace").translate(_ENCODE)
        offsets = _offsets(np.fromiter(map(len, texts), np.intp, len(texts)))
        if (index := encoded.find(_INVALID)) >= 0:
            row = int(np.searchsorted(offsets, index, side="right")) - 1
            position = index - int(offsets[row])
            raise NotDnaError(row, position, texts[row][position])
        return cls(np.frombuffer(encoded, np.uint8), offsets)

    @classmethod
    def from_matrix(cls, codes: Codes) -> Self:
        return cls(codes.ravel(), np.arange(len(codes) + 1) * codes.shape[1])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.codes for part in parts]), _offsets(lengths))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.intp]:
        return self.offsets[1:] - self.offsets[:-1]

    def decode(self) -> list[str]:
        text = decode(self.codes)
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]

    def select(self, keep: NDArray[np.bool_]) -> Self:
        lengths = self.lengths
        return type(self)(self.codes[np.repeat(keep, lengths)], _offsets(lengths[keep]))

    def count(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        """How many bases of each sequence are flagged; `flags` runs parallel to `codes`."""
        return np.diff(np.searchsorted(np.flatnonzero(flags), self.offsets))

    def gc_content(self) -> NDArray[np.float64]:
        """The share of G and C among each sequence's known bases."""
        known = self.lengths - self.count(self.codes == UNKNOWN)
        return self.count((self.codes == 1) | (self.codes == 2)) / np.maximum(known, 1)

    def windows(self, length: int) -> Windows:
        """Cover each sequence with windows of `length`, leaving out those too blank to score."""
        if (self.lengths == length).all():
            rows, codes = np.arange(len(self)), self.codes.reshape(-1, length)
            starts = np.zeros_like(rows)
        else:
            rows, starts, codes = self._tile(length)
        if codes.max(initial=0) < UNKNOWN:
            return Windows(codes, rows, starts, np.full(len(rows), length), len(self))
        unknown = codes == UNKNOWN
        usable = (~_any_in_run(unknown, MAX_K)).sum(axis=1) > MIN_BASES - MAX_K
        known = length - unknown.sum(axis=1)
        return Windows(codes[usable], rows[usable], starts[usable], known[usable], len(self))

    def _tile(self, length: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Codes]:
        """Space windows evenly, in a pattern that is its own mirror image.

        The reverse complement of a sequence then gets the reverse complements of its windows, and
        so the same score. Where a middle window would sit half a base off centre, one is added.
        """
        lengths = self.lengths
        slack = lengths - length
        counts = -(-lengths // length)
        counts += counts & slack & 1
        counts[lengths < MIN_BASES] = 0
        rows = np.repeat(np.arange(len(self)), counts)
        index = np.arange(len(rows)) - _offsets(counts)[rows]
        last, slack = counts[rows] - 1, slack[rows]
        from_end = np.minimum(index, last - index) * slack // np.maximum(last, 1)
        starts = np.where(2 * index <= last, from_end, slack - from_end)
        starts = np.where(last == 0, slack // 2, starts)

        padded = np.pad(self.codes, length, constant_values=UNKNOWN)
        codes = sliding_window_view(padded, length)[self.offsets[rows] + starts + length]
        short = np.flatnonzero(slack < 0)
        first, columns = -starts[short, None], np.arange(length)
        outside = (columns < first) | (columns >= first + lengths[rows[short], None])
        codes[short] = np.where(outside, UNKNOWN, codes[short])
        return rows, starts, codes


def _offsets(lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    offsets = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
