"""Generated rows for one fit. Neither generators nor teacher see the rows that it validates on."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.labels import Label
from enhancer_ray.dna import Codes
from enhancer_ray.models.generator import SequenceGenerator
from enhancer_ray.predictor.stage import probability
from enhancer_ray.settings.augmentation import Augmentation
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.training.cache import cached
from enhancer_ray.training.calibration import calibrate
from enhancer_ray.training.examples import ALWAYS_TRAIN, Examples
from enhancer_ray.training.gan import train_generator
from enhancer_ray.training.kmer import learn_kmer
from enhancer_ray.training.worker import Worker


def augment(
    real: Examples, labels: NDArray[np.int8], settings: Augmentation, worker: Worker, seed: int
) -> Examples:
    """`real` followed by generated examples, which owe nothing to its first inner fold."""
    rest = real.folds > 0
    taught = Examples(
        real.codes[rest], real.targets[rest], real.weights[rest], real.folds[rest] - 1
    )
    codes, _, targets = top_up(taught.codes, labels[rest], taught.targets, settings, worker, seed)
    if settings.teacher and len(codes):
        targets = _teach(taught, codes)
    return Examples(
        np.concatenate([real.codes, codes]),
        np.concatenate([real.targets, targets]),
        np.concatenate([real.weights, np.full(len(codes), settings.weight)]),
        np.concatenate([real.folds, np.full(len(codes), ALWAYS_TRAIN)]),
        generated=len(codes),
        lower_case=np.pad(np.broadcast_to(real.lower_case, len(rest)), (0, len(codes)), "mean"),
    )


def top_up(
    codes: Codes,
    labels: NDArray[np.int8],
    targets: NDArray[np.float64],
    settings: Augmentation,
    worker: Worker,
    seed: int,
) -> tuple[Codes, NDArray[np.int8], NDArray[np.float64]]:
    """The codes, labels and targets that fill both sides, at each side's own ratio of classes."""
    parts, sources = [codes[:0]], [np.empty(0, np.intp)]
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        side = np.count_nonzero(targets == targets[members[0]])
        if (count := round((settings.rows / 2 - side) * len(members) / side)) > 0:
            generator = _generator(codes[members], Label(label), settings, worker, seed)
            parts.append(generator.sample(count, 4 * seed + int(label)))
            sources.append(np.full(count, members[0]))
    like = np.concatenate(sources)
    return np.concatenate(parts), labels[like], targets[like]


def _generator(
    codes: Codes, label: Label, settings: Augmentation, worker: Worker, seed: int
) -> SequenceGenerator:
    # Named after its rows as well, since the two stages may or may not share them.
    task = f"{label} generator ({len(codes)} rows)"
    arrays = cached(
        worker,
        ["generator", settings.gan, codes, seed],
        lambda: train_generator(settings.gan, codes, worker, seed, task).arrays(),
    )
    return SequenceGenerator.restore(settings.gan, codes.shape[1], arrays, worker.device)


def _teach(real: Examples, codes: Codes) -> NDArray[np.float64]:
    if real.folds.max() == 0:  # One fold cannot be split to choose a penalty, so halve it.
        real = replace(real, folds=np.arange(len(real.folds)) % 2)
    teacher = learn_kmer(KmerRecipe(), real)
    line = calibrate(teacher.held_out_scores, real.targets, float(real.targets.mean()))
    return probability(line(teacher.model.score(codes)))
