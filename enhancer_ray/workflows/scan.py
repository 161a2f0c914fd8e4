"""Scan a genome to a score track and a file of calls."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from math import ceil
from os import fspath
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.genome.calls import BED_HEADER, Background, bed_lines, merge
from enhancer_ray.genome.extent import Extent
from enhancer_ray.genome.scan import WINDOW, positions, score_tiles
from enhancer_ray.genome.tiles import Grid
from enhancer_ray.io.atomic import open_atomic
from enhancer_ray.io.bigwig import Track, open_track
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import DEFAULT_MODEL
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.progress import Progress, silent
from enhancer_ray.workflows.spread import prepare, spread

logger = logging.getLogger(__name__)

STEP = 50
SPECIFICITY = 0.99
TOP = 0.01

_LOOKUP_BASES = 1 << 21
_LOOKUP_WINDOWS = 1 << 16
_MODEL_WINDOWS = 1 << 10
_FEW_NEGATIVES = 10
_TASK = "Kilobases scanned"
_SLACK = 1e-9  # 1 - 0.9 is a little less than 0.1.


@dataclass(frozen=True)
class Scan:
    """What a scan wrote, and how much it called."""

    track: Path
    bed: Path
    rule: str
    threshold: float
    """Windows that score above this were called."""
    windows: int
    scanned_bases: int
    """Within a scored window."""
    skipped_bases: int
    """In gaps, in contigs shorter than a window, or after a contig's last window."""
    calls: int
    called_bases: int

    @property
    def called_share(self) -> float:
        return self.called_bases / self.scanned_bases

    def __str__(self) -> str:
        return (
            f"Scanned {self.scanned_bases:,} bases; {self.skipped_bases:,} more lie in gaps or "
            "fill no window.\n"
            f"{self.calls:,} calls cover {self.called_share:.1%} of those scanned, with scores "
            f"above {self.threshold:.4g} ({self.rule}).\n"
            f"Wrote {self.track} and {self.bed}."
        )


