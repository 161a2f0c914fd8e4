import pytest
import torch
from torch import nn

from enhancer_ray.dna import UNKNOWN
from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.models.device import seeded
from enhancer_ray.models.neural import tokenize
from enhancer_ray.settings.bilstm import BiLstmRecipe

NETWORKS = ["lstm", "bilstm", "attention"]


def build(network, projection=4):
    recipe = BiLstmRecipe(network=network, width=6, projection=projection)
    with seeded(0, torch.device("cpu")):
        return BiLstm(recipe, torch.randn(64, 200)).eval(), torch.randint(4, (3, 30))


@pytest.mark.parametrize("network", NETWORKS)
def test_equals_torchs_own_two_way_lstm(network):
    model, codes = build(network, projection=0)
    lstm = nn.LSTM(200, 6, batch_first=True, bidirectional=True)
    backwards = (model.backwards or model.forwards).state_dict()
    reverse = {f"{name}_reverse": weights for name, weights in backwards.items()}
    lstm.load_state_dict(model.forwards.state_dict() | reverse)
    states, (finals, _) = lstm(model.vectors[tokenize(codes, 3)])
    summary = finals[0] if network == "lstm" else finals.sum(dim=0)
    if network == "attention":
        states = states[..., :6] + states[..., 6:]
        summary = (model.attention(states.tanh()).softmax(dim=1) * states).sum(dim=1).tanh()
    torch.testing.assert_close(model(codes), model.head(summary).squeeze(1))


@pytest.mark.parametrize("network", NETWORKS)
def test_unknown_bases_are_skipped(network):
    model, codes = build(network)
    blank = torch.full((3, 7), UNKNOWN)
    torch.testing.assert_close(model(torch.cat([blank, codes, blank], 1)), model(codes))
    short, long = (torch.cat([codes, gap, codes], 1) for gap in (blank[:, :1], blank))
    torch.testing.assert_close(model(long), model(short))
    assert model(blank).isfinite().all()
