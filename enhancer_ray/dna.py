"""DNA as arrays: base codes, strands, k-mers and windows.

A, C, G and T are the `uint8` codes 0 to 3, and every ambiguous base is `UNKNOWN`. Letter case is
lost in encoding, so it cannot reach a model.
"""

import re
from collections.abc import Callable, Iterator, Sequence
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

_BATCH_BASES = 1 << 22
_INVALID = 255
_DNA = re.compile(rf"[{LETTERS}\s]*", re.IGNORECASE)
_CODES = dict(zip(BASES, range(4), strict=True), U=3) | dict.fromkeys(AMBIGUOUS, UNKNOWN)
_ENCODE = bytes(_CODES.get(chr(byte).upper(), _INVALID) for byte in range(256))
_DECODE = bytes.maketrans(bytes(range(5)), b"ACGTN")
_COMPLEMENT = np.array([3, 2, 1, 0, UNKNOWN], dtype=np.uint8)


class NotDnaError(ValueError):
    """Text number `row` holds `letter` at the 0-based `position`."""

    def __init__(self, row: int, position: int, letter: str) -> None:
        super().__init__(f"{letter!r} at position {position + 1} is not a DNA base")
        self.row, self.letter = row, letter


def is_dna(text: str) -> bool:
    """Whether `text` holds only IUPAC nucleotides and white space."""
    return bool(_DNA.fullmatch(text))


def reverse_complement(codes: Codes) -> Codes:
    """The other strand, along the last axis."""
    return _COMPLEMENT[codes[..., ::-1]]


def decode(codes: Codes) -> str:
    """One sequence as upper-case text."""
    return codes.tobytes().translate(_DECODE).decode()


def kmers(codes: Codes, k: int) -> NDArray[np.unsignedinteger]:
    """Number each k-mer along the last axis in base 4; one with an unknown base gets `4**k`."""
    flat = _flatten(codes, k)
    numbers = _pack(flat & 3, k).astype(np.min_scalar_type(4**k), copy=False)
    if flat.max(initial=0) == UNKNOWN:
        blanks = np.multiply(_any_in_run(flat == UNKNOWN, k), 4**k, dtype=numbers.dtype)
        np.maximum(numbers, blanks, out=numbers)
    return _unflatten(numbers, codes.shape, k)


def reverse_kmers(k: int) -> NDArray[np.intp]:
    """For each k-mer's number, that of its reverse complement."""
    return np.arange(4**k)[::-1].reshape((4,) * k).T.ravel()


def _flatten(array: np.ndarray, k: int) -> np.ndarray:
    """All rows as one, with a run of `k` from each place: NumPy is much slower on short rows."""
    return np.concatenate([array.ravel(), np.zeros(k - 1, array.dtype)])


def _unflatten(runs: np.ndarray, shape: tuple[int, ...], k: int) -> np.ndarray:
    """Only the runs that lie within a row."""
    return runs.reshape(shape)[..., : max(0, shape[-1] - k + 1)]


