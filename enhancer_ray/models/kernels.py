"""The inner loops of the networks, for scoring on a CPU. `fused` lays out their arrays.

Each array of floats that is not a plain weight has `LANES` as its last axis. No sum is ever
reordered, so a row's result does not depend on its place in a batch.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from enhancer_ray.dna import UNKNOWN, Codes
from enhancer_ray.models.lanes import LANES, fill, load, sqrt, store

Floats = NDArray[np.float32]
Lanes = Any
Layer = tuple[Floats, Floats]
"""Weights and biases."""

SPAN = 3
"""The bases that one look-up of `bin_odds` covers. Its tables then fit in the fastest cache."""

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_step = njit(forceinline=True, error_model="numpy")


@_step
def _fraction(x: Lanes) -> tuple[Lanes, Lanes]:
    """tanh(x / 2) as Lambert's continued fraction gives it, for x cut off at -9 and 9."""
    x = min(max(x, -9), 9) * 0.5
    s = x * x
    above = x * (654729075 + s * (91891800 + s * (2837835 + s * (25740 + s * 55))))
    return above, 654729075 + s * (310134825 + s * (18918900 + s * (315315 + s * (1485 + s))))


@_step
def _tanh(x: Lanes) -> Lanes:
    above, below = _fraction(x)
    return 2 * above * below / (above * above + below * below)


@_step
def _exp(x: Lanes) -> Lanes:
    """For x up to 0, where like `_tanh` it is within 3e-7."""
    above, below = _fraction(x * 0.5)
    root = (below + above) / (below - above)
    return root * root


@_step
def _sigmoid(x: Lanes) -> Lanes:
    return 0.5 + 0.5 * _tanh(0.5 * x)


@_kernel
def bin_odds(codes: Codes, tables: Floats, pool: int, most: float, odds: Floats) -> None:
    """Fill `odds`, (rows, bins, filters / LANES), with the sum over each bin's sites.

    A site's odds are a product from `tables`: (filters / LANES, parts, k-mers in base 5).
    """
    numbers = np.zeros(codes.shape[1] - SPAN + 1, np.uintp)
    for row in range(len(codes)):
        for start in range(len(numbers)):
            number = 0
            for place in range(SPAN):
                number = number * (UNKNOWN + 1) + codes[row, start + place]
            numbers[start] = number
        for group in range(len(tables)):
            for index in range(odds.shape[1]):
                total = fill(0)
                for site in range(index * pool, (index + 1) * pool):
                    product = fill(1)
                    for part in range(tables.shape[1]):
                        product *= load(
                            tables, (group, part, numbers[np.uintp(site + SPAN * part)])
                        )
                    total += min(product, most)
                store(odds, (row, index, group), total)


@_kernel
def lstm(
    kmers: NDArray[np.int64], table: Floats, weights: Floats, step: int, sums: Floats
) -> Floats:
    """Run along `kmers` by `step`, add each state to `sums`, (rows, length, units), give the last.

    `table`, (k-mers, 4 gates, units / LANES), is each k-mer's input; those past it are skipped.
    `weights` is (units, 4 gates, units / LANES).
    """
    rows, length, groups, _ = sums.shape
    states = np.zeros((rows, groups, LANES), np.float32)
    cells, flat = np.zeros_like(states), states.reshape(rows, -1)
    gates = np.empty((rows, groups, 4, LANES), np.float32)
    for place in range(length) if step > 0 else range(length - 1, -1, -1):
        # Rows are innermost, since each step of one row has to wait for the step before.
        for row in range(rows):
            kmer = min(kmers[row, place], len(table) - 1)
            for group in range(groups):
                a, b = load(table, (kmer, 0, group)), load(table, (kmer, 1, group))
                c, d = load(table, (kmer, 2, group)), load(table, (kmer, 3, group))
                for unit in range(len(weights)):
                    state = fill(flat[row, unit])
                    a += state * load(weights, (unit, 0, group))
                    b += state * load(weights, (unit, 1, group))
                    c += state * load(weights, (unit, 2, group))
                    d += state * load(weights, (unit, 3, group))
                store(gates, (row, group, 0), a)
                store(gates, (row, group, 1), b)
                store(gates, (row, group, 2), c)
                store(gates, (row, group, 3), d)
        for row in range(rows):
            for group in range(groups if kmers[row, place] < len(table) else 0):
                new = _sigmoid(load(gates, (row, group, 0))) * _tanh(load(gates, (row, group, 2)))
                cell = new + _sigmoid(load(gates, (row, group, 1))) * load(cells, (row, group))
                state = _sigmoid(load(gates, (row, group, 3))) * _tanh(cell)
                store(cells, (row, group), cell)
                store(states, (row, group), state)
                store(sums, (row, place, group), load(sums, (row, place, group)) + state)
    return states


