"""Ridge regression on all gapped k-mers, without ever listing them.

Any weighted sum of patterns up to `span` bases long is a table over the `4**span` k-mers. In the
Walsh-Hadamard basis each entry of that table belongs to exactly one pattern of bases and gaps, so
a separate penalty for each pattern is a diagonal matrix there. One product with the kernel is then
a count of k-mers, two fast transforms and a look-up, and takes time linear in the bases.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import hadamard

from enhancer_ray.dna import Codes, kmers, reverse_kmers
from enhancer_ray.models.composition import KmerAndComposition
from enhancer_ray.models.kmer import KmerModel
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.training.composition import CompositionKernel
from enhancer_ray.training.examples import Examples, Learnt

PENALTIES = np.geomspace(0.25, 4096, 29)
"""Relative to a kernel whose diagonal is about 1."""

_ENOUGH_HELD_OUT = 5000
"""Examples on each side of the mean target. More would hardly move the penalty or calibration."""
_MAX_STEPS = 100
_TOLERANCE = 1e-2


def learn_kmer(recipe: KmerRecipe, examples: Examples) -> Learnt:
    """Choose the penalty whose held-out scores correlate best with the targets, and refit."""
    kernel = Kernel(recipe, examples.codes)
    curve = CompositionKernel(examples.codes, recipe.composition) if recipe.composition else None
    goals = examples.targets - recipe.repeats * examples.lower_case

    def product(duals: NDArray[np.float64]) -> NDArray[np.float32]:
        return kernel @ duals + curve @ duals if curve else kernel @ duals

    penalties = PENALTIES if recipe.penalty is None else np.array([recipe.penalty])
    scores = np.full((len(penalties), len(examples.targets)), np.nan)
    is_high = examples.targets > examples.targets.mean()
    for held_out in examples.inner_folds():
        weights = np.where(held_out, 0, examples.weights)
        # A penalty in proportion to the rows keeps these scores on the final model's scale.
        scaled = penalties * weights.sum() / examples.weights.sum()
        scores[:, held_out] = ridge_path(product, goals, weights, scaled).at(held_out)
        scored = ~np.isnan(scores[0])
        if np.bincount(is_high[scored], minlength=2).min() >= _ENOUGH_HELD_OUT:
            break

    centred = scores[:, scored] - scores[:, scored].mean(axis=1, keepdims=True)
    fit = centred @ examples.targets[scored] / (np.linalg.norm(centred, axis=1) + 1e-30)
    best = int(fit.argmax())

    (duals,) = ridge_path(product, goals, examples.weights, penalties[[best]]).duals()
    chosen = recipe.model_copy(update={"penalty": float(penalties[best])})
    table = KmerModel(chosen, kernel.table(duals))
    if curve is None:
        return Learnt(table, scores[best])
    model = KmerAndComposition(table, curve.landmarks, curve.coefficients(duals))
    return Learnt(model, scores[best] + curve.offset(duals))


class Kernel:
    """The inner products between the pattern counts of some windows, as an operator."""

    def __init__(self, recipe: KmerRecipe, codes: Codes) -> None:
        numbers = kmers(codes, recipe.span)
        known = numbers < 4**recipe.span
        index_type = sparse.get_index_dtype(maxval=numbers.size)
        starts = np.concatenate([[0], known.sum(axis=1).cumsum()]).astype(index_type)
        self._counts = sparse.csr_array(
            (np.ones(starts[-1], np.float32), numbers[known].astype(index_type), starts),
            shape=(len(codes), 4**recipe.span),
        )
        self._reverse = reverse_kmers(recipe.span)
        frequencies = self._both_strands(np.ones(len(codes)))
        self._frequencies = frequencies / frequencies.sum()
        variances = pattern_variances(recipe)
        self._variances = (variances / variances.mean() / numbers.shape[1]).astype(np.float32)
        self._factors = [
            (hadamard(4**bases) / 2**bases).astype(np.float32)
            for bases in np.bincount(np.arange(recipe.span) // 3)
        ]

    def table(self, duals: NDArray[np.float64]) -> NDArray[np.float32]:
        """The look-up table of the model that weights each window by its dual coefficient."""
        counts = self._both_strands(duals)
        counts -= counts.sum() * self._frequencies
        table = self._transform(self._variances * self._transform(counts))
        table = (table + table[self._reverse]) / 2  # Exactly symmetric, despite rounding.
        return table - table @ self._frequencies

    def __matmul__(self, duals: NDArray[np.float64]) -> NDArray[np.float32]:
        return self._counts @ self.table(duals)

    def _both_strands(self, weights: NDArray[np.float64]) -> NDArray[np.float32]:
        counts = self._counts.T @ weights.astype(np.float32)
        return counts + counts[self._reverse]

    def _transform(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """The Walsh-Hadamard transform, three bases at a time. It is its own inverse."""
        for factor in self._factors:
            table = table.reshape(len(factor), -1).T @ factor
        return table.ravel()


def pattern_variances(recipe: KmerRecipe) -> NDArray[np.float64]:
    """The prior variance of each Walsh-Hadamard coefficient of the table.

    The base-4 digits of a coefficient's index that are not zero mark the bases of its pattern.
    """
    by_mask = np.zeros(2**recipe.span)
    for mask in range(1, len(by_mask)):
        bases, length = mask.bit_count(), len(f"{mask:b}".strip("0"))
        placements = recipe.span - length + 1
        by_mask[mask] = recipe.base_weight**bases * recipe.gap_weight ** (length - bases)
        by_mask[mask] /= placements
    return by_mask.reshape((2,) * recipe.span)[np.ix_(*[[0, 1, 1, 1]] * recipe.span)].ravel()


@dataclass(frozen=True)
class RidgePath:
    """Ridge solutions for several penalties, as mixtures of a few basis vectors."""

    mixtures: NDArray[np.float64]
    """Shape (penalties, steps)."""
    basis: NDArray[np.float64]
    """Shape (steps, rows): dual coefficients."""
    images: NDArray[np.float32]
    """Shape (steps, rows): the scores that each basis vector gives."""

    def duals(self) -> NDArray[np.float64]:
        return self.mixtures @ self.basis

    def at(self, rows: NDArray[np.bool_]) -> NDArray[np.float64]:
        return self.mixtures @ self.images[:, rows]


def ridge_path(
    product: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
) -> RidgePath:
    """Solve weighted ridge regression with an intercept for every penalty at once, by Lanczos.

    `product` multiplies by the kernel matrix. A row of weight zero is held out: it is scored, but
    has no part in the solution.
    """
    root = np.sqrt(weights)
    steps = min(_MAX_STEPS, int(np.count_nonzero(weights)))
    basis, images = np.zeros((steps, len(root))), np.zeros((steps, len(root)), np.float32)
    projected = np.zeros((steps, steps))
    residual = root * (targets - np.average(targets, weights=weights))
    length = first_length = np.linalg.norm(residual) or 1.0
    for size in range(1, steps + 1):
        basis[size - 1] = residual / length
        images[size - 1] = image = product(root * basis[size - 1])
        residual = root * (image - np.average(image, weights=weights))
        projected[size - 1, :size] = overlaps = basis[:size] @ residual
        residual -= overlaps @ basis[:size]
        length = np.linalg.norm(residual)
        values, vectors = np.linalg.eigh(projected[:size, :size], UPLO="L")
        mixtures = vectors[0] / (values + penalties[:, None]) @ vectors.T
        if length * np.abs(mixtures[:, -1]).max() < _TOLERANCE:
            break
    return RidgePath(first_length * mixtures, root * basis[:size], images[:size])