def scan(
    genome: Source,
    prefix: Source,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    step: int | None = None,
    contigs: str | Sequence[str] = (),
    regions: Source | None = None,
    specificity: float | None = None,
    top: float | None = None,
    progress: Progress = silent,
    **compute: Any,
) -> Scan:
    """Score a window every `step` bases (50), and write `prefix.bw` and `prefix.bed`.

    `contigs` (names, or `chr1:101-300`) or a BED file of `regions` narrows the scan. Windows are
    called at a `specificity` on the model's held-out negatives (0.99), or else as the `top`
    fraction of those scanned (0.01 for an activity model). `compute` takes `threads`, `device` and
    `address`.
    """
    predictor, where = prepare(model, **compute)
    grid = Grid(predictor.window, min(STEP, predictor.window) if step is None else step)
    if not 1 <= grid.step <= grid.window:
        raise UsageError(f"the step must be from 1 to the model's window, {grid.window}")
    negatives = Background.of_sorted(predictor.stages[predictor.lead].negatives)
    if specificity is None and top is None and predictor.lead == "activity":
        top = TOP
    if top is None:
        threshold, rule = _specific(negatives, SPECIFICITY if specificity is None else specificity)
    elif specificity is not None or not 0 < top <= 1:
        raise UsageError("give either a specificity, or a top fraction above 0 and up to 1")
    else:
        threshold, rule = -np.inf, f"the top {100 * top:.4g}% of windows"

    extent = Extent(genome, grid, [contigs] if isinstance(contigs, str) else contigs, regions)
    track_path, bed_path = _outputs(prefix)
    if regions and Path(regions).resolve() == bed_path.resolve():
        raise UsageError(f"{bed_path} is an input too; name another output")
    with ExitStack() as stack:
        bed, bigwig = (stack.enter_context(open_atomic(path)) for path in (bed_path, track_path))
        folder = track_path.resolve().parent
        tally = _Tally(grid, stack.enter_context(open_track(grid.step, folder)), extent, progress)
        work = partial(score_tiles, source=extent.source, step=grid.step, floor=threshold)
        size = min(_LOOKUP_BASES // grid.step, _LOOKUP_WINDOWS)
        tiles = grid.batches(extent, size if predictor.is_lookup else _MODEL_WINDOWS)
        batches, null = tally.record(spread(work, predictor, tiles, where)), negatives
        if top is not None:
            spool = stack.enter_context(TemporaryFile(dir=folder))
            scanned = Background.of_stream(_spooled(batches, spool))
            threshold = scanned.threshold(int(top * len(scanned) + _SLACK))
            batches, null = _replayed(spool), negatives or scanned

        bed.write(BED_HEADER)
        count = called = 0
        for calls in merge(batches, grid.window, threshold):
            bed.write(bed_lines(calls, count + 1, list(extent.lengths), null, predictor))
            count, called = count + len(calls), called + int((calls["end"] - calls["start"]).sum())
        bed.flush()
        tally.track.write(extent.lengths, bigwig)
    seen = tally.windows, tally.bases, extent.read - tally.bases
    return Scan(track_path, bed_path, rule, threshold, *seen, count, called)


def _outputs(prefix: Source) -> tuple[Path, Path]:
    """The track and the calls. A prefix may be given as the name of either."""
    stem = fspath(prefix).removesuffix(".bw").removesuffix(".bed")
    if stem == "-" or stem.rpartition("/")[2] in ("", ".", ".."):
        raise UsageError("a scan writes two files; give the start of their names, as in out/hg38")
    return Path(f"{stem}.bw"), Path(f"{stem}.bed")


def _specific(negatives: Background, specificity: float) -> tuple[float, str]:
    """The threshold above which a window's p-value is at most `1 - specificity`."""
    if not 0 < specificity < 1:
        raise UsageError("the specificity must lie between 0 and 1, such as 0.99")
    shown, count = f"{100 * specificity:.6g}% specificity", len(negatives)
    allowed = int((1 - specificity) * (count + 1) + _SLACK) - 1
    if allowed < 0:
        needed = ceil(1 / (1 - specificity) - 1 - 1e-6)
        raise UsageError(
            f"{shown} needs {needed:,} held-out negatives, but the model has {count:,}; "
            f"{'lower --specificity, or ' if count else ''}call a fraction with --top"
        )
    if allowed + 1 < _FEW_NEGATIVES:
        logger.warning(
            "The threshold for %s is rough: it rests on the top %d of %d held-out negatives.",
            *(shown, allowed + 1, count),
        )
    return negatives.threshold(allowed), f"{shown} on {count:,} held-out negatives"


@dataclass
class _Tally:
    """Passes scored windows on, adding them to the track and counting them."""

    grid: Grid
    track: Track
    extent: Extent
    progress: Progress
    windows: int = 0
    bases: int = 0

    def record(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        window, last = self.grid.window, -self.grid.window
        for rows in filter(len, batches):
            self.track.add(rows["contig"], rows["start"] + self.grid.margin, rows["score"])
            places = positions(rows)
            self.bases += int(np.minimum(np.diff(places, prepend=last), window).sum())
            self.windows, last = self.windows + len(rows), places[-1]
            done, expected = self.bases // 1000, self.extent.expected // 1000
            self.progress(_TASK, done, expected and max(expected, done + 1))
            yield rows
        if not self.windows:
            cause = f"no window of {window} known bases lies in what was to be scanned"
            raise DataError(f"{self.extent.source}: {cause}; score short sequences with `predict`")
        self.progress(_TASK, ceil(self.bases / 1000), ceil(self.bases / 1000))


def _spooled(batches: Iterable[np.ndarray], spool: IO[bytes]) -> Iterator[np.ndarray]:
    for rows in batches:
        spool.write(rows.data)
        yield rows["score"]


def _replayed(spool: IO[bytes]) -> Iterator[np.ndarray]:
    spool.seek(0)
    while content := spool.read(_LOOKUP_WINDOWS * WINDOW.itemsize):
        yield np.frombuffer(content, WINDOW)
