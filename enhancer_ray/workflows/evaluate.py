"""Score a saved model, and audit a data set."""

import logging
from collections.abc import Mapping
from typing import Any

from enhancer_ray.datasets.load import Data, load_dataset
from enhancer_ray.datasets.relatives import related
from enhancer_ray.errors import DataError
from enhancer_ray.evaluation.audit import audit_dataset
from enhancer_ray.evaluation.metrics import summarize
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import load
from enhancer_ray.predictor.predictor import Predictor

log = logging.getLogger(__name__)


def evaluate(
    model: Predictor | Source, data: Data, labels: Mapping[str, str] | None = None, seed: int = 0
) -> dict[str, Any]:
    """Metrics on labelled `data`, leaving out the rows that the model trained on, and their kin."""
    predictor = model if isinstance(model, Predictor) else load(model)
    whole = load_dataset(data, labels)
    _, seen = related(predictor.training, whole.prints)
    unseen = whole.select(~seen)
    if seen.any():
        message = "Left out %s of %s rows: the model trained on them, or on their relatives"
        log.info(message, f"{seen.sum():,}", f"{len(whole):,}")
    if not set(unseen.stages) & set(predictor.stages):
        raise DataError(
            f"{whole.name}: scoring the {' or '.join(predictor.stages)} stage needs both its "
            f"classes among rows that the model has not seen, and there are {unseen.describe()}"
        )
    summary = summarize(unseen, predictor.logits(unseen.sequences), seed)
    return {"model": predictor.card.name, "left_out": int(seen.sum()), **summary}


def audit(
    data: Data, test: Data | None = None, labels: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Find copies, near copies, neighbours, label conflicts and shortcuts in `data` and `test`."""
    held_out = None if test is None else load_dataset(test, labels)
    return audit_dataset(load_dataset(data, labels), held_out)
