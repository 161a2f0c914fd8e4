"""The files, named sets and Python objects that a user calls `DATA`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.labels import ACTIVITY, Label, label_named, require_label
from enhancer_ray.datasets.loci import Locus, read_loci
from enhancer_ray.datasets.named import NAMED_SETS
from enhancer_ray.dna import MIN_BASES
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.io.genome import Genome, chromosome
from enhancer_ray.io.inputs import as_records, as_text, is_frame
from enhancer_ray.io.intervals import fetch_intervals, spans
from enhancer_ray.io.parquet import is_parquet
from enhancer_ray.io.records import Records, read_records
from enhancer_ray.io.regions import holds_regions, parse_regions
from enhancer_ray.io.tables import PLACE, Renames
from enhancer_ray.io.text import Source, name_of, read_chunks, read_pieces

MAX_ROWS, MAX_BASES = 5_000_000, 1_000_000_000
BY_CLASS = "strong=a.fa weak=b.fa non=c.fa, or enhancer=peaks.bed"

_LOWER_CASE = ascii_lowercase.encode()


@dataclass(frozen=True)
class Part:
    """One file or object."""

    label: Label | None
    """Of all its rows; `None` for a table that has labels or activities."""
    batches: list[Records]
    loci: list[Locus]
    has_summits: bool = False
    blank: Sequence[str] = ()
    """The ids of rows that were skipped, such as a table's totals or units."""

    def column(self, name: str) -> list[str] | None:
        if name not in self.batches[0].columns:
            return None
        return [cell for records in self.batches for cell in records.columns[name]]

    def error(self, row: int, cause: str) -> DataError:
        for records in self.batches:
            if row < len(records.ids):
                break
            row -= len(records.ids)
        return records.error(row, cause)


