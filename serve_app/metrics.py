"""Prometheus metrics. They hold counts, and never a sequence or an id."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from types import SimpleNamespace

import numpy as np
import prometheus_client as prometheus
from prometheus_client.core import (
    CounterMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from enhancer_ray.datasets.labels import ACTIVITY
from enhancer_ray.io.output import Table
from enhancer_ray.predictor.predictor import COLUMNS

_ROUTES = {"/", "/v1/predict", "/v1/explain", "/v1/model", "/healthz", "/metrics"}
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_PROBABILITIES = np.arange(1, 11) / 10


class Metrics:
    """Of one replica."""

    def __init__(self, stages: Collection[str]) -> None:
        self._requests = prometheus.Counter(
            "enhancer_ray_requests", "HTTP requests.", ["route", "status"], registry=None
        )
        self._seconds = prometheus.Histogram(
            "enhancer_ray_request_seconds",
            "Time from the headers of a request to its answer.",
            ["route"],
            buckets=_SECONDS,
            registry=None,
        )
        # Tallied a table at a time: the client library's call for each value outweighs the model.
        self._labels: Counter[str | None] = Counter()
        self._buckets = {name: np.zeros(len(_PROBABILITIES), int) for name in stages}
        self._sums = dict.fromkeys(stages, 0.0)

    def count_request(self, path: str, status: int, seconds: float) -> None:
        route = path if path in _ROUTES else "other"  # Callers must not be able to add series.
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_rows(self, table: Table) -> None:
        if ACTIVITY in table:
            values = np.asarray(table[ACTIVITY])
            missing = np.isnan(values).sum()
            self._labels.update({"scored": len(values) - missing, None: missing})
            self._sums[ACTIVITY] += np.nansum(values)
            return
        self._labels.update(table["label"])
        for name in self._buckets:
            values = np.sort(np.asarray(table[COLUMNS[name]]))  # NaN goes last, past every bucket.
            below = values.searchsorted(_PROBABILITIES, "right")
            self._buckets[name] += below
            self._sums[name] += values[: below[-1]].sum()

    def collect(self) -> list[Metric]:
        rows = CounterMetricFamily("enhancer_ray_sequences", "Rows answered.", labels=["label"])
        for label, count in self._labels.items():
            rows.add_metric([label or "not scored"], count)
        return [*self._requests.collect(), *self._seconds.collect(), rows, self._scores()]

    def _scores(self) -> Metric:
        if ACTIVITY in self._sums:  # Its units are the training data's, so no buckets would fit.
            count, total = self._labels["scored"], self._sums[ACTIVITY]
            return SummaryMetricFamily("enhancer_ray_activity", "Activity answered.", count, total)
        scores = HistogramMetricFamily(
            "enhancer_ray_probability", "Probabilities answered.", labels=["stage"]
        )
        for name, counts in self._buckets.items():
            buckets = [*zip(map(str, _PROBABILITIES), counts, strict=True), ("+Inf", counts[-1])]
            scores.add_metric([name], buckets, self._sums[name])
        return scores


def expose(replicas: Mapping[str, Iterable[Metric]]) -> bytes:
    """Prometheus text with series for each replica: a sum would fall whenever one stopped."""
    merged: dict[str, Metric] = {}
    for replica, families in replicas.items():
        for family in families:
            empty = Metric(family.name, family.documentation, family.type)
            merged.setdefault(family.name, empty).samples += [
                sample._replace(labels={**sample.labels, "replica": replica})
                for sample in family.samples
                if not sample.name.endswith("_created")
            ]
    return prometheus.generate_latest(SimpleNamespace(collect=merged.values))
