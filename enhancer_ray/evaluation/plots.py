"""The report's figures, as SVG."""

import base64
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from enhancer_ray.datasets.labels import ACTIVITY
from enhancer_ray.evaluation.display import METRIC_TITLES, describe_choice
from enhancer_ray.evaluation.held_out import HeldOut
from enhancer_ray.evaluation.metrics import CALIBRATION_BINS, gc_baseline
from enhancer_ray.predictor.stage import probability

Plot = Callable[[Axes], None]

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#8a939c"
_MAX_POINTS = 400
_MAX_DOTS = 2000
_MAX_SETTINGS = 30


def figure(draw: Plot, width: float = 3.6, height: float = 3.4) -> str:
    """One plot, as a data URI for an `img` element."""
    canvas = Figure((width, height), layout="constrained")
    axes = canvas.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    draw(axes)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize=8, frameon=False)
    svg = io.BytesIO()
    canvas.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def stage_figures(stage: str, held_out: HeldOut, test: HeldOut | None) -> dict[str, str]:
    """Scores against targets, and learning curves where the kind has epochs."""
    plots: dict[str, Plot]
    if stage == ACTIVITY:
        sets = {"Cross-validation": held_out, "Test": test}
        plots = {title: partial(_scatter, rows) for title, rows in sets.items() if rows}
    else:
        plots = _curves(stage, held_out, test)
    if any(len(history) for history in held_out.histories[stage]):
        plots["Learning curves, by fold"] = partial(_learning, held_out.histories[stage])
    return {title: figure(draw) for title, draw in plots.items()}


def _curves(stage: str, held_out: HeldOut, test: HeldOut | None) -> dict[str, Plot]:
    rows = held_out.rows(stage)
    targets, logits = held_out.data.targets(stage)[rows], held_out.logits[stage][rows]
    lines = [("Cross-validation", BLUE, targets, logits)]
    if test is not None and stage in test.data.stages:
        scored = test.rows(stage)
        lines.append(("Test", ORANGE, test.data.targets(stage)[scored], test.logits[stage][scored]))
    gc = (
        "GC content alone",
        "black",
        targets,
        gc_baseline(targets, held_out.data.sequences.gc_content()[rows]),
    )

    def roc(axes: Axes) -> None:
        assert held_out.folds is not None
        for fold in np.unique(folds := held_out.folds[rows]):
            if len(np.unique(targets[folds == fold])) == 2:
                x, y, _ = roc_curve(targets[folds == fold], logits[folds == fold])
                label = None if axes.lines else "Each fold"
                axes.plot(*_thin(x, y), color=BLUE, alpha=0.25, linewidth=0.7, label=label)
        for label, colour, truth, scores in [*lines, gc]:
            axes.plot(*_thin(*roc_curve(truth, scores)[:2]), **_style(label, colour))
        _unit_square(axes, "False positive rate", "True positive rate", diagonal=True)

    def precision_recall(axes: Axes) -> None:
        for label, colour, truth, scores in [*lines, gc]:
            precision, recall, _ = precision_recall_curve(truth, scores)
            axes.plot(*_thin(recall, precision), **_style(label, colour))
        _unit_square(axes, "Recall", "Precision", diagonal=False)

    def calibration(axes: Axes) -> None:
        for label, colour, truth, scores in lines:
            observed, predicted = calibration_curve(
                truth, probability(scores), n_bins=CALIBRATION_BINS, strategy="quantile"
            )
            axes.plot(predicted, observed, marker="o", markersize=3, **_style(label, colour))
        _unit_square(axes, "Predicted probability", "Share truly positive", diagonal=True)

    return {"ROC": roc, "Precision and recall": precision_recall, "Calibration": calibration}


def _scatter(held_out: HeldOut, axes: Axes) -> None:
    """Many rows become hexagons, which keep the file small and the dense parts legible."""
    rows = held_out.rows(ACTIVITY)
    predicted, measured = held_out.logits[ACTIVITY][rows], held_out.data.targets(ACTIVITY)[rows]
    if len(measured) <= _MAX_DOTS:
        axes.plot(predicted, measured, ".", color=BLUE, alpha=0.5, markersize=3)
    else:
        axes.hexbin(predicted, measured, gridsize=40, bins="log", cmap="viridis", linewidths=0.1)
    axes.axline((measured.mean(), measured.mean()), slope=1, color=GREY, ls=":", linewidth=0.8)
    axes.set(xlabel="Predicted activity", ylabel="Measured activity")


def _learning(histories: list[np.ndarray], axes: Axes) -> None:
    for fold, history in enumerate(histories):
        epochs = np.arange(1, len(history) + 1)
        for losses, label, colour in zip(
            history.T, ("Training", "Inner validation"), (GREY, BLUE), strict=True
        ):
            axes.plot(epochs, losses, ".-", color=colour, alpha=0.6, label=None if fold else label)
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="Epoch", ylabel="Loss")


def search_figure(ranking: list[dict[str, Any]]) -> str:
    """Each setting's gap to the winner, by fold: means over different folds cannot be compared."""
    shown = [entry for entry in ranking if entry["by_fold"]][:_MAX_SETTINGS]

    def draw(axes: Axes) -> None:
        for row, entry in enumerate(shown):
            colour = BLUE if entry["status"] == "finished" else GREY
            gaps = [a - b for a, b in zip(entry["by_fold"], ranking[0]["by_fold"], strict=False)]
            axes.plot(gaps, [row] * len(gaps), ".", color=colour, alpha=0.35)
            axes.plot(np.mean(gaps), row, "D", color=colour, markersize=5)
        names = [describe_choice(entry["settings"]) for entry in shown]
        axes.set_yticks(range(len(shown)), names, parse_math=False)
        axes.axvline(0, color=GREY, linewidth=0.6)
        title = METRIC_TITLES[ranking[0]["metric"]]
        label = f"{title} less the winner's, by fold and on average. Grey settings left the race."
        axes.set(xlabel=label, ylim=(len(shown) - 0.5, -0.5))

    return figure(draw, 8, 0.9 + 0.24 * len(shown))


def _style(label: str, colour: str) -> dict[str, Any]:
    is_baseline = colour == "black"
    return {"label": label, "color": colour, "linestyle": "--" if is_baseline else "-", "lw": 1.3}


def _thin(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.unique(np.linspace(0, len(x) - 1, _MAX_POINTS).round().astype(int))
    return x[kept], y[kept]


def _unit_square(axes: Axes, x: str, y: str, diagonal: bool) -> None:
    if diagonal:
        axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8)
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
