"""Score a saved model, and audit a data set."""

import logging
from typing import Any

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.load import Data, Loader, Shape
from enhancer_ray.datasets.relatives import related
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.evaluation.audit import audit_dataset
from enhancer_ray.evaluation.metrics import summarize
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import DEFAULT_MODEL, load
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.workflows.material import require_scorable

log = logging.getLogger(__name__)


def evaluate(
    data: Data, model: Predictor | Source = DEFAULT_MODEL, **options: Any
) -> dict[str, Any]:
    """Metrics on `data`, leaving out the rows that the model trained on, and their kin.

    `options` are those of `load_dataset`, but the window and the adapters are the model's. Peaks
    alone get negatives, away from the model's training rows, and `notes` says how.
    """
    with Loader.of(options, without=["hold_out", "window", "keep_adapters"]) as loader:
        predictor = model if isinstance(model, Predictor) else load(model)
        if predictor.training is None:
            raise UsageError("this model was loaded without its fingerprints; load it with them")
        whole = loader.read(data, Shape(predictor.stages, predictor.window, predictor.adapters))
        _, seen = related(predictor.training, whole.prints)
        rows = whole.select(~seen)
        if seen.all():
            cause = "the model trained on every row, or on a relative of it"
            raise DataError(f"{whole.name}: {cause}; give other data, or see `info MODEL`")
        if left_out := int(seen.sum()):
            message = "Left out %s of %s rows: the model trained on them, or on their relatives"
            log.info(message, f"{left_out:,}", f"{len(whole):,}")
        if "enhancer" in predictor.stages:
            rows = _with_negatives(loader, rows, predictor.training, whole.prints.select(seen))
    require_scorable(rows, predictor.stages, " among rows that the model has not seen")
    summary = summarize(rows, predictor.logits(rows.sequences), loader.reading.seed)
    return {"model": predictor.card.name, "left_out": left_out, **summary, "notes": rows.notes}


def _with_negatives(
    loader: Loader, rows: Dataset, training: Fingerprints, left_out: Fingerprints
) -> Dataset:
    completed = loader.with_negatives(rows, Fingerprints.concatenate([training, left_out]))
    if len(completed) == len(rows):
        return completed
    _, seen = related(training, completed.prints)
    if seen.any():
        note = f"Left out {seen.sum():,} more rows, which negatives relate to the training rows."
        return completed.select(~seen).noting(note)
    return completed


def audit(data: Data, test: Data | None = None, **options: Any) -> dict[str, Any]:
    """Find copies, near copies, neighbours, label conflicts and shortcuts in `data` and `test`.

    `options` are those of `load_dataset`, and `hold_out`.
    """
    if not options.get("genome") and not options.get("negatives"):
        options["negatives"] = "none"  # Shuffles would only show as their parents' neighbours.
    with Loader.of(options) as loader:
        return audit_dataset(*loader.read_sets(data, test))
