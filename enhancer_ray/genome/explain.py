"""Saturation mutagenesis: what each substitution does to a sequence's score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.dna import BASES, UNKNOWN, Codes, Sequences, Windows, batch_bounds, decode, kmers
from enhancer_ray.io.output import Column, Table
from enhancer_ray.io.records import Records
from enhancer_ray.models.average import Average
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Calibration, Lookup, Stage

Changes = NDArray[np.float64]
"""Shape (3, windows, length): what a window's score gains when a base's code is XORed with 1, 2 or
3. Those are its three substitutions, whatever the base."""

_FLIPS = np.arange(1, 4, dtype=np.uint8)
_BATCH_BASES = 1 << 15  # Small enough for every intermediate array to stay in cache.
_MUTANT_BASES = 1 << 19
_TABLE_ROWS = 1 << 13


@dataclass(frozen=True)
class Passages:
    """Sequences to explain."""

    ids: Sequence[str]
    sequences: Sequences
    firsts: NDArray[np.intp]
    """The position that each one's first base is given, counted from 1."""

    @classmethod
    def of(cls, records: Records, adapters: Adapters, before: NDArray[np.intp] | int = 0) -> Self:
        """The bases that `predict` would score, numbered as if so many came `before` each."""
        sequences = records.encode()
        return cls(records.ids, adapters.strip(sequences), adapters.cuts(sequences)[0] + before + 1)

    def between(self, start: int, stop: int) -> Self:
        rows = slice(start, stop)
        return type(self)(self.ids[rows], self.sequences.between(start, stop), self.firsts[rows])

    def split(self, bases: int, window: int) -> Iterator[Self]:
        """Batches with about so many `bases`, counting a short sequence as a whole `window`."""
        return starmap(self.between, batch_bounds(self.sequences.lengths.clip(window), bases))

    def locate(self, bases: NDArray[np.intp]) -> tuple[list[str], NDArray[np.intp]]:
        """The id and the position of each index into `sequences.codes`."""
        offsets = self.sequences.offsets
        rows = offsets.searchsorted(bases, "right") - 1
        return np.array(self.ids, object)[rows].tolist(), bases - offsets[rows] + self.firsts[rows]


@dataclass(frozen=True)
class Explanation:
    passages: Passages
    effects: NDArray[np.float64]
    """Shape (bases, 4), parallel to the codes: a mutant's score less its sequence's. NaN at an
    unknown base, and throughout a sequence that cannot be scored."""

    @classmethod
    def assemble(cls, passages: Passages, windows: Windows, changes: Changes) -> Self:
        """Weigh the windows that cover each base as `Windows.mean` does."""
        sequences = passages.sequences
        codes = sequences.codes
        totals = np.bincount(windows.rows, windows.known, len(sequences))
        shares = (windows.known / totals[windows.rows])[:, None]
        known = windows.codes != UNKNOWN
        starts = sequences.offsets[windows.rows] + windows.starts
        bases = (starts[:, None] + np.arange(known.shape[1]))[known]
        effects, every = np.zeros((len(codes), 4)), np.arange(len(codes))
        for flip, change in zip(_FLIPS, changes, strict=True):
            summed = np.bincount(bases, (shares * change)[known], len(codes))
            effects[every, (codes ^ flip) & 3] = summed
        effects[(codes == UNKNOWN) | np.repeat(totals == 0, sequences.lengths)] = np.nan
        return cls(passages, effects.round(6) + 0.0)  # Adding 0 turns -0 into 0.

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        passages = Passages(
            [name for part in parts for name in part.passages.ids],
            Sequences.concatenate([part.passages.sequences for part in parts]),
            np.concatenate([part.passages.firsts for part in parts]),
        )
        return cls(passages, np.concatenate([part.effects for part in parts]))

    @property
    def importance(self) -> NDArray[np.float64]:
        """What each base adds to the score: the mean loss over its substitutions."""
        return self.effects.sum(axis=1) / -3

    def __iter__(self) -> Iterator[Self]:
        """Each sequence's own."""
        for row, (start, stop) in enumerate(pairwise(self.passages.sequences.offsets)):
            yield type(self)(self.passages.between(row, row + 1), self.effects[start:stop])

    def tables(self, **more: Column) -> Iterator[Table]:
        """`id position ref A C G T` and `more`, a row for each base, in one batch or more."""
        codes = self.passages.sequences.codes
        columns = dict(zip(BASES, self.effects.T, strict=True)) | more
        for start in range(0, len(codes) or 1, _TABLE_ROWS):
            part = slice(start, start + _TABLE_ROWS)
            ids, positions = self.passages.locate(np.arange(*part.indices(len(codes))))
            rest = {name: column[part] for name, column in columns.items()}
            yield {"id": ids, "position": positions, "ref": list(decode(codes[part])), **rest}


def mutate(predictor: Predictor, passages: Passages, stage: str) -> Explanation:
    """Score every substitution of every known base."""
    windows = passages.sequences.windows(predictor.window)
    changes = np.empty((3, *windows.codes.shape))
    step = max(1, _BATCH_BASES // predictor.window)
    for start in range(0, len(windows.codes), step):
        part = slice(start, start + step)
        changes[:, part] = changes_of(predictor.stages[stage], windows.codes[part])
    return Explanation.assemble(passages, windows, changes)


def changes_of(stage: Stage, codes: Codes) -> Changes:
    """By an exact short cut, where the kind has one."""
    model, slope = stage.model, stage.calibration.slope
    if stage.table:
        return _look_up(stage.table, codes)
    if isinstance(model, Average):
        lines = (Calibration(slope=slope * weight, intercept=0) for weight in model.weights)
        members = map(Stage, model.members, lines)
        return np.sum([changes_of(member, codes) for member in members], axis=0)
    if model.recipe.kind == "cnn":
        from enhancer_ray.models.cnn_substitutions import substitute

        if (changes := substitute(model, codes)) is not None:
            return slope * changes
    return _score_mutants(stage, codes)


def _score_mutants(stage: Stage, codes: Codes) -> Changes:
    """Each substitution of a known base in full, a bounded number at a time."""
    changes = np.zeros((3, *codes.shape))
    mutants = np.nonzero(np.broadcast_to(codes != UNKNOWN, changes.shape))
    step = max(1, _MUTANT_BASES // codes.shape[1])
    for start in range(0, len(mutants[0]), step):
        flips, rows, places = (axis[start : start + step] for axis in mutants)
        copies = codes[rows]
        copies[np.arange(len(copies)), places] ^= _FLIPS[flips]
        changes[flips, rows, places] = stage.score(copies)
    return changes - stage.score(codes)[:, None]


def _look_up(table: Lookup, codes: Codes) -> Changes:
    """A substitution changes only the k-mers that cover it, each in one digit."""
    numbers = kmers(codes, table.span).astype(np.intp)
    before = table.weights.take(numbers)
    changes = np.zeros((3, *codes.shape))
    for flip, change in enumerate(changes, 1):
        for place in range(table.span):
            # A k-mer with an unknown base is numbered last, and clipping keeps it so.
            after = table.weights.take(numbers ^ flip << 2 * (table.span - 1 - place), mode="clip")
            change[:, place : place + numbers.shape[1]] += after - before
    return changes
