"""Fit the `cnn` kind, starting most of its motifs from words that go with the targets."""

import numpy as np
import torch

from enhancer_ray.dna import Codes, Sequences, kmers, reverse_complement, reverse_kmers
from enhancer_ray.models.cnn import Cnn
from enhancer_ray.settings.cnn import CnnRecipe
from enhancer_ray.training.examples import Examples, Learnt
from enhancer_ray.training.loop import learn_network
from enhancer_ray.training.worker import Worker

_WORD, _PART = 7, 5
_SEEDED_SHARE = 0.75
_SAMPLE_BASES = 1 << 24
_PRIOR_COUNT = 20


def learn_cnn(
    recipe: CnnRecipe, examples: Examples, worker: Worker, seed: int, task: str
) -> Learnt:
    """The words come only from rows that the network trains on."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(~examples.inner_folds()[0]))
    rows = rows[: _SAMPLE_BASES // examples.window]
    count = int(_SEEDED_SHARE * recipe.motifs)
    words = telling_words(examples.codes[rows], examples.targets[rows], count)

    def build() -> Cnn:
        network, start = Cnn(recipe), (recipe.motif_length - _WORD) // 2
        one_hot = torch.eye(4)[torch.tensor(words, dtype=torch.long)]
        network.motifs.weights.data[: len(words), start : start + _WORD] += one_hot
        return network

    return learn_network(build, recipe, examples, worker, seed, task)


def telling_words(codes: Codes, targets: np.ndarray, count: int) -> Codes:
    """Up to `count` 7-mers that say most about `targets` beyond GC content, no two much alike."""
    design = np.stack([np.ones(len(codes)), Sequences.from_matrix(codes).gc_content()], axis=1)
    residuals = targets - design @ np.linalg.lstsq(design, targets)[0]
    numbers, reverse = kmers(codes, _WORD), reverse_kmers(_WORD)
    sums, counts = (
        np.bincount(numbers.ravel(), weights, 4**_WORD + 1)[:-1]
        for weights in (residuals.repeat(numbers.shape[1]), None)
    )
    evidence = np.abs(sums + sums[reverse]) / np.sqrt(counts + counts[reverse] + _PRIOR_COUNT)
    # Rounded, so that workers on different machines make the same choice.
    order = np.argsort(-evidence.round(6), kind="stable")
    words = np.stack(np.unravel_index(order, (4,) * _WORD), axis=1).astype(np.uint8)
    parts = np.minimum(kmers(words, _PART), kmers(reverse_complement(words), _PART)[:, ::-1])
    chosen: list[int] = []
    covered: set[int] = set()
    for row, own in enumerate(parts.tolist()):
        if len(chosen) < count and len(covered.intersection(own)) < 2:
            chosen.append(row)
            covered.update(own)
    return words[chosen]
