"""Choosing a torch device, and how to compute fast on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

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
