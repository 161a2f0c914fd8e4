"""bigWig tracks of evenly spaced values, written in one pass and in bounded memory.

The format is that of Kent et al. 2010. pyBigWig, pybigtools and figwig need every contig's length
before the first value, which a genome that is read once cannot give. pyBigWig also takes time in
the square of the number of contigs, and UCSC's reader loses contigs in figwig's files of 40,000.
"""

import shutil
import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

MAX_LENGTH = 2**31 - 1
"""Of a contig. The format has room for twice this, but genome browsers do not."""

_MAGIC, _CONTIG_TREE, _BLOCK_TREE = 0x888FFC26, 0x78CA8C91, 0x2468ACE0
_VERSION, _FIXED_STEP = 4, 3
_ROWS = 1 << 18
_BLOCK = 1024
_FAN_OUT = 256
_ZOOMS = [16 * 4**level for level in range(7)]

_SPAN = [("contig", "<u4"), ("start", "<u4"), ("last_contig", "<u4"), ("end", "<u4")]
_SUMMARY = np.dtype(
    [(name, "<u4") for name in ("contig", "start", "end", "bases")]
    + [(name, "<f4") for name in ("min", "max", "sum", "squares")]
)


class Track:
    """Values that each cover `step` bases. The file does not depend on how they are batched."""

    def __init__(self, step: int, spools: list[IO[bytes]]) -> None:
        self._step = step
        self._data, *self._zooms = map(_Blocks, spools)
        self._pending = [np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, np.float32)]
        self._totals: list[np.ndarray] = []

    def add(self, contigs: np.ndarray, starts: np.ndarray, values: np.ndarray) -> None:
        """Append rows in the order of the genome. Contigs are numbered from 0."""
        columns = zip(self._pending, (contigs, starts, values), strict=True)
        self._pending = [np.append(old, new.astype(old.dtype)) for old, new in columns]
        while len(self._pending[0]) >= _ROWS:
            self._flush()

    def write(self, lengths: Mapping[str, int], stream: IO[bytes]) -> None:
        """Write the file, once every row is added. `lengths` is in the order of contig numbers."""
        if len(self._pending[0]):
            self._flush()
        levels = [self._data, *self._zooms]
        zooms = [
            (min(factor * self._step, MAX_LENGTH), blocks)
            for factor, (finer, blocks) in zip(_ZOOMS, pairwise(levels), strict=True)
            if blocks.rows < finer.rows
        ]
        summary_at = 64 + 24 * len(zooms)
        stream.seek(summary_at)
        total = np.concatenate(self._totals)
        bases, sums = total["bases"].sum(), [total[n].sum(dtype=float) for n in ("sum", "squares")]
        stream.write(struct.pack("<Q4d", bases, total["min"].min(), total["max"].max(), *sums))
        contigs_at = stream.tell()
        _write_contigs(lengths, stream)
        data = self._data.write(struct.pack("<Q", len(self._data)), stream)
        headers = [
            struct.pack("<IIQQ", width, 0, *blocks.write(struct.pack("<I", blocks.rows), stream))
            for width, blocks in zooms
        ]
        stream.write(struct.pack("<I", _MAGIC))
        stream.seek(0)
        stream.write(struct.pack("<IHH3Q", _MAGIC, _VERSION, len(zooms), contigs_at, *data))
        stream.write(struct.pack("<12xQI8x", summary_at, _BLOCK * _SUMMARY.itemsize))
        stream.write(b"".join(headers))

    def _flush(self) -> None:
        contigs, starts, values = (column[:_ROWS] for column in self._pending)
        self._pending = [column[_ROWS:] for column in self._pending]
        step = self._step
        is_first = _changes(contigs) | (np.diff(starts, prepend=starts[0]) != step)
        is_first[::_BLOCK] = True
        for first, last in pairwise([*np.flatnonzero(is_first).tolist(), len(values)]):
            contig, start, count = int(contigs[first]), int(starts[first]), last - first
            end = start + count * step
            head = struct.pack("<5IBxH", contig, start, end, step, step, _FIXED_STEP, count)
            body = values[first:last].astype("<f4").tobytes()
            self._data.add((contig, start, contig, end), count, head + body)

        columns = [contigs, starts, starts + step, np.full(len(values), step), values, values]
        columns += [values * step, values * values * step]
        summaries: Any = dict(zip(_SUMMARY.names or (), columns, strict=True))
        for factor, blocks in zip(_ZOOMS, self._zooms, strict=True):
            summaries = _summarize(summaries, min(factor * step, MAX_LENGTH))
            for first in range(0, len(summaries), _BLOCK):
                rows = summaries[first : first + _BLOCK]
                span = rows["contig"][0], rows["start"][0], rows["contig"][-1], rows["end"][-1]
                blocks.add(span, len(rows), rows.tobytes())
        self._totals.append(summaries)


