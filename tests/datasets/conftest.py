from pathlib import Path

import numpy as np
import pytest

from enhancer_ray.dna import decode

CONTIGS, LENGTH, STRETCH = ["chr1", "chr2", "chr8", "chr9"], 400_000, 1000
PEAKS_PER_CONTIG, SUMMIT = 40, 250
MOTIFS = "TGACTCAGCAGGAAGT"


@pytest.fixture(scope="session")
def peaks(tmp_path_factory) -> Path:
    """A folder with `genome.fa` and `peaks.narrowPeak`, whose peaks are GC-rich and have motifs.

    The genome varies in GC content, and has soft-masked stretches, runs of N and a spare contig.
    """
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("peaks")
    genome, rows = [], []
    for contig in [*CONTIGS, "chrUn"]:
        gc = rng.uniform(0.3, 0.65, LENGTH // STRETCH)
        is_gc, pick = rng.random(LENGTH) < gc.repeat(STRETCH), rng.integers(2, size=LENGTH)
        text = bytearray(decode(np.where(is_gc, 1 + pick, 3 * pick).astype(np.uint8)), "ascii")
        for start in rng.integers(LENGTH - 300, size=400):
            text[start : start + 300] = text[start : start + 300].lower()
        for start in range(900, LENGTH, 5 * STRETCH):
            text[start : start + 50] = b"N" * 50
        rich = rng.choice(np.flatnonzero(gc > 0.5), PEAKS_PER_CONTIG, replace=False)
        for start in np.sort(rich) * STRETCH if contig in CONTIGS else []:
            for at in start + SUMMIT + np.array([-40, 0, 40]):
                text[at : at + len(MOTIFS)] = (
                    rng.permuted([MOTIFS[:8], MOTIFS[8:]]).astype("S").tobytes()
                )
            end = start + rng.integers(400, 700)
            rows.append(f"{contig}\t{start}\t{end}\tp{len(rows)}\t0\t.\t2.5\t9\t8\t{SUMMIT}\n")
        genome.append(f">{contig}\n{text.decode()}\n")
    (folder / "genome.fa").write_text("".join(genome))
    (folder / "peaks.narrowPeak").write_text("".join(rows))
    return folder
