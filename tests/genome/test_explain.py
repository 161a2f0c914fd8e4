import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

import enhancer_ray as er
from enhancer_ray.datasets.adapters import Adapters
from enhancer_ray.datasets.labels import Label
from enhancer_ray.datasets.simulate import MOTIFS
from enhancer_ray.dna import BASES, Sequences
from enhancer_ray.models.cnn import Cnn
from enhancer_ray.models.device import seeded
from enhancer_ray.models.neural import NeuralModel
from enhancer_ray.predictor.stage import Calibration, Stage
from enhancer_ray.settings.cnn import CnnRecipe
from enhancer_ray.settings.kinds import KINDS
from enhancer_ray.workflows.explain import stream_explanations

COLUMNS = ["id", "position", "ref", *BASES]
SMALL = {
    "kmer": {"span": 6},
    "transformer": {"width": 8, "depth": 1, "epochs": 1},
    "dacc-forest": {"properties": "Twist,Tilt", "search_trees": 2, "trees": 10},
    "bilstm": {"width": 4, "epochs": 1, "word2vec": {"dimensions": 4, "epochs": 1}},
    "cnn": {"epochs": 1},
}
SVG = "{http://www.w3.org/2000/svg}"


def dna(length, seed=0):
    return "".join(np.random.default_rng([length, seed]).choice(list(BASES), length))


def other_strand(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def in_full(predictor, stage, text):
    """Each mutant scored as `predict` scores it, less the sequence itself."""
    mutants = [text[:at] + base + text[at + 1 :] for at in range(len(text)) for base in BASES]
    scores = predictor.logits(Sequences.encode([text, *mutants]))[stage]
    effects = (scores[1:] - scores[0]).reshape(-1, 4)
    effects[[letter not in BASES for letter in text]] = np.nan
    return effects


def awkward(window):
    """One window, less, more, unknown bases, an island too small to score, and nothing to score."""
    return [
        *map(dna, [window, 25, window + 1, 2 * window + 10]),
        "NR" + dna(window - 8) + "N" + dna(5),
        dna(window) + "N" * window + dna(6) + "N" * (window - 6),
        "",
        "ACGTA",
        "N" * window,
    ]


@pytest.mark.parametrize("kind", [*KINDS, "kmer+cnn"])
def test_an_effect_is_the_mutants_score_less_the_sequences(kind):
    data = er.simulate(80, length=40)
    data = data.select(data.labels != Label.STRONG)
    predictor, texts = er.train(data, kind=kind, local=True, **SMALL), awkward(40)
    expected = np.concatenate([in_full(predictor, "enhancer", text) for text in texts])
    assert np.nanmax(abs(expected)) > 1e-4
    np.testing.assert_allclose(er.explain(texts, predictor)[list(BASES)], expected, atol=1e-5)


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"depth": 0},
        {"depth": 2, "pool": 3, "motif_length": 15},
        {"motif_length": 51},
        {"oriented": True},
    ],
    ids=str,
)
def test_the_short_cut_of_a_cnn_is_exact(sizes):
    recipe = CnnRecipe(motifs=4, width=4, **sizes)
    with seeded(0, torch.device("cpu")):
        network = Cnn(recipe)
        torch.nn.init.normal_(network.motifs.bias)
    if recipe.oriented:
        torch.nn.init.constant_(network.tilt, 0.5)
    stage = Stage(NeuralModel(recipe, network), Calibration(slope=10, intercept=1))
    predictor, text = replace(er.load(), stages={"activity": stage}), dna(90) + "N" + dna(109)
    expected = in_full(predictor, "activity", text)
    assert np.nanmax(abs(expected)) > 0.01
    np.testing.assert_allclose(er.explain(text, predictor)[list(BASES)], expected, atol=1e-5)


