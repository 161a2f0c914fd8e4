"""Settings of the `cnn` kind."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, field_validator

from enhancer_ray.settings.base import Share
from enhancer_ray.settings.recipe import NeuralRecipe

_CPU = {"motifs": 32, "width": 32, "depth": 1}
_GPU = {"motifs": 128, "width": 64, "depth": 3}


class CnnRecipe(NeuralRecipe):
    """Motif filters, then convolutions over their matches. The defaults are the `cpu` preset."""

    kind: Literal["cnn"] = "cnn"
    motifs: int = Field(_CPU["motifs"], ge=1, le=2048)
    """The filters of the first layer. Each reads both strands."""
    motif_length: int = Field(13, ge=7, le=51)
    pool: int = Field(9, ge=1, le=99)
    """Matches are added up in bins of this many bases."""
    width: int = Field(_CPU["width"], ge=1, le=2048)
    """The channels of the later layers."""
    depth: int = Field(_CPU["depth"], ge=0, le=12)
    """Residual convolutions over the bins. Each reaches twice as far as the one before."""
    sparsity: NonNegativeFloat = 12
    """The strength of a prior that keeps each motif to the few positions that it needs."""
    shift: NonNegativeInt = 20
    """In training, each row is rotated by up to this many bases."""
    oriented: bool = False
    """Learn how much more one end counts than the other, and score only the strand as given."""
    dropout: Share = 0.1
    inner_folds: int = Field(12, ge=2)
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.3
    averaging: Share = 0.998
    flip_strands: bool = False

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"cpu": _CPU, "gpu": _GPU}

    @field_validator("motif_length", "pool")
    @classmethod
    def _check_odd(cls, value: int) -> int:
        if value % 2 == 0:
            raise ValueError(f"must be odd, so that both strands are read alike, not {value}")
        return value
