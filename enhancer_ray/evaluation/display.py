"""Metrics as tables of text, for the terminal and the report alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from enhancer_ray.settings.keys import dotted

if TYPE_CHECKING:
    from enhancer_ray.evaluation.metrics import Estimate

STAGE_TITLES = {"enhancer": "Enhancer or not", "strength": "Strong or weak"}
_METRICS = {
    "auc": "AUC",
    "auc_gc_alone": "AUC of GC content alone",
    "auc_over_gc": "AUC gained over GC content",
    "auc_equal_gc": "AUC among sequences of equal GC",
    "average_precision": "Average precision",
    "sn": "Sensitivity (SN)",
    "sp": "Specificity (SP)",
    "acc": "Accuracy (ACC)",
    "mcc": "MCC",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
}


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def interval(estimate: "Estimate") -> str:
    if estimate["value"] is None:
        return "NA"
    return "{value:.3f} ({low:.3f} to {high:.3f})".format(**estimate)


def tables_of(summary: dict[str, Any]) -> list[TextTable]:
    """A table of the stages, and one of the three classes if there are both."""
    stages = summary["stages"]
    rows = [["Rows (positive)", *(f"{s['rows']:,} ({s['positives']:,})" for s in stages.values())]]
    rows += [
        [title, *(interval(s[key]) for s in stages.values())] for key, title in _METRICS.items()
    ]
    caption = "95% intervals, bootstrapped over groups of related rows."
    tables = [TextTable(["", *(STAGE_TITLES[name] for name in stages)], rows, caption)]
    if both := summary.get("three_class"):
        counts = zip(both["classes"], both["confusion"], strict=True)
        tables.append(
            TextTable(
                ["Both stages", *(f"Called {name}" for name in both["classes"])],
                [[f"Truly {name}", *(f"{n:,}" for n in row)] for name, row in counts],
                f"Accuracy {interval(both['acc'])}; MCC {interval(both['mcc'])}.",
            )
        )
    return tables


def describe_choice(choice: dict[str, Any]) -> str:
    """One point of a grid, as `k=5 width=32`."""
    shown = [f"{key}={_value(value)}" for key, value in dotted(choice) if value is not None]
    return " ".join(shown) or "as given"


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def search_table(ranking: list[dict[str, Any]]) -> TextTable:
    """The settings of one stage's search, best first."""
    rows = [
        [
            describe_choice(entry["settings"]),
            *(
                "NA" if entry[k] is None else f"{entry[k]:.3f}"
                for k in ("mean_auc", "standard_error")
            ),
            str(len(entry["fold_aucs"])),
            f"{entry['seconds']:.1f}",
            entry["failure"] or entry["status"],
        ]
        for entry in ranking
    ]
    header = ["Setting", "Mean AUC", "Standard error", "Folds", "Seconds", "Status"]
    return TextTable(header, rows, "A setting that fell behind has a mean over fewer folds.")
