"""Result tables, streamed as TSV, CSV, JSON Lines or Parquet."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
from xopen import xopen

from enhancer_ray.io.atomic import open_atomic
from enhancer_ray.io.text import Source

Column = Sequence[str | None] | np.ndarray
"""Text as a list, in which `None` is missing, or numbers as an array, in which NaN is."""
Table = Mapping[str, Column]

_COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz"}
_FORMULA = re.compile(r"^(?=[=+\-@\t\r])", re.MULTILINE)


def write_tables(batches: Iterable[Table], target: Source = "-") -> None:
    """Write one or more batches of rows as one table, in the format that `target` ends with."""
    batches = iter(batches)
    first = next(batches)  # Most bad input fails here, before any output exists.
    path = Path(str(target).lower())
    ending = path.with_suffix("").suffix if path.suffix in _COMPRESSIONS else path.suffix
    with open_output(target) as stream:
        _WRITERS.get(ending, _WRITERS[".tsv"])(list(first), chain([first], batches), stream)


@contextmanager
def open_output(target: Source) -> Iterator[IO[bytes]]:
    """Open `target` atomically, compressing if it ends in `.gz`, `.bz2` or `.xz`."""
    compression = _COMPRESSIONS.get(Path(target).suffix.lower())
    with open_atomic(target) as stream:
        if compression is None:
            yield stream
        else:
            with xopen(stream, "wb", format=compression, threads=0) as compressed:
                yield compressed


def rows_of(table: Table) -> list[dict[str, Any]]:
    """The rows as JSON values."""
    columns = [
        np.where(np.isnan(column), None, column).tolist()  # type: ignore[call-overload]
        if isinstance(column, np.ndarray)
        else column
        for column in table.values()
    ]
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def write_delimited(
    delimiter: str, names: list[str], batches: Iterable[Table], stream: IO[bytes]
) -> None:
    """Write a header and the rows of `batches`, with `NA` for what is missing."""
    stream.write(f"{delimiter.join(_escape(names, delimiter))}\n".encode())
    for table in batches:
        columns = [_cells(column, delimiter) for column in table.values()]
        lines = map(delimiter.join, zip(*columns, strict=True))
        stream.write("\n".join([*lines, ""]).encode())


def _cells(column: Column, delimiter: str) -> Sequence[str]:
    if not isinstance(column, np.ndarray):
        return _escape(["NA" if text is None else text for text in column], delimiter)
    if column.dtype.kind != "f":
        return list(map(str, column.tolist()))
    return ("%.6g " * len(column) % tuple(column.tolist())).replace("nan", "NA").split()


def _escape(texts: Sequence[str], delimiter: str) -> Sequence[str]:
    """Quote cells that need it. In CSV, which spreadsheets open, keep formulas as text too."""
    if delimiter == "," and _FORMULA.search("\n".join(texts)):
        texts = [f"'{text}" if _FORMULA.match(text) else text for text in texts]
    special = re.compile(f'[{delimiter}"\r\n]')
    if not special.search("".join(texts)):
        return texts
    return ['"{}"'.format(t.replace('"', '""')) if special.search(t) else t for t in texts]


def _write_json_lines(names: list[str], batches: Iterable[Table], stream: IO[bytes]) -> None:
    for table in batches:
        stream.write("".join(f"{json.dumps(row)}\n" for row in rows_of(table)).encode())


def _write_parquet(names: list[str], batches: Iterable[Table], stream: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def convert(column: Column) -> pa.Array:
        is_numeric = isinstance(column, np.ndarray)
        return pa.array(column, None if is_numeric else pa.string(), from_pandas=True)

    tables = (pa.table(list(map(convert, table.values())), names) for table in batches)
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


_WRITERS: dict[str, Callable[[list[str], Iterable[Table], IO[bytes]], None]] = {
    ".tsv": partial(write_delimited, "\t"),
    ".csv": partial(write_delimited, ","),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
