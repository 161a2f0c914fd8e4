import os
import signal

import numpy as np
import psutil
import pytest
import torch

import enhancer_ray as er
from enhancer_ray.cluster.train import run_on_workers
from enhancer_ray.io.folder import Folder
from enhancer_ray.models.device import seeded
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.settings.kinds import parse_recipe
from enhancer_ray.training.examples import Examples
from enhancer_ray.training.fit import fit
from enhancer_ray.training.loop import Trainer
from enhancer_ray.training.worker import Worker

pytestmark = pytest.mark.ray


def test_two_workers_give_the_gradients_of_one_and_resume_after_a_kill(
    ray_session, simulated, tmp_path
):
    # An odd batch gives the workers unequal shares. Dropout would differ between them.
    settings = {"width": 8, "depth": 1, "dropout": 0, "batch_size": 33, "epochs": 6, "patience": 9}
    recipe, killed = parse_recipe({"kind": "transformer", **settings}), tmp_path / "killed"
    codes, targets = simulated.sequences.windows(60).codes, simulated.targets("enhancer")
    examples = Examples(codes, targets, np.linspace(1, 2, 400), np.zeros(400, int))

    def gradients(worker):
        with seeded(0, torch.device("cpu")):
            network = Transformer(recipe, 60)
        Trainer(network, recipe, examples, worker).run_epoch(
            np.arange(33), np.random.default_rng(0)
        )
        return torch.cat([parameter.grad.ravel() for parameter in network.parameters()]).numpy()

    def work(worker):
        epochs = []

        def die_once(task, done, total):
            epochs.append(done)
            if done == 4 and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

        worker.checkpoint_seconds, worker.progress = 0, die_once
        found, fitted = gradients(worker), fit(recipe, simulated, "enhancer", worker)
        hosts = {c.laddr.ip.removeprefix("::ffff:") for c in psutil.Process().net_connections()}
        return found, fitted.history, epochs, hosts

    results = run_on_workers(work, Folder.at(tmp_path), workers=2, device="cpu")
    found, history, epochs, hosts = results
    assert {"127.0.0.1"} <= hosts <= {"127.0.0.1", "::1"}  # Torch's rendezvous opens no port.
    np.testing.assert_allclose(found, gradients(Worker()), atol=1e-6)
    assert np.abs(found).max() > 1e-2
    assert killed.exists()
    assert 1 < epochs[0] <= 5
    np.testing.assert_allclose(history, fit(recipe, simulated, "enhancer").history, atol=1e-4)


def test_more_workers_than_ray_can_have_fail_at_once(ray_session, simulated):
    with pytest.raises(er.UsageError, match="999 workers need a"):
        er.train(simulated, kind="transformer", workers=999)
