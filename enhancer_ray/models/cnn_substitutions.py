"""Every substitution's effect on a `Cnn`, from only the bins that it reaches."""

import math
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from enhancer_ray.dna import Codes
from enhancer_ray.models.cnn import MAX_LOG_ODDS, Block, Cnn
from enhancer_ray.models.model import Model


@torch.no_grad()
def substitute(model: Model, codes: Codes) -> NDArray[np.float64] | None:
    """(3, rows, window): what the score gains when a base's code is XORed with 1, 2 or 3.

    `None` unless `model` is a `Cnn` whose motifs are too short for their odds to be clamped.
    """
    network = getattr(model, "network", None)
    if not isinstance(network, Cnn) or network.motifs.weights.shape[1] * math.log(4) > MAX_LOG_ODDS:
        return None
    device, pool = network.mix.weight.device, network.pool
    padded, knowns = network.pad(torch.tensor(codes, device=device))
    factors = _factors(network)
    reach, bins = len(factors) // 2, torch.arange(knowns.shape[1], device=device)

    # For each bin, a stretch that holds the states that depend on it, and those that they read.
    context = sum(2 * block.dilation for block in network.blocks if isinstance(block, Block))
    width = min(2 * (reach + 2 * context) + 1, len(bins))
    stretches = (bins - width // 2).clamp(0, len(bins) - width)[:, None] + bins[:width]
    sources, places = torch.where((stretches - bins[:, None]).abs() <= reach)
    targets = stretches[sources, places]
    steps = targets - sources + reach

    all_sites = network.motifs.odds(padded).view(len(codes), len(bins), 2 * pool, -1)
    all_states = network.embed(network.motifs(padded, pool), knowns)
    all_weights = network.weigh(knowns)
    totals = (network.relate(all_states) * all_weights).sum(1)
    changes = []
    rows = zip(padded, knowns, all_sites, all_states, all_weights, totals, strict=True)
    for row, known, sites, states, weights, total in rows:
        # For every base that could be there, and then for the one that is.
        odds = (sites.permute(2, 0, 1) @ factors).permute(0, 2, 3, 1).unflatten(2, (pool, 4, 3))
        bases = (row.view(-1, pool)[sources] & 3).long()
        odds = odds[steps[:, None], targets[:, None], torch.arange(pool, device=device), bases]

        # Each stretch as it is, then with each substitution in its bin.
        copies = states[stretches][:, None].repeat(1, 1 + 3 * pool, 1, 1)
        copies[sources, 1:, places] = network.embed(odds.flatten(1, 2), known[targets, None])
        related = network.relate(copies.flatten(0, 1)).view_as(copies)
        sums = (related * weights[stretches][:, None]).sum(2)
        scores = network.head((total + (sums - sums[:, :1])) / len(bins))
        changes.append((scores[:, 1:] - scores[:, :1]).view(-1, 3))
    margin = (padded.shape[1] - codes.shape[1]) // 2
    inside = torch.stack(changes)[:, margin : margin + codes.shape[1]]
    return inside.permute(2, 0, 1).cpu().double().numpy()


def _factors(network: Cnn) -> Tensor:
    """A substitution multiplies the odds of each site, so a bin's new odds are linear in its old.

    The shape is (bins from the substitution's, motifs, sites of a bin on both strands, then the
    substitution's place in its bin, the base that is there and the XOR).
    """
    strands, pool = network.motifs.strands(), network.pool
    half = strands.shape[1] // 2
    reach = -(-half // pool)
    every = partial(torch.arange, device=strands.device)
    gains = strands[..., every(4)[:, None] ^ every(1, 4)] - strands[..., None]
    distances = every(pool) - every(-reach * pool, (reach + 1) * pool)[:, None]
    covered = (distances.abs() <= half)[..., None, None]
    factors = (gains[:, (distances + half).clamp(0, 2 * half)] * covered).exp()
    factors = factors.view(2, -1, 2 * reach + 1, pool, 12 * pool).permute(2, 1, 3, 0, 4)
    return factors.flatten(2, 3) * network.motifs.bias.exp()[:, None, None] / (2 * pool)
