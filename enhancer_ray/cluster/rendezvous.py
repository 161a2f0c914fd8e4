"""How the workers of Ray Train find each other.

By default they meet at a port that torch opens on every interface, without authentication. A Ray
that keeps to loopback has all its workers on one machine, so they meet in a private file instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import ray
import torch.distributed as dist
from ray.train.torch import TorchConfig


@contextmanager
def rendezvous(gpu: bool) -> Iterator[TorchConfig]:
    addresses = [node["NodeManagerAddress"] for node in ray.nodes()]
    if len(addresses) > 1 or not ip_address(addresses[0]).is_loopback:
        yield TorchConfig()
        return
    with TemporaryDirectory() as folder:
        yield _InFolder(backend="nccl" if gpu else "gloo", folder=folder)


@dataclass
class _InFolder(TorchConfig):
    folder: str = ""

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: _InFolder) -> None:
        # A new file each time, since workers that were killed leave theirs in use.
        path = Path(backend_config.folder, uuid4().hex)
        worker_group.execute(_join, config=backend_config, path=path)


def _join(config: _InFolder, path: Path) -> None:
    context = ray.train.get_context()
    dist.init_process_group(
        config.backend,
        store=dist.FileStore(str(path), context.get_world_size()),
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
        timeout=timedelta(seconds=config.timeout_s),
    )
