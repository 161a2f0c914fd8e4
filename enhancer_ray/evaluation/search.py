"""Which trial is due next, and which setting leads. Something else runs the trials."""

import logging
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from enhancer_ray.errors import TrainingError, UsageError
from enhancer_ray.evaluation.display import describe_choice
from enhancer_ray.evaluation.metrics import merit_name
from enhancer_ray.evaluation.proposals import propose
from enhancer_ray.evaluation.racing import checkpoints, still_in_race
from enhancer_ray.evaluation.trials import TRIALS, Outcome, Scores, Trial
from enhancer_ray.io.folder import Folder
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.keys import Values
from enhancer_ray.settings.recipe import Recipe

log = logging.getLogger(__name__)


class Candidate:
    """One setting of one stage, with its outcome on each fold so far."""

    def __init__(self, choice: Values, recipe: Recipe) -> None:
        self.choice, self.recipe = choice, recipe
        self.outcomes: dict[int, Outcome] = {}
        self.is_behind = False

    @property
    def failure(self) -> str:
        return next((o.failure for o in self.outcomes.values() if o.failure), "")

    @property
    def is_out(self) -> bool:
        return self.is_behind or bool(self.failure)

    @property
    def merits(self) -> np.ndarray:
        """By fold, over the folds that hold both classes."""
        merits = np.array([self.outcomes[fold].merit for fold in sorted(self.outcomes)])
        return merits[np.isfinite(merits)]

    @property
    def mean(self) -> float:
        return float(self.merits.mean()) if len(self.merits) else -np.inf

    def summary(self) -> dict[str, Any]:
        merits = self.merits
        return {
            "settings": self.choice,
            "status": "failed" if self.failure else "behind" if self.is_behind else "finished",
            "mean": self.mean if len(merits) else None,
            "standard_error": merits.std(ddof=1) / len(merits) ** 0.5 if len(merits) > 1 else None,
            "by_fold": merits.tolist(),
            "seconds": sum(outcome.seconds for outcome in self.outcomes.values()),
            "failure": self.failure or None,
        }


@dataclass(frozen=True)
class Assignment:
    trial: Trial
    candidate: Candidate


class StageSearch:
    """The search of one stage, in waves: the next depends only on the scores of earlier ones.

    So the result is the same whatever order trials finish in, and after any interruption.
    """

    def __init__(self, job: Job, stage: str, gpu: bool, folder: Folder) -> None:
        self.job, self.stage, self.gpu, self.folder = job, stage, gpu, folder
        self.candidates: dict[str, Candidate] = {}
        self._stored = folder.names(TRIALS)
        self._unproposed = job.setting_count(stage)
        self._waves = self._search()
        self._due: deque[Assignment] = deque()
        self._running = 0
        self.is_finished = False

    def take(self) -> Assignment | None:
        """The next trial to run; `None` if the search is over, or waits for trials under way."""
        while not (self._due or self._running or self.is_finished):
            wave = next(self._waves, None)
            self.is_finished = wave is None
            self._due.extend(task for task in wave or [] if not self._recall(task))
        if not self._due:
            return None
        self._running += 1
        return self._due.popleft()

    def record(self, task: Assignment, outcome: Outcome) -> None:
        self._running -= 1
        task.candidate.outcomes[task.trial.fold] = outcome
        if outcome.failure:
            self._due = deque(due for due in self._due if due.candidate is not task.candidate)
            setting = describe_choice(task.candidate.choice)
            where = f"{self.stage} stage, {setting}, fold {task.trial.fold}"
            log.warning("A trial failed (%s): %s", where, outcome.failure)

    def counts(self) -> tuple[int, int]:
        """The trials done, and the most that there can be."""
        done = sum(len(c.outcomes) for c in self.candidates.values())
        left = sum(self.job.folds - len(c.outcomes) for c in self.ranking() if not c.is_out)
        return done, done + left + (0 if self.is_finished else self._unproposed * self.job.folds)

    def ranking(self) -> list[Candidate]:
        """Best first. Those that dropped out come last, the longest lasting first."""
        return sorted(
            self.candidates.values(),
            key=lambda c: (bool(c.failure), c.is_behind, -len(c.outcomes) * c.is_behind, -c.mean),
        )

    def summary(self) -> list[dict[str, Any]]:
        return [{"metric": merit_name(self.stage), **c.summary()} for c in self.ranking()]

    def best_of_each_kind(self) -> list[Candidate]:
        """The winner first."""
        best: dict[str, Candidate] = {}
        for candidate in self.ranking():
            if not candidate.failure:
                best.setdefault(candidate.recipe.kind, candidate)
        return list(best.values())

    def winner(self) -> Candidate:
        best = self.ranking()[0]
        if best.failure:
            raise TrainingError(f"every setting of the {self.stage} stage failed: {best.failure}")
        return best

    def _recall(self, task: Assignment) -> bool:
        if is_stored := task.trial.file.removeprefix(f"{TRIALS}/") in self._stored:
            task.candidate.outcomes[task.trial.fold] = Scores.read(self.folder, task.trial).outcome
        return is_stored

    def _search(self) -> Iterator[list[Assignment]]:
        proposals = propose(self.job, self.stage)
        choices, refusal = next(proposals), None
        while True:
            self._unproposed = max(0, self._unproposed - len(choices))
            batch: list[Candidate | None] = []
            for choice in choices:
                try:
                    batch.append(self._candidate(choice))
                except UsageError as error:  # Drawn values can clash, as width and heads do.
                    log.warning("Skipped %s: %s", describe_choice(choice), error)
                    batch.append(None)
                    refusal = error
            yield from self._race()
            try:
                choices = proposals.send([self._projected(candidate) for candidate in batch])
            except StopIteration:
                break
        if refusal and not self.candidates:
            raise refusal

    def _candidate(self, choice: Values) -> Candidate:
        recipe = self.job.recipe(self.stage, choice).sized(self.gpu)
        return self.candidates.setdefault(recipe.model_dump_json(), Candidate(choice, recipe))

    def _race(self) -> Generator[list[Assignment], None, None]:
        races = self.job.search.racing and len(self.candidates) > 1
        for count in checkpoints(self.job.folds) if races else [self.job.folds]:
            # Trials that run together are of different folds, so they do not race for one cache.
            yield [
                Assignment(Trial(candidate.recipe, self.stage, fold), candidate)
                for candidate in self.candidates.values()
                for fold in range(count)
                if not candidate.is_out and fold not in candidate.outcomes
            ]
            field = [c for c in self.candidates.values() if not c.is_out]
            if field and count < self.job.folds:
                scores = np.array(
                    [[c.outcomes[fold].merit for fold in range(count)] for c in field]
                )
                for candidate, stays in zip(field, still_in_race(scores), strict=True):
                    candidate.is_behind = not stays and len(candidate.outcomes) < self.job.folds

    def _projected(self, candidate: Candidate | None) -> float | None:
        """The mean over all folds, estimated from the gap to the best if some were never run."""
        best = self.ranking()[0] if self.candidates else None
        if not candidate or not best or candidate.failure or not len(candidate.merits):
            return None
        gaps = [
            o.merit - best.outcomes[fold].merit for fold, o in sorted(candidate.outcomes.items())
        ]
        return best.mean + float(np.nanmean(gaps))
