"""Kernel products as whole calls from Python, with each side's error against double.

A CPU runs beside NumPy in blocks, and a GPU beside KeOps and FlashSinkhorn.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from calls import package_of
from harness import Bench, Row, case, median_seconds
from point_data import embeddings
from scipy.spatial.distance import cdist

CHECKED = 100  # rows
GPU_ROWS = 200_000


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


def normal_rows(torch: Any, columns: int, precision: str = "single") -> Any:
    """Of length about 1."""
    kind = torch.float32 if precision == "single" else torch.float64
    return torch.randn(GPU_ROWS, columns, device="cuda", dtype=kind) / columns**0.5


def first_squares(x: Any) -> Any:
    return (x.double() - x[:CHECKED, None].double()).square_().sum(2)


def lazy_squares(bench: Bench, x: Any) -> Any:
    lazy = bench.peer("pykeops.torch").LazyTensor
    return (lazy(x[:, None]) - lazy(x[None])).sqnorm2()


def rows_beside(
    bench: Bench, job: str, ours: Any, peers: dict[str, Any], error: Any, ms: dict[str, Any]
) -> Iterator[Row]:
    """`ms` has a target for each kind of math, and `error` takes a result."""
    wait = bench.peer("torch").cuda.synchronize

    def measured(action: Any, repeat: int) -> tuple[float, float]:
        return median_seconds(lambda: (action(), wait()), repeat), 1e9 * float(error(action()[:CHECKED]))

    theirs = {name: measured(action, 1) for name, action in peers.items()}
    for math, most in ms.items():
        seconds, wrong = measured(lambda math=math: ours(math=math).value, 5)
        times, errors = ({name: figures[k] for name, figures in theirs.items()} for k in (0, 1))
        yield Row(f"{job}, {math}", seconds, peers=times, at_most=most / 1000)
        yield Row(f"{job}, {math}: its error", wrong, "ppb", peers=errors)


@case("gpu")
def beside_keops(bench: Bench) -> Iterator[Row]:
    """Errors are shares of the terms' sizes."""
    ep, torch = package_of(bench), bench.peer("torch")
    torch.manual_seed(1)
    for axes, count, precision, most in (
        (3, 16, "single", 25),
        (3, 64, "single", 60),
        (3, 16, "double", 70),
        (64, 1, "single", 45),
        (64, 64, "single", 90),
    ):
        x, weights = normal_rows(torch, axes, precision), normal_rows(torch, count, precision)
        kernel = (-first_squares(x)).exp()
        right, sizes = kernel @ weights.double(), kernel @ weights.double().abs()
        yield from rows_beside(
            bench,
            f"gaussian, {GPU_ROWS:,} × {axes}, {count} weight{'s' * (count > 1)}, {precision}",
            partial(ep.sum, x, "exp(-r2)", queries=x, times=weights, precision=precision),
            {"KeOps": partial((-lazy_squares(bench, x)).exp().__matmul__, weights)},
            lambda found, right=right, sizes=sizes: ((found - right).abs() / sizes).max(),
            {"accurate": most, "fast": most},
        )


@case("gpu")
def logsumexp(bench: Bench) -> Iterator[Row]:
    """Errors are absolute. FlashSinkhorn leaves out each row's own square, and negates."""
    ep, torch = package_of(bench), bench.peer("torch")
    flash = bench.peer("flash_sinkhorn.kernels.sinkhorn_flashstyle_sqeuclid").flashsinkhorn_lse
    torch.manual_seed(1)
    for axes, accurate, fast in ((3, 22, 14), (64, 50, 22)):
        x = normal_rows(torch, axes)
        right, bias = (-first_squares(x)).logsumexp(1), -(x * x).sum(1)

        def by_flash(tf32: bool, x: Any = x, bias: Any = bias) -> Any:
            return bias - flash(x, x, bias, 1.0, allow_tf32=tf32, autotune=tf32)

        peers = {
            "KeOps": partial((-lazy_squares(bench, x)).logsumexp, 1),
            "FlashSinkhorn": partial(by_flash, False),
            "FlashSinkhorn in TF32": partial(by_flash, True),
        }
        yield from rows_beside(
            bench,
            f"logsumexp, {GPU_ROWS:,} × {axes}, single",
            partial(ep.sum, x, "-r2", queries=x, reduce="logsumexp", precision="single"),
            peers,
            lambda found, right=right: (found.ravel() - right).abs().max(),
            {"accurate": accurate, "fast": fast},
        )
