"""Settings of the WGAN-GP that generates the sequences of one class."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from enhancer_ray.settings.base import Settings, Share


class GanRecipe(Settings):
    """How to train one generator."""

    network: Literal["markov", "residual"] = "markov"
    """`markov` draws each base given those before it. `residual` is the paper's network."""
    width: int = Field(16, ge=1, le=1024)
    """The channels of both the generator and the critic."""
    order: int = Field(4, ge=1, le=8)
    """How many bases back the `markov` generator looks."""
    steps: PositiveInt = 600
    """The most updates of the generator."""
    critic_steps: int = Field(2, ge=1, le=100)
    """Updates of the critic before each one of the generator."""
    batch_size: int = Field(32, ge=1, le=4096)
    """Rows an update, over all workers together."""
    learning_rate: PositiveFloat = 2e-3
    critic_learning_rate: PositiveFloat = 5e-3
    penalty: PositiveFloat = 1
    """The weight of the gradient penalty."""
    averaging: Share = 0.98
    """The decay of the moving average of weights that is checked and kept; 0 turns it off."""
    check_every: PositiveInt = 25
    """Steps between comparisons of samples with the training rows. The closest check is kept."""
    burn_in: Share = 0.0
    """The share of `steps`, from the start, in which nothing is checked."""
    keep_by: Literal["fidelity", "bases"] = "fidelity"
    """`bases` compares base composition alone; `fidelity` adds dinucleotides, CpG and GC spread."""
    good_enough: NonNegativeFloat = 0.5
    """Stop at a misfit below this. At 1 the fidelity targets are just met; 0 never stops early."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "network": "residual",
            "width": 256,
            "steps": 18_400,
            "critic_steps": 10,
            "batch_size": 8,
            "learning_rate": 1e-4,
            "critic_learning_rate": 1e-4,
            "penalty": 10,
            "averaging": 0.0,
            "check_every": 920,
            "burn_in": 0.3,
            "keep_by": "bases",
            "good_enough": 0.0,
        },
    }
