"""How much generated sequences are like the real ones, and whether they merely repeat them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.composition import TOLERANCES, Composition
from enhancer_ray.dna import BASES, Codes, kmers, reverse_complement
from enhancer_ray.evaluation.display import TextTable

DINUCLEOTIDES = ["".join(pair) for pair in product(BASES, repeat=2)]
STRETCH = 30
"""Bases. A match so long is no accident, except in a simple repeat."""

_QUERIES = 1000
_BLOCK_BASES = 1 << 19


@dataclass(frozen=True)
class Fidelity:
    """A sample beside the real rows. Every comparison of sequences counts both strands."""

    real: Composition
    generated: Composition
    distinct: int
    copies: int
    """Generated rows that equal a real one."""
    sharing_a_stretch: int
    """Generated rows with `STRETCH` bases in a row from anywhere in a real one."""
    nearest_real: NDArray[np.float64]
    """For the first generated rows: identity to the closest real row, with no gap or shift."""
    nearest_generated: NDArray[np.float64]
    """The same, to the closest other generated row. It is high if the generator has collapsed."""
    nearest_among_real: NDArray[np.float64]
    """The yardstick for those two: from evenly spaced real rows to the closest other one."""

    @classmethod
    def of(cls, generated: Codes, real: Codes) -> Self:
        """Both have shape (rows, window), and `generated` holds no unknown base."""
        known, made = set(_either_strand(real)), _either_strand(generated)
        first = np.arange(min(len(generated), _QUERIES))
        spaced = np.arange(0, len(real), math.ceil(len(real) / _QUERIES))
        return cls(
            Composition.of(real),
            Composition.of(generated),
            distinct=len(set(made)),
            copies=sum(row in known for row in made),
            sharing_a_stretch=_count_sharing_a_stretch(generated, real),
            nearest_real=_nearest(generated[first], real),
            nearest_generated=_nearest(generated[first], generated[first], first),
            nearest_among_real=_nearest(real[spaced], real, spaced),
        )

    def summary(self) -> dict[str, Any]:
        """As JSON values."""
        gaps = self.generated.gaps_from(self.real)
        return {
            "real": _describe(self.real),
            "generated": _describe(self.generated),
            "gaps": {key: None if math.isnan(gap) else gap for key, gap in gaps._asdict().items()},
            "distinct": self.distinct,
            "copies": self.copies,
            "sharing_a_stretch": self.sharing_a_stretch,
            "nearest": {
                name: {"median": float(np.median(values)), "max": float(values.max())}
                for name, values in self.identities().items()
            },
            "missed_targets": self.missed_targets(),
        }

    def identities(self) -> dict[str, NDArray[np.float64]]:
        return {
            "real_to_real": self.nearest_among_real,
            "generated_to_real": self.nearest_real,
            "generated_to_generated": self.nearest_generated,
        }

    def missed_targets(self) -> list[str]:
        gaps = self.generated.gaps_from(self.real)
        is_missed = {
            "base composition": gaps.bases > TOLERANCES.bases,
            "dinucleotides": gaps.dinucleotides > TOLERANCES.dinucleotides,
            "CpG": abs(gaps.cpg_ratio - 1) > TOLERANCES.cpg_ratio,
            "GC spread": 1 - gaps.gc_spread_ratio > TOLERANCES.gc_spread_ratio,
            "copies": self.copies > 0,
        }
        return [name for name, missed in is_missed.items() if missed]

    def table(self) -> TextTable:
        sides, gaps = (self.real, self.generated), self.generated.gaps_from(self.real)
        worst = int(np.abs(self.generated.dinucleotides - self.real.dinucleotides).argmax())
        cpg, spread = TOLERANCES.cpg_ratio, TOLERANCES.gc_spread_ratio
        nearest = (self.nearest_among_real, self.nearest_real)
        rows = [
            ["Sequences", *(f"{len(side.gc):,}" for side in sides), ""],
            *(
                [base, *(f"{side.bases[i]:.3f}" for side in sides), f"within {TOLERANCES.bases}"]
                for i, base in enumerate(BASES)
            ),
            [
                f"Furthest dinucleotide, {DINUCLEOTIDES[worst]}",
                *(f"{side.dinucleotides[worst]:.4f}" for side in sides),
                f"within {TOLERANCES.dinucleotides}",
            ],
            [
                "CpG",
                f"{self.real.cpg:.4f}",
                f"{self.generated.cpg:.4f}{_times(gaps.cpg_ratio)}",
                f"{1 - cpg}x to {1 + cpg}x",
            ],
            [
                "Spread of GC content (SD)",
                f"{self.real.gc.std():.3f}",
                f"{self.generated.gc.std():.3f}{_times(gaps.gc_spread_ratio)}",
                f"at least {1 - spread}x",
            ],
            ["Distinct", "", f"{self.distinct:,}", ""],
            ["Copies of a real row", "", f"{self.copies:,}", "0"],
            [f"Share {STRETCH} bases with a real row", "", f"{self.sharing_a_stretch:,}", ""],
            ["Identity to nearest real row, median", *(f"{np.median(n):.2f}" for n in nearest), ""],
            ["Identity to nearest real row, highest", *(f"{n.max():.2f}" for n in nearest), ""],
        ]
        missed = ", ".join(self.missed_targets())
        verdict = f"Targets missed: {missed}." if missed else "All targets are met."
        return TextTable(["Fidelity", "Real", "Generated", "Target"], rows, verdict)


def _describe(composition: Composition) -> dict[str, Any]:
    return {
        "rows": len(composition.gc),
        "bases": dict(zip(BASES, composition.bases.tolist(), strict=True)),
        "dinucleotides": dict(zip(DINUCLEOTIDES, composition.dinucleotides.tolist(), strict=True)),
        "gc_mean": float(composition.gc.mean()),
        "gc_spread": float(composition.gc.std()),
    }


def _times(ratio: float) -> str:
    return "" if math.isnan(ratio) else f" ({ratio:.2f}x)"


def _either_strand(codes: Codes) -> list[bytes]:
    return list(map(min, map(bytes, codes), map(bytes, reverse_complement(codes))))


def _blocks(codes: Codes) -> Iterator[tuple[int, Codes]]:
    """Each strand of a bounded number of rows at a time, with the number of the first."""
    size = max(1, _BLOCK_BASES // codes.shape[1])
    for start in range(0, len(codes), size):
        yield start, codes[start : start + size]
        yield start, reverse_complement(codes[start : start + size])


def _count_sharing_a_stretch(generated: Codes, real: Codes) -> int:
    k = min(STRETCH, real.shape[1])
    words, places = np.unique(kmers(generated, k), return_inverse=True)
    is_real = np.zeros(len(words), bool)
    for _, block in _blocks(real):
        found = np.sort(kmers(block, k), axis=None)
        index = np.searchsorted(words, found).clip(max=len(words) - 1)
        is_real[index[words[index] == found]] = True
    return int(is_real[places].reshape(len(generated), -1).any(axis=1).sum())


def _nearest(queries: Codes, rows: Codes, own: np.ndarray | None = None) -> NDArray[np.float64]:
    """Each query's highest share of equal bases with any of `rows`, other than its `own`."""
    one_hot = np.eye(5, 4, dtype=np.float32)
    wanted, best = one_hot[queries].reshape(len(queries), -1), np.zeros(len(queries))
    for start, block in _blocks(rows):
        matches = wanted @ one_hot[block].reshape(len(block), -1).T
        if own is not None:
            matches[own[:, None] == start + np.arange(len(block))] = 0
        best = np.maximum(best, matches.max(axis=1))
    return best / rows.shape[1]
