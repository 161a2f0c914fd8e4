"""The training loop of every neural kind, on one worker or many."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.errors import TrainingError, UsageError
from enhancer_ray.models.device import Acceleration, seeded
from enhancer_ray.models.neural import NeuralModel, other_strand
from enhancer_ray.models.weights import follow
from enhancer_ray.settings.recipe import NeuralRecipe
from enhancer_ray.training.examples import Epoch, Examples, Learnt
from enhancer_ray.training.worker import State, Worker


def learn_network(
    build: Callable[[], nn.Module],
    recipe: NeuralRecipe,
    examples: Examples,
    worker: Worker,
    seed: int,
    task: str,
) -> Learnt:
    """Train until the first inner fold's loss stops falling, resuming `task` if it was saved."""
    device = torch.device(worker.device)
    with seeded(seed, torch.device("cpu")):
        trainer = Trainer(build().to(device), recipe, examples, worker)
    held_out = examples.inner_folds()[0]
    training, validation = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    pretraining = recipe.augment.pretrain_epochs if recipe.augment and examples.generated else 0
    generated = training[len(training) - examples.generated :]
    if pretraining:
        training = training[: -examples.generated]
    history: list[Epoch] = []
    best: State = {}
    if saved := worker.restore(task):
        trainer.load_state(saved)
        history, best = [Epoch(*epoch) for epoch in saved["history"]], saved["best"]

    def state() -> State:
        return {**trainer.state(), "history": list(map(tuple, history)), "best": best}

    while not _is_finished(history[pretraining:], recipe):
        rows = generated if len(history) < pretraining else training
        # Each epoch has its own seed, so that a resumed run repeats an unbroken one exactly.
        training_loss = trainer.run_epoch(rows, np.random.default_rng([seed, len(history)]))
        history.append(Epoch(training_loss, trainer.validate(validation)))
        if not math.isfinite(sum(history[-1])):
            raise TrainingError(f"{task}: training diverged; lower learning_rate")
        if len(history) > pretraining and _epochs_since_best(history[pretraining:]) == 0:
            best = copy.deepcopy(trainer.averaged.network.state_dict())
        is_last = _is_finished(history[pretraining:], recipe)
        total = len(history) if is_last else pretraining + recipe.epochs
        worker.report(task, len(history), total, state)

    trainer.averaged.network.load_state_dict(best)
    scores = np.full(len(held_out), np.nan)
    scores[validation] = trainer.logits(validation).cpu().numpy()
    return Learnt(trainer.averaged, scores, history)


def _epochs_since_best(history: list[Epoch]) -> int:
    return len(history) - 1 - int(np.argmin([epoch.validation_loss for epoch in history]))


def _is_finished(history: list[Epoch], recipe: NeuralRecipe) -> bool:
    if not history:
        return False
    return len(history) >= recipe.epochs or _epochs_since_best(history) >= recipe.patience


class Trainer:
    """A network, its optimiser and its moving average, with the examples on their device.

    Nothing within an epoch waits for the device.
    """

    def __init__(
        self,
        network: nn.Module,
        recipe: NeuralRecipe,
        examples: Examples,
        worker: Worker,
        acceleration: Acceleration | None = None,
    ) -> None:
        self.network, self.recipe, self.worker = network, recipe, worker
        self.device = next(network.parameters()).device
        self.averaged = NeuralModel(recipe, copy.deepcopy(network), acceleration)
        acceleration = acceleration or Acceleration.suited_to(network, self.device)
        self.forward = acceleration.apply(worker.wrap(network))
        self._penalty = getattr(network, "penalty", lambda: 0)
        self.optimizer = _optimizer(network, recipe)
        self.steps, self.is_activity = 0, examples.is_activity
        codes = torch.tensor(examples.codes, device=self.device)
        self.strands = torch.stack([codes, other_strand(codes)])
        self.targets = torch.tensor(examples.targets, dtype=torch.float32, device=self.device)
        weights = examples.weights / examples.weights.mean()
        self.weights = torch.tensor(weights, dtype=torch.float32, device=self.device)

    def run_epoch(self, rows: np.ndarray, rng: np.random.Generator) -> float:
        """One pass over `rows`, in whole batches, returning the mean loss.

        Every worker draws the same global batches and takes its own share of each.
        """
        size, workers = min(self.recipe.batch_size, len(rows)), self.worker.world_size
        if size < workers:
            raise UsageError(f"a batch of {size} rows cannot be shared by {workers} workers")
        order = rng.permutation(rows)[: len(rows) // size * size].reshape(-1, size)
        flips = rng.integers(2 if self.recipe.flip_strands else 1, size=order.shape)
        shares = np.stack([order, flips], axis=1)[..., self.worker.rank :: workers]
        total = torch.zeros((), device=self.device)
        with seeded(int(rng.integers(2**31)) + self.worker.rank, self.device):
            for share, strands in torch.tensor(shares, device=self.device):
                total += self.step(share, strands, size)
        return self.worker.reduce(total).item() / len(order)

    def step(self, rows: Tensor, strands: Tensor, batch_size: int) -> Tensor:
        """Learn from this worker's share of a batch, and return its part of the batch's loss."""
        self.optimizer.zero_grad()
        loss = self._loss(self.forward(self.strands[strands, rows]), rows) / batch_size
        # Workers' gradients are averaged, but parts of a loss add up, even for unequal shares.
        (loss * self.worker.world_size + self._penalty() / len(self.targets)).backward()
        self.optimizer.step()
        self.steps += 1
        follow(self.averaged.network, self.network, self.recipe.averaging, self.steps)
        return loss.detach()

    def logits(self, rows: np.ndarray) -> Tensor:
        """The averaged network's logits, computed in shares and the same on every worker."""
        share = slice(self.worker.rank, None, self.worker.world_size)
        logits = torch.zeros(len(rows), device=self.device)
        logits[share] = self.averaged.logits(self.strands[0, rows[share].copy()])
        return self.worker.reduce(logits)

    def validate(self, rows: np.ndarray) -> float:
        index = torch.tensor(rows, device=self.device)
        return (self._loss(self.logits(rows), index) / self.weights[index].sum()).item()

    def state(self) -> State:
        return {
            "network": self.network.state_dict(),
            "averaged": self.averaged.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "steps": self.steps,
        }

    def load_state(self, state: State) -> None:
        self.network.load_state_dict(state["network"])
        self.averaged.network.load_state_dict(state["averaged"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.steps = state["steps"]

    def _loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        if self.is_activity:
            return self.weights[rows] @ (logits - self.targets[rows]).square()
        return F.binary_cross_entropy_with_logits(
            logits, self.targets[rows], self.weights[rows], reduction="sum"
        )


def _optimizer(network: nn.Module, recipe: NeuralRecipe) -> torch.optim.Optimizer:
    learnt = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in learnt if p.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in learnt if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.Adam
    return optimizer(groups, lr=recipe.learning_rate, fused=True)
