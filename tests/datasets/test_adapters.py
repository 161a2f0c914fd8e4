import numpy as np
import pytest

import enhancer_ray as er
from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.dna import Sequences

LEFT, RIGHT = "AGGACCGGATCAACT", "CATTGCGTGA"
CORES = [text[: 50 + row % 7] for row, text in enumerate(er.simulate(200, 60).sequences.decode())]


def reverse(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.mark.parametrize(("left", "right"), [(LEFT, RIGHT), (LEFT, ""), ("", RIGHT)])
def test_adapters_are_found_and_stripped_on_either_strand(left, right):
    turns = [reverse if row % 3 == 0 else str for row in range(len(CORES))]
    library = [turn(left + core + right) for turn, core in zip(turns, CORES, strict=True)]
    sequences = Sequences.encode([*library, *CORES[:5], "", left + right])
    adapters = Adapters.find(sequences)
    assert adapters == Adapters(left=left, right=right)
    cores = [turn(core) for turn, core in zip(turns, CORES, strict=True)]
    assert adapters.strip(sequences).decode() == [*cores, *CORES[:5], "", left + right]


def test_what_is_no_adapter():
    rng = np.random.default_rng(0)
    parent = rng.integers(4, size=200, dtype=np.uint8)
    variants = (parent + np.eye(200, dtype=np.uint8)) % 4
    assert not Adapters.find(Sequences.from_matrix(variants))
    for texts in [
        CORES,
        ["ATG" + core for core in CORES],
        [LEFT + core for core in CORES[:3]] * 20,
        [LEFT + core[:10] + RIGHT for core in CORES],
    ]:
        assert not Adapters.find(Sequences.encode(texts))


def test_flanks_of_one_class_are_kept_with_a_warning():
    data = er.load_dataset({"enhancer": [LEFT + core for core in CORES[:99]], "non": CORES[99:]})
    assert not data.adapters
    assert f"Nearly all enhancer rows are {LEFT}..." in data.notes[-1]
