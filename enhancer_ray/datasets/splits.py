"""Folds that keep related rows together."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import hash_names
from enhancer_ray.datasets.labels import STAGES, Label
from enhancer_ray.datasets.loci import UNPLACED
from enhancer_ray.datasets.relatives import related
from enhancer_ray.errors import DataError, listing, quote
from enhancer_ray.io.genome import chromosome

log = logging.getLogger(__name__)


def assign_folds(
    data: Dataset,
    count: int,
    split: Literal["groups", "chromosomes"],
    seed: int,
    stages: Sequence[str] = (),
) -> NDArray[np.intp]:
    """Each row's fold, holding out whole groups or whole chromosomes.

    Where rows name a chromosome but no position, any two on it may be neighbours, so chromosomes
    are held out whichever is asked.
    """
    has_chrom = data.prints.chroms != 0
    if split == "chromosomes":
        _require_chromosomes(data)
    if split == "groups" and (has_chrom & (data.prints.starts == UNPLACED)).any():
        log.info("Holding out whole chromosomes, since some rows have no position on theirs")
        split = "chromosomes"
    units = data.groups
    if split == "chromosomes":
        units = np.where(has_chrom, data.prints.chroms, data.groups.astype(np.uint64))
    for stage in stages or data.stages:
        available, label = scarcest(data, stage, units)
        if available < count:
            raise DataError(
                f"{data.name}: the {label} rows fall in {available} unrelated {split}, "
                f"too few for {count} folds; ask for fewer with --folds, or add data"
            )
    return stratify(units, data.strata, count, seed)


def hold_out(data: Dataset, names: Sequence[str]) -> tuple[Dataset, Dataset]:
    """The rows on other chromosomes, and those on the named ones."""
    _require_chromosomes(data)
    hashes = hash_names([chromosome(name) for name in names])
    if absent := [n for n, h in zip(names, hashes, strict=True) if h not in data.prints.chroms]:
        raise DataError(f"{data.name}: no row lies on {listing(absent)}; check --hold-out")
    held = np.isin(data.prints.chroms, hashes)
    if held.all():
        raise DataError(f"{data.name}: every row lies on {listing(names)}; hold out fewer")
    test = replace(data.select(held), name=f"{data.name} ({', '.join(names)})")
    return data.select(~held), test


def _require_chromosomes(data: Dataset) -> None:
    if len(unplaced := data.ids[data.prints.chroms == 0]):
        raise DataError(
            f"{data.name}: {quote(unplaced[0])} names no chromosome; add a 'chrom' "
            "column, or put coordinates such as chr1:100-300 in the ids"
        )


def scarcest(data: Dataset, stage: str, units: np.ndarray) -> tuple[int, Label]:
    """The side of `stage` that falls in the fewest `units`: how many, and its class."""
    sides = STAGES.get(stage, [[Label.MEASURED]])
    return min((len(np.unique(units[np.isin(data.labels, side)])), side[-1]) for side in sides)


def training_rows(data: Dataset, held_out: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that are unrelated to every held-out row."""
    return ~np.isin(data.groups, data.groups[held_out])


def without_ids(data: Dataset, ids: Sequence[str]) -> Dataset:
    """`data` less the named rows and their relatives."""
    if absent := set(ids).difference(data.ids):
        raise DataError(f"{data.name}: no row has the id {listing(sorted(absent))}; check exclude")
    kept = training_rows(data, np.isin(data.ids, ids))
    note = f"Left out {listing(ids, 3)}, with any relatives: {(~kept).sum():,} rows."
    return data.select(kept).noting(note)


def without_relatives(data: Dataset, test: Dataset) -> Dataset:
    """`data` less the rows that are related to `test`."""
    dropped = ~training_rows(data, related(data.prints, test.prints)[0])
    if dropped.all():
        raise DataError(
            f"every row of {data.name} is a copy, a neighbour or a group-mate of a row of "
            f"{test.name}; test on other sequences"
        )
    unplaced = data.prints.chroms[~dropped & (data.prints.starts == UNPLACED)]
    if np.isin(unplaced[unplaced != 0], test.prints.chroms).any():
        log.warning("Rows with a chromosome but no position cannot be checked for neighbours")
    if dropped.any():
        message = "Dropped %s of %s training rows, which are related to %s"
        log.info(message, f"{dropped.sum():,}", f"{len(data):,}", test.name)
    return data.select(~dropped)


def stratify(units: np.ndarray, labels: np.ndarray, count: int, seed: int) -> NDArray[np.intp]:
    """Deal whole units into `count` folds, giving each about the same share of every class.

    The largest go first, each to the fold that has least of its classes. scikit-learn's
    `StratifiedGroupKFold` has the same aim, but takes minutes over 100,000 groups.
    """
    rng = np.random.default_rng(seed)
    units, labels = (np.unique(values, return_inverse=True)[1] for values in (units, labels))
    shares = np.zeros((units.max() + 1, labels.max() + 1))
    np.add.at(shares, (units, labels), 1)
    order = np.lexsort([rng.random(len(shares)), -shares.sum(axis=1)])
    shares /= shares.sum(axis=0)
    loads, folds = np.zeros((count, shares.shape[1])), np.empty(len(shares), np.intp)
    for unit in order:
        folds[unit] = fold = (loads @ shares[unit]).argmin()
        loads[fold] += shares[unit]
    return rng.permutation(count)[folds][units]
