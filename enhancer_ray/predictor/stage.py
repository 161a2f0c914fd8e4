"""One calibrated decision, or one measured quantity, of a predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, Windows
from enhancer_ray.io.model_file import Stored
from enhancer_ray.models.average import weighted_sum
from enhancer_ray.models.kmer import KmerModel
from enhancer_ray.models.model import Model, restore
from enhancer_ray.settings.base import Settings
from enhancer_ray.settings.kinds import parse_recipe

THRESHOLD = 0.5
_MAX_NEGATIVES = 100_000


class Calibration(Settings):
    """The straight line from a model's scores to log-odds, or to activity."""

    slope: float
    intercept: float

    def __call__(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.slope * scores + self.intercept


class Lookup(NamedTuple):
    """A stage that scores a window as `intercept + weights[kmers(codes, span)].sum()`."""

    span: int
    weights: NDArray[np.float32]
    """One for each k-mer, then 0 for those with an unknown base."""
    intercept: float


@dataclass(frozen=True, eq=False)
class Stage:
    model: Model
    calibration: Calibration
    negatives: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The sorted log-odds of negative windows, each from a fit that left it out."""
    threshold: float = THRESHOLD
    """The probability from which a sequence gets the positive label."""

    def score(self, codes: Codes) -> NDArray[np.float64]:
        """Log-odds, or activity, for each row of a (rows, window) matrix."""
        return self.calibration(self.model.score(codes))

    def logits(self, windows: Windows) -> NDArray[np.float64]:
        """Log-odds, or activity, for each sequence; NaN where it has no window."""
        return windows.mean(self.score(windows.codes))

    @cached_property
    def table(self) -> Lookup | None:
        """The exact short cut of a `kmer` model."""
        if not isinstance(self.model, KmerModel):
            return None
        weights = np.pad(self.model.arrays()["table"], (0, 1)) * np.float32(self.calibration.slope)
        return Lookup(self.model.recipe.span, weights, self.calibration.intercept)

    def describe(self) -> dict[str, object]:
        return {
            "settings": self.model.recipe.model_dump(mode="json"),
            "calibration": self.calibration.model_dump(),
            "threshold": self.threshold,
        }

    def stored(self) -> Stored:
        """Plain values, for a file or for a machine that may lack this one's GPU."""
        negatives = self.negatives.astype(np.float32)
        return Stored(self.describe(), {**self.model.arrays(), "negatives": negatives})

    @classmethod
    def restore(cls, stored: Stored, window: int, device: str) -> Self:
        entry, arrays = stored.metadata, dict(stored.arrays)
        negatives = arrays.pop("negatives", np.empty(0)).astype(np.float64)
        model = restore(parse_recipe(entry["settings"]), window, arrays, device)
        return cls(model, Calibration(**entry["calibration"]), negatives, float(entry["threshold"]))


def average(stages: Sequence[Stage]) -> Stage:
    """The mean of the stages' log-odds, or activities."""
    slopes = [stage.calibration.slope / len(stages) for stage in stages]
    intercept = float(np.mean([stage.calibration.intercept for stage in stages]))
    return Stage(
        weighted_sum([stage.model for stage in stages], slopes),
        Calibration(slope=1, intercept=intercept),
        summarize_negatives(np.concatenate([stage.negatives for stage in stages])),
    )


def summarize_negatives(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    """`Stage.negatives` from held-out log-odds: all of them, or evenly spaced quantiles."""
    ranks = np.linspace(0, len(logits) - 1, min(len(logits), _MAX_NEGATIVES)).round().astype(int)
    return np.sort(logits)[ranks].astype(np.float32).astype(np.float64)  # As a file holds them.


def probability(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    return 0.5 + 0.5 * np.tanh(logits / 2)
