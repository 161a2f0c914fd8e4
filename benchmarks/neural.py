"""Each neural kind's scoring on one core, beside the same network in plain eager float32 torch.

python -m benchmarks.neural

Times are CPU seconds, the least of five rounds. Plain torch gets the best of several batch sizes.
The share of peak counts the multiplications of the plain network, against the fastest large
float32 matrix product that torch has. Look-ups replace many of those of `cnn` and `bilstm`.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from threadpoolctl import threadpool_limits
from torch.utils.flop_counter import FlopCounterMode

from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.models.cnn import Cnn
from enhancer_ray.models.neural import NeuralModel, other_strand
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.settings.kinds import parse_recipe

WINDOW = 200
NETWORKS = {
    "cnn": Cnn,
    "transformer": lambda recipe: Transformer(recipe, WINDOW),
    "bilstm": lambda recipe: BiLstm(recipe, torch.randn(4**recipe.k, recipe.word2vec.dimensions)),
}
ROWS = {"cpu": 4096, "gpu": 512, "paper": 8}
"""By preset."""


def seconds(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """The least for each. They take turns, so that a slow spell of the machine hits all alike."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return np.min([list(map(once, works)) for _ in range(rounds)], axis=0).tolist()


def plain(network: torch.nn.Module, codes: torch.Tensor, batch: int) -> torch.Tensor:
    is_symmetric = getattr(network, "reads_both_strands", False)
    strands = [codes] if is_symmetric else [codes, other_strand(codes)]
    scores = [network(part) for part in torch.cat(strands).split(batch)]
    return torch.cat(scores).view(len(strands), -1).mean(0)


def operations(network: torch.nn.Module, codes: torch.Tensor) -> float:
    """For a row. The counter sees neither oneDNN's LSTM nor fused attention, so both are off."""
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH),
        FlopCounterMode(display=False) as counter,
    ):
        plain(network, codes, 2 * len(codes))
    return counter.get_total_flops() / len(codes)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    threadpool_limits(1)
    np.empty(1 << 24, np.uint8)  # As in `spread`: glibc then keeps freed memory for reuse.
    square = torch.randn(1024, 1024)
    forms = [square, square.to_mkldnn()] if torch.backends.mkldnn.is_available() else [square]
    peak = 2 * len(square) ** 3 / min(seconds(*(partial(F.linear, form, form) for form in forms)))
    print(f"Sequences of {WINDOW} bases a second. Peak: {peak / 1e9:.0f} GFLOP/s")
    print(f"{'':<20}{'ours':>10}{'plain':>10}{'ratio':>8}{'of peak':>9}{'differs by':>12}")
    for kind, build in NETWORKS.items():
        for preset in parse_recipe({"kind": kind}).presets:
            recipe, rows = parse_recipe({"kind": kind, "preset": preset}), ROWS[preset]
            model = NeuralModel(recipe, build(recipe))
            codes = torch.randint(4, (rows, WINDOW), dtype=torch.uint8)
            error = abs(model.score(codes.numpy()) - plain(model.network, codes, 64).numpy()).max()
            plains = [partial(plain, model.network, codes, n) for n in (8, 32, 128) if n <= rows]
            own, *others = seconds(partial(model.score, codes.numpy()), *plains)
            ours, theirs = rows / own, rows / min(others)
            share = ours * operations(model.network, codes[:8]) / peak
            print(
                f"{kind + ', ' + preset:<20}{ours:>10,.0f}{theirs:>10,.0f}{ours / theirs:>7.1f}x"
                f"{share:>9.0%}{error:>12.0e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
