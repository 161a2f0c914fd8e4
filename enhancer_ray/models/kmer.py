"""A linear model of k-mers and gapped k-mers, folded into one look-up table."""

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, kmers
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.settings.kmer import KmerRecipe

_BATCH_BASES = 1 << 16  # Small enough for every intermediate array to stay in cache.


class KmerModel:
    """A window's score is the sum of `table` over its k-mers of length `recipe.span`.

    The table is the same for both strands and averages zero over the training DNA, so a k-mer that
    is skipped for an unknown base counts as a typical one.
    """

    def __init__(self, recipe: KmerRecipe, table: NDArray[np.float32]) -> None:
        self.recipe = recipe
        self._table = np.append(table.reshape(4**recipe.span), np.float32(0))

    def score(self, codes: Codes) -> NDArray[np.float64]:
        scores = np.empty(len(codes))
        step = max(1, _BATCH_BASES // codes.shape[1])
        for start in range(0, len(codes), step):
            weights = self._table.take(kmers(codes[start : start + step], self.recipe.span))
            weights.sum(axis=1, dtype=np.float64, out=scores[start : start + step])
        return scores

    def arrays(self) -> Arrays:
        return {"table": self._table[:-1]}
