"""Turn what a user calls `DATA` into a `Dataset`."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Union

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.labels import Label
from enhancer_ray.datasets.negatives import with_background, with_shuffles
from enhancer_ray.datasets.outcomes import DROPPED, Outcomes, read_outcomes
from enhancer_ray.datasets.sources import Part, Sources, check_size, lower_case_shares
from enhancer_ray.datasets.splits import hold_out
from enhancer_ray.datasets.window import choose_window, padding_tells, usual_length
from enhancer_ray.dna import MIN_BASES, Sequences
from enhancer_ray.errors import DataError, UsageError, listing
from enhancer_ray.io.genome import Genome, chromosome
from enhancer_ray.io.inputs import Inputs
from enhancer_ray.io.tables import MISSING
from enhancer_ray.io.text import Source
from enhancer_ray.settings.reading import Reading

if TYPE_CHECKING:
    from pandas import DataFrame

Data = Union[Dataset, Source, Sequence[Source], Mapping[str, Inputs], "DataFrame"]

SUMMIT_WINDOW = 200
"""The bases around a summit, unless a window is given."""

_RATIO_TAIL = 5


def load_dataset(data: Data, **options: Any) -> Dataset:
    """Load labelled or measured sequences, and group the related ones.

    `data` is a named set such as `"liu"`; a table or DataFrame with `sequence` and `label` or
    `activity`; files by class, as `["strong=a.fa", "weak=b.fa"]` or `{"enhancer": "peaks.bed"}`; or
    a list of several. `options` are `labels={"2": "strong", "*": "drop"}`, `columns={"activity":
    "log2"}`, `genome`, `window`, `keep_adapters`, `negatives`, `negatives_per_peak` and `seed`.
    """
    with Loader.of(options, without=["hold_out"]) as loader:
        return loader.with_negatives(loader.read(data))


@dataclass(frozen=True)
class Shape:
    """How a model's training rows were read, and so how its test rows must be."""

    stages: Collection[str] = ()
    window: int | None = None
    adapters: Adapters | None = None


class Loader(ExitStack):
    """Reads data sets in one way. Within the block, it opens their genome at most once."""

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self.reading = reading

    @classmethod
    def of(cls, options: Mapping[str, Any], without: Collection[str] = ()) -> Self:
        """From keyword settings, in which `None` leaves a default."""
        given = {key: value for key, value in options.items() if value is not None}
        if unusable := given.keys() & set(without):
            raise UsageError(f"{listing(unusable)} does not apply here; drop it")
        return cls(Reading.parse(given, "options"))

    @cached_property
    def genome(self) -> Genome:
        if self.reading.genome is None:
            raise UsageError("negatives from the genome need one; give it with -g")
        return self.enter_context(Genome.open(Path(self.reading.genome).expanduser()))

    def read_sets(
        self, data: Data, test: Data | None, stages: Collection[str] = ()
    ) -> tuple[Dataset, Dataset | None]:
        """`data` and its test set, each with its negatives. They may still be related."""
        if test is not None and self.reading.hold_out:
            raise UsageError("--hold-out makes the test set; drop either it or --test")
        rows = self.read(data, Shape(stages))
        if self.reading.hold_out:
            rows, held_out = hold_out(rows, self.reading.hold_out)
        elif test is not None:
            held_out = self.read(
                test, Shape(rows.stages or ["enhancer"], rows.window, rows.adapters)
            )
        else:
            return self.with_negatives(rows), None
        held_out = self.with_negatives(held_out, avoid=rows.prints)
        return self.with_negatives(rows, avoid=held_out.prints), held_out

    def read(self, data: Data, shape: Shape = Shape()) -> Dataset:
        """The rows that `data` holds, and no others."""
        reading, window = self.reading, shape.window or self.reading.window
        if isinstance(data, Dataset):
            return (
                data if window in (None, data.window) else _scorable(replace(data, window=window))
            )
        genome = None if reading.genome is None else lambda: self.genome
        name, parts = Sources(reading.columns, genome, window or SUMMIT_WINDOW).open(data)
        if not parts:
            raise DataError(f"{name}: there are no sequences")
        adapters = Adapters() if reading.keep_adapters else shape.adapters
        outcomes = read_outcomes(parts, reading, shape.stages, is_test=bool(shape.window))
        dataset = _scorable(_assemble(name, parts, outcomes, reading.hold_out, window, adapters))
        dataset = _checked_for_scale(dataset)
        dataset = dataset if reading.keep_adapters else _checked_for_flanks(dataset)
        return _checked_for_length(dataset) if window and not shape.window else dataset

    def with_negatives(self, data: Dataset, avoid: Fingerprints | None = None) -> Dataset:
        """`data` with non-enhancers, if it needs them. They are no neighbours of `avoid`."""
        how, per_peak = self.reading.negatives, self.reading.negatives_per_peak
        if how == "none" or (how == "auto" and not data.is_peaks):
            return data
        if np.isin(data.labels, [Label.NON_ENHANCER, Label.MEASURED]).any():
            return data.noting(f"No negatives were made, since there are {data.describe()}.")
        check_size(
            data.name, len(data) * (1 + per_peak), len(data.sequences.codes) * (1 + per_peak)
        )
        # Each set has its own stream, whatever else is loaded with it.
        rng = np.random.default_rng([self.reading.seed, int(data.prints.hashes.sum())])
        if how == "shuffle" or (how == "auto" and self.reading.genome is None):
            return with_shuffles(data, per_peak, rng)
        return with_background(data, self.genome, per_peak, rng, avoid)


