"""Turning scores into probabilities, or into activity."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from enhancer_ray.predictor.stage import Calibration

_MIN_SLOPE = 1e-3


def calibrate_activity(scores: NDArray[np.float64], targets: NDArray[np.float64]) -> Calibration:
    """The least-squares line through held-out scores, kept rising as in `calibrate`."""
    centred, scale = scores - scores.mean(), scores.std() or 1.0
    slope = max((centred * targets).mean() / scale, _MIN_SLOPE * targets.std()) / scale
    return Calibration(slope=slope, intercept=targets.mean() - slope * scores.mean())


def calibrate(
    scores: NDArray[np.float64], targets: NDArray[np.float64], prevalence: float
) -> Calibration:
    """Platt scaling on held-out scores, for data in which `prevalence` of the rows are positive.

    Platt's softened targets keep the slope finite when the classes separate. The slope stays
    positive, so a model that learnt nothing gives the prevalence instead of a reversed ranking.
    """
    positives, negatives = targets.sum(), (1 - targets).sum()
    soft = np.where(targets == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    # One inner fold can hold another mix of classes than the whole.
    weights = np.where(
        targets == 1, prevalence / max(positives, 1), (1 - prevalence) / max(negatives, 1)
    )
    centre, scale = scores.mean(), scores.std() or 1.0
    design = np.stack([(scores - centre) / scale, np.ones(len(scores))], axis=1)

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ line
        loss = weights @ (np.logaddexp(0, logits) - soft * logits)
        return loss, (weights * (expit(logits) - soft)) @ design

    bounds = [(_MIN_SLOPE, None), (None, None)]
    slope, intercept = minimize(loss_and_gradient, [1, 0], jac=True, bounds=bounds, tol=1e-12).x
    return Calibration(slope=slope / scale, intercept=intercept - slope * centre / scale)
