"""Settings of DACC features, and of the `dacc-forest` kind."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from enhancer_ray.settings.base import Settings
from enhancer_ray.settings.properties import Properties, catalogue
from enhancer_ray.settings.recipe import Recipe

MAX_LAG = 30
MAX_FOREST_COLUMNS = 110_000
"""Enough for every property at 5 lags. Selection takes time that grows with their square."""


class DaccSettings(Settings):
    """Which columns to compute: `lag` for each ordered pair of `properties`."""

    properties: Properties = ("screened",)
    lag: int = Field(5, ge=1, le=MAX_LAG)
    """The longest distance between two dinucleotides."""


class DaccForestRecipe(DaccSettings, Recipe):
    """A random forest on the DACC columns that MRMD2.0 selects."""

    kind: Literal["dacc-forest"] = "dacc-forest"
    inner_folds: int = Field(5, ge=3)
    """One of these folds calibrates the forest. The others select its columns."""
    rounds: int = Field(1, ge=0, le=10)
    """How many times MRMD2.0 runs, each on what the last one kept. With 0, all columns stay."""
    merge: Literal["mean-rank", "pagerank"] = "mean-rank"
    """How the seven rankings become one."""
    selection_rows: int = Field(4000, ge=100)
    """Selection draws this many rows if there are more, which bounds its time and memory."""
    search_trees: PositiveInt = 32
    """Trees in each of the forests that compare numbers of columns."""
    trees: PositiveInt = 300
    leaf: PositiveInt | None = None
    """The fewest rows in a leaf. By default, half the root of the number of rows."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {"merge": "pagerank", "search_trees": 100, "leaf": 1},
    }

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        # The screened set is within the limit at any lag.
        names = catalogue() if self.properties == ("all",) else self.properties
        if (count := len(names) ** 2 * self.lag) > MAX_FOREST_COLUMNS:
            raise ValueError(
                f"{count:,} columns are over the limit of {MAX_FOREST_COLUMNS:,}; lower lag, or "
                "name fewer properties"
            )
        return self
