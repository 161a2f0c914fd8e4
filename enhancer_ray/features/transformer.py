"""DACC as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from enhancer_ray.dna import Sequences
from enhancer_ray.features.dacc import Columns
from enhancer_ray.features.screening import resolve
from enhancer_ray.io.inputs import as_records
from enhancer_ray.settings.dacc import DaccSettings


class DACC(TransformerMixin, BaseEstimator):
    """Turns sequences of any lengths into DACC columns, with iLearn's names and order.

    `properties` is `screened`, `all`, or names. With `both_strands`, a sequence and its reverse
    complement get the same row. A lag that is too long for a sequence gives NaN. Nothing is learnt.
    """

    def __init__(
        self, properties: str | Sequence[str] = "screened", lag: int = 5, both_strands: bool = False
    ) -> None:
        self.properties = properties
        self.lag = lag
        self.both_strands = both_strands

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self._columns()
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        """`X` is strings, a table of one column or with a `sequence` column, or a file."""
        if getattr(X, "shape", ())[1:] == (1,):
            X = np.ravel(X)
        batches = [records.encode() for records in as_records(X)]
        sequences = Sequences.concatenate([Sequences.encode([]), *batches])
        return self._columns()[0].compute(sequences, both_strands=self.both_strands)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        columns, names = self._columns()
        return np.array(columns.labels(names), object)

    def _columns(self) -> tuple[Columns, Sequence[str]]:
        settings = DaccSettings.parse({"properties": self.properties, "lag": self.lag}, "DACC")
        names = resolve(settings.properties)
        return Columns.of(names, settings.lag), names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags
