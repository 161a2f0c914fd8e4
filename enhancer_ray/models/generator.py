"""A trained generator: sampling from it, and its file."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import torch

from enhancer_ray.datasets.labels import Label, label_named
from enhancer_ray.dna import Codes
from enhancer_ray.io.model_file import Arrays, Stored, read_stored, write_stored
from enhancer_ray.io.text import Source
from enhancer_ray.models.weights import weights_of, with_weights
from enhancer_ray.models.wgan import Generator, build_generator
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.settings.reading import MAX_WINDOW
from enhancer_ray.version import __version__

_BATCH_VALUES = 1 << 22


class SequenceGenerator:
    """Draws sequences of `window` bases that resemble those it was trained on."""

    label: Label | None = None
    """The class of those sequences, where it is known."""

    def __init__(self, recipe: GanRecipe, window: int, network: Generator) -> None:
        self.recipe, self.window = recipe, window
        self.network = network.requires_grad_(False)
        self.device = next(network.parameters()).device

    @classmethod
    def restore(cls, recipe: GanRecipe, window: int, arrays: Arrays, device: str) -> Self:
        network = with_weights(lambda: build_generator(recipe, window), arrays, device)
        return cls(recipe, window, network)

    @classmethod
    def load(cls, source: Source, device: str = "auto") -> Self:
        with read_stored(source, "generator") as stored:
            recipe, window = GanRecipe(**stored.metadata["settings"]), stored.metadata["window"]
            if not 1 <= window <= MAX_WINDOW:
                raise ValueError(f"its sequences have {window} bases")
            generator = cls.restore(recipe, window, stored.arrays, device)
            generator.label = label_named(stored.metadata["label"])
            return generator

    def save(self, target: Source) -> None:
        metadata = {
            "version": __version__,
            "label": "" if self.label is None else str(self.label),
            "window": self.window,
            "settings": self.recipe.model_dump(),
        }
        write_stored(target, "generator", Stored(metadata, self.arrays()))

    def sample(self, n: int, seed: int) -> Codes:
        """An (n, window) matrix of known bases. A larger `n` adds rows to the same first ones."""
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
        return weights_of(self.network)
