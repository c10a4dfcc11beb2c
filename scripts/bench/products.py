"""Kernel products as whole calls from Python, beside NumPy in blocks, with each side's error against double."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from calls import package_of
from harness import Bench, Row, case, median_seconds
from point_data import embeddings
from scipy.spatial.distance import cdist

CHECKED = 100  # rows


def in_blocks(x: Any, weights: Any) -> Any:
    """By the expanded square, on rows of length 1."""
    blocks = []
    for block in np.split(x, len(x) // 100):
        kernel = block @ x.T
        kernel -= 1
        blocks.append(np.exp(kernel, out=kernel) @ weights)
    return np.concatenate(blocks)


@case("cpu")
def gaussian(bench: Bench) -> Iterator[Row]:
    ep = package_of(bench)
    for axes, count, target in ((64, 64, 2), (3, 16, None), (768, 1, None)):
        x = embeddings(bench, 20_000 if axes < 768 else 5000, axes)
        weights = np.random.default_rng(1).normal(size=(len(x), count)).astype("f4")
        ours = partial(ep.sum, x, "exp(-r2/2)", times=weights, self=True, precision="single", threads=bench.threads)
        kernel = np.exp(-cdist(x[:CHECKED], x, "sqeuclidean") / 2)

        def error(result: Any, kernel: Any = kernel, weights: Any = weights) -> float:
            return float((np.abs(result[:CHECKED] - kernel @ weights) / (kernel @ np.abs(weights))).max())

        job = f"gaussian, {len(x):,} × {axes}, {count} weight{'s' * (count > 1)}, single"
        yield Row(
            job,
            median_seconds(ours),
            peers={"NumPy": median_seconds(partial(in_blocks, x, weights))},
            command='ep.sum(x, "exp(-r2/2)", times=v, self=True, precision="single")',
            speedup=target,
        )
        if target:
            peers = {"NumPy": 1e9 * error(in_blocks(x, weights))}
            yield Row("its error, of the terms' sizes", 1e9 * error(ours().value), "ppb", peers=peers)
