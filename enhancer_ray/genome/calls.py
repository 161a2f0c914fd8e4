"""From scored windows to calls: thresholds, p-values, merging and the BED file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.genome.scan import WINDOW
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import probability

CALL = np.dtype([*WINDOW.descr, ("end", "u4"), ("summit", "u4")])
"""`score` and `strength` are those of the best window, whose middle is `summit`."""

BED_HEADER = b"track type=narrowPeak\n"

_DROPPED_BITS = 10


@dataclass(frozen=True)
class Background:
    """The scores against which a window is judged."""

    values: NDArray[np.float32]
    """Sorted."""
    tails: NDArray[np.int64]
    """How many scores are at least each value, and then 0."""

    @classmethod
    def of_sorted(cls, scores: np.ndarray) -> Self:
        return cls(scores.astype(np.float32), np.arange(len(scores), -1, -1))

    @classmethod
    def of_stream(cls, batches: Iterable[NDArray[np.float32]]) -> Self:
        """Any number of scores in fixed memory, each rounded up in its fifth digit or so."""
        counts = np.zeros(1 << 32 - _DROPPED_BITS, np.int64)
        for scores in batches:
            np.add.at(counts, scores.view(np.uint32) >> _DROPPED_BITS, 1)
        bins = np.flatnonzero(counts)
        nearer_zero = (bins << _DROPPED_BITS).astype(np.uint32)
        farther = nearer_zero + (1 << _DROPPED_BITS) - 1
        values = np.maximum(nearer_zero.view(np.float32), farther.view(np.float32))
        order = values.argsort()
        return cls(values[order], np.append(counts[bins[order]][::-1].cumsum()[::-1], 0))

    def __len__(self) -> int:
        return int(self.tails[0])

    def threshold(self, allowed: int) -> float:
        """The lowest value that at most `allowed` of the scores exceed."""
        over = np.count_nonzero(self.tails > allowed)
        return float(self.values[over - 1]) if over else -np.inf

    def p_values(self, scores: NDArray[np.float32]) -> NDArray[np.float64]:
        return (self.tails[self.values.searchsorted(scores)] + 1) / (len(self) + 1)


def merge(batches: Iterable[np.ndarray], window: int, threshold: float) -> Iterator[np.ndarray]:
    """`CALL` rows from the windows above `threshold`, joining those that overlap or touch."""
    unfinished = np.empty(0, CALL)
    for windows in batches:
        windows = windows[windows["score"] > threshold]
        if not len(windows):
            continue
        calls = np.empty(len(windows), CALL)
        for name in WINDOW.names or ():
            calls[name] = windows[name]
        calls["end"], calls["summit"] = calls["start"] + window, calls["start"] + window // 2
        calls = _join(np.concatenate([unfinished, calls]))
        yield calls[:-1]
        unfinished = calls[-1:]
    yield unfinished


def _join(calls: np.ndarray) -> np.ndarray:
    """Of windows with equal scores, the first is the summit."""
    contigs, scores = calls["contig"], calls["score"]
    is_apart = (contigs[1:] != contigs[:-1]) | (calls["start"][1:] > calls["end"][:-1])
    firsts = np.flatnonzero(np.append(True, is_apart))
    stops = np.append(firsts[1:], len(calls))
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts).repeat(stops - firsts))
    joined = calls[best[best.searchsorted(firsts)]]
    joined["start"], joined["end"] = calls["start"][firsts], calls["end"][stops - 1]
    return joined


def bed_lines(
    calls: np.ndarray, first: int, contigs: Sequence[str], null: Background, predictor: Predictor
) -> bytes:
    """`calls` in the columns of narrowPeak, numbered from `first`."""
    labels, shades = np.full(len(calls), predictor.lead, object), np.zeros(len(calls), int)
    if "strength" in predictor.stages:
        logits = calls["strength"].astype(float)
        labels = np.where(predictor.readout.calls("strength", logits), "strong", "weak")
        shades = np.rint(1000 * probability(logits)).astype(int)
    columns = [
        [contigs[number] for number in calls["contig"].tolist()],
        *(column.tolist() for column in (calls["start"], calls["end"], labels)),
        range(first, first + len(calls)),
        shades.tolist(),
        calls["score"].tolist(),
        np.log10(1 / null.p_values(calls["score"])).tolist(),
        (calls["summit"] - calls["start"]).tolist(),
    ]
    line = "%s\t%d\t%d\t%s_%d\t%d\t.\t%.6g\t%.3f\t-1\t%d\n"
    return "".join([line % row for row in zip(*columns, strict=True)]).encode()
