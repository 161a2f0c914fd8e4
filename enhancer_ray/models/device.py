"""Choosing a torch device, and how to compute fast on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn

from enhancer_ray.errors import UsageError, quote

_WORTH_COMPILING = 1_000_000
"""Parameters. A smaller network has finished training before compiling it would."""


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

    @classmethod
    def suited_to(cls, network: nn.Module, device: torch.device) -> Self:
        # Before Ampere, bfloat16 is emulated and the compiler's kernels are unsupported.
        if device.type != "cuda" or torch.cuda.get_device_capability(device) < (8, 0):
            return cls()
        size = sum(parameter.numel() for parameter in network.parameters())
        return cls(bfloat16=True, compile=size >= _WORTH_COMPILING)

    def apply(self, network: nn.Module) -> Callable[[Tensor], Tensor]:
        """The network as a function that returns float32. Weights stay in float32."""
        forward = torch.compile(network, dynamic=False) if self.compile else network

        def accelerated(codes: Tensor) -> Tensor:
            with torch.autocast(codes.device.type, torch.bfloat16, enabled=self.bfloat16):
                return forward(codes).float()

        return accelerated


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
        with torch.cuda.stream(self.stream):
            result = self.step(*inputs)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _capture(self, inputs: tuple[Tensor, ...]) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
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
