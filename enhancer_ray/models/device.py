"""Choosing a torch device, and how to compute fast on it."""

import gc
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Self

import torch
from torch import Tensor, nn

from enhancer_ray.errors import UsageError, quote

_WORTH_COMPILING = 1_000_000
"""Parameters. A smaller network has finished training before compiling it would."""
_WIDE = 256
"""Channels. In narrower layers, converting to bfloat16 can cost a CPU more than it saves."""
_CACHED_ROWS = 8
"""More rows of a wide network's activations would overflow a CPU's cache."""
_COMPILED_VARIANTS = 128
"""One process runs many trials. By default torch stops compiling a class after 8 variants."""


def find_device(name: str) -> torch.device:
    """`auto` is the GPU if there is one; otherwise `name` is `cpu`, `cuda` or `cuda:N`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise UsageError(f"no device {quote(name)}; use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UsageError(f"torch finds no GPU {quote(name)}; use --device cpu")
    return torch.device(name)


@dataclass(frozen=True)
class Acceleration:
    """The short cuts that a network takes. With none, it is plain eager float32."""

    bfloat16: bool = False
    compile: bool = False
    graphs: bool = False

    @classmethod
    def suited_to(cls, network: nn.Module, device: torch.device) -> Self:
        """For a classifier. On a CPU it scores in float32, so that all machines agree."""
        # Under autocast cuDNN's LSTM computes in float16, in which small gradients vanish.
        is_recurrent = any(isinstance(layer, nn.RNNBase) for layer in network.modules())
        if is_recurrent or not has_bfloat16(device):
            return cls()
        if device.type == "cpu":
            return cls(bfloat16=network.training and _is_wide(network))
        size = sum(parameter.numel() for parameter in network.parameters())
        return cls(bfloat16=True, compile=size >= _WORTH_COMPILING and _can_compile())

    @classmethod
    def suited_to_gan(cls, critic: nn.Module, device: torch.device) -> Self:
        """Compiled code cannot be differentiated twice, as the gradient penalty needs."""
        return cls(bfloat16=has_bfloat16(device) and _is_wide(critic), graphs=device.type == "cuda")

    def apply(self, network: nn.Module) -> Callable[[Tensor], Tensor]:
        """The network as a function that returns float32. Weights stay in float32."""
        forward = _compiled(network) if self.compile else network
        is_wide = _is_wide(network)

        def accelerated(inputs: Tensor) -> Tensor:
            with torch.autocast(inputs.device.type, torch.bfloat16, enabled=self.bfloat16):
                if is_wide and inputs.is_cpu and not torch.is_grad_enabled():
                    return torch.cat([forward(part) for part in inputs.split(_CACHED_ROWS)]).float()
                return forward(inputs).float()

        return accelerated

    def replayed(self, step: Callable[..., Any], device: torch.device) -> Callable[..., Any]:
        return Graphed(step, device) if self.graphs else step


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return torch.cpu._is_avx512_bf16_supported()


def _is_wide(network: nn.Module) -> bool:
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    return any(min(layer.weight.shape) >= _WIDE for layer in layers)


def _can_compile() -> bool:
    """Triton builds its launchers with a C compiler, which slim images lack."""
    compilers = [os.environ.get("CC", "gcc"), "clang"]
    return find_spec("triton") is not None and any(map(shutil.which, compilers))


def _compiled(network: nn.Module) -> Callable[[Tensor], Tensor]:
    forward = torch.compile(network, dynamic=False)

    def call(inputs: Tensor) -> Tensor:
        with torch._dynamo.config.patch(recompile_limit=_COMPILED_VARIANTS):
            return forward(inputs)

    return call


class Graphed:
    """A step that a GPU replays as one CUDA graph, in place of launching each of its kernels.

    `step` must take tensors of fixed shapes, work in place on tensors that stay where they are,
    draw no random numbers and never wait for the device. The next call overwrites its result.
    """

    WARM_UP = 3
    """Ordinary calls come first, so that optimisers and libraries have made their state."""

    def __init__(self, step: Callable[..., Any], device: torch.device) -> None:
        self.step, self.device = step, device
        self.stream = torch.cuda.Stream(device)
        self.graph = torch.cuda.CUDAGraph()
        self.calls = 0

    def __call__(self, *inputs: Tensor) -> Any:
        self.calls += 1
        with torch.cuda.device(self.device):
            if self.calls <= self.WARM_UP:
                return self._warm_up(inputs)
            if self.calls == self.WARM_UP + 1:
                self._capture(inputs)
            for fixed, given in zip(self.inputs, inputs, strict=True):
                fixed.copy_(given)
            self.graph.replay()
        return self.result

    def _warm_up(self, inputs: tuple[Tensor, ...]) -> Any:
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable")
            result = self.step(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _capture(self, inputs: tuple[Tensor, ...]) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        gc.collect()  # Freeing an earlier run's graph in the middle of a capture would abort it.
        # NCCL's watchdog thread queries events, which would abort a capture in the default mode.
        with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
            self.result = self.step(*self.inputs)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for initial weights and dropout, and put them back afterwards."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield
