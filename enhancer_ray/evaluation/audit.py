"""Find what would let a model score well on a data set without learning enhancers."""

from typing import Any

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.labels import ACTIVITY
from enhancer_ray.datasets.loci import UNPLACED
from enhancer_ray.datasets.near_copies import Pairs, components
from enhancer_ray.datasets.relatives import NEIGHBOUR_GAP, Links, find_links, neighbours
from enhancer_ray.evaluation.metrics import auc, correlation

_SHORTCUTS = {"gc": "GC content", "lower_case": "Letter case", "length": "Length"}
_NOTABLE_AUC, _NOTABLE_CORRELATION = 0.55, 0.1
"""Where a shortcut is worth a finding."""


def audit_dataset(data: Dataset, test: Dataset | None = None) -> dict[str, Any]:
    """Counts of related rows, each shortcut's AUC or correlation, and `findings` in words."""
    links = find_links(Fingerprints.concatenate([d.prints for d in (data, test) if d is not None]))
    sizes = np.bincount(data.groups)
    result = {
        "data": data.name,
        "rows": data.counts(),
        "rows_with_coordinates": int((data.prints.starts != UNPLACED).sum()),
        "groups": int(np.count_nonzero(sizes)),
        "largest_group": int(sizes.max()),
        "copies": _linked(data, links.copies),
        "near_copies": _linked(data, links.near_copies),
        "neighbours": _linked(data, neighbours(data.prints)),
        "label_conflicts": _tally(data, data.conflicts()),
        "shortcuts": _shortcuts(data),
        "notes": data.notes,
    }
    if test is not None:
        result["test"] = _against(data, test, links)
    return {**result, "findings": _findings(result)}


def _tally(data: Dataset, rows: np.ndarray) -> dict[str, Any]:
    found = data.select(rows)
    return {"rows": len(found), "by_class": found.counts(), "examples": found.ids[:5].tolist()}


def _linked(data: Dataset, pairs: Pairs) -> dict[str, Any]:
    sets = components(len(data), pairs[:, (pairs < len(data)).all(axis=0)])
    sizes = np.bincount(sets)
    return {**_tally(data, sizes[sets] > 1), "sets": int((sizes > 1).sum())}


def _shortcuts(data: Dataset) -> dict[str, dict[str, float]]:
    features = {
        "gc": data.sequences.gc_content(),
        "lower_case": data.lower_case,
        "length": data.sequences.lengths.astype(float),
    }
    # A shortcut works whichever way it points.
    if data.stages == [ACTIVITY]:
        goals = data.targets(ACTIVITY)
        by = {n: abs(correlation(goals, x)) if np.ptp(x) else 0.0 for n, x in features.items()}
        return {ACTIVITY: {name: round(r, 6) for name, r in by.items()}}
    areas = {s: {n: auc(data.targets(s), x) for n, x in features.items()} for s in data.stages}
    return {s: {n: round(max(a, 1 - a), 6) for n, a in by.items()} for s, by in areas.items()}


def _against(data: Dataset, test: Dataset, links: Links) -> dict[str, Any]:
    _, copies = links.across(len(data), links.copies)
    _, alike = links.across(len(data), links.copies, links.near_copies)
    _, near = links.across(len(data), links.neighbours)
    return {
        "data": test.name,
        "rows": test.counts(),
        "copies": _tally(test, copies),
        "near_copies": _tally(test, alike & ~copies),
        "neighbours": _tally(test, near & ~alike),
        "related_training_rows": _tally(data, links.across(len(data))[0]),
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
        scores = {stage: by[key] for stage, by in result["shortcuts"].items()}
        if ACTIVITY in scores:
            if scores[ACTIVITY] > _NOTABLE_CORRELATION:
                findings.append(f"{title} alone predicts activity: |r| = {scores[ACTIVITY]:.3f}.")
        elif any(area > _NOTABLE_AUC for area in scores.values()):
            shown = ", ".join(f"{area:.3f} for {stage}" for stage, area in scores.items())
            findings.append(f"{title} alone predicts the label: AUC {shown}.")
    return findings
