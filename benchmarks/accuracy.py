"""Held-out accuracy on the public data sets, as Markdown tables.

python -m benchmarks.accuracy liu
python -m benchmarks.accuracy hepg2
python -m benchmarks.accuracy crx crx.tsv.gz
"""

import argparse
import time
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import enhancer_ray as er
from enhancer_ray.evaluation.display import METRIC_TITLES, interval

BY_CHROMOSOME = {"folds": 5, "split": "chromosomes", "local": True, "threads": 1}
KINDS = {f"`{kind}`": {"kind": kind} for kind in ("kmer", "cnn", "kmer+cnn", "transformer")}


def liu() -> None:
    recipes = {
        "`kmer`, `repeats=0.3`": {"repeats": 0.3},
        "The same, `composition=1`": {"repeats": 0.3, "composition": 1},
    }
    by_chromosome(er.load_dataset("liu"), KINDS | recipes)


def crx(table: str) -> None:
    labels = {"Strong enhancer": "enhancer", "Silencer": "non", "*": "drop"}
    by_chromosome(er.load_dataset(table, labels=labels), KINDS)


def by_chromosome(data: er.Dataset, recipes: dict[str, dict[str, Any]]) -> None:
    keys = ["auc", "auc_gc_alone", "auc_equal_gc"]
    print_header("Model", "Stage", *map(METRIC_TITLES.get, keys), "Mean of folds", "Seconds a fold")
    for name, settings in recipes.items():
        metrics = cross_validate(data, **BY_CHROMOSOME, **settings)
        for stage, found in metrics["cross_validation"]["stages"].items():
            seconds = metrics["search"][stage][0]["seconds"] / BY_CHROMOSOME["folds"]
            mean, shown = found["mean_fold_auc"], (interval(found[key]) for key in keys)
            print_row(name, stage, *shown, f"{mean:.3f}", f"{seconds:.1f}")


def hepg2() -> None:
    """A fifth of the elements, chosen by name, had no part in designing or tuning any model."""
    data = er.load_dataset("hepg2")
    elements = (name.removesuffix("_Reversed:").encode() for name in data.ids)
    is_reserved = np.array([zlib.crc32(element) % 5 == 0 for element in elements])
    rest, test = data.select(~is_reserved), data.select(is_reserved)

    def single(**settings: Any) -> dict[str, Any]:
        return er.train(rest, test=test, local=True, device="cpu", **settings).card.metrics

    def averaged(**settings: Any) -> dict[str, Any]:
        return cross_validate(rest, test=test, folds=6, average_folds=True, **settings)

    recipes = {
        "`kmer`": lambda: single(kind="kmer"),
        "`cnn`": lambda: single(kind="cnn"),
        "`cnn`, oriented": lambda: single(kind="cnn", oriented=True),
        "`cnn`, the average of 6 folds": lambda: averaged(kind="cnn"),
        "The same, oriented": lambda: averaged(kind="cnn", oriented=True),
    }
    keys = ["pearson", "spearman", "pearson_gc_alone"]
    print_header("Model", "Rows", *map(METRIC_TITLES.get, keys), "Seconds")
    for name, run in recipes.items():
        start = time.perf_counter()
        found = run()["test"]["stages"]["activity"]
        shown, seconds = (interval(found[key]) for key in keys), time.perf_counter() - start
        print_row(name, f"{found['rows']:,}", *shown, f"{seconds:.0f}")


def cross_validate(data: er.Dataset, **settings: Any) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        return er.cross_validate(data, Path(folder, "run"), device="cpu", **settings).metrics


def print_header(*titles: object) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    sets = parser.add_subparsers(required=True)
    sets.add_parser("liu").set_defaults(run=liu)
    sets.add_parser("hepg2").set_defaults(run=hepg2)
    with_table = sets.add_parser("crx")
    with_table.add_argument("table", help="Friedman et al. 2021, with `id`, `label` and `seq`")
    with_table.set_defaults(run=crx)
    given = vars(parser.parse_args())
    given.pop("run")(**given)
