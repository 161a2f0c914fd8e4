"""What a search costs: Tune's overhead, its gain over one core, and what racing saves.

python -m benchmarks.tuning overhead|parallel|projection
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import enhancer_ray as er
from enhancer_ray.evaluation.racing import checkpoints, still_in_race
from enhancer_ray.settings.job_files import load_job

GRID = {"span": [3, 5, 7], "base_weight": [0.1, 0.3, 0.9], "gap_weight": [0.0, 0.5, 1.0]}
CHEAP = {"data": "liu", "folds": 20, "grid": GRID, "search": {"racing": False}}


class Stopwatch:
    """A `Progress` that notes when the trials start and end, and the driver's memory."""

    def __init__(self) -> None:
        self.samples: list[tuple[float, int, float]] = []

    def __call__(self, task: str, done: int, total: int) -> None:
        if task.startswith("Trials"):
            self.samples.append((time.perf_counter(), done, psutil.Process().memory_info().rss))

    def until(self, trials: int) -> float:
        """The seconds from the start of the search until this many trials were done."""
        return next(at for at, done, _ in self.samples if done >= trials) - self.samples[0][0]


def entries(run: er.Run) -> list[dict[str, Any]]:
    return [entry for ranking in run.metrics["search"].values() for entry in ranking]


def overhead(folder: Path) -> None:
    watch = Stopwatch()
    run = er.tune(CHEAP, folder, progress=watch, threads=2)
    trials, work = watch.samples[-1][1], sum(entry["seconds"] for entry in entries(run))
    seconds = watch.until(trials)
    print(f"{trials:,} trials in {seconds:.0f} s on 2 cores, {work:.0f} s of it in trials")
    print(f"Overhead: {(2 * seconds - work) / trials:.3f} core-seconds a trial")
    for share in (0.25, 0.5, 0.75, 1.0):
        _, done, memory = next(s for s in watch.samples if s[1] >= share * trials)
        print(f"Driver's memory after {done:,} trials: {memory / 2**20:.0f} MB")
    _replay_races(run)


def _replay_races(run: er.Run) -> None:
    """Race over the exhaustive run's scores, with the folds in 200 different orders."""
    rng = np.random.default_rng(0)
    for stage, ranking in run.metrics["search"].items():
        scores = np.array([entry["by_fold"] for entry in ranking])
        seconds = np.array([entry["seconds"] for entry in ranking])
        shares, losses, error = [], [], ranking[0]["standard_error"]
        for _ in range(200):
            order, field = rng.permutation(scores.shape[1]), np.arange(len(scores))
            folds_run = np.zeros(len(scores))
            for count in checkpoints(scores.shape[1]):
                folds_run[field] = count
                field = field[still_in_race(scores[field][:, order[:count]])]
            shares.append(folds_run @ seconds / seconds.sum() / scores.shape[1])
            losses.append(ranking[0]["mean"] - scores[field].mean(axis=1).max())
        print(
            f"Racing, {stage}: {np.mean(shares):.0%} of the compute; AUC lost {np.mean(losses):.4f}"
            f" on average and {max(losses):.4f} at worst; {np.mean(np.less(losses, error)):.1%} of "
            f"races end within the best setting's standard error of {error:.4f}"
        )


def parallel(folder: Path) -> None:
    job = {"data": "liu", "model": {"kind": "transformer"}, "grid": {"k": [4, 5, 6]}}
    options: dict[str, Any] = {"stages": "enhancer", "device": "cpu", "search.racing": False}
    serial, tuned = Stopwatch(), Stopwatch()
    er.tune(job, folder / "serial", progress=serial, local=True, threads=1, **options)
    er.tune(job, folder / "tune", progress=tuned, threads=2, **options)
    for count in (20, 60):
        one, two = serial.until(count), tuned.until(count)
        print(f"{count} trials: {one:.0f} s on one core, {two:.0f} s on two: {one / two:.2f}x")


def projection(tflops: float, gan_steps_a_second: float, overhead_seconds: float) -> None:
    """The whole `paper1-grid` search without racing, from its arithmetic and assumed GPU speeds."""
    job = load_job("paper1-grid")
    recipes: list[Any] = [job.recipe("enhancer", point) for point in job.grid_points("enhancer")]
    tokens, epochs, augment = 196, 20, recipes[0].augment
    flops = [r.depth * tokens * (72 * r.width**2 + 12 * tokens * r.width) for r in recipes]
    trials = 2 * job.folds * len(recipes)
    trial = np.mean(flops) * augment.rows * epochs / (tflops * 1e12) + overhead_seconds
    generators = 3 * augment.gan.steps / gan_steps_a_second
    print(f"{trials:,} trials of {trial:.0f} s; {generators:.0f} s of generators a fold")
    for gpus in (8, 64):
        seconds = math.ceil(trials / gpus) * trial + math.ceil(job.folds / gpus) * generators
        print(f"Projected on {gpus} GPUs: {seconds / 3600:.1f} hours")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["overhead", "parallel", "projection"])
    parser.add_argument("--tflops", type=float, default=100, help="assumed, for the projection")
    parser.add_argument("--gan-steps", type=float, default=50, help="a second; assumed likewise")
    parser.add_argument("--overhead", type=float, default=0.1, help="seconds a trial")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "projection":
            projection(arguments.tflops, arguments.gan_steps, arguments.overhead)
        else:
            {"overhead": overhead, "parallel": parallel}[arguments.part](Path(scratch))
