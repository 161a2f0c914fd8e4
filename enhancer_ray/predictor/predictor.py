"""The one prediction path, which the command line, Python and the server all take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.labels import ACTIVITY, STAGES, Label
from enhancer_ray.dna import Codes, Sequences
from enhancer_ray.errors import UsageError, listing, quote
from enhancer_ray.io.inputs import Batch, Inputs, as_batches
from enhancer_ray.io.model_file import Stored, nest, write_stored
from enhancer_ray.io.output import Column, Table, as_frame
from enhancer_ray.io.tables import Renames
from enhancer_ray.io.text import Source
from enhancer_ray.models.kmer import KmerModel, KmerPair
from enhancer_ray.predictor.card import Card
from enhancer_ray.predictor.stage import Stage, probability

if TYPE_CHECKING:
    from pandas import DataFrame

COLUMNS = {"enhancer": "p_enhancer", "strength": "p_strong"}
"""The column that holds each stage's probability."""
_LEADS = (ACTIVITY, "enhancer", "strength")
_LABELS = np.array([*map(str, Label), None], object)
_NOTES = [
    "adapters removed",
    "shorter than the window",
    "mean over windows",
    "ambiguous bases skipped",
]
_STATUSES = np.array(
    [
        *("; ".join(compress(_NOTES, on)) or "ok" for on in product([0, 1], repeat=len(_NOTES))),
        "not scored: too few known bases",
    ],
    object,
)
"""For each choice of `_NOTES`, read as a binary number."""


