"""`explain` with a `cnn`, beside tangermeme's saturation mutagenesis of the same network.

pip install tangermeme==1.6.0
python -m benchmarks.mutagenesis

Times are CPU seconds on one core, the least of three rounds. tangermeme gets the network as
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
from enhancer_ray.models.cnn import Cnn
from enhancer_ray.models.neural import NeuralModel
from enhancer_ray.predictor.stage import Calibration, Stage
from enhancer_ray.settings.cnn import CnnRecipe

ROWS = 1000


class OneHot(nn.Module):
    """A `Cnn` that reads (rows, 4, window)."""

    def __init__(self, network: Cnn) -> None:
        super().__init__()
        self.network, strands = network, network.motifs.strands().transpose(1, 2)
        padded, self.known = network.pad(torch.zeros(1, WINDOW, dtype=torch.uint8))
        filters, _, length = strands.shape
        margin = (padded.shape[1] - WINDOW + length - 1) // 2
        self.motifs = nn.Conv1d(4, filters, length, padding=margin, bias=False)
        self.motifs.weight.data = strands.contiguous()

    def forward(self, bases: Tensor) -> Tensor:
        forward, back = F.avg_pool1d(self.motifs(bases).exp(), self.network.pool).chunk(2, dim=1)
        odds = (forward + back).transpose(1, 2) * (self.network.motifs.bias.exp() / 2)
        return self.network.read(odds, self.known)[:, None]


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
    own, *others = seconds(ours, *(partial(theirs, batch_size=n) for n in (150, 600)), rounds=3)
    rate, peer = ROWS / own, ROWS / min(others)
    print(f"Sequences of {WINDOW} bases a second: ours {rate:.0f}, tangermeme {peer:.0f}.")
    print(f"That is {rate / peer:.1f} times as fast. The effects differ by at most {error:.0e}.")


if __name__ == "__main__":
    main()
