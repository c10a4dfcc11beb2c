"""Whole calls of the C++ library, with packing, planning and allocation."""

from collections.abc import Iterator

from harness import Bench, Row, Unavailable, case


@case("both")
def whole_calls(bench: Bench) -> Iterator[Row]:
    build = bench.binary.parent
    if not (build / "CMakeCache.txt").exists():
        raise Unavailable("the program is not in its build folder")
    bench.output(["cmake", "--build", build, "--target", "library_calls"])
    for line in bench.output([build / "tests/library_calls"]).splitlines():
        job, warm, cold = line.split("\t")
        yield Row(job, float(warm), peers={"no workspace": float(cold)})
