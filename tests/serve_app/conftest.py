import socket
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
import uvicorn

import enhancer_ray as er
from serve_app.api import create_api
from serve_app.guard import hash_key
from serve_app.release import Release
from serve_app.scoring import Scorer, local_scorers
from serve_app.settings import ServeSettings


@pytest.fixture(scope="session")
def liu():
    return er.load("liu")


@pytest.fixture(scope="session")
def texts():
    """Sequences of the window's length and of others, from AT-rich to GC-rich, some with N."""
    rng = np.random.default_rng(0)
    lengths = [200] * 30 + [0, 5, 25, 60, 199, 201, 450, 3000]
    shares = np.linspace(0.15, 0.32, len(lengths))
    texts = [
        "".join(rng.choice(list("ACGT"), length, p=[0.5 - c, c, c, 0.5 - c]))
        for length, c in zip(lengths, shares, strict=True)
    ]
    return [t[:17] + "N" + t[18:] if row % 9 == 0 else t for row, t in enumerate(texts)]


@pytest.fixture(scope="session")
def reporter():
    """A model of activity, with its held-out metrics, from a library that has adapters."""
    texts = er.simulate(200, length=60).sequences.decode()
    library = {
        "sequence": [f"AGGACCGG{text}CATTGC" for text in texts],
        "activity": [text.count("GGAA") - text.count("T") / 10 for text in texts],
    }
    frame = pd.DataFrame(library)
    return er.train(frame[:150], test=frame[150:], span=4, local=True)


@pytest.fixture(scope="session")
def make_api(liu):
    """Builds the application without Ray. `wrap` may stand in for each stage's scorer."""
    bundled = Release.of(liu)

    def make(key=None, wrap=lambda name, scorer: scorer, release=bundled, **settings):
        scorers = {
            name: Scorer(*(wrap(name, call) for call in scorer))
            for name, scorer in local_scorers(release).items()
        }
        return create_api(release, scorers, ServeSettings(**settings), key and hash_key(key))

    return make


@contextmanager
def running(api):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(api, log_config=None))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def listen(make_api):
    """Like `make_api`, but gives the URL of a real socket."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(running(make_api(**options)))
