"""Settings of the `kmer` kind."""

from typing import Literal

from pydantic import Field, PositiveFloat

from enhancer_ray.dna import MAX_K
from enhancer_ray.settings.recipe import Recipe


class KmerRecipe(Recipe):
    """Ridge regression on every k-mer and gapped k-mer that fits in `span` bases."""

    kind: Literal["kmer"] = "kmer"
    span: int = Field(9, ge=1, le=MAX_K)
    """The longest pattern, gaps included. The model is a table of `4**span` numbers."""
    base_weight: float = Field(0.28, gt=0, le=1)
    """Each further base of a pattern multiplies the prior variance of its weight by this."""
    gap_weight: float = Field(0.6, ge=0, le=1)
    """Each gap inside a pattern does likewise; 0 leaves contiguous k-mers only."""
    repeats: float = Field(0, ge=0, le=10)
    """Also learn from soft-masking: a target is lowered by this times the lower-case share."""
    composition: float = Field(0, ge=0, le=100)
    """The weight of a non-linear term in dinucleotide composition, which no table can hold."""
    penalty: PositiveFloat | None = None
    """The ridge penalty. By default the inner folds choose it."""