def _assemble(
    name: str,
    parts: list[Part],
    outcomes: Outcomes,
    held_out: list[str],
    window: int | None,
    adapters: Adapters | None,
) -> Dataset:
    """The usable rows. Those on `held_out` chromosomes have no say in the window or adapters."""
    batches = [records for part in parts for records in part.batches]
    ids = np.array([name for records in batches for name in records.ids], object)
    keep = outcomes.labels != DROPPED
    if not keep.any():
        raise DataError(f"{name}: every row is mapped to 'drop'")
    faults = {"lie outside the genome": _outside(parts)}
    if outcomes.activity is not None:
        faults["have no activity"] = np.isnan(outcomes.activity) & keep
    for fault, rows in faults.items():
        if not (keep := keep & ~rows).any():
            raise DataError(f"{name}: all rows {fault}")

    loci = list(compress((locus for part in parts for locus in part.loci), keep))
    held = set(map(chromosome, held_out))
    learnt = np.array([locus.chrom not in held for locus in loci])
    whole = Sequences.concatenate([records.encode() for records in batches])
    whole = whole if keep.all() else whole.select(keep)
    adapters = Adapters.find(whole, learnt) if adapters is None else adapters
    sequences = adapters.strip(whole)
    labels = outcomes.labels[keep]
    activity = None if outcomes.activity is None else outcomes.activity[keep]
    lengths = sequences.lengths[learnt]
    if any(part.has_summits for part in parts):
        lengths = np.minimum(lengths, SUMMIT_WINDOW)
    chosen = window or choose_window(
        lengths, labels[learnt], None if activity is None else activity[learnt]
    )
    groups = (cell for part in parts for cell in part.column("group") or [""] * len(part.loci))
    dataset = Dataset.build(
        name,
        ids[keep],
        sequences,
        labels,
        loci=loci,
        declared_groups=[
            "" if cell.upper() in MISSING else cell for cell in compress(groups, keep)
        ],
        lower_case=np.concatenate([lower_case_shares(records.texts) for records in batches])[keep],
        activity=activity,
        window=chosen,
    )
    is_peaks = {part.label for part in parts} == {Label.ENHANCER}
    dataset = replace(dataset, adapters=adapters, is_peaks=is_peaks)
    dataset = _noting_loss(
        dataset, [i for part in parts for i in part.blank], f"have under {MIN_BASES} bases"
    )
    for fault, rows in faults.items():
        dataset = _noting_loss(dataset, ids[rows], fault)
    if trimmed := np.count_nonzero(sequences.lengths < whole.lengths):
        note = f"Took the adapters {adapters} off {trimmed:,} of {len(dataset):,} rows."
        dataset = dataset.noting(note)
    if not window and chosen < usual_length(lengths):
        note = f"Length predicts the target, so the window is cut to {chosen:,} bases to hide it."
        dataset = dataset.noting(note)
    return dataset


def _outside(parts: list[Part]) -> NDArray[np.bool_]:
    """The intervals that their genome lacks. Many of them mean that it is the wrong one."""
    masks = []
    for part in parts:
        mask = np.concatenate([np.isin(np.arange(len(b.ids)), [*b.flags]) for b in part.batches])
        if mask.mean() > 0.5:
            cause = f"it lies outside the genome, as {mask.sum():,} of {len(mask):,} intervals do"
            raise part.error(int(mask.argmax()), f"{cause}; is the genome's build the right one?")
        masks.append(mask)
    return np.concatenate(masks)


def _scorable(data: Dataset) -> Dataset:
    lengths = data.sequences.lengths
    check_size(data.name, len(data), int(np.maximum(lengths, data.window).sum()))
    usable = np.bincount(data.sequences.windows(data.window).rows, minlength=len(data)) > 0
    if not usable.any():
        raise DataError(f"{data.name}: no sequence has {MIN_BASES} known bases")
    return _noting_loss(data.select(usable), data.ids[~usable], "have too few known bases to score")


def _noting_loss(data: Dataset, ids: Collection[str], fault: str) -> Dataset:
    if not len(ids):
        return data
    note = f"Left out {len(ids):,} rows that {fault} ({listing(ids, 3)})."
    return data.noting(note, logging.WARNING)


def _checked_for_flanks(data: Dataset) -> Dataset:
    """Flanks of one class are not taken off, since they may be what sets it apart."""
    for label in np.unique(data.labels):
        if flanks := Adapters.find(data.sequences, data.labels == label):
            note = f"Nearly all {Label(label)} rows are {flanks}; if those are adapters, trim them."
            data = data.noting(note, logging.WARNING)
    return data


def _checked_for_length(data: Dataset) -> Dataset:
    lengths = data.sequences.lengths
    if padding_tells(data.window, lengths, data.labels, data.activity):
        return data.noting(
            f"Length predicts the target, and a window of {data.window:,} bases lets a model see "
            f"it; the shortest row has {lengths.min():,}, so use that as the window.",
            logging.WARNING,
        )
    return data


def _checked_for_scale(data: Dataset) -> Dataset:
    """A log ratio is seldom all positive, and never has a tail like that of a ratio."""
    if data.activity is not None and data.activity.min() >= 0:
        middle, top = np.quantile(data.activity, [0.5, 0.99])
        if top > _RATIO_TAIL * middle > 0:
            return data.noting(
                f"The activities look like counts or ratios (median {middle:.3g}, 99th percentile "
                f"{top:.3g}), so a few rows will rule the fit; take their logarithm first.",
                logging.WARNING,
            )
    return data
