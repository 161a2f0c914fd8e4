"""DACC features for a file of any size."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from enhancer_ray.features.dacc import Columns
from enhancer_ray.features.screening import resolve
from enhancer_ray.io.output import Table
from enhancer_ray.io.records import Records
from enhancer_ray.settings.dacc import DaccSettings

log = logging.getLogger(__name__)


def stream_dacc(
    batches: Iterable[Records],
    properties: str | Sequence[str] = "screened",
    lag: int = 5,
    *,
    both_strands: bool = False,
    batch_values: int = 1 << 20,
) -> Iterator[Table]:
    """`id` and the DACC columns, as one or more batches of about `batch_values` numbers.

    Each sequence is read whole, whatever its length. The log counts those with unknown bases, and
    those that are too short for some lag, which is then NaN.
    """
    settings = DaccSettings.parse({"properties": properties, "lag": lag}, "features")
    names = resolve(settings.properties)
    columns = Columns.of(names, settings.lag)
    labels, size = columns.labels(names), max(1, batch_values // len(columns))
    total = ambiguous = short = 0
    for records in batches:
        sequences = records.encode()
        ambiguous += int(sequences.are_ambiguous().sum())
        for start in range(0, len(sequences), size):
            batch = sequences.between(start, start + size)
            values = columns.compute(batch, both_strands=both_strands)
            total += len(values)
            short += int(np.isnan(values[:, : settings.lag]).any(axis=1).sum())
            ids = records.ids[start : start + size]
            yield {"id": ids, **dict(zip(labels, values.T, strict=True))}
    if not total:
        yield {"id": [], **dict.fromkeys(labels, np.empty(0, np.float32))}
    for count, note in [
        (ambiguous, "hold ambiguous bases, whose dinucleotides were skipped"),
        (short, "have too few known bases for some lags, which are NA"),
    ]:
        if count:
            log.warning("%s of %s sequences %s", f"{count:,}", f"{total:,}", note)
