"""Find what would let a model score well on a data set without learning enhancers."""

from typing import Any

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.loci import UNPLACED
from enhancer_ray.datasets.near_copies import Pairs, components
from enhancer_ray.datasets.relatives import NEIGHBOUR_GAP, find_links
from enhancer_ray.evaluation.metrics import auc

_SHORTCUTS = {"gc": "GC content", "lower_case": "Letter case", "length": "Length"}
_NOTABLE_AUC = 0.05
"""The distance from chance at which a shortcut is worth a finding."""


def audit_dataset(data: Dataset, test: Dataset | None = None) -> dict[str, Any]:
    """Counts of related rows, the AUC of each shortcut, and `findings` that say it in words."""
    links = find_links(data.prints)
    sizes = np.bincount(data.groups)
    result = {
        "data": data.name,
        "rows": data.counts(),
        "rows_with_coordinates": int((data.prints.starts != UNPLACED).sum()),
        "groups": int(np.count_nonzero(sizes)),
        "largest_group": int(sizes.max()),
        "copies": _linked(data, links.copies),
        "near_copies": _linked(data, links.near_copies),
        "neighbours": _linked(data, links.neighbours),
        "label_conflicts": _tally(data, data.conflicts()),
        "shortcuts": _shortcuts(data),
    }
    if test is not None:
        result["test"] = _against(data, test)
    return {**result, "findings": _findings(result)}


def _tally(data: Dataset, rows: np.ndarray) -> dict[str, Any]:
    found = data.select(rows)
    return {"rows": len(found), "by_class": found.counts(), "examples": found.ids[:5].tolist()}


def _linked(data: Dataset, pairs: Pairs) -> dict[str, Any]:
    sets = components(len(data), pairs)
    sizes = np.bincount(sets)
    return {**_tally(data, sizes[sets] > 1), "sets": int((sizes > 1).sum())}


def _shortcuts(data: Dataset) -> dict[str, dict[str, float]]:
    features = {
        "gc": data.sequences.gc_content(),
        "lower_case": data.lower_case,
        "length": data.sequences.lengths.astype(float),
    }
    areas = {s: {n: auc(data.targets(s), x) for n, x in features.items()} for s in data.stages}
    # A shortcut works whichever way it points.
    return {s: {n: round(max(a, 1 - a), 6) for n, a in by.items()} for s, by in areas.items()}


def _against(data: Dataset, test: Dataset) -> dict[str, Any]:
    links = find_links(Fingerprints.concatenate([data.prints, test.prints]))

    def touched(*pairs: Pairs) -> np.ndarray:
        sets = components(links.rows, *pairs)
        return np.isin(sets[len(data) :], sets[: len(data)])

    copies = touched(links.copies)
    alike = touched(links.copies, links.near_copies)
    groups = links.groups()
    return {
        "data": test.name,
        "rows": test.counts(),
        "copies": _tally(test, copies),
        "near_copies": _tally(test, alike & ~copies),
        "neighbours": _tally(test, touched(links.neighbours) & ~alike),
        "related_training_rows": _tally(data, np.isin(groups[: len(data)], groups[len(data) :])),
        "shortcuts": _shortcuts(test),
    }


def _findings(result: dict[str, Any]) -> list[str]:
    test = result.get("test", {})
    counted = [
        (test.get("copies"), "test rows are copies of training rows"),
        (test.get("near_copies"), "more test rows are near copies of training rows"),
        (test.get("neighbours"), "more test rows are genomic neighbours of training rows"),
        (test.get("related_training_rows"), "training rows are related to the test set"),
        (result["label_conflicts"], "rows have a copy under another label"),
        (result["copies"], "rows are copies or reverse complements, of {sets:,} sequences"),
        (result["near_copies"], "rows are near copies, in {sets:,} families"),
        (
            result["neighbours"],
            f"rows lie within {NEIGHBOUR_GAP:,} bases of another: tiles of {{sets:,}} loci",
        ),
    ]
    findings = [
        f"{tally['rows']:,} {what.format(**tally)} "
        f"({', '.join(f'{n:,} {label}' for label, n in tally['by_class'].items())})."
        for tally, what in counted
        if tally and tally["rows"]
    ]
    for key, title in _SHORTCUTS.items():
        areas = {stage: by[key] for stage, by in result["shortcuts"].items()}
        if any(area > 0.5 + _NOTABLE_AUC for area in areas.values()):
            shown = ", ".join(f"{area:.3f} for {stage}" for stage, area in areas.items())
            findings.append(f"{title} alone predicts the label: AUC {shown}.")
    return findings
