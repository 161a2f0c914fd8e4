"""Reading jobs from files, and overriding their settings."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from enhancer_ray.errors import UsageError, quote
from enhancer_ray.settings.job import Job
from enhancer_ray.settings.keys import Values, assign, dotted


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


def _read(job: str | PathLike[str], heirs: tuple[Path, ...] = ()) -> Values:
    """A job file's values, on top of those of the job that it `extends`."""
    bundled = bundled_jobs()
    path = Path(job) if Path(job).is_file() else bundled.get(str(job).removesuffix(".toml"))
    if path is None:
        raise UsageError(f"{job}: no such job file; bundled jobs: {', '.join(bundled)}")
    if path.resolve() in heirs:
        raise UsageError(f"{job}: the job extends itself")
    try:
        parse = json.loads if path.suffix == ".json" else tomllib.loads
        values = dict(parse(path.read_text("utf-8-sig")))
    except (TypeError, ValueError) as error:
        raise UsageError(f"{job}: {error}") from None
    for key in values.keys() & {"data", "test"}:
        entries = values[key] if isinstance(values[key], list) else [values[key]]
        values[key] = [_beside(path.parent, str(entry)) for entry in entries]
    if isinstance(genome := values.get("genome"), str) and (path.parent / genome).is_file():
        values["genome"] = str(path.parent / genome)
    if "extends" not in values:
        return values
    base = _read(_beside(path.parent, str(values.pop("extends"))), (*heirs, path.resolve()))
    for key, _ in dotted(values):
        base = (
            _unsearched(base, key) if key.startswith(("model.", "enhancer.", "strength.")) else base
        )
    return _merged(base, values)


def _merged(base: Values, values: Values) -> Values:
    def combine(old: Any, new: Any) -> Any:
        return _merged(old, new) if isinstance(old, dict) and isinstance(new, dict) else new

    return base | {key: combine(base.get(key), value) for key, value in values.items()}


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
        grid = {**dict(dotted(values.get("grid", {}))), key.removeprefix("grid."): value}
        return {**values, "grid": grid}
    if section in ("model", "enhancer", "strength"):
        values = _unsearched(values, key)
    return assign(values, key, value)


def _unsearched(values: Values, key: str) -> Values:
    """Take out of the grid the setting that `key`, such as `model.k` or `strength.k`, fixes."""
    section, _, name = key.partition(".")
    fixed = [name, f"enhancer.{name}", f"strength.{name}"] if section == "model" else [key]
    grid = {k: options for k, options in dotted(values.get("grid", {})) if k not in fixed}
    return {**values, "grid": grid}
