"""Timing whole processes side by side."""

import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence

Command = Sequence[object]
ENHANCER_RAY = [sys.executable, "-m", "enhancer_ray"]


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - start


def side_by_side(title: str, commands: Mapping[str, Command], rounds: int) -> None:
    """Print each command's median over interleaved rounds, after one to warm up."""
    times = [[seconds(command) for command in commands.values()] for _ in range(rounds + 1)]
    medians = [statistics.median(column[1:]) for column in zip(*times, strict=True)]
    print(title)
    for name, median in zip(commands, medians, strict=True):
        print(f"  {name:<44}{median:8.2f} s{median / medians[0]:8.1f}x", flush=True)
