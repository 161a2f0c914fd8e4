"""From records to rows, wherever the stages run."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import NotDnaError, Sequences, Windows
from enhancer_ray.io.output import Table
from enhancer_ray.predictor.predictor import Readout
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


def local_scorers(release: Release, device: str = "cpu") -> dict[str, Scorer]:
    """Every stage, in this process."""

    async def score(logits: Callable[[Windows], Logits], windows: Windows) -> Logits:
        if release.neural:
            return await asyncio.to_thread(logits, windows)
        return await run(windows.codes.size, logits, windows)

    return {
        name: partial(score, open_stage(file, device).stages[name].logits)
        for name, file in release.files.items()
    }


async def predict(
    readout: Readout,
    scorers: Mapping[str, Scorer],
    ids: list[str],
    texts: list[str],
    cascade: bool = False,
) -> Table:
    """The rows of `Predictor.predict`, except that text that is not DNA fails only its own row.

    With `cascade`, only predicted enhancers go on to the strength stage.
    """
    sequences, faults = await run(sum(map(len, texts)), _encode, texts)
    windows = await run(sequences.codes.size, sequences.windows, readout.window)
    logits: dict[str, Logits] = {}
    for name in sorted(scorers, key="strength".__eq__):
        if cascade and logits:
            passed = readout.calls("enhancer", logits["enhancer"])[windows.rows]
            kept = windows.codes[passed], windows.rows[passed], windows.known[passed]
            windows = Windows(*kept, windows.row_count)
        logits[name] = await scorers[name](windows)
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
