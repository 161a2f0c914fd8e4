"""Files are read back by UCSC's own code, which pybbi wraps."""

import bbi
import numpy as np
import pytest

from enhancer_ray.io import bigwig


def write(path, lengths, batches, step=10):
    with bigwig.open_track(step, path.parent) as track, path.open("wb") as stream:
        for batch in batches:
            track.add(*batch)
        track.write(lengths, stream)
    return str(path)


@pytest.fixture
def deep_trees(monkeypatch):
    for name, value in {"_ROWS": 5000, "_BLOCK": 64, "_FAN_OUT": 4}.items():
        monkeypatch.setattr(bigwig, name, value)


def test_values_gaps_and_zoom_levels_read_back(tmp_path, deep_trees):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2, 20_480)).astype(np.float32)
    values[0, 4096:8192] = values[1, rng.integers(20_480, size=50)] = np.nan
    contigs, bins = np.nonzero(~np.isnan(values))
    rows = 2 * contigs, 10 * bins, values[contigs, bins]
    lengths = {"chr2": 204_800, "unscored": 5, "chr10": 204_805}
    path = write(tmp_path / "a.bw", lengths, [rows])

    with bbi.open(path) as track:
        assert dict(track.chromsizes) == lengths
        assert track.zooms[:3] == [160, 640, 2560]
        summary = track.info["summary"]
        assert summary["basesCovered"] == 10 * len(bins)
        assert (summary["min"], summary["max"]) == (np.nanmin(values), np.nanmax(values))
        assert summary["std"] == pytest.approx(np.nanstd(values), rel=1e-4)
        for name, expected in zip(["chr2", "chr10"], values, strict=True):
            read = track.fetch(name, 0, 204_800, missing=np.nan)
            np.testing.assert_array_equal(read, expected.repeat(10))
        for statistic, reduce in {"mean": np.nanmean, "min": np.nanmin, "max": np.nanmax}.items():
            zoomed = track.fetch("chr10", 0, 204_800, bins=20, summary=statistic)
            np.testing.assert_allclose(zoomed, reduce(values[1].reshape(20, -1), axis=1), atol=1e-5)

    batches = zip(*(np.array_split(column, 37) for column in rows), strict=True)
    write(tmp_path / "b.bw", lengths, batches)
    assert (tmp_path / "a.bw").read_bytes() == (tmp_path / "b.bw").read_bytes()


@pytest.mark.parametrize("count", [1, 4, 5, 300])
def test_every_contig_is_found(tmp_path, deep_trees, count):
    lengths = {f"scaffold_{number}": 30 for number in range(count)}
    rows = np.arange(count), np.full(count, 10), np.arange(count, dtype=float)
    with bbi.open(write(tmp_path / "a.bw", lengths, [rows])) as track:
        assert [track.fetch(name, 10, 11)[0] for name in lengths] == list(range(count))
