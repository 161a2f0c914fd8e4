import logging
import os
import re
from pathlib import Path
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import enhancer_ray as er
from enhancer_ray.datasets.labels import Label

SHARED_DATA = Path(os.environ.get("ENHANCER_RAY_DATA", Path(__file__).parents[2] / "shared/data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # The models here are tiny, and threads that wait for a busy core slow them tenfold.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    threadpool_limits(1)


@pytest.fixture
def real_data(monkeypatch):
    """The folder of public data sets, which also stands in for the download cache."""
    if not (SHARED_DATA / "liu").is_dir():
        pytest.skip("needs the public data sets; set ENHANCER_RAY_DATA")
    monkeypatch.setenv("ENHANCER_RAY_DATA", str(SHARED_DATA.resolve()))
    return SHARED_DATA.resolve()


@pytest.fixture(scope="session")
def simulated():
    return er.simulate(400, length=60)


@pytest.fixture(scope="session")
def unseen():
    return er.simulate(200, length=60, seed=1)


@pytest.fixture(scope="session")
def measured():
    """Rows of 40 to 80 bases, whose activity, about 1,000, rises with their share of TG and CA."""
    rng = np.random.default_rng(0)
    shares = rng.uniform(0, 0.5, 400)
    words = [
        rng.choice(["TG", "CA", "N"], rng.integers(20, 41), p=[s / 2, s / 2, 1 - s]) for s in shares
    ]
    texts = [re.sub("N", lambda _: "".join(rng.choice(list("ACGT"), 2)), "".join(w)) for w in words]
    activity = 1000 + 400 * shares + rng.normal(0, 10, len(shares))
    return er.load_dataset(pd.DataFrame({"sequence": texts, "activity": activity}))


@pytest.fixture
def cli(capsysbinary):
    """Run the command line in this process; gives (exit status, stdout, stderr)."""
    from enhancer_ray.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsysbinary.readouterr()
        return status, out.decode(), err.decode()

    return run


@pytest.fixture(scope="session")
def ray_session():
    """One embedded Ray for all the tests that need it, since it takes seconds to start."""
    from enhancer_ray.cluster.session import session

    with session():
        yield


@pytest.fixture
def table(tmp_path, simulated):
    """`simulated` as a user's file."""
    rows = zip(simulated.ids, simulated.sequences.decode(), simulated.labels, strict=True)
    lines = [f"{name},{text},{Label(label)}\n" for name, text, label in rows]
    (tmp_path / "data.csv").write_text("id,sequence,label\n" + "".join(lines))
    return tmp_path / "data.csv"


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint, monkeypatch):
    """The URI of an empty folder on an S3 server on loopback."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    bucket = uuid4().hex
    httpx.put(f"http://{s3_endpoint}/{bucket}", trust_env=False).raise_for_status()
    query = f"endpoint_override={s3_endpoint}&scheme=http&region=us-east-1"
    return f"s3://key:secret@{bucket}/run?{query}"
