import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

import enhancer_ray as er
from enhancer_ray.dna import Sequences
from enhancer_ray.evaluation.metrics import Ranking, summarize
from enhancer_ray.predictor.stage import probability


@pytest.fixture
def logits(simulated):
    rng = np.random.default_rng(0)
    noisy = {s: rng.normal(np.nan_to_num(simulated.targets(s)) - 0.5) for s in simulated.stages}
    return {stage: scores.round(1) for stage, scores in noisy.items()}


def test_values_equal_scikit_learns(simulated, logits):
    summary = summarize(simulated, logits)
    rows = simulated.labels > 0
    truth, scores = simulated.targets("strength")[rows], logits["strength"][rows]
    by_gc = reference.roc_auc_score(truth, simulated.sequences.gc_content()[rows])
    expected = {
        "sn": reference.recall_score(truth, scores >= 0),
        "sp": reference.recall_score(truth, scores >= 0, pos_label=0),
        "acc": reference.accuracy_score(truth, scores >= 0),
        "mcc": reference.matthews_corrcoef(truth, scores >= 0),
        "auc": reference.roc_auc_score(truth, scores),
        "average_precision": reference.average_precision_score(truth, scores),
        "brier": reference.brier_score_loss(truth, probability(scores)),
        "auc_gc_alone": max(by_gc, 1 - by_gc),
    }
    for name, value in expected.items():
        estimate = summary["stages"]["strength"][name]
        assert estimate["low"] < estimate["value"] == pytest.approx(value, abs=1e-6)
        assert estimate["value"] < estimate["high"]

    called = np.where(logits["enhancer"] >= 0, 1 + (logits["strength"] >= 0), 0)
    both = summary["three_class"]
    assert both["confusion"] == reference.confusion_matrix(simulated.labels, called).tolist()
    mcc = reference.matthews_corrcoef(simulated.labels, called)
    assert both["mcc"]["value"] == pytest.approx(mcc, abs=1e-6)


def test_correlations_equal_scipys_under_any_resample(measured):
    rng = np.random.default_rng(0)
    scores = (measured.activity + rng.normal(0, 60, len(measured))).round(-1)  # With ties.
    found = summarize(measured, {"activity": scores})["stages"]["activity"]
    for name, reference_of in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
        expected = reference_of(measured.activity, scores).statistic
        assert found[name]["value"] == pytest.approx(expected, abs=1e-6)
        assert expected - 0.1 < found[name]["low"] < expected < found[name]["high"]

    counts = rng.integers(3, size=len(scores))
    ranks = Ranking(scores, scores).ranks(counts[None].astype(float))[0]
    np.testing.assert_allclose(ranks.repeat(counts) + 0.5, stats.rankdata(scores.repeat(counts)))


def test_auc_within_strata_counts_only_their_pairs():
    rng = np.random.default_rng(0)
    targets, scores, strata, weights = (rng.integers(n, size=60) * 1.0 for n in (2, 6, 4, 3))
    pairs = np.outer(weights * targets, weights * (1 - targets)) * (strata[:, None] == strata)
    wins = (np.sign(scores[:, None] - scores) + 1) / 2
    found = Ranking(targets, scores, strata).auc(weights[None])
    assert found == pytest.approx([(pairs * wins).sum() / pairs.sum()])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_gc_detector_is_at_chance_among_equal_gc(sign):
    data = er.simulate(400, length=100)
    gc = 0.5 + sign * (data.sequences.gc_content() - 0.5)
    labels = 3 * (gc + np.random.default_rng(0).normal(0, 0.05, 400) > 0.5)
    data = er.Dataset.build("gc", data.ids, data.sequences, labels)
    stage = summarize(data, {"enhancer": gc})["stages"]["enhancer"]
    assert stage["auc"]["value"] > 0.8
    assert (stage["auc_equal_gc"]["value"], stage["auc_over_gc"]["value"]) == (0.5, 0)


def test_copies_do_not_narrow_the_intervals(simulated, logits):
    sequences = Sequences.concatenate([simulated.sequences] * 4)
    copied = er.Dataset.build("", [*simulated.ids] * 4, sequences, np.tile(simulated.labels, 4))
    once = summarize(simulated, {"enhancer": logits["enhancer"]})["stages"]["enhancer"]
    often = summarize(copied, {"enhancer": np.tile(logits["enhancer"], 4)})["stages"]["enhancer"]
    assert often["auc"] == pytest.approx(once["auc"])
