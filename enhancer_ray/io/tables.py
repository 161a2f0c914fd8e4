"""Tables of sequences, as spreadsheets and scripts save them."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from enhancer_ray.errors import DataError, listing
from enhancer_ray.io.text import lines_of

COLUMNS = {
    "sequence": ("sequence", "seq", "sequences", "seqs", "dna", "dnasequence"),
    "id": ("id", "seqid", "sequenceid", "name", "identifier"),
    "label": ("label", "class", "labels"),
    "group": ("group",),
    "chrom": ("chrom", "chr", "chromosome"),
    "start": ("start", "chromstart"),
    "end": ("end", "chromend", "stop"),
}
"""The names by which each column is known, best first, ignoring case and punctuation."""

MISSING = {"", "NA", "N/A", "NAN", "NULL", "NONE", "."}
"""How a missing value is written, in upper case."""

_DELIMITERS = "\t,;| "
_TITLE_LINES = 100

csv.field_size_limit(2**31 - 1)  # The default would refuse a sequence of 131,073 bases.


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]

    def positions(self, source: str) -> dict[str, int]:
        """Where each known column is."""
        names = [_plain(cell) for cell in self.cells]
        found = {}
        for column, aliases in COLUMNS.items():
            if alias := next((alias for alias in aliases if alias in names), None):
                if names.count(alias) > 1:
                    raise DataError.at(source, self.line, f"two columns are named '{alias}'")
                found[column] = names.index(alias)
        return found


def find_header(text: str) -> Header | None:
    """The first line that names a sequence column, below any title or comments."""
    candidates = []
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        if line.startswith(">"):
            break
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = {_plain(cell) for cell in cells}
            known = sum(not names.isdisjoint(aliases) for aliases in COLUMNS.values())
            # A title may well have the word "sequence" in it.
            is_prose = delimiter == " " and known < len(names - {""})
            if not is_prose and not names.isdisjoint(COLUMNS["sequence"]):
                candidates.append((known, -number, Header(number, delimiter, cells)))
    return max(candidates, key=lambda found: found[:2])[2] if candidates else None


def read_rows(
    chunks: Iterable[str], header: Header, source: str
) -> Iterator[tuple[int, list[str]]]:
    """Each data row below the header, with its line number."""
    lines = (line + "\n" for line in islice(lines_of(chunks), header.line, None))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width, line = len(header.cells), header.line
    try:
        for cells in reader:
            start, line = line + 1, header.line + reader.line_num
            if not "".join(cells).strip() or cells == header.cells:
                continue
            if cells[0].startswith("#") and not "".join(cells[1:]):
                continue
            if "".join(cells[width:]).strip():
                cause = f"{len(cells)} cells, but the header has {width}: {listing(header.cells)}"
                raise DataError.at(source, start, cause)
            yield start, cells + [""] * (width - len(cells))
    except csv.Error as error:
        raise DataError.at(source, line + 1, f"a quotation mark is misplaced ({error})") from None


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
