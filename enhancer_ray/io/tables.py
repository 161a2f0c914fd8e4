"""Tables of sequences, as spreadsheets and scripts save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from enhancer_ray.errors import DataError, UsageError, listing, quote
from enhancer_ray.io.text import lines_of

COLUMNS = {
    "sequence": ("sequence", "seq", "sequences", "seqs", "dna", "dnasequence"),
    "id": ("id", "seqid", "sequenceid", "name", "identifier"),
    "label": ("label", "class", "labels"),
    "activity": (
        *("activity", "meanvalue", "meanactivity", "log2activity", "activitylog2"),
        *("expression", "log2fc", "log2foldchange", "logfc", "log2ratio"),
    ),
    "group": ("group",),
    "chrom": ("chrom", "chr", "chromosome"),
    "start": ("start", "chromstart"),
    "end": ("end", "chromend", "stop"),
}
"""The names by which each column is known, best first, ignoring case and punctuation."""

Renames = Mapping[str, str]
"""For some of `COLUMNS`, the name that the column has in a user's table."""

MISSING = {"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL", "NONE", ".", "-"}
"""How a missing value is written, in upper case."""

_DELIMITERS = "\t,;| "
_TITLE_LINES = 100

csv.field_size_limit(2**31 - 1)  # The default would refuse a sequence of 131,073 bases.


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]

    def positions(self, source: str, renames: Renames) -> dict[str, int]:
        """Where each known column is."""
        if unknown := renames.keys() - COLUMNS.keys():
            raise UsageError(f"{listing(unknown)} is not a column; choose {', '.join(COLUMNS)}")
        found = {}
        for column, name in renames.items():
            exact = [index for index, cell in enumerate(self.cells) if cell.strip() == name]
            if not (places := exact or self._named(_plain(name))):
                cause = f"no column is named {quote(name)}; the header is {listing(self.cells, 30)}"
                raise DataError.at(source, self.line or None, cause)
            found[column] = places
        taken = {place for places in found.values() for place in places}
        for column in COLUMNS:
            free = (p for p in map(self._named, COLUMNS[column]) if p and taken.isdisjoint(p))
            if column not in found and (places := next(free, [])):
                found[column] = places
        for first, *others in found.values():
            if others:
                cause = f"two columns are named {quote(self.cells[first])}; rename one"
                raise DataError.at(source, self.line or None, cause)
        if "sequence" not in found:
            cause = f"no column is named 'sequence' in {listing(self.cells, 30)}"
            raise DataError(f"{source}: {cause}; say which it is, as in --column sequence=NAME")
        return {column: places[0] for column, places in found.items()}

    def _named(self, plain: str) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if _plain(cell) == plain]


def find_header(text: str, renames: Renames) -> Header | None:
    """The first line that names a sequence column, below any title or comments."""
    columns = COLUMNS | {c: (_plain(name), *COLUMNS.get(c, ())) for c, name in renames.items()}
    candidates = []
    for number, line in enumerate(text.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        if line.startswith(">"):
            break
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = {_plain(cell) for cell in cells}
            known = sum(not names.isdisjoint(aliases) for aliases in columns.values())
            # A title may well have the word "sequence" in it.
            is_prose = delimiter == " " and known < len(names - {""})
            if not is_prose and not names.isdisjoint(columns["sequence"]):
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


def split_header(line: str) -> Header:
    """`line` as the header of a table that has no known sequence column."""
    return Header(0, "", re.split(r"[\t,;]", line))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
