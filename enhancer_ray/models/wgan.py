"""The generators and critics of the WGAN-GP.

A generator is a pure function from (rows, noise_size) uniform noise to (rows, window, symbols)
values, and a critic maps those to (rows,) scores. Neither mixes rows or draws random numbers, so
workers can split a batch, and a CUDA graph can replay a step.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.datasets.composition import count_kmers
from enhancer_ray.dna import Codes
from enhancer_ray.settings.gan import GanRecipe


class Generator(nn.Module):
    noise_size: int
    symbols: int

    def start_from(self, codes: Codes) -> None:
        """Set whatever is counted from the training rows, and not learnt."""


class Convolution(nn.Linear):
    """A convolution along (rows, length, channels) that keeps the length.

    It is one matrix product, because the gradient penalty differentiates the critic twice and
    torch's second derivative of `conv1d` is slow.
    """

    def __init__(self, channels: int, outputs: int, kernel: int) -> None:
        super().__init__(channels * kernel, outputs)
        self.kernel = kernel

    def forward(self, states: Tensor) -> Tensor:
        length, margin = states.shape[1], self.kernel // 2
        padded = F.pad(states, (0, 0, margin, margin))
        shifted = [padded[:, start : start + length] for start in range(self.kernel)]
        return super().forward(torch.cat(shifted, dim=2))


class MarkovGenerator(Generator):
    """A Markov chain, counted from the training rows, whose odds a network steers.

    Drawing each base given the last few gets short words right, CpG above all. The network adds
    what a chain lacks: sequences, and stretches of one sequence, that differ from each other.
    """

    symbols = 4
    STRETCH = 10
    """Bases that share one adjustment of the odds."""
    CODE = 4
    """Normal values for the whole sequence, and as many again for each stretch."""
    PRIOR = 20
    """Pseudocounts that pull a context's odds towards those of the next shorter context."""

    log_odds: Tensor
    first_contexts: Tensor

    def __init__(self, recipe: GanRecipe, window: int) -> None:
        super().__init__()
        self.order, self.window = recipe.order, window
        self.sizes = [1, self.CODE, self.CODE * math.ceil(window / self.STRETCH), 4 * window]
        self.noise_size = sum(self.sizes)
        self.whole = nn.Linear(self.CODE, recipe.width)
        self.local = Convolution(self.CODE, recipe.width, 5)
        self.steer = nn.Linear(recipe.width, 4 + 4 * 4)
        self.register_buffer("log_odds", torch.zeros(4**self.order, 4))
        self.register_buffer("first_contexts", torch.zeros(4**self.order))

    def start_from(self, codes: Codes) -> None:
        odds, contexts = np.full((1, 4), 0.25), np.ones(1)
        for k in range(1, self.order + 2):
            if k > 1:
                contexts, odds = (contexts[:, None] * odds).ravel(), np.tile(odds, (4, 1))
            counts = count_kmers(codes, k).reshape(-1, 4) + self.PRIOR * odds
            odds = counts / counts.sum(axis=1, keepdims=True)
        self.log_odds.copy_(torch.tensor(np.log(odds)))
        self.first_contexts.copy_(torch.tensor(contexts.cumsum()))

    def forward(self, noise: Tensor) -> Tensor:
        first, whole, local, choices = noise.split(self.sizes, dim=1)
        states = self.local(_normal(local).unflatten(1, (-1, self.CODE)))
        states = F.leaky_relu(states + self.whole(_normal(whole))[:, None], 0.2)
        # One shift for each base, and one for each base given the base before it.
        shifts = self.steer(states).float().unflatten(2, (5, 4))
        shifts = 0.3 * (shifts[:, :, :1] + shifts[:, :, 1:])
        shifts = shifts.repeat_interleave(self.STRETCH, dim=1)[:, : self.window]
        gumbel = _gumbel(choices).unflatten(1, (-1, 1, 4))
        contexts = self._walk(first[:, 0], shifts.detach() + gumbel)
        before, after = contexts[:, :-1], contexts[:, 1:]
        previous = (before % 4)[:, :, None, None].expand(-1, -1, 1, 4)
        odds = (self.log_odds[before] + shifts.gather(2, previous).squeeze(2)).softmax(dim=2)
        # The critic sees real bases, and its gradient passes straight through to their odds.
        return one_hot(after % 4, 4) + (odds - odds.detach())

    def _walk(self, first: Tensor, shifts: Tensor) -> Tensor:
        """Each row's context before its first base and after every base: (rows, window + 1)."""
        context = torch.searchsorted(self.first_contexts[:-1], first.contiguous())
        log_odds, base, contexts = self.log_odds, context % 4, [context]
        rows = 4 * torch.arange(len(context), device=context.device)
        last_bases = torch.full_like(context, len(log_odds) - 1)
        for shift in shifts.transpose(0, 1).flatten(1, 2).contiguous():
            odds = log_odds.index_select(0, context).add_(shift.index_select(0, rows + base))
            base = odds.argmax(dim=1)
            context = base.add(context, alpha=4).bitwise_and_(last_bases)
            contexts.append(context)
        return torch.stack(contexts, dim=1)


