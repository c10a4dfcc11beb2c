"""Turns kept rows into text, into the tables of docs/benchmarks.md, and into the chart. Takes JSON files of rows."""

import json
import re
import sys
from pathlib import Path

from harness import ROOT, Row

# docs/exp.md has the figures of exp.
TITLES = {
    "sums": "Pair sums",
    "cutoffs": "Sums with a cutoff",
    "products": "Kernel products",
    "bits": "Bit vectors",
    "hashes": "Near copies among hashes",
    "hard_inputs": "Hard inputs",
    "embeddings": "Embeddings",
    "near_pairs": "Near pairs",
    "picks": "Picks, trees and slots",
    "rows": "`top` and `eval`",
    "formulas": "Typed formulas",
    "calls": "Whole library calls",
    "reading": "Reading",
    "scaling": "Scaling and memory",
}
# Yardsticks that are everypair itself.
OUR_OWN = {"no skips", "no workspace", "built-in", "hand-written functor", "at 0.4", "compiled"}


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "s" and value < 1:
        return f"{rounded(value * 1e3)} ms"
    return rounded(value) + (unit if unit in ("", "×", "%") else f" {unit}")


def peers(row: Row) -> str:
    def one(name: str, value: float) -> str:
        ratio = f" ({rounded(value / row.ours)}×)" if row.unit == "s" else ""
        return f"{name}: {figure(value, row.unit)}{ratio}"

    return "; ".join(one(name, value) for name, value in row.peers.items())


def limit(row: Row) -> str:
    if row.limit is None:
        return ""
    share = row.limit / row.ours if row.unit == "s" else row.ours / row.limit
    return f"{figure(row.limit, row.unit)} ({share:.0%})"


def target(row: Row) -> str:
    if row.at_most is not None:
        text = f"≤ {figure(row.at_most, row.unit)}"
    elif row.at_least is not None:
        text = f"≥ {figure(row.at_least, row.unit)}"
    else:
        text = "" if row.speedup is None else f"{row.speedup:.2g}×"
    return text + {True: ": met", False: ": **missed**", None: ""}[row.met()]


def cells(row: Row) -> dict[str, str]:
    return {
        "job": row.job,
        "everypair": figure(row.ours, row.unit),
        "peers (their time ÷ ours)": peers(row),
        "limit (our share)": limit(row),
        "target": target(row),
        "whole process": figure(row.process, "s"),
        "command": f"`{row.command.removeprefix('everypair ')}`" if row.command else "",
    }


def plain(rows: list[Row]) -> str:
    return "".join("  " + " | ".join(list(cells(row).values())[:-1]) + "\n" for row in rows)


def markdown(rows: list[Row]) -> str:
    table = [cells(row) for row in rows]
    columns = [name for name in table[0] if any(line[name] for line in table)]
    lines = [columns, ["---"] * len(columns), *([line[name].replace("|", "\\|") for name in columns] for line in table)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def draw(rows: list[Row], hardware: str, path: Path) -> None:
    """A bar for each job with a target and a peer: how many times faster we are than the quickest peer."""
    import matplotlib.pyplot as plt

    timed = [row for row in rows if row.unit == "s" and row.met() is not None]
    shown = [row for row in reversed(timed) if row.peers.keys() - OUR_OWN]
    best = [min(row.peers, key=row.peers.__getitem__) for row in shown]
    ratios = [row.peers[name] / row.ours for row, name in zip(shown, best, strict=True)]
    chart, axes = plt.subplots(figsize=(9, 1 + 0.27 * len(shown)), layout="constrained")
    axes.barh(range(len(shown)), [ratio - 1 for ratio in ratios], left=1, color="#2f6fb3")
    axes.set_yticks(range(len(shown)), [row.job.replace("`", "") for row in shown], fontsize=8)
    labels = [f"{rounded(ratio)}× {name.replace('`', '')}" for ratio, name in zip(ratios, best, strict=True)]
    for place, (ratio, label) in enumerate(zip(ratios, labels, strict=True)):
        axes.text(1.04 * max(ratio, 1), place, label, va="center", fontsize=8)
    axes.set_xscale("log")
    axes.set_xlim(min(1, 0.9 * min(ratios)), 8 * max(ratios))
    axes.set_title(f"Times faster than the quickest peer that ran: {hardware}", fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, dpi=110)


def publish(results: Path) -> None:
    kept = json.loads(results.read_text())
    backend, hardware = kept["backend"], kept["hardware"]
    groups: dict[str, list[Row]] = {}
    for name, rows in kept["cases"].items():
        groups.setdefault(name.split(".")[0], []).extend(Row(**row) for row in rows)
    text = f"## {backend.upper()}: {hardware}\n\n![Speed against the peers](benchmarks-{backend}.png)\n"
    text += "".join(
        f"\n### {TITLES[name]}\n\n{markdown(rows)}" for name, rows in groups.items() if rows and name in TITLES
    )
    page = ROOT / "docs/benchmarks.md"
    marks = rf"(<!-- {backend} -->\n).*(<!-- /{backend} -->)"
    page.write_text(re.sub(marks, lambda found: found[1] + text + found[2], page.read_text(), flags=re.DOTALL))
    draw([row for rows in groups.values() for row in rows], hardware, page.with_name(f"benchmarks-{backend}.png"))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        publish(Path(argument))
