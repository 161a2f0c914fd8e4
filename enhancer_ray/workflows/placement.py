"""Run a fit where the user asked: in this process, or on Ray Train."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from enhancer_ray.io.folder import Folder
from enhancer_ray.progress import Progress, silent
from enhancer_ray.settings.compute import Compute
from enhancer_ray.training.worker import Worker

T = TypeVar("T")


def run_fit(
    function: Callable[[Worker], T],
    compute: Compute,
    *,
    uses_torch: bool = True,
    checkpoints: Folder | None = None,
    cache: Folder | None = None,
    progress: Progress = silent,
) -> T:
    """Call `function` with a worker. One that does not use torch gains nothing from Ray Train.

    An interrupted call resumes from `checkpoints`, which must belong to this one fit, and which is
    removed once it succeeds.
    """
    with ExitStack() as stack:
        if checkpoints is None:
            checkpoints = Folder.at(stack.enter_context(tempfile.TemporaryDirectory()))
        if compute.local or not uses_torch:
            worker = stack.enter_context(local_worker(compute, uses_torch))
            worker.progress, worker.cache = progress, cache
            worker.checkpoints = None if checkpoints.is_remote else Path(checkpoints.location)
            result = function(worker)
        else:
            from enhancer_ray.cluster.session import session
            from enhancer_ray.cluster.train import run_on_workers

            stack.enter_context(session(compute.address, compute.threads))
            result = run_on_workers(
                function,
                checkpoints,
                workers=compute.workers,
                device=compute.device,
                cache=cache,
                progress=progress,
            )
        checkpoints.delete()
        return result


@contextmanager
def local_worker(compute: Compute, uses_torch: bool) -> Iterator[Worker]:
    """This process as a worker, held to `compute.threads` within the block."""
    device = "cpu"
    if uses_torch:
        from enhancer_ray.models.device import find_device

        device = str(find_device(compute.device))
    with threadpool_limits(compute.threads):
        yield Worker(device)
