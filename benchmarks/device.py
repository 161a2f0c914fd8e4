"""The fast path beside plain eager float32 PyTorch, on any device and without Ray.

python -m benchmarks.device [--device cuda] [--preset paper] [--batch 128] [--rounds 5]

The plain side is the textbook loop over the same network: batches copied from the host, torch's
default Adam, `nn.Conv1d`, and the loss read at every step. The exit status is 1 if the fast path's
logits or gradients stray from the plain ones.
"""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.cli.console import print_table
from enhancer_ray.dna import Codes
from enhancer_ray.evaluation.display import TextTable
from enhancer_ray.models.device import Acceleration, find_device, seeded
from enhancer_ray.models.neural import NeuralModel, other_strand
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.models.wgan import Convolution
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.settings.transformer import TransformerRecipe
from enhancer_ray.training.examples import Examples
from enhancer_ray.training.gan import Gan
from enhancer_ray.training.loop import Trainer
from enhancer_ray.training.worker import Worker

WINDOW = 200
FLOAT32_TOLERANCE, BFLOAT16_TOLERANCE = 0.05, 0.3
"""Of the relative error, which is about 1 for a wrong or stale result. On a GPU the plain side's
convolutions round to TF32; in bfloat16 most error is from the paper's first attention layer."""


@dataclass(frozen=True)
class Contest:
    """Two ways to do the same `amount` of work."""

    name: str
    amount: int
    unit: str
    plain: Callable[[], object]
    fast: Callable[[], object]
    acceleration: Acceleration
    error: Callable[[], float]
    """Of the fast path's result, relative to the plain one's."""


def transformer_training(recipe: TransformerRecipe, steps: int, device: torch.device) -> Contest:
    size, rows = recipe.batch_size, np.arange(steps * recipe.batch_size)
    codes, targets = _random_codes(len(rows)), np.resize([0.0, 1.0], len(rows))
    examples = Examples(codes, targets, np.ones(len(rows)), np.zeros(len(rows), np.intp))
    batches = list(zip(*(torch.tensor(a).split(size) for a in (codes, targets)), strict=True))

    def prepare(recipe: TransformerRecipe) -> tuple[nn.Module, Trainer]:
        network = _transformer(recipe, device)
        return copy.deepcopy(network), Trainer(network, recipe, examples, Worker(str(device)))

    def loss_of(network: nn.Module, codes: Tensor, targets: Tensor) -> Tensor:
        logits = network(codes.to(device))
        return F.binary_cross_entropy_with_logits(logits, targets.float().to(device))

    network, trainer = prepare(recipe)
    optimizer = torch.optim.Adam(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay
    )

    def plain() -> None:
        for batch in batches:
            _descend(optimizer, loss_of(network, *batch))

    def error() -> float:
        network, trainer = prepare(recipe.model_copy(update={"dropout": 0.0}))
        loss_of(network, *batches[0]).backward()
        first = torch.arange(size, device=device)
        trainer.step(first, torch.zeros_like(first), size)
        return _relative_error(
            *([p.grad for p in n.parameters()] for n in (trainer.network, network))
        )

    return Contest(
        "Transformer training",
        len(rows),
        "rows",
        plain,
        lambda: trainer.run_epoch(rows, np.random.default_rng(0)),
        Acceleration.suited_to(network, device),
        error,
    )


def transformer_inference(recipe: TransformerRecipe, steps: int, device: torch.device) -> Contest:
    codes, network = _random_codes(steps * recipe.batch_size), _transformer(recipe, device).eval()
    model = NeuralModel(recipe, copy.deepcopy(network))

    @torch.no_grad()
    def plain() -> Tensor:
        batches = (batch.to(device) for batch in torch.tensor(codes).split(recipe.batch_size))
        return torch.cat([((network(b) + network(other_strand(b))) / 2).cpu() for b in batches])

    return Contest(
        "Transformer inference",
        len(codes),
        "rows",
        plain,
        lambda: model.score(codes),
        model.acceleration,
        lambda: _relative_error([torch.tensor(model.score(codes))], [plain()]),
    )


def gan_steps(recipe: GanRecipe, steps: int, device: torch.device) -> Contest:
    codes = _random_codes(1000)
    gan = Gan(recipe, codes, Worker(str(device)), seed=0)
    textbook = PlainGan(gan, codes)

    def error() -> float:
        """After the timings, so that it is the captured graphs that are checked."""
        reference, (real, noise, blend) = PlainGan(gan, codes), textbook.draw()
        with torch.no_grad():
            fake = reference.generator(noise)
        gan.teach_critic.differentiate(real, fake, blend)
        gan.teach_generator.differentiate(real, noise)
        pairs = [
            (gan.teach_critic, reference.critic_loss(real, fake, blend), reference.critic),
            (gan.teach_generator, reference.generator_loss(noise), reference.generator),
        ]
        errors = []
        for descent, loss, network in pairs:
            gradients = torch.autograd.grad(loss, list(network.parameters()))
            gradients = tuple(g.mT if g.ndim == 3 else g for g in gradients)  # `Conv1d`'s layout.
            errors.append(_relative_error([descent.gradient], gradients))
        return float(np.max(errors))

    return Contest(
        "GAN training",
        steps,
        "steps",
        lambda: _repeat(textbook.step, steps),
        lambda: _repeat(gan.step, steps),
        gan.acceleration,
        error,
    )


