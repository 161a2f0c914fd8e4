"""The application on a real Ray Serve. The tests share one instance, and run in order."""

import copy
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from ipaddress import ip_address

import grpc
import httpx
import pandas as pd
import psutil
import pytest
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeDeploySchema

import enhancer_ray as er
from enhancer_ray.cluster.serve import APP, CONFIG, instance
from enhancer_ray.workflows.serve import update
from serve_app.release import Release

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def client(ray_session):
    """Of a server deployed from the config file, as `serve deploy` would."""
    with instance("127.0.0.1", 0) as url, httpx.Client(base_url=url, timeout=120) as client:
        config = copy.deepcopy(CONFIG)
        config["applications"][0]["args"]["replicas"] = 2
        _get_global_client().deploy_apps(ServeDeploySchema(**config), _blocking=True)
        yield client


@pytest.fixture(scope="module")
def networks(simulated):
    small = {"kind": "transformer", "width": 16, "depth": 1, "epochs": 1, "local": True}
    return [er.train(simulated, seed=seed, **small) for seed in (0, 1)]


def ask(client, texts, **query):
    response = client.post("/v1/predict", json={"sequences": texts}, params=query)
    assert response.status_code == 200, response.text
    return response.json()


def assert_rows(answer, expected):
    # A network's float32 sums depend on the batch, which can tip the sixth decimal.
    found = pd.DataFrame(answer["predictions"]).astype(expected.dtypes)
    pd.testing.assert_frame_equal(found, expected, atol=2e-6, rtol=0)


@contextmanager
def traffic(client, texts):
    """Keep two callers asking within the block, and gather their answers. None may fail."""
    answers, done = [], threading.Event()

    def call():
        while not done.wait(0.02):
            answers.append(ask(client, texts))

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(2)]
        try:
            yield answers
        finally:
            done.set()
    for caller in callers:
        caller.result()
    answers.append(ask(client, texts))


def replicas(name):
    deployments = _get_global_client().get_serve_details()["applications"][APP]["deployments"]
    return [r["pid"] for r in deployments[name]["replicas"] if r["state"] == "RUNNING"]


def test_a_cheap_model_is_one_deployment(client, liu, texts):
    assert list(serve.status().applications[APP].deployments) == ["api"]
    assert_rows(ask(client, texts), liu.predict(texts))


def test_metrics_cover_every_replica(client):
    lines = client.get("/metrics").text.splitlines()
    assert sum(line.startswith("enhancer_ray_probability_count") for line in lines) == 2 * 2


@pytest.mark.skipif(sys.platform != "linux", reason="Ray has HAProxy for Linux only")
def test_every_port_beyond_loopback_wants_rays_token(client):
    listeners = [
        connection.laddr
        for process in psutil.Process().children(recursive=True)
        if process.status() != psutil.STATUS_ZOMBIE
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert ("127.0.0.1", client.base_url.port) in listeners
    assert "haproxy" in [process.name() for process in psutil.Process().children(recursive=True)]
    for host, port in listeners:
        if host == "0.0.0.0":
            assert httpx.get(f"http://127.0.0.1:{port}/metrics").status_code == 401
        elif not ip_address(host.removeprefix("::ffff:")).is_loopback:
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                call = channel.unary_unary("/ray.serve.ASGIService/HandleRequest").future(b"")
                assert call.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_chunked_body_is_cut_off(client):
    chunks = (b"A" * (1 << 20) for _ in range(64))
    assert client.post("/v1/predict", content=chunks).status_code == 413


def test_updates_under_load_drop_nothing_and_mix_nothing(client, liu, networks, texts):
    with traffic(client, texts[:4]) as answers:
        for network in networks:
            update(network)
    expected = {Release.of(model).digest: model.predict(texts[:4]) for model in [liu, *networks]}
    assert {answer["model"]["digest"] for answer in answers} == set(expected)
    for answer in {str(answer): answer for answer in answers}.values():
        assert_rows(answer, expected[answer["model"]["digest"]])


def test_a_neural_model_has_a_deployment_for_each_stage(client, networks, texts):
    assert set(serve.status().applications[APP].deployments) == {"api", "enhancer", "strength"}
    many = texts * 4  # More windows than one batch holds.
    expected = networks[1].predict(many)
    assert_rows(ask(client, many), expected)
    expected.loc[expected["label"] == "non-enhancer", "p_strong"] = None
    assert_rows(ask(client, many, cascade=True), expected)


def test_a_stage_of_its_own_explains(client, networks, texts):
    answer = client.post("/v1/explain?stage=strength", json={"sequences": texts[31:34]}).json()
    expected = er.explain(texts[31:34], networks[1], stage="strength")
    pd.testing.assert_frame_equal(pd.DataFrame(answer["effects"]), expected, atol=1e-5, rtol=0)


def test_callers_in_one_batch_get_their_own_rows(client, networks, texts):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda text: ask(client, [text, "?"]), texts))
    for answer, text in zip(answers, texts, strict=True):
        assert_rows({"predictions": answer["predictions"][:1]}, networks[1].predict([text]))


def test_a_broken_update_leaves_the_old_model_serving(client, networks, texts):
    stages = networks[0].stages
    calibration = stages["strength"].calibration.model_copy(update={"slope": float("nan")})
    broken = stages | {"strength": replace(stages["strength"], calibration=calibration)}
    before = ask(client, texts)
    with pytest.raises(er.DataError, match="strength stage gives no numbers"):
        update(replace(networks[0], stages=broken))
    with pytest.raises(er.DataError, match="no strength stage"):
        update(replace(networks[0], stages={"enhancer": stages["enhancer"]}))
    with pytest.raises(er.UsageError, match="fewer replicas"):
        update(networks[0], replicas=10_000)
    assert ask(client, texts) == before


def test_a_killed_stage_is_replaced_and_its_calls_repeated(client, texts):
    victim = replicas("strength")[0]
    with traffic(client, texts[:4]) as answers:
        while not answers:
            time.sleep(0.01)
        psutil.Process(victim).kill()
    assert victim not in replicas("strength")