class Sources:
    """Reads one data set's parts, and stops as soon as they are too large."""

    def __init__(self, columns: Renames, genome: Callable[[], Genome] | None, window: int) -> None:
        self._columns, self._genome, self._window = columns, genome, window
        self._rows = self._bases = 0

    def open(self, data: Any) -> tuple[str, list[Part]]:
        """The set's name, and its parts."""
        if isinstance(data, Mapping):
            parts = [self._object(require_label(name), inputs) for name, inputs in data.items()]
            names = [Path(given).name if _is_file(given) else name for name, given in data.items()]
            return " ".join(names), [part for part in parts if part.loci]
        if not isinstance(data, str | PathLike | Sequence):
            return "DataFrame", [part for part in [self._object(None, data)] if part.loci]
        items = [data] if isinstance(data, str | PathLike) else data
        if not all(isinstance(item, str | PathLike) for item in items):
            raise UsageError("a list holds names or paths; for rows in memory, pass one DataFrame")
        arguments = [fspath(item) for item in items]
        name = " ".join(Path(split_class(argument)[1]).name for argument in arguments)
        return name, [part for argument in arguments for part in self._argument(argument)]

    def _argument(self, argument: str) -> Iterator[Part]:
        if argument in NAMED_SETS:
            for name, file in NAMED_SETS[argument].fetch():
                yield self._part(require_label(name) if name else None, read_records(file))
            return
        name, path = split_class(argument)
        if name is None and path != "-" and not Path(path).expanduser().exists():
            raise DataError(
                f"{path}: no such file; DATA is a table, a named set ({', '.join(NAMED_SETS)}), "
                f"or files by class ({BY_CLASS})"
            )
        source = path if path == "-" else Path(path).expanduser()
        if not (part := self._file(require_label(name) if name else None, source)).loci:
            raise DataError(f"{name_of(path)}: there are no sequences")
        yield part

    def _object(self, label: Label | None, inputs: Any) -> Part:
        if _is_file(inputs):
            return self._file(label, inputs)
        if self._genome and is_frame(inputs) and holds_regions(as_text(inputs[:5]), self._columns):
            return self._intervals(label, iter([as_text(inputs)]), "DataFrame", self._genome())
        return self._part(label, as_records(inputs, self._columns))

    def _file(self, label: Label | None, source: Source) -> Part:
        if self._genome and self._holds_intervals(label, source):
            return self._intervals(label, read_chunks(source), name_of(source), self._genome())
        return self._part(label, read_records(source, self._columns))

    def _holds_intervals(self, label: Label | None, source: Source) -> bool:
        if not Path(source).is_file():
            return label is not None  # A pipe can be read only once.
        head = "" if is_parquet(source) else next(read_pieces(source), "")
        return holds_regions(head, self._columns)

    def _part(self, label: Label | None, batches: Iterable[Records]) -> Part:
        kept: list[Records] = []
        loci: list[Locus] = []
        blank: list[str] = []
        for records in batches:
            lengths = np.fromiter(map(len, records.texts), np.intp)
            self._count(records.source, len(lengths), int(lengths.sum()))
            if (is_short := lengths < MIN_BASES).any():
                blank += compress(records.ids, is_short)
                records = _select(records, ~is_short)
            kept.append(records)
            loci += read_loci(records)
        if blank and not loci:
            raise DataError(f"{kept[0].source}: no sequence has {MIN_BASES} known bases")
        return Part(label, kept, loci, blank=blank)

    def _intervals(
        self, label: Label | None, chunks: Iterator[str], source: str, genome: Genome
    ) -> Part:
        loci: list[Locus] = []
        batches, has_summits = [], False
        # --column is meant for the tables that may be given beside a BED file of one class.
        columns = {c: n for c, n in self._columns.items() if label is None or c in PLACE}
        for intervals in parse_regions(chunks, source, columns, as_table=label is None):
            if label is None and not intervals.columns.keys() & {"label", ACTIVITY}:
                raise DataError(
                    f"{source}: these intervals have no labels or activities; for peaks, write "
                    f"enhancer={source}; or say which column holds the activity, by its name or "
                    "its number, as in --column activity=5"
                )
            starts, ends = spans(intervals, self._window)
            self._count(intervals.source, len(intervals), int((ends - starts).sum()))
            has_summits |= bool((ends - starts != intervals.ends - intervals.starts).any())
            # Neighbours and negatives keep clear of the whole peak, not just of its summit.
            starts = np.minimum(starts, intervals.starts).clip(0).tolist()
            ends = np.maximum(ends, intervals.ends).tolist()
            loci += map(Locus, map(chromosome, intervals.chroms), starts, ends)
            batches.append(intervals)
        return Part(label, list(fetch_intervals(batches, genome, self._window)), loci, has_summits)

    def _count(self, source: str, rows: int, bases: int) -> None:
        self._rows += rows
        self._bases += bases
        check_size(source, self._rows, self._bases)


def _select(records: Records, keep: NDArray[np.bool_]) -> Records:
    def kept(values: Sequence[Any]) -> Sequence[Any]:
        return list(compress(values, keep))

    columns = {name: kept(cells) for name, cells in records.columns.items()}
    return Records(
        records.source, kept(records.ids), kept(records.texts), kept(records.lines), columns
    )


def _is_file(given: Any) -> bool:
    return isinstance(given, str | PathLike) and isfile(given)  # noqa: PTH113 (it may be long text)


def check_size(name: str, rows: int, bases: int) -> None:
    if rows > MAX_ROWS or bases > MAX_BASES:
        raise DataError(
            f"{name}: a data set holds at most {MAX_ROWS:,} rows and {MAX_BASES:,} bases, "
            "counting negatives and padding; use a sample, or shorter sequences"
        )


def split_class(argument: str) -> tuple[str | None, str]:
    """The class and the path of `strong=a.fa`. Anything else is a path with no class."""
    name, equals, path = argument.partition("=")
    return (name, path) if equals and label_named(name) is not None else (None, argument)


def lower_case_shares(texts: Iterable[str]) -> NDArray[np.float64]:
    letters = (text.encode("ascii", "ignore") for text in texts)
    return np.array(
        [1 - len(t.translate(None, _LOWER_CASE)) / len(t) if t else 0 for t in letters], float
    )
