"""The folder of one search: it belongs to one job and one writer at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.text import Source
from enhancer_ray.version import __version__

FORMAT_VERSION = 1
MANIFEST = "run.json"
METRICS = "metrics.json"
MODEL = "model.safetensors"
REPORT = "report.html"
SCORES = "scores.tsv"
TEST_SCORES = "test_scores.tsv"


@dataclass(frozen=True)
class Run:
    """A finished search or cross-validation."""

    folder: Folder
    metrics: dict[str, Any]
    """The content of `metrics.json`."""

    @classmethod
    def open(cls, location: Folder | Source) -> "Run":
        folder = Folder.at(str(location))
        if not folder.exists(METRICS):
            raise DataError(f"{folder} holds no finished run; to resume one, repeat its command")
        _read_identity(folder)
        return cls(folder, json.loads(folder.read(METRICS)))

    @property
    def report(self) -> str:
        return str(self.folder / REPORT)

    @property
    def model(self) -> str | None:
        """Where the refitted winner is, after `tune`."""
        return str(self.folder / MODEL) if self.folder.exists(MODEL) else None


@contextmanager
def claim(folder: Folder, identity: dict[str, Any]) -> Iterator[None]:
    """Hold `folder` for the run that `identity` describes, refusing one that is another's."""
    try:
        strangers = [name for name in folder.names() if not name.startswith(".")]
    except OSError as error:
        raise UsageError(f"cannot use {folder} as a run's folder: {error}") from None
    if strangers and MANIFEST not in strangers:
        raise UsageError(f"{folder} holds files that are not a run's; use a new folder")
    with folder.locked():
        if folder.exists(MANIFEST):
            _require_same(folder, json.loads(json.dumps(identity)))
        else:
            manifest = {"format": FORMAT_VERSION, "version": __version__, "identity": identity}
            write_json(folder, MANIFEST, manifest)
        yield


def write_json(folder: Folder, name: str, value: object) -> None:
    folder.write(name, (json.dumps(value, indent=2, allow_nan=False) + "\n").encode())


def _read_identity(folder: Folder) -> dict[str, Any]:
    try:
        manifest = json.loads(folder.read(MANIFEST))
        version, stored = manifest["format"], manifest["identity"]
    except (FileNotFoundError, LookupError, TypeError, ValueError):
        raise DataError(f"{folder / MANIFEST} is damaged; use a new folder") from None
    if version > FORMAT_VERSION:
        raise DataError(f"{folder}: format {version} is too new; upgrade enhancer-ray")
    return stored


def _require_same(folder: Folder, identity: dict[str, Any]) -> None:
    stored = _read_identity(folder)
    if changed := [key for key in identity if stored.get(key) != identity[key]]:
        raise UsageError(
            f"{folder} holds a run that differs in its {' and '.join(changed)}; use a new folder"
        )
