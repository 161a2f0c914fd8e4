"""Accuracy on the Liu benchmark.

python -m benchmarks.core
"""

import tempfile
from pathlib import Path

import enhancer_ray as er
from enhancer_ray.evaluation.display import interval


def accuracy(folder: Path) -> None:
    for kind in ("kmer", "transformer"):
        settings = {"kind": kind, "folds": 5, "split": "chromosomes", "device": "cpu"}
        run = er.cross_validate("liu", folder / kind, local=True, threads=1, **settings)
        for stage, metrics in run.metrics["cross_validation"]["stages"].items():
            (trials,) = run.metrics["search"][stage]
            shown = {k: interval(metrics[k]) for k in ("auc", "auc_gc_alone", "auc_equal_gc")}
            print(kind, stage, shown, f"mean over folds {metrics['mean_fold_auc']:.3f}", end="; ")
            print(f"{trials['seconds'] / 5:.1f} s a fold on one core", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        accuracy(Path(scratch))
