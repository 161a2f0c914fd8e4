"""The time and peak memory of commands, Python calls and requests, as rows of a table."""

import http.client
import multiprocessing
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

OUT = Path("out")
"""Jobs write here. It is emptied before each round, so that nothing resumes."""

_ROUNDS = 5
_BUDGET, _TARGET_BUDGET = 0.5, 5
"""The seconds after which a job gets no further round."""
_GROWTH = 1.5
"""A cost is flagged if it grows this many times faster than its job."""
_NOISE = 0.5
"""Work that costs less than this share of the smallest job is lost in the noise."""
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Command:
    """A whole process, from start to exit."""

    line: str

    def prepare(self) -> Callable[[], float]:
        """A function that does the job once, and returns its megabytes."""

        def run() -> float:
            process = subprocess.Popen(shlex.split(self.line), stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"{self.line} failed:\n{Path(log.name).read_text()}")
            return usage.ru_maxrss / _RSS_PER_MB

        log = Path("log").open("w")  # noqa: SIM115
        return run


@dataclass(frozen=True)
class Call:
    """A statement in a process that has its imports and its `setup` behind it."""

    statement: str
    setup: str = ""

    def prepare(self) -> Callable[[], float]:
        def run() -> float:
            exec(code, names)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MB

        names, code = {}, compile(self.statement, "<benchmark>", "exec")
        exec(f"import enhancer_ray as er\n{self.setup}", names)
        return run


@dataclass(frozen=True)
class Post:
    """A FASTA file sent to a server. Its memory is the server's, which the caller measures."""

    url: str
    body: str

    def prepare(self) -> Callable[[], float]:
        def run() -> float:
            connection.request("POST", url.path, body, {"Content-Type": "text/x-fasta"})
            response = connection.getresponse()
            answer = response.read()
            if response.status != 200:
                raise RuntimeError(f"{self.url} failed: {answer!r}")
            return 0

        url, body = urlsplit(self.url), Path(self.body).read_bytes()
        connection = http.client.HTTPConnection(url.netloc)
        return run


Job = Command | Call | Post
Costs = dict[int, Cost]
"""By the size of the job."""

_measured: dict[Job, Cost] = {}


def measure(jobs: dict[int, Job], budget: float = _BUDGET) -> Costs:
    """Run `jobs`, from small to large, in one new process. A command runs once for all cases."""
    new = [job for job in dict.fromkeys(jobs.values()) if job not in _measured]
    # A child's peak memory starts at its parent's, so the parent has to be small.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        costs = {job: pool.submit(_repeat, job, budget, job is new[0]).result() for job in new}
    _measured.update({job: cost for job, cost in costs.items() if not isinstance(job, Post)})
    return {size: (_measured | costs)[job] for size, job in jobs.items()}


def _repeat(job: Job, budget: float, is_first: bool) -> Cost:
    def once() -> Cost:
        shutil.rmtree(OUT, ignore_errors=True)
        OUT.mkdir()
        start = time.perf_counter()
        megabytes = run()
        return Cost(time.perf_counter() - start, megabytes)

    run, times = job.prepare(), []
    if is_first and not isinstance(job, Command):
        once()
    while sum(times) < budget and (len(times) < _ROUNDS or sum(times) < 0.05):
        times.append((cost := once()).seconds)
    return Cost(statistics.median(times), cost.megabytes)


class Target(NamedTuple):
    text: str
    is_met: Callable[[Costs, Costs], bool]
    """Given our costs and the baseline's. A `KeyError` means that one was not measured."""


class Baseline(NamedTuple):
    name: str
    job: Callable[[int], Job | None]
    """`None` where the peer is absent, or would take minutes."""


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    feature: str
    kind: str
    interface: str
    work: str
    """What a size counts, and what is particular about the input."""
    sizes: Sequence[int]
    job: Callable[[int], Job]
    baseline: Baseline
    targets: Sequence[Target] = ()
    memory: Callable[[], float] | None = None
    """The megabytes of a server."""

    def row(self) -> list[str]:
        budget = _TARGET_BUDGET if self.targets else _BUDGET
        ours = measure({size: self.job(size) for size in self.sizes}, budget)
        if self.memory:
            ours = {size: Cost(cost.seconds, self.memory()) for size, cost in ours.items()}
        jobs = {size: job for size in self.sizes if (job := self.baseline.job(size))}
        theirs = measure(jobs, budget)
        cells = [_cell(size, cost, theirs.get(size)) for size, cost in ours.items()]
        notes = [*(_verdict(target, ours, theirs) for target in self.targets), *outgrown(ours)]
        named = self.feature, self.kind, self.interface, self.work, self.baseline.name
        return [*named, *[""] * (3 - len(cells)), *cells, "; ".join(notes)]


HEADINGS = ["Feature", "Kind", "Interface", "Work", "Baseline"]
HEADINGS += ["Smallest", "Usual", "Largest", "Targets and growth"]


def outgrown(costs: Costs) -> list[str]:
    """Flag what grows faster than the job between the last two sizes, net of a fixed cost."""
    if len(costs) < 2:
        return []
    *smallest, usual, large = costs
    flags = []
    for field, name in enumerate(["time", "memory"]):
        fixed = costs[smallest[0]][field] if smallest else 0
        growth = (costs[large][field] - fixed) / max(costs[usual][field] - fixed, _NOISE * fixed)
        if growth > _GROWTH * large / usual:
            flags.append(f"**{name} grows {growth:.0f}x for {large / usual:.0f}x the job**")
    return flags


def _verdict(target: Target, ours: Costs, theirs: Costs) -> str:
    try:
        return f"{target.text}: {'met' if target.is_met(ours, theirs) else '**missed**'}"
    except KeyError:
        return f"{target.text}: not measured"


def _cell(size: int, ours: Cost, theirs: Cost | None) -> str:
    seconds = f"{ours.seconds:.2f} s" if ours.seconds >= 0.1 else f"{ours.seconds * 1e3:.3g} ms"
    ratio = f", **{theirs.seconds / ours.seconds:,.2f}x**" if theirs else ""
    return f"{size:,}: {seconds}, {ours.megabytes:,.0f} MB{ratio}"
