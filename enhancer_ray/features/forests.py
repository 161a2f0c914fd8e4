"""Growing random forests, for the search among columns and for the model itself."""

import math

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_info


def thread_count() -> int:
    """The threads that this process may use, as `--threads` or Ray has limited them."""
    return min((pool["num_threads"] for pool in threadpool_info()), default=1)


def grow_forest(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray, trees: int, leaf: int | None, seed: int
) -> RandomForestRegressor:
    """A forest that predicts the chance of the positive class, with `leaf` rows or more a leaf.

    By default `leaf` is half the root of the number of rows, since small leaves learn the noise.
    For targets of 0 and 1, squared error is half the Gini impurity, so this is the usual
    classifier. Unlike that, it also takes the targets in between.
    """
    forest = RandomForestRegressor(
        trees,
        max_features="sqrt",
        min_samples_leaf=leaf or math.ceil(len(X) ** 0.5 / 2),
        n_jobs=thread_count(),
        random_state=np.random.SeedSequence(seed).generate_state(1)[0],
    )
    forest.fit(X, targets, weights / weights.mean())
    return forest.set_params(n_jobs=1)  # Threads would add up the votes in a varying order.
