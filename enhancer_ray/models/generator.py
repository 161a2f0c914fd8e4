"""A trained generator: sampling from it, and its file."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch

from enhancer_ray.dna import Codes
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.device import find_device, seeded
from enhancer_ray.models.wgan import Generator, build_generator
from enhancer_ray.settings.gan import GanRecipe

_BATCH_VALUES = 1 << 22


class SequenceGenerator:
    """Draws sequences of `window` bases that resemble those it was trained on."""

    def __init__(self, recipe: GanRecipe, window: int, network: Generator) -> None:
        self.recipe, self.window = recipe, window
        self.network = network.requires_grad_(False)
        self.device = next(network.parameters()).device

    @classmethod
    def restore(cls, recipe: GanRecipe, window: int, arrays: Arrays, device: str) -> Self:
        with seeded(0, torch.device("cpu")):
            network = build_generator(recipe, window)
        try:
            network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError:
            raise ValueError("its weights do not fit its settings") from None
        return cls(recipe, window, network.to(find_device(device)))

    def sample(self, n: int, seed: int) -> Codes:
        """An (n, window) matrix of known bases."""
        return np.concatenate([np.empty((0, self.window), np.uint8), *self.batches(n, seed)])

    def batches(self, n: int, seed: int) -> Iterator[Codes]:
        """The rows of `sample`, a bounded number at a time."""
        rng = np.random.default_rng(seed)
        size = max(1, _BATCH_VALUES // (self.window * max(self.recipe.width, 16)))
        for start in range(0, n, size):
            noise = rng.random((min(size, n - start), self.network.noise_size), np.float32)
            symbols = self.network(torch.from_numpy(noise).to(self.device))
            # The paper discards a row that holds padding. Taking the best base always ends.
            yield symbols[..., :4].argmax(dim=2).to(torch.uint8).cpu().numpy()

    def arrays(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
