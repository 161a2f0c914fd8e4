"""The whole pipeline, in small: tune, train, serve and ask."""

import json
import logging
from dataclasses import dataclass, replace
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from enhancer_ray.cluster.session import session
from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import Label
from enhancer_ray.datasets.load import Data, load_dataset
from enhancer_ray.datasets.simulate import simulate
from enhancer_ray.evaluation.run_folder import Run
from enhancer_ray.io.output import rows_of
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import load
from enhancer_ray.progress import Progress, silent
from enhancer_ray.workflows.search import tune
from enhancer_ray.workflows.serve import serving

log = logging.getLogger(__name__)

_EXAMPLES_A_CLASS = 2


@dataclass(frozen=True)
class Demonstration:
    run: Run
    served: list[dict[str, Any]]
    """The server's answer for a few sequences, whose ids give their true class."""
    bundled: list[dict[str, Any]]
    """The bundled model's rows for the same sequences."""


def demo(
    output: Source, data: Data | None = None, progress: Progress = silent, **settings: Any
) -> Demonstration:
    """Run the `demo` job on `data`, or on simulated DNA, then serve the winner and query it."""
    test = None
    if data is None:
        log.info("The data are simulated: random DNA with planted motifs, not real enhancers.")
        data, test = simulate(1600), replace(simulate(600, seed=1), name="simulated-test")
    elif data == "liu":
        test = load_dataset("liu-test")
    dataset = load_dataset(data)
    examples = _examples(test or dataset)
    with session(threads=settings.get("threads")):
        log.info("Searching settings with Ray Tune, then training the winner with Ray Train.")
        run = tune("demo", output, data=dataset, test=test, progress=progress, **settings)
        assert run.model is not None
        log.info("Serving the model with Ray Serve.")
        with serving(run.model, port=0) as url:
            served = _ask(url, examples)
    return Demonstration(run, served, rows_of(next(load().stream(examples))))


def _examples(data: Dataset) -> dict[str, str]:
    texts = data.sequences.decode()
    return {
        f"{Label(label)}_{number}": texts[row]
        for label in np.unique(data.labels)
        for number, row in enumerate(np.flatnonzero(data.labels == label)[:_EXAMPLES_A_CLASS], 1)
    }


def _ask(url: str, examples: dict[str, str]) -> list[dict[str, Any]]:
    body = {"sequences": [{"id": name, "sequence": text} for name, text in examples.items()]}
    request = Request(
        f"{url}/v1/predict", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return json.load(response)["predictions"]
