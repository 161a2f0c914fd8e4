"""Run a fit on the workers of Ray Train."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import ray
import ray.train
from ray.util.queue import Empty, Queue

from enhancer_ray.cluster.resources import MAX_RESTARTS, Capacity, require_shared, this_node
from enhancer_ray.cluster.session import keeping_signal_handlers
from enhancer_ray.errors import EnhancerRayError, TrainingError
from enhancer_ray.io.folder import Folder
from enhancer_ray.progress import Progress, silent
from enhancer_ray.training.worker import Worker

T = TypeVar("T")

_MAX_THREADS = 4
_POLL_SECONDS = 0.1


def run_on_workers(
    function: Callable[[Worker], T],
    checkpoints: Folder,
    *,
    workers: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    cache: Folder | None = None,
    progress: Progress = silent,
) -> T:
    """Call `function` on each worker, and return the first one's result. Ray must be connected.

    If a worker dies, all restart from the last checkpoint; so does a later call with the same
    `checkpoints`. By default there is one worker a GPU, or a single one on the CPU.
    """
    from ray.train.torch import TorchTrainer

    from enhancer_ray.cluster.rendezvous import rendezvous

    capacity = Capacity.of_cluster()
    gpu = capacity.uses_gpu(device)
    workers = workers or (max(1, int(ray.cluster_resources().get("GPU", 0))) if gpu else 1)
    capacity.require(workers, gpu)
    require_shared(checkpoints)
    fitting = (n for n in range(_MAX_THREADS, 0, -1) if capacity.slots(n, gpu) >= workers)
    threads = threads or (1 if gpu else next(fitting))

    system, path = checkpoints.filesystem
    # By default each report would wait two seconds for Train's controller.
    quick = patch.dict(os.environ, RAY_TRAIN_HEALTH_CHECK_INTERVAL_S=str(_POLL_SECONDS))
    with quick, _relayed(progress) as relay, keeping_signal_handlers(), rendezvous(gpu) as meeting:
        trainer = TorchTrainer(
            _work,
            train_loop_config={"task": _Task(ray.put(function), threads, cache, relay)},
            torch_config=meeting,
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=gpu, resources_per_worker={"CPU": threads}
            ),
            run_config=ray.train.RunConfig(
                name="train",
                storage_path=path,
                storage_filesystem=system,
                checkpoint_config=ray.train.CheckpointConfig(num_to_keep=2),
                failure_config=ray.train.FailureConfig(max_failures=MAX_RESTARTS),
            ),
        )
        try:
            result = trainer.fit().return_value
        except SystemExit:  # Train's answer to Ctrl-C, with a status that means success.
            raise KeyboardInterrupt from None
        except ray.train.TrainingFailedError as error:
            cause = str(error).strip().splitlines()[-1]
            raise TrainingError(f"training failed {MAX_RESTARTS + 1} times: {cause}") from error
    if isinstance(result, EnhancerRayError):
        raise result
    return result


@dataclass(frozen=True)
class _Task:
    function: "ray.ObjectRef"
    threads: int
    cache: Folder | None
    progress: Progress


class _TrainWorker(Worker):
    def publish(self, task: str, done: int, total: int, saved: bool) -> None:
        checkpoint = ray.train.Checkpoint.from_directory(self.checkpoints) if saved else None
        ray.train.report({"task": task, "done": done}, checkpoint)
        if self.rank == 0:
            super().publish(task, done, total, saved)


def _work(config: dict[str, _Task]) -> object:
    import ray.train.torch
    import torch

    task, context = config["task"], ray.train.get_context()
    torch.set_num_threads(task.threads)
    with tempfile.TemporaryDirectory() as folder:
        if checkpoint := ray.train.get_checkpoint():
            checkpoint.to_directory(folder)
        worker = _TrainWorker(
            str(ray.train.torch.get_device()),
            context.get_world_rank(),
            context.get_world_size(),
            Path(folder),
            progress=task.progress,
            cache=task.cache,
        )
        try:
            result = ray.get(task.function)(worker)
        except EnhancerRayError as error:  # A restart would only meet it again.
            result = error
    return result if worker.rank == 0 else None


@contextmanager
def _relayed(progress: Progress) -> Iterator[Progress]:
    """A `Progress` that other processes can call, and that calls `progress` in this one."""
    if progress is silent:
        yield silent
        return
    queue = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": this_node()})
    finished = threading.Event()

    def forward() -> None:
        while not (finished.is_set() and queue.empty()):
            with suppress(Empty):
                progress(*queue.get(timeout=0.2))

    thread = threading.Thread(target=forward, daemon=True)
    thread.start()
    try:
        yield lambda *update: queue.put(update)
    finally:
        finished.set()
        thread.join()
        queue.shutdown()
