"""The fixed table of model kinds."""

from collections.abc import Mapping
from typing import Any

from enhancer_ray.errors import UsageError, listing, quote
from enhancer_ray.settings.bilstm import BiLstmRecipe
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.settings.transformer import TransformerRecipe

KINDS: dict[str, type[Recipe]] = {
    "kmer": KmerRecipe,
    "transformer": TransformerRecipe,
    "dacc-forest": DaccForestRecipe,
    "bilstm": BiLstmRecipe,
}
DEFAULT_KIND = "kmer"


def parse_recipe(values: Mapping[str, Any]) -> Recipe:
    """The recipe of the kind that `values` name, or a `UsageError`."""
    kind = str(values.get("kind", DEFAULT_KIND))
    if kind not in KINDS:
        raise UsageError(f"no model kind {quote(kind)}; there are {listing(KINDS)}")
    return KINDS[kind].parse(values, kind)
