import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import ray

from enhancer_ray import UsageError
from enhancer_ray.cluster import session
from enhancer_ray.cluster.internals import autoscaler_limits
from enhancer_ray.cluster.resources import Capacity

pytestmark = pytest.mark.ray


def family(process):
    """The living descendants of `process`, with their command lines."""
    found = {}
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found[child] = " ".join(child.cmdline())
    return found


@pytest.mark.parametrize(
    ("send", "number", "statuses", "said"),
    [
        (os.killpg, signal.SIGINT, [130], ["Interrupted."]),
        (os.kill, signal.SIGTERM, [143, 1], []),  # Ray turns an exit within its calls into 1.
    ],
    ids=["ctrl-c", "sigterm"],
)
def test_embedded_ray_is_private_quiet_and_gone_after_a_signal(
    table, tmp_path, send, number, statuses, said
):
    """Ray's safeguards are taken out of the environment, to show that we set them ourselves.

    The home folder holds the file that stops Ray's probe of cloud metadata, so that even a failure
    of this test contacts nothing. That the probing process never starts is what it checks.
    """
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
    command = [sys.executable, "-m", "enhancer_ray", "cv", table, "-o", tmp_path / "run"]
    with psutil.Popen(
        [*command, "--folds", "90", "--set", "span=10"],
        env={**environment, "HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell's background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not list(tmp_path.glob("run/trials/*.safetensors")):
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.1)
            children = family(process)
            raylet = next(p for p, line in children.items() if line.split()[0].endswith("/raylet"))
            inherited = raylet.environ()
            sockets = [c for p in [process, *children] for c in p.net_connections()]
        finally:
            send(process.pid, number)
        output = process.stdout.read()

    assert not any("dashboard/dashboard.py" in line for line in children.values())
    assert inherited["RAY_USAGE_STATS_ENABLED"] == "0"
    assert inherited["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    addresses = {
        end.ip.removeprefix("::ffff:") for c in sockets for end in (c.laddr, c.raddr) if end
    }
    assert {"127.0.0.1"} <= addresses <= {"127.0.0.1", "::1"}
    assert (tmp_path / ".ray/auth_token").exists()

    assert process.returncode in statuses
    others = [line for line in output.splitlines() if not line.startswith(("data.csv", "Trials"))]
    assert [line for line in others if "new authentication token" not in line] == said
    _, alive = psutil.wait_procs(children, timeout=20)
    assert [children[p] for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []


def test_a_wrong_address_fails_at_once(monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*closed.getsockname())
        with pytest.raises(UsageError, match="no Ray cluster answers"), session.session(address):
            pass


def test_scoring_at_a_dashboard_says_what_to_do_instead(cli, table, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    status, out, log = cli("predict", table, "--address", "http://127.0.0.1:8265")
    assert (status, out, log.count("\n")) == (2, "", 1)
    assert "run this on a node of the cluster with --address auto" in log


def test_capacity_counts_the_nodes_that_the_autoscaler_may_add(ray_session):
    from ray.core.generated.autoscaler_pb2 import ClusterConfig
    from ray.experimental.internal_kv import _internal_kv_del, internal_kv_get_gcs_client

    assert autoscaler_limits() == []
    config = ClusterConfig()
    config.node_group_configs.add(name="head", resources={"CPU": 0}, max_count=1)
    config.node_group_configs.add(name="gpu", resources={"CPU": 48, "GPU": 4}, max_count=2)
    internal_kv_get_gcs_client().report_cluster_config(config.SerializeToString())
    try:
        capacity = Capacity.of_cluster()
    finally:
        key = ray._raylet.GCS_AUTOSCALER_CLUSTER_CONFIG_KEY
        _internal_kv_del(key, namespace=ray._raylet.GCS_AUTOSCALER_STATE_NAMESPACE)
    assert (capacity.uses_gpu("auto"), capacity.uses_gpu("cpu")) == (True, False)
    assert (capacity.slots(1), capacity.slots(1, 0.25), capacity.slots(1, 0.3)) == (96, 32, 24)
    with pytest.raises(UsageError, match="9 workers need a GPU each, and Ray can have only 8"):
        capacity.require(9, gpu=True)
