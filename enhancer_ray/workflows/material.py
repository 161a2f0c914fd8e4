"""What a job learns from, and what it is tested on."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import ACTIVITY
from enhancer_ray.datasets.load import Data, Loader
from enhancer_ray.datasets.splits import without_ids, without_relatives
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.settings.job import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Material:
    """The rows to learn from, and a test set to which none of them is related."""

    data: Dataset
    test: Dataset | None
    dropped: int
    stages: list[str]

    @classmethod
    def gather(cls, job: Job, data: Data | None, test: Data | None) -> Self:
        if data is None and not job.data:
            raise UsageError("no data was given, and the job names none")
        with Loader(job) as loader:
            whole, held_out = loader.read_sets(
                job.data if data is None else data,
                (job.test or None) if test is None else test,
                job.stages,
            )
        if job.exclude:
            whole = without_ids(whole, job.exclude)
        log.info("%s: %s", whole.name, whole.describe())
        if conflicts := whole.conflicts().sum():
            log.warning("%d rows have a copy under another label; `audit` names them", conflicts)
        allowed, rows = whole.require_stages(), whole
        if allowed == ["strength"] and not job.stages:
            log.info(
                "With no non-enhancers, the model only tells strong from weak; see --negatives"
            )
        stages = [stage for stage in allowed if stage in (job.stages or allowed)]
        if held_out is not None and stages:
            require_scorable(held_out, stages)
            rows = whole if job.protocol == "published" else without_relatives(whole, held_out)
        if missing := {*job.stages, *stages} - set(rows.stages):
            raise DataError(
                f"{rows.name}: the {missing.pop()} stage needs both of its classes, but there "
                f"are {rows.describe()} to train on"
            )
        _check_augmentation(job, rows, stages)
        return cls(rows, held_out, len(whole) - len(rows), stages)


def require_scorable(test: Dataset, stages: Collection[str], rows: str = "") -> None:
    """Refuse a test set on which none of `stages` can be measured."""
    if not set(test.stages) & set(stages):
        needs = "activities that differ" if ACTIVITY in stages else "both its classes"
        raise DataError(
            f"{test.name}: testing the {' or '.join(stages)} stage needs {needs}{rows}, and there "
            f"are {test.describe()}"
        )


def _check_augmentation(job: Job, data: Dataset, stages: list[str]) -> None:
    """Generated rows fill the window, so beside padded ones their length would mark them."""
    shortest = data.sequences.lengths.min()
    if shortest < data.window and (
        any("augment" in key for key in job.grid)
        or any(job.first_recipe(s).augment for s in stages)
    ):
        raise DataError(
            f"{data.name}: augment needs rows that fill the window of {data.window:,} bases, and "
            f"the shortest has {shortest:,}; use --window {shortest}, or rows of one length"
        )
