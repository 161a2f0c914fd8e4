"""Text files, plain or compressed, as a stream of whole lines."""

from collections.abc import Iterable, Iterator
from os import PathLike, fspath
from typing import IO

from xopen import xopen

from enhancer_ray.errors import DataError

Source = str | PathLike[str]

_CHUNK = 1 << 20


def name_of(source: Source) -> str:
    return "standard input" if source == "-" else fspath(source)


def read_chunks(source: Source) -> Iterator[str]:
    """About a megabyte of whole lines at a time, each ending in LF. `-` is standard input."""
    name = name_of(source)
    try:
        with xopen(source, "rt", threads=0, errors="backslashreplace") as stream:
            yield from chunks_of(stream, name)
    except EOFError:
        raise DataError(f"{name}: the compressed file is cut short; fetch it again") from None
    except DataError:
        raise
    except Exception as error:  # Each of xopen's decompressors has an error type of its own.
        cause = getattr(error, "strerror", None) or f"damaged compressed file ({error})"
        raise DataError(f"{name}: {cause}") from None


def chunks_of(stream: IO[str], name: str) -> Iterator[str]:
    while chunk := stream.read(_CHUNK):
        if "\0" in chunk:
            raise DataError(f"{name}: this is a binary or UTF-16 file; save it as UTF-8 text")
        # Files joined with `cat` have byte-order marks in the middle as well.
        chunk = (chunk + stream.readline()).replace("\ufeff", "")
        yield chunk if chunk.endswith("\n") else chunk + "\n"


def lines_of(chunks: Iterable[str]) -> Iterator[str]:
    for chunk in chunks:
        yield from chunk.split("\n")[:-1]
