"""DACC, one whole selection, and the forest's predictions, each beside its peer.

python -m benchmarks.paper2 {dacc,selection,forest} [--data liu] [--threads N]

Each part is a process of its own, so that the peak memory is that part's.
"""

import argparse
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from itertools import combinations, product

import numpy as np
from threadpoolctl import threadpool_limits

import enhancer_ray as er
from enhancer_ray.features.dacc import Columns
from enhancer_ray.features.forests import grow_forest, thread_count
from enhancer_ray.features.mrmd import MRMD
from enhancer_ray.features.screening import screened
from enhancer_ray.features.transformer import DACC
from enhancer_ray.models.forest import DaccForest, Forest, window_features
from enhancer_ray.settings.dacc import DaccForestRecipe
from enhancer_ray.settings.properties import catalogue

LAG = 5
PAPERS_COLUMNS = 791


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median, after one run to warm up."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def dacc_by_position(text: str, names: Sequence[str]) -> list[float]:
    """iLearn's method: for each column, a Python loop that looks up every position."""
    index = {a + b: number for number, (a, b) in enumerate(product("ACGT", repeat=2))}
    pairs = [(name, name) for name in names]
    pairs += [pair for u, v in combinations(names, 2) for pair in [(u, v), (v, u)]]
    steps, row = len(text) - 1, []
    for first, second in pairs:
        u, v = catalogue()[first], catalogue()[second]
        u_mean = sum(u[index[text[i : i + 2]]] for i in range(steps)) / steps
        v_mean = sum(v[index[text[i : i + 2]]] for i in range(steps)) / steps
        for lag in range(1, LAG + 1):
            total = 0.0
            for i in range(steps - lag):
                j = i + lag
                total += (u[index[text[i : i + 2]]] - u_mean) * (v[index[text[j : j + 2]]] - v_mean)
            row.append(total / (steps - lag))
    return row


def dacc(data: er.Dataset) -> None:
    texts, transformer = data.sequences.decode(), DACC(lag=LAG)
    expected = dacc_by_position(texts[0], screened())
    np.testing.assert_allclose(transformer.transform(texts[:1])[0], expected, atol=1e-5)
    ours = len(texts) / seconds(lambda: transformer.transform(texts))
    loop = 1 / seconds(lambda: dacc_by_position(texts[0], screened()), repeats=3)
    print(f"DACC, {len(expected):,} columns, sequences a second on one thread")
    print(f"  ours {ours:,.0f}; a loop over positions {loop:.2f}; {ours / loop:,.0f} times")


def selection(data: er.Dataset) -> None:
    X = DACC(lag=LAG, both_strands=True).transform(data.sequences.decode())
    start = time.perf_counter()
    selector = MRMD().fit(X, data.targets("enhancer"))
    took, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"MRMD2.0 on {X.shape[0]:,} x {X.shape[1]:,}, {thread_count()} threads")
    print(f"  {took:.0f} s; {gigabytes:.2f} GB at the peak; kept {selector.size_:,} columns")


def forest(data: er.Dataset) -> None:
    recipe, windows = DaccForestRecipe(), data.sequences.windows(data.window)
    every, targets = Columns.of(screened(), LAG), data.targets("enhancer")[windows.rows]
    # Columns drawn at random share the least work, so they are the hardest case.
    columns = every[np.random.default_rng(0).permutation(len(every))[:PAPERS_COLUMNS]]
    X = window_features(columns, windows.codes)
    fitted = grow_forest(X, targets, np.ones(len(X)), recipe.trees, recipe.leaf, seed=0)
    model = DaccForest(recipe, columns, Forest.of(fitted))
    np.testing.assert_array_equal(model.forest.predict(X), fitted.predict(X))

    codes = np.tile(windows.codes, (8, 1))
    ready = np.ascontiguousarray(window_features(columns, codes))
    print(f"{recipe.trees} trees on {len(columns)} columns, sequences a second")
    print(f"  ours, from DNA, one thread: {len(codes) / seconds(lambda: model.score(codes)):,.0f}")
    for threads in sorted({1, thread_count()}):
        fitted.set_params(n_jobs=threads)
        rate = len(codes) / seconds(lambda: fitted.predict(ready))
        print(f"  scikit-learn, from ready-made features, n_jobs={threads}: {rate:,.0f}")


def main() -> None:
    parts = {part.__name__: part for part in (dacc, selection, forest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data", default="liu")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads):
        parts[arguments.part](er.load_dataset(arguments.data))


if __name__ == "__main__":
    main()
