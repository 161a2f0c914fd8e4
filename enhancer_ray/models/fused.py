"""The networks' forward passes on a CPU, with `kernels` in place of their costliest layers.

In torch, a narrow network spends its time moving small arrays, not multiplying. Weights are read
afresh at each call, since training changes them.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.dna import UNKNOWN
from enhancer_ray.models import kernels
from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.models.cnn import MAX_LOG_ODDS, Cnn
from enhancer_ray.models.kernels import SPAN, Floats
from enhancer_ray.models.lanes import LANES
from enhancer_ray.models.neural import tokenize
from enhancer_ray.models.transformer import Transformer

_NARROW = 64
"""Channels. Beyond this, torch's own matrix products are as fast."""


def fuse(network: nn.Module) -> Callable[[Tensor], Tensor] | None:
    """A faster equal of `network` in evaluation mode and without gradients, if there is one."""
    match network:
        case Cnn():
            return partial(_cnn, network)
        case BiLstm() if network.forwards.hidden_size <= _NARROW:
            return partial(_bilstm, network)
        case Transformer() if isinstance(network.norm, nn.LayerNorm):
            width = len(network.norm.weight)
            return partial(_transformer, network) if width <= _NARROW and width % 4 == 0 else None
    return None


def _in_lanes(tensor: Tensor) -> Tensor:
    """The last axis padded with zeros and split in two, the second of `LANES`."""
    return F.pad(tensor, (0, -tensor.shape[-1] % LANES)).unflatten(-1, (-1, LANES))


def _array(tensor: Tensor) -> Floats:
    return tensor.contiguous().numpy()


def _cnn(network: Cnn, codes: Tensor) -> Tensor:
    codes, known = network.pad(codes)
    strands, pool = network.motifs.strands(), network.pool
    filters, length, _ = strands.shape
    # An unknown base, like a position past the motif's end, multiplies the odds by 1.
    factors = F.pad(strands, (0, 1, 0, -length % SPAN)).exp().permute(1, 2, 0)
    first, second, third = _in_lanes(factors).movedim(2, 0).unflatten(1, (-1, SPAN)).unbind(2)
    tables = first[:, :, :, None, None] * second[:, :, None, :, None] * third[:, :, None, None]
    codes = F.pad(codes, (length // 2, length // 2 + SPAN), value=UNKNOWN)
    sums = torch.empty(len(codes), known.shape[1], len(tables), LANES)
    most = math.exp(MAX_LOG_ODDS)
    kernels.bin_odds(_array(codes.byte()), _array(tables.flatten(2, 4)), pool, most, sums.numpy())
    forward, back = sums.flatten(2)[..., :filters].chunk(2, dim=2)
    return network.read((forward + back) * (network.motifs.bias.exp() / (2 * pool)), known)


def _bilstm(network: BiLstm, codes: Tensor) -> Tensor:
    kmers, vectors = tokenize(codes, network.k), network.project(network.vectors)
    width = network.forwards.hidden_size
    sums = np.zeros((*kmers.shape, -(-width // LANES), LANES), np.float32)

    def run(lstm: nn.LSTM, step: int) -> Floats:
        inputs, recurrent, *biases = lstm.parameters()
        table, weights = (
            _array(_in_lanes(gates.unflatten(1, (4, width))))
            for gates in (vectors @ inputs.T + sum(biases), recurrent.T)
        )
        return kernels.lstm(kmers.contiguous().numpy(), table, weights, step, sums)

    last = run(network.forwards, 1)
    if network.backwards is not None:
        last += run(network.backwards, -1)
    if network.attention is None:
        return network.head(torch.from_numpy(last).flatten(1)[:, :width]).squeeze(1)
    # NumPy's tanh is ten times as fast as torch's.
    states, squashed = (torch.from_numpy(a).flatten(2)[..., :width] for a in (sums, np.tanh(sums)))
    scores = network.attention(squashed).squeeze(2).masked_fill(kmers == len(vectors), -1e4)
    return network.head((scores.softmax(1)[:, None] @ states).tanh()).flatten()


def _transformer(network: Transformer, codes: Tensor) -> Tensor:
    states, known = network.embed(codes)
    batch = F.pad(states, (0, 0, 0, 0, 0, -len(codes) % LANES)).unflatten(0, (-1, LANES))
    batch = batch.movedim(1, -1).contiguous()
    blocks: Any = network.blocks
    for block in blocks:
        layers = [block.qkv, block.mix, block.feed_forward[0], block.feed_forward[2]]
        norms, linears = (
            tuple((_array(layer.weight), _array(layer.bias)) for layer in group)
            for group in ([block.attention_norm, block.feed_forward_norm], layers)
        )
        kernels.encode(batch.numpy(), block.heads, norms, linears)
    return network.read(batch.movedim(-1, 1).flatten(0, 1)[: len(codes)], known)
