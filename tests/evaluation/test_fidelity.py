import json

import numpy as np
import pytest

from enhancer_ray.datasets.composition import Composition, Gaps
from enhancer_ray.dna import UNKNOWN, Sequences, reverse_complement
from enhancer_ray.evaluation import fidelity as module
from enhancer_ray.evaluation.fidelity import Fidelity


def random_codes(rows, seed):
    return np.random.default_rng(seed).integers(4, size=(rows, 50), dtype=np.uint8)


def composition(*texts):
    return Composition.of(Sequences.encode(texts).codes.reshape(len(texts), -1))


def test_composition_worked_by_hand():
    real = composition("ACGTN", "CGCGN")
    np.testing.assert_allclose(real.bases, [1 / 8, 3 / 8, 3 / 8, 1 / 8])
    assert (real.cpg, real.gc.tolist()) == (3 / 6, [0.5, 1.0])
    gaps = composition("ACGT", "ACGC").gaps_from(real)
    assert gaps == pytest.approx(Gaps(1 / 8, 1 / 6, 2 / 3, 0.5))
    assert gaps.misfit() == pytest.approx(100 / 6)


def test_copies_and_neighbours_are_found_on_either_strand(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_BASES", 7 * 50)
    real, made = random_codes(30, 0), random_codes(20, 1)
    real[4, :9] = UNKNOWN
    made[0], made[1] = real[29], reverse_complement(real[8])
    made[2, 17:47], made[3, :29] = reverse_complement(real[15])[:30], real[16, :29]
    made[3, 29] = (real[16, 29] + 1) % 4
    made[5] = reverse_complement(made[6])
    found = Fidelity.of(made, real)
    assert (found.copies, found.sharing_a_stretch, found.distinct) == (2, 3, 19)
    assert "copies" in found.missed_targets()

    def identity(a, b):
        return max(((a == strand) & (a < UNKNOWN)).mean() for strand in (b, reverse_complement(b)))

    def nearest(queries, rows):
        others = [
            [b for j, b in enumerate(rows) if queries is not rows or i != j] for i in range(30)
        ]
        return [max(identity(a, b) for b in others[i]) for i, a in enumerate(queries)]

    np.testing.assert_allclose(found.nearest_real, nearest(made, real))
    np.testing.assert_allclose(found.nearest_generated, nearest(made, made))
    np.testing.assert_allclose(found.nearest_among_real, nearest(real, real))


def test_missing_cpg_is_caught_though_the_bases_are_right():
    real, made = random_codes(2000, 0), random_codes(2000, 1)
    assert Fidelity.of(made, real).table().caption == "All targets are met."
    rows, places = np.nonzero((made[:, :-1] == 1) & (made[:, 1:] == 2))
    made[rows, places], made[rows, places + 1] = 2, 1
    assert Fidelity.of(made, real).missed_targets() == ["dinucleotides", "CpG"]


def test_a_ratio_to_nothing_is_null():
    fidelity = Fidelity.of(random_codes(5, 0), np.zeros((1, 50), np.uint8))
    assert json.loads(json.dumps(fidelity.summary(), allow_nan=False))["gaps"]["cpg_ratio"] is None
    assert "nan" not in str(fidelity.table().rows)
