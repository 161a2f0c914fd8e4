import numpy as np
import pandas as pd
import pytest

import enhancer_ray as er
from enhancer_ray.datasets.load import Loader
from enhancer_ray.dna import decode


def random_texts(lengths, seed=0):
    rng = np.random.default_rng(seed)
    return [decode(rng.integers(4, size=length, dtype=np.uint8)) for length in lengths]


def test_length_alone_does_not_give_the_label_away():
    def classes(seed):
        return {
            "enhancer": random_texts([120] * 200, seed),
            "non": random_texts([60] * 200, seed + 1),
        }

    data = er.load_dataset(classes(0))
    assert data.window == 60
    assert "Length predicts the target" in data.notes[0]
    result = er.evaluate(classes(2), er.train(data, local=True))
    assert result["stages"]["enhancer"]["auc"]["value"] == pytest.approx(0.5, abs=0.1)
    assert "lets a model see it" in er.load_dataset(classes(0), window=120).notes[0]


def test_the_window_is_the_median_or_what_is_asked():
    lengths = [*range(50, 151)]
    classes = {"enhancer": random_texts(lengths), "non": random_texts(lengths, 1)}
    assert (er.load_dataset(classes).window, er.load_dataset(classes).notes) == (100, [])
    assert er.train(er.load_dataset(classes), window=70, local=True).window == 70
    long = {"enhancer": random_texts([12_000] * 6), "non": random_texts([12_000] * 6, 1)}
    assert er.train(long, window=12_000, local=True).window == 12_000


def test_generators_see_no_padding(caplog):
    lengths = [*range(30, 71)]
    classes = {"enhancer": random_texts(lengths), "non": random_texts(lengths, 1)}
    with pytest.raises(er.DataError, match=r"augment needs rows that fill.*--window 30"):
        er.train(classes, local=True, **{"augment.rows": 200})
    with pytest.raises(er.DataError, match="at least 10 sequences of 70 bases, but there are 1"):
        er.generate(classes, "non", window=70, local=True)
    assert "40 shorter rows are left out" in caplog.text


def test_held_out_rows_have_no_say_in_the_window_or_the_adapters():
    def rows(chrom, enhancer, non, count, flank=""):
        texts = random_texts([enhancer, non] * count, seed=count)
        labels = ["enhancer", "non"] * count
        return pd.DataFrame({"seq": [flank + t for t in texts], "label": labels, "chrom": chrom})

    table = pd.concat([rows("1", 100, 100, 10), rows("8", 120, 30, 200, flank="AGGACCGGATCAACT")])
    whole = er.load_dataset(table)
    assert (whole.window, bool(whole.adapters)) == (30, True)
    with Loader.of({"hold_out": "8"}) as loader:
        sets = loader.read_sets(table, None)
    assert [(data.window, bool(data.adapters)) for data in sets] == [(100, False)] * 2


def test_the_window_around_summits_shrinks_to_hide_short_negatives(peaks):
    classes = {"enhancer": peaks / "peaks.narrowPeak", "non": random_texts([150] * 50)}
    assert er.load_dataset(classes, genome=peaks / "genome.fa").window == 150
    classes["non"] = random_texts([900] * 200)
    assert er.load_dataset(classes, genome=peaks / "genome.fa").window == 200
