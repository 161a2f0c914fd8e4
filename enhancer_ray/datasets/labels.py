"""Classes, the stages that tell them apart, and the ways in which people spell them."""

import logging
import re
from collections.abc import Collection, Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import UsageError, listing, quote

log = logging.getLogger(__name__)


class Label(IntEnum):
    NON_ENHANCER = 0
    WEAK = 1
    STRONG = 2
    ENHANCER = 3
    """Of unknown strength."""
    MEASURED = 4
    """A row that has an activity in place of a class."""

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


STAGES = {
    "enhancer": ([Label.NON_ENHANCER], [Label.WEAK, Label.STRONG, Label.ENHANCER]),
    "strength": ([Label.WEAK], [Label.STRONG]),
}
"""Each stage's negative and positive classes."""
ACTIVITY = "activity"
"""The stage that predicts a measured number. A model that has it has no other."""

_NAMES = {
    **dict.fromkeys(["non", "not", "negative", "neg", "background"], Label.NON_ENHANCER),
    **dict.fromkeys(["enhancer", "enhancers", "positive", "pos"], Label.ENHANCER),
    "weak": Label.WEAK,
    "strong": Label.STRONG,
}
_OTHERS = "*"
_BINARY = {
    **dict.fromkeys(["0", "-1", "false", "no"], Label.NON_ENHANCER),
    **dict.fromkeys(["1", "+1", "true", "yes"], Label.ENHANCER),
}


def targets(labels: NDArray[np.int8], stage: str) -> NDArray[np.float64]:
    """1 for the stage's positive class, 0 for its negative class, NaN for rows outside it."""
    negative, positive = STAGES[stage]
    return np.select([np.isin(labels, positive), np.isin(labels, negative)], [1.0, 0.0], np.nan)


def label_named(text: str) -> Label | None:
    """The class of a name such as `Strong`, `Weak enhancer` or `non_enhancer`."""
    return _NAMES.get(re.sub(r"(?<=.)enhancers?$", "", re.sub(r"[\W_]", "", text).lower()))


def require_label(name: str) -> Label:
    if (label := label_named(name)) is None:
        raise UsageError(f"no class {quote(name)}; use strong, weak, enhancer or non")
    return label


def interpret(
    found: Collection[str], mapping: Mapping[Any, str], may_lack: bool
) -> dict[str, Label | None]:
    """The class of each label in `found` that is beyond doubt; `None` if it is mapped to `drop`.

    Only a test set `may_lack` a mapped label: under `*`, a misspelt one would go unnoticed.
    """
    mapped = {_plain(str(text)): _mapped_label(name) for text, name in mapping.items()}
    known = {_OTHERS, *map(_plain, found)}
    if unused := [str(text) for text in mapping if _plain(str(text)) not in known]:
        if _OTHERS in mapped and found and not may_lack:
            raise UsageError(f"no row has the label {listing(unused)}; found {listing(found)}")
        log.warning("No row of a table has the label %s", listing(unused))
    meanings = {text: mapped[_plain(text)] for text in found if _plain(text) in mapped}
    rest = [text for text in found if text not in meanings]
    if _OTHERS in mapped:
        # An empty label is missing, not another class.
        return meanings | {
            text: mapped[_OTHERS] for text in rest if text or mapped[_OTHERS] is None
        }
    # Beside any other label, 0 and 1 could mean anything.
    if all(_plain(text) in _BINARY for text in found):
        return meanings | {text: _BINARY[_plain(text)] for text in rest}
    return meanings | {text: label for text in rest if (label := label_named(text)) is not None}


def _plain(text: str) -> str:
    """One spelling for `1` and `1.0`, and for `Strong` and `strong_enhancer`."""
    return re.sub(r"(?<=\d)[.,]0+$|(?<=\w)[ _-]enhancers?$", "", text.strip().lower())


def _mapped_label(name: str) -> Label | None:
    if (label := label_named(name)) is None and name != "drop":
        raise UsageError(f"cannot map to {quote(name)}; use strong, weak, enhancer, non or drop")
    return label
