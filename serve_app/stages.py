"""A stage as a deployment of its own, and the API's end of the line to it.

Serve updates deployments one by one, so for a moment an API replica and a stage replica can be of
different releases. Each call therefore names the model file that is to answer it, and a replica
that lacks the file fetches it. No answer mixes two models, and none has to wait for the update.
"""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np
import ray
from fastapi import HTTPException
from ray import cloudpickle, serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from enhancer_ray.dna import Codes
from enhancer_ray.genome.explain import Changes, changes_of
from enhancer_ray.predictor.stage import Stage
from serve_app.guard import RETRY
from serve_app.release import open_stage
from serve_app.scoring import Score, Scorer, Scores, in_pieces, threaded

CALLS_PER_REPLICA = 2
"""One being scored and one on its way."""


@dataclass(frozen=True)
class Ticket:
    """Names a model file, and says where in Ray's object store it is."""

    sha256: bytes
    reference: bytes = field(default=b"", compare=False)
    """Pickled once, since Ray would track a bare reference through every call."""


def _batched(score: Score, windows: int, at_once: int) -> Score:
    """Join the calls to `score` that pile up while it is busy. A lone call waits for nothing."""

    @serve.batch(
        max_batch_size=windows,
        batch_wait_timeout_s=0,
        max_concurrent_batches=at_once,
        batch_size_fn=lambda parts: sum(map(len, parts)),
    )
    async def batch(parts: list[Codes]) -> list[Scores]:
        scores = await score(np.concatenate(parts))
        return np.split(scores, np.cumsum([len(part) for part in parts[:-1]], dtype=int))

    return batch


class StageReplica:
    def __init__(self, file: bytes, device: str, batch_windows: int) -> None:
        self._own = Ticket(hashlib.sha256(file).digest())
        self._stage = open_stage(file, device)
        self._score_own = _batched(threaded(self._stage.score), batch_windows, 1)
        self._fetch = lru_cache(1)(
            lambda ticket: open_stage(ray.get(cloudpickle.loads(ticket.reference)), device)
        )
        self._one_at_a_time = asyncio.Lock()

    async def score(self, ticket: Ticket, codes: Codes) -> Scores:
        if ticket == self._own:
            return await self._score_own(codes)
        return await self._unbatched(Stage.score, ticket, codes)

    async def changes(self, ticket: Ticket, codes: Codes) -> Changes:
        return await self._unbatched(changes_of, ticket, codes)

    async def _unbatched(
        self, work: Callable[[Stage, Codes], np.ndarray], ticket: Ticket, codes: Codes
    ) -> np.ndarray:
        find = (lambda _: self._stage) if ticket == self._own else self._fetch
        async with self._one_at_a_time:
            return await asyncio.to_thread(lambda: work(find(ticket), codes))


def remote_scorer(handle: DeploymentHandle, file: bytes, windows: int, at_once: int) -> Scorer:
    """It batches before the hop too, since a hop costs more than a small network."""
    ticket = Ticket(hashlib.sha256(file).digest(), cloudpickle.dumps(ray.put(file)))

    async def call(method: DeploymentHandle, codes: Codes) -> np.ndarray:
        # Scoring changes nothing, so a call that died with its replica is safe to repeat.
        for _ in range(3):
            try:
                return await method.remote(ticket, codes)
            except (RayActorError, RayServeException):
                await asyncio.sleep(0.1)
        raise HTTPException(503, "the model is restarting; try again in a second", RETRY)

    score = _batched(partial(call, handle.score), windows, at_once)
    return Scorer(in_pieces(score, windows), partial(call, handle.changes))
