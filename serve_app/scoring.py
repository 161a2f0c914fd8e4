"""From records to rows, wherever the stages run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, NotDnaError, Sequences
from enhancer_ray.genome.explain import Changes, Explanation, Passages, changes_of
from enhancer_ray.io.output import Table
from enhancer_ray.predictor.stage import Stage
from serve_app.release import Release, open_stage
from serve_app.settings import ServeSettings

T = TypeVar("T")
Scores = NDArray[np.float64]
Score = Callable[[Codes], Awaitable[Scores]]

_BRIEF = 1 << 17
"""Bytes of DNA that take about a millisecond. A thread would cost more than it saves."""


class Scorer(NamedTuple):
    """`Stage.score` and `changes_of`, wherever the stage runs."""

    score: Score
    changes: Callable[[Codes], Awaitable[Changes]]


async def run(size: int, work: Callable[..., T], *arguments: Any) -> T:
    """Do `work` on `size` bytes: at once if that is brief, and otherwise off the event loop."""
    return work(*arguments) if size <= _BRIEF else await asyncio.to_thread(work, *arguments)


def threaded(work: Callable[[Codes], T]) -> Callable[[Codes], Awaitable[T]]:
    return lambda codes: asyncio.to_thread(work, codes)


def in_pieces(score: Score, windows: int) -> Score:
    """A piece at a time, so that a long request lets others by and stops when it is cancelled."""

    async def whole(codes: Codes) -> Scores:
        starts = range(0, len(codes), windows)
        return np.concatenate([[], *[await score(codes[at : at + windows]) for at in starts]])

    return whole


def local_scorers(
    release: Release, windows: int = ServeSettings().batch_windows
) -> dict[str, Scorer]:
    """Every stage, on this process's CPU."""

    def scorer(stage: Stage) -> Scorer:
        changes = threaded(partial(changes_of, stage))
        if stage.table:
            return Scorer(lambda codes: run(codes.size, stage.score, codes), changes)
        return Scorer(in_pieces(threaded(stage.score), windows), changes)

    return {name: scorer(open_stage(file, "cpu")) for name, file in release.files.items()}


async def predict(
    release: Release,
    scorers: Mapping[str, Scorer],
    ids: list[str],
    texts: list[str],
    cascade: bool = False,
) -> Table:
    """The rows of `Predictor.predict`, except that text that is not DNA fails only its own row.

    With `cascade`, only predicted enhancers go on to the strength stage.
    """
    readout = release.readout
    sequences, faults = await run(sum(map(len, texts)), _encode, texts)
    size = sequences.codes.size
    windows = await run(size, lambda: readout.adapters.strip(sequences).windows(readout.window))

    async def score(stage: str) -> Scores:
        return windows.mean(await scorers[stage].score(windows.codes))

    if cascade and len(scorers) == 2:
        logits = {"enhancer": await score("enhancer")}
        keep = readout.calls("enhancer", logits["enhancer"])[windows.rows]
        strengths = np.full(len(keep), np.nan)
        strengths[keep] = await scorers["strength"].score(windows.codes[keep])
        logits["strength"] = windows.mean(strengths)
    elif release.is_lookup:  # Two tasks would cost more than the stages do.
        logits = {name: await score(name) for name in scorers}
    else:
        logits = dict(zip(scorers, await asyncio.gather(*map(score, scorers)), strict=True))
    return readout.table(ids, sequences, logits, faults)


async def explain(release: Release, scorer: Scorer, passages: Passages) -> Explanation:
    """`genome.explain.mutate`. A slow model gets one window at a time, to let other requests by."""
    windows = passages.sequences.windows(release.readout.window)
    changes = np.empty((3, *windows.codes.shape))
    step = 1 + _BRIEF // release.readout.window if release.is_lookup else 1
    for start in range(0, len(windows.codes), step):
        changes[:, start : start + step] = await scorer.changes(windows.codes[start : start + step])
    return Explanation.assemble(passages, windows, changes)


def _encode(texts: list[str]) -> tuple[Sequences, dict[int, str]]:
    """Blank out each text that is not DNA, keeping its length, and say why by row."""
    try:
        return Sequences.encode(texts), {}
    except NotDnaError:
        faults, texts = {}, ["".join(text.split()) for text in texts]
    for row, text in enumerate(texts):
        try:
            Sequences.encode([text])
        except NotDnaError as error:
            faults[row], texts[row] = str(error), "N" * len(text)
    return Sequences.encode(texts), faults
