"""The CPU kernels against the torch networks that they stand in for."""

import pytest
import torch

from enhancer_ray.dna import UNKNOWN
from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.models.cnn import Cnn
from enhancer_ray.models.device import seeded
from enhancer_ray.models.fused import fuse
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.settings.kinds import parse_recipe

WINDOW = 61
NETWORKS = {
    "cnn": Cnn,
    "transformer": lambda recipe: Transformer(recipe, WINDOW),
    "bilstm": lambda recipe: BiLstm(recipe, torch.randn(4**recipe.k, recipe.word2vec.dimensions)),
}


def build(kind, **settings):
    """With noise on every weight, so that no bias is 0 and some activations saturate."""
    network = NETWORKS[kind](parse_recipe({"kind": kind, **settings})).eval().requires_grad_(False)
    for weights in network.parameters():
        weights += 0.2 * torch.randn_like(weights)
    return network


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("cnn", {}),
        ("cnn", {"oriented": True}),
        ("cnn", {"motifs": 5, "motif_length": 9, "pool": 1, "depth": 0}),
        ("cnn", {"motifs": 9, "motif_length": 51, "pool": 5}),
        ("transformer", {}),
        ("transformer", {"width": 12, "heads": 3, "pool": 1, "expansion": 5, "head": "flatten"}),
        ("bilstm", {}),
        ("bilstm", {"width": 20, "projection": 0}),
        ("bilstm", {"width": 3, "network": "bilstm"}),
        ("bilstm", {"network": "lstm", "k": 1}),
    ],
    ids=str,
)
def test_scores_are_the_networks_in_any_batch(kind, settings):
    with seeded(0, torch.device("cpu")):
        network = build(kind, **settings)
        codes = torch.randint(4, (35, WINDOW), dtype=torch.uint8)
    codes[1, :20] = codes[2, -20:] = codes[3, 30] = UNKNOWN
    forward, expected = fuse(network), network(codes)
    assert expected.std() > 1e-3
    for batch in (1, 7, 35):
        found = torch.cat([forward(part) for part in codes.split(batch)])
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("settings", [{"norm": "post"}, {"width": 128}, {"width": 6}], ids=str)
def test_other_transformers_are_left_to_torch(settings):
    assert fuse(build("transformer", **settings)) is None
