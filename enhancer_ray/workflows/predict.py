"""Score sequences, or the intervals of a genome, on every core or on a cluster."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from enhancer_ray.io.inputs import Inputs, as_batches
from enhancer_ray.io.output import Table, as_frame
from enhancer_ray.io.tables import Renames
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import DEFAULT_MODEL
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.progress import Progress, silent
from enhancer_ray.workflows.spread import prepare, spread

if TYPE_CHECKING:
    from pandas import DataFrame

_LOOKUP_BASES = 1 << 23
_MODEL_BASES = 1 << 16
"""To an item of work for a slow model: few enough that a small file keeps every core busy."""


def predict(
    inputs: Inputs,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    genome: Source | None = None,
    columns: Renames | None = None,
    progress: Progress = silent,
    **compute: Any,
) -> "DataFrame":
    """`Predictor.predict` on all cores. `compute` takes `threads`, `device` and `address`."""
    return as_frame(
        stream_predictions(
            inputs, model, genome=genome, columns=columns, progress=progress, **compute
        )
    )


def stream_predictions(
    inputs: Inputs,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    genome: Source | None = None,
    columns: Renames | None = None,
    progress: Progress = silent,
    **compute: Any,
) -> Iterator[Table]:
    """The rows of `predict` as one or more batches of columns, in constant memory."""
    predictor, where = prepare(model, **compute)
    batches = as_batches(inputs, predictor.window, genome, columns)
    size = _LOOKUP_BASES if predictor.is_lookup else _MODEL_BASES
    parts = (part for batch in batches for part in batch.split(size, predictor.window))
    done = 0
    for table in spread(Predictor.rows, predictor, parts, where):
        done += len(table["id"])
        progress("Sequences", done, 0)
        yield table
