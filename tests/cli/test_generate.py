import gzip
import json

import pytest

import enhancer_ray as er
from enhancer_ray.workflows import generate as workflow

BRIEF = ["--local", "--set", "steps=2"]


@pytest.fixture(autouse=True)
def table(simulated, tmp_path, monkeypatch):
    names = ["non", "weak", "strong"]
    rows = zip(simulated.sequences.decode(), simulated.labels, strict=True)
    lines = [f"{text}\t{names[label]}\n" for text, label in rows]
    (tmp_path / "data.tsv").write_text("".join(["sequence\tlabel\n", *lines]))
    (tmp_path / "few.tsv").write_text("".join(["sequence\tlabel\n", *lines[:2]]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workflow, "ASSESSED_ROWS", 200)


def test_a_saved_generator_repeats_its_sequences_and_its_fidelity(cli, tmp_path):
    outputs = ["-o", "a.fa.gz", "--save", "g", "--plot", "f.png", "--json"]
    status, out, _ = cli("generate", "data.tsv", "--class", "weak", "-n", 7, *outputs, *BRIEF)
    report, fasta = json.loads(out), gzip.decompress((tmp_path / "a.fa.gz").read_bytes()).decode()
    assert (status, report["real"]["rows"], report["copies"]) == (0, 100, 0)
    assert fasta.splitlines()[::2] == [f">generated_weak_seed0_{n}" for n in range(1, 8)]
    assert {len(line) for line in fasta.splitlines()[1::2]} == {60}
    assert (tmp_path / "f.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "a.fa.gz.checkpoints").exists()

    assert cli("generate", "-m", "g", "-n", 7) == (0, fasta, "")
    assert cli("generate", "-m", "g", "-n", 7, "--seed", 1)[1].split()[1] != fasta.split()[1]
    assert json.loads(cli("generate", "data.tsv", "-m", "g", "-o", "b.fa", "--json")[1]) == report
    _, out, err = cli("generate", "data.tsv", "-m", "g", "-n", 7)
    assert out == fasta
    assert "Spread of GC content" in err
    assert "makes weak sequences, not strong" in cli("generate", "-m", "g", "--class", "strong")[2]
    assert "settings are fixed" in cli("generate", "-m", "g", "--set", "width=3")[2]


def test_enhancer_means_strong_and_weak_and_a_lone_class_may_go_unsaid(simulated):
    both = workflow.generate(simulated, "enhancer", 12, local=True, steps=1)
    assert (len(both.real), len(list(both))) == (200, 12)
    alone = workflow.generate({"non": list(both)}, n=3, local=True, steps=1)
    assert str(alone.generator.label) == "non-enhancer"
    with pytest.raises(er.DataError, match="no row is weak"):
        workflow.generate({"non": list(both)}, "weak")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "give data"),
        ("data.tsv", 2, "choose one with --class"),
        ("data.tsv --class silencer", 2, "no class 'silencer'"),
        ("few.tsv --class weak", 1, "at least 10 sequences"),
        ("data.tsv --class weak --set widht=3", 2, "did you mean 'width'"),
        ("data.tsv --class weak --set n=3", 2, "no setting 'n'"),
        ("data.tsv --class weak --plot f.gif", 2, ".png, .svg or .pdf"),
        ("data.tsv --class weak --json", 2, "name a FASTA file"),
        ("data.tsv --class weak -o data.tsv", 2, "is an input too"),
        ("data.tsv --class weak -o a --save a", 2, "different files"),
        ("-m g --plot f.png", 2, "give DATA too"),
        ("-m data.tsv", 1, "not a whole generator file"),
    ],
)
def test_mistakes_are_refused_in_one_line(cli, arguments, status, message):
    found, out, err = cli("generate", "--local", *arguments.split())
    assert (found, out, err.count("\n")) == (status, "", 1)
    assert message in err
