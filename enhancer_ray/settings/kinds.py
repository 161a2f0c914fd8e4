"""The fixed table of model kinds."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from enhancer_ray.errors import UsageError, listing, quote
from enhancer_ray.settings.average import AverageRecipe
from enhancer_ray.settings.bilstm import BiLstmRecipe
from enhancer_ray.settings.cnn import CnnRecipe
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.settings.transformer import TransformerRecipe

KINDS: dict[str, type[Recipe]] = {
    "kmer": KmerRecipe,
    "cnn": CnnRecipe,
    "transformer": TransformerRecipe,
    "dacc-forest": DaccForestRecipe,
    "bilstm": BiLstmRecipe,
}
DEFAULT_KIND = "kmer"


def parse_recipe(values: Mapping[str, Any]) -> Recipe:
    """The recipe of the kind that `values` name, or a `UsageError`.

    Kinds joined by `+` are averaged. A table named after a kind holds settings for that kind only,
    so that one job can serve several.
    """
    names = [name.strip() for name in str(values.get("kind", DEFAULT_KIND)).split("+")]
    for name in names:
        if name not in KINDS:
            raise UsageError(f"no model kind {quote(name)}; there are {listing(KINDS)}")
    shared = {key: value for key, value in values.items() if key not in {"kind", *KINDS}}
    for name in KINDS.keys() & values.keys():
        KINDS[name].parse(values[name], name)  # A misspelling is an error even where it is unused.
    if len(names) == 1:
        return KINDS[names[0]].parse({**shared, **values.get(names[0], {})}, names[0])
    if stored := shared.pop("members", None):
        return AverageRecipe.of(list(map(parse_recipe, stored)), **shared)
    for key in shared.keys() - Recipe.model_fields.keys():
        raise UsageError(f"say which kind {quote(key)} is for, as in {names[-1]}.{key}")
    for name, key in product(names, Recipe.model_fields):
        if key in values.get(name, {}):
            raise UsageError(f"averaged kinds share one {key}; write it without '{name}.'")
    return AverageRecipe.of([KINDS[n].parse(values.get(n, {}), n) for n in names], **shared)
