"""A k-mer table, plus a smooth function of a whole window's dinucleotide composition.

A table that is the same for both strands cannot tell a window that is rich in A from one with as
much A as T. Many repeats are skewed in that way.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, kmers, reverse_kmers
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.kmer import KmerModel
from enhancer_ray.settings.kmer import KmerRecipe

_BATCH_BASES = 1 << 17


def profiles(codes: Codes) -> NDArray[np.float64]:
    """Shape (rows, 16): the root of each dinucleotide's share, which evens out their noise."""
    numbers = kmers(codes, 2) + 17 * np.arange(len(codes))[:, None]
    counts = np.bincount(numbers.ravel(), minlength=17 * len(codes)).reshape(-1, 17)[:, :16] + 0.5
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Landmarks:
    points: NDArray[np.float64]
    """Some `profiles`."""
    reach: NDArray[np.float64]
    """The squared distance at which likeness falls to 1/e."""

    def likeness(self, codes: Codes) -> NDArray[np.float64]:
        """Shape (rows, points): a Gaussian kernel, averaged over the two strands."""
        own = profiles(codes)  # Of unit length, so a squared distance is 2 - 2 cos.
        strands = np.stack([own, own[:, reverse_kmers(2)]])
        return np.exp(2 * (strands @ self.points.T - 1) / self.reach).mean(axis=0)


@dataclass(frozen=True)
class KmerAndComposition:
    table: KmerModel
    landmarks: Landmarks
    coefficients: NDArray[np.float64]

    @property
    def recipe(self) -> KmerRecipe:
        return self.table.recipe

    @classmethod
    def restore(cls, recipe: KmerRecipe, arrays: Arrays) -> "KmerAndComposition":
        landmarks = Landmarks(arrays["points"].reshape(-1, 16), arrays["reach"])
        coefficients = arrays["coefficients"].reshape(len(landmarks.points))
        return cls(KmerModel(recipe, arrays["table"]), landmarks, coefficients)

    def score(self, codes: Codes) -> NDArray[np.float64]:
        parts = [self.landmarks.likeness(batch) @ self.coefficients for batch in batches(codes)]
        return self.table.score(codes) + np.concatenate(parts)

    def arrays(self) -> Arrays:
        return {**self.table.arrays(), **vars(self.landmarks), "coefficients": self.coefficients}


def batches(codes: Codes) -> list[Codes]:
    return np.array_split(codes, codes.size // _BATCH_BASES + 1)
