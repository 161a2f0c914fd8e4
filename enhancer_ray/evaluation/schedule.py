"""The searches of all stages as one queue of trials, with progress and TensorBoard logs."""

import time
from collections.abc import Sequence

from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.evaluation.display import METRIC_TITLES, describe_choice
from enhancer_ray.evaluation.metrics import merit_name
from enhancer_ray.evaluation.search import Assignment, StageSearch
from enhancer_ray.evaluation.tensorboard import TensorBoard
from enhancer_ray.evaluation.trials import Folds, Outcome, failure_of
from enhancer_ray.progress import Progress
from enhancer_ray.training.worker import Worker

_PROGRESS_SECONDS = 0.5


class Schedule:
    def __init__(
        self, searches: Sequence[StageSearch], board: TensorBoard, progress: Progress
    ) -> None:
        self.searches = {search.stage: search for search in searches}
        self._board, self._progress = board, progress
        self._shown_at = -_PROGRESS_SECONDS

    @property
    def is_finished(self) -> bool:
        return all(search.is_finished for search in self.searches.values())

    def take(self) -> Assignment | None:
        """A trial to run now, if there is one. Later stages fill the waits of earlier ones."""
        task = next(filter(None, (search.take() for search in self.searches.values())), None)
        if self.is_finished or time.monotonic() - self._shown_at >= _PROGRESS_SECONDS:
            self._show()
        return task

    def record(self, task: Assignment, outcome: Outcome) -> None:
        self.searches[task.trial.stage].record(task, outcome)
        if not outcome.failure:
            self._board.add(task)

    def run_here(self, folds: Folds, worker: Worker) -> None:
        """Run every trial in this process, one after another."""
        while task := self.take():
            try:
                outcome = folds.run(task.trial, worker)
            except (DataError, UsageError):
                raise
            except Exception as error:  # Divergence or lack of memory: other settings may do.
                outcome = failure_of(error)
            self.record(task, outcome)

    def _show(self) -> None:
        self._shown_at = time.monotonic()
        counts = [search.counts() for search in self.searches.values()]
        leaders = []
        for stage, search in self.searches.items():
            if scored := [c for c in search.ranking() if len(c.merits) and not c.is_out]:
                # A lucky first fold must not outshine settings that have run several.
                best = max(scored, key=lambda candidate: len(candidate.outcomes))
                setting = f" with {describe_choice(best.choice)}" if best.choice else ""
                leaders.append(
                    f"{stage}, mean {METRIC_TITLES[merit_name(stage)]} {best.mean:.3f}{setting}"
                )
        done, total = map(sum, zip(*counts, strict=True))
        self._progress("\n".join(["Trials", *leaders]), done, total)
