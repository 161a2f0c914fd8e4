"""A labelled set of sequences."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.labels import ACTIVITY, STAGES, Label, targets
from enhancer_ray.datasets.loci import Locus
from enhancer_ray.datasets.relatives import find_links
from enhancer_ray.datasets.window import choose_window
from enhancer_ray.dna import Sequences
from enhancer_ray.errors import DataError

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Real, labelled rows. Generated rows exist only inside a fit, so they cannot be scored."""

    name: str
    ids: NDArray[np.object_]
    sequences: Sequences
    labels: NDArray[np.int8]
    """`Label` values."""
    lower_case: NDArray[np.float64]
    """The share of each row that was written in lower case. It is never an input."""
    prints: Fingerprints
    groups: NDArray[np.intp]
    """Related rows have the same number."""
    window: int
    """The length that a model of these rows reads."""
    activity: NDArray[np.float64] | None = None
    """If the rows were measured. Their labels are then all `Label.MEASURED`."""
    adapters: Adapters = field(default_factory=Adapters)
    """The flanks that were taken off the rows."""
    is_peaks: bool = False
    """Whether these are files of enhancers alone, which call for negatives to be made."""
    notes: list[str] = field(default_factory=list)
    """What was done to the user's rows, in sentences for a card or a report."""

    @classmethod
    def build(
        cls,
        name: str,
        ids: Sequence[str],
        sequences: Sequences,
        labels: Sequence[int] | np.ndarray,
        *,
        loci: Sequence[Locus] | None = None,
        declared_groups: Sequence[str] | None = None,
        lower_case: NDArray[np.float64] | None = None,
        activity: NDArray[np.float64] | None = None,
        window: int | None = None,
    ) -> Self:
        """Gather rows into a data set, and find which of them are related."""
        count, labels = len(ids), np.array(labels, np.int8)
        # Between adapters, an element's two strands are not each other's reverse complement.
        cores = Adapters.find(sequences).strip(sequences)
        prints = Fingerprints.of(cores, loci or [Locus()] * count, declared_groups or [""] * count)
        return cls(
            name,
            np.array(ids, object),
            sequences,
            labels,
            np.zeros(count) if lower_case is None else lower_case,
            prints,
            find_links(prints).groups(),
            window or choose_window(sequences.lengths, labels, activity),
            activity,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}: {self.describe()})"

    def counts(self) -> dict[str, int]:
        """The rows of each class that is present."""
        labels, counts = np.unique(self.labels, return_counts=True)
        return {str(Label(label)): int(n) for label, n in zip(labels, counts, strict=True)}

    def describe(self) -> str:
        return ", ".join(f"{n:,} {label}" for label, n in self.counts().items()) or "no rows"

    def targets(self, stage: str) -> NDArray[np.float64]:
        """What `stage` learns: each row's activity or side, or NaN for a row outside it."""
        if stage == ACTIVITY:
            return np.full(len(self), np.nan) if self.activity is None else self.activity
        return targets(self.labels, stage)

    @property
    def strata(self) -> np.ndarray:
        """What folds share out evenly: the classes, or fifths of the activities."""
        if self.activity is None:
            return self.labels
        return np.searchsorted(np.quantile(self.activity, [0.2, 0.4, 0.6, 0.8]), self.activity)

    @property
    def stages(self) -> list[str]:
        """The stages that have rows of both classes, or activities that differ."""
        if self.activity is not None:
            return [ACTIVITY] if len(np.unique(self.activity)) > 1 else []
        return [stage for stage in STAGES if np.isin([0, 1], self.targets(stage)).all()]

    def require_stages(self) -> list[str]:
        if not (stages := self.stages):
            if self.activity is not None:
                raise DataError(f"{self.name}: every activity is the same; check the column")
            raise DataError(
                f"{self.name}: found {self.describe()}, but a model needs enhancers and "
                "non-enhancers, or strong and weak enhancers; add the missing class, map it with "
                "--label, or have non-enhancers made with --negatives shuffle or genome"
            )
        return stages

    def conflicts(self) -> NDArray[np.bool_]:
        """The rows that have a copy on the other side of some stage."""
        hashes, found = self.prints.hashes, np.zeros(len(self), bool)
        for sides in map(self.targets, STAGES):
            found |= np.isin(hashes, np.intersect1d(hashes[sides == 0], hashes[sides == 1]))
        return found

    @cached_property
    def digest(self) -> str:
        """Changes with anything that could change a result."""
        arrays: list[np.ndarray] = [
            self.sequences.codes,
            self.sequences.offsets,
            self.labels,
            self.groups,
            self.lower_case,
            *([] if self.activity is None else [self.activity]),
        ]
        digest = hashlib.sha256("\n".join([str(self.window), *self.ids]).encode())
        for array in [*arrays, self.prints.chroms, self.prints.starts, self.prints.ends]:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def noting(self, note: str, level: int = logging.INFO) -> Self:
        """These rows with one more note, which is logged as well."""
        log.log(level, "%s: %s", self.name, note)
        return replace(self, notes=[*self.notes, note])

    def select(self, keep: NDArray[np.bool_]) -> Self:
        """Some of the rows. They keep their groups, even those linked through a row now gone."""
        if keep.all():
            return self
        return replace(
            self,
            ids=self.ids[keep],
            sequences=self.sequences.select(keep),
            labels=self.labels[keep],
            lower_case=self.lower_case[keep],
            prints=self.prints.select(keep),
            groups=self.groups[keep],
            activity=None if self.activity is None else self.activity[keep],
        )