def _pack(codes: Codes, k: int) -> NDArray[np.unsignedinteger]:
    """Double the k-mer length at each pass, in the narrowest type that holds it."""
    if k == 1:
        return codes
    head, tail = (_pack(codes, k - 1), codes) if k % 2 else (_pack(codes, k // 2),) * 2
    head_k = k - 1 if k % 2 else k // 2
    tail = tail[head_k:]
    dtype = np.min_scalar_type(4**k - 1)
    packed = np.multiply(head[: len(tail)], 4 ** (k - head_k), dtype=dtype)
    packed += tail
    return packed


def _any_in_run(flags: NDArray[np.bool_], k: int) -> NDArray[np.bool_]:
    covered = 1
    while covered < k:
        step = min(covered, k - covered)
        flags = flags[:-step] | flags[step:]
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
        return _mean(scores, self.rows, self.known, self.row_count)


def _mean(scores: np.ndarray, rows: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    weights = np.bincount(rows, known, count)
    return np.bincount(rows, scores * known, count) / np.where(weights > 0, weights, np.nan)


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
        offsets = offsets_of(np.fromiter(map(len, texts), np.intp, len(texts)))
        if (index := encoded.find(_INVALID)) >= 0:
            row = int(np.searchsorted(offsets, index, side="right")) - 1
            position = index - int(offsets[row])
            raise NotDnaError(row, position, texts[row][position])
        return cls(np.frombuffer(encoded, np.uint8), offsets)

    @classmethod
    def from_letters(cls, letters: bytes | bytearray, offsets: NDArray[np.intp]) -> Self | None:
        """Encode texts that lie end to end, unless there is anything but bases in them."""
        encoded = letters.translate(_ENCODE)
        return None if _INVALID in encoded else cls(np.frombuffer(encoded, np.uint8), offsets)

    @classmethod
    def from_matrix(cls, codes: Codes) -> Self:
        return cls(codes.ravel(), np.arange(len(codes) + 1) * codes.shape[1])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.codes for part in parts]), offsets_of(lengths))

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
        return type(self)(self.codes[np.repeat(keep, lengths)], offsets_of(lengths[keep]))

    def between(self, start: int, stop: int) -> Self:
        offsets = self.offsets[start : stop + 1]
        return type(self)(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0])

    def are_ambiguous(self) -> NDArray[np.bool_]:
        """Which sequences hold an unknown base."""
        found = np.zeros(len(self), bool)
        if self.codes.max(initial=0) == UNKNOWN:
            filled = self.lengths > 0
            found[filled] = np.maximum.reduceat(self.codes, self.offsets[:-1][filled]) == UNKNOWN
        return found

    def count(self, flags: NDArray[np.bool_]) -> NDArray[np.intp]:
        """How many bases of each sequence are flagged; `flags` runs parallel to `codes`."""
        return np.diff(np.searchsorted(np.flatnonzero(flags), self.offsets))

    def gc_content(self) -> NDArray[np.float64]:
        """The share of G and C among each sequence's known bases."""
        known = self.lengths - self.count(self.codes == UNKNOWN)
        return self.count((self.codes == 1) | (self.codes == 2)) / np.maximum(known, 1)

    def windows(self, length: int) -> Windows:
        """Cover each sequence with windows of `length`, leaving out those too blank to score."""
        return next(self._window_batches(length, self.codes.size + 1))

    def mean_scores(
        self, score: Callable[[Codes], Sequence[NDArray[np.float64]]], length: int
    ) -> list[NDArray[np.float64]]:
        """`Windows.mean` of each result of `score`, cutting only a few windows at a time."""
        if (self.lengths == length).all() and self.codes.max(initial=0) < UNKNOWN:
            return list(score(self.codes.reshape(-1, length)))
        batches = self._window_batches(length, max(1, _BATCH_BASES // length))
        parts = [(windows.rows, windows.known, *score(windows.codes)) for windows in batches]
        rows, known, *results = map(np.concatenate, zip(*parts, strict=True))
        return [_mean(scores, rows, known, len(self)) for scores in results]

    def _window_batches(self, length: int, size: int) -> Iterator[Windows]:
        """At least one batch, of at most `size` windows."""
        fit = (self.lengths == length).all()
        rows, starts = (
            (np.arange(len(self)), np.zeros(len(self), int)) if fit else self._tile(length)
        )
        for first in range(0, len(rows) or 1, size):
            part = slice(first, first + size)
            if fit:
                codes = self.codes.reshape(-1, length)[part]
            else:
                codes = self._cut(rows[part], starts[part], length)
            yield _usable(codes, rows[part], starts[part], len(self))

    def _tile(self, length: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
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
        index = np.arange(len(rows)) - offsets_of(counts)[rows]
        last, slack = counts[rows] - 1, slack[rows]
        from_end = np.minimum(index, last - index) * slack // np.maximum(last, 1)
        starts = np.where(2 * index <= last, from_end, slack - from_end)
        return rows, np.where(last == 0, slack // 2, starts)

    def _cut(self, rows: NDArray[np.intp], starts: NDArray[np.intp], length: int) -> Codes:
        if not len(rows):
            return np.empty((0, length), np.uint8)
        places = self.offsets[rows] + starts
        low = max(0, places.min())
        margin = np.full(length, UNKNOWN, np.uint8)
        padded = np.concatenate([margin, self.codes[low : places.max() + length], margin])
        codes = sliding_window_view(padded, length)[places - low + length]
        before = np.maximum(-starts, 0)
        inside = np.minimum(self.offsets[rows + 1] - self.offsets[rows], length)
        if (inside < length).any():
            runs = np.column_stack([before, inside, length - before - inside]).ravel()
            is_outside = np.tile([True, False, True], len(rows)).repeat(runs)
            codes[is_outside.reshape(codes.shape)] = UNKNOWN
        return codes


def _usable(codes: Codes, rows: np.ndarray, starts: np.ndarray, row_count: int) -> Windows:
    """The windows with enough whole k-mers of known bases."""
    length = codes.shape[1]
    if codes.max(initial=0) < UNKNOWN:
        return Windows(codes, rows, starts, np.full(len(rows), length), row_count)
    unknown = codes == UNKNOWN
    known = length - _count_in_rows(unknown)
    spoilt = _unflatten(_any_in_run(_flatten(unknown, MAX_K), MAX_K), codes.shape, MAX_K)
    usable = spoilt.shape[1] - _count_in_rows(spoilt) > MIN_BASES - MAX_K
    keep = slice(None) if usable.all() else usable
    return Windows(codes[keep], rows[keep], starts[keep], known[keep], row_count)


def _count_in_rows(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Several times as fast as a plain sum, which widens every flag to 64 bits."""
    narrow = np.min_scalar_type(flags.shape[1])
    return np.einsum("ij->i", flags.view(np.uint8), dtype=narrow).astype(np.intp)


def offsets_of(lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each of some things laid end to end starts, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def batch_bounds(sizes: NDArray[np.intp], limit: int) -> Iterator[tuple[int, int]]:
    """The start and stop of one or more runs of whole things, each of about `limit` in all."""
    cuts = np.flatnonzero(np.diff(offsets_of(sizes)[:-1] // limit)) + 1
    return pairwise([0, *cuts.tolist(), len(sizes)])
