"""The forms in which Python callers hand over sequences."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from os.path import exists
from typing import Any

from enhancer_ray.dna import LETTERS
from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.records import Records, batch_rows, parse_records, read_records
from enhancer_ray.io.tables import Header, Renames

Inputs = str | PathLike[str] | Mapping[Any, str] | Iterable[str] | Records
"""A file, one sequence, FASTA text, strings, a dict or Series of them by id, or a DataFrame."""

_DNA = re.compile(rf"[{LETTERS}\s]*", re.IGNORECASE)


def as_records(inputs: Inputs, columns: Renames | None = None) -> Iterator[Records]:
    """Stream any of the `Inputs` in batches."""
    if isinstance(inputs, Records):
        return iter([inputs])
    if isinstance(inputs, str) and not exists(inputs):  # noqa: PTH110 (Path raises on long text)
        if inputs.lstrip().startswith(">"):
            return parse_records(inputs, "input")
        if _DNA.fullmatch(inputs):
            inputs = [inputs]
    if isinstance(inputs, str | PathLike):
        return read_records(inputs, columns)
    if hasattr(inputs, "columns"):
        return _from_frame(inputs, columns or {})
    pairs = inputs.items() if hasattr(inputs, "items") else enumerate(inputs, 1)
    rows = ((0, [str(name), _text(name, text)]) for name, text in pairs)
    return batch_rows(rows, {"id": 0, "sequence": 1}, "input")


def _from_frame(frame: Any, renames: Renames) -> Iterator[Records]:
    positions = Header(0, "", [str(name) for name in frame.columns]).positions("DataFrame", renames)
    known = frame.iloc[:, list(positions.values())].astype("string").fillna("")
    rows = ((0, list(cells)) for cells in known.itertuples(index=False, name=None))
    return batch_rows(rows, {name: index for index, name in enumerate(positions)}, "DataFrame")


def _text(name: object, text: object) -> str:
    if not isinstance(text, str):
        raise DataError(f"input: record {quote(str(name))} is a {type(text).__name__}, not text")
    return text
