"""A job: data, a recipe for each stage, folds, and the settings to search."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from enhancer_ray.errors import UsageError
from enhancer_ray.settings.base import Settings
from enhancer_ray.settings.keys import Values, assign, dotted
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.settings.reading import Reading
from enhancer_ray.settings.recipe import Recipe

OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
StageName = Literal["enhancer", "strength", "activity"]

MAX_SETTINGS = 100_000


class Range(Settings):
    """Values to draw from; whole numbers if the setting is one."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low < high, and low > 0 on a log scale")
        return self


class Search(Settings):
    method: Literal["grid", "random", "optuna"] = "grid"
    samples: int = Field(20, ge=1, le=MAX_SETTINGS)
    """How many settings `random` and `optuna` try."""
    batch: PositiveInt = 5
    """How many settings `optuna` proposes before it learns from their scores."""
    racing: bool = True
    """Give no more folds to a setting that is clearly behind."""
    gpus: float = Field(1, gt=0, le=1)
    """The share of a GPU that each neural trial takes, where there are GPUs."""
    workers: PositiveInt = 1
    """Ray Train workers for each neural trial."""


class Job(Reading):
    name: str = ""
    """Of the model; by default that of its data."""
    description: str = ""
    """Goes into the report and the model's card."""
    data: Annotated[list[str], OneOrMore] = Field([])
    test: Annotated[list[str], OneOrMore] = Field([])
    exclude: Annotated[list[str], OneOrMore] = Field([])
    """The ids of rows to leave out, with their relatives."""
    stages: Annotated[list[StageName], OneOrMore] = Field([])
    """By default, every stage that the labels allow."""
    folds: int = Field(20, ge=2)
    split: Literal["groups", "chromosomes"] = "groups"
    protocol: Literal["leak-free", "published"] = "leak-free"
    """`published` leaks on purpose, as the papers do, so that the two can be compared."""
    average_folds: bool = False
    """Make each stage the average of its folds' models, in place of one refitted on all rows."""
    model: Values = Field({})
    """The recipe of every stage."""
    enhancer: Values = Field({})
    """Overrides `model` for this stage; a `kind` of its own replaces it."""
    strength: Values = Field({})
    grid: dict[str, Annotated[list[Any], Field(min_length=1)] | Range] = Field({})
    """Values to try for each setting; `strength.k` is searched for that stage only."""
    search: Search = Search()

    @model_validator(mode="before")
    @classmethod
    def _flatten_grid(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and isinstance(values.get("grid"), Mapping):
            grid = {key: _plain(options) for key, options in dotted(values["grid"])}
            return {**values, "grid": grid}
        return values

    @model_validator(mode="after")
    def _check_recipes(self) -> Self:
        has_range = any(isinstance(values, Range) for values in self.grid.values())
        if has_range and self.search.method == "grid":
            raise ValueError(
                "a grid takes lists; for ranges, set search.method to random or optuna"
            )
        for stage in self.stages or ("enhancer", "strength"):
            for choice in self.grid_points(stage) if self.search.method == "grid" else []:
                self.recipe(stage, choice)
            # Later draws may clash and be skipped, but the first value of each must do.
            self.first_recipe(stage)
        return self

    def space(self, stage: str) -> dict[str, list[Any] | Range]:
        """The part of the grid that applies to `stage`: not what its own table sets."""
        others = tuple(f"{name}." for name in ("enhancer", "strength") if name != stage)
        fixed = dict(dotted(self._own(stage)))
        entries = [(k, v) for k, v in self.grid.items() if not (k.startswith(others) or k in fixed)]
        return {key.removeprefix(f"{stage}."): values for key, values in entries}

    def grid_points(self, stage: str) -> list[Values]:
        axes = {
            key: values for key, values in self.space(stage).items() if isinstance(values, list)
        }
        points = list(itertools.islice(itertools.product(*axes.values()), MAX_SETTINGS + 1))
        if len(points) > MAX_SETTINGS:
            raise UsageError(f"the grid has over {MAX_SETTINGS:,} points; sample it with random")
        return [dict(zip(axes, point, strict=True)) for point in points]

    def first_recipe(self, stage: str) -> Recipe:
        """The recipe at the first or lowest value of everything that is searched."""
        space = self.space(stage).items()
        return self.recipe(stage, {k: v[0] if isinstance(v, list) else v.low for k, v in space})

    def setting_count(self, stage: str) -> int:
        """The most settings that the search of `stage` can try."""
        sizes = [
            len(v) if isinstance(v, list) else MAX_SETTINGS for v in self.space(stage).values()
        ]
        most = math.prod(sizes)
        return most if self.search.method == "grid" else min(most, self.search.samples)

    def uses_torch(self, stages: Iterable[str]) -> bool:
        """Whether any recipe that the search may try for `stages` does."""
        for stage in stages:
            space = self.space(stage)
            kinds = space.get("kind") or [None]
            if any(key.partition(".")[0] == "augment" for key in space):
                return True
            if any(self.recipe(stage, kind and {"kind": kind}).uses_torch for kind in kinds):
                return True
        return False

    def recipe(self, stage: str, choice: Mapping[str, Any] | None = None) -> Recipe:
        """The recipe of `stage`, at one point of the grid."""
        own = self._own(stage)
        inherits = own.get("kind") in (None, self.model.get("kind", own.get("kind")))
        values = self.model if inherits else {}
        for key, value in [*dotted(own), *(choice or {}).items()]:
            values = assign(values, key, value)
        return parse_recipe(values)

    def _own(self, stage: str) -> Values:
        return {"enhancer": self.enhancer, "strength": self.strength}.get(stage, {})


def _plain(values: Any) -> Any:
    """Python's own lists and numbers, in place of NumPy's."""
    if isinstance(values, list | tuple | range):
        return [_plain(value) for value in values]
    return values.tolist() if hasattr(values, "tolist") else values
