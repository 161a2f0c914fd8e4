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
PIECE = 20_000 * LINE


def generate(path: Path, contigs: int, length: int, gaps: bool = True) -> Path:
    """Wrapped DNA of 41% GC that is half soft-masked, with runs of N."""
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"AT" * 59 + b"CG" * 41, np.uint8)
    with path.open("wb") as stream:
        for contig in range(contigs):
            stream.write(b">contig_%d\n" % contig)
            for start in range(0, length, PIECE):
                size = min(PIECE, length - start) // LINE * LINE
                bases = letters[rng.integers(len(letters), size=size, dtype=np.uint8)]
                bases |= (rng.integers(2, size=size // 300 + 1, dtype=np.uint8) * 32).repeat(300)[
                    :size
                ]
                if gaps and rng.random() < 0.3:
                    bases[rng.integers(size) :][: size // 8] = ord("N")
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
    for contigs, length in [(1, 250_000_000), (100_000, 1200), (12, 250_000_000)]:
        genome = generate(folder / "genome.fa", contigs, length)
        for rule in ([], ["--top", "0.01"]):
            start = time.perf_counter()
            command = [*ENHANCER_RAY, "scan", genome, "-o", folder / "scan", *rule]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0, command
            print(
                f"{contigs:,} x {length:,} bases {' '.join(rule)}: {time.perf_counter() - start:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss // 1024} MB",
                flush=True,
            )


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
