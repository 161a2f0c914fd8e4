"""Several fitted models as one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes
from enhancer_ray.io.model_file import Arrays, nest
from enhancer_ray.models.kmer import KmerModel
from enhancer_ray.models.model import Model
from enhancer_ray.settings.average import AverageRecipe


class Average:
    def __init__(self, recipe: AverageRecipe, members: Sequence[Model], weights: np.ndarray):
        self.recipe, self.members, self.weights = recipe, members, weights.reshape(len(members))

    def score(self, codes: Codes) -> NDArray[np.float64]:
        scores = np.zeros(len(codes))
        for member, weight in zip(self.members, self.weights, strict=True):
            scores += weight * member.score(codes)
        return scores

    def arrays(self) -> Arrays:
        parts = {str(number): member.arrays() for number, member in enumerate(self.members)}
        return {"weights": self.weights, **nest(parts)}


def weighted_sum(models: Sequence[Model], weights: Sequence[float]) -> Model:
    """The models' scores times `weights`, added up. Look-up tables of one span become one table."""
    terms: list[tuple[Model, float]] = []
    for model, weight in zip(models, weights, strict=True):
        if isinstance(model, Average):
            terms += zip(model.members, weight * model.weights, strict=True)
        else:
            terms.append((model, weight))

    tables: dict[int, KmerModel] = {}
    for model, weight in terms:
        if isinstance(model, KmerModel):
            table, span = np.float32(weight) * model.arrays()["table"], model.recipe.span
            earlier = tables[span].arrays()["table"] if span in tables else 0
            tables[span] = KmerModel(model.recipe, table + earlier)
    others = [(model, weight) for model, weight in terms if not isinstance(model, KmerModel)]
    if len(tables) == 1 and not others:
        return tables.popitem()[1]
    members, factors = zip(*[(table, 1.0) for table in tables.values()], *others, strict=True)
    return Average(AverageRecipe.of([m.recipe for m in members]), members, np.array(factors))
