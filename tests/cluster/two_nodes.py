"""Run a Ray cluster of two one-core nodes until standard input closes.

It prints the dashboard's URL and Ray's address. Each line of input then kills the second node,
starts another in its place, and is answered by one line.
"""

import socket
import sys
from uuid import uuid4

from ray.cluster_utils import Cluster

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]

node = {"num_cpus": 1, "num_gpus": 0, "dashboard_agent_listen_port": 0}
timing = {"health_check_period_ms": 1000, "health_check_failure_threshold": 3}
head = {**node, "include_dashboard": True, "dashboard_port": port, "_system_config": timing}
cluster = Cluster(initialize_head=True, head_node_args=head)


def add_node():
    # On one disk, a node would otherwise unpack a job's files over those that the head is using.
    return cluster.add_node(**node, runtime_env_dir_name=uuid4().hex)


try:
    second = add_node()
    print(f"http://127.0.0.1:{port}", cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
        second = add_node()
        print("replaced", flush=True)
finally:
    cluster.shutdown()
