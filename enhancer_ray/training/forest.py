"""Fit the `dacc-forest` kind: select DACC columns, then grow a forest on them."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.model_selection import PredefinedSplit

from enhancer_ray.errors import DataError
from enhancer_ray.features.dacc import Columns
from enhancer_ray.features.forests import grow_forest
from enhancer_ray.features.mrmd import MRMD
from enhancer_ray.features.screening import resolve
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.models.forest import DaccForest, Forest, window_features
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.training.cache import cached
from enhancer_ray.training.examples import ALWAYS_TRAIN, Examples, Learnt
from enhancer_ray.training.worker import Worker

log = logging.getLogger(__name__)


def learn_forest(
    recipe: DaccForestRecipe, examples: Examples, worker: Worker, seed: int, task: str
) -> Learnt:
    """Select and grow without the first inner fold, to score it; then grow on every row."""
    if examples.is_activity:  # Selection and the forest's log-odds take targets from 0 to 1.
        examples = replace(examples, targets=rankdata(examples.targets) / len(examples.targets))
    held_out, steps = examples.inner_folds()[0], recipe.rounds + 2
    columns = Columns.of(resolve(recipe.properties), recipe.lag)
    rows = _draw(examples, ~held_out, recipe.selection_rows, seed)
    for done in range(recipe.rounds):
        worker.progress(task, done, steps)
        settings: dict[str, Any] = {
            "merge": recipe.merge,
            "trees": recipe.search_trees,
            "leaf": recipe.leaf,
        }
        key = ["mrmd", settings, seed, *vars(columns).values(), *vars(rows).values()]
        selector = MRMD(**settings, random_state=seed)
        columns = columns[cached(worker, key, partial(_select, selector, columns, rows))["kept"]]
        log.info("%s: round %d of selection kept %s columns", task, done + 1, f"{len(columns):,}")

    def grow(keep: NDArray[np.bool_] | slice) -> DaccForest:
        data = X[keep], examples.targets[keep], examples.weights[keep]
        forest = grow_forest(*data, recipe.trees, recipe.leaf, seed)
        return DaccForest(recipe, columns, Forest.of(forest))

    X, scores = window_features(columns, examples.codes), np.full(len(held_out), np.nan)
    worker.progress(task, steps - 2, steps)
    scores[held_out] = grow(~held_out).score(examples.codes[held_out])
    worker.progress(task, steps - 1, steps)
    model = grow(slice(None))
    worker.progress(task, steps, steps)
    return Learnt(model, scores)


def _draw(examples: Examples, allowed: NDArray[np.bool_], limit: int, seed: int) -> Examples:
    """Up to `limit` of the `allowed` examples, at random, but real ones before generated ones."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(allowed))
    rows = np.sort(rows[np.argsort(examples.folds[rows] == ALWAYS_TRAIN, kind="stable")][:limit])
    arrays = examples.codes, examples.targets, examples.weights, examples.folds
    return Examples(*(array[rows] for array in arrays))


def _select(selector: MRMD, columns: Columns, rows: Examples) -> Arrays:
    splits = PredefinedSplit(rows.folds)  # It never holds out -1, which is `ALWAYS_TRAIN`.
    if splits.get_n_splits() < 2 or np.ptp(rows.targets) == 0:
        raise DataError(
            "dacc-forest: selecting columns takes 3 unrelated groups of each class; add data, or "
            "keep every column with --set rounds=0"
        )
    X = window_features(columns, rows.codes)
    selector.set_params(cv=splits).fit(X, rows.targets, rows.weights)
    return {"kept": selector.get_support(indices=True)}
