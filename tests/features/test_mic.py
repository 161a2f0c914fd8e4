from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr

from enhancer_ray.features.mic import mic


def score(x, y, **options):
    return mic(np.array(x, float)[:, None], np.array(y, float), **options)[0]


def entropy(y):
    return (entr(np.mean(y)) + entr(1 - np.mean(y))) / np.log(2)


def by_trying_every_grid(x, y, intervals):
    def left(cuts):
        bins = np.digitize(x, cuts)
        return sum(np.mean(bins == b) * entropy(y[bins == b]) for b in np.unique(bins))

    grids = (cuts for n in range(intervals) for cuts in combinations(np.unique(x)[1:], n))
    return entropy(y) - min(map(left, grids))


def test_known_values():
    x = np.arange(400)
    assert score(x, x >= 200) == pytest.approx(1)
    assert score(x, x // 40 % 2) == pytest.approx(1)  # Ten bands, and hardly any correlation.
    assert score(x, x >= 300) == pytest.approx(0.811278)  # The entropy of 1 in 4.
    assert score(x // 2, x % 2) == pytest.approx(0, abs=1e-6)
    assert score(np.zeros(400), x % 2) == 0


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=4, max_size=30))
def test_equals_the_best_of_all_grids(rows):
    x, y = np.array(rows).T
    expected = by_trying_every_grid(x, y, max(int(len(x) ** 0.65 / 2), 2))
    assert score(x, y, alpha=0.65) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("clumps", "expected"), [(15, 0.2900150), (2, 0.2424892)])
def test_equals_minepy(clumps, expected):
    """The expected values are minepy 1.2.6's."""
    rng = np.random.RandomState(0)
    x = rng.normal(size=2000).round(3)
    y = np.sin(3 * x) + rng.normal(size=2000) > 0
    assert score(x, y, clumps=clumps) == pytest.approx(expected, abs=1e-6)


def test_weights_and_soft_targets():
    x = np.arange(100)
    assert score(x, x >= 50, weights=np.where(x >= 50, 1.0, 3.0)) == pytest.approx(0.811278)
    assert score(x, np.where(x >= 50, 0.75, 0.25)) == pytest.approx(1 - 0.811278, abs=1e-6)
