"""What a cluster can give, so that a request that it never could fails instead of waiting."""

from dataclasses import dataclass
from typing import Self

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from enhancer_ray.cluster.internals import autoscaler_limits
from enhancer_ray.errors import UsageError
from enhancer_ray.io.folder import Folder

MAX_RESTARTS = 3
_UNLIMITED = 1000


@dataclass(frozen=True)
class Capacity:
    """The cluster at its largest: each type of node, and how many of it there can be."""

    nodes: list[tuple[dict[str, float], int]]

    @classmethod
    def of_cluster(cls) -> Self:
        limits = [(kind, _UNLIMITED if most < 0 else most) for kind, most in autoscaler_limits()]
        return cls(limits) if limits else cls.of_live_nodes()

    @classmethod
    def of_live_nodes(cls) -> Self:
        return cls([(node["Resources"], 1) for node in _live_nodes()])

    def slots(self, cpus: float, gpus: float = 0) -> int:
        """How many processes of this size fit at once. `gpus` is at most 1."""

        def on(node: dict[str, float]) -> int:
            by_cpu = int(node.get("CPU", 0) // cpus)
            # A share cannot span two GPUs.
            return min(by_cpu, int(node.get("GPU", 0)) * int(1 / gpus + 1e-9)) if gpus else by_cpu

        return sum(count * on(node) for node, count in self.nodes)

    def uses_gpu(self, device: str) -> bool:
        has_gpu = self.slots(1, 1) > 0
        if device == "cuda" and not has_gpu:
            raise UsageError("Ray has no GPU and can add none; use --device cpu")
        return has_gpu and device != "cpu"

    def require(self, workers: int, gpu: bool) -> None:
        if workers > (most := self.slots(1, gpu)):
            raise UsageError(
                f"{workers} workers need a {'GPU' if gpu else 'core'} each, and Ray can have "
                f"only {most}; ask for fewer workers"
            )


def this_node() -> NodeAffinitySchedulingStrategy:
    """The place for a helper that must live as long as this process does."""
    return NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)


def require_shared(folder: Folder) -> None:
    """Refuse a folder that some node which takes work cannot see."""
    here = ray.get_runtime_context().get_node_id()
    others = [n for n in _live_nodes() if n["NodeID"] != here and n["Resources"].get("CPU")]
    if not others:
        return
    check = ray.remote(num_cpus=0)(Folder.exists)
    with folder.marker() as marker:
        places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in others]
        seen = ray.get(
            [check.options(scheduling_strategy=p).remote(folder, marker) for p in places]
        )
    for node, is_seen in zip(others, seen, strict=True):
        if not is_seen:
            raise not_shared(folder, node["NodeManagerHostname"])


def not_shared(folder: Folder, node: str) -> UsageError:
    return UsageError(f"node {node} cannot see {folder}; use a shared mount or an s3:// URI")


def _live_nodes() -> list[dict]:
    return [node for node in ray.nodes() if node["Alive"]]
