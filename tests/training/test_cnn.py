import numpy as np
import pandas as pd

import enhancer_ray as er
from enhancer_ray.dna import Sequences, reverse_complement

SITE = Sequences.encode(["TGACGTCA"]).codes


def test_only_an_oriented_network_learns_that_one_end_counts_more():
    rng = np.random.default_rng(0)
    codes, starts = rng.integers(4, size=(600, 60), dtype=np.uint8), rng.integers(52, size=600)
    for row, start in zip(codes[::2], starts[::2], strict=True):
        row[start : start + len(SITE)] = SITE
    activity = (np.arange(600) % 2 == 0) * (1 + starts / 26)
    texts, others = (Sequences.from_matrix(c).decode() for c in (codes, reverse_complement(codes)))
    rows = pd.DataFrame({"sequence": texts, "activity": activity})[:500]
    settings = {"motifs": 4, "width": 8, "shift": 0, "batch_size": 16, "learning_rate": 1e-2}

    def gains_over_the_other_strand(oriented):
        model = er.train(rows, kind="cnn", oriented=oriented, epochs=10, local=True, **settings)
        return model.predict(texts[500::2]).activity - model.predict(others[500::2]).activity

    assert np.corrcoef(gains_over_the_other_strand(True), starts[500::2])[0, 1] > 0.9
    assert abs(gains_over_the_other_strand(False)).max() < 1e-4
