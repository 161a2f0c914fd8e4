"""Where a fit runs. The default is this process alone; Ray Train supplies one of several."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from enhancer_ray.io.atomic import open_atomic
from enhancer_ray.progress import Progress, silent

if TYPE_CHECKING:
    from torch import Tensor, nn

    from enhancer_ray.io.folder import Folder

State = dict[str, Any]


@dataclass
class Worker:
    """One of `world_size` processes that all run the same fit. torch is imported only if used."""

    device: str = "cpu"
    rank: int = 0
    world_size: int = 1
    checkpoints: Path | None = None
    """A folder for the latest state of each task. It must belong to one data set and recipe."""
    checkpoint_seconds: float = 10
    progress: Progress = silent
    cache: "Folder | None" = None
    """A folder in which fits share work, under a hash of its rows and settings."""
    _saved_at: float = field(default_factory=time.monotonic, init=False)

    def wrap(self, network: "nn.Module") -> "nn.Module":
        """The network, with each backward pass averaging its gradients over the workers."""
        from torch.nn.parallel import DistributedDataParallel

        if self.world_size == 1:
            return network
        return DistributedDataParallel(network, broadcast_buffers=False)

    def reduce(self, tensor: "Tensor") -> "Tensor":
        """Sum `tensor` over the workers, in place."""
        import torch.distributed

        if self.world_size > 1:
            torch.distributed.all_reduce(tensor)
        return tensor

    def all_agree(self, fact: bool) -> bool:
        """Whether `fact` holds on every worker, so that all of them take the same branch."""
        if self.world_size == 1:
            return fact
        import torch

        return self.reduce(torch.tensor(int(fact), device=self.device)).item() == self.world_size

    def report(self, task: str, done: int, total: int, state: Callable[[], State]) -> None:
        """Mark a point from which `task` could resume. Every worker must call it in step.

        `state` gives tensors and plain values. It is called only when a checkpoint is due.
        """
        import torch

        is_due = done == total or time.monotonic() - self._saved_at >= self.checkpoint_seconds
        if saves := is_due and self.rank == 0 and self.checkpoints is not None:
            with open_atomic(self._checkpoint(task)) as stream:
                torch.save(state(), stream)
            self._saved_at = time.monotonic()
        self.publish(task, done, total, saved=saves)

    def publish(self, task: str, done: int, total: int, saved: bool) -> None:
        """Tell whoever runs this worker about a report."""
        self.progress(task, done, total)

    def restore(self, task: str) -> State | None:
        """The last state saved for `task`, on the CPU."""
        import torch

        if self.checkpoints is None or not self._checkpoint(task).exists():
            return None
        return torch.load(self._checkpoint(task), map_location="cpu", weights_only=True)

    def _checkpoint(self, task: str) -> Path:
        assert self.checkpoints is not None
        return self.checkpoints / f"{task.replace(' ', '-')}.pt"
