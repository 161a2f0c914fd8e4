"""Names for the stretches of a sequence that its score rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.dna import decode
from enhancer_ray.genome.explain import Explanation
from enhancer_ray.io.meme import Motif
from enhancer_ray.io.output import Table

P_VALUE = 1e-3
"""FIMO's usual 1e-4 is beyond a motif of six bases, however well it matches."""
PROMINENCE = 2.5
"""How many times as much as its sequence's median base the bases of a site must matter."""
AGREEMENT = 0.7
"""The least cosine between the effects in a site and those that its motif implies."""


@dataclass(frozen=True)
class Site:
    start: int
    stop: int
    """With `start`, a slice of the explanation's bases."""
    strand: str
    motif: Motif
    effect: float
    """The mean of `Explanation.importance`, weighted by how much the motif cares for each base."""
    p_value: float


def find_sites(explanation: Explanation, motifs: Sequence[Motif]) -> list[Site]:
    """The matches of `motifs` that the model relies on, for or against, in order.

    FIMO finds hundreds of matches in any 200 bases. A match is kept if its bases matter, and the
    substitutions that spoil it are those that move the score. Of matches that overlap, the one
    that accounts for most of the effects is kept.
    """
    from memelite import fimo

    sequences = explanation.passages.sequences
    if not len(sequences.codes):
        return []
    one_hot = (sequences.codes == np.arange(4)[:, None]).astype(np.int8)
    matrices = {str(number): motif.matrix.T for number, motif in enumerate(motifs)}
    rows = np.repeat(np.arange(len(sequences)), sequences.lengths)
    importance = explanation.importance
    floors = PROMINENCE * np.array([_typical(part.importance) for part in explanation])

    candidates = []
    for motif, hits in zip(motifs, fimo(matrices, one_hot[None], threshold=P_VALUE), strict=True):
        if hits.empty:
            continue
        bases = hits["start"].to_numpy()[:, None] + np.arange(len(motif.matrix))
        strands, p_values = hits["strand"].to_numpy(), hits["p-value"].to_numpy()
        facing = np.where((strands == "+")[:, None, None], motif.matrix, motif.matrix[::-1, ::-1])
        care = ((facing - 0.25) ** 2).sum(axis=2)
        effects = (care * importance[bases]).sum(axis=1) / care.sum(axis=1)
        # The sequences are end to end, so a match can straddle two.
        first, last = rows[bases[:, [0, -1]]].T
        kept = np.flatnonzero((first == last) & (abs(effects) > floors[first]))
        observed = explanation.effects[bases[kept]]
        own = np.take_along_axis(facing[kept], sequences.codes[bases[kept], None], axis=2)
        implied = facing[kept] - own
        fits = np.sign(effects[kept]) * (observed * implied).sum(axis=(1, 2)) / _norm(implied)
        agrees = fits > AGREEMENT * _norm(observed)
        for hit, fit in zip(kept[agrees], fits[agrees], strict=True):
            start, stop = int(bases[hit, 0]), int(bases[hit, -1]) + 1
            candidates.append(
                (fit, Site(start, stop, strands[hit], motif, effects[hit], p_values[hit]))
            )

    sites, taken = [], np.zeros(len(rows), bool)
    for _, site in sorted(candidates, key=lambda candidate: -candidate[0]):
        if taken[site.start : site.stop].mean() <= 0.25:
            taken[site.start : site.stop] = True
            sites.append(site)
    return sorted(sites, key=lambda site: site.start)


def _typical(importance: NDArray[np.float64]) -> float:
    known = importance[~np.isnan(importance)]
    return float(np.median(abs(known))) if len(known) else np.nan


def _norm(matrices: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.linalg.norm(matrices, axis=(1, 2))


def name_bases(explanation: Explanation, sites: Sequence[Site]) -> list[str | None]:
    """For each base, the name of the motif whose site holds it."""
    names = np.full(len(explanation.effects), None)
    for site in sites:
        names[site.start : site.stop] = site.motif.name
    return names.tolist()


def site_table(explanation: Explanation, sites: Sequence[Site]) -> Table:
    """`id start end strand motif name sequence effect p_value`. Both ends are within the site."""
    passages = explanation.passages
    ids, starts = passages.locate(np.array([site.start for site in sites], np.intp))
    texts = [decode(passages.sequences.codes[site.start : site.stop]) for site in sites]
    return {
        "id": ids,
        "start": starts,
        "end": starts + np.array([len(text) - 1 for text in texts], np.intp),
        "strand": [site.strand for site in sites],
        "motif": [site.motif.id for site in sites],
        "name": [site.motif.name for site in sites],
        "sequence": texts,
        "effect": np.array([site.effect for site in sites]).round(6),
        "p_value": np.array([site.p_value for site in sites]),
    }
