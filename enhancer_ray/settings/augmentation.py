"""Settings for adding generated rows to a fit."""

from pydantic import Field, NonNegativeInt

from enhancer_ray.settings.base import Settings
from enhancer_ray.settings.gan import GanRecipe


class Augmentation(Settings):
    rows: int = Field(20_000, ge=2, le=10_000_000)
    """Each side of a stage is topped up to half of this, real rows included."""
    weight: float = Field(1, gt=0, le=1)
    """Of a generated row in the loss; a real one has 1."""
    teacher: bool = False
    """Label generated rows with the probabilities of a `kmer` model of the real ones."""
    pretrain_epochs: NonNegativeInt = 0
    """For neural kinds: train this long on generated rows alone, then on real rows alone."""
    gan: GanRecipe = GanRecipe()
