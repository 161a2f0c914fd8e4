import itertools

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import enhancer_ray as er
from enhancer_ray.dna import UNKNOWN, reverse_complement
from enhancer_ray.models.kmer import KmerModel
from enhancer_ray.settings.kmer import KmerRecipe
from enhancer_ray.training import kmer
from enhancer_ray.training.examples import Examples

RECIPE = KmerRecipe(span=4, penalty=3.0)


def explicit_features(codes):
    """Strand-merged counts of every gapped k-mer, each base coded as its contrast with chance."""
    span, columns, total = RECIPE.span, [], 0
    contrasts = 2 * (np.eye(4) - 0.25)
    for mask in itertools.chain(*(itertools.combinations(range(span), n) for n in (1, 2, 3, 4))):
        length = mask[-1] - mask[0] + 1
        variance = RECIPE.base_weight ** len(mask) * RECIPE.gap_weight ** (length - len(mask))
        variance /= span - length + 1
        total += variance * 3 ** len(mask)
        counts = 0
        for strand in (codes, reverse_complement(codes)):
            runs = np.lib.stride_tricks.sliding_window_view(strand, span, axis=1)
            product = np.ones((*runs.shape[:2], 1))
            for place in mask:
                product = product[..., None] * contrasts[runs[..., place]][..., None, :]
                product = product.reshape(*runs.shape[:2], -1)
            counts = counts + product.sum(axis=1)
        columns.append(counts * np.sqrt(variance))
    return np.hstack(columns) / np.sqrt(2 * total * (codes.shape[1] - span + 1))


def test_the_table_is_ridge_regression_on_explicit_features(monkeypatch):
    monkeypatch.setattr(kmer, "_TOLERANCE", 1e-5)
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(80, 30), dtype=np.uint8)
    targets, weights, folds = rng.random(80).round(), rng.uniform(0.5, 2, 80), np.arange(80) % 2
    learnt = kmer.learn_kmer(RECIPE, Examples(codes, targets, weights, folds))

    features = explicit_features(codes)
    expected = Ridge(3.0).fit(features, targets, weights).predict(features)
    np.testing.assert_allclose(learnt.model.score(codes), expected - expected.mean(), atol=1e-4)

    rest = folds == 1
    inner = Ridge(3.0 * weights[rest].sum() / weights.sum())
    expected = inner.fit(features[rest], targets[rest], weights[rest]).predict(features)
    held_out = (expected - expected.mean())[~rest]
    np.testing.assert_allclose(learnt.held_out_scores[~rest], held_out, atol=1e-4)


def test_noisier_labels_get_a_larger_penalty(simulated):
    codes, targets = simulated.sequences.windows(60).codes, simulated.targets("enhancer")
    noisy = np.where(np.arange(400) % 5 < 2, np.random.default_rng(0).permutation(targets), targets)
    clean, noisy = (
        kmer.learn_kmer(KmerRecipe(span=6), Examples(codes, y, np.ones(400), np.arange(400) % 5))
        for y in (targets, noisy)
    )
    assert clean.model.recipe.penalty < noisy.model.recipe.penalty


def test_kmers_with_an_unknown_base_are_skipped():
    model = KmerModel(KmerRecipe(span=2), np.arange(16, dtype=np.float32))
    codes = np.array([[0, 1, UNKNOWN, 3, 2]], np.uint8)
    assert model.score(codes) == pytest.approx([0b0001 + 0b1110])


def test_composition_finds_a_skew_that_no_table_can():
    """Positives are rich in A or in T, at the same share of the two together."""
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    skews = 0.15 * labels * rng.choice([-1, 1], 400)
    codes = np.array([rng.choice(4, 100, p=[0.25 + s, 0.25, 0.25, 0.25 - s]) for s in skews])
    codes = codes.astype(np.uint8)
    examples = Examples(codes[:300], labels[:300] * 1.0, np.ones(300), np.arange(300) % 3)
    plain, curved = (kmer.learn_kmer(KmerRecipe(span=1, composition=w), examples) for w in (0, 1))
    assert roc_auc_score(labels[300:], plain.model.score(codes[300:])) < 0.65
    assert roc_auc_score(labels[300:], curved.model.score(codes[300:])) > 0.95
    # Calibration is fitted to the held-out scores, so they must be on the model's scale.
    assert abs(np.mean(curved.held_out_scores - curved.model.score(codes[:300]))) < 0.05


def test_soft_masking_is_a_target_only_when_asked(simulated):
    texts, is_positive = simulated.sequences.decode(), simulated.labels > 0
    masked = [text.lower() if text.count("CG") > 3 else text for text in texts]

    def weight_of_cpg(rows, **settings):
        data = {"enhancer": np.array(rows)[is_positive], "non": np.array(rows)[~is_positive]}
        return (
            er.train(data, span=2, penalty=1, **settings)
            .stages["enhancer"]
            .model.arrays()["table"][6]
        )

    assert weight_of_cpg(masked) == weight_of_cpg(texts)
    assert weight_of_cpg(masked, repeats=1) < weight_of_cpg(texts, repeats=1) - 0.01


@pytest.mark.parametrize(("enough", "folds"), [(20, 1), (21, 2), (1000, 5)])
def test_inner_folds_stop_once_each_side_has_enough_held_out(monkeypatch, enough, folds):
    monkeypatch.setattr(kmer, "_ENOUGH_HELD_OUT", enough)
    codes = np.random.default_rng(0).integers(4, size=(400, 30), dtype=np.uint8)
    examples = Examples(codes, (np.arange(400) % 4 == 0) * 1.0, np.ones(400), np.arange(400) % 5)
    scores = kmer.learn_kmer(KmerRecipe(span=2), examples).held_out_scores
    np.testing.assert_array_equal(np.isfinite(scores), examples.folds < folds)
