"""The first five columns of a VCF file, as one row for each ALT allele."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from enhancer_ray.errors import DataError, quote
from enhancer_ray.io.text import Source, name_of, read_chunks

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ["chrom", "pos", "id", "ref", "alt"]
_NAMES = "CHROM, POS, ID, REF and ALT"
_PADDING = ' "'  # Spreadsheets quote the cells that hold a comma.
_POSITION = r"[0-9]{1,15}"
_CELL = r'([^\t\n "]++)'
_INTERVAL = re.compile(r"(?:(?:#|track ).*\n)*\S+\t\d+\t\d+\t\S*\t[\d.]*\d")
"""A fifth column that is a score, where VCF has an allele."""
_TIDY = re.compile(rf"(?m)^(?!#){_CELL}\t({_POSITION})\t{_CELL}\t{_CELL}\t{_CELL}(?:\t.*+)?\n")


@dataclass(frozen=True)
class Alleles:
    """A batch of ALT alleles, each with its record's other cells as they were written."""

    chroms: Sequence[str]
    positions: NDArray[np.int64]
    """1-based."""
    ids: Sequence[str]
    refs: Sequence[str]
    alts: Sequence[str]

    @classmethod
    def of_cells(cls, cells: list[str]) -> Self:
        """From five cells a record, end to end. Commas part a record's ALT alleles."""
        *shared, alts = (cells[column::5] for column in range(5))
        if "," in "".join(alts):
            counts = np.fromiter(map(str.count, alts, repeat(",")), np.intp) + 1
            shared = [np.array(column, object).repeat(counts).tolist() for column in shared]
            alts = ",".join(alts).split(",")
        chroms, positions, ids, refs = shared
        return cls(chroms, np.fromiter(map(int, positions), np.int64), ids, refs, alts)

    def __len__(self) -> int:
        return len(self.positions)

    def split(self, size: int) -> Iterator[Self]:
        columns = vars(self).values()
        for start in range(0, len(self), size):
            yield type(self)(*(column[start : start + size] for column in columns))


def read_vcf(source: Source) -> Iterator[Alleles]:
    """Stream a file, sorted or not, about a megabyte at a time. `-` is standard input."""
    name, count = name_of(source), 0
    for chunk in read_chunks(source):
        if not count and _INTERVAL.match(chunk):
            raise DataError(f"{name}: this is BED, not VCF; score intervals with `predict -g`")
        # For each tidy record: the text that lay before it, then its five cells.
        pieces = _TIDY.split(chunk)
        if any(pieces[::6]):
            lines = enumerate(chunk.split("\n"), count + 1)
            pieces = [cell for number, line in lines for cell in _cells(line, name, number)]
        else:
            del pieces[::6]
        count += chunk.count("\n")
        yield Alleles.of_cells(pieces)


def _cells(line: str, source: str, number: int) -> Sequence[str]:
    """The five cells of a record, even one typed or saved by a spreadsheet; none for a header."""
    if match := _TIDY.match(f"{line}\n"):
        return match.groups()
    cells = line.split("\t" if "\t" in line.strip() else None, 5)[:5]
    cells = list(map(str.strip, cells, repeat(_PADDING)))
    names = [cell.lstrip("# ").lower() for cell in cells]
    if names != _COLUMNS and sum(name in _COLUMNS for name in names) >= 4:
        raise DataError.at(source, number, f"the first five columns must be {_NAMES}")
    if not any(cells) or cells[0].startswith("#") or names == _COLUMNS:
        return ()
    if len(cells) < 5 or not (cells[0] and cells[3]):
        cause = f"{quote(line)} is not a VCF record; it needs {_NAMES}, with tabs between"
        raise DataError.at(source, number, cause)
    if not re.fullmatch(_POSITION, cells[1]):
        raise DataError.at(source, number, _bad_position(cells[1]))
    return [cell or "." for cell in cells]


def frame_alleles(frame: "DataFrame") -> Alleles:
    """The rows of a DataFrame with the columns `chrom`, `pos`, `ref`, `alt` and perhaps `id`."""
    named = frame.rename(columns=lambda name: str(name).lstrip("#").lower())
    if any(list(named).count(name) != 1 for name in _COLUMNS if name != "id"):
        raise DataError("DataFrame: it needs one column each named chrom, pos, ref and alt")
    cells = named.reindex(columns=_COLUMNS).convert_dtypes().astype("string").fillna(".")
    for position in cells["pos"][~cells["pos"].str.fullmatch(_POSITION)]:
        raise DataError(f"DataFrame: {_bad_position(position)}")
    return Alleles.of_cells(cells.to_numpy().ravel().tolist())


def _bad_position(text: str) -> str:
    return f"POS is {quote(text)}; write it as a whole number, in digits alone"
