"""The cluster files, checked offline against the schemas of Ray and AWS."""

import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
import ray
import yaml

from enhancer_ray.cli import tune
from enhancer_ray.settings.job_files import bundled_jobs

ROOT = Path(__file__).parents[2]


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def test_the_aws_cluster():
    import botocore.session
    from botocore.validate import validate_parameters
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(read("cluster.yaml"))
    validate_config(config)
    launch = botocore.session.Session().get_service_model("ec2").operation_model("RunInstances")
    for node in config["available_node_types"].values():
        request = {**node["node_config"], "MinCount": 1, "MaxCount": 1}
        validate_parameters(request, launch.input_shape)
        assert request["InstanceType"] in launch.input_shape.members["InstanceType"].enum
    # Ray's defaults, which fill any gap, install a nightly build and open the dashboard.
    assert "0.0.0.0" not in str(config)
    assert "ray-wheels" not in str(config)
    assert config["auth_mode"] == "token"
    assert config["available_node_types"]["gpu"]["min_workers"] == 0


def test_the_kuberay_job_runs_a_valid_command():
    spec = read("deploy/ray-job.yaml")["spec"]
    arguments = tune.command.make_context("tune", shlex.split(spec["entrypoint"])[2:]).params
    assert arguments["job"] in bundled_jobs()
    assert spec["rayClusterSpec"]["rayVersion"] == ray.__version__


def test_the_kuberay_service_has_a_valid_serve_config():
    from ray.serve.schema import ServeDeploySchema

    spec = read("deploy/ray-service.yaml")["spec"]
    written = yaml.safe_load(spec["serveConfigV2"])
    config = ServeDeploySchema.model_validate(written)
    assert config.model_dump(exclude_unset=True) == written  # It drops misspelt keys silently.
    module, _, name = config.applications[0].import_path.partition(":")
    assert callable(getattr(import_module(module), name))
    assert spec["rayClusterConfig"]["rayVersion"] == ray.__version__


@pytest.mark.parametrize("nodes", [1, 3])
def test_the_slurm_script_starts_every_node_and_then_the_command(tmp_path, nodes):
    for name in ("srun", "enhancer-ray", "python"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*"\n')
        (tmp_path / name).chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "8", "SLURMD_NODENAME": "n1"}
    environment = {**slurm, "SLURM_JOB_NUM_NODES": str(nodes), "PATH": f"{tmp_path}:/usr/bin:/bin"}
    command = ["bash", ROOT / "deploy/slurm.sh", "tune", "demo"]
    out = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert "enhancer-ray tune demo --address n1:20007" in out
    assert "--nodelist=n1 ray start --head --port=20007" in out
    assert ("--nodes=2 --ntasks=2 --exclude=n1 ray start --address=n1:20007" in out) == (nodes == 3)
