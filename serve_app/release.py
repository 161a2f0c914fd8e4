"""A model as it travels to replicas: checked, and no longer tied to a file that may change."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from enhancer_ray import DataError, Predictor, load
from enhancer_ray.dna import Sequences
from enhancer_ray.predictor.predictor import Readout


@dataclass(frozen=True)
class Release:
    digest: str
    """Changes whenever the model does."""
    card: dict[str, Any]
    readout: Readout
    neural: bool
    files: dict[str, bytes]
    """A model file for each stage, so that a replica loads only the stage that it runs."""

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        _try_out(predictor)
        files = {}
        with TemporaryDirectory() as folder:
            for name, stage in predictor.stages.items():
                replace(predictor, stages={name: stage}).save(Path(folder, name))
                files[name] = Path(folder, name).read_bytes()
        digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
        neural = any(stage.model.recipe.neural for stage in predictor.stages.values())
        return cls(digest, predictor.describe(), predictor.readout, neural, files)


def open_stage(file: bytes, device: str) -> Predictor:
    """One of `Release.files`, warmed up."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "stage.safetensors")
        path.write_bytes(file)
        predictor = load(path, device)
    _try_out(predictor)
    return predictor


def _try_out(predictor: Predictor) -> None:
    codes = np.random.default_rng(0).integers(4, size=(2, predictor.window), dtype=np.uint8)
    for name, logits in predictor.logits(Sequences.from_matrix(codes)).items():
        if not np.isfinite(logits).all():
            raise DataError(f"{predictor.card.name}: its {name} stage gives no numbers; retrain it")
