"""A table's column of numbers, with decimal points or decimal commas."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import quote
from enhancer_ray.io.records import Records
from enhancer_ray.io.tables import MISSING

_NUMBER = r"[+-]?(?:(?:\d+|[1-9]\d?\d?(?:[{group}]\d\d\d)+)(?:[{mark}]\d*)?|[{mark}]\d+)"
_GROUPS = {".": ", '\u2019\xa0\u202f", ",": ". '\u2019\xa0\u202f"}
"""For each decimal mark, what may separate thousands."""


def read_numbers(batches: Sequence[Records], column: str) -> NDArray[np.float64]:
    """`column` of all the batches of one table; NaN where a value is missing.

    The whole column decides what a comma means. If it could mean either, that is an error.
    """
    cells = [cell.replace("\u2212", "-") for batch in batches for cell in batch.columns[column]]
    given = [index for index, cell in enumerate(cells) if cell.upper() not in MISSING]

    def refuse(index: int, cause: str) -> Exception:
        records, row = [(b, row) for b in batches for row in range(len(b.ids))][index]
        return records.error(row, f"the {column} {quote(cells[index])} {cause}")

    def first_misfit(mark: str) -> int:
        number = re.compile(_NUMBER.format(mark=mark, group=_GROUPS[mark]) + r"(?:[eE][+-]?\d+)?")
        return next((index for index in given if not number.fullmatch(cells[index])), len(cells))

    comma = next((index for index in given if "," in cells[index]), None)
    reach = {mark: first_misfit(mark) for mark in ("." if comma is None else ".,")}
    mark = max(reach, key=reach.__getitem__)
    if reach[mark] < len(cells):
        style = "" if comma is None else " in the style of its column"
        raise refuse(reach[mark], f"is not a number{style}; write a number or NA")
    if comma is not None and reach["."] == reach[","]:
        raise refuse(comma, "may have a decimal comma or thousands; save it with decimal points")
    plain = str.maketrans(mark, ".", _GROUPS[mark])
    numbers = np.full(len(cells), np.nan)
    numbers[given] = [float(cells[index].translate(plain)) for index in given]
    if np.isinf(numbers).any():
        raise refuse(int(np.isinf(numbers).argmax()), "is too large; write a number or NA")
    return numbers
