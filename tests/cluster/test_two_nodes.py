"""Jobs on a real cluster of two nodes, submitted as a user would, with faults on the way."""

import io
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import numpy as np
import pandas as pd
import psutil
import pytest

import enhancer_ray as er
from enhancer_ray.io.folder import Folder

pytestmark = pytest.mark.ray

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # With the next two settings, this file keeps a Ray that has a dashboard from calling out.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        **os.environ,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "off",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "RAY_AUTH_TOKEN": uuid4().hex,
        "HOME": str(home),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    script = [sys.executable, Path(__file__).with_name("two_nodes.py")]
    options = {"env": environment, "cwd": home, "text": True}
    with psutil.Popen(script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as process:
        url, address = next(line for line in process.stdout if line.startswith("http")).split()

        def start(*arguments, **changes):
            command = [sys.executable, "-m", "enhancer_ray", *map(str, arguments), "--address", url]
            return subprocess.Popen(command, env=environment | changes, cwd=home, **PIPES)

        def run(*arguments, **changes):
            out, err = (command := start(*arguments, **changes)).communicate(timeout=300)
            return command.returncode, out.strip(), err

        def find(text):
            found = []
            for child in process.children(recursive=True):
                with suppress(psutil.Error):
                    found += [child] * (text in " ".join(child.cmdline()))
            return found

        def replace_node():
            print(file=process.stdin, flush=True)
            assert "replaced\n" in process.stdout

        yield SimpleNamespace(**locals())
        process.stdin.close()


def wait_for(condition, command):
    deadline = time.monotonic() + 240
    while not (result := condition()):
        assert command.poll() is None, command.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def test_training_spans_both_nodes_and_survives_the_loss_of_a_worker(
    cluster, table, unseen, tmp_path
):
    settings = {"width": 8, "depth": 1, "dropout": 0, "epochs": 12, "patience": 12}
    overrides = [f"--set={key}={value}" for key, value in settings.items()]
    model = tmp_path / "model.safetensors"
    command = cluster.start(
        "train", table, "-o", model, "--kind=transformer", "--workers=2", *overrides
    )

    wait_for(
        lambda: list(cluster.home.glob("enhancer-ray-runs/*/*/*/train/checkpoint_*/*.pt")), command
    )
    workers = cluster.find("ray::RayTrainWorker")
    assert len({worker.parent().pid for worker in workers}) == 2  # Each under its own raylet.
    workers[1].kill()
    wait_for(lambda: set(cluster.find("ray::RayTrainWorker")) - set(workers), command)
    _, log = command.communicate(timeout=300)
    assert command.returncode == 0, log

    unbroken = er.train(table, kind="transformer", local=True, device="cpu", **settings)
    for stage, logits in er.load(model, "cpu").logits(unseen.sequences).items():
        np.testing.assert_allclose(logits, unbroken.logits(unseen.sequences)[stage], atol=0.01)


def test_a_search_on_s3_survives_the_loss_of_a_node_and_of_its_driver(cluster, table, s3, tmp_path):
    job = tmp_path / "job.toml"
    job.write_text('data = "data.csv"\nfolds = 12\ngrid.span = [4, 5, 6]\nsearch.racing = false')
    arguments, storage = ["submit", job, "--storage", s3], Folder.at(s3)

    def trials():
        return {name for run in storage.names() for name in (storage / run).names("trials")}

    command = cluster.start(*arguments)
    wait_for(lambda: len(trials()) >= 4, command)
    drivers = cluster.find("-m enhancer_ray tune")
    # Hold the search still, since it could finish in the time that a node takes to start.
    for driver in drivers:
        driver.suspend()
    cluster.replace_node()
    before = len(trials())
    for driver in drivers:
        driver.resume()
    wait_for(lambda: len(trials()) >= before + 4, command)
    for driver in drivers:
        with suppress(psutil.NoSuchProcess):
            driver.kill()
    assert command.wait(timeout=300) == 128 + 9
    (run,) = (storage / name for name in storage.names())
    finished = {name: run.read(f"trials/{name}") for name in trials()}
    assert len(finished) < 72

    status, job_id, _ = cluster.run(*arguments, "--detach")
    assert status == 0
    status, _, log = cluster.run("submit", job_id, "--follow", "-o", tmp_path / "back")
    assert status == 0, log
    assert "Trials: 72/72" in log
    assert cluster.run("submit", job_id, "--status")[1].startswith("SUCCEEDED")
    # A trial's file holds its duration, so one that had been run again would differ.
    assert finished == {name: run.read(f"trials/{name}") for name in finished}

    unbroken = er.tune(job, tmp_path / "unbroken", local=True)
    expected = pd.read_csv(io.BytesIO(unbroken.folder.read("scores.tsv")), sep="\t")
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "back/scores.tsv", sep="\t"), expected, atol=1e-3
    )
    assert er.load(tmp_path / "back/model.safetensors").window == 60
    assert (tmp_path / "back/report.html").read_text().endswith("</html>")


def test_what_the_cluster_cannot_give_fails_with_the_cure(cluster, table):
    status, _, log = cluster.run("cv", table, "-o", "run", "--kind=transformer", "--device=cuda")
    assert status == 2
    assert "Ray has no GPU and can add none; use --device cpu" in log


def test_a_folder_that_another_node_cannot_see_is_refused(cluster, tmp_path):
    # Both nodes share this disk, so a link that differs by process stands in for a private one.
    script = f"""
from enhancer_ray.cluster.resources import Folder, require_shared
from enhancer_ray.cluster.session import session
with session({cluster.address!r}):
    require_shared(Folder.at("."))
    print("shared")
    require_shared(Folder("/proc/self/cwd"))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=cluster.environment, cwd=tmp_path, **PIPES
    )
    assert "shared" in done.stdout
    assert "cannot see /proc/self/cwd; use a shared mount or an s3:// URI" in done.stderr


def test_ray_data_gives_what_this_machine_does(cluster, tmp_path):
    script = Path(__file__).with_name("on_ray_data.py")
    command = [sys.executable, script, cluster.address]
    done = subprocess.run(command, env=cluster.environment, cwd=tmp_path, timeout=400, **PIPES)
    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr


def test_a_job_can_be_stopped_but_only_with_the_token(cluster, table):
    job_id = cluster.run("submit", "demo", "--data", table, "--detach")[1]
    status, _, log = cluster.run("submit", job_id, "--stop", RAY_AUTH_TOKEN="wrong")
    assert status == 2
    assert "set RAY_AUTH_TOKEN" in log
    assert cluster.run("submit", job_id, "--stop")[0] == 0
    assert cluster.run("submit", job_id, "--follow")[0] == 130