class PlainGan:
    """WGAN-GP as Gulrajani et al. give it, on a copy of a `Gan`'s networks."""

    def __init__(self, gan: Gan, codes: Codes) -> None:
        self.recipe, self.device, self.codes = gan.recipe, gan.device, torch.tensor(codes)
        self.generator, self.critic = _with_conv1d(gan.generator), _with_conv1d(gan.critic)
        self.noise_size, self.symbols = gan.generator.noise_size, gan.generator.symbols
        self.generator_adam = torch.optim.Adam(
            self.generator.parameters(), self.recipe.learning_rate, betas=(0.5, 0.9)
        )
        self.critic_adam = torch.optim.Adam(
            self.critic.parameters(), self.recipe.critic_learning_rate, betas=(0.5, 0.9)
        )

    def draw(self) -> tuple[Tensor, Tensor, Tensor]:
        size, device = self.recipe.batch_size, self.device
        real = self.codes[torch.randint(len(self.codes), (size,))].to(device)
        noise = torch.rand(size, self.noise_size, device=device)
        return real, noise, torch.rand(size, 1, 1, device=device)

    def step(self) -> None:
        for _ in range(self.recipe.critic_steps):
            real, noise, blend = self.draw()
            with torch.no_grad():
                fake = self.generator(noise)
            _descend(self.critic_adam, self.critic_loss(real, fake, blend))
        self.critic.requires_grad_(False)
        _descend(self.generator_adam, self.generator_loss(self.draw()[1]))
        self.critic.requires_grad_(True)

    def critic_loss(self, codes: Tensor, fake: Tensor, blend: Tensor) -> Tensor:
        real = F.one_hot(codes.long(), self.symbols).float()
        between = (real + blend * (fake - real)).requires_grad_()
        (slope,) = torch.autograd.grad(self.critic(between).sum(), between, create_graph=True)
        penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
        return self.critic(fake).mean() - self.critic(real).mean() + self.recipe.penalty * penalty

    def generator_loss(self, noise: Tensor) -> Tensor:
        return -self.critic(self.generator(noise)).mean()


class _Conv1d(nn.Conv1d):
    def __init__(self, like: Convolution) -> None:
        weight = like.weight.detach().unflatten(1, (like.kernel, -1)).mT.contiguous()
        super().__init__(weight.shape[1], weight.shape[0], like.kernel, padding=like.kernel // 2)
        self.weight, self.bias = nn.Parameter(weight), like.bias

    def forward(self, states: Tensor) -> Tensor:
        return super().forward(states.mT).mT


def _with_conv1d(network: nn.Module) -> nn.Module:
    network = copy.deepcopy(network)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Convolution):
            network.set_submodule(name, _Conv1d(layer))
    return network


def _repeat(step: Callable[[], None], times: int) -> None:
    for _ in range(times):
        step()


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> float:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def _transformer(recipe: TransformerRecipe, device: torch.device) -> nn.Module:
    with seeded(0, device):
        return Transformer(recipe, WINDOW).to(device)


def _random_codes(rows: int) -> Codes:
    return np.random.default_rng(0).integers(4, size=(rows, WINDOW), dtype=np.uint8)


def _relative_error(found: Iterable, expected: Iterable) -> float:
    ours, plain = (torch.cat([t.flatten().double() for t in side]) for side in (found, expected))
    return float((ours - plain).norm() / plain.norm())


def rates(contest: Contest, device: torch.device, rounds: int) -> tuple[float, float]:
    """The plain and the fast side's median rate, over interleaved rounds after one to warm up."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return time.perf_counter() - start

    times = [(seconds(contest.plain), seconds(contest.fast)) for _ in range(1 + rounds)]
    plain, fast = (statistics.median(side) for side in zip(*times[1:], strict=True))
    return contest.amount / plain, contest.amount / fast


def contests(preset: str, batch: int | None, device: torch.device) -> Iterable[Contest]:
    is_gpu, settings = device.type == "cuda", {"preset": "paper"} if preset == "paper" else {}
    is_slow = preset == "paper" and not is_gpu  # A CPU needs half a minute for the paper's batch.
    recipe = TransformerRecipe.parse(settings, preset).sized(is_gpu)
    recipe = recipe.model_copy(
        update={"batch_size": batch or (8 if is_slow else recipe.batch_size)}
    )
    steps = 1 if is_slow else 40
    yield transformer_training(recipe, steps, device)
    yield transformer_inference(recipe, (2 if is_slow else 4) * steps, device)
    yield gan_steps(GanRecipe.parse(settings, preset), steps, device)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--preset", choices=["paper", "default"], help="by default, both")
    parser.add_argument("--batch", type=int, help="the Transformer's rows a step")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    device, rows, is_right = find_device(options.device), [], True
    torch.manual_seed(0)
    for preset in [options.preset] if options.preset else ["paper", "default"]:
        for contest in contests(preset, options.batch, device):
            plain, fast = rates(contest, device, options.rounds)
            error, is_rounded = contest.error(), contest.acceleration.bfloat16
            is_right &= error < (BFLOAT16_TOLERANCE if is_rounded else FLOAT32_TOLERANCE)
            used = ", ".join(name for name, on in asdict(contest.acceleration).items() if on)
            speeds = [
                f"{rate:,.{0 if rate >= 100 else 2}f} {contest.unit}/s" for rate in (plain, fast)
            ]
            figures = [*speeds, f"{fast / plain:.2f}x", f"{error:.1e}"]
            rows.append([f"{contest.name}, {preset}", *figures, used or "float32"])
    threads = f"CPU, {torch.get_num_threads()} threads"
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else threads
    verdict = "agrees with" if is_right else "DIFFERS from"
    caption = f"{hardware}; torch {torch.__version__}. The fast path {verdict} float32."
    print_table(TextTable(["Work", "Plain", "Fast", "Gain", "Error", "Uses"], rows, caption))
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
