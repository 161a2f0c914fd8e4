import numpy as np
import pytest

from enhancer_ray import TrainingError
from enhancer_ray.evaluation.racing import checkpoints, still_in_race
from enhancer_ray.evaluation.search import StageSearch
from enhancer_ray.evaluation.trials import Outcome
from enhancer_ray.io.folder import Folder
from enhancer_ray.settings.job_files import load_job

GRID = {"span": [3, 6, 9], "gap_weight": [0.1, 0.5, 0.9], "base_weight": [0.1, 0.3, 0.9]}
RANGES = {"span": {"low": 2, "high": 11}, "base_weight": {"low": 0.01, "high": 1, "log": True}}


def landscape(trial):
    """Best at span 9, gap 0.5 and base 0.3. Folds differ far more than settings do."""
    r = trial.recipe
    loss = abs(r.span - 9) / 100 + (abs(r.gap_weight - 0.5) + abs(r.base_weight - 0.3)) / 20
    noise = np.random.default_rng(list(trial.name.encode())).normal(0, 0.005)
    return Outcome(0.8 + 0.1 * np.sin(trial.fold) - loss + noise)


def run(tmp_path, job, outcome=landscape, at_once=1):
    """Run a search, finishing the trials that are under way in reverse."""
    search, trials = StageSearch(load_job(job), "enhancer", False, Folder.at(tmp_path)), []
    while tasks := list(filter(None, (search.take() for _ in range(at_once)))):
        for task in reversed(tasks):
            search.record(task, outcome(task.trial))
            trials.append(task.trial.name)
    assert search.counts() == (len(trials), len(trials))
    return search, trials


def test_racing_finds_the_grids_winner_with_a_third_of_the_trials(tmp_path):
    raced, few = run(tmp_path, {"grid": GRID})
    whole, every = run(tmp_path, {"grid": GRID, "search": {"racing": False}})
    assert len(set(every)) == 27 * 20 >= 3 * len(few)
    best = {"span": 9, "gap_weight": 0.5, "base_weight": 0.3}
    assert raced.winner().choice == whole.winner().choice == best
    assert raced.winner().mean == whole.winner().mean
    means = [candidate.mean for candidate in whole.ranking()]
    assert means == sorted(means, reverse=True)


def test_only_a_clear_gap_ends_a_race():
    scores = np.array([[0.9, 0.6, 0.7], [0.88, 0.62, 0.69], [0.8, 0.51, 0.6]])
    assert still_in_race(scores).tolist() == [True, True, False]
    assert still_in_race(scores[:, :2]).all()
    assert (checkpoints(2), checkpoints(20)) == ([2], [3, 4, 6, 9, 13, 19, 20])


@pytest.mark.parametrize("method", ["random", "optuna"])
def test_a_sampled_search_does_not_depend_on_the_order_of_trials(tmp_path, method):
    job = {"grid": RANGES, "folds": 6, "search": {"method": method, "samples": 15}}
    (serial, first), (parallel, second) = (run(tmp_path, job, at_once=n) for n in (1, 7))
    assert len(serial.candidates) == 15
    assert sorted(first) == sorted(second)
    assert serial.winner().choice == parallel.winner().choice
    assert abs(serial.winner().choice["span"] - 9) <= 1


def test_a_range_has_the_type_of_its_setting(tmp_path):
    grid = {"gap_weight": {"low": 0, "high": 1}, "span": np.arange(3, 5)}
    search, _ = run(tmp_path, {"grid": grid, "folds": 2, "search": {"method": "random"}})
    assert len({candidate.recipe.gap_weight for candidate in search.ranking()}) == 20


def test_a_failed_setting_is_dropped_and_the_search_goes_on(tmp_path):
    def fails_at_nine(trial):
        return Outcome(failure="out of memory") if trial.recipe.span == 9 else landscape(trial)

    search, trials = run(tmp_path, {"grid": {"span": [9, 6]}, "folds": 4}, fails_at_nine)
    assert len(trials) == 1 + 4
    assert [c.summary()["status"] for c in search.ranking()] == ["finished", "failed"]
    with pytest.raises(TrainingError, match=r"every setting .* out of memory"):
        run(tmp_path, {}, fails_at_nine)[0].winner()
