import pytest

from enhancer_ray import UsageError
from enhancer_ray.settings.job_files import bundled_jobs, load_job, parse_assignments

JOB = {"model": {"kind": "transformer", "k": 4}, "grid": {"width": [16, 32]}}


@pytest.mark.parametrize("name", bundled_jobs())
def test_bundled_jobs_are_valid_and_described(name):
    assert load_job(name).description


def test_values_are_toml_or_text():
    found = parse_assignments(["k=3", "kind=kmer", "grid.k=[1, 2]", "augment=false", "lr=1e-3"])
    assert found == {"k": 3, "kind": "kmer", "grid.k": [1, 2], "augment": False, "lr": 0.001}


def test_stages_override_the_model_unless_they_have_their_own_kind():
    job = load_job({**JOB, "grid": {}}, {"enhancer.k": 6, "strength.kind": "kmer", "folds": 3})
    assert (job.recipe("enhancer").k, job.recipe("strength").kind, job.folds) == (6, "kmer", 3)


def test_an_override_beats_the_file_and_the_grid():
    job = load_job({**JOB, "strength": {"k": 2}}, {"k": 3, "strength.width": 8})
    assert job.grid_points("strength") == [{}]
    assert (job.recipe("strength").k, job.recipe("strength").width) == (3, 8)
    assert job.grid_points("enhancer") == [{"width": 16}, {"width": 32}]
    assert load_job(JOB, {"width": 8}).grid == {}
    assert load_job({**JOB, "grid": {"strength.k": [2, 3]}}, {"k": 5}).grid == {}


def test_a_preset_yields_to_other_settings():
    recipe = load_job("paper1-gan-width").recipe("strength", {"augment.gan.width": 128})
    assert (recipe.width, recipe.epochs, recipe.augment.gan.width) == (512, 500, 128)
    assert recipe.augment.gan.network == "residual"


def test_a_file_finds_its_data_and_its_base_beside_itself(tmp_path):
    (tmp_path / "a.fa").touch()
    (tmp_path / "base.toml").write_text(
        'data = ["weak=a.fa", "liu"]\ngrid.penalty = [1]\n[model]\nspan = 5\n'
    )
    (tmp_path / "job.toml").write_text('\ufeffextends = "base.toml"\r\nmodel.penalty = 2\r\n')
    job = load_job(tmp_path / "job.toml")
    assert job.data == [f"weak={tmp_path / 'a.fa'}", "liu"]
    assert (job.model, job.grid) == ({"span": 5, "penalty": 2}, {})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"widht": 8}, "no setting 'widht'; did you mean 'width'"),
        ({"kind": "forest"}, "no model kind 'forest'"),
        ({"preset": "huge"}, "no preset 'huge'"),
        ({"grid.heads": [2, 3]}, "multiple of heads"),
        ({"grid.k": {"low": 1, "high": 3}}, "random or optuna"),
        ({"grid.k": []}, "grid.k"),
        ({"dropout": 2}, "dropout: Input should be less than 1"),
        ({"augment.gan.stpes": 2}, "did you mean 'steps'"),
        ({"search.methd": "grid"}, "did you mean 'method'"),
        ({"search.method": "random", "grid.dropuot": {"low": 0, "high": 0.5}}, "'dropout'"),
    ],
)
def test_mistakes_are_named_before_any_work(overrides, message):
    with pytest.raises(UsageError, match=message):
        load_job(JOB, overrides)
