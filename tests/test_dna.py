import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enhancer_ray import dna
from enhancer_ray.dna import NotDnaError, Sequences

texts = st.text("ACGTN", max_size=150)


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def windows_of(texts, length):
    windows = Sequences.encode(texts).windows(length)
    return [
        (row, dna.decode(codes)) for row, codes in zip(windows.rows, windows.codes, strict=True)
    ]


def test_case_uracil_ambiguity_and_white_space():
    assert Sequences.encode(["acgu", "A C\nG", "RYKn", ""]).decode() == ["ACGT", "ACG", "NNNN", ""]


@pytest.mark.parametrize("letter", ["E", "-", "é", "1"])
def test_other_letters_are_refused_with_their_place(letter):
    with pytest.raises(NotDnaError, match=f"'{letter}' at position 3") as caught:
        Sequences.encode(["ACGT", "", f"AC{letter}T"])
    assert caught.value.row == 2


@given(st.text("ACGTN", min_size=16, max_size=60), st.integers(1, 16))
def test_kmers_are_numbers_in_base_four(text, k):
    words = [text[start : start + k] for start in range(len(text) - k + 1)]
    digits = str.maketrans("ACGT", "0123")
    expected = [4**k if "N" in word else int(word.translate(digits), 4) for word in words]
    assert dna.kmers(Sequences.encode([text]).codes, k).tolist() == expected


def test_reverse_kmers():
    number = dna.kmers(Sequences.encode(["AACGC"]).codes, 5)
    assert dna.reverse_kmers(5)[number] == dna.kmers(Sequences.encode(["GCGTT"]).codes, 5)


@given(st.text("ACGT", min_size=20, max_size=400), st.integers(20, 70))
def test_the_other_strand_gets_the_mirrored_windows(text, length):
    mirrored = [other_strand(window) for _, window in windows_of([other_strand(text)], length)]
    assert [window for _, window in windows_of([text], length)] == mirrored[::-1]


@pytest.mark.parametrize("size", [20, 49, 50, 51, 100, 101, 149, 150, 1001])
def test_windows_cover_every_base(size):
    text = "".join(np.random.default_rng(size).choice(list("ACGT"), size))
    covered = np.zeros(size, bool)
    for _, window in windows_of([text], 50):
        start = text.index(window.strip("N"))
        covered[start : start + len(window.strip("N"))] = True
    assert covered.all()


@given(st.lists(texts, max_size=6))
def test_a_window_holds_nothing_of_the_neighbours(texts):
    alone = [(row, w) for row, text in enumerate(texts) for _, w in windows_of([text], 40)]
    assert windows_of(texts, 40) == alone


def test_too_few_known_bases_give_no_window():
    rows = ["A" * 19, "A" * 20, "N" * 40, "ACGTN" * 8, "N" * 20 + "C" * 20]
    windows = Sequences.encode(rows).windows(40)
    assert windows.rows.tolist() == [1, 4]
    np.testing.assert_array_equal(windows.mean(np.array([1, 2])), [np.nan, 1, np.nan, np.nan, 2])


def test_gc_content_ignores_unknown_bases():
    assert Sequences.encode(["GCNN", "", "GATT"]).gc_content().tolist() == [1, 0, 0.25]
