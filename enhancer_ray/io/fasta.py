"""FASTA files whose records are too long to hold, read once as bytes in bounded memory."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from xopen import xopen

from enhancer_ray.dna import LETTERS
from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.formats import explain_binary, explain_letter
from enhancer_ray.io.text import Source, explained

_BLOCK = 1 << 18
_NOT_BASES = bytes([*range(33), *range(128, 256)])  # White space and byte-order marks.
_REMARK = re.compile(rb"(?:>|(?<![!-~])[#;]).*")
_NOT_DNA = re.compile(f"[^{LETTERS}]".encode(), re.IGNORECASE)


class Stretch(NamedTuple):
    """Lines of one contig as they lie in the file. Every contig has at least one."""

    contig: str
    offset: int
    text: bytes


def bases_in(text: bytes) -> bytes:
    """The sequence in some lines of a FASTA file."""
    if b"#" in text or b";" in text:
        text = _REMARK.sub(b"", text)
    return text.translate(None, _NOT_BASES)


def are_bases(text: bytes) -> np.ndarray:
    """Which bytes of a `Stretch` are kept by `bases_in`."""
    return np.frombuffer(text, np.int8) > 32


def check_dna(source: str, contig: str, start: int, bases: bytes) -> None:
    """Refuse `bases`, which begin at `start` in `contig`, unless they are all nucleotides."""
    if found := _NOT_DNA.search(bases):
        letter, position = found[0].decode(), start + found.start() + 1
        cause = f"{letter!r} at position {position} is not a DNA base; {explain_letter(letter)}"
        raise DataError(f"{source}: contig {quote(contig)}: {cause}")


def read_blocks(file: IO[bytes], source: Source) -> Iterator[bytes]:
    """The decompressed bytes of `file`, cut between lines unless a line is very long."""
    with explained(source), xopen(file, "rb", threads=0) as stream:
        while block := stream.read(_BLOCK):
            yield block + stream.readline(_BLOCK)


def stretches(blocks: Iterable[bytes], source: str) -> Iterator[Stretch]:
    """Split `blocks` at headers and comments, and refuse what is not a genome."""
    names: set[str] = set()
    contig, offset, is_checked = "", 0, False
    for block in blocks:
        if b"\0" in block:
            head = block[:1000].decode(errors="backslashreplace")
            raise DataError(f"{source}: {explain_binary(head)}")
        start = 0
        for end, remark in _remarks(block):
            text = block[start:end]
            if not is_checked and (bases := bases_in(text)):
                if not contig:
                    raise DataError(f"{source}: a genome must be FASTA, which starts with '>'")
                check_dna(source, contig, 0, bases[:1000])
                is_checked = True
            if contig:
                yield Stretch(contig, offset + start, text)
            if remark.startswith(b">"):
                contig = _name(remark, names, source)
                names.add(contig)
            start = end + len(remark)
        offset += len(block)
    if not is_checked:
        raise DataError(f"{source}: the genome holds no sequence")


def _remarks(block: bytes) -> Iterator[tuple[int, bytes]]:
    """Each header and comment with its place, then the end. `find` is far faster than a pattern."""
    if b"#" in block or b";" in block:
        yield from ((found.start(), found[0]) for found in _REMARK.finditer(block))
    else:
        end = 0
        while (start := block.find(b">", end)) >= 0:
            end = block.find(b"\n", start) + 1 or len(block)
            yield start, block[start:end]
    yield len(block), b""


def _name(header: bytes, taken: set[str], source: str) -> str:
    title = header[1:].decode(errors="backslashreplace").strip()
    if "\r" in title:
        raise DataError(f"{source}: lines end in CR alone; convert them with `tr '\\r' '\\n'`")
    name = title.split(None, 1)[0] if title else str(len(taken) + 1)
    if name in taken:
        raise DataError(f"{source}: two contigs are named {quote(name)}; rename or remove one")
    return name


def open_file(source: Source) -> IO[bytes]:
    """The file as it is stored. `-` is standard input."""
    with explained(source):
        return open(0 if source == "-" else source, "rb", closefd=source != "-")
