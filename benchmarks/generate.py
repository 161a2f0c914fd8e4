"""The default generator's fidelity on every class of a data set, over several seeds.

python -m benchmarks.generate DATA [FROM=TO ...]
"""

import sys
import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

import enhancer_ray as er
from enhancer_ray.cli.console import print_table
from enhancer_ray.datasets.composition import kmer_shares
from enhancer_ray.dna import Codes
from enhancer_ray.evaluation.display import TextTable
from enhancer_ray.workflows.generate import generate

SEEDS = range(5)
COLUMNS = {
    "Base gap": ".3f",
    "Dinucleotide gap": ".3f",
    "CpG ratio": ".2f",
    "GC spread ratio": ".2f",
    "Copies": ".0f",
    "Forest AUC": ".2f",
    "CPU seconds": ".1f",
}


def detection_auc(generated: Codes, real: Codes) -> float:
    """How well a forest on 3-mer counts tells the two apart. At 0.5 it cannot."""
    shares = [kmer_shares(row, 3) for row in np.concatenate([generated, real])]
    is_real = np.arange(len(shares)) >= len(generated)
    forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
    return float(cross_val_score(forest, shares, is_real, cv=3, scoring="roc_auc").mean())


def measure(data: er.Dataset, label: str, seed: int) -> list[float]:
    start = time.process_time()
    made = generate(data, label, seed=seed, local=True, threads=1, device="cpu")
    seconds, fidelity = time.process_time() - start, made.fidelity
    assert made.real is not None
    auc = detection_auc(made.generator.sample(len(made.real), seed), made.real)
    return [*fidelity.generated.gaps_from(fidelity.real), fidelity.copies, auc, seconds]


def main(source: str, *labels: str) -> None:
    data = er.load_dataset(source, labels=dict(pair.split("=") for pair in labels))
    generate(data, next(iter(data.counts())), local=True, steps=1)  # Pays for torch's imports.
    rows = []
    for label, count in data.counts().items():
        columns = np.transpose([measure(data, label, seed) for seed in SEEDS])
        spans = zip(columns, COLUMNS.values(), strict=True)
        rows.append([f"{label}, {count:,}", *(f"{c.min():{f}}-{c.max():{f}}" for c, f in spans)])
    print_table(TextTable([data.name, *COLUMNS], rows, f"Ranges over {len(SEEDS)} seeds."))


if __name__ == "__main__":
    main(*sys.argv[1:])
