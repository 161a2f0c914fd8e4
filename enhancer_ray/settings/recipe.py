"""The settings that kinds of model have in common."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from enhancer_ray.settings.augmentation import Augmentation
from enhancer_ray.settings.base import Settings, Share


class Recipe(Settings):
    """How to fit one stage."""

    kind: str
    inner_folds: int = Field(5, ge=2)
    """The training rows are split this many ways to tune, stop and calibrate the fit."""
    augment: Augmentation | None = None
    """Add generated rows. `true` takes the defaults."""

    @field_validator("augment", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _check_pretraining(self) -> Self:
        if self.augment and self.augment.pretrain_epochs and not self.neural:
            raise ValueError("augment.pretrain_epochs needs a neural kind")
        return self

    @property
    def neural(self) -> bool:
        """Whether the model scores with torch."""
        return False

    @property
    def uses_torch(self) -> bool:
        """Whether fitting gains from GPUs and from Ray Train's workers."""
        return self.neural or self.augment is not None

    def sized(self, gpu: bool) -> Self:
        """On a GPU, fill the settings that the user left open from the `gpu` preset."""
        preset = self.presets.get("gpu", {}) if gpu else {}
        return self.model_validate({**preset, **self.model_dump(exclude_unset=True)})


class NeuralRecipe(Recipe):
    """The settings of the training loop, which every neural kind shares."""

    inner_folds: int = Field(8, ge=2)
    """One of these folds decides when to stop, and calibrates the result."""
    epochs: PositiveInt = 30
    patience: PositiveInt = 4
    """Stop after this many epochs without a lower validation loss, and keep the best weights."""
    batch_size: PositiveInt = 64
    """Rows a step, over all workers together."""
    optimizer: Literal["adamw", "adam"] = "adamw"
    """`adam` adds weight decay to the gradient as an L2 term; `adamw` decouples it."""
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.01
    """Applies to matrices, not to biases or norms."""
    averaging: Share = 0.97
    """The decay of the moving average of weights that is validated and kept; 0 turns it off."""
    flip_strands: bool = True
    """Train on a random strand of each row."""

    @property
    def neural(self) -> bool:
        return True
