"""The bases of BED intervals, read from a genome."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import MIN_BASES, batch_bounds, offsets_of
from enhancer_ray.io.bed import NO_SUMMIT, Intervals
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.records import Records
from enhancer_ray.io.spans import Texts

UNKNOWN_CONTIG = "contig not in the genome"
PAST_END = "past the contig's end"

_BATCH_BASES = 1 << 20


def fetch_intervals(batches: Iterable[Intervals], genome: Genome, window: int) -> Iterator[Records]:
    """A record for each interval, on the forward strand; see `spans`.

    One that is not wholly within the genome is flagged, and has no bases. The columns `chrom`,
    `start` and `end` say which bases were read, in the genome's spelling.
    """
    matched = False
    for intervals in batches:
        spellings = {name: genome.spelling(name) for name in dict.fromkeys(intervals.chroms)}
        if not (matched := matched or any(spellings.values())):
            raise genome.no_match(intervals.source, list(spellings))
        chroms = [spellings[name] or name for name in intervals.chroms]
        limits = np.array([genome.lengths.get(name, -1) for name in chroms])
        starts, ends = spans(intervals, window)
        starts, ends = starts.clip(0), np.minimum(ends, limits)
        outside = intervals.ends > limits
        starts[outside], ends[outside] = intervals.starts[outside], intervals.ends[outside]
        lengths = np.where(outside, 0, ends - starts)
        for bounds in batch_bounds(lengths, _BATCH_BASES):
            part = slice(*bounds)
            flags = {
                row: PAST_END if limits[part][row] >= 0 else UNKNOWN_CONTIG
                for row in np.flatnonzero(outside[part]).tolist()
            }
            inside = ~outside[part]
            contigs = list(compress(chroms[part], inside.tolist()))
            bases = genome.fetch_all(contigs, starts[part][inside], ends[part][inside])
            texts = Texts(b"".join(bases), offsets_of(lengths[part]))
            columns: dict[str, Sequence[str]] = {
                **{name: cells[part] for name, cells in intervals.columns.items()},
                "chrom": chroms[part],
                "start": list(map(str, starts[part].tolist())),
                "end": list(map(str, ends[part].tolist())),
            }
            names, lines = intervals.names[part], intervals.lines[part]
            yield Records(intervals.source, names, texts, lines, columns, flags=flags)


def spans(intervals: Intervals, window: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The bases that stand for each interval: the `window` around its summit, or else all of it.

    An interval too short to score, as in a file of summits, is taken for a summit.
    """
    has_summit = intervals.summits != NO_SUMMIT
    centred = has_summit | (intervals.ends - intervals.starts < MIN_BASES)
    middles = (intervals.starts + intervals.ends) // 2
    starts = np.where(has_summit, intervals.summits, middles) - window // 2
    return (
        np.where(centred, starts, intervals.starts),
        np.where(centred, starts + window, intervals.ends),
    )