@pytest.mark.parametrize("stage", ["enhancer", "strength"])
def test_the_short_cut_of_the_bundled_model_is_exact(stage):
    texts = awkward(200)
    table = er.explain(texts, stage=stage)
    expected = np.concatenate([in_full(er.load(), stage, text) for text in texts])
    np.testing.assert_allclose(table[list(BASES)], expected, atol=2e-6)
    assert table["id"].tolist() == [str(n) for n, text in enumerate(texts, 1) for _ in text]
    assert table["position"].tolist() == [at + 1 for text in texts for at in range(len(text))]
    assert "".join(table["ref"]) == "".join(texts).replace("R", "N")


def test_adapters_have_no_rows_but_count_in_positions():
    predictor = replace(er.load(), adapters=Adapters(left="AGGACCGG", right="CATTGC"))
    table = er.explain(f"AGGACCGG{dna(200)}CATTGC", predictor)
    pd.testing.assert_frame_equal(table, er.explain(dna(200)).assign(position=range(9, 209)))


def test_the_other_strand_gives_the_mirror_image():
    forward, back = (er.explain(text)[list(BASES)] for text in (dna(333), other_strand(dna(333))))
    np.testing.assert_allclose(forward, back.to_numpy()[::-1, ::-1], atol=2e-6)


def test_rows_depend_on_neither_batches_nor_threads():
    texts = [dna(70_000), *(dna(200, seed) for seed in range(400))]
    assert max(len(table["id"]) for table in stream_explanations(texts)) < 70_000
    table = er.explain(texts, threads=2)
    pd.testing.assert_frame_equal(table, er.explain(texts, threads=1))
    assert table["position"][:70_000].tolist() == list(range(1, 70_001))
    np.testing.assert_array_equal(table[list(BASES)][-200:], er.explain(texts[-1])[list(BASES)])


