"""Runs clang-tidy on the units of a unity build, and on every tracked source that is in none of them."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# clang-tidy 14 cannot parse CUDA 13, and these need a Kokkos for CUDA besides.
SOURCES = ["*.cpp", ":!kernels/cuda", ":!kernels/*/cuda/*", ":!src/python/backend/cuda.cpp"]


def tidy(unit: Path, flags: list[str]) -> bool:
    command = ["clang-tidy-14", "--quiet", "--config-file=.clang-tidy", "--checks=-bugprone-suspicious-include"]
    done = subprocess.run([*command, unit, "--", *flags, "-w"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr)
    return done.returncode == 0


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    # Each command is: compiler FLAGS -o OBJECT -c SOURCE.
    flags = {Path(entry["file"]): shlex.split(entry["command"])[1:-4] for entry in entries}
    texts = {unit: unit.read_text() for unit in flags if unit.exists()}
    tracked = subprocess.run(["git", "ls-files", *SOURCES], capture_output=True, text=True, check=True).stdout.split()
    units = {
        next((unit for unit, text in texts.items() if f'"{source}"' in text), source)
        for source in (Path(name).resolve() for name in tracked)
    }
    # Fuzzing harnesses and benchmark programs belong to no target, and borrow a test's flags.
    borrowed = next(words for unit, words in flags.items() if "test_jobs_sum" in str(unit))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda unit: tidy(unit, flags.get(unit, borrowed)), sorted(units)))
    print(f"clang-tidy: {len(tracked)} sources in {len(units)} units, {passed.count(False)} with findings")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
