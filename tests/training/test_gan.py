import numpy as np
import pytest
import torch

import enhancer_ray as er
from enhancer_ray.datasets.composition import Composition
from enhancer_ray.dna import UNKNOWN
from enhancer_ray.evaluation.fidelity import Fidelity
from enhancer_ray.io.folder import Folder
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.training import gan as training
from enhancer_ray.training.gan import Gan, train_generator
from enhancer_ray.training.worker import Worker
from enhancer_ray.workflows.generate import generate

BRIEF = {"steps": 6, "check_every": 2, "width": 4, "critic_steps": 2, "good_enough": 0}
NETWORKS = [GanRecipe(**BRIEF), GanRecipe(preset="paper", **BRIEF)]
both_networks = pytest.mark.parametrize("recipe", NETWORKS, ids=lambda recipe: recipe.network)


def like_a_genome(rows=400, window=60):
    """Rows of varied GC content, with most CpG mutated to TpG."""
    rng = np.random.default_rng(0)
    is_gc = rng.random((rows, window)) < rng.uniform(0.25, 0.65, (rows, 1))
    pick = rng.integers(2, size=(rows, window))
    codes = np.where(is_gc, 1 + pick, 3 * pick).astype(np.uint8)
    is_cpg = (codes[:, :-1] == 1) & (codes[:, 1:] == 2)
    codes[:, :-1][is_cpg & (rng.random(is_cpg.shape) < 0.7)] = 3
    return codes


CODES = like_a_genome()


def flat(generator):
    return np.concatenate([array.ravel() for array in generator.arrays().values()])


def test_training_meets_the_targets_that_the_untrained_generator_misses():
    steps, recipe = [], GanRecipe()
    untrained = Gan(recipe, CODES, Worker(), 0).averaged
    assert "GC spread" in Fidelity.of(untrained.sample(2000, 0), CODES).missed_targets()
    worker = Worker(progress=lambda task, done, total: steps.append((done, total)))
    sample = train_generator(recipe, CODES, worker, 0, "gan").sample(2000, 0)
    assert Fidelity.of(sample, CODES).missed_targets() == []
    assert steps[-1][0] == steps[-1][1] < recipe.steps


def test_it_meets_the_targets_on_strong_enhancers(real_data):
    fidelity = generate("liu", "strong", local=True, threads=1).fidelity
    assert fidelity.missed_targets() == []
    assert fidelity.distinct == 5000


@both_networks
def test_an_interrupted_run_resumes_to_the_same_generator(recipe, tmp_path):
    steps = []

    def interrupt_once(task, done, total):
        steps.append(done)
        if steps == [2, 4]:
            raise KeyboardInterrupt

    worker = Worker(checkpoints=tmp_path, checkpoint_seconds=0, progress=interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        train_generator(recipe, CODES, worker, 0, "gan")
    resumed, finished = (train_generator(recipe, CODES, worker, 0, "gan") for _ in range(2))
    assert steps == [2, 4, 6]
    unbroken = Worker(checkpoints=tmp_path / "unbroken")
    np.testing.assert_array_equal(
        flat(resumed), flat(train_generator(recipe, CODES, unbroken, 0, "gan"))
    )
    np.testing.assert_array_equal(flat(resumed), flat(finished))
    last = [w.restore("gan")["generator"]["network"] for w in (worker, unbroken)]
    torch.testing.assert_close(*last, rtol=0, atol=0)


def test_the_closest_check_after_the_burn_in_is_kept(monkeypatch):
    seen, misfits = [], iter([3.0, 1.0, 2.0])

    def scripted(generator, *_):
        seen.append(flat(generator))
        return next(misfits)

    monkeypatch.setattr(training, "_misfit", scripted)
    recipe = GanRecipe(**BRIEF | {"steps": 7, "burn_in": 0.3})
    kept = flat(train_generator(recipe, CODES, Worker(), 0, "gan"))
    assert [np.array_equal(kept, weights) for weights in seen] == [False, True, False]


@both_networks
def test_unknown_bases_teach_nothing_and_are_never_made(recipe):
    codes = CODES.copy()
    codes[:, 40:], codes[0] = UNKNOWN, UNKNOWN
    gan = Gan(recipe, codes, Worker(), 0)
    real, blend = gan.codes[:8], torch.rand(8, 1, 1)
    fake = gan.forge(torch.rand(8, gan.generator.noise_size))
    changed = torch.cat([fake[:, :40], fake[:, 40:].flip(2)], dim=1)
    assert gan.critic_loss(real, fake, blend) == gan.critic_loss(real, changed, blend)
    sample = train_generator(recipe, codes, Worker(), 0, "gan").sample(50, 0)
    assert (sample.shape, sample.dtype, sample.max()) == ((50, 60), np.uint8, 3)


def test_rows_without_cpg_or_spread_still_give_a_generator():
    codes = np.zeros((12, 20), np.uint8)
    sample = train_generator(NETWORKS[0], codes, Worker(), 0, "gan").sample(50, 0)
    assert Composition.of(sample).bases[0] > 0.95


def test_refusals():
    with pytest.raises(er.DataError, match="no sequences"):
        train_generator(NETWORKS[0], np.full((3, 20), UNKNOWN, np.uint8), Worker(), 0, "gan")
    with pytest.raises(er.UsageError, match="cannot be shared by 9 workers"):
        Gan(NETWORKS[1], CODES, Worker(world_size=9), 0)
    with pytest.raises(er.TrainingError, match="diverged"):
        train_generator(GanRecipe(**BRIEF, learning_rate=1e38), CODES, Worker(), 0, "gan")


@pytest.mark.ray
def test_two_workers_give_the_gradients_and_the_generator_of_one(ray_session, tmp_path):
    from enhancer_ray.cluster.train import run_on_workers

    codes = CODES
    # An odd batch gives the workers unequal shares.
    recipes = [recipe.model_copy(update={"batch_size": 7}) for recipe in NETWORKS]

    def gradients(recipe, worker):
        gan = Gan(recipe, codes, worker, 0)
        gan.step()
        return [descent.gradient.numpy() for descent in (gan.teach_critic, gan.teach_generator)]

    def work(worker):
        arrays = train_generator(recipes[0], codes, worker, 0, "gan").arrays()
        weights = torch.cat([torch.tensor(array).ravel() for array in arrays.values()])
        ranks_agree = torch.equal(worker.reduce(weights.clone()), worker.world_size * weights)
        return [gradients(recipe, worker) for recipe in recipes], weights.numpy(), ranks_agree

    found, weights, ranks_agree = run_on_workers(work, Folder.at(tmp_path), workers=2, device="cpu")
    expected, alone, _ = work(Worker())
    assert ranks_agree
    np.testing.assert_allclose(weights, alone, atol=1e-4)
    for recipe, ours, theirs in zip(recipes, found, expected, strict=True):
        for two, one in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(two, one, atol=1e-4 * np.abs(one).max())
        # The penalty is a large part of what was compared.
        unpenalised = gradients(recipe.model_copy(update={"penalty": 1e-9}), Worker())[0]
        assert np.linalg.norm(theirs[0] - unpenalised) > 0.1 * np.linalg.norm(theirs[0])
