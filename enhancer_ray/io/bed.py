"""Genomic intervals from BED, narrowPeak and broadPeak files."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.tables import MISSING
from enhancer_ray.io.text import lines_of

NO_SUMMIT = -1
Row = tuple[str, int, int, str, int]
"""A contig, a start, an end, a name and a summit."""

_HEADER_LINES = 10
_SKIPPED = re.compile(r'[\s,;"]*(#|(track|browser)\s|$)')
_NUMBER = r"""["']?-?\d[\d.,eE+'\xa0\u202f]{0,20}?"?"""
_GAP = r"\s{0,40}"
_ROW = re.compile(rf"\s*[^\s>@,;]+ ?([\t,; ]){_GAP}{_NUMBER}{_GAP}\1{_GAP}{_NUMBER}{_GAP}(\1|$)")
_CONTIG = re.compile(r'"?(chr(\d+[LR]?|[IVXYMWZ]+|MT)(_\w+)?|\d{1,2}|[XY]|MT)"?', re.IGNORECASE)
_STATISTIC = re.compile(r"-?([\d.,]+(e[-+]?\d+)?|inf|nan)", re.IGNORECASE)
_NO_OFFSET = re.compile(r"-1([.,]0+)?")
_TIDY_START = r'(?m)^(?!track\t|browser\t)([^\s"#,;]++)\t([0-9]{1,12})\t([0-9]{1,12})'
_TIDY_BED = re.compile(_TIDY_START + r'(?:\t([^\s"]++)(?:\t[^\n"]*+)?)?()\n')
_TIDY_PEAK = re.compile(_TIDY_START + r'\t([^\s"]++)(?:\t[^\s"]++){5}\t(-1|[0-9]{1,12})\n')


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

    @classmethod
    def of_rows(cls, source: str, rows: Iterable[Row], lines: list[int]) -> Self:
        chroms, starts, ends, names, summits = map(list, zip(*rows, strict=True))
        spans = np.array(starts), np.array(ends)
        return cls(source, chroms, *spans, names, np.array(summits), lines)

    def __len__(self) -> int:
        return len(self.lines)


def is_bed(head: str) -> bool:
    """Whether a file that starts with `head` holds intervals, below a header row if it has one.

    So may a table of sequences with their coordinates: look for its header first.
    """
    lines = [line for _, line in islice(_content(head), _HEADER_LINES)]
    return any(map(_ROW.match, lines)) and not lines[0].startswith((">", "@"))


def has_summits(head: str) -> bool:
    """Whether BED that starts with `head` is narrowPeak."""
    return bool((dialect := _dialect(head)) and dialect.has_summits)


def parse_bed(chunks: Iterable[str], source: str) -> Iterator[Intervals]:
    dialect, first = None, 1
    for chunk in chunks:
        if dialect := dialect or _dialect(chunk):
            batch = _tidy(chunk, first, dialect, source) or _untidy(chunk, first, dialect, source)
            yield from [batch] if batch else []
        first += chunk.count("\n")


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


def _content(chunk: str, first: int = 1) -> Iterator[tuple[int, str]]:
    return (pair for pair in enumerate(lines_of([chunk]), first) if not _SKIPPED.match(pair[1]))


class _Dialect(NamedTuple):
    delimiter: str | None
    """`None` for white space."""
    headings: set[str]
    has_summits: bool


def _dialect(chunk: str) -> _Dialect | None:
    if not (head := [line for _, line in islice(_content(chunk), _HEADER_LINES)]):
        return None
    first = next((index for index, line in enumerate(head) if _ROW.match(line)), 0)
    gap = match[1] if (match := _ROW.match(head[first])) else " "
    delimiter = gap if gap in ",;" else None
    # What stands above the first interval is a title or a header row, unless it is a faulty one.
    headings = {line for line in head[:first] if not _is_row(line.split(gap))}
    try:
        is_narrow = _is_narrow_peak(_cells(head[first].strip(), delimiter))
    except csv.Error:  # The row is refused in its turn.
        is_narrow = False
    return _Dialect(delimiter, headings, is_narrow)


def _is_row(cells: list[str]) -> bool:
    contig, *others = map(str.strip, cells)
    return bool(_CONTIG.fullmatch(contig)) or any(re.fullmatch(_NUMBER, cell) for cell in others)


def _tidy(chunk: str, first: int, dialect: _Dialect, source: str) -> Intervals | None:
    """A whole chunk at once, if every line is a sound row just as the format defines it."""
    # For each such row: the text that lay before it, then its five cells.
    pieces = (_TIDY_PEAK if dialect.has_summits else _TIDY_BED).split(chunk)
    if dialect.delimiter or any(pieces[::6]):
        return None
    chroms, names = pieces[1::6], pieces[4::6]
    starts, ends = (np.fromiter(map(int, pieces[column::6]), np.int64) for column in (2, 3))
    summits = np.full(len(starts), NO_SUMMIT)
    if dialect.has_summits:
        offsets = np.fromiter(map(int, pieces[5::6]), np.int64)
        summits = np.where(offsets < 0, NO_SUMMIT, starts + offsets)
    if (np.maximum(starts, summits) > ends).any():
        return None
    names = list(map(_name, names, chroms, starts.tolist(), ends.tolist()))
    lines = list(range(first, first + len(chroms)))
    return Intervals(source, chroms, starts, ends, names, summits, lines)


def _untidy(chunk: str, first: int, dialect: _Dialect, source: str) -> Intervals | None:
    rows = {}
    for number, line in _content(chunk, first):
        if line not in dialect.headings:
            try:
                cells = _cells(line.strip(), dialect.delimiter)
                offset = cells[9] if dialect.has_summits and cells[9:] else ""
                rows[number] = read_interval(cells, offset)
            except (ValueError, csv.Error) as error:
                raise DataError.at(source, number, str(error)) from None
    return Intervals.of_rows(source, rows.values(), list(rows)) if rows else None


def _name(given: str | None, chrom: str, start: int, end: int) -> str:
    return given if given and given != "." else f"{chrom}:{start + 1}-{end}"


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


def read_interval(cells: list[str], offset: str) -> Row:
    """From the first four columns of BED, and the summit's `offset` if any. Raises `ValueError`."""
    if len(cells) < 3 or not cells[0]:
        shown = quote(" ".join(filter(None, cells)))
        raise ValueError(f"{shown} is not BED; write a contig, a start and an end")
    chrom, start, end = cells[0], read_position(cells[1]), read_position(cells[2])
    if end < start:
        raise ValueError(f"the end, {end}, is before the start, {start}; swap them")
    name = _name(cells[3] if cells[3:] else None, chrom, start, end)
    summit = NO_SUMMIT
    if offset.upper() not in MISSING and not _NO_OFFSET.fullmatch(offset):
        summit = start + read_position(offset)
        if summit > end:
            raise ValueError(
                f"the summit lies {offset} bases into a peak of {end - start}; mend column 10, "
                "or keep only the first six columns"
            )
    return chrom, start, end, name, summit


def _is_narrow_peak(cells: list[str]) -> bool:
    """Whether column 10 is a summit. In plain BED it counts blocks, after a thick part's bounds."""
    if len(cells) < 10 or cells[5] not in ("+", "-", ".", "*", ""):
        return False
    if not all(_STATISTIC.fullmatch(cell) or cell.upper() in MISSING for cell in cells[6:10]):
        return False
    if cells[11:] and re.fullmatch(r"0(,\d+)*,?", cells[11]):
        return False
    bounds = [int(cells[i]) for i in (1, 6, 7, 2) if cells[i].isdecimal() and len(cells[i]) <= 12]
    return len(bounds) < 4 or bounds != sorted(bounds)