@dataclass(frozen=True)
class Readout:
    """Turns log-odds into rows. It holds no weights, so the stages can run in other processes."""

    window: int
    thresholds: dict[str, float]
    """By stage."""
    adapters: Adapters

    def calls(self, stage: str, logits: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which sequences `stage` calls positive."""
        return _shown(logits) >= self.thresholds[stage]

    def table(
        self,
        ids: Sequence[str],
        sequences: Sequences,
        logits: Mapping[str, NDArray[np.float64]],
        flags: Mapping[int, str] | None = None,
    ) -> Table:
        """The rows of `Predictor.predict`, from each stage's log-odds or activity.

        `sequences` are as given, and `logits` are of them without `adapters`. `flags` says, by
        row, why a record has no bases.
        """
        scores = self._scores(logits)
        unscored = np.isnan(logits[next(name for name in _LEADS if name in logits)])
        if ACTIVITY not in logits:
            calls = {name: self.calls(name, values) for name, values in logits.items()}
            scores["label"] = _LABELS[np.where(unscored, -1, decide(calls))].tolist()
        statuses = _STATUSES[np.where(unscored, -1, self._statuses(sequences))].tolist()
        for row, flag in (flags or {}).items():
            statuses[row] = f"not scored: {flag}"
        return {"id": ids, "length": sequences.lengths, **scores, "status": statuses}

    def _scores(self, logits: Mapping[str, NDArray[np.float64]]) -> dict[str, Column]:
        if ACTIVITY in logits:
            return {ACTIVITY: logits[ACTIVITY]}
        missing = np.full(len(next(iter(logits.values()))), np.nan)
        return {COLUMNS[name]: _shown(logits.get(name, missing)) for name in STAGES}

    def _statuses(self, sequences: Sequences) -> NDArray[np.intp]:
        scored = self.adapters.strip(sequences)
        lengths = scored.lengths
        is_stripped = lengths < sequences.lengths
        notes = [is_stripped, lengths < self.window, lengths > self.window, scored.are_ambiguous()]
        return np.ravel_multi_index(notes, [2] * len(notes))


def _shown(logits: NDArray[np.float64]) -> NDArray[np.float64]:
    # Rounding before the labels are chosen keeps the two in step in every output format.
    return probability(logits).round(6)


@dataclass(frozen=True, repr=False, eq=False)
class Predictor:
    stages: dict[str, Stage]
    """`enhancer`, `strength` or both; or `activity` alone."""
    window: int
    card: Card
    training: Fingerprints | None
    """Of the rows that it learnt from, so that `evaluate` can leave them and their kin out."""
    adapters: Adapters = field(default_factory=Adapters)
    """The flanks that were cut from those rows."""

    def __repr__(self) -> str:
        kinds = ", ".join(f"{name}={s.model.recipe.kind}" for name, s in self.stages.items())
        return f"Predictor({self.card.name!r}, window={self.window}, {kinds})"

    @property
    def lead(self) -> str:
        """The stage that speaks for the model where there is room for one score only."""
        return next(name for name in _LEADS if name in self.stages)

    @property
    def is_lookup(self) -> bool:
        """Whether every stage is a look-up table, hundreds of times as fast as a network."""
        return all(isinstance(stage.model, KmerModel) for stage in self.stages.values())

    @property
    def readout(self) -> Readout:
        thresholds = {name: stage.threshold for name, stage in self.stages.items()}
        return Readout(self.window, thresholds, self.adapters)

    def choose(self, stage: str | None) -> str:
        """The stage that a user named, or else `lead`."""
        if stage and stage not in self.stages:
            raise UsageError(f"the model has no stage {quote(stage)}; use {listing(self.stages)}")
        return stage or self.lead

    def predict(
        self, inputs: Inputs, *, genome: Source | None = None, columns: Renames | None = None
    ) -> "DataFrame":
        """One row a sequence, in order: `id length p_enhancer p_strong label status`.

        `inputs` is strings, a dict or Series of them by id, a DataFrame with a `sequence` column,
        or a file, which with a `genome` is BED. `columns` maps `sequence` and `id` to a table's own
        names for them. `p_strong` is conditional on being an enhancer.
        """
        return as_frame(self.stream(inputs, genome=genome, columns=columns))

    def stream(
        self, inputs: Inputs, *, genome: Source | None = None, columns: Renames | None = None
    ) -> Iterator[Table]:
        """The rows of `predict` as one or more batches of columns, in constant memory."""
        return map(self.rows, as_batches(inputs, self.window, genome, columns))

    def rows(self, batch: Batch) -> Table:
        """The rows of `predict` for one batch."""
        logits = self.logits(self.adapters.strip(batch.sequences))
        return self.readout.table(batch.ids, batch.sequences, logits, batch.flags)

    def logits(self, sequences: Sequences) -> dict[str, NDArray[np.float64]]:
        """Each stage's calibrated log-odds; NaN for a sequence that cannot be scored."""
        return dict(zip(self.stages, sequences.mean_scores(self._score, self.window), strict=True))

    def describe(self) -> dict[str, Any]:
        """The card, the window and each stage's settings, as JSON values."""
        stages = {name: stage.describe() for name, stage in self.stages.items()}
        reading = {"window": self.window, "adapters": self.adapters.model_dump()}
        return {**self.card.model_dump(mode="json"), **reading, "stages": stages}

    def save(self, path: Source) -> None:
        """Write the model file that `load` opens."""
        groups = {name: stage.stored().arrays for name, stage in self.stages.items()}
        arrays = nest({**groups, "training": self.training.stored() if self.training else {}})
        write_stored(path, "model", Stored(self.describe(), arrays))

    def _score(self, codes: Codes) -> list[NDArray[np.float64]]:
        stages = self.stages.values()
        scores = self._pair.score(codes) if self._pair else [s.model.score(codes) for s in stages]
        return [stage.calibration(raw) for stage, raw in zip(stages, scores, strict=True)]

    @cached_property
    def _pair(self) -> KmerPair | None:
        match [stage.model for stage in self.stages.values()]:
            case [KmerModel() as one, KmerModel() as other] if one.recipe.span == other.recipe.span:
                return KmerPair(one, other)
        return None


def decide(calls: dict[str, NDArray[np.bool_]]) -> np.ndarray:
    """The `Label` of each row, from which stages called it positive."""
    labels: np.ndarray = np.array(Label.ENHANCER)
    if "strength" in calls:
        labels = np.where(calls["strength"], Label.STRONG, Label.WEAK)
    return np.where(calls.get("enhancer", True), labels, Label.NON_ENHANCER)
