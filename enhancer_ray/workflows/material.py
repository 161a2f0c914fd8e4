"""What a job learns from, and what it is tested on."""

import logging
from dataclasses import dataclass
from typing import Self

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.load import Data, load_dataset
from enhancer_ray.datasets.splits import without_relatives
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
        whole = rows = load_dataset(job.data if data is None else data, job.labels)
        log.info("%s: %s", whole.name, whole.describe())
        if conflicts := whole.conflicts().sum():
            log.warning("%d rows have a copy under another label; `audit` names them", conflicts)
        allowed, held_out = whole.require_stages(), None
        stages = [stage for stage in allowed if stage in (job.stages or allowed)]
        if test is not None or job.test:
            held_out = load_dataset(job.test if test is None else test, job.labels)
            if not set(held_out.stages) & set(stages):
                raise DataError(
                    f"{held_out.name}: testing the {' or '.join(stages)} stage needs both its "
                    f"classes, and there are {held_out.describe()}"
                )
            rows = whole if job.protocol == "published" else without_relatives(whole, held_out)
        if missing := {*job.stages, *stages} - set(rows.stages):
            raise DataError(
                f"{rows.name}: the {missing.pop()} stage needs both of its classes, but there "
                f"are {rows.describe()} to train on"
            )
        return cls(rows, held_out, len(whole) - len(rows), stages)
