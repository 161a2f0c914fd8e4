"""Joining a Ray cluster, or starting a private one on this machine."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from enhancer_ray.cluster.internals import isolated, notices_on_stderr
from enhancer_ray.errors import UsageError

_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name: bind to loopback, on any system.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # A process that only waits for news of nodes.
}
_NO_DASHBOARD = {"RAY_API_SERVER_ADDRESS": "http://"}
"""A URL that fails at once. Without it, Train looks for a dashboard for 12 s after every fit."""


@contextmanager
def session(address: str | None = None, threads: int | None = None) -> Iterator[None]:
    """Be connected to Ray within the block, and leave no process of ours behind after it.

    Without `address` or `RAY_ADDRESS` this starts an embedded Ray on `threads` cores, on loopback
    and with Ray's token authentication. A connection that is open already is used as it is.
    """
    if ray.is_initialized():
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS")
    quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
    with ExitStack() as stack:
        stack.enter_context(keeping_signal_handlers())
        stack.enter_context(notices_on_stderr())
        stack.callback(ray.shutdown)
        # Ray's own answer to SIGTERM is to kill its processes under us, and to dump a stack.
        with keeping_signal_handlers():
            if address and address != "local":
                _join(address, quiet)
            else:
                stack.enter_context(patch.dict(os.environ, _EMBEDDED))
                stack.enter_context(isolated())
                with _delaying_ctrl_c(), patch.dict(os.environ, _NO_DASHBOARD):
                    ray.init("local", num_cpus=threads, include_dashboard=False, **quiet)
        yield


@contextmanager
def keeping_signal_handlers() -> Iterator[None]:
    """Undo Ray's changes to the handlers of Ctrl-C and SIGTERM, which it never does itself."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)


@contextmanager
def _delaying_ctrl_c() -> Iterator[None]:
    """A Ray that is interrupted as it starts cannot be shut down, and leaves its agents running."""
    pressed: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, lambda n, _: pressed.append(n)) if is_main else None
    try:
        yield
    finally:
        if is_main:
            signal.signal(signal.SIGINT, previous or signal.SIG_DFL)
    if pressed:
        raise KeyboardInterrupt


def _join(address: str, options: dict[str, int]) -> None:
    if "://" in address:
        raise UsageError(
            f"cannot attach to {address}, since a URL takes only training jobs; run this on a node "
            "of the cluster with --address auto, or here without --address and RAY_ADDRESS"
        )
    try:
        if address != "auto":  # Ray would retry a wrong address for minutes.
            place = urlsplit(f"//{address}")
            socket.create_connection((place.hostname, place.port or 0), timeout=5).close()
        ray.init(address, **options)
    except (OSError, ValueError, ray.exceptions.AuthenticationError) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"no Ray cluster answers at {address} ({cause})") from None
