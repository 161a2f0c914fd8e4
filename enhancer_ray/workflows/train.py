"""Train a predictor."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.load import Data
from enhancer_ray.errors import UsageError
from enhancer_ray.evaluation.metrics import summarize
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.model_file import Stored
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.card import Card, TrainingData
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Stage
from enhancer_ray.progress import Progress, silent
from enhancer_ray.settings.base import digest
from enhancer_ray.settings.compute import Compute, separate
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.job_files import JobLike, load_job
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.fit import fit
from enhancer_ray.training.worker import Worker
from enhancer_ray.workflows.material import Material
from enhancer_ray.workflows.placement import run_fit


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
    if job.average_folds:
        raise UsageError("average_folds needs folds; use `cv` or `tune`, which write the model")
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
        name: Stage.restore(stored, data.window, compute.own_device)
        for name, stored in fitted.items()
    }
    return assemble(stages, material, job)


def assemble(stages: dict[str, Stage], material: Material, job: Job) -> Predictor:
    """Give fitted stages their card, and the fingerprints of what they learnt from."""
    data = material.data
    source = TrainingData(
        name=data.name,
        sha256=data.digest,
        rows=data.counts(),
        dropped=material.dropped,
        notes=data.notes,
    )
    card = Card(name=job.name or data.name, description=job.description, data=source, seed=job.seed)
    return Predictor(stages, data.window, card, data.prints, data.adapters)


def with_metrics(predictor: Predictor, metrics: dict[str, Any]) -> Predictor:
    return replace(predictor, card=predictor.card.model_copy(update={"metrics": metrics}))


def _fit_stages(
    recipes: Mapping[str, Recipe], data: Dataset, seed: int, worker: Worker
) -> dict[str, Stored]:
    return {
        name: fit(recipe, data, name, worker, seed).stage.stored()
        for name, recipe in recipes.items()
    }
