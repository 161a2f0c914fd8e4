"""Tables of sequences, as spreadsheets and scripts save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, takewhile

import numpy as np

from enhancer_ray.dna import MIN_BASES, is_dna
from enhancer_ray.errors import DataError, UsageError, listing, quote
from enhancer_ray.io.spans import Spans, number_lines
from enhancer_ray.io.text import MAX_LINE

COLUMNS = {
    "sequence": ("sequence", "seq", "sequences", "seqs", "dna", "dnasequence"),
    "id": ("id", "seqid", "sequenceid", "name", "identifier"),
    "label": ("label", "class", "labels"),
    "activity": (
        *("activity", "meanvalue", "meanactivity", "log2activity", "activitylog2"),
        *("expression", "log2fc", "log2foldchange", "logfc", "log2ratio"),
    ),
    "group": ("group",),
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "contig"),
    "start": ("start", "chromstart"),
    "end": ("end", "chromend", "stop"),
}
"""The names by which each column is known, best first, ignoring case and punctuation."""

PLACE = ("chrom", "start", "end")

Renames = Mapping[str, str]
"""For some of `COLUMNS`, the name that the column has in a user's table."""

Rows = tuple[list[int], dict[str, Sequence[str]]]
"""Some rows: the line that each starts on, and their columns by name."""

MISSING = {"", "NA", "N/A", "#N/A", "<NA>", "NAN", "NULL", "NONE", ".", "-"}
"""How a missing value is written, in upper case."""

_DELIMITERS = "\t,;| "
_TITLE_LINES = 100
_MAX_HEADER = 100_000
_BATCH_BASES = 1 << 20
_BATCH_ROWS = 1 << 14

csv.field_size_limit(MAX_LINE)  # The default would refuse a sequence of 131,073 bases.


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]

    def positions(
        self, source: str, renames: Renames, needs: Sequence[str] = ("sequence",)
    ) -> dict[str, int]:
        """Where each known column is."""
        if unknown := renames.keys() - COLUMNS.keys():
            raise UsageError(
                f"{listing(unknown)} is not a column; choose {', '.join(COLUMNS)}, and put your "
                "own name last, as in --column sequence=oligo"
            )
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
        if missing := next((column for column in needs if column not in found), None):
            cause = f"no column is named '{missing}' in {listing(self.cells, 30)}"
            cure = f"say which it is, as in --column {missing}=NAME"
            if found.keys() >= {*PLACE}:
                cure = f"give -g for a text table of coordinates, or {cure}"
            raise DataError(f"{source}: {cause}; {cure}")
        return {column: places[0] for column, places in found.items()}

    def _named(self, plain: str) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if _plain(cell) == plain]


def find_header(text: str, renames: Renames, needs: Sequence[str] = ("sequence",)) -> Header | None:
    """The first line that names the columns that a reader `needs`, below any title or comments.

    Rows of an id and a sequence need none: `bedtools getfasta -tab` writes them so.
    """
    columns = COLUMNS | {c: (_plain(name), *COLUMNS.get(c, ())) for c, name in renames.items()}
    lines = list(takewhile(_is_not_fasta, text.split("\n", _TITLE_LINES)[:_TITLE_LINES]))
    key = needs[-1]
    is_value = _is_sequence if key == "sequence" else str.isdecimal
    candidates = []
    for (index, line), delimiter in product(enumerate(lines), _DELIMITERS):
        cells = _cells(line[:_MAX_HEADER], delimiter)
        names = {_plain(cell) for cell in cells}
        if any(names.isdisjoint(columns[column]) for column in needs):
            continue
        known = sum(not names.isdisjoint(aliases) for aliases in columns.values())
        rows = [row for row in lines[index + 1 : index + 4] if row]
        is_typed = delimiter == " "
        if is_typed:  # As in "# chrom start end", which may stand above rows with tabs.
            cells = cells[cells[0] == "#" :]
            delimiter = "\t" if rows and "\t" in rows[0] else " "
        below = [_cells(row, delimiter) for row in rows]
        place = [_plain(cell) in columns[key] for cell in cells].index(True)
        if (
            below
            and all(len(row) == len(cells) + 1 for row in below)
            and is_value(below[0][place + 1])
        ):
            cells = ["", *cells]  # R's write.table gives its row names no heading.
        fits = below and len(below[0]) == len(cells) and any(map(is_value, below[0]))
        # A title may well have the word "sequence" in it.
        if not is_typed or known == len(names - {""}) or (fits and len(below[0]) > 1):
            merit = known, not line.startswith("#"), -index
            candidates.append((merit, Header(index + 1, delimiter, cells)))
    if candidates:
        return max(candidates, key=lambda found: found[0])[1]
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    for delimiter in _DELIMITERS if key == "sequence" else "":
        if list(map(_is_sequence, _cells(first.rstrip(), delimiter))) == [False, True]:
            return Header(0, delimiter, ["id", "sequence"])
    return None


