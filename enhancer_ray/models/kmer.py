"""A linear model of k-mers and gapped k-mers, folded into one look-up table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, kmers
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.settings.kmer import KmerRecipe

_BATCH_BASES = 1 << 17  # Small enough for the intermediate arrays to stay in cache.


class KmerModel:
    """A window's score is the sum of `table` over its k-mers of length `recipe.span`.

    The table is the same for both strands and averages zero over the training DNA, so a k-mer that
    is skipped for an unknown base counts as a typical one.
    """

    def __init__(self, recipe: KmerRecipe, table: NDArray[np.float32]) -> None:
        self.recipe = recipe
        self._table = np.append(table.reshape(4**recipe.span), np.float32(0))

    def score(self, codes: Codes) -> NDArray[np.float64]:
        return score_together([self], codes)[0]

    def arrays(self) -> Arrays:
        return {"table": self._table[:-1]}


def score_together(models: Sequence[KmerModel], codes: Codes) -> NDArray[np.float64]:
    """The scores of each model, as (models, rows), numbering the k-mers only once."""
    scores = np.empty((len(models), len(codes)))
    spans = {model.recipe.span for model in models}
    step = max(1, _BATCH_BASES // codes.shape[1])
    for start in range(0, len(codes), step):
        part = slice(start, start + step)
        numbers = {span: kmers(codes[part], span).astype(np.intp) for span in spans}
        for model, sums in zip(models, scores, strict=True):
            # No number is out of range, and `wrap` is the quickest way to say so.
            weights = model._table.take(numbers[model.recipe.span], mode="wrap")
            np.einsum("ij->i", weights, dtype=np.float64, out=sums[part])
    return scores
