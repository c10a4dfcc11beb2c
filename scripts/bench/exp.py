"""exp by library, hardware, polynomial, table and factoring: speed, and worst error over the whole range."""

import csv
import os
from collections.abc import Iterator

from harness import ROOT, Bench, Row, case, check

SOURCE = ROOT / "scripts/bench/exp_methods/exp_methods.cpp"
CPU_FLAGS = ["-march=native", "-ffp-contract=off", "-fno-math-errno", "-fschedule-insns", "-fsched-pressure"]
FAST_BOUND = {"single": 1e-5, "double": 1e-12}


@case("both")
def methods(bench: Bench) -> Iterator[Row]:
    """Every float takes a few minutes of one core. With EXP_STRIDE=61, every 61st is checked."""
    common = ["-std=c++20", "-O3", f"-I{bench.binary.parent / 'include'}"]
    if bench.gpu:
        program = bench.compile(SOURCE, ["nvcc", *common, "-x", "cu", "-arch=native", "--fmad=false"])
    else:
        program = bench.compile(SOURCE, ["g++", *common, *CPU_FLAGS, "-fopenmp"], ["-lsleef"])
    table = bench.output([program, os.environ.get("EXP_STRIDE", "1")])
    lines = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    library = {line["precision"]: line for line in lines if line["method"].startswith("library")}
    for line in lines:
        method, precision = line["method"], line["precision"]
        ulps, relative = float(line["ulps"]), float(line["relative"])
        fast = method.startswith("math::fast")
        if method.startswith("math::"):
            check(relative <= FAST_BOUND[precision] if fast else ulps <= 1.5, f"{method} in {precision} precision")
        error = f"{relative:.1e}" if fast else f"{ulps:.2f} ULP"
        peer = library[precision]
        yield Row(
            f"exp, {precision}, {method} (worst error {error}), a billion times",
            1e9 / float(line["pairs_per_second"]),
            peers={peer["method"]: 1e9 / float(peer["pairs_per_second"])},
        )