@contextmanager
def open_track(step: int, folder: Path) -> Iterator[Track]:
    """An empty track, whose blocks wait in unnamed files in `folder`."""
    with ExitStack() as stack:
        yield Track(step, [stack.enter_context(TemporaryFile(dir=folder)) for _ in [0, *_ZOOMS]])


class _Blocks:
    """The compressed blocks of the data or of one zoom level, with their index."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.rows = 0
        self._spool = spool
        self._index = bytearray()

    def __len__(self) -> int:
        return len(self._index) // 32

    def add(self, span: tuple[int, int, int, int], rows: int, content: bytes) -> None:
        # Scores hardly repeat, so searching them for matches costs much and saves nothing.
        packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY, memLevel=7)
        packed = packer.compress(content) + packer.flush()
        self._index += struct.pack("<4I2Q", *span, self._spool.tell(), len(packed))
        self._spool.write(packed)
        self.rows += rows

    def write(self, count: bytes, stream: IO[bytes]) -> tuple[int, int]:
        """Gives where the blocks and their index start."""
        blocks_at = stream.tell()
        stream.write(count)
        leaves = np.frombuffer(self._index, [*_SPAN, ("at", "<u8"), ("size", "<u8")]).copy()
        leaves["at"] += stream.tell()
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, stream)
        index_at = stream.tell()
        span = *leaves[0].tolist()[:2], *leaves[-1].tolist()[2:4]
        head = _BLOCK_TREE, _FAN_OUT, len(leaves), *span, index_at, 1
        stream.write(struct.pack("<IIQ4IQI4x", *head))
        _write_tree(leaves, _SPAN, stream)
        return blocks_at, index_at


def _changes(column: np.ndarray) -> NDArray[np.bool_]:
    return np.concatenate([[True], column[1:] != column[:-1]])


def _summarize(rows: Any, width: int) -> np.ndarray:
    """Merge the summaries that start in the same `width` bases."""
    firsts = np.flatnonzero(_changes(rows["contig"]) | _changes(rows["start"] // width))
    merged = np.empty(len(firsts), _SUMMARY)
    for name in ("contig", "start"):
        merged[name] = rows[name][firsts]
    merged["end"] = rows["end"][np.append(firsts[1:], 0) - 1]
    for name in ("bases", "sum", "squares"):
        merged[name] = np.add.reduceat(rows[name], firsts)
    merged["min"] = np.minimum.reduceat(rows["min"], firsts)
    merged["max"] = np.maximum.reduceat(rows["max"], firsts)
    return merged


def _write_contigs(lengths: Mapping[str, int], stream: IO[bytes]) -> None:
    rows = sorted((name.encode(), number, n) for number, (name, n) in enumerate(lengths.items()))
    width = max(len(name) for name, _, _ in rows)
    key = [("name", f"S{width}")]
    stream.write(struct.pack("<4IQ8x", _CONTIG_TREE, min(len(rows), _FAN_OUT), width, 8, len(rows)))
    _write_tree(np.array(rows, [*key, ("number", "<u4"), ("length", "<u4")]), key, stream)


def _write_tree(leaves: np.ndarray, key: list[tuple[str, str]], stream: IO[bytes]) -> None:
    """Write a search tree over sorted `leaves`, root first. A branch has the `key` of its rows."""
    levels = [leaves]
    while len(below := levels[0]) > _FAN_OUT:
        firsts = np.arange(0, len(below), _FAN_OUT)
        lasts = np.minimum(firsts + _FAN_OUT, len(below)) - 1
        branches = np.empty(len(firsts), [*key, ("at", "<u8")])
        for name, _ in key:
            branches[name] = below[name][lasts if name in ("last_contig", "end") else firsts]
        branches["at"] = np.arange(len(firsts)) * (4 + _FAN_OUT * below.itemsize)
        levels.insert(0, branches)
    for rows in levels:
        firsts = np.arange(0, len(rows), _FAN_OUT)
        if rows is not leaves:
            rows["at"] += stream.tell() + 4 * len(firsts) + rows.nbytes
        for node in np.split(rows, firsts[1:]):
            stream.write(struct.pack("<BxH", rows is leaves, len(node)) + node.tobytes())
