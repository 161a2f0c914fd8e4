"""Sequence records from FASTA, FASTQ, tables or bare lines, told apart by their content."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain

from enhancer_ray.dna import NotDnaError, Sequences
from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.tables import Renames, find_header, read_rows, split_header
from enhancer_ray.io.text import Source, chunks_of, lines_of, name_of, read_chunks

_BATCH_BASES = 1 << 20
_BATCH_ROWS = 1 << 14
_COMMENT = re.compile(r"^[#;].*", re.MULTILINE)
_FIRST_CONTENT = re.compile(r"^[^\S\n]*([^#;\s].*)", re.MULTILINE)


@dataclass(frozen=True)
class Records:
    """A batch of sequences as text, with where each came from."""

    source: str
    ids: Sequence[str]
    texts: Sequence[str]
    lines: Sequence[int]
    """The line on which each record starts; 0 where the source is not a file."""
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    """A table's known columns, or `title`, the whole header line of FASTA and FASTQ."""
    flags: dict[int, str] = field(default_factory=dict)
    """By row, the status of a record that cannot be scored. Its text is empty."""

    def error(self, row: int, cause: str) -> DataError:
        line = self.lines[row] or None
        return DataError.at(self.source, line, f"record {quote(self.ids[row])}: {cause}")

    def encode(self) -> Sequences:
        try:
            return Sequences.encode(self.texts)
        except NotDnaError as error:
            raise self.error(error.row, f"{error}; only IUPAC nucleotides are read") from None


def read_records(source: Source, columns: Renames | None = None) -> Iterator[Records]:
    """Stream a file in batches of about a million bases. `-` is standard input."""
    return _parse(read_chunks(source), name_of(source), columns or {})


def parse_records(text: str, source: str) -> Iterator[Records]:
    """Read `text` as `read_records` would a file that held it."""
    return _parse(chunks_of(io.StringIO(text, newline=None), source), source, {})


def _parse(chunks: Iterator[str], source: str, renames: Renames) -> Iterator[Records]:
    head = next(chunks, "")
    chunks = chain([head], chunks)
    content = _FIRST_CONTENT.search(head)
    first_line = content[1] if content else ""
    if first_line.startswith(">"):
        yield from _fasta(chunks, source)
    elif first_line.startswith("@"):
        yield from batch_rows(_fastq(chunks, source), {"title": 0, "sequence": 1}, source)
    elif header := find_header(head, renames):
        positions = header.positions(source, renames)
        yield from batch_rows(read_rows(chunks, header, source), positions, source)
    elif re.search(r"\S\t+\S|[,;]", first_line):
        split_header(first_line).positions(source, renames)
    else:
        yield from batch_rows(_bare(chunks), {"sequence": 0}, source)


def _fasta(chunks: Iterable[str], source: str) -> Iterator[Records]:
    """Split whole chunks at once: a Python step for each line would cost more than the model."""
    pending, line, count = ["\n"], 0, 0
    for chunk in chain(chunks, [">"]):
        if "#" in chunk or ";" in chunk:
            chunk = _COMMENT.sub("", chunk)
        cut = chunk.rfind("\n>") + 1
        if not cut and not chunk.startswith(">"):
            pending.append(chunk)
            continue
        before, *entries = "".join([*pending, chunk[:cut]])[:-1].split("\n>")
        pending = ["\n", chunk[cut:]]
        if before.strip():
            raise DataError(f"{source}: a FASTA header must start its line with '>'")
        heights = [entry.count("\n") + 1 for entry in entries]
        lines = list(accumulate(heights, initial=line + before.count("\n") + 1))
        line = lines.pop() - 1
        if entries:
            titles, _, bodies = zip(*(entry.partition("\n") for entry in entries), strict=True)
            texts = [body.replace("\n", "") for body in bodies]
            yield Records(source, _first_words(titles, count), texts, lines, {"title": titles})
            count += len(entries)


def _fastq(chunks: Iterable[str], source: str) -> Iterator[tuple[int, list[str]]]:
    lines = enumerate(map(str.strip, lines_of(chunks)), 1)
    for start, title in lines:
        if not title or title.startswith("#"):
            continue
        if not title.startswith("@"):
            raise DataError.at(source, start, f"expected a FASTQ header, not {quote(title)}")
        bases = []
        while (line := next(lines, None)) and not line[1].startswith("+"):
            bases.append(line[1])
        text = "".join(bases)
        qualities_due = len(text)
        while qualities_due > 0 and (line := next(lines, None)):
            qualities_due -= len(line[1])
        if qualities_due or line is None:
            cause = f"{quote(title)} lacks one quality for each base; is the file cut short?"
            raise DataError.at(source, start, cause)
        yield start, [title[1:], text]


def _bare(chunks: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(map(str.strip, lines_of(chunks)), 1):
        if line and not line.startswith(("#", ";")):
            yield number, [line]


def batch_rows(
    rows: Iterator[tuple[int, list[str]]], positions: dict[str, int], source: str
) -> Iterator[Records]:
    """Gather (line, cells) rows into batches; `positions` says which cell is which column."""
    count = 0
    while batch := _take(rows, positions["sequence"]):
        columns: dict[str, Sequence[str]] = {
            name: [cells[position].strip() for _, cells in batch]
            for name, position in positions.items()
        }
        if "id" in columns:
            ids = [name or str(number) for number, name in enumerate(columns["id"], count + 1)]
        else:
            ids = _first_words(columns.get("title", [""] * len(batch)), count)
        yield Records(source, ids, columns.pop("sequence"), [line for line, _ in batch], columns)
        count += len(batch)


def _take(rows: Iterator[tuple[int, list[str]]], sequence: int) -> list[tuple[int, list[str]]]:
    batch, bases = [], 0
    for row in rows:
        batch.append(row)
        bases += len(row[1][sequence])
        if bases >= _BATCH_BASES or len(batch) == _BATCH_ROWS:
            break
    return batch


def _first_words(titles: Iterable[str], count: int) -> list[str]:
    """Ids from header lines. A record without one gets its number in the file, from 1."""
    return [
        (title.split(None, 1) or [str(number)])[0] for number, title in enumerate(titles, count + 1)
    ]
