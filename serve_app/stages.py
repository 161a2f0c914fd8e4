"""A stage as a deployment of its own, and the API's end of the line to it.

Serve updates deployments one by one, so for a moment an API replica and a stage replica can be of
different releases. Each call therefore names the model file that is to answer it, and a replica
that lacks the file fetches it. No answer mixes two models, and none has to wait for the update.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import ray
from fastapi import HTTPException
from ray import cloudpickle, serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from enhancer_ray import Predictor
from enhancer_ray.dna import Codes, Sequences, Windows
from serve_app.guard import RETRY
from serve_app.release import open_stage
from serve_app.scoring import Logits

CALLS_PER_REPLICA = 2
"""One being scored and one on its way."""


@dataclass(frozen=True)
class Ticket:
    """Names a model file, and says where in Ray's object store it is."""

    sha256: bytes
    reference: bytes = field(default=b"", compare=False)
    """Pickled once, since Ray would track a bare reference through every call."""


def _batched(
    score: Callable[[Codes], Awaitable[Logits]], windows: int, at_once: int
) -> Callable[[Codes], Awaitable[Logits]]:
    """Join the calls to `score` that pile up while it is busy. A lone call waits for nothing."""

    @serve.batch(
        max_batch_size=windows,
        batch_wait_timeout_s=0,
        max_concurrent_batches=at_once,
        batch_size_fn=lambda parts: sum(map(len, parts)),
    )
    async def batch(parts: list[Codes]) -> list[Logits]:
        logits = await score(np.concatenate(parts))
        return np.split(logits, np.cumsum([len(part) for part in parts[:-1]], dtype=int))

    return batch


class StageReplica:
    def __init__(self, file: bytes, device: str, batch_windows: int) -> None:
        self._own = Ticket(hashlib.sha256(file).digest())
        self._predictor = open_stage(file, device)
        self._fetch = lru_cache(1)(
            lambda ticket: open_stage(ray.get(cloudpickle.loads(ticket.reference)), device)
        )
        self._fetching = asyncio.Lock()
        self._score_own = _batched(self._score_with_own, batch_windows, at_once=1)

    async def __call__(self, ticket: Ticket, codes: Codes) -> Logits:
        """The log-odds of each window."""
        if ticket == self._own:
            return await self._score_own(codes)
        async with self._fetching:
            return await asyncio.to_thread(lambda: _logits(self._fetch(ticket), codes))

    async def _score_with_own(self, codes: Codes) -> Logits:
        return await asyncio.to_thread(_logits, self._predictor, codes)


def _logits(predictor: Predictor, codes: Codes) -> Logits:
    (logits,) = predictor.logits(Sequences.from_matrix(codes)).values()
    return logits


class RemoteScorer:
    """A `Scorer` that batches before the hop too, since a hop costs more than a small network."""

    def __init__(
        self, handle: DeploymentHandle, file: bytes, batch_windows: int, at_once: int
    ) -> None:
        self._handle, self._step = handle, batch_windows
        self._ticket = Ticket(hashlib.sha256(file).digest(), cloudpickle.dumps(ray.put(file)))
        self._score = _batched(self._call, batch_windows, at_once)

    async def __call__(self, windows: Windows) -> Logits:
        # A piece at a time, so that a long request lets others by and stops when it is cancelled.
        starts = range(0, len(windows.codes), self._step)
        pieces = [await self._score(windows.codes[start : start + self._step]) for start in starts]
        return windows.mean(np.concatenate([[], *pieces]))

    async def _call(self, codes: Codes) -> Logits:
        # Scoring changes nothing, so a call that died with its replica is safe to repeat.
        for _ in range(3):
            try:
                return await self._handle.remote(self._ticket, codes)
            except (RayActorError, RayServeException):
                await asyncio.sleep(0.1)
        raise HTTPException(503, "the model is restarting; try again in a second", RETRY)
