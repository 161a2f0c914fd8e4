"""An LSTM over fixed word2vec vectors of k-mers: one-way, two-way, or two-way with attention."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from enhancer_ray.models.neural import tokenize
from enhancer_ray.settings.bilstm import BiLstmRecipe


class BiLstm(nn.Module):
    """Maps (rows, window) base codes to (rows,) logits.

    K-mers with an unknown base are moved behind the others, where no state that is read sees them.
    """

    vectors: Tensor

    def __init__(self, recipe: BiLstmRecipe, vectors: Tensor | None = None) -> None:
        super().__init__()
        self.k, width, inputs = recipe.k, recipe.width, recipe.word2vec.dimensions
        self.register_buffer(
            "vectors", torch.zeros(4**self.k, inputs) if vectors is None else vectors
        )
        size = recipe.projection or inputs
        self.project = nn.Linear(inputs, size, bias=False) if recipe.projection else nn.Identity()
        self.forwards = nn.LSTM(size, width, batch_first=True)
        two_way, attends = recipe.network != "lstm", recipe.network == "attention"
        self.backwards = nn.LSTM(size, width, batch_first=True) if two_way else None
        self.attention = nn.Linear(width, 1, bias=False) if attends else None
        self.dropout = nn.Dropout(recipe.dropout)
        self.head = nn.Linear(width, 1)

    def forward(self, codes: Tensor) -> Tensor:
        kmers = tokenize(codes, self.k)
        blank, order = (kmers == 4**self.k).byte().sort(dim=1, stable=True)
        kmers = kmers.gather(1, order)
        count = (blank == 0).sum(dim=1, keepdim=True)
        # For each place, its opposite among the row's known k-mers; the first place's is the last.
        mirror = (count - 1 - torch.arange(kmers.shape[1], device=codes.device)).clamp(min=0)
        table = F.pad(self.project(self.vectors), (0, 0, 0, 1))

        states = _run(self.forwards, table, kmers)
        if self.attention is None:
            if self.backwards is not None:
                states = states + _run(self.backwards, table, kmers.gather(1, mirror))
            summary = _at(states, mirror[:, :1]).squeeze(1)
        else:
            assert self.backwards is not None
            states = states + _at(_run(self.backwards, table, kmers.gather(1, mirror)), mirror)
            # The attention of Zhou et al. 2016, which the paper cites.
            scores = self.attention(states.tanh()).masked_fill(blank[..., None] == 1, -1e4)
            summary = (scores.softmax(dim=1) * states).sum(dim=1).tanh()
        with torch.autocast(codes.device.type, enabled=False):  # Logits need float32's precision.
            return self.head(self.dropout(summary.float())).squeeze(1)


def _run(lstm: nn.LSTM, table: Tensor, kmers: Tensor) -> Tensor:
    lstm.flatten_parameters()  # A copied network's weights lie apart, and cuDNN wants one block.
    return lstm(F.embedding(kmers, table))[0]


def _at(states: Tensor, places: Tensor) -> Tensor:
    return states.gather(1, places[..., None].expand(-1, -1, states.shape[2]))
