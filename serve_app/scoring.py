"""From records to rows, wherever the stages run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import NotDnaError, Sequences, Windows
from enhancer_ray.io.output import Table
from serve_app.release import Release, open_stage

T = TypeVar("T")
Logits = NDArray[np.float64]
Scorer = Callable[[Windows], Awaitable[Logits]]
"""One stage's log-odds for each sequence."""

_BRIEF = 1 << 17
"""Bytes of DNA that take about a millisecond. A thread would cost more than it saves."""


async def run(size: int, work: Callable[..., T], *arguments: Any) -> T:
    """Do `work` on `size` bytes: at once if that is brief, and otherwise off the event loop."""
    return work(*arguments) if size <= _BRIEF else await asyncio.to_thread(work, *arguments)


def local_scorers(release: Release) -> dict[str, Scorer]:
    """Every stage, on this process's CPU."""

    async def score(logits: Callable[[Windows], Logits], windows: Windows) -> Logits:
        if release.neural:
            return await asyncio.to_thread(logits, windows)
        return await run(windows.codes.size, logits, windows)

    return {
        name: partial(score, open_stage(file, "cpu").stages[name].logits)
        for name, file in release.files.items()
    }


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
    windows = await run(sequences.codes.size, sequences.windows, readout.window)
    if cascade and len(scorers) == 2:
        logits = {"enhancer": await scorers["enhancer"](windows)}
        keep = readout.calls("enhancer", logits["enhancer"])[windows.rows]
        passed = Windows(windows.codes[keep], windows.rows[keep], windows.known[keep], len(ids))
        logits["strength"] = await scorers["strength"](passed)
    elif release.neural:
        scores = await asyncio.gather(*(score(windows) for score in scorers.values()))
        logits = dict(zip(scorers, scores, strict=True))
    else:  # Two tasks would cost more than the stages do.
        logits = {name: await score(windows) for name, score in scorers.items()}
    table = readout.table(ids, sequences, logits)
    if not faults:
        return table
    statuses = [faults.get(row, status) for row, status in enumerate(table["status"])]
    return {**table, "status": statuses}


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
            faults[row], texts[row] = f"not scored: {error}", "N" * len(text)
    return Sequences.encode(texts), faults