class PooledCritic(nn.Module):
    """Counts short patterns wherever they lie, then judges the counts together."""

    def __init__(self, recipe: GanRecipe) -> None:
        super().__init__()
        self.patterns = Convolution(4, recipe.width, 5)
        self.judge = nn.Sequential(
            nn.Linear(recipe.width + 4, 4 * recipe.width),
            nn.LeakyReLU(0.2),
            nn.Linear(4 * recipe.width, 1),
        )

    def forward(self, bases: Tensor) -> Tensor:
        bases = bases - 0.25
        counts = torch.cat([self.patterns(bases).relu().sum(1), bases.sum(1)], dim=1)
        return self.judge(counts / math.sqrt(bases.shape[1])).squeeze(1)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width, 5), Convolution(width, width, 5)

    def forward(self, states: Tensor) -> Tensor:
        # The paper's first ReLU works in place, so its skip path is rectified too.
        states = states.relu()
        return states + 0.3 * self.second(self.first(states).relu())


class ResidualGenerator(Generator):
    """The paper's generator: a soft choice among A, C, G, T and padding at each position."""

    symbols = 5
    CODE = 128
    TEMPERATURE = 0.5

    def __init__(self, recipe: GanRecipe, window: int) -> None:
        super().__init__()
        self.noise_size = self.CODE + self.symbols * window
        self.layers = nn.Sequential(
            nn.Linear(self.CODE, window * recipe.width),
            nn.Unflatten(1, (window, recipe.width)),
            Residual(recipe.width),
            nn.Linear(recipe.width, self.symbols),
        )

    def forward(self, noise: Tensor) -> Tensor:
        logits = self.layers(_normal(noise[:, : self.CODE]))
        gumbel = _gumbel(noise[:, self.CODE :]).unflatten(1, (-1, self.symbols))
        return ((logits + gumbel) / self.TEMPERATURE).softmax(dim=2)


class ResidualCritic(nn.Sequential):
    """The paper's critic."""

    def __init__(self, recipe: GanRecipe, window: int) -> None:
        super().__init__(
            nn.Linear(ResidualGenerator.symbols, recipe.width),
            Residual(recipe.width),
            nn.Flatten(),
            nn.Linear(window * recipe.width, 1),
            nn.Flatten(0),
        )


def build_generator(recipe: GanRecipe, window: int) -> Generator:
    return (MarkovGenerator if recipe.network == "markov" else ResidualGenerator)(recipe, window)


def build_critic(recipe: GanRecipe, window: int) -> nn.Module:
    return PooledCritic(recipe) if recipe.network == "markov" else ResidualCritic(recipe, window)


def one_hot(codes: Tensor, symbols: int) -> Tensor:
    """With four symbols an unknown base is all zeros; with five it is the fifth."""
    return (codes[..., None] == torch.arange(symbols, device=codes.device)).float()


def _normal(uniform: Tensor) -> Tensor:
    return math.sqrt(2) * torch.erfinv(2 * uniform.clamp(min=1e-7) - 1)


def _gumbel(uniform: Tensor) -> Tensor:
    return -(-uniform.clamp(min=1e-10).log()).log()
