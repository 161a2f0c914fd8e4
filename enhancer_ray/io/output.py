"""Result tables, streamed as TSV, CSV, JSON Lines or Parquet."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import orjson
from xopen import xopen

from enhancer_ray.errors import UsageError
from enhancer_ray.io.atomic import open_atomic
from enhancer_ray.io.text import Source

if TYPE_CHECKING:
    from pandas import DataFrame

Column = Sequence[str | None] | np.ndarray
"""Text as a list, in which `None` is missing, or numbers as an array, in which NaN is."""
Table = Mapping[str, Column]

_COMPRESSIONS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
_NOT_WRITTEN = {".xlsx": ".csv", ".xls": ".csv", ".json": ".jsonl", ".zip": ".tsv.gz"}
_FORMULA = tuple("=+-@\t\r")
_DIGITS = 6
_POWERS = np.array([10**exponent for exponent in range(23)], float)
"""All that a float holds exactly."""
_ROW_GROUP_BYTES = 1 << 23


def write_tables(batches: Iterable[Table], target: Source = "-") -> None:
    """Write one or more batches of rows as one table, in the format that `target` ends with."""
    path = Path(str(target).lower())
    ending = path.with_suffix("").suffix if path.suffix in _COMPRESSIONS else path.suffix
    if ending in _NOT_WRITTEN:
        raise UsageError(f"cannot write {ending} files; end {target} with {_NOT_WRITTEN[ending]}")
    batches = iter(batches)
    first = next(batches)  # Most bad input fails here, before any output exists.
    with open_output(target) as stream:
        _WRITERS.get(ending, _WRITERS[".tsv"])(list(first), chain([first], batches), stream)


@contextmanager
def open_output(target: Source) -> Iterator[IO[bytes]]:
    """Open `target` atomically, compressing if it ends in `.gz`, `.bz2`, `.xz` or `.zst`."""
    compression = _COMPRESSIONS.get(Path(target).suffix.lower())
    with open_atomic(target) as stream:
        if compression is None:
            yield stream
        else:
            with xopen(stream, "wb", format=compression, threads=0) as compressed:
                yield compressed


def as_frame(batches: Iterable[Table]) -> "DataFrame":
    """One or more batches of rows as one DataFrame."""
    import pandas as pd

    frames = [pd.DataFrame(dict(table)) for table in batches]
    # A batch whose texts are all missing has no type of its own.
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True).infer_objects()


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
    stream.write(f"{delimiter.join(_text_cells(names, delimiter))}\n".encode())
    for table in batches:
        parts: list[Sequence[str]] = []
        for dtype, run in groupby(table.values(), lambda column: getattr(column, "dtype", "text")):
            if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
                parts.append(_number_rows(np.column_stack([*map(np.asarray, run)]), delimiter))
            else:
                parts += [_text_cells(column, delimiter) for column in run]
        stream.write(_lines(["", *[delimiter] * (len(parts) - 1), "\n"], parts))


def _lines(marks: Sequence[str], parts: Sequence[Sequence[str]]) -> bytes:
    """A row of each part between `marks`. One join for all rows is quicker than one for each."""
    if not (rows := len(parts[0])):
        return b""
    first, *between, last = marks
    row = [text for mark in (*between, last + first) for text in ("", mark)]
    cells = row * rows
    for index, part in enumerate(parts):
        cells[2 * index :: len(row)] = part
    cells[0], cells[-1] = first + cells[0], last
    return "".join(cells).encode()


def _number_rows(matrix: np.ndarray, delimiter: str) -> list[str]:
    """Each row as delimited text. orjson formats numbers five times as fast as Python does."""
    if not len(matrix):
        return []
    if matrix.dtype.kind == "f":
        matrix = _round(matrix.astype(np.float64, copy=False))
    listed = orjson.dumps(matrix.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed, np.uint8)[1:-1].copy()
    commas, width = np.flatnonzero(text == ord(",")), matrix.shape[1]
    text[commas] = ord(delimiter)
    text[commas[width - 1 :: width]] = ord("\n")
    rows = text.tobytes().decode()
    return (rows.replace("null", "NA") if "n" in rows else rows).split("\n")


def _round(values: np.ndarray) -> np.ndarray:
    """To `_DIGITS` significant digits."""
    sizes = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    places = _DIGITS - 1 - np.floor(np.log10(sizes)).astype(np.intp)
    is_extreme = (places < 0) | (places >= len(_POWERS))
    scales = _POWERS.take(places, mode="clip")
    rounded = np.rint(values * scales) / scales + 0.0  # Adding 0 turns -0 into 0.
    rounded[is_extreme] = [float(f"{value:.{_DIGITS}g}") for value in values[is_extreme].tolist()]
    return rounded


def _text_cells(column: Any, delimiter: str) -> Sequence[str]:
    """Quote cells that need it. In CSV, which spreadsheets open, keep formulas as text too."""
    try:
        texts, joined = column, "".join(column)
    except TypeError:
        texts = ["NA" if text is None else str(text) for text in column]
        joined = "".join(texts)
    if delimiter == "," and any(sign in joined for sign in _FORMULA):
        texts = [f"'{text}" if text.startswith(_FORMULA) else text for text in texts]
    special = {mark for mark in f'{delimiter}"\r\n' if mark in joined}
    if not special:
        return texts
    return [t if special.isdisjoint(t) else '"{}"'.format(t.replace('"', '""')) for t in texts]


def _write_json_lines(names: list[str], batches: Iterable[Table], stream: IO[bytes]) -> None:
    first, *others = (f"{orjson.dumps(name).decode()}:" for name in names)
    marks = ["{" + first, *(f",{key}" for key in others), "}\n"]
    for table in batches:
        stream.write(_lines(marks, list(map(_json_cells, table.values()))))


def _json_cells(column: Column) -> list[str]:
    values = column.tolist() if isinstance(column, np.ndarray) else list(column)
    # Indenting puts each value on a line of its own, and JSON text cannot hold a raw line break.
    listed = orjson.dumps(values, option=orjson.OPT_INDENT_2).decode()
    return listed[4:-2].split(",\n  ") if values else []


def _write_parquet(names: list[str], batches: Iterable[Table], stream: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def convert(column: Column) -> pa.Array:
        is_numeric = isinstance(column, np.ndarray)
        return pa.array(column, None if is_numeric else pa.string(), from_pandas=True)

    tables = (pa.table(list(map(convert, table.values())), names) for table in batches)
    first = next(tables)
    texts = [field.name for field in first.schema if field.type == pa.string()]
    with pq.ParquetWriter(stream, first.schema, use_dictionary=texts) as writer:
        group, size = [first], first.get_total_buffer_size()
        for table in tables:
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
            group.append(table)
            size += table.get_total_buffer_size()
        writer.write_table(pa.concat_tables(group))


_WRITERS: dict[str, Callable[[list[str], Iterable[Table], IO[bytes]], None]] = {
    ".tsv": partial(write_delimited, "\t"),
    ".csv": partial(write_delimited, ","),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
