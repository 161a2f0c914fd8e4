"""Non-enhancers for data that have none: matched stretches of the genome, or shuffles."""

import logging
from dataclasses import replace

import numpy as np

from enhancer_ray.datasets.background import Spans, find_matches
from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints, hash_names
from enhancer_ray.datasets.labels import Label
from enhancer_ray.datasets.loci import UNPLACED, Locus
from enhancer_ray.datasets.relatives import NEIGHBOUR_GAP, find_links
from enhancer_ray.datasets.shuffle import shuffle_dinucleotides
from enhancer_ray.datasets.sources import lower_case_shares
from enhancer_ray.dna import Sequences
from enhancer_ray.errors import DataError
from enhancer_ray.io.genome import Genome, chromosome

CLEARANCE = 200
"""The bases between a negative and the nearest peak, at least."""

_CLOSE_GC, _CLOSE_REPEATS, _MOSTLY = 0.02, 0.1, 0.8


def with_shuffles(peaks: Dataset, per_peak: int, rng: np.random.Generator) -> Dataset:
    """`peaks`, then dinucleotide shuffles of each, which have their parent's place and group."""
    shuffles = Sequences.concatenate(
        [shuffle_dinucleotides(peaks.sequences, rng) for _ in range(per_peak)]
    )
    parents = np.tile(np.arange(len(peaks)), per_peak)
    ids = [f"{name}_shuffle{number}" for number in range(1, per_peak + 1) for name in peaks.ids]
    inherited = {
        n: getattr(peaks.prints, n)[parents] for n in ("chroms", "starts", "ends", "declared")
    }
    prints = Fingerprints.of(shuffles, [Locus()] * len(ids), [""] * len(ids))
    both = _joined(peaks, ids, shuffles, peaks.lower_case[parents], replace(prints, **inherited))
    return replace(both, groups=np.r_[peaks.groups, peaks.groups[parents]]).noting(
        f"The {len(ids):,} non-enhancers are shuffles of the enhancers, with the same lengths and "
        "dinucleotides. Shuffles are easier to tell apart than genomic DNA, so metrics flatter; "
        "give a genome to draw real negatives."
    )


def with_background(
    peaks: Dataset,
    genome: Genome,
    per_peak: int,
    rng: np.random.Generator,
    avoid: Fingerprints | None = None,
) -> Dataset:
    """`peaks`, then a matched stretch of `genome` for each, no neighbour of a row of `avoid`."""
    parents = np.tile(np.arange(len(peaks)), per_peak)
    contigs = dict(zip(genome.lengths, hash_names([*map(chromosome, genome.lengths)]), strict=True))
    gc, repeats = peaks.sequences.gc_content()[parents], _repeat_content(peaks, genome, contigs)
    matches = find_matches(
        genome,
        _taken(contigs, peaks.prints, avoid),
        peaks.sequences.lengths[parents],
        gc,
        None if repeats is None else repeats[parents],
        rng,
    )
    if not matches:
        raise DataError(
            f"{genome.source} has no room for negatives away from the rows of {peaks.name}; "
            "give the whole genome, or use --negatives shuffle"
        )
    places = matches.values()
    texts = [bases.decode() for bases in genome.fetch_all(*zip(*places, strict=True))]
    sequences, lower_case = Sequences.encode(texts), lower_case_shares(texts)
    ids = [f"{contig}:{start + 1}-{end}" for contig, start, end in places]
    loci = [Locus(chromosome(contig), start, end) for contig, start, end in places]
    prints = Fingerprints.of(sequences, loci, [""] * len(ids))
    both = _joined(peaks, ids, sequences, lower_case, prints)
    both = replace(both, groups=find_links(both.prints).groups())

    served, their_gc = list(matches), sequences.gc_content()
    is_close = np.abs(their_gc - gc[served]) <= _CLOSE_GC + 1e-9
    means = f"GC content is {their_gc.mean():.1%} against the enhancers' {gc.mean():.1%}"
    close = f"{_CLOSE_GC:.0%} GC"
    if repeats is not None:
        is_close &= np.abs(lower_case - repeats[parents][served]) <= _CLOSE_REPEATS + 1e-9
        means += f", and repeat content {lower_case.mean():.1%} against {repeats.mean():.1%}"
        close += f" and {_CLOSE_REPEATS:.0%} repeats"
    note = (
        f"The {len(ids):,} non-enhancers were drawn from the genome, each as long as an enhancer; "
        f"{is_close.mean():.0%} are within {close} of it. Their mean {means}."
    )
    if repeats is None:
        note += " Repeats are not matched, since the enhancers have no soft-masking."
    if (peaks.prints.starts == UNPLACED).any():
        note += " Some enhancers have no coordinates, so negatives may overlap them."
    if len(ids) < len(parents):
        note += f" The genome had no room for {len(parents) - len(ids):,} more."
    is_good = is_close.sum() >= _MOSTLY * len(parents)
    return both.noting(note, logging.INFO if is_good else logging.WARNING)


def _taken(
    contigs: dict[str, np.uint64], peaks: Fingerprints, avoid: Fingerprints | None
) -> dict[str, Spans]:
    """Where no negative may lie, on each contig that has peaks; on all, if none is known to."""
    rows = peaks if avoid is None else Fingerprints.concatenate([peaks, avoid])
    margins = np.where(np.arange(len(rows)) < len(peaks), CLEARANCE, NEIGHBOUR_GAP + 1)
    spans = np.stack([rows.starts - margins, rows.ends + margins])
    placed = np.flatnonzero(rows.starts != UNPLACED)
    placed = placed[np.argsort(rows.chroms[placed])]
    chroms, spans = rows.chroms[placed], spans[:, placed]
    homes = set(peaks.chroms.tolist())
    used = {name: h for name, h in contigs.items() if int(h) in homes} or contigs
    return {
        name: spans[:, chroms.searchsorted(h) : chroms.searchsorted(h, "right")]
        for name, h in used.items()
    }


def _repeat_content(
    peaks: Dataset, genome: Genome, contigs: dict[str, np.uint64]
) -> np.ndarray | None:
    """The soft-masked share of each peak, from the genome if the peaks have lost their case."""
    if peaks.lower_case.any() and peaks.lower_case.min() < 1:
        return peaks.lower_case
    names, prints = {int(h): name for name, h in contigs.items()}, peaks.prints
    try:
        homes = [names[chrom] for chrom in prints.chroms.tolist()]
        found = genome.fetch_all(homes, prints.starts, prints.ends)
    except LookupError:  # A peak has no place in this genome.
        return None
    shares = lower_case_shares(bases.decode() for bases in found)
    return shares if shares.any() else None


def _joined(
    peaks: Dataset,
    ids: list[str],
    sequences: Sequences,
    lower_case: np.ndarray,
    prints: Fingerprints,
) -> Dataset:
    """Everything but the groups."""
    return replace(
        peaks,
        ids=np.r_[peaks.ids, np.array(ids, object)],
        sequences=Sequences.concatenate([peaks.sequences, sequences]),
        labels=np.r_[peaks.labels, np.full(len(ids), Label.NON_ENHANCER, np.int8)],
        lower_case=np.r_[peaks.lower_case, lower_case],
        prints=Fingerprints.concatenate([peaks.prints, prints]),
        is_peaks=False,
    )
