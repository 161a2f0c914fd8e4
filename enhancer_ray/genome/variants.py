"""The effect of a variant: the score of the window around it, with and without it.

A variant is read as two haplotypes, not as the text that spells it. The change lies between their
longest common prefix and their longest common suffix, which overlap for an indel in a repeat. Each
haplotype's window is centred there, so neither the spelling nor the strand can move it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import repeat
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from enhancer_ray.dna import AMBIGUOUS, BASES, UNKNOWN, Codes, NotDnaError, Sequences, kmers
from enhancer_ray.io.fasta import check_dna
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.output import Table
from enhancer_ray.io.vcf import Alleles
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Lookup, Stage

Indices = NDArray[np.intp]
Scores = NDArray[np.float64]

_BRIDGE = 1000
"""Reading this many bases between two variants costs less than another read."""
_PLAIN = re.compile(f"[{BASES}]+", re.IGNORECASE | re.ASCII)
_IUPAC = re.compile(f"[{BASES}{AMBIGUOUS}]+", re.IGNORECASE | re.ASCII)
_SYMBOLIC = re.compile(r"<.*>|.*[][].*|\..+|.+\.")


class Status(IntEnum):
    OK = 0
    AT_END = 1
    GAPPED = 2
    AT_END_AND_GAPPED = 3
    NO_CONTIG = 4
    OUTSIDE = 5
    WRONG_REF = 6
    SWAPPED = 7
    NO_CHANGE = 8
    SPANNED = 9
    SYMBOLIC = 10
    AMBIGUOUS = 11
    NOT_DNA = 12
    TOO_LONG = 13
    BLANK = 14


STATUSES = {
    Status.OK: "ok",
    Status.AT_END: "near the contig's end",
    Status.GAPPED: "ambiguous bases skipped",
    Status.AT_END_AND_GAPPED: "near the contig's end; ambiguous bases skipped",
    Status.NO_CONTIG: "not scored: contig not in the genome",
    Status.OUTSIDE: "not scored: outside the contig",
    Status.WRONG_REF: "not scored: REF differs from the genome",
    Status.SWAPPED: "not scored: REF and ALT are swapped",
    Status.NO_CHANGE: "not scored: no alternative allele",
    Status.SPANNED: "not scored: spanning deletion",
    Status.SYMBOLIC: "not scored: symbolic allele",
    Status.AMBIGUOUS: "not scored: ambiguous base at the variant",
    Status.NOT_DNA: "not scored: allele is not DNA",
    Status.TOO_LONG: "not scored: longer than the window",
    Status.BLANK: "not scored: too few known bases",
}


@dataclass(frozen=True)
class Placed:
    """Alleles with the stretches of genome around them: all that a worker needs."""

    alleles: Alleles
    statuses: Indices
    """Why an allele has no place; `OK` for those that the next three describe."""
    starts: Indices
    """Where REF starts in `bases`."""
    before: Indices
    after: Indices
    """How many bases its contig has on each side of REF."""
    bases: Codes
    """At least a window and one base on each side of every REF, with N past a contig's end."""


def place(alleles: Alleles, genome: Genome, window: int) -> Placed:
    """Fetch the bases around `alleles`, in any order, reading neighbours together."""
    names = {name: number for number, name in enumerate(dict.fromkeys(alleles.chroms))}
    contigs = [genome.spelling(name) or "" for name in names]
    numbers = np.fromiter(map(names.get, alleles.chroms), np.intp)
    sizes = np.array([genome.lengths.get(contig, -1) for contig in contigs], np.intp)[numbers]
    before = alleles.positions - 1
    ends = before + np.fromiter(map(len, alleles.refs), np.intp)
    statuses = np.select(
        [sizes < 0, (before < 0) | (ends > sizes)], [Status.NO_CONTIG, Status.OUTSIDE], Status.OK
    )

    rows = np.flatnonzero(statuses == Status.OK)
    rows = rows[np.lexsort((before[rows], numbers[rows]))]
    lows, highs = before[rows] - window - 1, ends[rows] + window + 1
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (np.diff(numbers[rows]) > 0) | (lows[1:] > highs[:-1] + _BRIDGE)
    firsts = np.flatnonzero(is_first)
    lows, highs = lows[firsts], np.maximum.reduceat(highs, firsts)
    owners = [contigs[number] for number in numbers[rows[firsts]].tolist()]
    bases = _fetch(genome, owners, lows, highs, sizes[rows[firsts]])
    starts = np.zeros(len(alleles), np.intp)
    starts[rows] = before[rows] + (bases.offsets[:-1] - lows)[np.cumsum(is_first) - 1]
    return Placed(alleles, statuses, starts, before, sizes - ends, bases.codes)


def _fetch(
    genome: Genome, contigs: list[str], starts: Indices, ends: Indices, sizes: Indices
) -> Sequences:
    found = genome.fetch_all(contigs, starts.clip(0), np.minimum(ends, sizes))
    texts = [
        ("N" * -start + bases.decode()).ljust(end - start, "N")
        for bases, start, end in zip(found, starts.tolist(), ends.tolist(), strict=True)
    ]
    try:
        return Sequences.encode(texts)
    except NotDnaError as error:
        check_dna(genome.source, contigs[error.row], starts[error.row], texts[error.row].encode())
        raise


