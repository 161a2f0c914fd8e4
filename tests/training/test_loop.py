import numpy as np
import pytest
import torch

from enhancer_ray import TrainingError
from enhancer_ray.dna import Sequences, kmers
from enhancer_ray.models.neural import tokenize
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.training.fit import fit
from enhancer_ray.training.worker import Worker

SMALL = {"kind": "transformer", "width": 8, "depth": 1, "epochs": 4}


def same_weights(first, second):
    first, second = first.stage.model.arrays(), second.stage.model.arrays()
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_an_interrupted_fit_resumes_to_the_same_model(simulated, tmp_path):
    recipe, epochs = parse_recipe(SMALL), []

    def interrupt_once(task, done, total):
        epochs.append(done)
        if epochs == [1, 2]:
            raise KeyboardInterrupt

    worker = Worker(checkpoints=tmp_path, checkpoint_seconds=0, progress=interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        fit(recipe, simulated, "enhancer", worker)
    resumed = fit(recipe, simulated, "enhancer", worker)
    assert epochs == [1, 2, 3, 4]
    assert same_weights(resumed, fit(recipe, simulated, "enhancer"))


def test_it_stops_early_and_keeps_the_best_weights(simulated):
    settings = {**SMALL, "k": 7, "learning_rate": 0.05, "patience": 2, "averaging": 0.0}
    stopped = fit(parse_recipe({**settings, "epochs": 60}), simulated, "strength")
    best = np.argmin([epoch.validation_loss for epoch in stopped.history]) + 1
    assert len(stopped.history) == best + 2 < 60
    assert same_weights(
        stopped, fit(parse_recipe({**settings, "epochs": best}), simulated, "strength")
    )


def test_divergence_is_an_error(simulated):
    with pytest.raises(TrainingError, match="diverged"):
        fit(parse_recipe({**SMALL, "learning_rate": 1e30}), simulated, "enhancer")


def test_the_callers_randomness_is_left_alone(simulated):
    before = torch.get_rng_state()
    fit(parse_recipe({**SMALL, "epochs": 1}), simulated, "enhancer")
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("k", [1, 5, 8])
def test_tokens_are_the_kmers(k):
    codes = Sequences.encode(["ACGTTGCATTNACGGTCATGCAN"]).codes[None]
    assert tokenize(torch.tensor(codes), k).tolist() == kmers(codes, k).tolist()


def test_the_papers_transformer_has_its_size():
    with torch.device("meta"):
        network = Transformer(parse_recipe({"kind": "transformer", "preset": "paper"}), 200)
    padded_kmers = 1365 - 4**5  # The paper's vocabulary also has prefixes padded with N.
    assert sum(p.numel() for p in network.parameters()) == 19_713_537 - padded_kmers * 512


def test_attention_runs_along_the_sequence_and_not_across_the_batch():
    settings = {"kind": "transformer", "preset": "paper", "width": 16, "depth": 1}
    blocks = Transformer(parse_recipe(settings), 30).blocks.eval()
    states = torch.ones(3, 26, 16).cumsum(2).sin()
    changed = states.clone()
    changed[0, 5] = changed[0, 5].flip(0)
    moved = (blocks(states) - blocks(changed)).abs().amax(dim=2) > 0
    assert moved[0].all()
    assert not moved[1:].any()


def test_the_default_size_follows_the_hardware_but_not_over_the_user():
    recipe = parse_recipe({"kind": "transformer", "depth": 3})
    assert (recipe.sized(gpu=False).width, recipe.sized(gpu=True).width) == (32, 64)
    assert recipe.sized(gpu=True).depth == 3
