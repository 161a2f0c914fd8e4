"""Sequence records from FASTA, FASTQ, tables or bare lines, told apart by their content."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import IO

import numpy as np

from enhancer_ray.dna import NotDnaError, Sequences
from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.bed import is_bed
from enhancer_ray.io.formats import explain_foreign, explain_letter
from enhancer_ray.io.parquet import is_parquet, read_parquet
from enhancer_ray.io.spans import Texts, number_lines, stripped_lines
from enhancer_ray.io.tables import (
    Renames,
    Rows,
    batch_rows,
    find_header,
    read_table,
    split_header,
)
from enhancer_ray.io.text import (
    MAX_LINE,
    Source,
    lines_of,
    name_of,
    pieces_of,
    read_pieces,
    whole_lines,
)

_COMMENT_MARKS = b"#;"
_FIRST_CONTENT = re.compile(r"^[^\S\n]*([^#;\s].*)", re.MULTILINE)
_FIRST_WORD = re.compile(r"\n[^\S\n]*(\S*)")


@dataclass(frozen=True)
class Records:
    """A batch of sequences as text, with where each came from."""

    source: str
    ids: Sequence[str]
    texts: Sequence[str]
    lines: Sequence[int]
    """The line on which each record starts; 0 where the source has no lines."""
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    """A table's known columns, or `title`, the whole header line of FASTA and FASTQ."""
    flags: dict[int, str] = field(default_factory=dict)
    """By row, the status of a record that cannot be scored. Its text is empty."""

    def error(self, row: int, cause: str) -> DataError:
        line = self.lines[row] or None
        return DataError.at(self.source, line, f"record {quote(self.ids[row])}: {cause}")

    def encode(self) -> Sequences:
        texts = self.texts
        try:
            if isinstance(texts, Texts):
                return Sequences.from_letters(texts.data, texts.offsets) or Sequences.encode(texts)
            return Sequences.encode(texts)
        except NotDnaError as error:
            raise self.error(error.row, f"{error}; {explain_letter(error.letter)}") from None


def read_records(source: Source, columns: Renames | None = None) -> Iterator[Records]:
    """Stream a file in batches of a few million bases. `-` is standard input."""
    name = name_of(source)
    if is_parquet(source):
        return name_rows(read_parquet(source, columns or {}), name)
    return name_rows(_parse(read_pieces(source), name, columns or {}), name)


def parse_records(
    text: str | IO[str], source: str, columns: Renames | None = None
) -> Iterator[Records]:
    """Read `text` as `read_records` would a file that held it."""
    stream = io.StringIO(text, newline=None) if isinstance(text, str) else text
    return name_rows(_parse(pieces_of(stream, source), source, columns or {}), source)


def name_rows(batches: Iterable[Rows], source: str) -> Iterator[Records]:
    """Give each row its id, or its title's first word, or else its number in the file, from 1."""
    first = 1
    for lines, columns in batches:
        if not lines:
            continue
        ids = columns.get("id") or _first_words(columns.get("title", []))
        if not ids:
            ids = list(map(str, range(first, first + len(lines))))
        elif not all(ids):
            ids = [name or str(number) for number, name in enumerate(ids, first)]
        first += len(lines)
        yield Records(source, ids, columns.pop("sequence"), lines, columns)


def _first_words(titles: Sequence[str]) -> Sequence[str]:
    if " " not in (joined := "".join(titles)) and joined.isprintable():
        return titles
    return _FIRST_WORD.findall("\n".join(["", *titles]))


def _parse(pieces: Iterator[str], source: str, renames: Renames) -> Iterator[Rows]:
    head = next(pieces, "\n")
    pieces = chain([head], pieces)
    chunks = whole_lines(pieces, source)
    content = _FIRST_CONTENT.search(head)
    first_line = content[1] if content else ""
    if cause := explain_foreign(head):
        raise DataError(f"{source}: {cause}")
    if first_line.startswith(">"):
        yield from _fasta(pieces, source)
    elif first_line.startswith("@"):
        yield from _fastq(chunks, source)
    elif header := find_header(head, renames):
        yield from read_table(chunks, header, header.positions(source, renames), source)
    elif is_bed(head):
        raise DataError(f"{source}: this is BED, which holds no bases; give its genome with -g")
    elif re.search(r"\S\t+\S|[,;]", first_line[:1000]):
        split_header(first_line).positions(source, renames)
        raise DataError(f"{source}: the header {quote(first_line)} mixes delimiters; use one")
    else:
        yield from _bare(chunks)


