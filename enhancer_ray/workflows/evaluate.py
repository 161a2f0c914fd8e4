"""Score a saved model, and audit a data set."""

import logging
from typing import Any

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.load import Data, Loader, Shape
from enhancer_ray.datasets.relatives import related
from enhancer_ray.evaluation.audit import audit_dataset
from enhancer_ray.evaluation.metrics import summarize
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import load
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.workflows.material import require_scorable

log = logging.getLogger(__name__)


def evaluate(model: Predictor | Source, data: Data, **options: Any) -> dict[str, Any]:
    """Metrics on `data`, leaving out the rows that the model trained on, and their kin.

    `options` are those of `load_dataset`, but the window and the adapters are the model's. Peaks
    alone get negatives, away from the model's training rows, and `notes` says how.
    """
    with Loader.of(options, without=["hold_out", "window", "keep_adapters"]) as loader:
        predictor = model if isinstance(model, Predictor) else load(model)
        whole = loader.read(
            data, Shape(predictor.stages, predictor.window, getattr(predictor, "adapters", None))
        )
        rows = _unseen(predictor, whole)
        if left_out := len(whole) - len(rows):
            message = "Left out %s of %s rows: the model trained on them, or on their relatives"
            log.info(message, f"{left_out:,}", f"{len(whole):,}")
        if len(rows) and "enhancer" in predictor.stages:
            avoid = Fingerprints.concatenate([predictor.training, whole.prints])
            completed = loader.with_negatives(rows, avoid)
            rows = completed if len(completed) == len(rows) else _unseen(predictor, completed)
    require_scorable(rows, predictor.stages, " among rows that the model has not seen")
    summary = summarize(rows, predictor.logits(rows.sequences), loader.reading.seed)
    return {"model": predictor.card.name, "left_out": left_out, **summary, "notes": rows.notes}


def _unseen(predictor: Predictor, data: Dataset) -> Dataset:
    return data.select(~related(predictor.training, data.prints)[1])


def audit(data: Data, test: Data | None = None, **options: Any) -> dict[str, Any]:
    """Find copies, near copies, neighbours, label conflicts and shortcuts in `data` and `test`.

    `options` are those of `load_dataset`, and `hold_out`.
    """
    if not options.get("genome") and not options.get("negatives"):
        options["negatives"] = "none"  # Shuffles would only show as their parents' neighbours.
    with Loader.of(options) as loader:
        return audit_dataset(*loader.read_sets(data, test))
