"""Settings of the `transformer` kind."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from enhancer_ray.settings.base import Share
from enhancer_ray.settings.recipe import NeuralRecipe

_CPU = {"width": 32, "depth": 2, "heads": 2, "pool": 8}
_GPU = {"width": 64, "depth": 4, "heads": 4, "pool": 4}


class TransformerRecipe(NeuralRecipe):
    """A Transformer encoder over overlapping k-mers. The defaults are the `cpu` preset."""

    kind: Literal["transformer"] = "transformer"
    k: int = Field(5, ge=1, le=8)
    width: PositiveInt = _CPU["width"]
    """The hidden size."""
    depth: PositiveInt = _CPU["depth"]
    heads: PositiveInt = _CPU["heads"]
    pool: PositiveInt = _CPU["pool"]
    """Neighbouring k-mers averaged into one token. Attention costs `pool**2` times less."""
    expansion: PositiveInt = 2
    """The width of the feed-forward layers, as a multiple of `width`."""
    dropout: Share = 0.3
    embedding: Literal["nested", "plain"] = "nested"
    """`nested` adds up a vector for each prefix of a k-mer, so that similar k-mers learn from each
    other, and learns the positions. `plain` has a vector a k-mer, and sinusoidal positions."""
    norm: Literal["pre", "post"] = "pre"
    head: Literal["mean", "flatten"] = "mean"

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "cpu": _CPU,
        "gpu": _GPU,
        "paper": {
            "k": 5,
            "width": 512,
            "depth": 6,
            "heads": 8,
            "pool": 1,
            "expansion": 4,
            "dropout": 0.2,
            "embedding": "plain",
            "norm": "post",
            "head": "flatten",
            "optimizer": "adam",
            "learning_rate": 1e-4,
            "weight_decay": 0.01,
            "batch_size": 128,
            "epochs": 100,
            "patience": 7,
            "averaging": 0.0,
            "flip_strands": False,
        },
    }

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads, {self.heads}")
        return self
