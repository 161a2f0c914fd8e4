"""Fit one stage. All that learns happens in here, so it sees only the rows that it is given."""

from dataclasses import dataclass

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import ACTIVITY
from enhancer_ray.datasets.splits import scarcest, stratify
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.predictor.stage import Stage, summarize_negatives
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.calibration import calibrate, calibrate_activity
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
    window, is_activity = data.window, stage == ACTIVITY
    if is_activity and recipe.augment:
        raise UsageError("augment generates rows of a class, so it cannot be used with activity")
    in_stage = ~np.isnan(data.targets(stage))
    # Both stages get the same split, so that they can share their generators.
    folds = stratify(data.groups, data.strata, _inner_fold_count(recipe, data, stage), seed)
    folds = np.unique(folds[in_stage], return_inverse=True)[1]
    data = data.select(in_stage)
    targets = data.targets(stage)
    goals = (targets - targets.mean()) / (targets.std() or 1) if is_activity else targets
    windows = data.sequences.windows(window)
    rows = windows.rows
    # A long sequence counts as much as a short one, however many windows it takes.
    weights = 1 / np.bincount(rows)[rows]
    examples = Examples(
        windows.codes,
        goals[rows],
        weights,
        folds[rows],
        is_activity=is_activity,
        lower_case=data.lower_case[rows],
    )
    if recipe.augment:
        from enhancer_ray.training.augment import augment

        examples = augment(examples, data.labels[rows], recipe.augment, worker, seed)

    learnt = learn(recipe.sized(gpu=worker.device != "cpu"), examples, worker, seed, stage)

    by_window = learnt.held_out_scores[: len(rows)]
    scores = windows.mean(by_window)
    held_out = ~np.isnan(scores)
    if is_activity:
        line = calibrate_activity(scores[held_out], targets[held_out])
        return Fit(Stage(learnt.model, line), learnt.history)
    line = calibrate(scores[held_out], targets[held_out], float(targets.mean()))
    negatives = by_window[(targets[rows] == 0) & ~np.isnan(by_window)]
    return Fit(Stage(learnt.model, line, summarize_negatives(line(negatives))), learnt.history)


def _inner_fold_count(recipe: Recipe, data: Dataset, stage: str) -> int:
    groups, label = scarcest(data, stage, data.groups)
    if groups < MIN_GROUPS:
        raise DataError(
            f"{data.name}: the {stage} stage needs {MIN_GROUPS} unrelated groups of {label} rows "
            f"to train on, and there are {groups} ({data.describe()}); add data, "
            "or leave it out with --set stages=..."
        )
    return min(recipe.inner_folds, groups)
