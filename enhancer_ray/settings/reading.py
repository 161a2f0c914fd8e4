"""How a user's files become a data set."""

from os import PathLike, fspath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from enhancer_ray.dna import MIN_BASES
from enhancer_ray.settings.base import Settings

MAX_WINDOW = 100_000


def _path(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else value


def _names(value: Any) -> list[str]:
    given = value if isinstance(value, list | tuple) else [value]
    return [name for entry in given for name in str(entry).replace(",", " ").split()]


class Reading(Settings):
    labels: dict[Annotated[str, BeforeValidator(str)], str] = Field({})
    """A table's labels as `strong`, `weak`, `enhancer`, `non` or `drop`. `*` is all the rest."""
    columns: dict[str, str] = Field({})
    """A table's own names for `sequence`, `label`, `activity` and so on."""
    genome: Annotated[str | None, BeforeValidator(_path)] = None
    """The FASTA file that BED intervals are read from, and negatives are drawn from."""
    window: int | None = Field(None, ge=MIN_BASES, le=MAX_WINDOW)
    """The bases that a model reads at once. By default, chosen from the rows' lengths."""
    keep_adapters: bool = False
    """Keep the flanks that nearly all rows share."""
    negatives: Literal["auto", "genome", "shuffle", "none"] = "auto"
    """For data without non-enhancers. `auto` makes them for peaks, from the genome if given."""
    negatives_per_peak: int = Field(1, ge=1, le=100)
    hold_out: Annotated[list[str], BeforeValidator(_names)] = Field([])
    """Chromosomes whose rows become the test set."""
    seed: NonNegativeInt = Field(0, lt=2**31)
