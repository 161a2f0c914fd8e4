"""Genomic coordinates of records, from their columns or their ids."""

import re
from typing import NamedTuple

from enhancer_ray.io.bed import read_position
from enhancer_ray.io.genome import chromosome
from enhancer_ray.io.records import Records
from enhancer_ray.io.tables import MISSING

UNPLACED = -1

_START = r"(\d[\d,]{0,20})"
# Some UCSC headers have lost the space in "range=chr1:100-300 5'pad=0".
_END = r"(\d[\d,]{0,20}?)(?=5'pad|[^\d,]|$)"
_PATTERNS = [
    re.compile(rf"(?<![a-z])chr([0-9a-z]+)[:_|-]{_START}(?:[_|:-]|\.\.){_END}", re.IGNORECASE),
    re.compile(rf"(?:^|[\s=|]|::)([\w.]+):{_START}-{_END}"),
]


class Locus(NamedTuple):
    """A place in a genome. Neighbours are found to within a kilobase, so either base will do."""

    chrom: str = ""
    start: int = UNPLACED
    end: int = UNPLACED


_NOWHERE = Locus()


def parse_locus(title: str) -> Locus:
    """Find `chr1:100-300`, `chr1_100_300` or the like anywhere in a header line."""
    for pattern in _PATTERNS:
        if match := pattern.search(title):
            start, end = sorted([int(match[2].replace(",", "")), int(match[3].replace(",", ""))])
            if end < 2**40:
                return Locus(chromosome(match[1]), start, end)
    return _NOWHERE


def read_loci(records: Records) -> list[Locus]:
    """Each record's locus. A table's columns come before coordinates in its ids."""
    loci = [parse_locus(title) for title in records.columns.get("title", records.ids)]
    for row, chrom in enumerate(records.columns.get("chrom", ())):
        if chrom.upper() not in MISSING:
            start = _position(records, "start", row)
            end = _position(records, "end", row)
            if start is None:
                loci[row] = loci[row]._replace(chrom=chromosome(chrom))
            else:
                end = start + len(records.texts[row]) if end is None else end
                loci[row] = Locus(chromosome(chrom), min(start, end), max(start, end))
    return loci


def _position(records: Records, column: str, row: int) -> int | None:
    text = records.columns[column][row] if column in records.columns else ""
    if text.upper() in MISSING:
        return None
    try:
        return read_position(text)
    except ValueError as error:
        raise records.error(row, f"the {column} {error}") from None
