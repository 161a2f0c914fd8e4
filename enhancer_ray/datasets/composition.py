"""What a set of sequences is made of, and how far another set is from that."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import Codes, Sequences, kmers

_CPG = 4 * 1 + 2


def count_kmers(codes: Codes, k: int) -> NDArray[np.intp]:
    """How often each k-mer of known bases occurs in the rows of `codes`, on the given strand."""
    return np.bincount(kmers(codes, k).ravel(), minlength=4**k + 1)[:-1]


def kmer_shares(codes: Codes, k: int) -> NDArray[np.float64]:
    counts = count_kmers(codes, k)
    return counts / max(counts.sum(), 1)


class Gaps(NamedTuple):
    """How generated sequences differ from real ones. A ratio to nothing is NaN."""

    bases: float
    """The largest difference in a base's share."""
    dinucleotides: float
    """The largest difference in a dinucleotide's share."""
    cpg_ratio: float
    gc_spread_ratio: float
    """Of the standard deviations of GC content between sequences."""

    def misfit(self) -> float:
        """The worst gap, as a multiple of its tolerance."""
        gaps = np.subtract(self, [0, 0, 1, 1])
        return float(np.nanmax(np.abs(gaps) / TOLERANCES))


TOLERANCES = Gaps(bases=0.01, dinucleotides=0.01, cpg_ratio=0.2, gc_spread_ratio=0.2)


@dataclass(frozen=True)
class Composition:
    bases: NDArray[np.float64]
    """The shares of A, C, G and T."""
    dinucleotides: NDArray[np.float64]
    """The shares of AA, AC ... TT."""
    gc: NDArray[np.float64]
    """Each row's GC content."""

    @classmethod
    def of(cls, codes: Codes) -> Self:
        """`codes` has shape (rows, window). Unknown bases are left out."""
        gc = Sequences.from_matrix(codes).gc_content()
        return cls(kmer_shares(codes, 1), kmer_shares(codes, 2), gc)

    @property
    def cpg(self) -> float:
        return float(self.dinucleotides[_CPG])

    def gaps_from(self, real: Self) -> Gaps:
        return Gaps(
            float(np.abs(self.bases - real.bases).max()),
            float(np.abs(self.dinucleotides - real.dinucleotides).max()),
            _ratio(self.cpg, real.cpg),
            _ratio(self.gc.std(), real.gc.std()),
        )


def _ratio(value: float, reference: float) -> float:
    return float(value / reference) if reference > 1e-12 else float("nan")
