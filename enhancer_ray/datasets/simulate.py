"""Simulated, labelled DNA with planted motifs, for demonstrations and tests."""

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import Label
from enhancer_ray.dna import Sequences, reverse_complement

MOTIFS = {
    Label.NON_ENHANCER: [],
    Label.WEAK: ["TGACTCAG", "CAGGAAGT"],
    Label.STRONG: ["TGACTCAG", "CAGGAAGT", "CAGATAGC"],
}
"""Sites like those of AP-1, ETS and GATA factors."""

_COPIES = 3
_MUTATION_RATE = 0.05


def simulate(rows: int = 1200, length: int = 200, seed: int = 0) -> Dataset:
    """Half non-enhancers, a quarter weak and a quarter strong, all with the same GC content.

    Each of a class's motifs is planted up to three times, on either strand, slightly mutated.
    """
    rng = np.random.default_rng(seed)
    labels = np.resize([Label.NON_ENHANCER, Label.WEAK, Label.NON_ENHANCER, Label.STRONG], rows)
    is_gc = rng.random((rows, length)) < rng.uniform(0.4, 0.6, (rows, 1))
    pick = rng.integers(2, size=(rows, length))
    codes = np.where(is_gc, 1 + pick, 3 * pick).astype(np.uint8)
    for row, label in zip(codes, labels, strict=True):
        for motif in MOTIFS[label]:
            for _ in range(rng.integers(1, _COPIES + 1)):
                site = Sequences.encode([motif]).codes
                mutated = rng.random(len(site)) < _MUTATION_RATE
                site = np.where(mutated, rng.integers(4, size=len(site), dtype=np.uint8), site)
                start = rng.integers(length - len(site) + 1)
                row[start : start + len(site)] = rng.choice([site, reverse_complement(site)])
    ids = [f"simulated_{seed}_{row + 1}" for row in range(rows)]
    return Dataset.build("simulated", ids, Sequences.from_matrix(codes), labels)
