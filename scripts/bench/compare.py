"""Runs the benchmark cases that this machine allows, keeps their rows, and prints the table."""

import argparse
import fnmatch
import importlib
import os
import sys
import time
import traceback
from pathlib import Path

import figures
import harness
import results
from publish import publish

MODULES = (
    "sums",
    "cutoffs",
    "products",
    "bits",
    "hashes",
    "hard_inputs",
    "embeddings",
    "near_pairs",
    "picks",
    "rows",
    "formulas",
    "calls",
    "exp",
    "reading",
    "scaling",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench/run", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases to run, such as 'bits.*' (default: all)")
    parser.add_argument(
        "--binary", type=Path, default=os.environ.get("EVERYPAIR_BINARY", harness.ROOT / "build/everypair")
    )
    parser.add_argument("--work", type=Path, default=harness.ROOT / "build/bench", help="for inputs and outputs")
    parser.add_argument("--results", type=Path, help="rows are kept in this CSV file (default: in the work folder)")
    parser.add_argument("--threads", type=int, default=1, help="for everypair and every peer (default: 1)")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--publish", action="store_true", help="also put the kept rows into docs/")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    harness.limit_threads(arguments.threads)
    for module in MODULES:
        importlib.import_module(module)
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = harness.Bench(arguments.binary.resolve(), arguments.work.resolve(), arguments.threads)
    backend = "gpu" if bench.gpu else "cpu"
    cases = [case for case in harness.CASES if case.where in (backend, "both")]
    chosen = [case for case in cases if any(fnmatch.fnmatch(case.name, pattern) for pattern in arguments.patterns)]
    if arguments.list:
        print("\n".join(case.name for case in chosen))
        return 0

    path = (arguments.results or bench.work / f"{backend}.csv").resolve()
    hardware, commit = bench.hardware(), harness.commit()
    kind = "amx" if backend == "cpu" and "amx_int8" in bench.output(["lscpu"]) else backend
    os.chdir(bench.work)
    failed = False
    for case in chosen:
        start = time.perf_counter()
        rows: list[harness.Row] = []
        try:
            rows.extend(case.measure(bench))
        except harness.Unavailable as reason:
            print(f"{case.name}: not run: {reason}", file=sys.stderr)
        except Exception:
            traceback.print_exc()
            failed = True
        print(f"{case.name}, {time.perf_counter() - start:.1f} s", *map(figures.line, rows), sep="\n  ", flush=True)
        results.update(path, (results.Result(kind, case.name, row, hardware, commit) for row in rows))
    if arguments.publish:
        publish([path])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
