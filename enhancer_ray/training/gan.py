"""Training a WGAN-GP on the sequences of one class, on one worker or many."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from enhancer_ray.datasets.composition import TOLERANCES, Composition
from enhancer_ray.dna import UNKNOWN, Codes
from enhancer_ray.errors import DataError, TrainingError, UsageError
from enhancer_ray.models.device import Acceleration, seeded
from enhancer_ray.models.generator import SequenceGenerator
from enhancer_ray.models.weights import follow
from enhancer_ray.models.wgan import build_critic, build_generator, one_hot
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.training.worker import State, Worker

_CHECKED_ROWS = 1000
_CHECK_SEED = 2**32
"""Keeps the rows that choose a check apart from those whose fidelity is later reported."""


def train_generator(
    recipe: GanRecipe, codes: Codes, worker: Worker, seed: int, task: str
) -> SequenceGenerator:
    """Train on (rows, window) `codes`, resuming `task` if it was saved.

    The check whose samples are most like `codes` is kept. No other rows have a say.
    """
    codes = codes[(codes != UNKNOWN).any(axis=1)]
    if not len(codes):
        raise DataError(f"{task}: there are no sequences to learn from")
    gan, real = Gan(recipe, codes, worker, seed), Composition.of(codes)
    least_misfit = math.inf
    best: State = {}
    if saved := worker.restore(task):
        gan.load_state(saved)
        least_misfit, best = saved["misfit"], saved["best"]

    def state() -> State:
        return {**gan.state(), "misfit": least_misfit, "best": best}

    def is_finished() -> bool:
        return gan.steps >= recipe.steps or least_misfit < recipe.good_enough

    while not is_finished():
        # Each stretch has its own seed, so that a resumed run repeats an unbroken one exactly.
        gan.random.manual_seed(int(np.random.default_rng([seed, gan.steps]).integers(2**63)))
        for _ in range(min(recipe.check_every, recipe.steps - gan.steps)):
            gan.step()
        if not all(weights.isfinite().all() for weights in gan.generator.parameters()):
            raise TrainingError(f"{task}: training diverged; lower the learning rates")
        if gan.steps > recipe.burn_in * recipe.steps:
            misfit = _misfit(gan.averaged, real, worker, seed)
            if misfit < least_misfit:
                least_misfit, best = misfit, copy.deepcopy(gan.averaged.network.state_dict())
        worker.report(task, gan.steps, gan.steps if is_finished() else recipe.steps, state)

    gan.averaged.network.load_state_dict(best)
    return gan.averaged


def _misfit(generator: SequenceGenerator, real: Composition, worker: Worker, seed: int) -> float:
    """How unlike `real` a sample is. Rank 0 decides, so that all ranks keep the same check."""
    misfit = 0.0
    if worker.rank == 0:
        sample = Composition.of(generator.sample(_CHECKED_ROWS, seed + _CHECK_SEED))
        if generator.recipe.keep_by == "bases":
            misfit = np.abs(sample.bases - real.bases).sum() / TOLERANCES.bases
        else:
            misfit = sample.gaps_from(real).misfit()
    return worker.reduce(torch.tensor(misfit, dtype=torch.float32, device=generator.device)).item()


class Gan:
    """A generator, its moving average and its critic, with the real rows on their device.

    Every worker draws the same global batches and noise, and takes its own share of the rows.
    Nothing in a step waits for the device.
    """

    def __init__(
        self,
        recipe: GanRecipe,
        codes: Codes,
        worker: Worker,
        seed: int,
        acceleration: Acceleration | None = None,
    ) -> None:
        if recipe.batch_size < worker.world_size:
            raise UsageError(
                f"a batch of {recipe.batch_size} rows cannot be shared by {worker.world_size} "
                "workers; raise batch_size or use fewer workers"
            )
        self.recipe, self.worker, self.device = recipe, worker, torch.device(worker.device)
        window = codes.shape[1]
        with seeded(seed, torch.device("cpu")):
            self.generator = build_generator(recipe, window).to(self.device)
            self.critic = build_critic(recipe, window).to(self.device)
        self.generator.start_from(codes)
        self.averaged = SequenceGenerator(recipe, window, copy.deepcopy(self.generator))
        self.codes = torch.tensor(codes, device=self.device)
        self.random = torch.Generator(self.device).manual_seed(seed)
        self.steps = 0
        self.acceleration = fast = acceleration or Acceleration.suited_to_gan(
            self.critic, self.device
        )
        self.generate, self.judge = fast.apply(self.generator), fast.apply(self.critic)
        self.forge = fast.replayed(torch.no_grad()(self.generate), self.device)
        self.teach_critic = Descent(
            self.critic, self.critic_loss, recipe.critic_learning_rate, worker, fast
        )
        self.teach_generator = Descent(
            self.generator, self.generator_loss, recipe.learning_rate, worker, fast
        )

    def step(self) -> None:
        """Update the critic `critic_steps` times, then the generator and its average once."""
        shape = (self.recipe.critic_steps + 1, self.recipe.batch_size)
        share = slice(self.worker.rank, None, self.worker.world_size)
        source: dict[str, Any] = {"generator": self.random, "device": self.device}
        real = self.codes[torch.randint(len(self.codes), shape, **source)[:, share]]
        noise = torch.rand(*shape, self.generator.noise_size, **source)[:, share]
        blends = torch.rand(*shape, 1, 1, **source)[:, share]
        # The generator stands still while the critic learns, so one pass makes all their rows.
        fakes = self.forge(noise[:-1].flatten(0, 1)).unflatten(0, (self.recipe.critic_steps, -1))
        for batch in zip(real[:-1], fakes, blends[:-1], strict=True):
            self.teach_critic(*batch)
        self.teach_generator(real[-1], noise[-1])
        self.steps += 1
        follow(self.averaged.network, self.generator, self.recipe.averaging, self.steps)

    def critic_loss(self, codes: Tensor, fake: Tensor, blend: Tensor) -> Tensor:
        """This worker's part of the batch's loss."""
        real, fake = one_hot(codes, self.generator.symbols), _with_gaps_of(codes, fake)
        between = torch.lerp(real, fake, blend).requires_grad_()
        (slope,) = torch.autograd.grad(self.judge(between).sum(), between, create_graph=True)
        penalty = (torch.linalg.vector_norm(slope, dim=(1, 2)) - 1).square()
        real_score, fake_score = self.judge(torch.cat([real, fake])).chunk(2)
        losses = fake_score - real_score + self.recipe.penalty * penalty
        return losses.sum() / self.recipe.batch_size

    def generator_loss(self, codes: Tensor, noise: Tensor) -> Tensor:
        fake = _with_gaps_of(codes, self.generate(noise))
        return -self.judge(fake).sum() / self.recipe.batch_size

    def state(self) -> State:
        return {
            "generator": self.teach_generator.state(),
            "critic": self.teach_critic.state(),
            "averaged": self.averaged.network.state_dict(),
            "steps": self.steps,
        }

    def load_state(self, state: State) -> None:
        self.teach_generator.load_state(state["generator"])
        self.teach_critic.load_state(state["critic"])
        self.averaged.network.load_state_dict(state["averaged"])
        self.steps = state["steps"]


class Descent:
    """Steps of Adam on one network, down a loss that is the sum of the workers' parts.

    The gradient is summed by hand in one flat tensor. `DistributedDataParallel` can be silently
    wrong for a loss with several passes, and this leaves all communication outside CUDA graphs.
    """

    def __init__(
        self,
        network: nn.Module,
        loss: Callable[..., Tensor],
        rate: float,
        worker: Worker,
        acceleration: Acceleration,
    ) -> None:
        self.network, self.loss, self.worker = network, loss, worker
        self.weights = list(network.parameters())
        device, sizes = self.weights[0].device, [weight.numel() for weight in self.weights]
        self.gradient = torch.zeros(sum(sizes), device=device)
        for weight, part in zip(self.weights, self.gradient.split(sizes), strict=True):
            weight.grad = part.view_as(weight)
        self.optimizer = torch.optim.Adam(
            self.weights, rate, betas=(0.5, 0.9), fused=True, capturable=device.type == "cuda"
        )
        self.differentiate = acceleration.replayed(self._differentiate, device)
        self.update = acceleration.replayed(self.optimizer.step, device)

    def __call__(self, *batch: Tensor) -> None:
        self.differentiate(*batch)
        self.worker.reduce(self.gradient)
        self.update()

    def _differentiate(self, *batch: Tensor) -> None:
        parts = torch.autograd.grad(self.loss(*batch), self.weights)
        torch.cat([part.flatten() for part in parts], out=self.gradient)

    def state(self) -> State:
        return {"network": self.network.state_dict(), "adam": self.optimizer.state_dict()["state"]}

    def load_state(self, state: State) -> None:
        self.network.load_state_dict(state["network"])
        # The options stay this optimiser's own, since the state may be from another device.
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": state["adam"]})


def _with_gaps_of(codes: Tensor, fake: Tensor) -> Tensor:
    """Blank `fake` where real rows have unknown bases, so that they give the critic no clue."""
    return torch.where((codes == UNKNOWN)[..., None], one_hot(codes, fake.shape[2]), fake)
