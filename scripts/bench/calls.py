"""Whole calls from C++ and from Python, with packing, planning and allocation."""

import sys
from collections.abc import Iterator

import numpy
from harness import Bench, Row, Unavailable, case, check, median_seconds


@case("both")
def whole_calls(bench: Bench) -> Iterator[Row]:
    build = bench.binary.parent
    if not (build / "CMakeCache.txt").exists():
        raise Unavailable("the program is not in its build folder")
    bench.output(["cmake", "--build", build, "--target", "library_calls"])
    for line in bench.output([build / "tests/library_calls"]).splitlines():
        job, warm, cold = line.split("\t")
        yield Row(job, float(warm), peers={"no workspace": float(cold)})


@case("cpu")
def python_calls(bench: Bench) -> Iterator[Row]:
    build = bench.binary.parent
    if not (build / "python").is_dir():
        raise Unavailable("the build has no Python package")
    bench.output(["cmake", "--build", build, "--target", "everypair_python"])
    sys.path.insert(0, str(build / "python"))
    ep = bench.peer("everypair")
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
    yield Row("a Gaussian sum on 100 points, from Python", median_seconds(gaussian, 1000), peers=peers, at_most=1e-4)
    yield Row("gravity forces on 100 points, from Python", median_seconds(forces, 1000))
    yield Row("10 nearest to one query of 100,000 prepared fingerprints, from Python", median_seconds(neighbours, 100))
