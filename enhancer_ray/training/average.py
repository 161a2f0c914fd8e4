"""Fit several kinds on the same examples, and average them."""

from collections.abc import Callable

import numpy as np

from enhancer_ray.models.average import weighted_sum
from enhancer_ray.settings.average import AverageRecipe
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.calibration import calibrate, calibrate_activity
from enhancer_ray.training.examples import Examples, Learnt
from enhancer_ray.training.worker import Worker

Learner = Callable[[Recipe, Examples, Worker, int, str], Learnt]


def learn_average(
    learn: Learner, recipe: AverageRecipe, examples: Examples, worker: Worker, seed: int, task: str
) -> Learnt:
    """Each member is calibrated first, so that one that learnt little has little say."""
    fits, weights = [], []
    seeds = np.random.default_rng(seed).integers(2**31, size=len(recipe.members)).tolist()
    for number, (member, own_seed) in enumerate(zip(recipe.members, seeds, strict=True), 1):
        member = member.model_copy(update={"augment": recipe.augment})
        fits.append(learn(member, examples, worker, own_seed, f"{task} {number} {member.kind}"))
        held_out = ~np.isnan(fits[-1].held_out_scores)
        scores, targets = fits[-1].held_out_scores[held_out], examples.targets[held_out]
        if examples.is_activity:
            line = calibrate_activity(scores, targets)
        else:
            line = calibrate(scores, targets, float(targets.mean()))
        weights.append(line.slope / len(recipe.members))
    return Learnt(
        weighted_sum([fit.model for fit in fits], weights),
        np.array(weights) @ np.array([fit.held_out_scores for fit in fits]),
        max((fit.history for fit in fits), key=len),
    )
