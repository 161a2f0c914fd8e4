"""A model as it travels to replicas: checked, and no longer tied to a file that may change."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from enhancer_ray import DataError, Predictor, load
from enhancer_ray.predictor.predictor import Readout
from enhancer_ray.predictor.stage import Stage


@dataclass(frozen=True)
class Release:
    digest: str
    """Changes whenever the model does."""
    card: dict[str, Any]
    readout: Readout
    lead: str
    neural: bool
    is_lookup: bool
    files: dict[str, bytes]
    """A model file for each stage, so that a replica loads only the stage that it runs."""

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        _try_out(predictor)
        files = {}
        with TemporaryDirectory() as folder:
            for name, stage in predictor.stages.items():
                replace(predictor, stages={name: stage}, training=None).save(Path(folder, name))
                files[name] = Path(folder, name).read_bytes()
        digest = hashlib.sha256(b"".join(files.values())).hexdigest()[:16]
        neural = any(stage.model.recipe.neural for stage in predictor.stages.values())
        card, readout = predictor.describe(), predictor.readout
        return cls(digest, card, readout, predictor.lead, neural, predictor.is_lookup, files)


def open_stage(file: bytes, device: str) -> Stage:
    """One of `Release.files`, warmed up."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "stage.safetensors")
        path.write_bytes(file)
        predictor = load(path, device)
    _try_out(predictor)
    return predictor.stages[predictor.lead]


def _try_out(predictor: Predictor) -> None:
    codes = np.random.default_rng(0).integers(4, size=(2, predictor.window), dtype=np.uint8)
    for name, stage in predictor.stages.items():
        if not np.isfinite(stage.score(codes)).all():
            raise DataError(f"{predictor.card.name}: its {name} stage gives no numbers; retrain it")
