"""Apply a predictor to a stream of work, on this machine's cores or on a cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.settings.compute import Compute

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread(
    work: Callable[[Predictor, Item], Result],
    predictor: Predictor,
    items: Iterable[Item],
    compute: Compute,
) -> Iterator[Result]:
    """`work(predictor, item)` for each item, in order, holding only a few at a time."""
    if compute.cluster:
        from enhancer_ray.cluster.data import map_in_order
        from enhancer_ray.cluster.session import session

        with session(compute.cluster):
            yield from map_in_order(work, predictor, items, compute.device)
        return
    threads = compute.threads or len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, predictor, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
