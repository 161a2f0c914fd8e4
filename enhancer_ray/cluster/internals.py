"""Every private name of Ray that this project uses, which is why Ray is held to one minor version.

Serve's names are imported where they are used, so that training does not wait for them.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ray._private import ray_constants, state
from ray._private.authentication.authentication_utils import is_token_auth_enabled
from ray._private.node import Node
from ray._private.worker import print_worker_logs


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


@contextmanager
def notices_on_stderr() -> Iterator[None]:
    """Ray prints news of a lost worker or node to standard output, where our data go."""

    def divert(data: dict[str, str], stream: object, ignore_prefix: bool = False) -> None:
        print_worker_logs(data, sys.stderr, ignore_prefix)

    with patch("ray._private.worker.print_worker_logs", divert):
        yield


def autoscaler_limits() -> list[tuple[dict[str, float], int]]:
    """The resources of each type of node that the cluster may add, and how many; -1 is any."""
    config = state.state.get_cluster_config()
    groups = config.node_group_configs if config else []
    return [(dict(group.resources), group.max_count) for group in groups if group.max_count]


def wants_token() -> bool:
    """Whether Ray's ports refuse a caller who lacks its token."""
    return is_token_auth_enabled()


def listening_on() -> tuple[str, int] | None:
    """The host and port of the Serve instance, if one is running."""
    from ray.serve.context import _get_global_client

    client = _get_global_client(raise_if_no_controller_running=False)
    return (client.http_config.host or "0.0.0.0", client.http_config.port) if client else None


def haproxy_binary() -> str:
    """The path of the HAProxy that Serve would start."""
    from ray.serve._private.haproxy import get_haproxy_binary

    return get_haproxy_binary()
