"""A folder on a disk, a shared mount or S3."""

import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from os import fspath
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout
from pyarrow import ArrowInvalid, fs

from enhancer_ray.errors import UsageError
from enhancer_ray.io.atomic import write_atomic
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.io.text import Source

LOCK = ".lock"
_HEARTBEAT_SECONDS = 2.0


@dataclass(frozen=True)
class Folder:
    """Files in it appear whole or not at all. It is the same place in every process."""

    location: str
    """An absolute path, or a URI that pyarrow knows."""

    @classmethod
    def at(cls, location: Source) -> Self:
        text = fspath(location).removeprefix("file://")
        return cls(text if "://" in text else str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.location

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Folder, (self.location,)  # Each node connects with its own credentials.

    def __truediv__(self, name: str) -> "Folder":
        place, query = split_query(self.location)
        return Folder(f"{place.rstrip('/')}/{name}{query}")

    @property
    def is_remote(self) -> bool:
        return "://" in self.location

    @cached_property
    def filesystem(self) -> tuple[fs.FileSystem, str]:
        """The file system, and the folder's path in it."""
        if not self.is_remote:
            return fs.LocalFileSystem(), self.location
        try:
            return fs.FileSystem.from_uri(self.location)
        except ArrowInvalid as error:
            raise UsageError(f"cannot open {self}: {error}") from None

    def exists(self, name: str) -> bool:
        system, root = self.filesystem
        return system.get_file_info(f"{root}/{name}").is_file

    def names(self, subfolder: str = "") -> set[str]:
        system, root = self.filesystem
        selector = fs.FileSelector(f"{root}/{subfolder}".rstrip("/"), allow_not_found=True)
        return {entry.base_name for entry in system.get_file_info(selector)}

    def read(self, name: str) -> bytes:
        system, root = self.filesystem
        with system.open_input_file(f"{root}/{name}") as stream:
            return stream.read()

    def write(self, name: str, content: bytes) -> None:
        system, root = self.filesystem
        if not self.is_remote:
            write_atomic(Path(root, name), content)
            return
        with system.open_output_stream(f"{root}/{name}", compression=None) as stream:
            stream.write(content)

    def receive(self, name: str, save: Callable[[Path], None]) -> None:
        """Store the file that `save` writes, for writers that know only local paths."""
        with tempfile.TemporaryDirectory() as scratch:
            save(Path(scratch, name))
            self.write(name, Path(scratch, name).read_bytes())

    def read_arrays(self, name: str) -> Arrays:
        return safetensors.numpy.load(self.read(name))

    def write_arrays(self, name: str, arrays: Arrays) -> None:
        contiguous = {key: np.asarray(array, order="C") for key, array in arrays.items()}
        self.write(name, safetensors.numpy.save(contiguous))

    def delete(self) -> None:
        """Remove the folder and all that it holds."""
        system, root = self.filesystem
        with suppress(FileNotFoundError):
            system.delete_dir(root)

    @contextmanager
    def marker(self) -> Iterator[str]:
        """The name of a file that exists within the block only."""
        system, root = self.filesystem
        name = f".{uuid4().hex}"
        self.write(name, b"")
        try:
            yield name
        finally:
            system.delete_file(f"{root}/{name}")

    def locked(self) -> AbstractContextManager[object]:
        """Be the only writer within the block. A holder that dies gives the lock up."""
        return self._lease() if self.is_remote else self._file_lock()

    def _in_use(self) -> UsageError:
        return UsageError(f"another process is writing to {self}; wait for it, or use a new folder")

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        Path(self.location).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(Path(self.location, LOCK)).acquire(blocking=False)
        except Timeout:
            raise self._in_use() from None
        with lock:
            yield

    @contextmanager
    def _lease(self) -> Iterator[None]:
        """S3 has no locks. The holder keeps changing a file; one that stays the same is stale."""

        def changes_within(seconds: float) -> bool:
            before = self.read(LOCK)
            time.sleep(seconds)
            return self.read(LOCK) != before

        def beat() -> None:
            while not released.wait(_HEARTBEAT_SECONDS):
                with suppress(OSError):
                    self.write(LOCK, uuid4().bytes)

        if self.exists(LOCK) and self.read(LOCK) and changes_within(3 * _HEARTBEAT_SECONDS):
            raise self._in_use()
        claim = uuid4().bytes
        self.write(LOCK, claim)
        time.sleep(_HEARTBEAT_SECONDS / 2)  # Of two that start together, the later claim stands.
        if self.read(LOCK) != claim:
            raise self._in_use()
        released = threading.Event()
        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            released.set()
            heart.join()
            self.write(LOCK, b"")


def split_query(location: str) -> tuple[str, str]:
    """A URI's place, and its query with the `?`. A path has no query."""
    place = location.partition("?")[0] if "://" in location else location
    return place, location.removeprefix(place)


def save_to(target: str, save: Callable[[Path], None]) -> None:
    """Have `save` write to a path, or to a URI."""
    if "://" not in target:
        save(Path(target))
        return
    place, query = split_query(target)
    parent, _, name = place.rpartition("/")
    Folder(parent + query).receive(name, save)
