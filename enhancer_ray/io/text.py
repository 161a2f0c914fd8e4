"""Text files, plain or compressed, as a stream of whole lines."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from os import PathLike, fspath
from typing import IO

from xopen import xopen

from enhancer_ray.errors import DataError
from enhancer_ray.io.formats import explain_binary

Source = str | PathLike[str]

MAX_LINE = 30_000_000
"""Characters in a line, a table's cell or a record."""

_CHUNK = 1 << 20
_PIECE = 1 << 22
"""For NumPy to parse. With less at a time, threads spend their gain on handing over the GIL."""
_LONG_LINE = 1 << 20
_PIECE_LINES = 1 << 16
_SAMPLE_STEP = 251


def name_of(source: Source) -> str:
    return "standard input" if source == "-" else fspath(source)


def read_chunks(source: Source) -> Iterator[str]:
    """About a megabyte of whole lines at a time, each ending in LF. `-` is standard input."""
    return whole_lines(read_pieces(source, _CHUNK), name_of(source))


def read_pieces(source: Source, size: int | None = None) -> Iterator[str]:
    """Like `read_chunks`, except that a piece is larger and may end within a very long line."""
    with explained(source), xopen(source, "rt", threads=0, errors="backslashreplace") as stream:
        yield from pieces_of(stream, name_of(source), size)


@contextmanager
def explained(source: Source) -> Iterator[None]:
    """Blame `source` for a failure to open or to decompress it."""
    name = name_of(source)
    try:
        yield
    except EOFError:
        raise DataError(f"{name}: the compressed file is cut short; fetch it again") from None
    except DataError:
        raise
    except Exception as error:  # Each of xopen's decompressors has an error type of its own.
        cause = getattr(error, "strerror", None) or f"damaged compressed file ({error})"
        raise DataError(f"{name}: {cause}") from None


def pieces_of(stream: IO[str], name: str, size: int | None = None) -> Iterator[str]:
    while piece := stream.read(size or _PIECE):
        rest = stream.readline(_LONG_LINE)
        # Files joined with `cat` have byte-order marks in the middle as well.
        piece = (piece + rest).replace("\ufeff", "")
        if "\0" in piece:
            raise DataError(f"{name}: {explain_binary(piece)}")
        is_whole = len(rest) == _LONG_LINE or piece.endswith("\n")
        yield from _few_lines(piece if is_whole else piece + "\n")


def _few_lines(piece: str) -> Iterator[str]:
    """Cut up a piece of very short lines, since a row takes far more memory than its text."""
    parts = piece[::_SAMPLE_STEP].count("\n") * _SAMPLE_STEP // _PIECE_LINES + 1
    cuts = {piece.find("\n", len(piece) * part // parts) + 1 for part in range(1, parts)}
    return (piece[start:end] for start, end in pairwise(sorted({0, *cuts, len(piece)})))


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    held: list[str] = []
    for piece in pieces:
        held.append(piece)
        if piece.endswith("\n"):
            yield "".join(held)
            held = []
        elif cut := piece.rfind("\n") + 1:
            yield "".join([*held[:-1], piece[:cut]])
            held = [piece[cut:]]
        elif sum(map(len, held)) > MAX_LINE:
            raise DataError(f"{name}: a line has over {MAX_LINE:,} characters; add line breaks")
    if held:
        yield "".join([*held, "\n"])


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    for chunk in chunks:
        yield from chunk.split("\n")[:-1]
