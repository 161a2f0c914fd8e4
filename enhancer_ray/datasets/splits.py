"""Folds that keep related rows together."""

import logging
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import Label
from enhancer_ray.datasets.loci import UNPLACED
from enhancer_ray.datasets.relatives import related
from enhancer_ray.errors import DataError, quote

log = logging.getLogger(__name__)


def assign_folds(
    data: Dataset, count: int, split: Literal["groups", "chromosomes"], seed: int
) -> NDArray[np.intp]:
    """Each row's fold, holding out whole groups or whole chromosomes.

    Where rows name a chromosome but no position, any two on it may be neighbours, so chromosomes
    are held out whichever is asked.
    """
    has_chrom = data.prints.chroms != 0
    if split == "chromosomes" and not has_chrom.all():
        raise DataError(
            f"{data.name}: {quote(data.ids[~has_chrom][0])} names no chromosome; add a 'chrom' "
            "column, or put coordinates such as chr1:100-300 in the ids"
        )
    if split == "groups" and (has_chrom & (data.prints.starts == UNPLACED)).any():
        log.info("Holding out whole chromosomes, since some rows have no position on theirs")
        split = "chromosomes"
    units = data.groups
    if split == "chromosomes":
        units = np.where(has_chrom, data.prints.chroms, data.groups.astype(np.uint64))
    label, available = scarcest_class(units, data.labels)
    if available < count:
        raise DataError(
            f"{data.name}: the {label} rows fall in {available} unrelated {split}, too few for "
            f"{count} folds; ask for fewer with --folds, or add data"
        )
    return stratify(units, data.labels, count, seed)


def training_rows(data: Dataset, held_out: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The rows that are unrelated to every held-out row."""
    return ~np.isin(data.groups, data.groups[held_out])


def without_relatives(data: Dataset, test: Dataset) -> Dataset:
    """`data` less the rows that are related to `test`."""
    dropped = related(data.prints, test.prints)
    if dropped.all():
        raise DataError(
            f"every row of {data.name} is a copy, a neighbour or a group-mate of a row of "
            f"{test.name}; test on other sequences"
        )
    message = "Dropped %s of %s training rows, which are related to %s"
    log.info(message, f"{dropped.sum():,}", f"{len(data):,}", test.name)
    return data.select(~dropped)


def scarcest_class(units: np.ndarray, labels: NDArray[np.int8]) -> tuple[Label, int]:
    """The class that is spread over the fewest units, and their number."""
    spread = {Label(label): len(np.unique(units[labels == label])) for label in np.unique(labels)}
    return min(spread.items(), key=lambda entry: entry[1])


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
