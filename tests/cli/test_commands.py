import gzip
import json
import subprocess
import sys

import pytest

import enhancer_ray as er
from enhancer_ray.cli.main import COMMANDS

HEADER = "id\tlength\tp_enhancer\tp_strong\tlabel\tstatus\n"
TEXTS = er.simulate(129).sequences.decode()
FASTA = "".join(f">s{row % 100}\n{text}\n" for row, text in enumerate(TEXTS))
COMMAND = [sys.executable, "-m", "enhancer_ray"]


@pytest.fixture(autouse=True)
def fasta(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.fa").write_text(FASTA)


@pytest.mark.parametrize("name", COMMANDS)
def test_help(cli, name):
    status, out, _ = cli(name, "--help")
    assert (status, out.split()[:3]) == (0, ["Usage:", "enhancer-ray", name])


def test_predict_gives_the_rows_of_the_python_api(cli):
    status, out, err = cli("predict", "in.fa")
    assert (status, err) == (0, "")
    rows = [line.split("\t") for line in out.removeprefix(HEADER).splitlines()]
    assert [row[0] for row in rows] == [f"s{row % 100}" for row in range(129)]
    assert [float(row[2]) for row in rows] == er.load().predict(TEXTS)["p_enhancer"].tolist()


def test_an_empty_file_gives_the_header(cli, tmp_path):
    (tmp_path / "empty").touch()
    assert cli("predict", "empty") == (0, HEADER, "")


def test_predict_reads_standard_input_and_imports_nothing_heavy(cli):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", "-"]
    done = subprocess.run(command, input=gzip.compress(FASTA.encode()), capture_output=True)
    assert done.stdout.decode() == cli("predict", "in.fa")[1]
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"ray", "torch", "sklearn", "scipy", "pandas", "numba"})


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "big.fa").write_text(FASTA * 100)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "big.fa"], **pipes) as process:
        assert process.stdout.readline().decode() == HEADER
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ((FASTA * 60 + ">p\nMEEPQ\n").encode(), "error: bad, line 15481: record 'p': 'E' at"),
        (gzip.compress(FASTA.encode() * 60, 1)[:-50], "error: bad: the compressed file is cut"),
    ],
    ids=["protein", "truncated"],
)
def test_late_bad_input_leaves_no_output(cli, tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    status, out, err = cli("predict", "bad", "-o", "out.tsv")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith(message)
    assert {path.name for path in tmp_path.iterdir()} == {"in.fa", "bad"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("predict missing.fa", 1, "missing.fa: No such file"),
        ("predict in.fa -m missing", 1, "no such model file"),
        ("predict in.fa -o in.fa", 2, "is an input too"),
        ("predict", 2, "Missing argument"),
        ("train in.fa -o m", 1, "no 'label' column"),
        ("train lui -o m", 1, "DATA is a table, a named set (liu"),
        ("train strong=in.fa -o .", 2, "is a folder"),
        ("train strong=in.fa -o m --set spam=3", 2, "did you mean 'span'"),
        ("train strong=in.fa -o m --local --workers 2", 2, "--local runs in one process"),
        ("train -o in.fa --set data=weak=in.fa", 2, "is an input too"),
        (
            "train weak=in.fa --test a.csv --seed 1 b.csv -o m",
            2,
            "is b.csv for training or testing",
        ),
        ("tune nothing -o run", 2, "bundled jobs: "),
        ("cv strong=in.fa -o run -c demo", 2, "search it with `tune`"),
    ],
)
def test_errors_are_one_line(cli, arguments, status, message):
    found, out, err = cli(*arguments.split())
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert message in err


def test_train_info_and_evaluate(cli, table, unseen, tmp_path):
    for label, name in enumerate(["non", "weak", "strong"]):
        texts = unseen.select(unseen.labels == label).sequences.decode()
        (tmp_path / name).write_text("\n".join(texts))
    by_class = ["non=non", "weak=weak", "strong=strong"]
    status, out, _ = cli("train", table, "--test", *by_class, "-o", "m", "--set", "span=6")
    assert status == 0
    assert "AUC of GC content alone" in out
    assert not (tmp_path / "m.checkpoints").exists()

    card = json.loads(cli("info", "m", "--json")[1])
    assert sum(card["data"]["rows"].values()) + card["data"]["dropped"] == 400
    assert card["metrics"]["test"]["rows"] == 200
    assert "Window: 60 bases" in cli("info", "m")[1]

    summary = json.loads(cli("evaluate", table, *by_class, "-m", "m", "--json")[1])
    assert summary["left_out"] == 400 - card["data"]["dropped"]


def test_info_lists_what_is_bundled(cli):
    listed = json.loads(cli("info", "--json")[1])
    assert "liu" in listed["models"]
    assert "liu-test" in listed["data"]
    assert "demo" in cli("info")[1]


def test_every_file_after_test_is_for_testing(cli, table):
    found = json.loads(cli("audit", "weak=in.fa", "--test", table, table, "--json")[1])
    assert (found["rows"], sum(found["test"]["rows"].values())) == ({"weak": 129}, 800)


def test_a_test_set_needs_a_stage_of_the_model(cli, table):
    status, _, err = cli("train", table, "--test", "weak=in.fa", "-o", "m")
    assert status == 1
    assert "testing the enhancer or strength stage needs both its classes" in err


def test_audit(cli):
    out = cli("audit", "strong=in.fa", "--test", "weak=in.fa")[1]
    assert "129 test rows are copies of training rows" in out


def test_a_dry_run_lists_trials_and_writes_nothing(cli, table, tmp_path):
    status, out, _ = cli("tune", "demo", "--data", table, "--dry-run", "-o", "run", "--exhaustive")
    assert status == 0
    assert "strength\twidth=32 k=6 weight_decay=1\t3 folds\n48 trials.\nEach takes 1 core" in out
    assert not (tmp_path / "run").exists()
