"""Seeded inputs. Each function writes its file in the working folder once, and gives its name."""

import shutil
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from xopen import xopen

import enhancer_ray as er
from enhancer_ray.dna import UNKNOWN, Sequences, decode, offsets_of
from enhancer_ray.io.genome import Genome

WINDOW, STEP = 200, 50
CONTIG = "contig_0"
REFERENCE_BASES = 30_000_000
"""The genome that variants and intervals lie on."""

_BATCH = 50_000
_LINE = 60
_PATCH = 5 * _LINE
_PIECE = 4000 * _PATCH


def _write(name: str, lines: Iterable[str]) -> str:
    with Path(name).open("w") as stream:
        stream.writelines(lines)
    return name


def _fasta(name: str, texts: Iterable[str]) -> str:
    return _write(name, map(">s{}\n{}\n".format, count(), texts))


def _random(rows: int, spread: int = 0, unknown: float = 0) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for start in range(0, rows, _BATCH):
        lengths = rng.integers(WINDOW - spread, WINDOW + spread + 1, min(_BATCH, rows - start))
        codes = rng.integers(4, size=lengths.sum(), dtype=np.uint8)
        codes[rng.integers(len(codes), size=int(unknown * len(codes)))] = UNKNOWN
        yield from Sequences(codes, offsets_of(lengths)).decode()


@cache
def fasta(rows: int, spread: int = 0, unknown: float = 0) -> str:
    """Random DNA of 200 bases, give or take `spread`, with a share of `unknown` ones."""
    return _fasta(f"{rows}-{spread}-{unknown}.fa", _random(rows, spread, unknown))


@cache
def table(rows: int) -> str:
    """The sequences of `fasta`, as CSV."""
    lines = map("s{},{},liver\n".format, count(), _random(rows))
    return _write(f"{rows}.csv", ["id,sequence,tissue\n", *lines])


@cache
def gzipped(name: str) -> str:
    with Path(name).open("rb") as plain, xopen(f"{name}.gz", "wb") as packed:
        shutil.copyfileobj(plain, packed)
    return f"{name}.gz"


@cache
def classes(rows: int) -> dict[str, str]:
    """Simulated enhancers and non-enhancers, a file for each."""
    data = er.simulate(rows, WINDOW)
    return {
        label: _fasta(f"{label}-{rows}.fa", data.sequences.select(keep).decode())
        for label, keep in {"enhancer": data.labels > 0, "non": data.labels == 0}.items()
    }


@cache
def genome(length: int, contigs: int = 1, gaps: bool = False) -> str:
    """Wrapped DNA in patches that differ in GC content and letter case, perhaps with runs of N."""
    rng, path = np.random.default_rng(0), Path(f"genome-{length}-{contigs}-{gaps}.fa")
    letters = np.frombuffer(b"ATCG", np.uint8)
    with path.open("wb") as stream:
        for contig in range(contigs):
            stream.write(b">contig_%d\n" % contig)
            for start in range(0, length, _PIECE):
                patches = min(_PIECE, length - start) // _PATCH
                draws = rng.integers(256, size=(patches, _PATCH), dtype=np.uint8)
                is_gc = draws < rng.normal(0.43, 0.1, (patches, 1)).astype(np.float32) * 256
                masks = rng.integers(2, size=(patches, 1), dtype=np.uint8) * 32
                bases = (letters[(draws & 1) + np.uint8(2) * is_gc] | masks).ravel()
                if gaps and rng.random() < 0.3:
                    bases[rng.integers(len(bases)) :][: len(bases) // 8] = ord("N")
                stream.write(np.insert(bases.reshape(-1, _LINE), _LINE, ord("\n"), axis=1).data)
    return path.name


def reference() -> str:
    return genome(REFERENCE_BASES)


def _bases(length: int) -> str:
    with Genome.open(genome(length)) as opened:
        return decode(Sequences.encode([opened.fetch(CONTIG, 0, length).decode()]).codes)


@cache
def windows(length: int) -> str:
    """Those that a scan of `genome(length)` scores, as FASTA."""
    bases, starts = _bases(length), range(0, length - WINDOW + 1, STEP)
    return _fasta(f"windows-{length}.fa", (bases[start : start + WINDOW] for start in starts))


def _places(rows: int, is_sorted: bool = True) -> list[int]:
    places = np.random.default_rng(0).integers(500, REFERENCE_BASES - 500, rows)
    return (np.sort(places) if is_sorted else places).tolist()


@cache
def bed(rows: int) -> str:
    """In no order, as peaks ranked by strength are."""
    starts = _places(rows, is_sorted=False)
    lines = (f"{CONTIG}\t{start}\t{start + WINDOW}\tpeak{start}\n" for start in starts)
    return _write(f"{rows}.bed", lines)


@cache
def vcf(rows: int, indels: float = 0.05, is_sorted: bool = True) -> str:
    bases, other = _bases(REFERENCE_BASES), dict(zip("ACGT", "CGTA", strict=True))

    def lines() -> Iterator[str]:
        yield "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
        draws = np.random.default_rng(1).random(rows).tolist()
        for place, draw in zip(_places(rows, is_sorted), draws, strict=True):
            ref, alt = bases[place], other[bases[place]]
            if draw < indels:
                ref, alt = (bases[place : place + 3], ref) if place % 2 else (ref, ref + "GT")
            yield f"{CONTIG}\t{place + 1}\trs{place}\t{ref}\t{alt}\t100\tPASS\tAC=1;AN=5008\n"

    return _write(f"{rows}-{indels}-{is_sorted}.vcf", lines())
