"""What is kept of a sequence to recognise it and its relatives later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from hashlib import blake2b
from itertools import pairwise, starmap
from typing import Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.loci import UNPLACED, Locus
from enhancer_ray.dna import Sequences, batch_bounds, kmers, reverse_complement

SEED_LENGTH = 16
SAMPLING = 5
"""One 16-mer in this many is kept. Which ones depends on the 16-mer alone, so copies agree."""

_BATCH_BASES = 1 << 18
_BLANKS = {
    "chroms": np.uint64(0),
    "starts": np.int64(UNPLACED),
    "ends": np.int64(UNPLACED),
    "declared": np.uint64(0),
}


@dataclass(frozen=True)
class Fingerprints:
    """One entry a row, except in `seeds`. Names are hashed; 0 stands for none.

    Model files store these, so the hashes and the sampling are part of the file format.
    """

    hashes: NDArray[np.uint64]
    """Of the whole sequence; the same for both strands."""
    lengths: NDArray[np.uint32]
    seed_counts: NDArray[np.uint32]
    seeds: NDArray[np.uint32]
    """Each row's distinct sampled 16-mers, strand-merged and scrambled, end to end."""
    chroms: NDArray[np.uint64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    declared: NDArray[np.uint64]
    """The user's own `group` column."""

    @classmethod
    def of(cls, sequences: Sequences, loci: Sequence[Locus], groups: Sequence[str]) -> Self:
        # A few rows at a time, so that the work stays in the processor's cache.
        batches = starmap(sequences.between, batch_bounds(sequences.lengths, _BATCH_BASES))
        found = [(_hash_either_strand(batch), *_sample_seeds(batch)) for batch in batches]
        hashes, seed_counts, seeds = map(np.concatenate, zip(*found, strict=True))
        return cls(
            hashes=hashes,
            lengths=sequences.lengths.astype(np.uint32),
            seed_counts=seed_counts,
            seeds=seeds,
            chroms=hash_names([locus.chrom for locus in loci]),
            starts=np.array([locus.start for locus in loci], np.int64),
            ends=np.array([locus.end for locus in loci], np.int64),
            declared=hash_names(groups),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def restore(cls, stored: Mapping[str, np.ndarray]) -> Self:
        """The reverse of `stored`."""
        blank = {name: np.full(len(stored["hashes"]), value) for name, value in _BLANKS.items()}
        wide = {name: stored[name].astype(np.uint32) for name in ("lengths", "seed_counts")}
        return cls(**{**blank, **stored, **wide})

    def stored(self) -> dict[str, np.ndarray]:
        """For a model file: identical rows once, no blank column, and narrow counts."""
        columns = [self.hashes, *(getattr(self, name).view(np.uint64) for name in _BLANKS)]
        order = np.lexsort(columns)
        is_first = np.ones(len(self), bool)
        is_first[order[1:]] = np.diff(np.stack(columns)[:, order]).any(axis=0)
        arrays = self.select(is_first).arrays()
        for name in "lengths", "seed_counts":
            arrays[name] = arrays[name].astype(np.min_scalar_type(arrays[name].max(initial=0)))
        return {n: a for n, a in arrays.items() if n not in _BLANKS or (a != _BLANKS[n]).any()}

    def __len__(self) -> int:
        return len(self.hashes)

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select(self, keep: NDArray[np.bool_]) -> Self:
        if keep.all():
            return self
        keep_seeds = np.repeat(keep, self.seed_counts)
        return type(self)(
            *(a[keep_seeds if name == "seeds" else keep] for name, a in self.arrays().items())
        )


def hash_names(names: Sequence[str]) -> NDArray[np.uint64]:
    """Chromosomes or groups, as `Fingerprints` holds them."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return _hash_all([name.encode() for name in numbers])[[numbers[name] for name in names]]


def _hash_all(texts: Sequence[bytes]) -> NDArray[np.uint64]:
    digests = (blake2b(text, digest_size=8).digest() if text else bytes(8) for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def _hash_either_strand(sequences: Sequences) -> NDArray[np.uint64]:
    forward, reverse = sequences.codes.tobytes(), reverse_complement(sequences.codes).tobytes()
    total = len(forward)
    bounds = pairwise(sequences.offsets.tolist())
    return _hash_all([min(forward[a:b], reverse[total - b : total - a]) for a, b in bounds])


def _sample_seeds(sequences: Sequences) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """How many distinct seeds each row has, and those seeds end to end."""
    found = [np.empty(0, np.int64)]
    for start in range(0, len(sequences.codes) - SEED_LENGTH + 1, _BATCH_BASES):
        codes = sequences.codes[start : start + _BATCH_BASES + SEED_LENGTH - 1]
        reverse = kmers(reverse_complement(codes), SEED_LENGTH)[::-1]
        numbers = np.minimum(kmers(codes, SEED_LENGTH), reverse)
        seeds = _scramble(numbers.astype(np.uint32))
        kept = np.flatnonzero((seeds < 2**32 // SAMPLING) & (numbers < 4**SEED_LENGTH))
        rows = np.searchsorted(sequences.offsets, start + kept, side="right") - 1
        inside = start + kept + SEED_LENGTH <= sequences.offsets[rows + 1]
        found.append((rows << 32 | seeds[kept])[inside])
    pairs = np.sort(np.concatenate(found))
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    counts = np.bincount(pairs >> 32, minlength=len(sequences))
    return counts.astype(np.uint32), pairs.astype(np.uint32)


def _scramble(numbers: np.ndarray) -> np.ndarray:
    """A one-to-one mix of the bits, so that the sample favours no base composition."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        numbers = (numbers ^ numbers >> shift) * np.uint32(multiplier)
    return numbers ^ numbers >> 16