def read_table(
    chunks: Iterable[str], header: Header, positions: dict[str, int], source: str
) -> Iterator[Rows]:
    """The rows below the header: a chunk at a time where they are regular, else one by one."""
    blocks = number_lines(chunks)
    for block in blocks:
        lines = block[block.lines > header.line]
        filled = lines[lines.lengths > 0]
        if columns := _split(filled, header, positions):
            yield filled.lines.tolist(), columns
        else:
            rows = _parse_rows(lines, blocks, header, source)
            yield from batch_rows(rows, positions, blank_missing=True)


def batch_rows(
    rows: Iterable[tuple[int, Sequence[str]]],
    positions: dict[str, int],
    blank_missing: bool = False,
) -> Iterator[Rows]:
    """Gather (line, cells) rows into batches; `positions` says which cell is which column."""

    def gathered() -> Rows:
        columns: dict[str, Sequence[str]] = {
            name: [row[place].strip() for row in batch] for name, place in positions.items()
        }
        if blank_missing:
            texts = columns["sequence"]
            columns["sequence"] = [t if t[4:] or t.upper() not in MISSING else "" for t in texts]
        return lines, columns

    lines, batch, bases, sequence = [], [], 0, positions["sequence"]
    for line, cells in rows:
        lines.append(line)
        batch.append(cells)
        bases += len(cells[sequence])
        if bases >= _BATCH_BASES or len(batch) == _BATCH_ROWS:
            yield gathered()
            lines, batch, bases = [], [], 0
    yield gathered()


def _split(
    lines: Spans, header: Header, positions: dict[str, int]
) -> dict[str, Sequence[str]] | None:
    """The columns, if every line is a full row with a sequence, and quotes only enclose cells."""
    data, width = lines.data, len(header.cells)
    if not len(lines) or header.delimiter == " " or lines.start_with(b"#").any():
        return None
    quotes, marks = (np.flatnonzero(data == ord(mark)) for mark in ('"', header.delimiter))
    quotes, marks = quotes[quotes >= lines.starts[0]], marks[marks >= lines.starts[0]]
    marks = marks[np.searchsorted(quotes, marks) % 2 == 0]
    if (np.searchsorted(marks, lines.ends) != np.arange(1, len(lines) + 1) * (width - 1)).any():
        return None
    edges = np.column_stack([lines.starts - 1, marks.reshape(len(lines), width - 1), lines.ends])
    starts, ends = edges[:, :-1] + 1, edges[:, 1:]
    is_quoted = (data[starts] == ord('"')) & (data[ends - 1] == ord('"')) & (ends - starts > 1)
    if 2 * is_quoted.sum() != len(quotes):
        return None
    cells = {
        name: Spans(data, starts[:, place], ends[:, place], lines.lines).trim(
            *[is_quoted[:, place]] * 2
        )
        for name, place in positions.items()
    }
    sequences = cells.pop("sequence")
    # What is no longer than NULL or the heading may be a missing value, or the header again.
    shortest = max(4, len(header.cells[positions["sequence"]].encode()))
    if sequences.lengths.min() <= shortest or sequences.are_padded():
        return None
    others = {name: list(map(str.strip, spans.strings())) for name, spans in cells.items()}
    return {**others, "sequence": sequences.texts()}


def _parse_rows(
    lines: Spans, later: Iterator[Spans], header: Header, source: str
) -> Iterator[tuple[int, list[str]]]:
    """Each data row of `lines`, with its number. A quoted cell may run on into `later` blocks."""
    waiting = deque(lines.strings())

    def feed() -> Iterator[str]:
        while True:
            while waiting:
                yield waiting.popleft() + "\n"
            if (block := next(later, None)) is None:
                return
            waiting.extend(block.strings())

    reader = csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width, first = len(header.cells), int(lines.lines[0]) if waiting else 0
    while waiting:
        start = first + reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            raise DataError.at(source, start, f"a quotation mark is misplaced ({error})") from None
        if not "".join(cells).strip() or cells == header.cells:
            continue
        if cells[0].startswith(("#", "```")) and not "".join(cells[1:]):
            continue
        if "".join(cells[width:]).strip():
            cause = f"{len(cells)} cells, but the header has {width}: {listing(header.cells)}"
            raise DataError.at(source, start, cause)
        yield start, cells + [""] * (width - len(cells))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_not_fasta(line: str) -> bool:
    return not line.startswith(">")


def _is_sequence(cell: str) -> bool:
    return len(cell) >= MIN_BASES and is_dna(cell)


def split_header(line: str) -> Header:
    """`line` as the header of a table that has no known sequence column."""
    return Header(0, "", re.split(r"[\t,;]", line))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
