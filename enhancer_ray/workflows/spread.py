"""Apply a predictor to a stream of work, on this machine's cores or on a cluster."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import load
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.settings.compute import Compute

Item = TypeVar("Item")
Result = TypeVar("Result")


def prepare(model: Predictor | Source, **options: Any) -> tuple[Predictor, Compute]:
    """What `spread` needs, from a model and the options `threads`, `device` and `address`."""
    given = {name: value for name, value in options.items() if value is not None}
    is_local = not Compute(address=given.get("address")).cluster
    compute = Compute.parse({"local": is_local, **given}, "options")
    if not isinstance(model, Predictor):
        model = load(model, "cpu" if compute.cluster else compute.device, fingerprints=False)
    return model, compute


def spread(
    work: Callable[[Predictor, Item], Result],
    predictor: Predictor,
    items: Iterable[Item],
    compute: Compute,
) -> Iterator[Result]:
    """`work(predictor, item)` for each item, in order, holding only a few at a time.

    Each item gets one core, so that no result depends on how many there are.
    """
    if compute.cluster:
        from enhancer_ray.cluster.data import map_in_order
        from enhancer_ray.cluster.session import session

        with session(compute.cluster):
            yield from map_in_order(work, predictor, items, compute.device)
        return
    # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it returns
    # each item's arrays to the system, and faulting them back in takes a third of the time.
    np.empty(30 << 20, np.uint8)
    threads = 1 if _is_on_gpu(predictor) else compute.threads or _cores()
    with _one_core_a_thread(predictor), ThreadPoolExecutor(threads) as pool:
        if compute.threads == 1:
            yield from (work(predictor, item) for item in items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, predictor, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _is_on_gpu(predictor: Predictor) -> bool:
    models = (stage.model for stage in predictor.stages.values())
    members = (member for model in models for member in getattr(model, "members", [model]))
    return any(str(getattr(member, "device", "cpu")) != "cpu" for member in members)


@contextmanager
def _one_core_a_thread(predictor: Predictor) -> Iterator[None]:
    with ExitStack() as stack:
        if not predictor.is_lookup:
            # A new thread takes its OpenMP limit from torch, not from the thread that starts it.
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(1)
            stack.enter_context(threadpool_limits(1, "blas"))
        yield
