import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from enhancer_ray.dna import Sequences
from enhancer_ray.errors import DataError, UsageError
from enhancer_ray.features import screening
from enhancer_ray.features.dacc import Columns
from enhancer_ray.features.transformer import DACC
from enhancer_ray.settings.properties import catalogue

NAMES = ["Shift", "Guanine content", "Twist"]
STEPS = [a + b for a in "ACGT" for b in "ACGT"]


def slow_covariance(text, u, v, lag):
    def centred(name):
        value = dict(zip(STEPS, catalogue()[name], strict=True))
        track = [value.get(text[i : i + 2]) for i in range(len(text) - 1)]
        known = [x for x in track if x is not None]
        return [None if x is None else x - sum(known) / len(known) for x in track]

    pairs = zip(centred(u), centred(v)[lag:], strict=False)
    products = [a * b for a, b in pairs if a is not None and b is not None]
    return sum(products) / len(products) if products else np.nan


def slow_dacc(text, lag):
    terms = Columns.of(NAMES, lag).terms
    return np.array([slow_covariance(text, NAMES[u], NAMES[v], g) for u, v, g in terms])


def other_strand(text):
    return text.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def test_the_papers_worked_example():
    table = DACC("Shift,Slide").set_output(transform="pandas").transform(["TACATTCA"])
    values = table.loc[0, ["Shift.lag5", "Shift-Slide-lag.5", "Slide-Shift-lag.5"]]
    assert values.tolist() == pytest.approx([-0.63438, 0.24048, -0.70888], abs=1e-5)


@given(st.lists(st.text("ACGTACGTN", max_size=40), min_size=1, max_size=3), st.integers(1, 6))
def test_equals_the_slow_definition(texts, lag):
    one = np.array([slow_dacc(text, lag) for text in texts])
    other = np.array([slow_dacc(other_strand(text), lag) for text in texts])
    np.testing.assert_allclose(DACC(NAMES, lag).transform(texts), one, atol=1e-5)
    both = DACC(NAMES, lag, both_strands=True).transform(texts)
    np.testing.assert_allclose(both, (one + other) / 2, atol=1e-5)


def test_a_row_has_the_same_bits_in_any_batch_strand_or_choice_of_columns():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("ACGTACGTACGTN"), 1000)) for _ in range(131)]
    columns, some = Columns.of(NAMES, 5), rng.permutation(45)[:9]
    whole = columns.compute(Sequences.encode(texts), both_strands=True)
    for rows in (slice(None), slice(70, 71), slice(3, 80)):
        others = Sequences.encode([other_strand(text) for text in texts[rows]])
        part = columns[some].compute(others, both_strands=True)
        np.testing.assert_array_equal(part, whole[rows, some])


def test_names_and_order_are_ilearns():
    pairs = ["Shift-Slide", "Slide-Shift", "Shift-Rise", "Rise-Shift", "Slide-Rise", "Rise-Slide"]
    expected = [f"{name}.lag{lag}" for name in ("Shift", "Slide", "Rise") for lag in (1, 2)]
    expected += [f"{pair}-lag.{lag}" for pair in pairs for lag in (1, 2)]
    assert DACC("Shift,Slide,Rise", 2).get_feature_names_out().tolist() == expected
    assert len(set(DACC("all").get_feature_names_out())) == 148 * 148 * 5


def test_screening_has_the_papers_counts():
    names = screening.distinct()
    groups = list(screening.groups(np.array([catalogue()[n] for n in names]), screening.RADII))
    assert (len(catalogue()), len(names), len(groups)) == (148, 141, 9)
    assert sorted(np.concatenate(groups)) == list(range(141))
    kept = [sum(names[row] in screening.screened() for row in group) for group in groups]
    assert sorted(zip(map(len, groups), kept, strict=True)) == [
        (2, 2),
        *((size, 5) for size in (5, 6, 8, 9, 11, 11, 13)),
        (76, 10),
    ]
    assert screening.screened()[:2] == ("B-DNA twist", "Dinucleotide GC Content")
    assert DACC().transform(["ACGT" * 5]).shape == (1, 11_045)


def test_transformer_works_in_a_pipeline(simulated):
    texts, targets = simulated.sequences.decode(), simulated.targets("enhancer")
    pipeline = clone(make_pipeline(DACC(NAMES), LogisticRegression())).fit(texts, targets)
    expected = pipeline.predict_proba(texts)
    for form in (pd.Series(texts), pd.DataFrame({"dna": texts}), np.array(texts)[:, None]):
        np.testing.assert_array_equal(pipeline.predict_proba(form), expected)
    assert DACC(NAMES).transform([]).shape == (0, 45)


def test_transformer_refuses_bad_input():
    with pytest.raises(UsageError, match="did you mean 'Shift'"):
        DACC("Shft").fit(["ACGT"])
    with pytest.raises(DataError, match="record '2'"):
        DACC(NAMES).transform(["ACGT", "PEPTIDE"])
