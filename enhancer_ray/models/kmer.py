"""A linear model of k-mers and gapped k-mers, folded into one look-up table."""

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, kmers
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.settings.kmer import KmerRecipe

_BATCH_BASES = 1 << 18  # Small enough for the intermediate arrays to stay in cache.


class KmerModel:
    """A window's score is the sum of `table` over its k-mers of length `recipe.span`.

    The table is the same for both strands and averages zero over the training DNA, so a k-mer that
    is skipped for an unknown base counts as a typical one.
    """

    def __init__(self, recipe: KmerRecipe, table: NDArray[np.float32]) -> None:
        self.recipe = recipe
        self._table = np.append(table.reshape(4**recipe.span), 0).astype(np.float32)

    def score(self, codes: Codes) -> NDArray[np.float64]:
        return _sum_over_kmers(self._table, self.recipe.span, codes)

    def arrays(self) -> Arrays:
        return {"table": self._table[:-1]}


class KmerPair:
    """Two models of one span, as the parts of a complex table: one look-up serves both."""

    def __init__(self, first: KmerModel, second: KmerModel) -> None:
        self._span = first.recipe.span
        self._table = np.column_stack([first._table, second._table]).view(np.complex64).ravel()

    def score(self, codes: Codes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        sums = _sum_over_kmers(self._table, self._span, codes)
        return sums.real, sums.imag


def _sum_over_kmers(table: np.ndarray, span: int, codes: Codes) -> np.ndarray:
    sums = np.empty(len(codes), np.promote_types(table.dtype, np.float64))
    step = max(1, _BATCH_BASES // codes.shape[1])
    for start in range(0, len(codes), step):
        # No number is out of range, and `wrap` is the quickest way to say so.
        weights = table.take(kmers(codes[start : start + step], span), mode="wrap")
        np.einsum("ij->i", weights, dtype=sums.dtype, out=sums[start : start + step])
    return sums
