"""Generate sequences like those of one class."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from enhancer_ray.datasets.dataset import Dataset
from enhancer_ray.datasets.labels import STAGES, Label, require_label
from enhancer_ray.datasets.load import Data, Loader
from enhancer_ray.datasets.window import usual_length
from enhancer_ray.dna import Codes, Sequences
from enhancer_ray.errors import DataError, UsageError, quote
from enhancer_ray.evaluation.fidelity import Fidelity
from enhancer_ray.io.folder import Folder
from enhancer_ray.io.model_file import Arrays
from enhancer_ray.io.output import open_output
from enhancer_ray.io.text import Source
from enhancer_ray.models.generator import SequenceGenerator
from enhancer_ray.progress import Progress, silent
from enhancer_ray.settings.base import digest
from enhancer_ray.settings.compute import Compute, separate
from enhancer_ray.settings.gan import GanRecipe
from enhancer_ray.settings.reading import Reading
from enhancer_ray.training.gan import train_generator
from enhancer_ray.training.worker import Worker
from enhancer_ray.workflows.placement import run_fit

ASSESSED_ROWS = 5000
"""Fidelity is that of the first so many rows of the seed's stream, however many are wanted."""
MIN_ROWS = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Generated:
    """`n` sequences, drawn afresh and alike each time that they are read."""

    generator: SequenceGenerator
    n: int
    seed: int
    real: Codes | None
    """The windows of the class, if there were data."""

    def __len__(self) -> int:
        return self.n

    def __iter__(self) -> Iterator[str]:
        batches = self.generator.batches(self.n, self.seed)
        return chain.from_iterable(Sequences.from_matrix(codes).decode() for codes in batches)

    def __repr__(self) -> str:
        return f"Generated({self.n:,} sequences of {self.generator.window} bases)"

    def write_fasta(self, target: Source = "-") -> None:
        name = "generated" if self.generator.label is None else f"generated_{self.generator.label}"
        with open_output(target) as stream:
            for number, sequence in enumerate(self, 1):
                stream.write(f">{name}_seed{self.seed}_{number}\n{sequence}\n".encode())

    @cached_property
    def fidelity(self) -> Fidelity:
        if self.real is None:
            raise UsageError("fidelity needs real sequences to compare with; give the data too")
        return Fidelity.of(self.generator.sample(ASSESSED_ROWS, self.seed), self.real)

    def plot(self, target: Source) -> None:
        """Draw the fidelity to a PNG, SVG or PDF file."""
        from enhancer_ray.evaluation.fidelity_plots import plot_fidelity

        plot_fidelity(self.fidelity, self.generator.window, target)


def generate(
    data: Data | None = None,
    label: str | None = None,
    n: int = 1000,
    *,
    model: Source | SequenceGenerator | None = None,
    seed: int = 0,
    checkpoints: Source | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Generated:
    """Train a WGAN-GP on the class `label` of `data`, or load `model`, and draw `n` sequences.

    `settings` are those of the GAN (`preset="paper"`, `width=128`), of `load_dataset` and of where
    to run (`workers=2`, `local=True`, `address`, `device`, `threads`). An interrupted call resumes
    from `checkpoints`. Beside a `model`, `data` serves only to measure fidelity.
    """
    if n < 1 or seed < 0:
        raise UsageError(f"n must be at least 1 and seed at least 0, not {n} and {seed}")
    given, where = separate(settings)
    reading = {key: given.pop(key) for key in Reading.model_fields if key in given}
    wanted = None if label is None else require_label(label)

    if model is None:
        if data is None:
            raise UsageError("give data to train a generator on, or a saved generator")
        recipe, compute = GanRecipe.parse(given, "generator"), Compute.parse(where, "options")
        wanted, rows = _rows_of(data, reading, wanted)
        window = reading.get("window") or usual_length(rows.sequences.lengths)
        real = _full_windows(rows, window)
        if len(real) < MIN_ROWS:
            raise DataError(
                f"{rows.name}: a generator needs at least {MIN_ROWS} sequences of {window:,} "
                f"bases, but there are {len(real)} among {rows.describe()}; add more"
            )
        log.info("%s: learning from %s", rows.name, rows.describe())
        key = digest(rows.digest, window, recipe, seed, compute.device)
        arrays = run_fit(
            partial(_train, recipe, real, seed, f"{wanted} generator"),
            compute,
            checkpoints=None if checkpoints is None else Folder.at(checkpoints) / key,
            progress=progress,
        )
        generator = SequenceGenerator.restore(recipe, window, arrays, compute.own_device)
        generator.label = wanted
        return Generated(generator, n, seed, real)

    if given:
        raise UsageError(f"a saved generator's settings are fixed; drop {quote(next(iter(given)))}")
    if not isinstance(model, SequenceGenerator):
        model = SequenceGenerator.load(model, where.get("device", "auto"))
    if wanted is not None and model.label not in (None, wanted):
        raise UsageError(f"this generator makes {model.label} sequences, not {wanted} ones")
    if data is None:
        return Generated(model, n, seed, None)
    _, rows = _rows_of(data, reading, model.label if wanted is None else wanted)
    return Generated(model, n, seed, _full_windows(rows, model.window))


def _full_windows(rows: Dataset, window: int) -> Codes:
    """A generator makes one length. Longer rows are cut up, and padding is not DNA to imitate."""
    is_full = rows.sequences.lengths >= window
    if not is_full.any():
        raise DataError(f"{rows.name}: no sequence has the generator's length, {window:,} bases")
    if short := np.count_nonzero(~is_full):
        message = "%s: a generator makes one length, %s bases, so %s shorter rows are left out"
        log.warning(message, rows.name, f"{window:,}", f"{short:,}")
    return rows.sequences.select(is_full).windows(window).codes


def _rows_of(source: Data, reading: dict[str, Any], label: Label | None) -> tuple[Label, Dataset]:
    """The class, which may go unsaid if there is only one, and its rows."""
    with Loader.of(reading, without=["hold_out", "negatives", "negatives_per_peak"]) as loader:
        data = loader.read(source)
    if label is None:
        if len(data.counts()) != 1:
            raise UsageError(f"{data.name} has {data.describe()}; choose one with --class")
        label = Label(data.labels[0])
    members = STAGES["enhancer"][1] if label is Label.ENHANCER else [label]
    if not len(rows := data.select(np.isin(data.labels, members))):
        raise DataError(f"{data.name}: no row is {label}; there are {data.describe()}")
    return label, rows


def _train(recipe: GanRecipe, codes: Codes, seed: int, task: str, worker: Worker) -> Arrays:
    """Return plain arrays, since the caller's machine may lack the worker's GPU."""
    return train_generator(recipe, codes, worker, seed, task).arrays()
