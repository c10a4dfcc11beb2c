"""Runs clang-tidy on the units of a unity build, and on every tracked source that is in none of them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def tidy(build: Path, unit: Path) -> bool:
    command = ["clang-tidy-14", "--quiet", "-p", str(build), "--config-file=.clang-tidy", str(unit)]
    command += ["--checks=-bugprone-suspicious-include", "--extra-arg=-w"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr)
    return done.returncode == 0


def main() -> int:
    build = Path(sys.argv[1])
    units = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    # Generated sources do not exist yet, and are not ours to style.
    texts = {unit: unit.read_text() for unit in units if unit.exists()}
    tracked = subprocess.run(["git", "ls-files", "*.cpp"], capture_output=True, text=True, check=True).stdout.split()
    holders = {
        next((unit for unit, text in texts.items() if f'"{source}"' in text), source)
        for source in (Path(name).resolve() for name in tracked)
    }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda unit: tidy(build, unit), sorted(holders)))
    print(f"clang-tidy: {len(tracked)} sources in {len(holders)} units, {passed.count(False)} with findings")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
