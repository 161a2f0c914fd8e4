"""One sequence's explanation as SVG: a logo above a heat map, with the motifs' names."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
from jinja2 import Template

from enhancer_ray.dna import decode
from enhancer_ray.genome.explain import Explanation

MAX_BASES = 10_000
"""Such a picture has 100 lines and takes 4 MB."""

_MEANINGS = {
    "enhancer": "log-odds of being an enhancer",
    "strength": "log-odds of being strong",
    "activity": "activity",
}
_LINE = 100
_MAX_TITLE = 60


def draw(explanation: Explanation, stage: str, sites: Sequence[tuple[int, int, str]] = ()) -> bytes:
    """The picture of an `explanation` that holds one sequence. All its lines share one scale.

    Each of `sites` is the start and the stop of a slice of its bases, and a name.
    """
    passages = explanation.passages
    text, first = decode(passages.sequences.codes), int(passages.firsts[0])
    importance, effects = np.nan_to_num(explanation.importance), np.nan_to_num(explanation.effects)
    high, low = importance.max(initial=0), importance.min(initial=0)
    greatest = abs(effects).max(initial=0)
    # The template draws in shares of the logo's height, and of full colour.
    heights, shades = importance / (high - low or 1), effects / (greatest or 1)
    bases = list(zip(text, heights.round(3).tolist(), shades.round(2).tolist(), strict=True))
    lines = [
        {
            "first": first + start,
            "bases": bases[start : start + _LINE],
            "sites": [
                (max(left - start, 0), min(right - start, _LINE), name)
                for left, right, name in sites
                if left < start + _LINE and right > start
            ],
        }
        for start in range(0, len(text), _LINE)
    ]
    svg = _template().render(
        title=passages.ids[0],
        meaning=_MEANINGS[stage],
        lines=lines,
        has_sites=bool(sites),
        axis=high / (high - low) if high > low else 1,
        high=high,
        low=low,
        greatest=greatest,
    )
    return svg.encode()


@cache
def _template() -> Template:
    text = (files(__package__) / "picture.svg").read_text()
    return Template(text, autoescape=True, finalize=_fit, trim_blocks=True, lstrip_blocks=True)


def _fit(value: object) -> object:
    """XML cannot hold control characters, escaped or not."""
    if isinstance(value, float):
        return round(value, 2)
    if not isinstance(value, str):
        return value
    text = value if len(value) <= _MAX_TITLE else value[:_MAX_TITLE] + "…"
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