def score_variants(predictor: Predictor, placed: Placed, stage: str) -> Table:
    """The rows `chrom pos id ref alt ref_score alt_score delta status`."""
    alleles, window, scorer = placed.alleles, predictor.window, predictor.stages[stage]
    (refs, ref_faults), (alts, alt_faults) = _encode(alleles.refs), _encode(alleles.alts)
    statuses = np.where(alt_faults, alt_faults, ref_faults)
    statuses = np.where(placed.statuses, placed.statuses, statuses)
    given, alt = _Haplotypes.of(placed, refs, alts, window)

    scores = np.full((2, len(alleles)), np.nan)
    if scorer.table:
        rows = np.flatnonzero(statuses == Status.OK)
        done, found = _look_up_substitutions(scorer.table, given[rows], alt[rows], window)
        scores[:, rows[done]] = found
    rows = np.flatnonzero((statuses == Status.OK) & np.isnan(scores[0]))
    statuses[rows] = _check(given[rows], alt[rows])
    rows = rows[statuses[rows] == Status.OK]
    scores[:, rows], statuses[rows] = _score(scorer, given[rows], alt[rows], window)
    return {
        "chrom": alleles.chroms,
        "pos": alleles.positions,
        "id": alleles.ids,
        "ref": alleles.refs,
        "alt": alleles.alts,
        "ref_score": scores[0].round(6) + 0.0,  # Adding 0 turns -0 into 0.
        "alt_score": scores[1].round(6) + 0.0,
        "delta": (scores[1] - scores[0]).round(6) + 0.0,
        "status": np.array(list(STATUSES.values()), object)[statuses].tolist(),
    }


def _encode(alleles: Sequence[str]) -> tuple[Sequences, Indices]:
    """The codes of each allele, or else the `Status` that says why it has none."""
    faults = {allele: _fault(allele) for allele in set(alleles) if not _PLAIN.fullmatch(allele)}
    if not faults:
        return Sequences.encode(alleles), np.zeros(len(alleles), np.intp)
    plain = ["" if allele in faults else allele for allele in alleles]
    return Sequences.encode(plain), np.fromiter(map(faults.get, alleles, repeat(0)), np.intp)


def _fault(allele: str) -> Status:
    if allele in (".", "*"):
        return Status.NO_CHANGE if allele == "." else Status.SPANNED
    if _SYMBOLIC.fullmatch(allele):
        return Status.SYMBOLIC
    return Status.AMBIGUOUS if _IUPAC.fullmatch(allele) else Status.NOT_DNA


@dataclass(frozen=True)
class _Haplotypes:
    """Contigs, each with one allele in the place of REF. Offsets count from the allele's start."""

    codes: Codes
    """All the stretches of genome and all the alleles, which the next three point into."""
    starts: Indices
    ends: Indices
    """Of REF in the genome."""
    alleles: Indices
    lengths: Indices
    before: Indices
    after: Indices

    @classmethod
    def of(cls, placed: Placed, refs: Sequences, alts: Sequences, window: int) -> tuple[Self, Self]:
        """With REF as the file gives it, and with ALT."""
        # The margins let a whole window be cut wherever any part of it is needed.
        margin = np.full(2 * window, UNKNOWN, np.uint8)
        codes = np.concatenate([margin, placed.bases, refs.codes, alts.codes, margin])
        starts, refs_at = (
            placed.starts + len(margin),
            refs.offsets + len(margin) + len(placed.bases),
        )
        ends, flanks = starts + refs.lengths, (placed.before, placed.after)
        return (
            cls(codes, starts, ends, refs_at[:-1], refs.lengths, *flanks),
            cls(codes, starts, ends, refs_at[-1] + alts.offsets[:-1], alts.lengths, *flanks),
        )

    def __getitem__(self, rows: Indices) -> Self:
        codes, *columns = vars(self).values()
        return type(self)(codes, *(column[rows] for column in columns))

    def at(self, offsets: Indices) -> Codes:
        """The bases at `offsets`, whose last axis runs over the haplotypes."""
        origins = np.where(offsets < self.lengths, self.alleles, self.ends - self.lengths)
        return self.codes.take(offsets + np.where(offsets < 0, self.starts, origins), mode="clip")

    def cut(self, offsets: Indices, width: int) -> Codes:
        """`width` bases of each haplotype, from its one offset: `at`, but by whole rows."""
        rows, columns = sliding_window_view(self.codes, width), np.arange(width)
        codes = rows[self.ends - self.lengths + offsets]
        for origins, limits in (self.alleles, self.lengths), (self.starts, 0):
            np.copyto(codes, rows[origins + offsets], where=columns < (limits - offsets)[:, None])
        return codes


