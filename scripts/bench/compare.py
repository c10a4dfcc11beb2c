"""Runs the benchmark cases that this machine allows, keeps their rows, and prints the table."""

import argparse
import dataclasses
import fnmatch
import importlib
import json
import os
import sys
import time
import traceback
from pathlib import Path

import figures
import harness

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
    parser.add_argument("--results", type=Path, help="rows are kept in this JSON file (default: in the work folder)")
    parser.add_argument("--threads", type=int, default=1, help="for everypair and every peer (default: 1)")
    parser.add_argument("--list", action="store_true", help="name the cases and run none")
    parser.add_argument("--publish", action="store_true", help="also rewrite this backend's part of docs/")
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

    path = (arguments.results or bench.work / f"{backend}.json").resolve()
    kept = json.loads(path.read_text())["cases"] if path.exists() else {}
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
        print(f"{case.name}, {time.perf_counter() - start:.1f} s\n{figures.plain(rows)}", flush=True)
        kept[case.name] = [dataclasses.asdict(row) for row in rows]
        in_order = {one.name: kept[one.name] for one in cases if one.name in kept}
        path.write_text(json.dumps({"backend": backend, "hardware": bench.hardware(), "cases": in_order}, indent=1))
    if arguments.publish:
        figures.publish(path)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
