"""Metrics as tables of text, for the terminal and the report alike."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from enhancer_ray.settings.keys import dotted

if TYPE_CHECKING:
    from enhancer_ray.evaluation.metrics import Estimate

STAGE_TITLES = {"enhancer": "Enhancer or not", "strength": "Strong or weak", "activity": "Activity"}
METRIC_TITLES = {
    "pearson": "Pearson's r",
    "pearson_gc_alone": "r of GC content alone",
    "pearson_over_gc": "r gained over GC content",
    "spearman": "Spearman's rho",
    "rmse": "Root mean square error",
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
    if "activity" in stages:
        rows = [["Rows", f"{stages['activity']['rows']:,}"]]
    else:
        sizes = (f"{s['rows']:,} ({s['positives']:,})" for s in stages.values())
        rows = [["Rows (positive)", *sizes]]
    rows += [
        [title, *(interval(s[key]) for s in stages.values())]
        for key, title in METRIC_TITLES.items()
        if all(key in s for s in stages.values())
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


def describe_recipe(settings: dict[str, Any]) -> str:
    """All of a stage's settings; for an average, those of each distinct member."""
    if "members" not in settings:
        return describe_choice(settings)
    members = Counter(map(describe_choice, settings["members"]))
    return "the average of " + " and ".join(f"{n} x ({text})" for text, n in members.items())


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def comparison_table(kinds: list[dict[str, Any]]) -> TextTable:
    """The best setting of each kind that one stage's search tried, the winner first."""
    rows = [
        [entry["kind"], interval(entry["merit"]), interval(entry["gap"]), str(entry["folds"])]
        for entry in kinds
    ]
    header = ["Kind", METRIC_TITLES[kinds[0]["metric"]], "Less the winner's", "Folds"]
    return TextTable(header, rows, "Paired 95% intervals, on the rows that both kinds scored.")


def search_table(ranking: list[dict[str, Any]]) -> TextTable:
    """The settings of one stage's search, best first."""
    rows = [
        [
            describe_choice(entry["settings"]),
            *("NA" if entry[k] is None else f"{entry[k]:.3f}" for k in ("mean", "standard_error")),
            str(len(entry["by_fold"])),
            f"{entry['seconds']:.1f}",
            entry["failure"] or entry["status"],
        ]
        for entry in ranking
    ]
    title = METRIC_TITLES[ranking[0]["metric"]]
    header = ["Setting", f"Mean {title}", "Standard error", "Folds", "Seconds", "Status"]
    return TextTable(header, rows, "A setting that fell behind has a mean over fewer folds.")
