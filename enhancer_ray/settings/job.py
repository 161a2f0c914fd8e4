"""A job: data, a recipe for each stage, folds, and the settings to search."""

import itertools
import json
import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from enhancer_ray.errors import UsageError, quote
from enhancer_ray.settings.base import Settings
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.settings.recipe import Recipe

Values = dict[str, Any]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
StageName = Literal["enhancer", "strength"]

MAX_SETTINGS = 100_000


class Range(Settings):
    """Values to draw from; whole numbers if both ends are."""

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


class Job(Settings):
    name: str = ""
    """Of the model; by default that of its data."""
    description: str = ""
    """Goes into the report and the model's card."""
    data: Annotated[list[str], OneOrMore] = Field([])
    test: Annotated[list[str], OneOrMore] = Field([])
    labels: dict[str, str] = Field({})
    stages: Annotated[list[StageName], OneOrMore] = Field([])
    """By default, every stage that the labels allow."""
    folds: int = Field(20, ge=2)
    split: Literal["groups", "chromosomes"] = "groups"
    protocol: Literal["leak-free", "published"] = "leak-free"
    """`published` leaks on purpose, as the papers do, so that the two can be compared."""
    seed: NonNegativeInt = Field(0, lt=2**31)
    model: Values = Field({})
    """The recipe of both stages."""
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
            return {**values, "grid": dict(_dotted(values["grid"]))}
        return values

    @model_validator(mode="after")
    def _check_recipes(self) -> Self:
        has_range = any(isinstance(values, Range) for values in self.grid.values())
        if has_range and self.search.method == "grid":
            raise ValueError(
                "a grid takes lists; for ranges, set search.method to random or optuna"
            )
        for stage in self.stages or ("enhancer", "strength"):
            for choice in self.grid_points(stage) if self.search.method == "grid" else [{}]:
                self.recipe(stage, choice)
        return self

    def space(self, stage: str) -> dict[str, list[Any] | Range]:
        """The part of the grid that applies to `stage`."""
        other = "strength." if stage == "enhancer" else "enhancer."
        entries = ((key, values) for key, values in self.grid.items() if not key.startswith(other))
        return {key.removeprefix(f"{stage}."): values for key, values in entries}

    def grid_points(self, stage: str) -> list[Values]:
        axes = {
            key: values for key, values in self.space(stage).items() if isinstance(values, list)
        }
        points = list(itertools.islice(itertools.product(*axes.values()), MAX_SETTINGS + 1))
        if len(points) > MAX_SETTINGS:
            raise UsageError(f"the grid has over {MAX_SETTINGS:,} points; sample it with random")
        return [dict(zip(axes, point, strict=True)) for point in points]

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
        own = getattr(self, stage)
        inherits = own.get("kind") in (None, self.model.get("kind", own.get("kind")))
        values = self.model if inherits else {}
        for key, value in [*_dotted(own), *(choice or {}).items()]:
            values = _assign(values, key, value)
        return parse_recipe(values)


def bundled_jobs() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    folder = package / "jobs" if (package / "jobs").is_dir() else package.parent / "jobs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


JobLike = Job | Mapping[str, Any] | str | PathLike[str] | None


def load_job(job: JobLike = None, overrides: Mapping[str, Any] | None = None) -> Job:
    """A job from a TOML file, a bundled job's name or a dict, with `overrides` applied.

    A key of `overrides` is a dotted path in the job, such as `folds` or `strength.k`. Any other is
    a setting of both stages' recipes, which the grid then leaves alone.
    """
    context = "settings"
    if isinstance(job, str | PathLike):
        context, values = str(job), _read(job)
    else:
        values = job.model_dump(exclude_unset=True) if isinstance(job, Job) else dict(job or {})
    for key, value in (overrides or {}).items():
        values = _override(values, key, value)
    return Job.parse(values, context)


def parse_assignments(assignments: Iterable[str]) -> Values:
    """Read each `key=value`. A value is TOML, or else plain text."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"--set takes key=value, not {quote(assignment)}")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = text.strip()
    return values


def _read(job: str | PathLike[str]) -> Values:
    bundled = bundled_jobs()
    path = Path(job) if Path(job).is_file() else bundled.get(str(job).removesuffix(".toml"))
    if path is None:
        raise UsageError(f"{job}: no such job file; bundled jobs: {', '.join(bundled)}")
    try:
        parse = json.loads if path.suffix == ".json" else tomllib.loads
        values = dict(parse(path.read_text("utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise UsageError(f"{job}: {error}") from None
    for key in values.keys() & {"data", "test"}:
        entries = values[key] if isinstance(values[key], list) else [values[key]]
        values[key] = [_beside(path.parent, str(entry)) for entry in entries]
    return values


def _beside(folder: Path, entry: str) -> str:
    """Resolve a path in a job file against that file's folder, if it is there."""
    name, equals, path = ("", "", entry) if (folder / entry).is_file() else entry.partition("=")
    return f"{name}{equals}{folder / path}" if (folder / path).is_file() else entry


def _override(values: Values, key: str, value: Any) -> Values:
    section = key.partition(".")[0]
    if section not in Job.model_fields:
        for stage in ("enhancer", "strength"):
            if section in values.get(stage, {}) or "kind" in values.get(stage, {}):
                values = _override(values, f"{stage}.{key}", value)
        section, key = "model", f"model.{key}"
    if section == "grid" and "." in key:
        grid = {**dict(_dotted(values.get("grid", {}))), key.removeprefix("grid."): value}
        return {**values, "grid": grid}
    if section in ("model", "enhancer", "strength") and values.get("grid"):
        grid, name = dict(_dotted(values["grid"])), key.removeprefix("model.")
        if (searched := name.removeprefix(f"{section}.")) != name and searched in grid:
            other = "strength" if section == "enhancer" else "enhancer"
            grid[f"{other}.{searched}"] = grid.pop(searched)
        values = {**values, "grid": {k: options for k, options in grid.items() if k != name}}
    return _assign(values, key, value)


def _assign(values: Values, key: str, value: Any) -> Values:
    """A copy of `values` with the dotted `key` set."""
    head, _, rest = key.partition(".")
    if rest:
        inner = values.get(head)
        value = _assign(inner if isinstance(inner, dict) else {}, rest, value)
    return {**values, head: value}


def _dotted(values: Mapping[str, Any], prefix: str = "") -> Iterable[tuple[str, Any]]:
    """Undo the nesting that TOML gives dotted keys. A range stays whole."""
    for key, value in values.items():
        if isinstance(value, Mapping) and value and "low" not in value:
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
