"""The papers' protocol, which leaks. It exists only to measure how much."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.dna import Sequences
from enhancer_ray.errors import UsageError
from enhancer_ray.io.folder import Folder
from enhancer_ray.progress import Progress
from enhancer_ray.settings.augmentation import Augmentation
from enhancer_ray.settings.compute import Compute
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.job_files import load_job
from enhancer_ray.training.worker import Worker
from enhancer_ray.workflows.material import Material
from enhancer_ray.workflows.placement import run_fit

log = logging.getLogger(__name__)


def leak_on_purpose(
    job: Job, material: Material, compute: Compute, cache: Folder, progress: Progress
) -> tuple[Job, Material]:
    """Augment before the split, and treat every row, generated or real, as unrelated."""
    log.warning("Published protocol: these figures will be inflated by leaks, on purpose")
    data, (stage, *others) = material.data, material.stages
    augmentations = [job.recipe(name).augment for name in material.stages]
    if any("augment" in key for key in job.grid) or (others and any(augmentations)):
        raise UsageError(
            "the published protocol augments one stage's rows, once; keep augment out of the "
            "grid, and add --set stages=enhancer or --set stages=strength"
        )
    if settings := augmentations[0]:
        data = data.select(~np.isnan(data.targets(stage)))
        enlarge = partial(_with_generated_rows, data, stage, settings, job.seed)
        data = run_fit(enlarge, compute, checkpoints=cache / "gan", cache=cache, progress=progress)
        job = load_job(job, {f"{stage}.augment": False})
    return job, replace(material, data=replace(data, groups=np.arange(len(data))))


def _with_generated_rows(
    data: Dataset, stage: str, settings: Augmentation, seed: int, worker: Worker
) -> Dataset:
    from enhancer_ray.training.augment import top_up

    windows = data.sequences.windows(data.window)
    labels, targets = data.labels[windows.rows], data.targets(stage)[windows.rows]
    codes, labels, _ = top_up(windows.codes, labels, targets, settings, worker, seed)
    return Dataset.build(
        f"{data.name} with generated rows",
        [*data.ids, *(f"generated_{number}" for number in range(1, len(codes) + 1))],
        Sequences.concatenate([data.sequences, Sequences.from_matrix(codes)]),
        np.concatenate([data.labels, labels]),
        window=data.window,
    )
