"""The file of results: a CSV with a line for each row of each case. docs/benchmarks.md explains its columns."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import Row

NUMBERS = ("limit", "process", "at_most", "at_least", "speedup")
COLUMNS = ("backend", "case", "job", "everypair", "unit", "peers", *NUMBERS, "met", "hardware", "commit", "command")


@dataclass
class Result:
    backend: str  # "cpu" or "gpu"
    case: str
    row: Row
    hardware: str
    commit: str


def digits(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def to_line(result: Result) -> dict[str, str]:
    row = result.row
    return {
        "backend": result.backend,
        "case": result.case,
        "job": row.job,
        "everypair": digits(row.ours),
        "unit": row.unit,
        "peers": "; ".join(f"{name}={digits(value)}" for name, value in row.peers.items()),
        **{name: digits(getattr(row, name)) for name in NUMBERS},
        "met": {True: "yes", False: "no", None: ""}[row.met()],
        "hardware": result.hardware,
        "commit": result.commit,
        "command": row.command.removeprefix("everypair "),
    }


def from_line(line: dict[str, str]) -> Result:
    peers = {name: float(value) for name, _, value in (p.rpartition("=") for p in line["peers"].split("; ") if p)}
    numbers = {name: float(line[name]) if line[name] else None for name in NUMBERS}
    row = Row(line["job"], float(line["everypair"]), line["unit"], peers, command=line["command"], **numbers)
    return Result(line["backend"], line["case"], row, line["hardware"], line["commit"])


def read(path: Path) -> list[Result]:
    with path.open(newline="", encoding="utf-8") as file:
        return [from_line(line) for line in csv.DictReader(file)]


def update(path: Path, new: Iterable[Result]) -> None:
    """The new rows of a case take the place of those that the file has for the same backend."""
    new = list(new)
    replaced = {(result.backend, result.case) for result in new}
    kept = [result for result in (read(path) if path.exists() else []) if (result.backend, result.case) not in replaced]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(to_line, sorted(kept + new, key=lambda result: (result.backend, result.case))))