@_step
def _linear(inputs: Floats, layer: Layer, floor: float, outputs: Floats) -> None:
    """Four outputs at a time, which keeps the multipliers busy. A `floor` of 0 is a ReLU."""
    weights, biases = layer
    for token in range(len(inputs)):
        for block in range(len(weights) // 4):
            at = 4 * block
            a, b, c, d = (
                fill(biases[at]),
                fill(biases[at + 1]),
                fill(biases[at + 2]),
                fill(biases[at + 3]),
            )
            for channel in range(weights.shape[1]):
                value = load(inputs, (token, channel))
                a += value * weights[at, channel]
                b += value * weights[at + 1, channel]
                c += value * weights[at + 2, channel]
                d += value * weights[at + 3, channel]
            store(outputs, (token, at), max(a, floor))
            store(outputs, (token, at + 1), max(b, floor))
            store(outputs, (token, at + 2), max(c, floor))
            store(outputs, (token, at + 3), max(d, floor))


@_step
def _normalize(inputs: Floats, layer: Layer, outputs: Floats) -> None:
    (scales, shifts), width = layer, inputs.shape[1]
    for token in range(len(inputs)):
        mean, spread = fill(0), fill(0)
        for channel in range(width):
            mean += load(inputs, (token, channel))
        mean = mean / width
        for channel in range(width):
            offset = load(inputs, (token, channel)) - mean
            spread += offset * offset
        factor = 1 / sqrt(spread / width + 1e-5)  # torch's default epsilon.
        for channel in range(width):
            unit = (load(inputs, (token, channel)) - mean) * factor
            store(outputs, (token, channel), unit * scales[channel] + shifts[channel])


@_step
def _attend(qkv: Floats, heads: int, outputs: Floats) -> None:
    tokens, width, _ = outputs.shape
    size, scores = width // heads, np.empty((tokens, LANES), np.float32)
    for first in range(0, width, size):
        for query in range(tokens):
            top, total = fill(-np.inf), fill(0)
            for key in range(tokens):
                score = fill(0)
                for channel in range(first, first + size):
                    score += load(qkv, (query, channel)) * load(qkv, (key, width + channel))
                store(scores, (key,), score)
                top = max(top, score)
            for key in range(tokens):
                weight = _exp((load(scores, (key,)) - top) * size**-0.5)
                store(scores, (key,), weight)
                total += weight
            for channel in range(first, first + size):
                mixed = fill(0)
                for key in range(tokens):
                    mixed += load(scores, (key,)) * load(qkv, (key, 2 * width + channel))
                store(outputs, (query, channel), mixed / total)


@_step
def _add(inputs: Floats, sums: Floats) -> None:
    for token in range(len(sums)):
        for channel in range(sums.shape[1]):
            store(
                sums,
                (token, channel),
                load(sums, (token, channel)) + load(inputs, (token, channel)),
            )


@_kernel
def encode(batch: Floats, heads: int, norms: tuple[Layer, ...], layers: tuple[Layer, ...]) -> None:
    """Apply a pre-norm `transformer.Block` to `batch`, (rows / LANES, tokens, width), in place."""
    qkv, mix, expand, contract = layers
    _, tokens, width, _ = batch.shape
    one, other = np.empty_like(batch[0]), np.empty_like(batch[0])
    # An odd stride, or one channel of every token would share the same few lines of the cache.
    wide = np.empty((tokens, max(3 * width, len(expand[0])) + 17, LANES), np.float32)
    for group in range(len(batch)):
        states = batch[group]
        _normalize(states, norms[0], one)
        _linear(one, qkv, -np.inf, wide)
        _attend(wide, heads, one)
        _linear(one, mix, -np.inf, other)
        _add(other, states)
        _normalize(states, norms[1], one)
        _linear(one, expand, 0.0, wide)
        _linear(wide, contract, -np.inf, other)
        _add(other, states)
