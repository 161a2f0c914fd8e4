"""Cross-validate a recipe, or search many, with Ray Tune."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from enhancer_ray.datasets.load import Data
from enhancer_ray.datasets.splits import assign_folds
from enhancer_ray.errors import UsageError
from enhancer_ray.evaluation.proposals import propose
from enhancer_ray.evaluation.run_folder import METRICS, Run, claim
from enhancer_ray.evaluation.schedule import Schedule
from enhancer_ray.evaluation.search import StageSearch
from enhancer_ray.evaluation.tensorboard import tensorboard
from enhancer_ray.evaluation.trials import Folds, Trial
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.stage import Stage, average
from enhancer_ray.progress import Progress, silent
from enhancer_ray.settings.compute import Compute
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.job_files import JobLike
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.workflows.material import Material
from enhancer_ray.workflows.placement import local_worker
from enhancer_ray.workflows.published import leak_on_purpose
from enhancer_ray.workflows.results import write_results
from enhancer_ray.workflows.train import assemble, configure, fit_predictor


def tune(
    job: JobLike,
    output: Source,
    *,
    data: Data | None = None,
    test: Data | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Search a job's grid over its folds, refit each stage's winner, and score the test set once.

    `output` is a folder or an S3 URI. The same call resumes an interrupted run. `settings` are as
    for `train`; `data` and `test` replace the job's.
    """
    job, compute = configure(job, settings)
    return _search(
        job, Material.gather(job, data, test), Folder.at(output), compute, True, progress
    )


def cross_validate(
    data: Data | None,
    output: Source,
    *,
    test: Data | None = None,
    job: JobLike = None,
    progress: Progress = silent,
    **settings: Any,
) -> Run:
    """Score one recipe over folds: `tune` without a grid, refitting only if there is a test set."""
    job, compute = configure(job, settings)
    if job.grid:
        raise UsageError("this job has a grid; search it with `tune`")
    material = Material.gather(job, data, test)
    return _search(job, material, Folder.at(output), compute, material.test is not None, progress)


@dataclass(frozen=True)
class Plan:
    """What `tune` would run."""

    job: Job
    settings: dict[str, list[dict[str, Any]]]
    """By stage: the points of the grid, or the first that a sampler would try."""
    trials: int
    """At most; racing runs fewer."""
    uses_torch: bool


def plan(
    job: JobLike, *, data: Data | None = None, test: Data | None = None, **settings: Any
) -> Plan:
    """Check a job and its data, and list its trials, without starting Ray."""
    job, _ = configure(job, settings)
    material = Material.gather(job, data, test)
    assign_folds(material.data, job.folds, job.split, job.seed, material.stages)
    drawn = {stage: next(propose(job, stage)) for stage in material.stages}
    choices = {stage: list({str(c): c for c in found}.values()) for stage, found in drawn.items()}
    count = sum(map(job.setting_count, material.stages))
    return Plan(job, choices, count * job.folds, job.uses_torch(material.stages))


def _search(
    job: Job, material: Material, folder: Folder, compute: Compute, refit: bool, progress: Progress
) -> Run:
    assignment = assign_folds(material.data, job.folds, job.split, job.seed, material.stages)
    uses_torch, cache = job.uses_torch(material.stages), folder / "cache"
    if compute.local and job.search.workers > 1:
        raise UsageError("--local runs in one process; drop it to use search.workers")
    with ExitStack() as stack:
        stack.enter_context(claim(folder, _identity(job, material, refit)))
        if folder.exists(METRICS):
            return Run.open(folder)

        if compute.local:
            worker = stack.enter_context(local_worker(compute, uses_torch))
            worker.cache, gpu = cache, worker.device != "cpu"
        else:
            from enhancer_ray.cluster.resources import Capacity
            from enhancer_ray.cluster.session import session
            from enhancer_ray.cluster.tune import TrialSize, run_trials

            stack.enter_context(session(compute.address, compute.threads))
            capacity = Capacity.of_cluster()
            gpu = uses_torch and capacity.uses_gpu(compute.device)
            capacity.require(compute.workers or 1, gpu)
            size = TrialSize(job.search.gpus * gpu, job.search.workers if uses_torch else 1)

        if job.protocol == "published":
            job, material = leak_on_purpose(job, material, compute, cache, progress)
            assignment = assign_folds(material.data, job.folds, "groups", job.seed, material.stages)
        folds = Folds(material.data, assignment, job.seed, folder, job.average_folds)
        searches = [StageSearch(job, stage, gpu, folder) for stage in material.stages]
        with tensorboard(folder) as board:
            schedule = Schedule(searches, board, progress)
            if compute.local:
                schedule.run_here(folds, worker)
            else:
                run_trials(schedule, folds, cache, size)

        winners = {search.stage: search.winner().recipe for search in searches}
        predictor = None
        if job.average_folds:
            stages = {
                stage: _average_of_folds(folds, stage, recipe, compute.own_device)
                for stage, recipe in winners.items()
            }
            predictor = assemble(stages, material, job)
        elif refit:
            checkpoints = folder / "checkpoints"
            predictor = fit_predictor(material, winners, job, compute, checkpoints, cache, progress)
        write_results(job, material, searches, folds, predictor)
        (folder / "checkpoints").delete()
        return Run.open(folder)


def _average_of_folds(folds: Folds, stage: str, recipe: Recipe, device: str) -> Stage:
    count = folds.assignment.max() + 1
    return average([folds.fitted(Trial(recipe, stage, fold), device) for fold in range(count)])


def _identity(job: Job, material: Material, refit: bool) -> dict[str, Any]:
    """All that decides a run's results. Where its files lie and where it runs do not."""
    ignored: Any = dict.fromkeys(["description", "data", "test", "genome"], True)
    ignored["search"] = {"gpus", "workers"}
    return {
        "data": material.data.digest,
        "test set": material.test and material.test.digest,
        "settings": job.model_dump(mode="json", exclude=ignored, exclude_defaults=True),
        "command": "tune" if refit else "cv",
    }
