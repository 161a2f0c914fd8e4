"""Intervals from BED, or from any table with the columns `chrom`, `start` and `end`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from enhancer_ray.dna import LETTERS, MIN_BASES
from enhancer_ray.errors import DataError
from enhancer_ray.io.bed import Intervals, has_summits, is_bed, parse_bed, read_interval
from enhancer_ray.io.formats import explain_foreign
from enhancer_ray.io.tables import PLACE, Header, Renames, find_header, read_table
from enhancer_ray.io.text import Source, name_of, read_chunks

_BASES = re.compile(f"[{LETTERS}]{{{MIN_BASES}}}", re.IGNORECASE)
_SUMMIT = re.compile(r"^\W*(peak|offset)\W*$|summit|peak.?(pos|off)|point.?source", re.IGNORECASE)
"""The heading of narrowPeak's tenth column."""


def read_regions(source: Source, renames: Renames | None = None) -> Iterator[Intervals]:
    """Stream a file in batches. `-` is standard input."""
    return parse_regions(read_chunks(source), name_of(source), renames or {})


def holds_regions(head: str, renames: Renames) -> bool:
    """Whether a file that starts with `head` has coordinates, and no sequences."""
    if _named_header(head, renames):  # In a table of counts, a column may be named DNA.
        return not (find_header(head, renames) and _BASES.search(head))
    return is_bed(head) and not find_header(head, renames)


def parse_regions(
    chunks: Iterator[str], source: str, renames: Renames, as_table: bool = False
) -> Iterator[Intervals]:
    """Stream whole lines in batches. Only a table has `columns`.

    BED is read `as_table` on request, which ignores summits. Without a header, its columns are
    named by their numbers.
    """
    head = next(chunks, "")
    chunks, header = chain([head], chunks), _named_header(head, renames)
    if cause := explain_foreign(head):
        raise DataError(f"{source}: {cause}")
    if header is None:
        _require_bed(head, source, renames)
        if not (is_bed(head) and (as_table or renames)):
            return parse_bed(chunks, source)
        header = _numbered_header(head, source)
        if "4" in header.cells and "4" not in renames.values():
            renames = {"id": "4", **renames}
    positions = header.positions(source, renames, needs=PLACE)
    if not as_table:
        tenth = positions["chrom"] + 9
        if _SUMMIT.search("".join(header.cells[tenth : tenth + 1])) or (
            header.cells[9:10] == ["10"] and has_summits(head)
        ):
            positions["summit"] = tenth
        if not renames and is_bed(head) and _is_laid_out_as_bed(header, positions):
            return parse_bed(chunks, source)
    return _parse_table(chunks, header, positions, source)


def _named_header(head: str, renames: Renames) -> Header | None:
    return find_header(head, renames, needs=PLACE)


def _require_bed(head: str, source: str, renames: Renames) -> None:
    """Refuse what only looks like BED, or is something else that is known."""
    if not is_bed(head) and (head.lstrip().startswith((">", "@")) or find_header(head, renames)):
        raise DataError(f"{source}: this holds sequences, not intervals; drop -g")
    header = find_header(head, {}, needs=["chrom"])
    if header and header.positions(source, {}, needs=["chrom"])["chrom"] > 0:
        header.positions(source, renames, needs=PLACE)  # Raises, naming the missing column.


def _is_laid_out_as_bed(header: Header, positions: dict[str, int]) -> bool:
    """Whether ignoring the header would read the same intervals, with the same names."""
    known = sorted(positions, key=positions.__getitem__)
    first_four = [name for name in known if positions[name] < 4 or name == "id"]
    return (
        first_four in ([*PLACE], [*PLACE, "id"])
        and [positions[name] for name in first_four] == list(range(len(first_four)))
        and (len(header.cells) < 10 or "summit" in positions)
    )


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
        offsets = columns.pop("summit", [""] * len(lines))
        places = [columns.pop(name) for name in (*PLACE, "id") if name in columns]
        rows = []
        for line, offset, *cells in zip(lines, offsets, *places, strict=True):
            try:
                rows.append(read_interval(cells, offset))
            except ValueError as error:
                raise DataError.at(source, line, f"{error}, or delete the row") from None
        if rows:
            yield replace(Intervals.of_rows(source, rows, lines), columns=columns)
