"""Online prediction beside plain Ray Serve and bare uvicorn. Needs `wrk`; all load is on loopback.

python -m benchmarks.serve [kmer] [batching] [overload]
"""

import json
import multiprocessing
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
import psutil
import uvicorn
from fastapi import FastAPI
from ray import serve

import enhancer_ray as er
from enhancer_ray.cluster.serve import claim
from enhancer_ray.cluster.session import session
from enhancer_ray.dna import Sequences
from enhancer_ray.io.output import rows_of
from enhancer_ray.workflows.serve import serving
from serve_app.api import create_api
from serve_app.release import Release
from serve_app.scoring import local_scorers
from serve_app.settings import ServeSettings

HOST = "127.0.0.1"
ROUNDS, SECONDS = 3, 3

_SCRIPT = """
wrk.method, wrk.body, wrk.headers["Content-Type"] = "POST", [[%s]], "application/json"
if %d > 0 then function delay() return math.random(2 * %d) end end
statuses = {}
function setup(thread) worker = thread end
function response(status) statuses[status] = (statuses[status] or 0) + 1 end
function done(summary, latency)
  local errors = summary.errors
  print(summary.duration, latency:percentile(50), latency:percentile(99))
  print("broken", errors.connect + errors.read + errors.write + errors.timeout)
  for status, count in pairs(worker:get("statuses")) do print(status, count) end
end
"""


@dataclass(frozen=True)
class Load:
    seconds: float
    median_ms: float
    p99_ms: float
    statuses: Counter

    @property
    def rate(self):
        """Successful requests a second."""
        return self.statuses["200"] / self.seconds


def load(url, sequences, connections, seconds, pause_ms=0):
    body = json.dumps({"sequences": er.simulate(300, length=200).sequences.decode()[:sequences]})
    with TemporaryDirectory() as folder:
        script = Path(folder, "load.lua")
        script.write_text(_SCRIPT % (body, pause_ms, pause_ms))
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", "-s", script]
        output = subprocess.check_output([*command, f"{url}/v1/predict"], text=True)
    times, *counts = (line.split("\t") for line in output.splitlines() if "\t" in line)
    duration, median, p99 = map(float, times)
    statuses = +Counter({status: int(count) for status, count in counts})
    return Load(duration / 1e6, median / 1e3, p99 / 1e3, statuses)


def measure(name, server, cases):
    """The median round of each (sequences, connections) case."""
    with server as url:
        load(url, 1, 8, 2)
        rounds = [{case: load(url, *case, SECONDS) for case in cases} for _ in range(ROUNDS)]
    results = {}
    for case in cases:
        loads = sorted((results[case] for results in rounds), key=lambda result: result.rate)
        assert all(result.statuses.keys() == {"200"} for result in loads), loads
        result = results[case] = loads[ROUNDS // 2]
        print(
            f"{name:28} {case[0]:3} a request, {case[1]:2} connections: {result.rate:6.0f} "
            f"requests/s, median {result.median_ms:6.2f} ms, p99 {result.p99_ms:6.1f} ms",
            flush=True,
        )
    return results


@contextmanager
def plain_serve():
    """An ingress and two deployments at Serve's defaults, but for a CPU each, which two lack."""
    deployment = serve.deployment(ray_actor_options={"num_cpus": 0})
    api = FastAPI()

    @deployment
    class Stage:
        def __init__(self, name):
            self.predictor, self.name = er.load("liu"), name

        async def __call__(self, sequences):
            return self.predictor.stages[self.name].logits(sequences.windows(self.predictor.window))

    @deployment
    @serve.ingress(api)
    class Ingress:
        def __init__(self, stages):
            self.stages, self.readout = stages, er.load("liu").readout

        @api.post("/v1/predict")
        async def predict(self, body: dict[str, list[str]]):
            sequences = Sequences.encode(body["sequences"])
            logits = {name: await stage.remote(sequences) for name, stage in self.stages.items()}
            ids = [str(number) for number in range(len(sequences))]
            return {"predictions": rows_of(self.readout.table(ids, sequences, logits))}

    port = claim(HOST, 0)[1]
    serve.start(http_options={"host": HOST, "port": port})
    try:
        stages = {name: Stage.options(name=name).bind(name) for name in ("enhancer", "strength")}
        serve.run(Ingress.bind(stages))
        yield f"http://{HOST}:{port}"
    finally:
        serve.shutdown()


@contextmanager
def without_haproxy():
    """The service as it runs where HAProxy cannot be used safely."""
    unsafe = patch("enhancer_ray.cluster.serve.is_token_auth_enabled", return_value=False)
    with unsafe, serving(port=0) as url:
        yield url


def _run_uvicorn(port):
    release = Release.of(er.load("liu"))
    api = create_api(release, local_scorers(release), ServeSettings())
    uvicorn.run(api, host=HOST, port=port, log_level="warning")


@contextmanager
def bare_uvicorn():
    port = claim(HOST, 0)[1]
    process = multiprocessing.get_context("spawn").Process(target=_run_uvicorn, args=[port])
    process.start()
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=7)) as client:
            client.get(f"http://{HOST}:{port}/healthz")
        yield f"http://{HOST}:{port}"
    finally:
        process.terminate()
        process.join()


def kmer():
    cases = lone, busy, bulk = (1, 1), (1, 32), (256, 8)
    bare = measure("bare uvicorn", bare_uvicorn(), cases)
    with session():
        ours = measure("enhancer-ray serve", serving(port=0), cases)
        measure("the same without HAProxy", without_haproxy(), cases)
        plain = measure("plain Ray Serve", plain_serve(), cases)
    print(f"Throughput over plain Ray Serve: {ours[busy].rate / plain[busy].rate:.1f} (target 8)")
    print(f"Latency under it: {plain[lone].median_ms / ours[lone].median_ms:.1f} (target 5)")
    print(f"Bulk throughput over uvicorn: {ours[bulk].rate / bare[bulk].rate:.2f} (target 0.5)")


def batching():
    # The weights make no difference to the speed.
    model = er.train(er.simulate(300, length=200), kind="transformer", epochs=1, local=True)
    cases = _, busy = (1, 1), (1, 32)
    with session():
        on = measure("Transformer", serving(model, port=0), cases)
        off = measure("Transformer, no batching", serving(model, port=0, batch_windows=1), cases)
    print(f"Gain from batching: {on[busy].rate / off[busy].rate:.1f} (target 2)")


def overload(minutes=5, connections=900):
    with serving(port=0) as url, ThreadPoolExecutor(1) as pool:
        capacity = load(url, 256, 8, 10).rate
        # wrk waits for each answer, so leave some of each connection's turn for that.
        pause_ms = round(0.8 * 1000 * connections / (2 * capacity))
        processes = psutil.Process().children(recursive=True)
        flood = pool.submit(load, url, 256, connections, 60 * minutes, pause_ms)
        for minute in range(1, minutes + 1):
            sizes = []
            for _ in range(6):
                time.sleep(9.9)
                alive = filter(psutil.Process.is_running, processes)
                sizes.append(sum(process.memory_full_info().pss for process in alive) / 1e6)
            print(f"Minute {minute}: {statistics.median(sizes):.0f} MB", flush=True)
        result = flood.result()
    offered = result.statuses.total() / result.seconds
    print(f"Capacity {capacity:.0f} requests/s; offered {offered / capacity:.1f} times that")
    print(f"Answered {result.rate:.0f}/s, p99 {result.p99_ms:.0f} ms: {dict(result.statuses)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kmer, batching, overload)}
    for name in sys.argv[1:] or ["kmer", "batching"]:
        parts[name]()
