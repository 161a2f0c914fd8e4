"""The physicochemical properties of dinucleotides that settings can name."""

from collections import Counter
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from enhancer_ray.errors import listing, quote

SETS = ("screened", "all")


@cache
def catalogue() -> dict[str, tuple[float, ...]]:
    """Each property's values for AA, AC ... TT, in iLearn's order."""
    lines = files(__package__).joinpath("properties.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {name: tuple(map(float, values)) for name, *values in rows}


def _split(names: object) -> object:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _check(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(names) == 1 and names[0] in SETS:
        return names
    if not names:
        raise ValueError(f"name at least one property, or one of {listing(SETS)}")
    for name, count in Counter(names).items():
        if name not in catalogue():
            close = get_close_matches(name, catalogue(), n=1)
            hint = f"did you mean '{close[0]}'?" if close else "see `enhancer-ray features --list`"
            raise ValueError(f"no property {quote(name)}; {hint}")
        if count > 1:
            raise ValueError(f"{quote(name)} is named {count} times; name it once")
    return names


Properties = Annotated[tuple[str, ...], BeforeValidator(_split), AfterValidator(_check)]
"""`screened`, `all`, or names from the `catalogue`: a list, or one text with commas."""
