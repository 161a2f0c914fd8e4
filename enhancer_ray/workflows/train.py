"""Train a predictor."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.load import Data, load_dataset
from enhancer_ray.datasets.splits import without_relatives
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.evaluation.metrics import summarize
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.io.text import Source
from enhancer_ray.models.model import restore
from enhancer_ray.predictor.card import Card, TrainingData
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Calibration, Stage
from enhancer_ray.progress import Progress, silent
from enhancer_ray.settings.base import digest
from enhancer_ray.settings.compute import Compute, separate
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.job_files import JobLike, load_job
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.fit import fit
from enhancer_ray.training.worker import Worker
from enhancer_ray.workflows.placement import run_fit

log = logging.getLogger(__name__)


def train(
    data: Data | None = None,
    *,
    test: Data | None = None,
    job: JobLike = None,
    checkpoints: Source | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Predictor:
    """Fit every stage that the labels allow. Neural kinds train through Ray Train.

    `settings` are those of a recipe (`kind="transformer"`, `width=64`), of a job (`seed=1`) and of
    where to run (`workers=2`, `local=True`, `address`, `device`, `threads`). Rows related to `test`
    are left out, and its metrics go on the card. An interrupted call resumes from `checkpoints`.
    """
    job, compute = configure(job, settings)
    if job.grid:
        raise UsageError("this job has a grid; search it with `tune`")
    if job.protocol != "leak-free":
        raise UsageError("the published protocol is for comparisons with `cv`, not for `train`")
    material = Material.gather(job, data, test)
    recipes = {stage: job.recipe(stage) for stage in material.stages}
    folder = None if checkpoints is None else Folder.at(checkpoints)
    predictor = fit_predictor(material, recipes, job, compute, folder, progress=progress)
    metrics = {}
    if material.test is not None:
        metrics["test"] = summarize(material.test, predictor.logits(material.test.sequences))
    return with_metrics(predictor, metrics)


def configure(job: JobLike, settings: Mapping[str, Any]) -> tuple[Job, Compute]:
    """Sort keyword settings into what to do and where to do it. `None` leaves a default."""
    given, where = separate(settings)
    return load_job(job, given), Compute.parse(where, "options")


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


def fit_predictor(
    material: Material,
    recipes: Mapping[str, Recipe],
    job: Job,
    compute: Compute,
    checkpoints: Folder | None,
    cache: Folder | None = None,
    progress: Progress = silent,
) -> Predictor:
    """Fit each stage on all the rows, in one run of Ray Train."""
    data = material.data
    key = digest(data.digest, dict(recipes), job.seed, compute.device)
    fitted = run_fit(
        partial(_fit_stages, recipes, data, job.seed),
        compute,
        uses_torch=any(recipe.uses_torch for recipe in recipes.values()),
        checkpoints=None if checkpoints is None else checkpoints / key,
        cache=cache,
        progress=progress,
    )
    stages = {
        stage: Stage(restore(recipe, data.window, arrays, compute.own_device), calibration)
        for stage, (recipe, arrays, calibration) in fitted.items()
    }
    source = TrainingData(
        name=data.name, sha256=data.digest, rows=data.counts(), dropped=material.dropped
    )
    card = Card(name=job.name or data.name, description=job.description, data=source, seed=job.seed)
    return Predictor(stages, data.window, card, data.prints)


def with_metrics(predictor: Predictor, metrics: dict[str, Any]) -> Predictor:
    return replace(predictor, card=predictor.card.model_copy(update={"metrics": metrics}))


def _fit_stages(
    recipes: Mapping[str, Recipe], data: Dataset, seed: int, worker: Worker
) -> dict[str, tuple[Recipe, Arrays, Calibration]]:
    """Return plain arrays, since the caller's machine may lack the worker's GPU."""
    stages = {name: fit(recipe, data, name, worker, seed).stage for name, recipe in recipes.items()}
    return {name: (s.model.recipe, s.model.arrays(), s.calibration) for name, s in stages.items()}
