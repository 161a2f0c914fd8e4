"""A torch network as a `Model`, and DNA operations on tensors."""

from collections.abc import Callable
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from enhancer_ray.dna import UNKNOWN, Codes
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.device import Acceleration
from enhancer_ray.models.weights import weights_of, with_weights
from enhancer_ray.settings.recipe import NeuralRecipe

_BATCH_BASES = 1 << 16
_CACHED_BASES = 1 << 13
"""For a CPU, when the network's layers pass whole batches to each other."""


def other_strand(codes: Tensor) -> Tensor:
    return torch.where(codes == UNKNOWN, codes, 3 - codes).flip(-1)


def tokenize(codes: Tensor, k: int) -> Tensor:
    """`dna.kmers` on the device: (rows, length) codes to (rows, length - k + 1) numbers."""
    count = codes.shape[1] - k + 1
    # A digit so large for an unknown base that any k-mer with one is clamped.
    digits = codes.long().masked_fill(codes == UNKNOWN, 4**k)
    numbers = digits[:, :count]
    for shift in range(1, k):
        numbers = numbers * 4 + digits[:, shift : shift + count]
    return numbers.clamp(max=4**k)


class NeuralModel:
    """Averages over both strands a network that maps (rows, window) codes to (rows,) logits."""

    def __init__(
        self, recipe: NeuralRecipe, network: nn.Module, acceleration: Acceleration | None = None
    ) -> None:
        self.recipe = recipe
        self.network = network.eval().requires_grad_(False)
        self.device = next(network.parameters()).device
        self.acceleration = acceleration or Acceleration.suited_to(network, self.device)
        self._reads_both = getattr(network, "reads_both_strands", False)
        self._forward, self._batch_bases = self._choose_forward()

    def _choose_forward(self) -> tuple[Callable[[Tensor], Tensor], int]:
        if self.device.type != "cpu":
            return self.acceleration.apply(self.network), _BATCH_BASES
        from enhancer_ray.models.fused import fuse

        if self.acceleration == Acceleration() and (fused := fuse(self.network)):
            return fused, _BATCH_BASES
        return self.acceleration.apply(self.network), _CACHED_BASES

    @classmethod
    def restore(
        cls, recipe: NeuralRecipe, build: Callable[[], nn.Module], arrays: Arrays, device: str
    ) -> Self:
        return cls(recipe, with_weights(build, arrays, device))

    def score(self, codes: Codes) -> NDArray[np.float64]:
        return self.logits(torch.tensor(codes, device=self.device)).cpu().double().numpy()

    @torch.no_grad()
    def logits(self, codes: Tensor) -> Tensor:
        """`score` for codes that are on the device already."""
        size = max(1, self._batch_bases // codes.shape[1])
        logits = torch.empty(len(codes), device=self.device)
        for start in range(0, len(codes), size):
            batch = codes[start : start + size]
            rows = len(batch)
            if self.acceleration != Acceleration():
                # One shape means one compilation, and the same rounding whatever the batch.
                batch = F.pad(batch, (0, 0, 0, size - rows))
            strands = [batch] if self._reads_both else [batch, other_strand(batch)]
            scores = self._forward(torch.cat(strands)).view(len(strands), -1)
            logits[start : start + rows] = scores.mean(dim=0)[:rows]
        return logits

    def arrays(self) -> Arrays:
        return weights_of(self.network)
