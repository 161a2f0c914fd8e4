"""A Gaussian kernel on dinucleotide composition, in low rank by Nystrom's method."""

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes
from enhancer_ray.models.composition import Landmarks, batches, profiles

_LANDMARKS = 128
_JITTER = 1e-6


class CompositionKernel:
    """An operator like `kmer.Kernel`, whose diagonal is about `weight`."""

    def __init__(self, codes: Codes, weight: float) -> None:
        chosen = codes[np.linspace(0, len(codes) - 1, _LANDMARKS).astype(int)]
        points = profiles(chosen)
        typical = np.median(2 - 2 * points @ points.T)
        self.landmarks = Landmarks(points, np.array(2 * typical + _JITTER))
        values, vectors = np.linalg.eigh(self.landmarks.likeness(chosen))
        self._basis = vectors * np.sqrt(weight / (values.clip(0) + _JITTER))
        features = np.concatenate(
            [self.landmarks.likeness(batch) @ self._basis for batch in batches(codes)],
            dtype=np.float32,
        )
        self._mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._features = features - self._mean

    def coefficients(self, duals: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of the landmarks, in the model that weights each window by its dual coefficient."""
        return self._basis @ (duals.astype(np.float32) @ self._features)

    def offset(self, duals: NDArray[np.float64]) -> float:
        """That model's mean score, which the operator leaves out."""
        return float(self._mean @ (duals.astype(np.float32) @ self._features))

    def __matmul__(self, duals: NDArray[np.float64]) -> NDArray[np.float32]:
        return self._features @ (duals.astype(np.float32) @ self._features)
