"""A network's weights: to and from plain arrays, and their moving average."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor, nn

from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.device import find_device, seeded

Network = TypeVar("Network", bound=nn.Module)


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def with_weights(build: Callable[[], Network], arrays: Arrays, device: str) -> Network:
    with seeded(0, torch.device("cpu")):  # Building must leave the caller's random state alone.
        network = build()
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError:
        raise ValueError("its weights do not fit its settings") from None
    return network.to(find_device(device))


@torch.no_grad()
def follow(average: nn.Module, network: nn.Module, decay: float, steps: int) -> None:
    """Move `average` towards `network`: quickly at first, so that it forgets where it began."""
    averages: list[Tensor] = list(average.parameters())
    torch._foreach_lerp_(averages, list(network.parameters()), max(1 - decay, 3 / (steps + 2)))
