"""Runs every command of the guide "Train on your own data", as it is written."""

import re
import shlex
from pathlib import Path

import pandas as pd

import enhancer_ray as er

GUIDE = Path(__file__).parents[2] / "docs/own-data.md"


def write_files(peaks):
    for name in "genome.fa", "peaks.narrowPeak":
        Path(name).symlink_to(peaks / name)
    called = pd.read_table("peaks.narrowPeak", header=None)
    called[[0, 1, 2]].to_csv("replicate.bed", sep="\t", header=False, index=False)
    starr = called[[0, 1, 2, 3]].assign(activity=called.index % 5)
    starr.to_csv("starr.bed", sep="\t", header=False, index=False)

    data = er.simulate(240, length=60)
    rows = pd.DataFrame({"sequence": data.sequences.decode(), "class": data.labels})
    for label, name in enumerate(["non", "weak", "strong"]):
        texts = rows["sequence"][data.labels == label]
        Path(f"{name}.fa").write_text("".join(f">{i}\n{text}\n" for i, text in texts.items()))
    Path("candidates.fa").symlink_to("strong.fa")
    rows.replace({"class": {0: "Silencer", 1: "Weak", 2: "Strong"}}).to_csv("calls.csv")
    mpra = {
        "chrom": [f"chr{1 + row % 9}" for row in range(len(data))],
        "oligo": "AGGACCGGATCAACT" + rows["sequence"] + "CATTGCGTGAACCGA",
        "log2_ratio": data.labels - 0.5,
    }
    pd.DataFrame(mpra).to_csv("mpra.tsv", sep="\t", index=False)


def test_the_guide(cli, peaks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(peaks)
    names = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "toml":
            Path("compare.toml").write_text(block)
        elif language == "python":
            exec(block, names)
        else:
            for line in block.splitlines():
                status, _, err = cli(*shlex.split(line)[1:])
                assert status == 0, f"{line}\n{err}"

    stages = {path.stem: list(er.load(path).stages) for path in Path().glob("*.safetensors")}
    assert stages == {
        "peaks": ["enhancer"],
        "mpra": ["activity"],
        "starr": ["activity"],
        "classes": ["enhancer", "strength"],
        "calls": ["enhancer"],
    }
    assert Path("check/report.html").is_file()
    assert pd.read_table("activity.tsv")["activity"].mean() > 0.5  # The rows' mean is 0.25.
    assert pd.read_table("scores.tsv")["status"].eq("mean over windows").sum() == 160
    assert len(names["table"]) == 60
