"""What every kind of model does, and how a stored one comes back."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes
from enhancer_ray.io.model_file import Arrays, under
from enhancer_ray.settings.average import AverageRecipe
from enhancer_ray.settings.bilstm import BiLstmRecipe
from enhancer_ray.settings.cnn import CnnRecipe
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.settings.transformer import TransformerRecipe


class Model(Protocol):
    @property
    def recipe(self) -> Recipe: ...

    def score(self, codes: Codes) -> NDArray[np.float64]:
        """One score for each row of `codes`, of shape (rows, window), with bounded memory.

        Higher means enhancer, strong or more active. A row's score depends on no other row, and
        ignores the k-mers that hold an unknown base. Only an `oriented` cnn tells strands apart.
        """

    def arrays(self) -> Arrays:
        """All that `restore` needs besides the recipe and the window."""


def restore(recipe: Recipe, window: int, arrays: Arrays, device: str) -> Model:
    """Rebuild a model, importing only what its kind needs."""
    match recipe:
        case KmerRecipe() if recipe.composition:
            from enhancer_ray.models.composition import KmerAndComposition

            return KmerAndComposition.restore(recipe, arrays)
        case KmerRecipe():
            from enhancer_ray.models.kmer import KmerModel

            return KmerModel(recipe, arrays["table"])
        case CnnRecipe():
            from enhancer_ray.models.cnn import Cnn
            from enhancer_ray.models.neural import NeuralModel

            return NeuralModel.restore(recipe, lambda: Cnn(recipe), arrays, device)
        case TransformerRecipe():
            from enhancer_ray.models.neural import NeuralModel
            from enhancer_ray.models.transformer import Transformer

            return NeuralModel.restore(recipe, lambda: Transformer(recipe, window), arrays, device)
        case DaccForestRecipe():
            from enhancer_ray.models.forest import DaccForest

            return DaccForest.restore(recipe, arrays)
        case BiLstmRecipe():
            from enhancer_ray.models.bilstm import BiLstm
            from enhancer_ray.models.neural import NeuralModel

            return NeuralModel.restore(recipe, lambda: BiLstm(recipe), arrays, device)
        case AverageRecipe():
            from enhancer_ray.models.average import Average

            members = [
                restore(member, window, under(arrays, str(number)), device)
                for number, member in enumerate(recipe.members)
            ]
            return Average(recipe, members, arrays["weights"])
    raise TypeError(recipe)
