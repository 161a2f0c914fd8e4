"""Add what is missing to the current format's folder. Nothing that is there is made again."""

import json
import shutil
from pathlib import Path

import pandas as pd

import enhancer_ray as er
from enhancer_ray.datasets.labels import Label
from enhancer_ray.io.model_file import FORMAT_VERSION

NETWORK = {"width": 8, "epochs": 3, "batch_size": 16}
MODELS = {
    "kmer": {"span": 4},
    "cnn": {"motifs": 4, **NETWORK},
    "transformer": {"k": 3, "depth": 1, **NETWORK},
    "bilstm": {"projection": 4, "word2vec": {"dimensions": 8}, **NETWORK},
    "dacc-forest": {"properties": "Twist,Tilt", "lag": 2, "rounds": 0, "trees": 8},
    "oriented": {"kind": "cnn", "motifs": 4, "oriented": True, **NETWORK},
    "paper": {"kind": "transformer", "preset": "paper", "k": 3, "depth": 1, **NETWORK},
    "composition": {"kind": "kmer", "span": 3, "composition": 1},
    "activity": {
        "kind": "kmer+cnn",
        "kmer": {"span": 3},
        "cnn": {"motifs": 4, **NETWORK},
        "stages": "activity",
    },
}
JOB = {"folds": 2, "average_folds": True, "grid": {"span": [2, 3]}}
LEFT, RIGHT = "AGGACCGGAT", "CATTGCGTGA"


def write_inputs(folder):
    data = er.simulate(48, length=40)
    texts = data.sequences.decode()
    rows = {
        "id": [f"chr{1 + row % 4}:{5000 * row}-{5000 * row + 40}" for row in range(len(data))],
        "sequence": [LEFT + text + RIGHT for text in texts],
        "label": [str(Label(label)) for label in data.labels],
        "activity": data.labels + data.sequences.gc_content(),
    }
    pd.DataFrame(rows).to_csv(folder / "data.csv", index=False)
    one, two = er.simulate(2, length=40, seed=1).sequences.decode()
    queries = [one, LEFT + two + RIGHT, one[:25], one + two + "A", two[:9] + "N" + two[10:], "ACG"]
    (folder / "queries.txt").write_text("\n".join([*queries, ""]))


def write_scores(model, folder, name):
    er.load(model).predict(folder / "queries.txt").to_csv(folder / f"{name}.csv", index=False)


def make(folder):
    data, here = folder / "data.csv", {"local": True, "device": "cpu"}
    folder.mkdir(exist_ok=True)
    if not data.exists():
        write_inputs(folder)
    for name, settings in MODELS.items():
        if not (path := folder / f"{name}.safetensors").exists():
            er.train(data, **{"kind": name, **settings}, **here).save(path)
            write_scores(path, folder, name)
    if not (path := folder / "generator").exists():
        generated = er.generate(data, "enhancer", 3, steps=2, order=2, width=4, **here)
        generated.generator.save(path)
        generated.write_fasta(folder / "generated.fa")
    if not (path := folder / "run").exists():
        (folder / "job.json").write_text(json.dumps(JOB) + "\n")
        write_scores(er.tune(JOB, path, data=data, **here).model, folder, "run")
        shutil.rmtree(path / "tensorboard")  # Its file is named after the machine.
        for name in ("report.html", ".lock"):
            (path / name).unlink(missing_ok=True)


if __name__ == "__main__":
    make(Path(__file__).parent / f"format-{FORMAT_VERSION}")
