"""Fit one stage. All that learns happens in here, so it sees only the rows that it is given."""

from dataclasses import dataclass

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.splits import stratify
from enhancer_ray.errors import DataError
from enhancer_ray.predictor.stage import Stage
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.calibration import calibrate
from enhancer_ray.training.examples import Epoch, Examples
from enhancer_ray.training.kinds import learn
from enhancer_ray.training.worker import Worker

MIN_GROUPS = 2


@dataclass(frozen=True)
class Fit:
    stage: Stage
    history: list[Epoch]


def fit(
    recipe: Recipe, data: Dataset, stage: str, worker: Worker | None = None, seed: int = 0
) -> Fit:
    """Split the rows of `stage` into inner folds, learn a model, and calibrate it."""
    worker = worker or Worker()
    window = data.window
    in_stage = ~np.isnan(data.targets(stage))
    # Both stages get the same split, so that they can share their generators.
    folds = stratify(data.groups, data.labels, _inner_fold_count(recipe, data, stage), seed)
    folds = np.unique(folds[in_stage], return_inverse=True)[1]
    data = data.select(in_stage)
    targets = data.targets(stage)
    windows = data.sequences.windows(window)
    rows = windows.rows
    # A long sequence counts as much as a short one, however many windows it takes.
    examples = Examples(windows.codes, targets[rows], 1 / np.bincount(rows)[rows], folds[rows])
    if recipe.augment:
        from enhancer_ray.training.augment import augment

        examples = augment(examples, data.labels[rows], recipe.augment, worker, seed)

    learnt = learn(recipe.sized(gpu=worker.device != "cpu"), examples, worker, seed, stage)

    scores = windows.mean(learnt.held_out_scores[: len(rows)])
    held_out = ~np.isnan(scores)
    calibration = calibrate(scores[held_out], targets[held_out], float(targets.mean()))
    return Fit(Stage(learnt.model, calibration), learnt.history)


def _inner_fold_count(recipe: Recipe, data: Dataset, stage: str) -> int:
    targets = data.targets(stage)
    groups = min(len(np.unique(data.groups[targets == target])) for target in (0, 1))
    if groups < MIN_GROUPS:
        raise DataError(
            f"{data.name}: the {stage} stage needs {MIN_GROUPS} unrelated groups of each class to "
            f"train on, and one class has {groups} ({data.describe()}); add data, "
            "or leave it out with --set stages=..."
        )
    return min(recipe.inner_folds, groups)
