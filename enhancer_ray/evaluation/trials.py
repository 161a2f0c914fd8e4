"""One recipe fitted without one fold, and scored on it."""

import json
import time
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.splits import training_rows
from enhancer_ray.evaluation.metrics import merit
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.model_file import Stored
from enhancer_ray.predictor.stage import Stage
from enhancer_ray.settings.base import digest
from enhancer_ray.settings.recipe import Recipe
from enhancer_ray.training.fit import fit
from enhancer_ray.training.worker import Worker

TRIALS = "trials"
MODELS = "fold_models"


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    stage: str
    fold: int

    @cached_property
    def name(self) -> str:
        return f"{self.stage}-{digest(self.recipe)}-{self.fold}"

    @property
    def file(self) -> str:
        return f"{TRIALS}/{self.name}.safetensors"

    @property
    def model(self) -> str:
        return f"{MODELS}/{self.name}"


@dataclass(frozen=True)
class Outcome:
    """What a search needs to know of a trial."""

    merit: float = np.nan
    """AUC, or Pearson's r for activity."""
    seconds: float = 0
    failure: str = ""


@dataclass(frozen=True)
class Scores:
    """What a finished trial leaves in the run's folder."""

    logits: NDArray[np.float64]
    """For every row of the fold, even those outside the stage: a predictor meets those too."""
    history: NDArray[np.float64]
    """Shape (epochs, 2): training and validation loss."""
    merit: NDArray[np.float64]
    seconds: NDArray[np.float64]

    @classmethod
    def read(cls, folder: Folder, trial: Trial) -> "Scores":
        return cls(**folder.read_arrays(trial.file))

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.merit.item(), self.seconds.item())


@dataclass(frozen=True)
class Folds:
    """All that trials share. It enters Ray's object store once."""

    data: Dataset
    assignment: NDArray[np.intp]
    seed: int
    folder: Folder
    keeps_models: bool = False

    def run(self, trial: Trial, worker: Worker) -> Outcome:
        """Fit, score and store `trial`. Running it again gives the same file."""
        start = time.perf_counter()
        held_out = self.assignment == trial.fold
        training = self.data.select(training_rows(self.data, held_out))
        fitted = fit(trial.recipe, training, trial.stage, worker, self.seed)
        logits = fitted.stage.logits(self.data.sequences.select(held_out).windows(training.window))
        scores = Scores(
            logits,
            np.array(fitted.history, float).reshape(-1, 2),
            np.array(merit(trial.stage, self.data.targets(trial.stage)[held_out], logits)),
            np.array(time.perf_counter() - start),
        )
        if worker.rank == 0:
            if self.keeps_models:
                stored = fitted.stage.stored()
                self.folder.write(f"{trial.model}.json", json.dumps(stored.metadata).encode())
                self.folder.write_arrays(f"{trial.model}.safetensors", stored.arrays)
            arrays = {field.name: getattr(scores, field.name) for field in fields(scores)}
            self.folder.write_arrays(trial.file, arrays)
        return scores.outcome

    def fitted(self, trial: Trial, device: str) -> Stage:
        """The model that a finished trial left, if `keeps_models`."""
        metadata = json.loads(self.folder.read(f"{trial.model}.json"))
        arrays = self.folder.read_arrays(f"{trial.model}.safetensors")
        return Stage.restore(Stored(metadata, arrays), self.data.window, device)


def failure_of(error: Exception) -> Outcome:
    """The outcome of a trial that raised `error`."""
    cause = str(error).strip().partition("\n")[0]
    return Outcome(failure=f"{type(error).__name__}: {cause}".removesuffix(": "))
