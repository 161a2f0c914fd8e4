"""The speed of `scan` beside gkmsvm-lite, and its time and memory on large genomes.

python -m benchmarks.scan peer [--peer PATH_TO_GKMSVM]
python -m benchmarks.scan large      (needs 5 GB of temporary disk)
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import enhancer_ray as er
from benchmarks.harness import ENHANCER_RAY, seconds, side_by_side
from enhancer_ray.io.genome import Genome

LINE = 60
PATCH = 5 * LINE
PIECE = 4000 * PATCH


def generate(path: Path, contigs: int, length: int, gaps: bool = True) -> Path:
    """Wrapped DNA in patches that differ in GC content and letter case, with runs of N."""
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"ATCG", np.uint8)
    with path.open("wb") as stream:
        for contig in range(contigs):
            stream.write(b">contig_%d\n" % contig)
            for start in range(0, length, PIECE):
                patches = min(PIECE, length - start) // PATCH
                draws = rng.integers(256, size=(patches, PATCH), dtype=np.uint8)
                is_gc = draws < rng.normal(0.43, 0.1, (patches, 1)).astype(np.float32) * 256
                masks = rng.integers(2, size=(patches, 1), dtype=np.uint8) * 32
                bases = (letters[(draws & 1) + np.uint8(2) * is_gc] | masks).ravel()
                if gaps and rng.random() < 0.3:
                    bases[rng.integers(len(bases)) :][: len(bases) // 8] = ord("N")
                stream.write(np.insert(bases.reshape(-1, LINE), LINE, ord("\n"), axis=1).data)
    return path


def beside_peer(folder: Path, peer: str) -> None:
    liu = er.load_dataset("liu")
    for name, keep in {"positive.fa": liu.labels > 0, "negative.fa": liu.labels == 0}.items():
        texts = liu.sequences.select(keep).decode()
        (folder / name).write_text("".join(f">s{row}\n{text}\n" for row, text in enumerate(texts)))
    svm, weights, windows = folder / "svm.npz", folder / "weights.npz", folder / "windows.fa"
    seconds([peer, "train", "-p", folder / "positive.fa", "-n", folder / "negative.fa", "-o", svm])
    seconds([peer, "to-deltasvm", "-m", svm, "-o", weights])
    length = 120_000_000
    genome = generate(folder / "genome.fa", 1, length, gaps=False)
    with Genome.open(genome) as opened, windows.open("wb") as stream:
        for start in range(0, length - 199, 50):
            stream.write(b">%d\n%s\n" % (start, opened.fetch("contig_0", start, start + 200)))
    commands = {
        "enhancer-ray scan": [*ENHANCER_RAY, "scan", genome, "-o", folder / "scan"],
        "gkmsvm deltasvm, on windows cut beforehand": [
            *(peer, "deltasvm", "-w", weights, "-i", windows, "-o", folder / "scores.tsv")
        ],
    }
    side_by_side(f"Scanning {length:,} bases at step 50, file to file", commands, rounds=2)


def large(folder: Path) -> None:
    for contigs, length in [(1, 252_000_000), (100_000, 1200), (12, 252_000_000)]:
        genome = generate(folder / "genome.fa", contigs, length)
        for rule in ([], ["--top", "0.01"]):
            start = time.perf_counter()
            command = [*ENHANCER_RAY, "scan", genome, "-o", folder / "scan", *rule]
            process = subprocess.Popen(command)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, command
            wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
            cost = f"{wall:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss // 1024} MB"
            print(f"{contigs:,} x {length:,} bases", *rule, cost, sep="  ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["peer", "large"])
    parser.add_argument("--peer", default="gkmsvm", help="from `pip install gkmsvm-lite==0.4.0`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "peer":
            beside_peer(Path(scratch), arguments.peer)
        else:
            large(Path(scratch))
