"""A compact convolutional network. Unless oriented, by its build it scores both strands alike."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.dna import UNKNOWN
from enhancer_ray.settings.cnn import CnnRecipe

SATURATION = 8
"""Odds in a bin count in full up to about this, and by their logarithm beyond."""
MAX_LOG_ODDS = 60  # Keeps their exponential within float32.


class Cnn(nn.Module):
    """Maps (rows, window) base codes to (rows,) scores."""

    reads_both_strands = True

    def __init__(self, recipe: CnnRecipe) -> None:
        super().__init__()
        self.shift, self.pool, self.sparsity = recipe.shift, recipe.pool, recipe.sparsity
        self.motifs = Motifs(recipe.motifs, recipe.motif_length)
        self.dropout = nn.Dropout(recipe.dropout)
        self.mix = nn.Linear(recipe.motifs, recipe.width)
        self.blocks = nn.Sequential(*(Block(recipe.width, 2**i) for i in range(recipe.depth)))
        self.head = nn.Sequential(
            nn.Linear(recipe.width, 2 * recipe.width), nn.SiLU(), nn.Linear(2 * recipe.width, 1)
        )
        self.tilt = nn.Parameter(torch.zeros(1)) if recipe.oriented else None

    def forward(self, codes: Tensor) -> Tensor:
        length = codes.shape[1]
        if self.training and self.shift:
            shifts = torch.randint(
                -self.shift, self.shift + 1, (len(codes), 1), device=codes.device
            )
            codes = codes.gather(1, (torch.arange(length, device=codes.device) + shifts) % length)
        codes, known = self.pad(codes)
        with torch.autocast(codes.device.type, enabled=False):  # `exp` magnifies rounding.
            odds = self.motifs(codes, self.pool)
        return self.read(odds, known)

    def read(self, odds: Tensor, known: Tensor) -> Tensor:
        """The score, from the odds in each bin."""
        states = self.relate(self.embed(odds, known)) * self.weigh(known)
        with torch.autocast(odds.device.type, enabled=False):  # Scores need float32's precision.
            return self.head(states.mean(1)).squeeze(1)

    def pad(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Whole bins, padded equally on both sides, and the share of each bin that is known."""
        padding = -codes.shape[1] % self.pool
        padding += self.pool * (padding % 2)
        codes = F.pad(codes, (padding // 2,) * 2, value=UNKNOWN)
        return codes, (codes != UNKNOWN).view(len(codes), -1, self.pool, 1).float().mean(2)

    def embed(self, odds: Tensor, known: Tensor) -> Tensor:
        """Each bin's state, from its own odds."""
        return self.mix(self.dropout((SATURATION * torch.log1p(odds / SATURATION) - 1) * known))

    def relate(self, states: Tensor) -> Tensor:
        """Each bin's state in the light of its neighbours."""
        return F.silu(self.blocks(states))

    def weigh(self, known: Tensor) -> Tensor:
        """Each bin's say in the score. In a reporter, the end nearer the promoter has more."""
        if self.tilt is None:
            return known
        places = torch.linspace(-1, 1, known.shape[1], device=known.device)
        return known * (1 + self.tilt * places[:, None])

    def penalty(self) -> Tensor:
        """Added once to the loss summed over all rows, so that more data outweighs it."""
        return self.sparsity * self.motifs.shapes().norm(dim=2).sum()


class Motifs(nn.Module):
    """Position weight matrices. Summing their odds finds motifs in little data."""

    def __init__(self, count: int, length: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.05 * torch.randn(count, length, 4))
        self.sharpness = nn.Parameter(torch.full((count,), 2.0))
        self.bias = nn.Parameter(torch.zeros(count))

    def shapes(self) -> Tensor:
        """(motifs, length, 4): each matrix centred on every position, and of unit norm."""
        centred = self.weights - self.weights.mean(2, keepdim=True)
        return centred / centred.norm(dim=(1, 2), keepdim=True)

    def strands(self) -> Tensor:
        """(2 * motifs, length, 4): the matrices, then their reverse complements."""
        # Log-odds against random DNA, so an unknown base, which is all zeros, has no say.
        matrices = (2 * self.sharpness[:, None, None] * self.shapes()).log_softmax(2) + math.log(4)
        return torch.cat([matrices, matrices.flip(1, 2)])

    def odds(self, codes: Tensor) -> Tensor:
        """(bases of all rows, 2 * motifs): the odds of a match that is centred on each base."""
        length = self.weights.shape[1]
        padded = F.pad(codes, (length // 2,) * 2, value=UNKNOWN)
        one_hot = (padded[..., None] == torch.arange(4, device=codes.device)).float()
        sites = one_hot.flatten(1).unfold(1, 4 * length, 4).reshape(-1, 4 * length)
        return (sites @ self.strands().flatten(1).T).clamp_(max=MAX_LOG_ODDS).exp_()

    def forward(self, codes: Tensor, pool: int) -> Tensor:
        """(rows, bins, motifs): the mean odds of a match, over both strands of each bin."""
        odds = self.odds(codes).view(len(codes), -1, 2 * pool, len(self.weights))
        return odds.mean(2) * self.bias.exp()


class Block(nn.Module):
    """A residual convolution over five bins, which treats left and right alike."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.mix = dilation, nn.Linear(3 * width, width)

    def forward(self, states: Tensor) -> Tensor:
        bins, step = states.shape[1], self.dilation
        padded = F.pad(F.silu(states), (0, 0, 2 * step, 2 * step))
        far_left, left, centre, right, far_right = (
            padded[:, tap * step : tap * step + bins] for tap in range(5)
        )
        return states + self.mix(torch.cat([centre, left + right, far_left + far_right], dim=2))
