"""The fast path. What needs a GPU skips without one; the rest stands in for it on the CPU."""

import copy
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks import device as benchmark
from enhancer_ray import UsageError
from enhancer_ray.models import device as fast
from enhancer_ray.models.bilstm import BiLstm
from enhancer_ray.models.device import Acceleration, find_device, seeded
from enhancer_ray.models.transformer import Transformer
from enhancer_ray.settings.bilstm import BiLstmRecipe
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.settings.transformer import TransformerRecipe
from enhancer_ray.training.examples import Examples
from enhancer_ray.training.gan import Gan, train_generator
from enhancer_ray.training.loop import Trainer
from enhancer_ray.training.worker import Worker

CPU, GPU = torch.device("cpu"), torch.device("cuda")
CODES = np.random.default_rng(0).integers(5, size=(32, 24), dtype=np.uint8)
EXAMPLES = Examples(CODES, np.arange(32) % 2.0, np.ones(32), np.zeros(32, int))
SMALL = TransformerRecipe(k=2, depth=1, pool=2, batch_size=8)
NARROW_PAPER = TransformerRecipe(preset="paper", k=2, width=32, depth=1, batch_size=4)
GANS = [GanRecipe(width=8), GanRecipe(preset="paper", width=8, critic_steps=2)]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
any_device = pytest.mark.parametrize("device", [CPU, pytest.param(GPU, marks=needs_gpu)], ids=str)
both_gans = pytest.mark.parametrize("recipe", GANS, ids=lambda recipe: recipe.network)


