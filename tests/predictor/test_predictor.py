import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import enhancer_ray as er
from enhancer_ray import dna
from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.predictor.load import bundled_models, describe
from enhancer_ray.settings.job_files import load_job
from enhancer_ray.workflows.material import Material

TEXT = er.simulate(1, length=4000).sequences.decode()[0]


@pytest.fixture(scope="module")
def liu():
    return er.load("liu")


def test_each_row_says_what_was_done(liu):
    rows = {
        TEXT[:200]: "ok",
        TEXT[:150]: "shorter than the window",
        TEXT: "mean over windows",
        TEXT[:99] + "RN" + TEXT[101:200]: "ambiguous bases skipped",
        TEXT[:99] + "K": "shorter than the window; ambiguous bases skipped",
        **dict.fromkeys(["N" * 200, "ACGTA", ""], "not scored: too few known bases"),
    }
    table = liu.predict(list(rows))
    assert table.columns.tolist() == ["id", "length", "p_enhancer", "p_strong", "label", "status"]
    assert table["status"].tolist() == list(rows.values())
    assert table["length"].tolist() == list(map(len, rows))
    for column in ("p_enhancer", "p_strong", "label"):
        assert table[column].isna().tolist() == [False] * 5 + [True] * 3


def test_a_long_sequence_scores_the_mean_of_its_windows(liu):
    parts = liu.predict([TEXT[start : start + 200] for start in range(0, 4000, 200)])["p_enhancer"]
    whole = liu.predict([TEXT])["p_enhancer"][0]
    assert np.log(whole / (1 - whole)) == pytest.approx(
        np.log(parts / (1 - parts)).mean(), abs=1e-4
    )


def test_scoring_a_few_windows_at_a_time_changes_nothing(liu, monkeypatch):
    texts = [TEXT[:30], TEXT, "", TEXT[:70] + "N" * 400 + TEXT[:333], TEXT[:200], TEXT[:21]]
    sequences = dna.Sequences.encode(texts)
    monkeypatch.setattr(dna, "_BATCH_BASES", 600)
    for name, logits in liu.logits(sequences).items():
        np.testing.assert_allclose(logits, liu.stages[name].logits(sequences.windows(200)))


def test_adapters_are_taken_off_on_either_strand(liu):
    predictor = replace(liu, adapters=Adapters(left="AGGACCGGAT", right="CATTGCGTGA"))
    oligo = f"AGGACCGGAT{TEXT[:200]}CATTGCGTGA"
    other_strand = oligo[::-1].translate(str.maketrans("ACGT", "TGCA"))
    table = predictor.predict([TEXT[:200], oligo, other_strand, oligo[:99] + oligo[-10:]])
    assert table["p_enhancer"][:3].nunique() == 1
    assert table["length"].tolist() == [200, 220, 220, 109]
    removed = ["adapters removed"] * 2 + ["adapters removed; shorter than the window"]
    assert table["status"].tolist() == ["ok", *removed]


def test_labels_follow_the_two_probabilities(liu):
    table = liu.predict(er.simulate(300).sequences.decode())
    strength = np.where(table["p_strong"] >= 0.5, "strong", "weak")
    assert set(table["label"]) == {"non-enhancer", "weak", "strong"}
    assert (table["label"] == np.where(table["p_enhancer"] >= 0.5, strength, "non-enhancer")).all()


@pytest.mark.parametrize(
    ("stage", "labels", "missing"),
    [
        ("enhancer", {"enhancer", "non-enhancer"}, "p_strong"),
        ("strength", {"strong", "weak"}, "p_enhancer"),
    ],
)
def test_a_model_with_one_stage(simulated, stage, labels, missing):
    table = er.train(simulated, span=5, stages=stage).predict(simulated.sequences.decode())
    assert set(table["label"]) == labels
    assert table[missing].isna().all()


def test_every_python_input_gives_the_same_rows(liu, tmp_path):
    named = {"a": TEXT[:200], "b": TEXT[200:400]}
    fasta = "".join(f">{name}\n{text}\n" for name, text in named.items())
    (tmp_path / "in.fa").write_text(fasta)
    expected = liu.predict(named)
    frame = pd.DataFrame({"name": list(named), "seq": list(named.values())})
    seq_records = [SimpleNamespace(id=name, seq=text) for name, text in named.items()]
    in_memory = [pd.Series(named), frame, frame.set_index("name"), seq_records]
    for inputs in [*in_memory, fasta, io.StringIO(fasta), tmp_path / "in.fa", f"{tmp_path}/in.fa"]:
        pd.testing.assert_frame_equal(liu.predict(inputs), expected)
    for inputs in [named["a"], iter(named.values()), np.array(list(named.values()))]:
        assert liu.predict(inputs).loc[0].tolist() == ["1", *expected.loc[0].tolist()[1:]]
    with pytest.raises(er.DataError, match="record '2' is a NoneType"):
        liu.predict(["ACGT", None])


def rewritten(path, **changes):
    source = bundled_models()["liu"]
    with safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["enhancer-ray"])
    save_file(load_file(source), path, {"enhancer-ray": json.dumps(header | changes)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: None, "no such model file; bundled models: .*liu"),
        (lambda p: p.write_bytes(bundled_models()["liu"].read_bytes()[:-9]), "not a whole model"),
        (lambda p: p.write_text(">a\nACGT\n"), "not a whole model"),
        (lambda p: save_file({"x": np.zeros(1)}, p), "not from enhancer-ray"),
        (lambda p: rewritten(p, format=99), "format 99 is too new"),
        (lambda p: rewritten(p, stages={"enhancer": {}}), "not a whole model"),
    ],
)
def test_bad_model_files_are_named(tmp_path, spoil, message):
    spoil(tmp_path / "model")
    with pytest.raises(er.DataError, match=message):
        er.load(tmp_path / "model")


def test_the_bundled_model_is_small_and_is_what_its_job_builds(liu, real_data):
    assert bundled_models()["liu"].stat().st_size <= 3_000_000
    rebuilt, test = er.train(job="liu"), er.load_dataset("liu-test")
    assert (rebuilt.card.data, rebuilt.card.description) == (liu.card.data, liu.card.description)
    for stage, logits in liu.logits(test.sequences).items():
        np.testing.assert_allclose(rebuilt.logits(test.sequences)[stage], logits, atol=0.02)
    assert er.evaluate(test, liu)["left_out"] == 0
    assert not np.isin(test.prints.hashes, liu.training.hashes).any()


def test_hepg2_is_small_and_has_the_recipe_and_the_rows_of_its_job(real_data):
    """Training it again takes minutes, so this compares what went in, and what it learnt."""
    assert bundled_models()["hepg2"].stat().st_size <= 3_000_000
    model, job = er.load("hepg2", "cpu"), load_job("hepg2")
    data = Material.gather(job, None, None).data
    assert (model.card.data.sha256, model.card.description) == (data.digest, job.description)
    members = model.stages["activity"].model.recipe.members
    assert [m.model_dump() for m in members] == [job.recipe("activity").model_dump()] * job.folds
    held_out = model.card.metrics["cross_validation"]["stages"]["activity"]["pearson"]["value"]
    fitted = model.logits(data.sequences.between(0, 2000))["activity"]
    assert np.corrcoef(fitted, data.activity[:2000])[0, 1] > held_out > 0.6


@pytest.mark.parametrize("name", bundled_models())
def test_a_card_can_be_read_without_the_weights(name):
    assert describe(name) == er.load(name, "cpu").describe()
