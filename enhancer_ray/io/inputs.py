"""The forms in which Python callers hand over sequences."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from os.path import exists
from typing import IO, Any, NamedTuple, cast

from enhancer_ray.dna import Sequences, batch_bounds, is_dna
from enhancer_ray.errors import DataError, UsageError, quote
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.intervals import fetch_intervals
from enhancer_ray.io.records import Records, name_rows, parse_records, read_records
from enhancer_ray.io.regions import parse_regions, read_regions
from enhancer_ray.io.tables import Header, Renames, batch_rows
from enhancer_ray.io.text import Source

Inputs = str | PathLike[str] | Mapping[Any, str] | Iterable[str] | Records
"""A file, one sequence, FASTA text, strings, a dict or Series of them by id, or a DataFrame."""


class Batch(NamedTuple):
    """All that scoring needs of some `Records`."""

    ids: Sequence[str]
    sequences: Sequences
    flags: dict[int, str]

    def split(self, bases: int, window: int) -> Iterator["Batch"]:
        """Parts with about `bases` to score, counting a short sequence as a whole `window`."""
        for start, stop in batch_bounds(self.sequences.lengths.clip(window), bases):
            flags = {row - start: flag for row, flag in self.flags.items() if start <= row < stop}
            yield Batch(self.ids[start:stop], self.sequences.between(start, stop), flags)


def as_batches(
    inputs: Inputs, window: int, genome: Source | None = None, columns: Renames | None = None
) -> Iterator[Batch]:
    """One or more encoded batches. With a `genome`, `inputs` is a BED file."""
    found = (
        as_records(inputs, columns) if genome is None else from_bed(inputs, genome, window, columns)
    )
    batches = map(_encode, found)
    yield next(batches, None) or Batch([], Sequences.encode([]), {})
    yield from batches


def _encode(records: Records) -> Batch:
    return Batch(records.ids, records.encode(), records.flags)


def from_bed(
    source: Inputs, genome: Source, window: int, columns: Renames | None = None
) -> Iterator[Records]:
    """The bases of the intervals in a BED file, a table or a DataFrame."""
    if isinstance(source, str | PathLike):
        intervals = read_regions(source, columns)
    elif is_frame(source):
        intervals = parse_regions(iter([as_text(source)]), "DataFrame", columns or {})
    else:
        raise UsageError("with a genome, give the path of a BED file, or a pandas DataFrame")
    with Genome.open(genome) as opened:
        yield from fetch_intervals(intervals, opened, window)


def is_frame(given: object) -> bool:
    return hasattr(given, "columns") and hasattr(given, "to_csv")


def as_text(frame: Any) -> str:
    return frame.to_csv(sep="\t", index=False, lineterminator="\n")


def as_records(inputs: Inputs, columns: Renames | None = None) -> Iterator[Records]:
    """Stream any of the `Inputs` in batches."""
    if isinstance(inputs, Records):
        return iter([inputs])
    if isinstance(inputs, io.TextIOBase):
        return parse_records(cast(IO[str], inputs), str(getattr(inputs, "name", "input")), columns)
    if isinstance(inputs, str) and not exists(inputs):  # noqa: PTH110 (Path raises on long text)
        if is_dna(inputs):
            inputs = [inputs]
        elif "\n" in inputs or inputs.lstrip().startswith(">"):
            return parse_records(inputs, "input", columns)
    if isinstance(inputs, str | PathLike):
        return read_records(inputs, columns)
    if hasattr(inputs, "columns"):
        return _from_frame(inputs, columns or {})
    pairs = inputs.items() if hasattr(inputs, "items") else ((None, item) for item in inputs)
    return name_rows(batch_rows(_rows(pairs), {"id": 0, "sequence": 1}), "input")


def _from_frame(frame: Any, renames: Renames) -> Iterator[Records]:
    if not hasattr(frame, "iloc"):  # From Polars or Arrow.
        frame = frame.to_pandas()
    header = Header(0, "", [str(name) for name in frame.columns])
    positions = header.positions("DataFrame", renames)
    columns = {name: frame.iloc[:, place] for name, place in positions.items()}
    if "id" not in columns and frame.index.inferred_type == "string":
        columns["id"] = frame.index
    cells = (column.astype("string").fillna("").tolist() for column in columns.values())
    rows = ((0, row) for row in zip(*cells, strict=True))
    places = {name: place for place, name in enumerate(columns)}
    return name_rows(batch_rows(rows, places, blank_missing=True), "DataFrame")


def _rows(pairs: Iterable[tuple[Any, Any]]) -> Iterator[tuple[int, tuple[str, str]]]:
    for number, (name, text) in enumerate(pairs, 1):
        if not isinstance(text, str):
            if not hasattr(text, "seq"):  # As a SeqRecord of Biopython has.
                shown = quote(str(number if name is None else name))
                raise DataError(f"input: record {shown} is a {type(text).__name__}, not text")
            name, text = getattr(text, "id", None) if name is None else name, str(text.seq)
        yield 0, (str(number if name is None else name), text)
