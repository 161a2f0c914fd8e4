"""Random access to a genome in a FASTA file."""

import logging
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from itertools import chain, repeat
from tempfile import TemporaryFile, gettempdir
from typing import IO, Self

import numpy as np
from numpy.typing import ArrayLike

from enhancer_ray.errors import DataError, listing, quote
from enhancer_ray.io.fasta import Stretch, are_bases, bases_in, open_file, read_blocks, stretches
from enhancer_ray.io.text import Source, name_of

logger = logging.getLogger(__name__)

_SPACING = 2048


class Genome:
    """Opening counts the bases before every 2,048th byte, at about the speed of reading the file.

    Unlike a `.fai` file, that index cannot be stale, needs no folder to be written in, and holds
    for lines of any lengths.
    """

    def __init__(self, source: str, file: IO[bytes], parts: Iterable[Stretch]) -> None:
        self.source = source
        self.lengths: dict[str, int] = {}
        self._file = file
        self._firsts: dict[str, int] = {}
        # Byte `_offsets[i]` of the file comes after `_counts[i]` bases, over all contigs.
        self._offsets, self._counts = array("q"), array("q")
        self._has_respelt = False
        total = end = 0
        for contig, offset, text in parts:
            first = self._firsts.setdefault(contig, total)
            bits = np.bitwise_count(np.packbits(are_bases(text)))
            marks = np.arange(0, len(text), _SPACING, dtype=np.int64)
            counts = np.add.reduceat(bits, marks // 8, dtype=np.int64)
            self._offsets.frombytes((offset + marks).tobytes())
            self._counts.frombytes((total + counts.cumsum() - counts).tobytes())
            total, end = total + int(counts.sum()), offset + len(text)
            self.lengths[contig] = total - first
        self._offsets.append(end)
        self._counts.append(total)

    @classmethod
    @contextmanager
    def open(cls, path: Source) -> Iterator[Self]:
        """Index `path`. A compressed file or a pipe is first unpacked to a temporary file."""
        source = name_of(path)
        with ExitStack() as stack:
            stream = stack.enter_context(open_file(path))  # Reading it to its end closes it.
            file: IO[bytes] = stack.enter_context(os.fdopen(os.dup(stream.fileno()), "rb"))
            blocks = read_blocks(stream, path)
            head = next(blocks, b"")
            blocks = chain([head], blocks)
            if not file.seekable() or os.pread(file.fileno(), len(head), 0) != head:
                file = stack.enter_context(TemporaryFile())
                blocks = _copied(blocks, file, source)
            yield cls(source, file, stretches(blocks, source))

    def fetch(self, contig: str, start: int, end: int) -> bytes:
        """Bases `start` to `end` (0-based, half-open), as the file spells them."""
        return self.fetch_all([contig], [start], [end])[0]

    def fetch_all(self, contigs: Sequence[str], starts: ArrayLike, ends: ArrayLike) -> list[bytes]:
        """`fetch` for many places at once. Most of the cost of a short one is the call."""
        starts, ends = np.asarray(starts, np.int64), np.asarray(ends, np.int64)
        origins, lengths = (
            np.fromiter(map(table.__getitem__, contigs), np.int64)
            for table in (self._firsts, self.lengths)
        )
        for row in np.flatnonzero((starts < 0) | (starts > ends) | (ends > lengths)).tolist():
            raise IndexError(f"{starts[row]}-{ends[row]} is outside {contigs[row]}")
        offsets, counts = np.asarray(self._offsets), np.asarray(self._counts)
        lows = counts.searchsorted(origins + starts, "right") - 1
        highs = np.maximum(counts.searchsorted(origins + ends), lows)
        sizes = offsets[highs] - offsets[lows] - (counts[highs] - origins - ends)
        texts = map(os.pread, repeat(self._file.fileno()), sizes.tolist(), offsets[lows].tolist())
        wanted = map(slice, *(np.stack([starts, ends]) + origins - counts[lows]).tolist())
        return [bases_in(text)[part] for text, part in zip(texts, wanted, strict=True)]

    def spelling(self, name: str) -> str | None:
        """The genome's own name for a contig, such as `chr1` for `1` or `chrM` for `MT`."""
        if name in self.lengths:
            return name
        own = self._by_core.get(chromosome(name))
        if own and not self._has_respelt:
            self._has_respelt = True
            logger.info("Reading %s as the genome's %s, and so on.", quote(name), quote(own))
        return own

    def no_match(self, source: str, names: Iterable[str]) -> DataError:
        """The error for a file, none of whose contig `names` is in the genome."""
        return DataError(
            f"{source} names {listing(dict.fromkeys(names), 4)}, but {self.source} has "
            f"{listing(self.lengths, 4)}; use the matching genome, or rename the contigs"
        )

    @cached_property
    def _by_core(self) -> dict[str, str | None]:
        names: dict[str, str | None] = {}
        for name in self.lengths:
            names[chromosome(name)] = None if chromosome(name) in names else name
        return names


@lru_cache(maxsize=4096)
def chromosome(name: str) -> str:
    """One spelling for `chr1` and `1`, and for `chrM` and `MT`. Model files hold its hash."""
    core = name.upper().removeprefix("CHR")
    return "M" if core == "MT" else core


def _copied(blocks: Iterable[bytes], copy: IO[bytes], source: str) -> Iterator[bytes]:
    for block in blocks:
        try:
            copy.write(block)
            copy.flush()
        except OSError as error:
            cause = f"cannot unpack it in {gettempdir()} ({error.strerror})"
            raise DataError(f"{source}: {cause}; decompress it, or set TMPDIR") from None
        yield block
