"""`top` beside NumPy, PyTorch and the locked OpenMP loop; `eval` beside JAX."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from harness import Bench, Row, Timing, case, check, median_seconds

K = 100
FORMULA = "sin(x1) + x1*cos(x2) + x3*exp(-x3) + x4 + x5"


def top_power(bench: Bench) -> int:
    return 28 if bench.gpu else 26


def random_scores(power: int) -> Any:
    return np.random.default_rng(1).standard_normal(1 << power, dtype=np.float32)


def time_top(bench: Bench, k: int = K) -> tuple[Timing, Any]:
    """Of scores.npy."""
    options = ["--score", "x", "-k", k, "--precision", "single", "-o", "top.npy"]
    return bench.everypair("top", "scores.npy", *options, repeat=6), np.load("top.npy")


def time_locked_list(bench: Bench, scores: Any, best: Any) -> dict[str, float]:
    """Of scores.npy."""
    compiler = ["c++", "-std=c++20", "-O3", "-march=native", "-fopenmp"]
    program = bench.compile(Path(__file__).with_name("locked_list.cpp"), compiler)
    times = {}
    for name, step in (("locked list, 4,096 at a time", 4096), ("locked list", 1)):
        seconds, *rows = bench.output([program, "scores.npy", str(len(scores)), str(K), str(step)]).split()
        check(np.array_equal(scores[[int(row) for row in rows]], best["score"]), name)
        times[name] = float(seconds)
    return times


def top_by_numpy(scores: Any, k: int) -> tuple[dict[str, float], Any]:
    found = []

    def best_first() -> None:
        rows = np.argpartition(scores, -k)[-k:]
        found.append(rows[np.argsort(-scores[rows])])

    return {"numpy.argpartition": median_seconds(best_first, warm_up=False)}, scores[found[-1]]


def top_by_torch(torch: Any, on_gpu: Any, k: int) -> tuple[dict[str, float], Any]:
    seconds = median_seconds(lambda: (torch.topk(on_gpu, k), torch.cuda.synchronize()), 5)
    return {"torch.topk": seconds}, torch.topk(on_gpu, k).values.cpu().numpy()


@case("both")
def top(bench: Bench) -> Iterator[Row]:
    power = top_power(bench)
    torch = bench.peer("torch") if bench.gpu else None
    scores = random_scores(power)
    np.save("scores.npy", scores)
    on_gpu = torch.from_numpy(scores).cuda() if torch else None
    for k in (1, 10, K, 1_000, 1_000_000):
        ours, best = time_top(bench, k)
        peers, expected = top_by_torch(torch, on_gpu, k) if bench.gpu else top_by_numpy(scores, k)
        check(np.array_equal(expected, best["score"]), "top")
        check(np.array_equal(scores[best["i"]], best["score"]), "top's rows")
        if k == K and not bench.gpu:
            peers |= time_locked_list(bench, scores, best)
        yield Row(
            f"top -k {k:,} of 2^{power}, single",
            ours.seconds,
            peers=peers,
            limit=scores.nbytes / bench.memory_rate() if bench.gpu else None,
            process=ours.process,
            command=ours.command,
            at_most=0.6e-3 if k == K and bench.gpu else None,
            speedup=3 if k == K and not bench.gpu else None,
        )
        if k == K:
            of_random = ours.seconds
    yield from top_in_any_order(bench, of_random)


def top_in_any_order(bench: Bench, of_random: float) -> Iterator[Row]:
    power = top_power(bench)
    count = 1 << power
    # Consecutive floats, so that no two are equal.
    ascending = (np.arange(count, dtype=np.uint32) + np.float32(1).view(np.uint32)).view(np.float32)
    for name, scores, rows in (
        ("ascending", ascending, count - 1 - np.arange(K)),
        ("equal", np.ones(count, np.float32), np.arange(K)),
    ):
        np.save("scores.npy", scores)
        ours, best = time_top(bench)
        check(np.array_equal(best["i"], rows), name)
        job = f"top -k 100 of 2^{power} {name} scores, over the time of random ones"
        yield Row(job, ours.seconds / of_random, unit="×", command=ours.command, at_most=3)


@case("both")
def top_of_a_grid(bench: Bench) -> Iterator[Row]:
    grid = ["--grid", "x=0:1000", "--grid", "y=0:1000", "--grid", "z=0:10000"]
    score = ["--score", "(x-700)^2 + (y-12)^2 + (z-4321)^2", "--smallest", "--precision", "single"]
    ours = bench.everypair("top", *grid, *score, "-k", K, "-o", "top.npy", repeat=3 if bench.gpu else 1)
    check(np.load("top.npy")["i"][0] == 7_000_124_321, "the grid's best")
    yield Row("top -k 100 of a grid of 10^10, single", ours.seconds, process=ours.process, command=ours.command)


@case("both")
def eval_with_gradient(bench: Bench) -> Iterator[Row]:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = bench.peer("jax")
    jax.config.update("jax_enable_x64", True)
    power = 26 if bench.gpu else 24
    columns = np.random.default_rng(2).uniform(-3, 3, (5, 1 << power))
    np.save("points.npy", columns.T)
    ours = bench.everypair("eval", "points.npy", "--formula", FORMULA, "--grad", "all", "-o", "values.h5", repeat=4)

    def formula(x1: Any, x2: Any, x3: Any, x4: Any, x5: Any) -> Any:
        return jax.numpy.sin(x1) + x1 * jax.numpy.cos(x2) + x3 * jax.numpy.exp(-x3) + x4 + x5

    # A column for each input and each derivative, which JAX computes quicker than rows of five.
    function = jax.jit(jax.vmap(jax.value_and_grad(formula, argnums=range(5))))
    inputs = [jax.device_put(column) for column in columns]
    peer = median_seconds(lambda: jax.block_until_ready(function(*inputs)))
    value, gradient = function(*inputs)
    with h5py.File("values.h5") as result:
        for name, theirs in zip(["value", *(f"d_x{n}" for n in range(1, 6))], [value, *gradient], strict=True):
            check(np.allclose(result[name][:][::61], np.asarray(theirs[::61]), rtol=0, atol=1e-13), name)
    for name in ("points.npy", "values.h5"):
        Path(name).unlink()
    yield Row(
        f"eval --grad all, 5 inputs, 2^{power} points, double",
        ours.seconds,
        peers={"JAX": peer},
        limit=11 * columns[0].nbytes / bench.memory_rate() if bench.gpu else None,
        process=ours.process,
        command=ours.command,
        at_most=2.6e-3 if bench.gpu else None,
        speedup=None if bench.gpu else 2,
    )
