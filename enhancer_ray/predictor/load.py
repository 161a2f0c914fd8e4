"""Opening model files, and the models that come with the package."""

from pathlib import Path
from typing import Any

from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.labels import ACTIVITY, STAGES
from enhancer_ray.errors import DataError
from enhancer_ray.io.model_file import Stored, read_stored, under
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.card import Card
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.predictor.stage import Stage

DEFAULT_MODEL = "liu"


def bundled_models() -> dict[str, Path]:
    folder = Path(__file__).parent.parent / "bundled"
    return {path.stem: path for path in sorted(folder.glob("*.safetensors"))}


def load(
    model: Source = DEFAULT_MODEL, device: str = "auto", *, fingerprints: bool = True
) -> Predictor:
    """Open a model file, or a bundled model by name. `device` matters to neural kinds only.

    The `fingerprints` of the training rows can be most of the file. Only `evaluate` needs them.
    """
    with read_stored(_find(model), "model", skip=() if fingerprints else ("training/",)) as stored:
        card = dict(stored.metadata)
        window, entries = int(card.pop("window")), card.pop("stages")
        adapters = Adapters(**card.pop("adapters", {}))
        if not entries or not entries.keys() <= {*STAGES, ACTIVITY}:
            raise DataError(f"{model}: unknown stages {list(entries)}; upgrade enhancer-ray")
        stages = {
            name: Stage.restore(Stored(entry, under(stored.arrays, name)), window, device)
            for name, entry in entries.items()
        }
        prints = under(stored.arrays, "training")
        training = Fingerprints.restore(prints) if prints else None
        return Predictor(stages, window, Card(**card), training, adapters)


def describe(model: Source) -> dict[str, Any]:
    """`Predictor.describe` of a model file, without loading its weights or torch."""
    with read_stored(_find(model), "model", skip=("",)) as stored:
        return stored.metadata


def _find(model: Source) -> Path:
    bundled = bundled_models()
    path = bundled.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.exists():
        raise DataError(f"{model}: no such model file; bundled models: {', '.join(bundled)}")
    return path
