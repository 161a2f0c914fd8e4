import os
from pathlib import Path

import pytest
from hypothesis import settings

import enhancer_ray as er

SHARED_DATA = Path(os.environ.get("ENHANCER_RAY_DATA", Path(__file__).parents[2] / "shared/data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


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