def _fasta(pieces: Iterable[str], source: str) -> Iterator[Rows]:
    """The last record of a piece is held back, since the next piece may continue it."""
    titles: list[str] = []
    numbers: list[int] = []
    offsets: list[int] = []
    letters, line = bytearray(), 1
    for piece in pieces:
        if len(titles) > 1:
            texts, letters = Texts(letters, np.array(offsets)), letters[offsets[-1] :]
            del texts.data[offsets[-1] :]  # type: ignore[union-attr]
            yield numbers[:-1], {"title": titles[:-1], "sequence": texts}
            titles, numbers, offsets = titles[-1:], numbers[-1:], [0]
            del texts
        is_cut = not piece.endswith("\n")
        lines = stripped_lines(piece + "\n" * is_cut, line)
        line += len(lines) - is_cut
        is_title = lines.start_with(b">")
        is_bases = ~is_title & ~lines.start_with(_COMMENT_MARKS)
        if is_cut and not is_bases[-1]:
            raise DataError.at(source, line, "the header does not end; add a line break after it")
        titles += lines[is_title].trim(1).strings()
        numbers += lines.lines[is_title].tolist()
        offsets += (len(letters) + np.cumsum(lines.lengths * is_bases)[is_title]).tolist()
        letters += lines[is_bases].joined().data
        if (offsets[1] if offsets[1:] else len(letters)) > MAX_LINE:
            cause = f"{quote(titles[0])} has over {MAX_LINE:,} bases; use `scan` for a genome"
            raise DataError.at(source, numbers[0], cause)
    yield numbers, {"title": titles, "sequence": Texts(letters, np.array([*offsets, len(letters)]))}


def _fastq(chunks: Iterator[str], source: str) -> Iterator[Rows]:
    """Records of four lines, a chunk at a time; from the first that is not, line by line."""
    rest, line = "", 1
    for chunk in chunks:
        rest += chunk
        lines = stripped_lines(rest, line)
        count = len(lines) // 4 * 4
        titles, bases, pluses, qualities = (lines[row:count:4] for row in range(4))
        is_marked = titles.start_with(b"@") & pluses.start_with(b"+")
        if not (is_marked & (bases.lengths == qualities.lengths)).all():
            break
        yield titles.lines.tolist(), {"title": titles.trim(1).strings(), "sequence": bases.texts()}
        rest, line = "\n".join([*lines[count:].strings(), ""]), line + count
    others = enumerate(map(str.strip, lines_of(chain([rest], chunks))), line)
    yield from batch_rows(_wrapped_fastq(others, source), {"title": 0, "sequence": 1})


def _wrapped_fastq(
    lines: Iterator[tuple[int, str]], source: str
) -> Iterator[tuple[int, list[str]]]:
    for start, title in lines:
        if not title or title.startswith("#"):
            continue
        if not title.startswith("@"):
            raise DataError.at(source, start, f"expected a FASTQ header, not {quote(title)}")
        bases = io.StringIO()
        while (line := next(lines, None)) and not line[1].startswith("+"):
            bases.write(line[1])
            if bases.tell() > MAX_LINE:
                cause = f"{quote(title)} has over {MAX_LINE:,} bases; is its '+' line missing?"
                raise DataError.at(source, start, cause)
        qualities_due = bases.tell()
        while qualities_due > 0 and (line := next(lines, None)):
            qualities_due -= len(line[1])
        if qualities_due or line is None:
            cause = f"{quote(title)} lacks one quality for each base; is the file cut short?"
            raise DataError.at(source, start, cause)
        yield start, [title[1:], bases.getvalue()]


def _bare(chunks: Iterable[str]) -> Iterator[Rows]:
    for lines in number_lines(chunks, stripped_lines):
        kept = lines[(lines.lengths > 0) & ~lines.start_with(_COMMENT_MARKS)]
        yield kept.lines.tolist(), {"sequence": kept.texts()}
