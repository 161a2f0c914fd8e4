"""A scikit-learn classifier over strings of DNA."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from enhancer_ray.datasets.labels import Label, label_named
from enhancer_ray.dna import Sequences
from enhancer_ray.errors import DataError, listing
from enhancer_ray.io.inputs import as_records
from enhancer_ray.predictor.stage import probability
from enhancer_ray.settings.kinds import DEFAULT_KIND
from enhancer_ray.workflows.train import train

_THREE = {Label.NON_ENHANCER, Label.WEAK, Label.STRONG}


class EnhancerClassifier(ClassifierMixin, BaseEstimator):
    """`X` is strings, or one column of them. `y` has any two labels, or strong, weak and non.

    Of two numbers, the greater is the enhancer. Of two names that do not say, `pos_label` is.
    `settings` are as for `train`, which runs in this process; `predictor_` is its result. Related
    rows leak across scikit-learn's plain splits, so give a group-aware one `Dataset.groups`.
    """

    def __init__(
        self,
        kind: str = DEFAULT_KIND,
        settings: Mapping[str, Any] | None = None,
        random_state: int = 0,
        pos_label: Any = None,
    ) -> None:
        self.kind = kind
        self.settings = settings
        self.random_state = random_state
        self.pos_label = pos_label

    def fit(self, X: Any, y: Any) -> Self:
        texts, y = _texts(X), column_or_1d(y)
        check_consistent_length(texts, y)
        self.classes_ = np.unique(y)
        self.labels_ = _labels_of(self.classes_, self.pos_label)
        pairs = zip(self.labels_, self.classes_, strict=True)
        data = {str(label): texts[y == name] for label, name in pairs}
        settings = {"kind": self.kind, "seed": self.random_state, "local": True}
        self.predictor_ = train(data, **{**settings, **(self.settings or {})})
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Shape (rows, classes), in the order of `classes_`."""
        check_is_fitted(self)
        sequences = Sequences.concatenate([batch.encode() for batch in as_records(_texts(X))])
        logits = self.predictor_.logits(self.predictor_.adapters.strip(sequences))
        if len(blank := np.flatnonzero(np.isnan(logits[self.predictor_.lead]))):
            raise DataError(f"row {blank[0]} of X has too few known bases to score; leave it out")
        enhancer = probability(logits["enhancer"]) if "enhancer" in logits else 1.0
        strong = probability(logits["strength"]) if "strength" in logits else 1.0
        chances = {
            Label.NON_ENHANCER: 1 - enhancer,
            Label.WEAK: enhancer * (1 - strong),
            Label.STRONG: enhancer * strong,
            Label.ENHANCER: enhancer,
        }
        return np.column_stack([chances[label] for label in self.labels_])

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _texts(X: Any) -> NDArray[np.object_]:
    texts = np.asarray(X, object)
    if not texts.size or texts.shape[1:] not in ((), (1,)) or not texts.ndim:
        raise DataError(f"X must be strings, or one column of them, but has shape {texts.shape}")
    return texts.ravel()


def _labels_of(classes: np.ndarray, positive: Any) -> list[Label]:
    named = [label_named(str(name)) for name in classes]
    known = [label for label in named if label is not None]
    if positive is None and len(set(known)) == len(classes) > 1 and set(known) <= _THREE:
        return known
    holds = f"y holds {listing(map(str, classes))}"
    if len(classes) != 2:
        raise DataError(f"{holds}; give two classes, or strong, weak and non")
    if positive is not None:
        is_enhancer = [name == positive for name in classes]
    elif Label.ENHANCER in named:
        is_enhancer = [label is Label.ENHANCER for label in named]
    elif Label.NON_ENHANCER in named:
        is_enhancer = [label is not Label.NON_ENHANCER for label in named]
    else:
        is_enhancer = [False, not isinstance(classes[1], str)]
    if sum(is_enhancer) != 1:
        raise DataError(f"{holds}; say which of them is the enhancer, with pos_label")
    return [Label.ENHANCER if flag else Label.NON_ENHANCER for flag in is_enhancer]