def test_the_command_writes_the_same_table(cli, tmp_path):
    (tmp_path / "in.fa").write_text(f">a\n{dna(200).lower()}\n>b\n{dna(30)}N\n")
    status, out, _ = cli("explain", tmp_path / "in.fa")
    assert status == 0
    pd.testing.assert_frame_equal(pd.read_table(io.StringIO(out)), er.explain(tmp_path / "in.fa"))
    (tmp_path / "in.fa").write_text("")
    assert cli("explain", tmp_path / "in.fa")[1] == "\t".join(COLUMNS) + "\n"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--stage", "activity"], 2, "no stage 'activity'; use 'enhancer', 'strength'"),
        (["--sites"], 2, "add --motifs"),
        (["--motifs", "in.fa"], 1, "in.fa: no line starts with MOTIF"),
        (["--plot", "in.fa"], 2, "cannot write"),
        (["-o", "in.fa"], 2, "is an input too"),
        ([], 1, "line 1: record 'a': 'Z' at position 3"),
    ],
)
def test_refusals_come_before_any_output(cli, tmp_path, monkeypatch, options, status, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.fa").write_text(">a\nACZ\n")
    result = cli("explain", "in.fa", *options)
    assert (result[0], result[1], cause in result[2]) == (status, "", True)


def test_intervals_keep_the_genomes_positions(cli, tmp_path):
    (tmp_path / "genome.fa").write_text(f">chr1\n{dna(1000)}\n")
    (tmp_path / "in.bed").write_text("chr1\t900\t1100\tover\nchr1\t100\t300\tpeak\n")
    _, out, err = cli("explain", tmp_path / "in.bed", "-g", tmp_path / "genome.fa")
    expected = er.explain({"peak": dna(1000)[100:300]}).assign(position=range(101, 301))
    pd.testing.assert_frame_equal(pd.read_table(io.StringIO(out)), expected)
    assert "'over': past the contig's end" in err


def test_any_id_is_safe_as_a_file_name_and_a_title(cli, tmp_path):
    ids = ["../../up", "<script>&\x01", "a", "A", "a", "é" * 300, "{{7*7}}"]
    records = [*((name, dna(30) + "N") for name in ids), ("long", dna(10_001)), ("blank", "N")]
    (tmp_path / "in.fa").write_text("".join(f">{name}\n{text}\n" for name, text in records))
    _, _, err = cli("explain", tmp_path / "in.fa", "--plot", tmp_path / "a/b")
    pictures = sorted(tmp_path.rglob("*.svg"))
    assert {path.parent for path in pictures} == {tmp_path / "a/b"}
    assert [path.name for path in pictures[:3]] == ["1_.._.._up.svg", "2__script_.svg", "3_a.svg"]
    titles = [ElementTree.parse(path).findtext(f"{SVG}title") for path in pictures]
    assert titles == [ids[0], "<script>&\ufffd", *ids[2:5], "é" * 60 + "…", ids[6], "blank"]
    assert "'long' has over 10000 bases, so it has no picture" in err


def test_a_letter_is_as_tall_as_its_base_matters(tmp_path):
    table = er.explain(dna(200), plot=tmp_path)
    letters = list(ElementTree.parse(tmp_path / "1_1.svg").iter(f"{SVG}use"))
    heights = [float(letter.get("transform").split()[3]) for letter in letters]
    importance = -table[list(BASES)].sum(axis=1)
    expected = 64 * importance / np.ptp(importance)
    np.testing.assert_allclose(heights, expected[abs(expected) > 0.032], atol=0.04)


@pytest.fixture(scope="module")
def planted():
    """A model of simulated DNA, and sequences that it never saw."""
    model = er.train(er.simulate(800), local=True, span=8)
    return model, er.simulate(40, seed=1).sequences.decode()


def copies(texts, motif):
    """The id, first position and strand of each whole copy."""
    return [
        (str(number), match.start() + 1, strand)
        for number, text in enumerate(texts, 1)
        for strand, site in [("+", motif), ("-", other_strand(motif))]
        for match in re.finditer(site, text)
    ]


def test_planted_motifs_matter_most(planted):
    model, texts = planted
    table = er.explain(texts, model).set_index(["id", "position"])
    loss = -table[list(BASES)].sum(axis=1)
    sites = [site for motif in MOTIFS[Label.WEAK] for site in copies(texts, motif)]
    inside = [(name, at) for name, start, _ in sites for at in range(start, start + 8)]
    assert len(sites) > 30
    assert loss[inside].min() > loss.drop(inside).quantile(0.9)


def test_planted_motifs_are_named_and_decoys_are_not(planted, tmp_path):
    model, texts = planted
    ap1, ets, gata = MOTIFS[Label.STRONG]
    # Decoys are in the sequences, and some overlap a planted site, but the model ignores them.
    decoys = {f"decoy{n}": texts[n][50:58] for n in range(0, 40, 2)} | {"shifted": ap1[4:] + "NNN"}
    motifs = {"<AP-1>": ap1, "ETS": ets, "GATA": gata, **decoys}
    blocks = [
        f"MOTIF M{number} {name}\nletter-probability matrix:\n"
        + "".join(
            " ".join("0.25" if b == "N" else "0.91" if b == c else "0.03" for c in BASES) + "\n"
            for b in site
        )
        for number, (name, site) in enumerate(motifs.items())
    ]
    (path := tmp_path / "motifs.meme").write_text("".join(blocks))

    sites = er.explain(texts, model, motifs=path, sites=True, plot=tmp_path)
    found = set(sites[["name", "id", "start", "strand"]].itertuples(index=False))
    expected = {(name, *site) for name in ("<AP-1>", "ETS") for site in copies(texts, motifs[name])}
    assert len(expected - found) <= 1
    assert sites["name"].isin(decoys).sum() <= 2
    assert all(texts[int(s.id) - 1][s.start - 1 : s.end] == s.sequence for s in sites.itertuples())

    first = sites[sites["name"] == "<AP-1>"].iloc[-1]
    picture = ElementTree.parse(tmp_path / f"{first.id}_{first.id}.svg")
    assert "<AP-1>" in [text.text for text in picture.iter(f"{SVG}text")]
    table = er.explain(texts, model, motifs=path).set_index(["id", "position"])
    assert table["motif"][first.id, first.start + 4] == "<AP-1>"
    assert table["motif"].notna().mean() < 0.15
    assert er.explain([], model, motifs=path, sites=True).columns.equals(sites.columns)
