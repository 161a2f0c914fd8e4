"""Features through HTTP, one request at a time."""

from contextlib import ExitStack
from functools import partial

import psutil

import enhancer_ray as er
from benchmarks.features import Feature, Sizes, model
from benchmarks.harness import Baseline, Case, Post
from benchmarks.inputs import fasta


class Server:
    """One `er.serving` on loopback for all kinds, started when the first case needs it."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._url, self._kind = stack, "", ""

    def case(self, feature: Feature, kind: str, sizes: Sizes) -> Case:
        def job(size: int) -> Post:
            return Post(f"{self._serve(kind)}/v1/{feature.name}", fasta(size))

        baseline = Baseline("the Python call", partial(feature.call, kind))
        work = "sequences in a request"
        return Case(feature.name, kind, "HTTP", work, sizes, job, baseline, memory=self._megabytes)

    def _serve(self, kind: str) -> str:
        from enhancer_ray.workflows.serve import update

        if not self._url:
            self._url = self._stack.enter_context(er.serving(model(kind), port=0))
        elif kind != self._kind:
            update(model(kind))
        self._kind = kind
        return self._url

    def _megabytes(self) -> float:
        alive = filter(psutil.Process.is_running, psutil.Process().children(recursive=True))
        return sum(process.memory_full_info().pss for process in alive) / 1e6
