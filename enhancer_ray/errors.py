"""Errors that a user can mend. Each is one line that gives the place, the cause and the cure."""

from collections.abc import Iterable
from itertools import islice


class EnhancerRayError(Exception):
    """The base of this package's errors."""

    exit_status = 1


class DataError(EnhancerRayError, ValueError):
    """A file, a sequence or a data set cannot be used as it is."""

    @classmethod
    def at(cls, source: object, line: int | None, cause: str) -> "DataError":
        return cls(f"{source}: {cause}" if line is None else f"{source}, line {line}: {cause}")


class UsageError(EnhancerRayError, ValueError):
    """An option or a setting is wrong."""

    exit_status = 2


class TrainingError(EnhancerRayError, RuntimeError):
    """A fit could not finish."""


def quote(text: str, limit: int = 40) -> str:
    """Show a user's text in a message: short, on one line, with control characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listing(texts: Iterable[str], limit: int = 8) -> str:
    """Quote the first few of `texts`."""
    shown = [quote(text) for text in islice(texts, limit + 1)]
    return ", ".join([*shown[:limit], "..."] if len(shown) > limit else shown)
