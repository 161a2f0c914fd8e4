"""One calibrated decision of a predictor."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Windows
from enhancer_ray.models.model import Model
from enhancer_ray.settings.base import Settings

THRESHOLD = 0.5


class Calibration(Settings):
    """The straight line from a model's scores to log-odds."""

    slope: float
    intercept: float


@dataclass(frozen=True)
class Stage:
    model: Model
    calibration: Calibration
    threshold: float = THRESHOLD
    """The probability from which a sequence gets the positive label."""

    def logits(self, windows: Windows) -> NDArray[np.float64]:
        """Calibrated log-odds for each sequence; NaN where it has no window."""
        scores = windows.mean(self.model.score(windows.codes))
        return self.calibration.slope * scores + self.calibration.intercept


def probability(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(logits / 2)
