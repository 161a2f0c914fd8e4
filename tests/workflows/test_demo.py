import pytest

import enhancer_ray as er

pytestmark = pytest.mark.ray


def test_the_demo_tunes_trains_serves_and_asks(ray_session, cli, tmp_path):
    smaller = [
        "grid.width=[16]",
        "k=5",
        "weight_decay=0.01",
        "folds=2",
        "epochs=4",
        "stages=enhancer",
    ]
    status, out, err = cli("demo", "-o", tmp_path, *(f"--set={setting}" for setting in smaller))
    assert status == 0, err
    assert "The data are simulated" in err
    assert f"Report: {tmp_path / 'report.html'}" in err
    served, bundled = out.split("POST /v1/predict answered")[1].split("The bundled model")

    model = er.load(tmp_path / "model.safetensors")
    assert model.card.metrics["test"]["stages"]["enhancer"]["auc"]["low"] > 0.7
    first = er.simulate(600, seed=1).sequences.decode()[0]
    for predictor, shown in [(model, served), (er.load(), bundled)]:
        row = next(line for line in shown.splitlines() if line.startswith("non-enhancer_1"))
        expected = predictor.predict([first])["p_enhancer"][0]
        assert float(row.split()[2]) == pytest.approx(expected, abs=1e-5)
