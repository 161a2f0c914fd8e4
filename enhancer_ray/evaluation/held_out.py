"""Scores of rows that the scoring model never saw."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.evaluation.metrics import compare, merit, merit_name, summarize
from enhancer_ray.evaluation.search import Candidate, StageSearch
from enhancer_ray.evaluation.trials import Folds, Scores, Trial
from enhancer_ray.io.output import Table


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
    def collect(cls, folds: Folds, chosen: dict[str, Candidate]) -> Self:
        """Piece together the stored scores of a setting for each stage, on the folds it ran."""
        logits = {stage: np.full(len(folds.data), np.nan) for stage in chosen}
        histories: dict[str, list[NDArray[np.float64]]] = {stage: [] for stage in chosen}
        for stage, candidate in chosen.items():
            for fold in sorted(candidate.outcomes):
                scores = Scores.read(folds.folder, Trial(candidate.recipe, stage, fold))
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
                merits = np.array([merit(stage, targets[rows], logits[rows]) for rows in masks])
                merits = merits[np.isfinite(merits)]
                mean = round(float(merits.mean()), 6) if len(merits) else None
                metrics[f"mean_fold_{merit_name(stage)}"] = mean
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


def compare_kinds(folds: Folds, search: StageSearch) -> list[dict[str, Any]]:
    """The best setting of each kind beside the winner, on the folds that both ran."""
    stage, rivals = search.stage, search.best_of_each_kind()
    scores = [HeldOut.collect(folds, {stage: rival}).logits[stage] for rival in rivals]
    return [
        {
            "kind": rival.recipe.kind,
            "settings": rival.choice,
            "folds": len(rival.outcomes),
            "metric": merit_name(stage),
            **compare(folds.data, stage, own, scores[0]),
        }
        for rival, own in zip(rivals, scores, strict=True)
    ]
