"""What a kind of model is given to learn from, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes
from enhancer_ray.models.model import Model

ALWAYS_TRAIN = -1


@dataclass(frozen=True)
class Examples:
    """The windows of one stage's training rows."""

    codes: Codes
    """Shape (examples, window)."""
    targets: NDArray[np.float64]
    """1 is positive and 0 negative, with a teacher's labels between; or standardised activity."""
    weights: NDArray[np.float64]
    folds: NDArray[np.intp]
    """Inner folds, from 0, that keep related rows together; or `ALWAYS_TRAIN`."""
    generated: int = 0
    """How many of the examples, at the end, are generated. None of them is ever held out."""
    is_activity: bool = False
    lower_case: NDArray[np.float64] | float = 0
    """The soft-masked share of each example's row. It may be learnt, but no model can read it."""

    @property
    def window(self) -> int:
        return self.codes.shape[1]

    def inner_folds(self) -> list[NDArray[np.bool_]]:
        """A mask for each fold that may be held out. A kind that needs only one takes the first."""
        # Generators have seen every fold but the first.
        count = 1 if self.generated else self.folds.max() + 1
        return [self.folds == fold for fold in range(count)]


class Epoch(NamedTuple):
    training_loss: float
    validation_loss: float


@dataclass(frozen=True)
class Learnt:
    model: Model
    held_out_scores: NDArray[np.float64]
    """For calibration: each example's score from a fit that left it out, or NaN if none did."""
    history: list[Epoch] = field(default_factory=list)