def _shared(one: _Haplotypes, other: _Haplotypes, limits: Indices, back: bool = False) -> Indices:
    """How many bases agree, up to `limits`, from the allele's start or back from its end."""
    counts, rows, step = np.zeros_like(limits), np.arange(len(limits)), 2
    while len(rows):
        offsets = counts[rows] + np.arange(step)[:, None]
        first, second = (
            side.at(side.lengths - 1 - offsets if back else offsets)
            for side in (one[rows], other[rows])
        )
        runs = np.logical_and.accumulate((first == second) & (offsets < limits[rows])).sum(axis=0)
        counts[rows] += runs
        rows, step = rows[runs == step], 2 * step
    return counts


def _check(ref: _Haplotypes, alt: _Haplotypes) -> Indices:
    """Compare REF with the genome, and ALT with both."""
    genome = replace(ref, alleles=ref.starts)
    agreed = _shared(genome, ref, ref.lengths)
    is_wrong = agreed < ref.lengths
    alt_is_genome = (alt.lengths == ref.lengths) & (
        _shared(genome, alt, ref.lengths) == ref.lengths
    )
    return np.select(
        [
            is_wrong & (genome.at(agreed) == UNKNOWN),
            is_wrong & alt_is_genome,
            is_wrong,
            alt_is_genome,
        ],
        [Status.AMBIGUOUS, Status.SWAPPED, Status.WRONG_REF, Status.NO_CHANGE],
        Status.OK,
    )


def _score(stage: Stage, ref: _Haplotypes, alt: _Haplotypes, window: int) -> tuple[Scores, Indices]:
    """Both haplotypes' scores, of shape (2, rows), and each row's `Status`."""
    shorter, longer = np.sort([ref.lengths, alt.lengths], axis=0)
    prefix = _shared(ref, alt, shorter + np.minimum(ref.after, window))
    suffix = _shared(ref, alt, shorter + np.minimum(ref.before, window), back=True)
    # In a repeat, the change spans every place at which it could be written.
    extents = longer - shorter + np.abs(shorter - prefix - suffix)
    rows = np.flatnonzero(extents <= window)

    cuts, is_moved = [], np.zeros(len(rows), bool)
    for side in ref[rows], alt[rows]:
        doubled = (prefix - suffix)[rows] + side.lengths - window
        lowest, highest = -side.before, side.lengths + side.after - window
        # A window stays on its contig; a contig that is too short goes in the window's middle.
        inside = np.clip(doubled, 2 * lowest, 2 * highest)
        inside = np.where(highest < lowest, lowest + highest, inside)
        is_moved |= (inside != doubled) | (highest < lowest)
        # Where the centre falls between two windows, their mean is the same on both strands.
        cuts += [side.cut(offset, window) for offset in (inside // 2, -(-inside // 2))]
    codes = np.concatenate(cuts)
    found = _score_distinct(stage, codes).reshape(2, 2, -1).mean(axis=1)
    is_gapped = (codes.max(axis=1) == UNKNOWN).reshape(4, -1).any(axis=0)
    is_blank = np.isnan(found).any(axis=0)

    scores, statuses = np.full((2, len(extents)), np.nan), np.full(len(extents), Status.TOO_LONG)
    scores[:, rows] = np.where(is_blank, np.nan, found)
    statuses[rows] = np.where(is_blank, Status.BLANK, is_moved + Status.GAPPED * is_gapped)
    return scores, statuses


def _score_distinct(stage: Stage, codes: Codes) -> Scores:
    """Score each window once, though the ALT alleles of one site share that of their REF."""
    window = codes.shape[1]
    _, firsts, copies = np.unique(codes.view(f"V{window}").ravel(), True, True)
    return stage.logits(Sequences.from_matrix(codes[firsts]).windows(window))[copies]


def _look_up_substitutions(
    table: Lookup, ref: _Haplotypes, alt: _Haplotypes, window: int
) -> tuple[Indices, Scores]:
    """What `_score` gives, for the rows in which one base changes amid a whole, clean window.

    The two windows share all their k-mers but one, and ALT changes only those that cover it.
    """
    span, flank = table.span, window // 2
    is_single = (ref.lengths == 1) & (alt.lengths == 1)
    is_inside = (np.minimum(ref.before, ref.after) >= flank) & (flank >= span)
    rows = np.flatnonzero(is_single & is_inside)
    codes = sliding_window_view(ref.codes, 2 * flank + 1)[ref.starts[rows] - flank]
    old, new = ref.codes[ref.alleles[rows]], alt.codes[alt.alleles[rows]]
    is_plain = (codes[:, flank] == old) & (old != new) & (codes.max(axis=1) < UNKNOWN)
    rows, codes, new = rows[is_plain], codes[is_plain], new[is_plain]
    if not len(rows):
        return rows, np.empty((2, 0))

    weights = table.weights.take(kmers(codes, span))
    scores = table.intercept + weights.sum(axis=1, dtype=np.float64)
    if window % 2 == 0:
        scores -= weights[:, [0, -1]].mean(axis=1, dtype=np.float64)
    codes[:, flank] = new
    gained = table.weights.take(kmers(codes[:, flank - span + 1 : flank + span], span))
    lost = weights[:, flank - span + 1 : flank + 1]
    deltas = gained.sum(axis=1, dtype=np.float64) - lost.sum(axis=1, dtype=np.float64)
    return rows, np.stack([scores, scores + deltas])
