"""Show which bases a score rests on."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from enhancer_ray.errors import UsageError, quote
from enhancer_ray.genome.explain import Explanation, Passages, mutate
from enhancer_ray.genome.motifs import Site, find_sites, name_bases, site_table
from enhancer_ray.io.atomic import check_writable, write_atomic
from enhancer_ray.io.inputs import Inputs, as_records, from_bed
from enhancer_ray.io.meme import read_motifs
from enhancer_ray.io.output import Table, as_frame
from enhancer_ray.io.records import Records
from enhancer_ray.io.tables import Renames
from enhancer_ray.io.text import Source
from enhancer_ray.predictor.load import DEFAULT_MODEL
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.progress import Progress, silent
from enhancer_ray.workflows.spread import prepare, spread

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

_BATCH_BASES = 1 << 16


def explain(
    inputs: Inputs, model: Predictor | Source = DEFAULT_MODEL, **options: Any
) -> "DataFrame":
    """One row a base: `id position ref A C G T`. The options are those of `stream_explanations`.

    Under each base is the score with it in place of `ref`, less the score as it is.
    """
    return as_frame(stream_explanations(inputs, model, **options))


def stream_explanations(
    inputs: Inputs,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    stage: str | None = None,
    genome: Source | None = None,
    columns: Renames | None = None,
    plot: Source | None = None,
    motifs: Source | None = None,
    sites: bool = False,
    progress: Progress = silent,
    **compute: Any,
) -> Iterator[Table]:
    """The rows of `explain` as one or more batches of columns.

    Scores are the log-odds of `stage`, or activity. With `genome`, `inputs` is a BED file. `plot`
    is a folder for a picture of each sequence. `motifs`, a MEME file, adds the column `motif`; with
    `sites`, the rows are the motifs' sites instead. `compute` takes `threads`, `device`, `address`.
    """
    predictor, where = prepare(model, **compute)
    stage = predictor.choose(stage)
    if sites and not motifs:
        raise UsageError("sites are those of known motifs; add --motifs FILE.meme")
    known = read_motifs(motifs) if motifs else []
    album = _Album(Path(plot), stage) if plot else None

    size = _BATCH_BASES if predictor.stages[stage].table else 4 * predictor.window
    batches = _read(inputs, predictor, genome, columns)
    items = (part for passages in batches for part in passages.split(size, predictor.window))
    parts = spread(partial(mutate, stage=stage), predictor, items, where)
    for explanation in _gathered(parts, progress):
        found = find_sites(explanation, known) if known else []
        if album:
            album.add(explanation, found)
        if sites:
            yield site_table(explanation, found)
        else:
            yield from explanation.tables(
                **{"motif": name_bases(explanation, found)} if known else {}
            )


def _read(
    inputs: Inputs, predictor: Predictor, genome: Source | None, columns: Renames | None
) -> Iterator[Passages]:
    """At least one batch. An interval's bases keep their positions in the genome."""
    yield Passages.of(Records("input", [], [], []), predictor.adapters)
    window = predictor.window
    batches = from_bed(inputs, genome, window, columns) if genome else as_records(inputs, columns)
    for records in batches:
        before = np.array(records.columns["start"], np.intp) if genome else 0
        passages = Passages.of(records, predictor.adapters, before)
        for row in np.flatnonzero(passages.sequences.lengths == 0).tolist():
            cause = records.flags.get(row, "it is empty")
            logger.warning("%s", records.error(row, f"{cause}, so it has no rows"))
        yield passages


def _gathered(parts: Iterable[Explanation], progress: Progress) -> Iterator[Explanation]:
    """Join the small parts in which slow models work: matching motifs has a cost for each call."""
    waiting, done, bases = [], 0, 0
    for part in parts:
        waiting.append(part)
        done, bases = done + len(part.passages.ids), bases + len(part.effects)
        progress("Sequences", done, 0)
        if bases >= _BATCH_BASES // 4:
            yield Explanation.join(waiting)
            waiting, bases = [], 0
    if waiting:
        yield Explanation.join(waiting)


class _Album:
    """A folder of pictures. Numbers keep their names apart, since ids can repeat."""

    def __init__(self, folder: Path, stage: str) -> None:
        check_writable(folder / "1.svg")
        self._folder, self._stage, self._numbers = folder, stage, count(1)

    def add(self, explanation: Explanation, sites: Sequence[Site]) -> None:
        from enhancer_ray.genome.picture import MAX_BASES, draw

        for part, at in zip(explanation, explanation.passages.sequences.offsets, strict=False):
            number, name = next(self._numbers), part.passages.ids[0]
            if len(part.effects) > MAX_BASES:
                logger.warning("%s has over %d bases, so it has no picture", quote(name), MAX_BASES)
            elif len(part.effects):
                safe = re.sub(r"[^A-Za-z0-9.-]+", "_", name)[:80]
                own = [
                    (s.start - at, s.stop - at, s.motif.name)
                    for s in sites
                    if 0 <= s.start - at < len(part.effects)
                ]
                write_atomic(self._folder / f"{number}_{safe}.svg", draw(part, self._stage, own))
