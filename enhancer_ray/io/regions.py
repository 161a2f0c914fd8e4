"""Intervals from BED, or from any table with the columns `chrom`, `start` and `end`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from enhancer_ray.errors import DataError
from enhancer_ray.io.bed import Intervals, is_bed, parse_bed, read_interval
from enhancer_ray.io.formats import explain_foreign
from enhancer_ray.io.tables import PLACE, Header, Renames, find_header, read_table
from enhancer_ray.io.text import Source, name_of, read_chunks


def read_regions(source: Source, renames: Renames | None = None) -> Iterator[Intervals]:
    """Stream a file in batches. `-` is standard input."""
    return parse_regions(read_chunks(source), name_of(source), renames or {})


def holds_regions(head: str, renames: Renames) -> bool:
    """Whether a file that starts with `head` has coordinates, and no sequences."""
    return not find_header(head, renames) and bool(is_bed(head) or _named_header(head, renames))


def parse_regions(
    chunks: Iterator[str], source: str, renames: Renames, as_table: bool = False
) -> Iterator[Intervals]:
    """Stream whole lines in batches. Only BED has summits, and only a table has `columns`.

    BED is read `as_table` on request. Without a header, its columns are named by their numbers.
    """
    head = next(chunks, "")
    chunks, header = chain([head], chunks), _named_header(head, renames)
    if cause := explain_foreign(head):
        raise DataError(f"{source}: {cause}")
    if header is None and not is_bed(head):
        if head.lstrip().startswith((">", "@")) or find_header(head, renames):
            raise DataError(f"{source}: this holds sequences, not intervals; drop -g")
    elif header is None and (as_table or renames):
        header = _numbered_header(head, source)
        if "4" in header.cells and "4" not in renames.values():
            renames = {"id": "4", **renames}
    if header is None:
        return parse_bed(chunks, source)
    positions = header.positions(source, renames, needs=PLACE)
    if not as_table and not renames and [positions[name] for name in PLACE] == [0, 1, 2]:
        return parse_bed(chunks, source)
    return _parse_table(chunks, header, positions, source)


def _named_header(head: str, renames: Renames) -> Header | None:
    return find_header(head, renames, needs=PLACE)


def _numbered_header(head: str, source: str) -> Header:
    number = next(parse_bed([head], source)).lines[0]
    row = head.split("\n", number)[number - 1].rstrip(" ")
    delimiter = next(mark for mark in "\t;, " if mark in row)
    width = len(row.split(None if delimiter == " " else delimiter))
    return Header(number - 1, delimiter, [*PLACE, *map(str, range(4, width + 1))])


def _parse_table(
    chunks: Iterator[str], header: Header, positions: dict[str, int], source: str
) -> Iterator[Intervals]:
    # The reader tells whole rows from others by their sequence. Here, the start serves for that.
    positions = {**positions, "sequence": positions["start"]}
    for lines, columns in read_table(chunks, header, positions, source):
        del columns["sequence"]
        places = [columns.pop(name) for name in (*PLACE, "id") if name in columns]
        rows = []
        for line, *cells in zip(lines, *places, strict=True):
            try:
                rows.append(read_interval(cells, has_summits=False))
            except ValueError as error:
                raise DataError.at(source, line, f"{error}, or delete the row") from None
        if rows:
            yield replace(Intervals.of_rows(source, rows, lines), columns=columns)
