"""Apply a predictor to a stream of work with Ray Data.

Only this process can see the user's files, and Ray Data has no source for a stream that its driver
reads. So the items go through a queue, from which one task feeds them to a pool of actors.
"""

import logging
import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa
import ray
import ray.data
from ray.util.queue import Queue

from enhancer_ray.cluster.resources import MAX_RESTARTS, Capacity, this_node
from enhancer_ray.errors import EnhancerRayError
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Stage

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_ACTORS = 128
_PARCELS_AN_ACTOR = 4
_PARCELS_A_SECOND = 8
"""Ray Data's scheduler passes on little more than this, so quick items travel together."""
_BYTES_AHEAD = 1 << 26


def map_in_order(
    work: Callable[[Predictor, Item], Result],
    predictor: Predictor,
    items: Iterable[Item],
    device: str = "auto",
) -> Iterator[Result]:
    """`work(predictor, item)` for each item, in order, in bounded memory. Ray must be connected.

    An item is kept until its result is here, so that a lost node loses nothing.
    """
    capacity = Capacity.of_cluster()
    uses_torch = any(stage.model.recipe.uses_torch for stage in predictor.stages.values())
    gpu = uses_torch and capacity.uses_gpu(device)
    capacity.require(1, gpu)
    actors = min(capacity.slots(1, gpu), _MAX_ACTORS)
    stages = {name: stage.stored() for name, stage in predictor.stages.items()}
    bare = replace(predictor, stages={}, training=None)
    setup = ray.put((work, bare, stages, "cuda" if gpu else "cpu"))

    parcels = _Parcels(items, actors)
    waiting, failures = deque(islice(parcels, actors * _PARCELS_AN_ACTOR)), 0
    while waiting:
        try:
            with _pipeline(setup, min(actors, len(waiting)), gpu) as (queue, answers):
                for parcel in waiting:
                    queue.put(parcel)
                while waiting:
                    (results, error, parcels.pace), failures = next(answers), 0
                    yield from results
                    if error:
                        raise error
                    waiting.popleft()
                    if parcel := next(parcels, b""):
                        waiting.append(parcel)
                        queue.put(parcel)
        except ray.exceptions.RayError as failure:
            if (failures := failures + 1) > MAX_RESTARTS:
                cause = str(failure).strip().splitlines()[-1]
                raise EnhancerRayError(f"the cluster failed {failures} times: {cause}") from failure


class _Parcels(Iterator[bytes]):
    """Pickled items, as many at a time as keep the actors busy and fit in memory."""

    def __init__(self, items: Iterable[object], actors: int) -> None:
        self.pace = math.inf
        """The seconds that an item last took."""
        self._items = map(pickle.dumps, items)
        self._seconds = max(1, actors / _PARCELS_A_SECOND)
        self._bytes = _BYTES_AHEAD // (actors * _PARCELS_AN_ACTOR)

    def __next__(self) -> bytes:
        parcel = [next(self._items)]
        size = len(parcel[0])
        while size < self._bytes and len(parcel) * self.pace < self._seconds:
            if not (item := next(self._items, b"")):
                break
            parcel.append(item)
            size += len(item)
        return pickle.dumps(parcel)


@contextmanager
def _pipeline(setup: "ray.ObjectRef", actors: int, gpu: bool) -> Iterator[tuple[Queue, Iterator]]:
    """A queue for parcels, and what `_Scorer` answers to each."""
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # We report failures, in one line.
    beside_us = {"num_cpus": 0, "scheduling_strategy": this_node()}
    queue = Queue(actor_options=beside_us)
    start = ray.data.from_items([0])
    context = start.context
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # Pass each parcel on at once.
    context.execution_no_progress_timeout_s = -1  # A pipe or a slow model may take any time.
    context.enable_progress_bars = context.print_on_execution_start = False

    def feed(_: object) -> Iterator[pa.Table]:
        while True:
            yield _block(queue.get())

    # The autoscaler is asked for more than the present nodes only while parcels wait.
    present = min(max(Capacity.of_live_nodes().slots(1, gpu), 1), actors)
    # Ray must retry nothing itself: run again, `feed` would give other parcels.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        dataset = start.map_batches(feed, max_retries=0, **beside_us).map_batches(
            _Scorer,
            fn_constructor_args=[[setup]],
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(min_size=present, max_size=actors),
            num_cpus=1,
            num_gpus=int(gpu),
            max_restarts=0,
        )
    blocks = dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    try:
        with closing(iter(blocks)) as arriving:
            yield queue, map(_content, arriving)
    finally:
        queue.shutdown(force=True)


class _Scorer:
    def __init__(self, setup: list["ray.ObjectRef"]) -> None:
        self.work, bare, stages, device = ray.get(setup[0])
        restored = {name: Stage.restore(s, bare.window, device) for name, s in stages.items()}
        self.predictor = replace(bare, stages=restored)

    def __call__(self, block: pa.Table) -> pa.Table:
        """A parcel's results, the user's error that cut them short if any, and the pace."""
        parcel, results, error, start = _content(block), [], None, time.perf_counter()
        try:
            for item in parcel:
                results.append(self.work(self.predictor, pickle.loads(item)))  # noqa: PERF401
        except EnhancerRayError as raised:
            error = raised
        return _block(pickle.dumps((results, error, (time.perf_counter() - start) / len(parcel))))


def _block(pickled: bytes) -> pa.Table:
    return pa.table({"pickled": pa.array([pickled], pa.large_binary())})


def _content(block: pa.Table) -> Any:
    (pickled,) = block["pickled"]
    return pickle.loads(pickled.as_buffer())
