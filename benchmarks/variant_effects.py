"""Predicted against measured effects of substitutions, in the SORT1 enhancer and LDLR promoter.

python -m benchmarks.variant_effects FOLDER [MODEL ...]

FOLDER holds `saturation_mutagenesis.tsv` (Kircher et al. 2019, HepG2) and `references.fa`, whose
headers are `>ELEMENT chrN:START-END`. Substitutions with fewer than 10 barcodes are left out.
Intervals are 95%, from resampling blocks of 10 bases, since neighbours share a motif.
"""

import argparse
import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import enhancer_ray as er
from enhancer_ray.datasets.relatives import related
from enhancer_ray.evaluation.metrics import Estimate, bootstrap
from enhancer_ray.predictor.load import bundled_models

MIN_TAGS = 10
BLOCK = 10


def read_substitutions(folder: Path) -> pd.DataFrame:
    """The measured substitutions, with each element as a contig of its own."""
    headers = re.findall(r">(\S+) \w+:(\d+)-", (folder / "references.fa").read_text())
    starts = {element: int(start) for element, start in headers}
    table = pd.read_csv(folder / "saturation_mutagenesis.tsv", sep="\t")
    table = table[(table.Tags >= MIN_TAGS) & (table.Alt != "-")].reset_index(drop=True)
    return table.assign(chrom=table.Element, pos=table.Position - table.Element.map(starts) + 1)


def correlations(rows: pd.DataFrame) -> dict[str, Estimate]:
    pairs = rows[["Value", "delta"]].to_numpy()

    def statistics(weights: np.ndarray) -> dict[str, np.ndarray]:
        samples = [pairs.repeat(counts, axis=0).T for counts in weights.astype(int)]
        return {
            name: np.array([measure(*sample).statistic for sample in samples])
            for name, measure in [("Pearson", stats.pearsonr), ("Spearman", stats.spearmanr)]
        }

    return bootstrap(statistics, rows.pos.to_numpy() // BLOCK)


def require_unseen(model: str, folder: Path) -> None:
    elements = er.load_dataset({"strong": folder / "references.fa"})
    if related(er.load(model).training, elements.prints)[1].any():
        raise SystemExit(f"{model} learnt from a part of these elements")


def main(folder: Path, models: list[str]) -> None:
    measured = read_substitutions(folder)
    print("| Model | Element | Substitutions | Pearson | Spearman |\n|---|---|---|---|---|")
    for model in models:
        require_unseen(model, folder)
        deltas = er.variants(measured, folder / "references.fa", model).delta
        if deltas.isna().any():
            raise SystemExit(f"{deltas.isna().sum()} substitutions were not scored")
        for element, rows in measured.assign(delta=deltas).groupby("Element"):
            found = correlations(rows).values()
            cells = " | ".join("{value:.2f} ({low:.2f} to {high:.2f})".format(**e) for e in found)
            print(f"| `{model}` | {element} | {len(rows):,} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=list(bundled_models()))
    main(**vars(parser.parse_args()))
