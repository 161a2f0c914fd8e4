"""Scores of rows that the scoring model never saw."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.evaluation.metrics import auc, summarize
from enhancer_ray.evaluation.trials import Folds, Scores, Trial
from enhancer_ray.io.output import Table
from enhancer_ray.settings.recipe import Recipe


@dataclass(frozen=True)
class HeldOut:
    """Every metric and plot is derived from one of these."""

    data: Dataset
    logits: dict[str, NDArray[np.float64]]
    """By stage."""
    folds: NDArray[np.intp] | None = None
    """Each row's fold; `None` for a test set."""
    histories: dict[str, list[NDArray[np.float64]]] = field(default_factory=dict)
    """By stage, each fold's learning curves."""

    @classmethod
    def collect(cls, folds: Folds, recipes: dict[str, Recipe]) -> Self:
        """Piece together the stored scores of each stage's recipe."""
        logits = {stage: np.full(len(folds.data), np.nan) for stage in recipes}
        histories: dict[str, list[NDArray[np.float64]]] = {stage: [] for stage in recipes}
        for stage, recipe in recipes.items():
            for fold in range(folds.assignment.max() + 1):
                scores = Scores.read(folds.folder, Trial(recipe, stage, fold))
                logits[stage][folds.assignment == fold] = scores.logits
                histories[stage].append(scores.history)
        return cls(folds.data, logits, folds.assignment, histories)

    def rows(self, stage: str) -> NDArray[np.bool_]:
        """The rows that have both a target and a score in `stage`."""
        return ~np.isnan(self.data.targets(stage) + self.logits[stage])

    def summary(self) -> dict[str, Any]:
        summary = summarize(self.data, self.logits)
        if self.folds is not None:
            summary["folds"] = count = int(self.folds.max()) + 1
            masks = [self.folds == fold for fold in range(count)]
            for stage, metrics in summary["stages"].items():
                targets, logits = self.data.targets(stage), self.logits[stage]
                aucs = np.array([auc(targets[rows], logits[rows]) for rows in masks])
                aucs = aucs[np.isfinite(aucs)]
                metrics["mean_fold_auc"] = round(float(aucs.mean()), 6) if len(aucs) else None
        return summary

    def tables(self) -> list[Table]:
        """`id stage fold target score`, a batch a stage."""
        folds = np.full(len(self.data), np.nan) if self.folds is None else self.folds
        return [
            {
                "id": self.data.ids[rows].tolist(),
                "stage": [stage] * int(rows.sum()),
                "fold": folds[rows],
                "target": self.data.targets(stage)[rows],
                "score": self.logits[stage][rows],
            }
            for stage, rows in ((stage, self.rows(stage)) for stage in self.logits)
        ]
