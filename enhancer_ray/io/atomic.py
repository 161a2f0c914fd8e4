"""Output files that appear whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from enhancer_ray.errors import UsageError
from enhancer_ray.io.text import Source


def check_writable(target: Source) -> None:
    """Refuse a path that cannot be written, before any long work is spent on it."""
    path = Path(target)
    if path.is_dir():
        raise UsageError(f"{target} is a folder; name a file")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise UsageError(f"cannot write {target}; choose a folder that you can write to")


@contextmanager
def open_atomic(target: Source) -> Iterator[BinaryIO]:
    """Write under a hidden name, and rename on success. `-` is standard output."""
    if target == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_writable(target)
    path = Path(target)
    if path.exists() and not path.is_file():  # A pipe or a device, which must not be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomic(target: Source, content: bytes) -> None:
    with open_atomic(target) as stream:
        stream.write(content)
