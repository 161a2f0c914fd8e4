import pytest

import enhancer_ray as er


def test_planted_faults_are_found(simulated):
    a, b, c, *rest = simulated.sequences.decode()[:40]
    reverse = a[::-1].translate(str.maketrans("ACGT", "TGCA"))
    enhancers = {"chr1:100-160": a, "chr1:160-220": b, "shifted": b[5:] + "ACGTA", "c": c}
    data = {"enhancer": enhancers, "non": [text.lower() for text in [reverse, *rest]]}
    found = er.audit(data, test={"enhancer": [c], "non": ["ACGT" * 15]})
    assert found["label_conflicts"]["by_class"] == {"non-enhancer": 1, "enhancer": 1}
    assert found["near_copies"]["examples"] == ["chr1:160-220", "shifted"]
    assert found["neighbours"]["rows"] == 2
    assert found["test"]["copies"]["rows"] == found["test"]["related_training_rows"]["rows"] == 1
    assert "Letter case alone predicts the label: AUC 1.000 for enhancer." in found["findings"]


def test_a_clean_set_has_no_findings():
    assert er.audit(er.simulate(2000))["findings"] == []


def test_the_benchmarks_faults(real_data):
    found = er.audit("liu", test="liu-test")
    assert found["test"]["copies"]["by_class"] == {"strong": 100}
    assert found["neighbours"]["by_class"]["strong"] > 477
    assert found["shortcuts"]["enhancer"]["lower_case"] == pytest.approx(0.70, abs=0.01)