class Tape(TorchDispatchMode):
    """A CUDA graph for the CPU: it records operations, and replays them on the same tensors."""

    WAITING = ("_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh")

    def __init__(self):
        super().__init__()
        self.operations, self.originals = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation._schema.is_mutable:
            tensors = filter(torch.is_tensor, tree_leaves((args, kwargs)))
            self.originals += [(tensor.data, tensor.clone()) for tensor in tensors]
        result = operation(*args, **kwargs)
        self.operations.append((operation, args, kwargs, result))
        return result

    def waits(self):
        return [op for op, *_ in self.operations if op.overloadpacket.__name__ in self.WAITING]

    def undo(self, *_):
        """A real capture runs nothing."""
        self.__exit__(None, None, None)
        assert self.waits() == []
        assert not any(torch.Tag.nondeterministic_seeded in op.tags for op, *_ in self.operations)
        for tensor, original in reversed(self.originals):
            tensor.copy_(original)

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, result in self.operations:
            fresh = operation(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                    old.data.copy_(new)


@pytest.fixture
def taped_graphs(monkeypatch):
    def capture(tape, **_):
        return MagicMock(__enter__=lambda _: tape.__enter__(), __exit__=tape.undo)

    for name in ("Stream", "stream", "current_stream", "device"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Tape)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(fast, "gc", MagicMock())


def assert_graphs_change_nothing(recipe, device, tolerance):
    gans = [Gan(recipe, CODES, Worker(device), 0, Acceleration(graphs=on)) for on in (True, False)]
    for gan in gans:
        for _ in range(7):
            gan.step()
    assert gans[0].teach_generator.update.calls > fast.Graphed.WARM_UP + 1
    torch.testing.assert_close(*(gan.state() for gan in gans), rtol=tolerance, atol=tolerance)


@both_gans
def test_replaying_the_gans_operations_equals_running_its_code(recipe, taped_graphs):
    assert_graphs_change_nothing(recipe, "cpu", tolerance=0)


@needs_gpu
@both_gans
def test_cuda_graphs_equal_eager_steps(recipe):
    assert_graphs_change_nothing(recipe, "cuda", tolerance=1e-3)


@both_gans
def test_a_gan_step_never_reads_from_the_device(recipe):
    gan = Gan(recipe, CODES, Worker(), 0)
    gan.step()
    with Tape() as tape:
        gan.step()
    assert tape.waits() == []


def test_a_classifier_step_never_reads_from_the_device():
    trainer, rows = Trainer(Transformer(SMALL, 24), SMALL, EXAMPLES, Worker()), torch.arange(8)
    trainer.step(rows, rows % 2, 8)
    with Tape() as tape:
        trainer.step(rows, rows % 2, 8)
    assert tape.waits() == []


@needs_gpu
def test_steps_never_wait_for_the_gpu():
    worker, rows = Worker("cuda"), torch.arange(8, device=GPU)
    trainer = Trainer(Transformer(SMALL, 24).to(GPU), SMALL, EXAMPLES, worker)
    steps = [
        lambda: trainer.step(rows, rows % 2, 8),
        *(Gan(r, CODES, worker, 0).step for r in GANS),
    ]
    try:
        for mode in ["default"] * 5 + ["error"]:
            torch.cuda.set_sync_debug_mode(mode)
            for step in steps:
                step()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@needs_gpu
def test_a_gan_resumes_on_another_device(tmp_path):
    for steps, device in [(5, "cpu"), (10, "cuda"), (15, "cpu")]:
        recipe = GanRecipe(steps=steps, good_enough=0)
        worker = Worker(device, checkpoints=tmp_path)
        assert train_generator(recipe, CODES, worker, 0, "gan").sample(3, 0).shape == (3, 24)
        assert worker.restore("gan")["steps"] == steps


@any_device
@pytest.mark.parametrize("bfloat16", [False, True])
def test_the_fast_path_agrees_with_textbook_float32(device, bfloat16, monkeypatch):
    chosen = Acceleration(bfloat16, compile=device == GPU)
    monkeypatch.setattr(Acceleration, "suited_to", lambda *_: chosen)
    monkeypatch.setattr(
        Acceleration, "suited_to_gan", lambda *_: Acceleration(bfloat16, graphs=device == GPU)
    )
    monkeypatch.setattr(benchmark, "WINDOW", 24)
    with seeded(0, device):
        for contest in [
            benchmark.transformer_training(NARROW_PAPER, 2, device),
            benchmark.transformer_inference(SMALL, 2, device),
            *(benchmark.gan_steps(recipe, 2, device) for recipe in GANS),
        ]:
            assert min(benchmark.rates(contest, device, rounds=2)) > 0
            if bfloat16:
                assert 1e-5 < contest.error() < benchmark.BFLOAT16_TOLERANCE
            else:
                assert contest.error() < (1e-4 if device == CPU else benchmark.FLOAT32_TOLERANCE)


@pytest.mark.parametrize("recipe", [SMALL, NARROW_PAPER], ids=["default", "paper"])
def test_the_transformer_compiles_as_one_graph_however_many_variants_came_before(
    recipe, monkeypatch
):
    graphs, compile_ = [], torch.compile

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(
        torch, "compile", lambda n, **options: compile_(n, backend=backend, **options)
    )
    network, codes = Transformer(recipe, 24).eval(), torch.tensor(CODES)
    compiled, eager = (Acceleration(True, on).apply(network) for on in (True, False))
    with torch._dynamo.config.patch(recompile_limit=1):
        for rows in (2, 3, 2):
            torch.testing.assert_close(compiled(codes[:rows]), eager(codes[:rows]))
    assert len(graphs) == 2


def test_short_cuts_are_taken_only_where_they_help(monkeypatch):
    with torch.device("meta"):
        small, large = Transformer(SMALL, 200), Transformer(TransformerRecipe(preset="paper"), 200)
        lstm = BiLstm(BiLstmRecipe())
    monkeypatch.setattr(fast, "has_bfloat16", lambda device: True)
    monkeypatch.setattr(fast, "_can_compile", lambda: True)
    assert Acceleration.suited_to(large, GPU) == Acceleration(bfloat16=True, compile=True)
    assert Acceleration.suited_to(small, GPU) == Acceleration(bfloat16=True)
    assert Acceleration.suited_to(large, CPU) == Acceleration(bfloat16=True)
    for network, device in [(lstm, GPU), (small, CPU), (copy.deepcopy(large).eval(), CPU)]:
        assert Acceleration.suited_to(network, device) == Acceleration()
    monkeypatch.setattr(fast, "has_bfloat16", lambda device: False)
    assert Acceleration.suited_to(large, GPU) == Acceleration()
    assert Acceleration.suited_to_gan(large, GPU) == Acceleration(graphs=True)


def test_a_wide_network_scores_the_same_in_pieces():
    network = torch.nn.Linear(256, 256)
    inputs, forward = torch.randn(19, 256), Acceleration().apply(network)
    with torch.no_grad():
        torch.testing.assert_close(forward(inputs), network(inputs))


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cuda:99", "cpu:0"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(UsageError):
        find_device(name)
