"""Turn what a user calls `DATA` into a `Dataset`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import Label, interpret, label_named, require_label
from enhancer_ray.datasets.loci import read_loci
from enhancer_ray.datasets.named import NAMED_SETS
from enhancer_ray.dna import MIN_BASES, Sequences
from enhancer_ray.errors import DataError, UsageError, listing, quote
from enhancer_ray.io.inputs import Inputs, as_records
from enhancer_ray.io.records import Records, read_records
from enhancer_ray.io.tables import MISSING
from enhancer_ray.io.text import Source

if TYPE_CHECKING:
    from pandas import DataFrame

Data = Union[Dataset, Source, Sequence[Source], Mapping[str, Inputs], "DataFrame"]

log = logging.getLogger(__name__)


def load_dataset(data: Data, labels: Mapping[Any, str] | None = None) -> Dataset:
    """Load labelled sequences, and group the related ones.

    `data` is a named set such as `"liu"`; a table or DataFrame with `sequence` and `label`; files
    by class, as `["strong=a.fa", "weak=b.fa"]` or `{"strong": "a.fa", "weak": [...]}`; or a list
    of several. `labels` maps a table's own labels to `strong`, `weak`, `enhancer`, `non` or `drop`.
    """
    if isinstance(data, Dataset):
        return data
    name, parts = _open(data)
    if not parts:
        raise DataError(f"{name}: there are no sequences")
    batches = [records for _, records in parts]
    classes = _classes(parts, labels or {})
    sequences = Sequences.concatenate([records.encode() for records in batches])
    dataset = Dataset.build(
        name,
        [name for records in batches for name in records.ids],
        sequences,
        [label or 0 for label in classes],
        loci=[locus for records in batches for locus in read_loci(records)],
        declared_groups=[
            "" if group.upper() in MISSING else group
            for records in batches
            for group in records.columns.get("group", [""] * len(records.ids))
        ],
        lower_case=np.concatenate([_lower_case(records.texts) for records in batches]),
    )
    return _without_blank_rows(dataset.select(np.array([label is not None for label in classes])))


def split_class(argument: str) -> tuple[str | None, str]:
    """The class and the path of `strong=a.fa`. Anything else is a path with no class."""
    name, equals, path = argument.partition("=")
    return (name, path) if equals and label_named(name) is not None else (None, argument)


def _open(data: Any) -> tuple[str, list[tuple[Label | None, Records]]]:
    """The set's name, and its batches, each with its class unless it has a label column."""
    if isinstance(data, Mapping):
        by_class = [(require_label(name), as_records(inputs)) for name, inputs in data.items()]
        return " ".join(data), [(c, records) for c, batches in by_class for records in batches]
    if not isinstance(data, str | PathLike | Sequence):
        return "DataFrame", [(None, records) for records in as_records(data)]
    items = [data] if isinstance(data, str | PathLike) else data
    if not all(isinstance(item, str | PathLike) for item in items):
        raise UsageError("a list holds names or paths; for rows in memory, pass one DataFrame")
    arguments = [fspath(item) for item in items]
    name = " ".join(Path(split_class(argument)[1]).name for argument in arguments)
    return name, [part for argument in arguments for part in _read(argument)]


def _read(argument: str) -> Iterator[tuple[Label | None, Records]]:
    files: Sequence[tuple[str | None, Source]] = [split_class(argument)]
    if argument in NAMED_SETS:
        files = NAMED_SETS[argument].fetch()
    elif files[0][0] is None and argument != "-" and not Path(argument).exists():
        raise DataError(
            f"{argument}: no such file; DATA is a table, a named set ({', '.join(NAMED_SETS)}), "
            "or files by class (strong=a.fa weak=b.fa non=c.fa)"
        )
    for name, path in files:
        batches = list(read_records(Path(path).expanduser() if path != "-" else path))
        if not batches:
            raise DataError(f"{path}: there are no sequences")
        yield from ((None if name is None else require_label(name), records) for records in batches)


def _classes(
    parts: list[tuple[Label | None, Records]], mapping: Mapping[str, str]
) -> list[Label | None]:
    tables = [records for label, records in parts if label is None]
    for records in tables:
        if "label" not in records.columns:
            raise DataError(
                f"{records.source}: there is no 'label' column; add one, or give files by class "
                "(strong=a.fa weak=b.fa non=c.fa)"
            )
    found = sorted({text for records in tables for text in records.columns["label"]})
    meanings = interpret(found, mapping)
    classes: list[Label | None] = []
    for label, records in parts:
        if label is not None:
            classes += [label] * len(records.ids)
            continue
        for row, text in enumerate(records.columns["label"]):
            if text not in meanings:
                raise records.error(
                    row,
                    f"the label {quote(text)} is {'unclear' if text else 'empty'} (found "
                    f"{listing(found)}); write strong, weak, enhancer or non, or map each with "
                    "--label, as in --label 2=strong or --label other=drop",
                )
            classes.append(meanings[text])
    return classes


def _lower_case(texts: Sequence[str]) -> np.ndarray:
    letters = [text.encode("ascii", "ignore") for text in texts]
    lower = bytes(range(ord("a"), ord("z") + 1))
    return np.array([1 - len(t.translate(None, lower)) / len(t) if t else 0.0 for t in letters])


def _without_blank_rows(dataset: Dataset) -> Dataset:
    if not len(dataset):
        raise DataError(f"{dataset.name}: every row is mapped to 'drop'")
    usable = np.isin(np.arange(len(dataset)), dataset.sequences.windows(dataset.window).rows)
    if not usable.any():
        raise DataError(f"{dataset.name}: no sequence has {MIN_BASES} known bases")
    if not usable.all():
        blank = dataset.ids[~usable]
        message = "%s: left out %d rows with too few known bases to score: %s"
        log.warning(message, dataset.name, len(blank), listing(blank, 3))
    return dataset.select(usable)
