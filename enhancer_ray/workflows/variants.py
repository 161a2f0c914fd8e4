"""Score the variants of a VCF file."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from enhancer_ray.errors import DataError
from enhancer_ray.genome.variants import STATUSES, Placed, Status, place, score_variants
from enhancer_ray.io.genome import Genome
from enhancer_ray.io.output import Table, as_frame
from enhancer_ray.io.text import Source, name_of
from enhancer_ray.io.vcf import Alleles, frame_alleles, read_vcf
from enhancer_ray.predictor.load import DEFAULT_MODEL
from enhancer_ray.predictor.predictor import Predictor
from enhancer_ray.progress import Progress, silent
from enhancer_ray.workflows.spread import prepare, spread

if TYPE_CHECKING:
    from pandas import DataFrame

logger = logging.getLogger(__name__)

_LOOKUP_BASES = 1 << 20
_MODEL_BASES = 1 << 15
_SUSPECT_COUNT = 10
_SUSPECT_SHARE = 0.2
"""Against another build, half of all substitutions match the genome with neither allele."""


def variants(
    vcf: "Source | DataFrame",
    genome: Source,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    stage: str | None = None,
    progress: Progress = silent,
    **compute: Any,
) -> "DataFrame":
    """One row an ALT allele, in order: `chrom pos id ref alt ref_score alt_score delta status`.

    `vcf` is a file, or a DataFrame with the columns `chrom`, `pos`, `ref` and `alt`. Scores are the
    log-odds of `stage`, or activity. `compute` takes `threads`, `device` and `address`.
    """
    return as_frame(stream_variants(vcf, genome, model, stage=stage, progress=progress, **compute))


def stream_variants(
    vcf: "Source | DataFrame",
    genome: Source,
    model: Predictor | Source = DEFAULT_MODEL,
    *,
    stage: str | None = None,
    progress: Progress = silent,
    **compute: Any,
) -> Iterator[Table]:
    """The rows of `variants` as one or more batches of columns, in constant memory."""
    predictor, where = prepare(model, **compute)
    stage = predictor.choose(stage)
    if isinstance(vcf, str | PathLike):
        source, batches = name_of(vcf), read_vcf(vcf)
    else:
        source, batches = "DataFrame", iter([frame_alleles(vcf)])
    bases = _LOOKUP_BASES if predictor.stages[stage].table else _MODEL_BASES
    parts = (part for batch in batches for part in batch.split(1 + bases // predictor.window))

    counts: Counter[Any] = Counter()
    with Genome.open(genome) as opened:
        items = _placed(parts, source, opened, predictor.window)
        for table in spread(partial(score_variants, stage=stage), predictor, items, where):
            counts.update(table["status"])
            _check_build(counts, source, opened)
            progress("Alleles", counts.total(), 0)
            yield table
    for status, text in STATUSES.items():
        if status >= Status.NO_CONTIG and counts[text]:
            logger.warning("%s: %d of %d alleles %s", source, counts[text], counts.total(), text)


def _placed(parts: Iterable[Alleles], source: str, genome: Genome, window: int) -> Iterator[Placed]:
    """At least one batch. A file that shares no contig with the genome is an error."""
    first, is_matched = None, False
    for part in parts:
        placed = place(part, genome, window)
        first = first or part
        is_matched |= bool((placed.statuses != Status.NO_CONTIG).any())
        yield placed
    if first is None:
        yield place(Alleles.of_cells([]), genome, window)
    elif not is_matched:
        raise genome.no_match(source, first.chroms)


def _check_build(counts: Counter[str], source: str, genome: Genome) -> None:
    wrong = counts[STATUSES[Status.WRONG_REF]] + counts[STATUSES[Status.OUTSIDE]]
    right = sum(counts[STATUSES[s]] for s in Status if s < Status.NO_CONTIG or s == Status.SWAPPED)
    if wrong >= _SUSPECT_COUNT and wrong > _SUSPECT_SHARE * (wrong + right):
        raise DataError(
            f"{source}: REF differs from {genome.source} in {wrong} of the first {wrong + right} "
            "alleles; use the genome build that the variants were called on, with POS from 1"
        )
