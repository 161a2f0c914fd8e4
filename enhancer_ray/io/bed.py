"""Genomic intervals from BED, narrowPeak and broadPeak files."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.text import Source, lines_of, name_of, read_chunks

NO_SUMMIT = -1

_BATCH_ROWS = 1 << 14
_HEADER_LINES = 10
_SKIPPED = re.compile(r'[\s,;"]*(#|(track|browser)\s|$)')
_NUMBER = r"""["']?-?\d[\d.,eE+'\xa0\u202f]{0,20}?"?"""
_GAP = r"\s{0,40}"
_ROW = re.compile(rf"\s*[^\s>@,;]+ ?([\t,; ]){_GAP}{_NUMBER}{_GAP}\1{_GAP}{_NUMBER}{_GAP}(\1|$)")
_NO_OFFSET = re.compile(r"-1([.,]0+)?|\.?|NA")


@dataclass(frozen=True)
class Intervals:
    """A batch of intervals, 0-based and half-open."""

    source: str
    chroms: list[str]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    names: list[str]
    """The name column; without one, the place as `chr1:101-300`, which is 1-based."""
    summits: NDArray[np.int64]
    """Positions on the contig, or `NO_SUMMIT`."""
    lines: list[int]
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    """A table's other known columns, such as `activity`."""

    def __len__(self) -> int:
        return len(self.lines)


def read_bed(source: Source) -> Iterator[Intervals]:
    """Stream a file in batches. `-` is standard input."""
    return parse_bed(read_chunks(source), name_of(source))


def is_bed(head: str) -> bool:
    """Whether a file that starts with `head` holds intervals, below a header row if it has one.

    So may a table of sequences with their coordinates: look for its header first.
    """
    lines = [line for _, line in islice(_content([head]), _HEADER_LINES)]
    return any(map(_ROW.match, lines)) and not lines[0].startswith((">", "@"))


def parse_bed(chunks: Iterable[str], source: str) -> Iterator[Intervals]:
    rows = _rows(chunks, source)
    while batch := list(islice(rows, _BATCH_ROWS)):
        chroms, starts, ends, names, summits, lines = map(list, zip(*batch, strict=True))
        yield Intervals(
            source, chroms, np.array(starts), np.array(ends), names, np.array(summits), lines
        )


def read_position(text: str) -> int:
    """A whole number as R and spreadsheets write it too: `1e+05`, `100000.0` or `100,000`."""
    if text.isdecimal() and len(text) <= 12:
        return int(text)
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?0?\d", text):
        return round(float(text))
    whole = re.sub(r"[.,]0{1,2}$", "", text)
    if not re.fullmatch(r"\d{1,12}|\d{1,3}([,.' \xa0\u202f]\d{3}){1,3}", whole):
        raise ValueError(f"{quote(text)} is not a position; write a whole number from 0")
    return int(re.sub(r"\D", "", whole))


def _content(chunks: Iterable[str]) -> Iterator[tuple[int, str]]:
    return (pair for pair in enumerate(lines_of(chunks), 1) if not _SKIPPED.match(pair[1]))


def _rows(chunks: Iterable[str], source: str) -> Iterator[tuple[str, int, int, str, int, int]]:
    lines = _content(chunks)
    head = list(islice(lines, _HEADER_LINES))
    first = next((index for index, (_, line) in enumerate(head) if _ROW.match(line)), 0)
    match = _ROW.match(head[first][1]) if head else None
    gap = match[1] if match else " "
    delimiter = gap if gap in ",;" else None
    # What stands above the first interval is a title or a header row, unless it is a faulty one.
    headings = {
        line
        for _, line in head[:first]
        if not any(re.fullmatch(_NUMBER, cell.strip()) for cell in line.split(gap)[1:])
    }
    has_summits = None
    for number, line in chain(head, lines):
        if line in headings:
            continue
        try:
            cells = _cells(line.strip(), delimiter)
            has_summits = _is_narrow_peak(cells) if has_summits is None else has_summits
            yield *read_interval(cells, has_summits), number
        except (ValueError, csv.Error) as error:
            raise DataError.at(source, number, str(error)) from None


def _cells(line: str, delimiter: str | None) -> list[str]:
    """Tabs come before spaces, which a name may then hold."""
    if delimiter or '"' in line:
        delimiter = delimiter or ("\t" if "\t" in line else " ")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split("\t")
        if len(cells) < 3 or not all(cells[:3]) or " " in cells[0].strip():
            return line.split()
    return [cell.strip() for cell in cells]


def read_interval(cells: list[str], has_summits: bool) -> tuple[str, int, int, str, int]:
    """A row's contig, start, end, name and summit, or a `ValueError`."""
    if len(cells) < 3 or not cells[0]:
        raise ValueError(f"{quote(' '.join(cells))} is not BED; write a contig, a start and an end")
    chrom, start, end = cells[0], read_position(cells[1]), read_position(cells[2])
    if end < start:
        raise ValueError(f"the end, {end}, is before the start, {start}; swap them")
    name = cells[3] if cells[3:] and cells[3] not in ("", ".") else f"{chrom}:{start + 1}-{end}"
    summit = NO_SUMMIT
    if has_summits and cells[9:] and not _NO_OFFSET.fullmatch(cells[9]):
        summit = start + read_position(cells[9])
        if summit > end:
            raise ValueError(
                f"the summit lies {cells[9]} bases into a peak of {end - start}; mend column 10, "
                "or keep only the first six columns"
            )
    return chrom, start, end, name, summit


def _is_narrow_peak(cells: list[str]) -> bool:
    """Whether column 10 is a summit. In plain BED it counts blocks, after a thick part's bounds."""
    if len(cells) < 10 or cells[5] not in ("+", "-", ".", "*", ""):
        return False
    if not all(re.fullmatch(r"-?[\d.,]+(e[-+]?\d+)?|inf|na|\.", c, re.I) for c in cells[6:10]):
        return False
    if cells[11:] and re.fullmatch(r"0(,\d+)*,?", cells[11]):
        return False
    bounds = [int(cells[i]) for i in (1, 6, 7, 2) if cells[i].isdecimal() and len(cells[i]) <= 12]
    return len(bounds) < 4 or bounds != sorted(bounds)
