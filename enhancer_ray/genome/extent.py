"""The bases that a scan reads: a whole genome in one pass, or chosen parts through an index."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from enhancer_ray.dna import batch_bounds
from enhancer_ray.errors import DataError, UsageError, quote
from enhancer_ray.genome.tiles import Grid, Tile
from enhancer_ray.io.bigwig import MAX_LENGTH
from enhancer_ray.io.fasta import bases_in, open_file, read_blocks, stretches
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.regions import read_regions
from enhancer_ray.io.text import Source, name_of

logger = logging.getLogger(__name__)

_PIECE = 1 << 18
_RANGE = re.compile(r"(.+):(\d[\d,]{0,15})-(\d[\d,]{0,15})")

Intervals = dict[str, list[np.ndarray]]
"""By contig, arrays of (start, end) rows."""


class Extent:
    """Iterating gives the bases in the genome's order, and fills in the attributes as it goes."""

    def __init__(
        self, genome: Source, grid: Grid, contigs: Sequence[str], regions: Source | None
    ) -> None:
        self.source = name_of(genome)
        self.lengths: dict[str, int] = {}
        """Of every contig, scanned or not."""
        self.read = 0
        """The bases given so far."""
        self.expected = 0
        """The bases in all; an estimate while a whole genome is read, and 0 if it is a pipe."""
        self._genome, self._grid, self._contigs, self._regions = genome, grid, contigs, regions

    def __iter__(self) -> Iterator[Tile]:
        for tile in self._chosen() if self._contigs or self._regions else self._whole():
            if self.lengths[tile.contig] > MAX_LENGTH:
                cause = f"genome browsers take {MAX_LENGTH:,} bases a contig at most; split it"
                raise DataError(f"{self.source}: {quote(tile.contig)} is too long: {cause}")
            self.read += len(tile.bases)
            yield tile

    def _whole(self) -> Iterator[Tile]:
        with open_file(self._genome) as file:
            size = os.fstat(file.fileno()).st_size
            for contig, _, text in stretches(read_blocks(file, self._genome), self.source):
                start, bases = self.lengths.get(contig, 0), bases_in(text)
                self.lengths[contig] = start + len(bases)
                with suppress(OSError):
                    self.expected = (self.read + len(bases)) * size // file.tell()
                yield Tile(contig, len(self.lengths) - 1, start, bases)

    def _chosen(self) -> Iterator[Tile]:
        if self._contigs and self._regions:
            raise UsageError("give either contigs or a file of regions, not both")
        with Genome.open(self._genome) as genome:
            self.lengths.update(genome.lengths)
            chosen = (
                _in_bed(self._regions, genome) if self._regions else _named(self._contigs, genome)
            )
            spans = [
                (contig, number, *span)
                for number, (contig, length) in enumerate(genome.lengths.items())
                if contig in chosen
                for span in self._grid.around(np.concatenate(chosen[contig]), length)
            ]
            self.expected = sum(end - start for *_, start, end in spans)
            yield from _fetched(spans, genome)


def _fetched(spans: list[tuple[str, int, int, int]], genome: Genome) -> Iterator[Tile]:
    """Long spans in pieces, and short ones many at a time."""
    pieces = [
        (contig, number, start, min(start + _PIECE, end))
        for contig, number, first, end in spans
        for start in range(first, end, _PIECE)
    ]
    lengths = np.array([end - start for *_, start, end in pieces])
    for first, last in batch_bounds(lengths, _PIECE) if pieces else []:
        contigs, numbers, starts, ends = zip(*pieces[first:last], strict=True)
        yield from map(Tile, contigs, numbers, starts, genome.fetch_all(contigs, starts, ends))


def _named(names: Sequence[str], genome: Genome) -> Intervals:
    """Each name is a contig, or `contig:start-end`, counted from 1."""
    chosen: Intervals = defaultdict(list)
    for name in names:
        found = None if genome.spelling(name) else _RANGE.fullmatch(name)
        if not (contig := genome.spelling(found[1] if found else name)):
            raise genome.no_match("--contig", [name])
        start, end = 1, (length := genome.lengths[contig])
        if found:
            start, end = (int(number.replace(",", "")) for number in found.group(2, 3))
            if not 1 <= start <= min(end, length):
                raise UsageError(f"{quote(name)} is no range within 1-{length}; mend its bounds")
        chosen[contig].append(np.array([[start - 1, end]]))
    return chosen


def _in_bed(bed: Source, genome: Genome) -> Intervals:
    chosen: Intervals = defaultdict(list)
    unmatched: dict[str, None] = {}
    total = outside = 0
    for batch in read_regions(bed):
        rows = defaultdict(list)
        for chrom, *row in zip(
            batch.chroms, batch.starts.tolist(), batch.ends.tolist(), strict=True
        ):
            if contig := genome.spelling(chrom):
                rows[contig].append(row)
            else:
                unmatched[chrom] = None
            outside += not contig or row[1] > genome.lengths[contig]
        total += len(batch)
        for contig, spans in rows.items():
            chosen[contig].append(np.array(spans))
    if not total:
        raise DataError(f"{name_of(bed)}: the file holds no regions")
    if not chosen:
        raise genome.no_match(name_of(bed), unmatched)
    if outside:
        cause = (
            "lie past a contig's end or on a contig that the genome lacks; is it the same build?"
        )
        logger.warning("%s: %d of %d regions %s", name_of(bed), outside, total, cause)
    return chosen
