"""What a model learnt from, and how well it did on rows that it never saw."""

from typing import Any

from enhancer_ray.settings.base import Settings
from enhancer_ray.version import __version__


class TrainingData(Settings):
    name: str
    sha256: str
    rows: dict[str, int]
    """By class."""
    dropped: int = 0
    """Rows left out because they are related to the test set."""
    notes: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    """What was done to the rows, such as how negatives were drawn."""


class Card(Settings):
    name: str
    description: str = ""
    data: TrainingData
    seed: int
    version: str = __version__
    """Of the package that trained the model."""
    metrics: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Held-out results under `cross_validation` and `test`, as in a run's `metrics.json`."""
