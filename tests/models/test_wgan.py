import numpy as np
import pytest
import torch

import enhancer_ray as er
from enhancer_ray.datasets.composition import kmer_shares
from enhancer_ray.datasets.labels import Label
from enhancer_ray.io.model_file import Stored, write_stored
from enhancer_ray.models import generator as sampling
from enhancer_ray.models.generator import SequenceGenerator
from enhancer_ray.models.wgan import build_critic, build_generator
from enhancer_ray.settings.gan import GanRecipe


@pytest.fixture(params=[{}, {"preset": "paper", "width": 4}], ids=["markov", "residual"])
def generator(request, simulated):
    recipe = GanRecipe(**request.param)
    network = build_generator(recipe, 57)
    network.start_from(simulated.sequences.windows(60).codes)
    return SequenceGenerator(recipe, 57, network)


@pytest.mark.parametrize("width", [128, 256, 512])
def test_the_papers_networks_have_the_papers_layers(width):
    recipe, block = GanRecipe(preset="paper", width=width), 2 * (5 * width * width + width)
    with torch.device("meta"):
        networks = build_generator(recipe, 200), build_critic(recipe, 200)
    assert [sum(p.numel() for p in network.parameters()) for network in networks] == [
        129 * 200 * width + block + 5 * width + 5,
        6 * width + block + 200 * width + 1,
    ]


def test_an_unsteered_chain_draws_the_words_that_it_counted_from_the_first_base_on():
    codes = np.tile(np.array([0, 0, 1, 3, 2, 2, 3], np.uint8), (300, 10))
    recipe = GanRecipe(order=3)
    network = build_generator(recipe, 35)
    network.start_from(codes)
    for weights in network.steer.parameters():
        torch.nn.init.zeros_(weights)
    sample = SequenceGenerator(recipe, 35, network).sample(3000, 0)
    for part in (sample, sample[:, :4]):
        np.testing.assert_allclose(kmer_shares(part, 4), kmer_shares(codes, 4), atol=0.02)


def test_noise_at_its_extremes_gives_finite_values(generator):
    noise = torch.tensor([[0.0], [1 - 2**-24]]).expand(-1, generator.network.noise_size)
    torch.testing.assert_close(generator.network(noise).sum(dim=2), torch.ones(2, 57))


def test_a_sample_depends_on_the_seed_alone(generator, monkeypatch):
    sample = generator.sample(30, 1)
    assert not np.array_equal(sample, generator.sample(30, 2))
    assert generator.sample(0, 1).shape == (0, 57)
    monkeypatch.setattr(sampling, "_BATCH_VALUES", 57 * 16 * 7)
    np.testing.assert_array_equal(generator.sample(20, 1), sample[:20])


def test_saving_and_loading_changes_nothing(generator, tmp_path):
    generator.label = Label.NON_ENHANCER
    generator.save(tmp_path / "g")
    loaded = SequenceGenerator.load(tmp_path / "g", "cpu")
    assert (loaded.recipe, loaded.label) == (generator.recipe, Label.NON_ENHANCER)
    np.testing.assert_array_equal(loaded.sample(20, 3), generator.sample(20, 3))


@pytest.mark.parametrize("fault", [{"window": 10**9}, {"settings": {"width": 7}}, {"label": 3}])
def test_a_damaged_file_is_blamed(generator, fault, tmp_path):
    metadata = {"window": 57, "settings": generator.recipe.model_dump(), "label": ""} | fault
    write_stored(tmp_path / "g", "generator", Stored(metadata, generator.arrays()))
    with pytest.raises(er.DataError, match="not a whole generator file"):
        SequenceGenerator.load(tmp_path / "g", "cpu")
