"""Starting Ray Serve for `serve_app`, putting models on it, and stopping it."""

import io
import logging
import os
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory
from unittest.mock import patch

import ray
import yaml
from ray import serve
from ray.serve.exceptions import DeploymentUnavailableError

from enhancer_ray.cluster.internals import haproxy_binary, listening_on, wants_token
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.predictor.predictor import Predictor
from serve_app.app import API, application
from serve_app.settings import ServeSettings

CONFIG = yaml.safe_load((files("serve_app") / "config.yaml").read_text())
APP = CONFIG["applications"][0]["name"]

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_working: dict[str, serve.Application] = {}


@contextmanager
def instance(host: str, port: int) -> Iterator[str]:
    """Run Serve and give its URL. An instance that the cluster has already is shared as it is."""
    with ExitStack() as stack:
        # Setting its level would not last: every deployment configures this logger afresh.
        stack.enter_context(patch.object(logging.getLogger("ray.serve"), "disabled", True))
        if not listening_on():
            # Not TMPDIR, which can be too long for the path of a Unix socket.
            folder = stack.enter_context(TemporaryDirectory(prefix="er", dir="/tmp"))
            host, port = claim(host, port)
            stack.callback(_shut_down)
            serve.start(
                http_options={"host": host, "port": port},
                logging_config=CONFIG["logging_config"],
                controller_options={"runtime_env": {"env_vars": _environment(host, folder)}},
            )
        elif APP in serve.status().applications:
            raise UsageError(f"this cluster serves {APP} already; stop that server first")
        else:
            stack.callback(serve.delete, APP)
        stack.callback(_drain)
        host, port = listening_on() or (host, port)
        host = _EVERYWHERE.get(host, host)
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def deploy(predictor: Predictor, settings: ServeSettings) -> None:
    """Serve `predictor`. If a model is being served, it goes on until the new one has answered."""
    running = serve.status().applications.get(APP)
    if stages := set(running.deployments if running else ()) - {API}:
        # Serve deletes a deployment that an update lacks at once, while it is still needed.
        if lost := stages - set(predictor.stages):
            raise DataError(f"the new model has no {lost.pop()} stage; restart to serve it")
        settings = settings.model_copy(update={"layout": "split"})
    roll_out = partial(serve.run, name=APP, logging_config=CONFIG["logging_config"])
    bound = application(predictor, settings)
    try:
        roll_out(bound)
    except RuntimeError as error:
        failed = serve.status().applications[APP].deployments.values()
        report = max([str(error), *(deployment.message for deployment in failed)], key=len)
        if _working:  # Until it is told otherwise, Serve replaces a lost replica with a broken one.
            roll_out(_working[APP])
        cause = report.strip().splitlines()[-1]  # The end of a replica's traceback.
        raise UsageError(f"Ray Serve could not start the model: {cause}") from error
    _working[APP] = bound


def claim(host: str, port: int) -> tuple[str, int]:
    """The address that a server on `host` and `port` would get. Port 0 picks a free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[:2]
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise UsageError(f"cannot listen on {host}:{port}: {cause}; try another") from None


def _drain() -> None:
    """Finish the requests in progress. Serve would stop the proxy and the stages under them."""
    _working.clear()
    status = serve.status().applications.get(APP)
    if status and API in status.deployments and "RUNNING" in status.deployments[API].replica_states:
        with suppress(DeploymentUnavailableError):
            serve.get_app_handle(APP).broadcast("drain").results(return_exceptions=True)
        time.sleep(1)  # For the last answers to pass through the proxy.


def _shut_down() -> None:
    # Ray reports the end of the controller as a failed task.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        serve.shutdown()


def _environment(host: str, folder: str) -> dict[str, str]:
    """The switches of Serve's controller, which its proxies and replicas inherit."""
    switches = CONFIG["controller_options"]["runtime_env"]["env_vars"]
    # Replicas listen on `host`, and HAProxy looks for them at their nodes' addresses.
    nodes = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}
    is_reachable = host == "0.0.0.0" or nodes == {host}
    if not (sys.platform == "linux" and is_reachable and wants_token()):
        return switches
    return {
        **switches,
        "RAY_SERVE_ENABLE_HA_PROXY": "1",
        # Ray's fixed ports and files clash between servers, and anyone may use its admin socket.
        "RAY_SERVE_FALLBACK_PROXY_HTTP_PORT": str(claim(host, 0)[1]),
        "RAY_SERVE_HAPROXY_METRICS_PORT": "0",
        "RAY_SERVE_HAPROXY_CONFIG_FILE_LOC": f"{folder}/config",
        "RAY_SERVE_HAPROXY_SOCKET_PATH": f"{folder}/admin",
        "RAY_SERVE_HAPROXY_EXPORTER_SOCKET_PATH": f"{folder}/stats",
        "RAY_SERVE_HAPROXY_SERVER_STATE_BASE": folder,
        "RAY_SERVE_HAPROXY_SERVER_STATE_FILE": f"{folder}/state",
        **(_tether(Path(folder, "haproxy")) if nodes == {"127.0.0.1"} else {}),
    }


def _tether(script: Path) -> dict[str, str]:
    """Have HAProxy die with Ray. After `kill -9` it would otherwise hold the port for good."""
    if not (setpriv := shutil.which("setpriv")):
        return {}
    command = shlex.join([setpriv, "--pdeathsig", "KILL", haproxy_binary()])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o700)
    # /tmp can forbid programs, and BusyBox's setpriv lacks the option.
    works = os.access(script, os.X_OK) and not run([script, "-v"], capture_output=True).returncode
    return {"RAY_SERVE_HAPROXY_BINARY_PATH": str(script)} if works else {}
