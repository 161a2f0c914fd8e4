"""Motifs in MEME's text format, as JASPAR and HOCOMOCO publish them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.text import Source, lines_of, name_of, read_chunks

_WIDTH = re.compile(r"\bw\s*=\s*(\d+)")
_NUMBER = re.compile(r"[-+.\d]")
_SUM_TOLERANCE = 0.05


@dataclass(frozen=True)
class Motif:
    id: str
    name: str
    """Such as `GATA1`; the id, if the file gives no other."""
    matrix: NDArray[np.float64]
    """Shape (width, 4): the probabilities of A, C, G and T."""


def read_motifs(source: Source) -> list[Motif]:
    """memelite's own reader drops a motif that is cut short, and names no line when it fails."""
    name = name_of(source)
    blocks: list[list[tuple[int, str]]] = []
    for number, line in enumerate(map(str.strip, lines_of(read_chunks(source))), 1):
        if line.startswith("MOTIF"):
            blocks.append([])
        if blocks and line and not line.startswith("#"):
            blocks[-1].append((number, line))
    if not blocks:
        raise DataError(f"{name}: no line starts with MOTIF; download the motifs in MEME format")
    return [_motif(iter(block), name) for block in blocks]


def _motif(lines: Iterator[tuple[int, str]], source: str) -> Motif:
    start, title = next(lines)
    key, _, name = " ".join(title.removeprefix("MOTIF").split()).partition(" ")
    header = next((line for _, line in lines if line.startswith("letter-probability")), "")
    rows = []
    for number, line in lines:
        if not _NUMBER.match(line):
            break
        rows.append(_probabilities(line, source, number))
    width = _WIDTH.search(header)  # The format lets a file leave it out.
    if not rows or (width and int(width[1]) != len(rows)):
        cause = f"motif {quote(key)} lacks a whole letter-probability matrix; fetch the file again"
        raise DataError.at(source, start, cause)
    return Motif(key, name or key, np.array(rows))


def _probabilities(line: str, source: str, number: int) -> list[float]:
    try:
        row = [float(cell) for cell in line.split()]
    except ValueError:
        row = []
    if not (len(row) == 4 and min(row) >= 0 and abs(sum(row) - 1) < _SUM_TOLERANCE):
        cause = f"expected the probabilities of A, C, G and T, adding up to 1, not {quote(line)}"
        raise DataError.at(source, number, cause)
    return row
