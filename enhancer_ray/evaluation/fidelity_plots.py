"""Fidelity as one figure of four panels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from enhancer_ray.dna import BASES
from enhancer_ray.errors import UsageError
from enhancer_ray.evaluation.fidelity import DINUCLEOTIDES, Fidelity
from enhancer_ray.evaluation.plots import BLUE, GREY, ORANGE
from enhancer_ray.io.atomic import open_atomic
from enhancer_ray.io.text import Source

_BINS = 40


def figure_format(target: Source) -> str:
    if (ending := Path(target).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise UsageError(f"cannot plot to {target}; end its name with .png, .svg or .pdf")
    return ending[1:]


def plot_fidelity(fidelity: Fidelity, window: int, target: Source) -> None:
    real, generated = fidelity.real, fidelity.generated
    figure = Figure((10, 6.5), layout="constrained")
    panels = figure.subplot_mosaic("bdddd;ggnnn")
    _bars(panels["b"], BASES, real.bases, generated.bases)
    panels["b"].set(title="Bases", ylabel="Share")
    _bars(panels["d"], DINUCLEOTIDES, real.dinucleotides, generated.dinucleotides)
    panels["d"].set(title="Dinucleotides", ylabel="Share")
    _histograms(panels["g"], {"Real": real.gc, "Generated": generated.gc}, window)
    panels["g"].set(title="GC content", xlabel="Share of a sequence's bases")
    identities = fidelity.identities().items()
    _histograms(panels["n"], {k.replace("_", " ").capitalize(): v for k, v in identities}, window)
    panels["n"].set(title="Nearest other sequence", xlabel="Identity, without gaps or shifts")
    for name, axes in panels.items():
        axes.spines[["top", "right"]].set_visible(False)
        if name != "b":
            axes.legend(frameon=False)
    with open_atomic(target) as stream:
        figure.savefig(stream, format=figure_format(target), dpi=150)


def _bars(axes: Axes, names: Sequence[str], real: np.ndarray, generated: np.ndarray) -> None:
    places = np.arange(len(names))
    axes.bar(places - 0.2, real, 0.4, color=GREY, label="Real")
    axes.bar(places + 0.2, generated, 0.4, color=BLUE, label="Generated")
    axes.set_xticks(places, list(names))
    axes.margins(y=0.2)


def _histograms(axes: Axes, samples: dict[str, np.ndarray], window: int) -> None:
    # Values are multiples of 1 / window, so bins of any other width would look like a comb.
    counts = np.concatenate(list(samples.values())) * window
    width = max(1, round(np.ptp(counts) / _BINS))
    edges = np.arange(np.floor(counts.min()) - 0.5, counts.max() + width + 1, width) / window
    for (label, values), colour in zip(samples.items(), (GREY, BLUE, ORANGE), strict=False):
        heights = np.histogram(values, edges)[0] / len(values)
        axes.stairs(heights, edges, color=colour, label=label, fill=colour == GREY, linewidth=1.5)
    axes.set(ylabel="Share of sequences")
