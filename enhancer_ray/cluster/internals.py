"""Every private name of Ray that starting and sizing a cluster needs. Tests cover each."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ray._private import ray_constants, state
from ray._private.node import Node


@contextmanager
def isolated() -> Iterator[None]:
    """Keep a Ray that starts within this block from contacting any outside address.

    Even with the dashboard and usage reports off, Ray starts a process that asks the cloud
    metadata service where it is, and no option stops it. The two constants are read from the
    environment when Ray is imported, which the caller may have done long ago.
    """
    with (
        patch.object(Node, "start_api_server", lambda *args, **kwargs: None),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        yield


def autoscaler_limits() -> list[tuple[dict[str, float], int]]:
    """The resources of each type of node that the cluster may add, and how many; -1 is any."""
    config = state.state.get_cluster_config()
    groups = config.node_group_configs if config else []
    return [(dict(group.resources), group.max_count) for group in groups if group.max_count]
