"""Whole calls from C++ and from Python, with packing, planning and allocation."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy
from harness import Bench, Row, Unavailable, case, check, median_seconds
from rows import FORMULA


@case("both")
def whole_calls(bench: Bench) -> Iterator[Row]:
    build = bench.binary.parent
    if not (build / "CMakeCache.txt").exists():
        raise Unavailable("the program is not in its build folder")
    bench.output(["cmake", "--build", build, "--target", "library_calls"])
    for line in bench.output([build / "tests/library_calls", "--kokkos-disable-warnings"]).splitlines():
        job, warm, cold = line.split("\t")
        yield Row(job, float(warm), peers={"no workspace": float(cold)})


def package_of(bench: Bench) -> Any:
    build = bench.binary.parent
    if not (build / "python").is_dir():
        raise Unavailable("the build has no Python package")
    bench.output(["cmake", "--build", build, "--target", "everypair_python"])
    sys.path.insert(0, str(build / "python"))
    return bench.peer("everypair")


@case("cpu")
def python_calls(bench: Bench) -> Iterator[Row]:
    ep = package_of(bench)
    random = numpy.random.default_rng(1)
    x, m = random.random((100, 3)), random.random(100) + 0.5
    library = ep.prepare(random.random((100_000, 1024)) < 0.05, metric="tanimoto")
    query = ep.Bits(random.random(1024) < 0.05)

    def gaussian() -> object:
        return ep.sum(x, "gaussian", set={"h": 0.3}).value

    def gaussian_in_numpy() -> object:
        return numpy.exp(-((x[:, None] - x) ** 2).sum(axis=2) / 0.18).sum(axis=1) - 1

    def forces() -> object:
        return ep.sum({"position": x, "m": m}, "gravity", set={"eps": 0.05}, forces=True).forces

    def neighbours() -> object:
        return ep.knn(library, queries=query, k=10, threads=bench.threads).j

    check(numpy.allclose(numpy.asarray(gaussian()), numpy.asarray(gaussian_in_numpy())), "the Gaussian sums")
    peers = {"NumPy": median_seconds(gaussian_in_numpy, 1000)}
    yield Row("a Gaussian sum on 100 points, from Python", median_seconds(gaussian, 20_000), peers=peers, at_most=1e-4)
    yield Row("gravity forces on 100 points, from Python", median_seconds(forces, 20_000))
    yield Row("10 nearest to one query of 100,000 prepared fingerprints, from Python", median_seconds(neighbours, 100))


def kept_row(job: str, call: Any, kernel_ms: float, repeat: int = 9) -> Row:
    """Within 10% or 0.3 ms of the kernel's time on an H100."""
    most = max(1.1 * kernel_ms, kernel_ms + 0.3) / 1000
    return Row(f"{job}, from PyTorch", median_seconds(call, repeat), at_most=most)


def forces_of(call: Any) -> Any:
    return call().forces


def small_gpu_calls(ep: Any, torch: Any) -> Iterator[Row]:
    x = torch.rand(100, 3, dtype=torch.float64, device="cuda")

    def gaussian(points: Any, formula: str = "gaussian") -> Any:
        return ep.sum(points, formula, set={"h": 0.3}).value

    check(torch.allclose(gaussian(x), (-(torch.cdist(x, x) ** 2) / 0.18).exp().sum(1) - 1), "the Gaussian sums")
    for source, points in (("PyTorch", x), ("NumPy", x.cpu().numpy())):
        seconds = median_seconds(partial(gaussian, points), 5000)
        yield Row(f"a Gaussian sum on 100 points, from {source}", seconds, at_most=1.5e-4)

    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, EVERYPAIR_CACHE=cache):
        formulas = (f"(1 + {n}*r2)*exp(-r2/(2*h^2))" for n in range(2, 9))
        for job, repeat in (("the first new formula of a process", 1), ("a new formula", 5)):
            seconds = median_seconds(lambda: gaussian(x, next(formulas)), repeat, warm_up=False)
            yield Row(f"{job}, from PyTorch", seconds, at_most=1)


