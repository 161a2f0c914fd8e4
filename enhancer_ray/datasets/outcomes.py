"""What each row of a data set is: a class, or a measured activity."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.labels import ACTIVITY, Label, interpret
from enhancer_ray.datasets.sources import BY_CLASS, Part
from enhancer_ray.errors import DataError, listing, quote
from enhancer_ray.io.numbers import read_numbers
from enhancer_ray.settings.reading import Reading

DROPPED = -1


@dataclass(frozen=True)
class Outcomes:
    labels: NDArray[np.int8]
    """`Label` values, or `DROPPED`."""
    activity: NDArray[np.float64] | None = None
    """NaN where it is missing."""


def read_outcomes(
    parts: Sequence[Part], reading: Reading, stages: Collection[str], is_test: bool
) -> Outcomes:
    """Classes, unless `stages` or the mapped columns ask for activity, or there is no other."""
    if stages:
        is_measured = ACTIVITY in stages
    elif asked := reading.columns.keys() & {ACTIVITY, "label"}:
        is_measured = asked == {ACTIVITY}
    else:
        is_measured = any(_has(p, ACTIVITY) and not _has(p, "label") for p in parts)
    found = sorted({text for p in parts if p.label is None for text in p.column("label") or []})
    meanings = interpret(found, reading.labels, may_lack=is_test)
    if not is_measured:
        return Outcomes(_classes(parts, found, meanings))
    for part in parts:
        if not _has(part, ACTIVITY):
            cure = (
                "name it with --column activity=NAME"
                if part.label is None
                else "to see how a model ranks these rows, use `predict`"
            )
            raise DataError(
                f"{part.batches[0].source}: the activity stage needs a table with an 'activity' "
                f"column, and cannot be mixed with classes; {cure}"
            )
    texts = [text for p in parts for text in p.column("label") or [""] * len(p.loci)]
    dropped = {text for text, label in meanings.items() if label is None}
    labels = [DROPPED if text in dropped else Label.MEASURED for text in texts]
    activity = np.concatenate([read_numbers(part.batches, ACTIVITY) for part in parts])
    return Outcomes(np.array(labels, np.int8), activity)


def _has(part: Part, column: str) -> bool:
    return part.label is None and column in part.batches[0].columns


def _classes(
    parts: Sequence[Part], found: list[str], meanings: dict[str, Label | None]
) -> NDArray[np.int8]:
    columns = [part.column("label") if part.label is None else [] for part in parts]
    numbers = {text: DROPPED if label is None else label for text, label in meanings.items()}
    labels: list[int] = []
    for part, column in zip(parts, columns, strict=True):
        if column is None:
            cause = (
                "this has activities, but a model of classes needs a 'label' column; name it with "
                "--column label=NAME, or use an activity model"
                if _has(part, ACTIVITY)
                else "there is no 'label' column, nor 'activity'; name it, as in --column "
                f"activity=NAME, or give files by class ({BY_CLASS})"
            )
            raise DataError(f"{part.batches[0].source}: {cause}")
        for row, text in enumerate(column):
            if text not in numbers:
                instead = "; or learn the activities, with --column activity=NAME"
                raise part.error(
                    row,
                    f"the label {quote(text)} is {'unclear' if text else 'empty'} (found "
                    f"{listing(found)}); write strong, weak, enhancer or non, or map each with "
                    "--label, as in --label 2=strong, and --label '*=drop' for the rest"
                    + (instead if _has(part, ACTIVITY) else ""),
                )
        labels += (
            map(numbers.__getitem__, column)
            if part.label is None
            else [part.label] * len(part.loci)
        )
    return np.array(labels, np.int8)
