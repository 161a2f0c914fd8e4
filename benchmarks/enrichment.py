"""How far a scan's calls favour known regulatory intervals, beside GC content alone.

python -m benchmarks.enrichment GENOME.fa REGULATORY.bed [MODEL ...]

The genome is one contig of a few megabases. Enrichment is the share of called bases that are
regulatory, over that of all scanned bases. GC content calls as many bases, from the same windows.
Intervals are 95%, from resampling blocks of 50 kb.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import enhancer_ray as er
from enhancer_ray.dna import UNKNOWN, Sequences
from enhancer_ray.genome.scan import GAP_SHARE
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.regions import read_regions
from enhancer_ray.predictor.load import bundled_models
from enhancer_ray.workflows.scan import STEP

BLOCK = 50_000
RULES = [{}, {"top": 0.05}, {"top": 0.01}]


def covered(bed: Path, length: int) -> np.ndarray:
    flags = np.zeros(length, bool)
    for batch in read_regions(bed):
        for start, end in zip(batch.starts, batch.ends, strict=True):
            flags[start:end] = True
    return flags


def best_gc(codes: np.ndarray, window: int) -> np.ndarray:
    """For each base, the GC content of the richest window over it; -1 if none is scanned."""
    windows = sliding_window_view(codes, window)[::STEP]
    ties = np.random.default_rng(0).random(len(windows)) * 1e-6
    contents = Sequences.from_matrix(windows).gc_content() + ties
    best = np.full(len(codes), -1.0)
    for row in np.flatnonzero((windows == UNKNOWN).mean(axis=1) < GAP_SHARE):
        bases = best[row * STEP :][:window]
        np.maximum(bases, contents[row], out=bases)
    return best


def enrichment(called: np.ndarray, scanned: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The figure, then its resamples, which use the same blocks for any `called`."""
    starts = np.arange(0, len(called), BLOCK)
    masks = called & known, called, scanned & known, scanned
    counts = np.array([np.add.reduceat(mask, starts, dtype=int) for mask in masks])
    draws = np.random.default_rng(0).integers(len(starts), size=(2000, len(starts)))
    hits, calls, positives, bases = counts[:, np.vstack([np.arange(len(starts)), draws])].sum(2)
    return (hits / calls) / (positives / bases)


def shown(values: np.ndarray) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(values[0], *np.quantile(values[1:], [0.025, 0.975]))


def main(genome: Path, regulatory: Path, models: list[str], folder: Path) -> None:
    with Genome.open(genome) as opened:
        ((contig, length),) = opened.lengths.items()
        codes = Sequences.encode([opened.fetch(contig, 0, length).decode()]).codes
    known = covered(regulatory, length)
    print(f"{known.sum() / (codes != UNKNOWN).sum():.1%} of the known bases are regulatory.\n")
    print("| Model | Calls | Bases called | Enrichment | GC alone | Difference |")
    print("|---|---|---|---|---|---|")
    for name in models:
        predictor = er.load(name)
        gc = best_gc(codes, predictor.window)
        for rule in RULES[predictor.lead == "activity" :]:
            scan = er.scan(genome, folder / "scan", predictor, **rule)
            by_gc = gc >= np.sort(gc)[-scan.called_bases]
            ours, theirs = (
                enrichment(c, gc >= 0, known) for c in (covered(scan.bed, length), by_gc)
            )
            cells = [f"`{name}`", scan.rule, f"{scan.called_share:.1%}"]
            cells += map(shown, [ours, theirs, ours - theirs])
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genome", type=Path)
    parser.add_argument("regulatory", type=Path)
    parser.add_argument("models", nargs="*", default=list(bundled_models()))
    with tempfile.TemporaryDirectory() as scratch:
        main(**vars(parser.parse_args()), folder=Path(scratch))
