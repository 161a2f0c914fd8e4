"""Accuracy on the Liu benchmark, and the speed of `train` and `predict` beside gkmsvm-lite.

python -m benchmarks.core accuracy
python -m benchmarks.core speed [--peer PATH_TO_GKMSVM]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import enhancer_ray as er
from benchmarks.harness import ENHANCER_RAY, side_by_side
from enhancer_ray.dna import Sequences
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


def speed(folder: Path, peer: str) -> None:
    def fasta(name: str, sequences: Sequences) -> Path:
        records = (f">s{row}\n{text}\n" for row, text in enumerate(sequences.decode()))
        (folder / name).write_text("".join(records))
        return folder / name

    liu, svm = er.load_dataset("liu"), folder / "svm.npz"
    positive = fasta("positive.fa", liu.sequences.select(liu.labels > 0))
    negative = fasta("negative.fa", liu.sequences.select(liu.labels == 0))
    training = {
        "enhancer-ray train, both stages": [*ENHANCER_RAY, "train", "liu", "-o", folder / "model"],
        "gkmsvm train, one stage": [peer, "train", "-p", positive, "-n", negative, "-o", svm],
    }
    side_by_side("Training on the Liu benchmark", training, rounds=2)

    for count, rounds in [(1, 7), (100_000, 2)]:
        codes = np.random.default_rng(0).integers(4, size=(count, 200), dtype=np.uint8)
        source, output = fasta("input.fa", Sequences.from_matrix(codes)), folder / "output.tsv"
        predicting = {
            "enhancer-ray predict, both stages": [*ENHANCER_RAY, "predict", source, "-o", output],
            "gkmsvm predict, one stage": [peer, "predict", "-m", svm, "-i", source, "-o", output],
        }
        side_by_side(f"Predicting {count:,} of 200 bases, file to file", predicting, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "speed"])
    parser.add_argument("--peer", default="gkmsvm", help="from `pip install gkmsvm-lite==0.4.0`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "accuracy":
            accuracy(Path(scratch))
        else:
            speed(Path(scratch), arguments.peer)
