"""Run the trials of a search with Ray Tune."""

import gc
import logging
import os
import socket
import tempfile
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.search import Searcher

from enhancer_ray.cluster.resources import MAX_RESTARTS, Capacity, not_shared, require_shared
from enhancer_ray.cluster.train import run_on_workers
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.evaluation.run_folder import MANIFEST
from enhancer_ray.evaluation.schedule import Schedule
from enhancer_ray.evaluation.search import Assignment
from enhancer_ray.evaluation.trials import Folds, Outcome, Trial, failure_of
from enhancer_ray.io.folder import Folder
from enhancer_ray.training.worker import Worker

_TRIALS_A_SLOT = 150
"""Tune keeps every trial in memory, so a long search starts it afresh after this many a slot."""
_ENVIRONMENT = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The newer output prints a banner even when silenced.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    # The run's folder is the record, so Tune's own logs and snapshots would only cost time.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
}


@dataclass(frozen=True)
class TrialSize:
    """What one trial takes: a share of a GPU, or several workers of a core or a GPU each."""

    gpus: float = 0
    workers: int = 1

    def at_once(self, capacity: Capacity) -> int:
        capacity.require(self.workers, self.gpus > 0)
        if self.workers == 1:
            return capacity.slots(1, self.gpus)
        return capacity.slots(1, self.gpus > 0) // self.workers

    def request(self) -> dict[str, float]:
        # A trial that held a core while Train asked for all the others would wait for ever.
        return {"cpu": 1, "gpu": self.gpus} if self.workers == 1 else {"memory": 1 << 20}


def run_trials(schedule: Schedule, folds: Folds, cache: Folder, size: TrialSize) -> None:
    """Run trials until the search is over. One whose process or node dies is tried again."""
    at_once = size.at_once(Capacity.of_cluster())
    require_shared(folds.folder)
    shared = _Shared(ray.put(folds), cache, size)
    # We report failed trials ourselves, in one line each.
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    while not (searcher := _Searcher(schedule, at_once * _TRIALS_A_SLOT)).is_finished():
        _tune(searcher, shared, at_once)
        if searcher.error:
            raise searcher.error


def _tune(searcher: "_Searcher", shared: "_Shared", at_once: int) -> None:
    trainable = tune.with_parameters(_run_trial, shared=shared)
    environment = {**_ENVIRONMENT, "TUNE_MAX_PENDING_TRIALS_PG": str(at_once)}
    with patch.dict(os.environ, environment), tempfile.TemporaryDirectory() as scratch:
        tune.Tuner(
            tune.with_resources(trainable, shared.size.request()),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                num_samples=-1,
                max_concurrent_trials=at_once if shared.size.workers > 1 else None,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                failure_config=tune.FailureConfig(max_failures=MAX_RESTARTS),
            ),
        ).fit()
    gc.collect()  # Tune's trials refer to each other.


class _Searcher(Searcher):
    """Hands Tune up to `quota` of the trials that a `Schedule` says are due."""

    def __init__(self, schedule: Schedule, quota: int) -> None:
        super().__init__(metric="auc", mode="max")
        self._schedule, self._quota = schedule, quota
        self._next = schedule.take()
        self._running: dict[str, Assignment] = {}
        self.error: Exception | None = None
        """What ended the search early. Tune would swallow it if it were raised."""

    def is_finished(self) -> bool:
        is_over = self._next is None and self._schedule.is_finished
        return is_over or not self._quota or bool(self.error)

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        task = None if self.is_finished() else self._next or self._schedule.take()
        if task is None:
            return Searcher.FINISHED if self.is_finished() else None
        self._next, self._quota = None, self._quota - 1
        self._running[trial_id] = task
        return {"trial": task.trial}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        died = Outcome(failure="its process died each time, most likely for lack of memory")
        outcome = result["outcome"] if result and not error else died
        if isinstance(outcome, Exception):
            self.error = outcome
        else:
            self._schedule.record(self._running.pop(trial_id), outcome)

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher to resume; we resume from the run's folder.

    def save(self, checkpoint_path: str) -> None:
        raise NotImplementedError  # Tune then skips the snapshot.


@dataclass(frozen=True)
class _Shared:
    folds: "ray.ObjectRef"
    """Trials and their workers all read this one copy of the data."""
    cache: Folder
    size: TrialSize

    def run(self, trial: Trial, worker: Worker) -> Outcome:
        return ray.get(self.folds).run(trial, worker)


def _run_trial(config: dict[str, Trial], shared: _Shared) -> dict[str, object]:
    trial, size, folds = config["trial"], shared.size, ray.get(shared.folds)
    device = "cuda" if size.gpus else "cpu"
    outcome: Outcome | Exception
    try:
        if not folds.folder.exists(MANIFEST):  # This node joined after the first check.
            raise not_shared(folds.folder, socket.gethostname())
        if size.workers > 1 and trial.recipe.uses_torch:
            checkpoints = folds.folder / "checkpoints" / trial.name
            outcome = run_on_workers(
                partial(shared.run, trial),
                checkpoints,
                workers=size.workers,
                device=device,
                threads=1,
                cache=shared.cache,
            )
            checkpoints.delete()
        else:
            outcome = folds.run(trial, Worker(device, cache=shared.cache))
    except (DataError, UsageError) as error:  # Every other trial would meet it too.
        outcome = error
    except Exception as error:
        outcome = failure_of(error)
    return {"outcome": outcome}