def large_gpu_sums(ep: Any, torch: Any) -> Iterator[Row]:
    """Where bounds do not prove a sum's range, the host checks a sample, on these threads."""
    for precision, math, gravity_ms, gaussian_ms in (("single", "fast", 401, 203), ("double", "accurate", 871, 713)):
        kind = torch.float32 if precision == "single" else torch.float64
        x, m = (
            torch.rand(1_000_000, 3, device="cuda", dtype=kind),
            torch.rand(1_000_000, device="cuda", dtype=kind) + 0.5,
        )
        squares = ((x[1:] - x[0]).double() ** 2).sum(1)
        call = partial(ep.sum, precision=precision, threads=8)

        gravity = partial(call, {"position": x, "m": m}, "gravity", set={"eps": 0.01}, forces=True)
        check(abs(gravity().value[0] / (-m[0] * (m[1:] / (squares + 1e-4).sqrt()).sum()) - 1) < 1e-5, "gravity")
        yield kept_row(f"gravity forces, N = 1,000,000, {precision}", partial(forces_of, gravity), gravity_ms, 3)

        gaussian = partial(call, {"position": x, "w": m}, "gaussian", set={"h": 0.5**0.5}, math=math)
        check(abs(gaussian().value[0] / (m[1:] * (-squares).exp()).sum() - 1) < 1e-4, "the Gaussian")
        yield kept_row(f"gaussian, N = 1,000,000, {precision}, {math}", gaussian, gaussian_ms, 3)


def large_gpu_searches(ep: Any, torch: Any) -> Iterator[Row]:
    def nearest(codes: Any) -> Any:
        return ep.knn(codes, k=10, format="packed")

    for rows, kernel_ms in ((100_000, 1.36), (1_000_000, 53), (10_000_000, None)):
        codes = torch.randint(256, (rows, 16), dtype=torch.uint8, device="cuda")
        distances = torch.stack([((codes[1:] ^ codes[0]) >> bit & 1).sum(1) for bit in range(8)]).sum(0)
        check(torch.equal(nearest(codes).j[0].long(), distances.argsort(stable=True)[:10] + 1), "the neighbours")
        job, call = f"knn -k 10, 128 bits, N = {rows:,}", partial(nearest, codes)
        if kernel_ms:
            yield kept_row(job, call, kernel_ms)
        else:
            yield Row(f"{job}, from PyTorch", median_seconds(call, 1, warm_up=False), at_most=5.8)


def large_gpu_rows(ep: Any, torch: Any) -> Iterator[Row]:
    scores = torch.randn(1 << 28, device="cuda")
    top = partial(ep.top, scores, "x", 100, precision="single")
    check(torch.equal(top().score, scores.topk(100).values), "top")
    yield kept_row("top -k 100 of 2^28, single", top, 0.47, 25)
    many = partial(ep.top, scores, "x", 1_000_000, precision="single")
    check(torch.equal(many().score, scores.topk(1_000_000).values), "the top million")
    peers = {"torch.topk": median_seconds(lambda: (scores.topk(1_000_000), torch.cuda.synchronize()))}
    yield Row("top -k 1,000,000 of 2^28, single, from PyTorch", median_seconds(many, 9), peers=peers)

    table = torch.rand(1 << 26, 5, dtype=torch.float64, device="cuda")
    columns = {f"x{k + 1}": table[:, k].contiguous() for k in range(5)}
    for layout, given in (("five columns", columns), ("rows of five", table)):
        evaluate = partial(ep.eval, given, FORMULA, grad="all")
        check(torch.allclose(evaluate().d_x1, table[:, 0].cos() + table[:, 1].cos()), "the gradient")
        yield kept_row(f"eval --grad all, 2^26 points, {layout}", evaluate, 2.35)


@case("gpu")
def python_on_gpu(bench: Bench) -> Iterator[Row]:
    """A call returns once its results are complete, so nothing here waits for the GPU."""
    ep, torch = package_of(bench), bench.peer("torch")
    torch.manual_seed(1)
    for rows in (small_gpu_calls, large_gpu_sums, large_gpu_searches, large_gpu_rows):
        yield from rows(ep, torch)
