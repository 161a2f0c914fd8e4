"""`explain` with a `cnn`, beside tangermeme's saturation mutagenesis of the same network.

pip install tangermeme==1.6.0
python -m benchmarks.mutagenesis

Times are CPU seconds on one core, the least of two rounds. tangermeme gets the network as
ordinary convolutions, which its own short cut can follow, and the better of two batch sizes.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from tangermeme.saturation_mutagenesis import saturation_mutagenesis
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

import enhancer_ray as er
from benchmarks.neural import WINDOW, seconds
from enhancer_ray.dna import BASES, Sequences
from enhancer_ray.models.cnn import SATURATION, Cnn
from enhancer_ray.models.neural import NeuralModel
from enhancer_ray.predictor.stage import Calibration, Stage
from enhancer_ray.settings.cnn import CnnRecipe

ROWS = 1000


class OneHot(nn.Module):
    """A `Cnn` of one block, as plain convolutions over (rows, 4, window)."""

    def __init__(self, network: Cnn) -> None:
        super().__init__()
        self.pool, self.head, (block,) = network.pool, network.head, network.blocks
        padded, known = network.pad(torch.zeros(1, WINDOW, dtype=torch.uint8))
        self.register_buffer("known", known.mT.contiguous())
        strands = network.motifs.strands().mT
        margin = (padded.shape[1] - WINDOW + strands.shape[2] - 1) // 2
        self.motifs = convolution(strands, network.motifs.bias.repeat(2), margin)
        merge = torch.eye(len(strands) // 2).repeat(1, 2)[..., None] / 2
        self.merge = convolution(merge, torch.zeros(len(merge)), 0)
        self.mix = convolution(network.mix.weight[..., None], network.mix.bias, 0)
        centre, near, far = block.mix.weight.chunk(3, dim=1)
        self.block = convolution(torch.stack([far, near, centre, near, far], 2), block.mix.bias, 2)

    def forward(self, bases: Tensor) -> Tensor:
        odds = self.merge(F.avg_pool1d(self.motifs(bases).exp(), self.pool))
        states = self.mix((SATURATION * torch.log1p(odds / SATURATION) - 1) * self.known)
        return self.head((F.silu(states + self.block(F.silu(states))) * self.known).mean(2))


def convolution(weights: Tensor, biases: Tensor, padding: int) -> nn.Conv1d:
    outputs, inputs, length = weights.shape
    layer = nn.Conv1d(inputs, outputs, length, padding=padding)
    layer.load_state_dict({"weight": weights, "bias": biases})
    return layer


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    threadpool_limits(1)
    codes = torch.randint(4, (ROWS, WINDOW), dtype=torch.uint8)
    texts, bases = Sequences.from_matrix(codes.numpy()).decode(), F.one_hot(codes.long()).mT
    model = NeuralModel(CnnRecipe(), Cnn(CnnRecipe()))
    stage, network = Stage(model, Calibration(slope=1, intercept=0)), OneHot(model.network).eval()
    ours = partial(er.explain, texts, replace(er.load(), stages={"activity": stage}), threads=1)
    theirs = partial(saturation_mutagenesis, network, bases, raw_outputs=True, device="cpu")

    before, after = theirs(batch_size=600)
    effects = (after[..., 0] - before[..., None]).mT.reshape(-1, 4).numpy()
    error = np.abs(ours()[list(BASES)].to_numpy() - effects).max()
    own, *others = seconds(ours, *(partial(theirs, batch_size=n) for n in (150, 600)), rounds=2)
    rate, peer = ROWS / own, ROWS / min(others)
    print(f"Sequences of {WINDOW} bases a second: ours {rate:.0f}, tangermeme {peer:.0f}.")
    print(f"That is {rate / peer:.1f} times as fast. The effects differ by at most {error:.0e}.")


if __name__ == "__main__":
    main()
