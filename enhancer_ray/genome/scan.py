"""Scoring the windows of a batch of tiles."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enhancer_ray.dna import UNKNOWN, Codes, NotDnaError, Sequences, kmers
from enhancer_ray.genome.tiles import Grid, Tile
from enhancer_ray.io.fasta import check_dna
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Lookup

WINDOW = np.dtype([("contig", "u4"), ("start", "u4"), ("score", "f4"), ("strength", "f4")])
"""`strength` is in log-odds, and NaN for a window that cannot be the summit of a call."""

GAP_SHARE = 0.05
"""A window is left out if this share of its bases is unknown: 10 of 200, the shortest gap."""

_CACHED_BASES = 1 << 17


def score_tiles(
    predictor: Predictor, tiles: list[Tile], *, source: str, step: int, floor: float
) -> np.ndarray:
    """A `WINDOW` row for each window outside gaps. No call has its summit at or below `floor`."""
    window = predictor.window
    try:
        sequences = Sequences.encode([tile.bases.decode() for tile in tiles])
    except NotDnaError as error:
        tile = tiles[error.row]
        check_dna(source, tile.contig, tile.start, tile.bases)
        raise
    counts = [Grid(window, step).count(len(tile.bases)) for tile in tiles]
    within = (np.arange(sum(counts)) - np.repeat(np.cumsum(counts) - counts, counts)) * step
    rows = np.empty(len(within), WINDOW)
    rows["contig"] = np.repeat([tile.number for tile in tiles], counts)
    rows["start"] = np.repeat([tile.start for tile in tiles], counts) + within
    codes, places = sequences.codes, np.repeat(sequences.offsets[:-1], counts) + within
    if len(unknown := np.flatnonzero(codes == UNKNOWN)):
        missing = unknown.searchsorted(places + window) - unknown.searchsorted(places)
        rows, places = (values[missing < GAP_SHARE * window] for values in (rows, places))
    if not len(rows):
        return rows

    stage, windows = predictor.stages[predictor.lead], sliding_window_view(codes, window)
    if stage.table:
        rows["score"] = _running_sums(stage.table, codes, places, window)
    else:
        rows["score"] = stage.score(windows[places])
    rows["strength"] = rows["score"] if predictor.lead == "strength" else np.nan
    if predictor.lead == "enhancer" and "strength" in predictor.stages:
        peaks = np.flatnonzero(_is_peak(rows, step) & (rows["score"] > floor))
        if len(peaks):
            rows["strength"][peaks] = predictor.stages["strength"].score(windows[places[peaks]])
    return rows


def positions(rows: np.ndarray) -> NDArray[np.int64]:
    """Where `WINDOW` rows start, on one axis that keeps contigs far apart."""
    return (rows["contig"].astype(np.int64) << 32) + rows["start"]


def _running_sums(
    table: Lookup, codes: Codes, places: NDArray[np.intp], window: int
) -> NDArray[np.float64]:
    """The scores of the windows at `places`, at one look-up a base.

    The weights become whole numbers as large as a window's sum allows. Their running sum may then
    wrap around, but has no rounding error that would depend on where it began.
    """
    terms = window - table.span + 1
    unit = float(np.abs(table.weights).max() or 1) / ((2**31 - 1) // terms - 256)
    weights = np.rint(table.weights / unit).astype(np.int32)
    sums = np.empty(len(places), np.int32)
    cuts = places.searchsorted(np.arange(0, places[-1] + 1, _CACHED_BASES)[1:])
    for part, out in zip(np.split(places, cuts), np.split(sums, cuts), strict=True):
        if len(part):
            numbers = kmers(codes[part[0] : part[-1] + window], table.span)
            running = np.zeros(len(numbers) + 1, np.int32)
            weights.take(numbers).cumsum(out=running[1:], dtype=np.int32)
            np.subtract(running[part - part[0] + terms], running[part - part[0]], out=out)
    return table.intercept + sums * unit


def _is_peak(rows: np.ndarray, step: int) -> NDArray[np.bool_]:
    """Which windows score no lower than those a step to either side."""
    rise, is_apart = np.diff(rows["score"]), np.diff(positions(rows)) != step
    return np.append(True, is_apart | (rise >= 0)) & np.append(is_apart | (rise <= 0), True)
