import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace

import httpx
import psutil
import pytest

import enhancer_ray as er
from enhancer_ray.predictor.load import bundled_models


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--host", "0.0.0.0"], 2, "set ENHANCER_RAY_API_KEY, or pass --allow-anonymous"),
        (["--set", "replica=2"], 2, "did you mean 'replicas'?"),
        (["--set", "port=2"], 2, "no setting 'port'"),
        (["-m", "missing"], 1, "no such model file"),
        ([], 2, "address already in use"),
    ],
)
def test_refusals_are_one_line(cli, monkeypatch, arguments, status, cause):
    monkeypatch.delenv("ENHANCER_RAY_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1], *arguments)
    assert (result[0], cause in result[2], result[2].count("\n")) == (status, True, 1)


@pytest.mark.ray
def test_sighup_reloads_and_sigterm_drains_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setenv("ENHANCER_RAY_API_KEY", "secret")
    model = shutil.copy(bundled_models()["liu"], tmp_path / "model.safetensors")
    command = [sys.executable, "-c", "from enhancer_ray.cli.main import run; run()", "serve"]
    server = psutil.Popen([*command, "-m", model, "--port", "0"], stderr=subprocess.PIPE, text=True)

    def said(words):
        return next(line for line in server.stderr if words in line)

    def slow_upload():
        yield b">a\n"
        client.get("/healthz")  # By the time that this is answered, the upload has been admitted.
        server.terminate()
        while client.get("/healthz").status_code != 503:
            time.sleep(0.05)
        yield b"ACGT" * 50

    try:
        url = said("Serving").split(" at ")[1].split()[0]
        # A connection from before a reload would take a detour, and could arrive after SIGTERM.
        headers = {"Authorization": "Bearer secret", "Connection": "close"}
        client = httpx.Client(base_url=url, headers=headers, timeout=60)
        assert httpx.get(f"{url}/v1/model").status_code == 401

        model.write_bytes(model.read_bytes()[:1000])
        server.send_signal(signal.SIGHUP)
        assert "old model is still being served" in said("error")
        assert client.get("/v1/model").json()["name"] == "liu"

        liu = er.load("liu")
        replace(liu, card=liu.card.model_copy(update={"name": "second"})).save(model)
        server.send_signal(signal.SIGHUP)
        said("Reloaded")
        children = server.children(recursive=True)
        assert client.post("/v1/predict", content=slow_upload()).json()["model"]["name"] == "second"
    finally:
        server.terminate()
        status = server.wait(120)
    assert status == 0
    _, left = psutil.wait_procs(children, timeout=30)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
