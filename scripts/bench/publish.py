"""Adds the named files of results to docs/benchmarks.csv, and from that makes the manual's tables and chart."""

import re
import sys
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import results
from figures import figure, rounded, share_of_limit
from harness import ROOT
from results import Result

PAGE = ROOT / "docs/benchmarks.md"

# The rows of each table, as patterns of "BACKEND JOB".
SHOWN = {
    "Embeddings": (
        "gpu knn -k 10, 1,000,000 × 128",
        "gpu knn -k 10, 200,000 × 768",
        "gpu knn -k 10, 10,000 queries in *",
        "gpu knn -k 1000, 200,000 × 128",
        "amx knn -k 10, 50,000 × 384",
        "cpu knn -k 10, 50,000 × 384",
        "cpu knn -k 10, 10,000 queries in *",
        "* knn -k 10, * sentences × 384",
    ),
    "Near pairs": (
        "gpu knn -k 10, 1,000,000 × 3",
        "cpu knn -k 10, 1,000,000 × 3",
        "cpu DBSCAN, 1,000,000 × 3",
        "cpu pair counts, *",
        "cpu neighbour list, *",
        "* Lennard-Jones forces, *, cutoff 2.5, single",
    ),
    "Bits": (
        "gpu knn -k 10, 1,001,472 × 128 bits",
        "gpu knn -k 10, 100,352 × 2,048 bits",
        "gpu knn -k 10, 100,000 fingerprints",
        "gpu leader at *",
        "cpu knn -k 10, 100,000 × 128 bits",
        "cpu within 4, *",
        "cpu within --min-similarity 0.4, chembl10k",
        "cpu 1 query in * at 0.7",
        "cpu pick -k 1000, *",
        "cpu leader at *",
    ),
    "Sums": (
        "gpu gravity forces, single, N = 1,000,448",
        "gpu gaussian, double, N = 1,000,448",
        "cpu gravity forces, single, N = 100,000",
        "cpu Coulomb + Lennard-Jones forces, *",
        "cpu a Gaussian sum on 100 points, *",
    ),
    "Kernel products": (
        "gpu gaussian, 200,000 × *, accurate",
        "gpu logsumexp, *, accurate",
        "cpu gaussian, 20,000 × *",
    ),
    "Best K and formulas": ("* top -k 100 of 2^2?, single", "* eval --grad all, 5 inputs, *"),
}

# Yardsticks that are everypair itself, or that do less than the job.
NOT_PEERS = (
    "*no skips",
    "no workspace",
    "built-in",
    "hand-written functor",
    "at 0.4",
    "compiled",
    "locked list*",
    "dd",
)


def quickest_peer(result: Result) -> tuple[str, float] | None:
    peers = [peer for peer in result.row.peers.items() if not any(fnmatchcase(peer[0], no) for no in NOT_PEERS)]
    return min(peers, key=lambda peer: peer[1]) if peers and result.row.unit == "s" else None


def against_peer(result: Result) -> tuple[str, float]:
    """The quickest peer, and its time over ours."""
    name, seconds = quickest_peer(result) or ("", result.row.ours)
    return name, seconds / result.row.ours


def machine(result: Result) -> str:
    return result.hardware.removeprefix("NVIDIA ").split()[0] if result.backend == "gpu" else result.backend.upper()


def matching(kept: list[Result], pattern: str) -> list[Result]:
    found = [one for one in kept if fnmatchcase(f"{one.backend} {one.row.job}", pattern) and quickest_peer(one)]
    if not found:
        raise SystemExit(f"no result with a peer matches '{pattern}'")
    return found


def table(shown: Iterable[Result]) -> str:
    lines = [["job", "on", "everypair", "quickest peer", "its time ÷ ours", "share of the limit"], ["---"] * 6]
    for result in shown:
        row, (name, ratio) = result.row, against_peer(result)
        ours, theirs = figure(row.ours, "s"), figure(ratio * row.ours, "s")
        lines.append([row.job, machine(result), ours, f"{name}: {theirs}", f"{rounded(ratio)}×", share_of_limit(row)])
    columns = 6 if any(line[-1] for line in lines[2:]) else 5
    return "".join(f"| {' | '.join(line[:columns])} |\n" for line in lines)


def draw(groups: dict[str, list[Result]], path: Path) -> None:
    """A panel for each kind of job, and a bar for each row."""
    import matplotlib.pyplot as plt

    heights = [len(shown) + 0.6 for shown in groups.values()]
    size = (9, 1 + 0.27 * sum(heights))
    chart, panels = plt.subplots(len(groups), sharex=True, figsize=size, height_ratios=heights, layout="constrained")
    for axes, (title, shown) in zip(panels, groups.items(), strict=True):
        for place, result in enumerate(shown):
            name, ratio = against_peer(result)
            axes.barh(place, ratio - 1, left=1, color="#3f9b5b" if result.backend == "gpu" else "#2f6fb3")
            axes.text(1.05 * max(ratio, 1), place, f"{rounded(ratio)}× {name}", va="center", fontsize=8)
        axes.set_yticks(range(len(shown)), [f"{result.row.job} ({machine(result)})" for result in shown], fontsize=8)
        axes.set(xscale="log", xlim=(0.1, 1000), ylim=(len(shown) - 0.4, -0.6))
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
        axes.axvline(1, color="black", linewidth=0.8)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.tick_params(axis="y", length=0)
    panels[-1].set_xticks([1, 10, 100], ["1", "10", "100"])
    panels[-1].set_xlabel("times as quick as the quickest peer that ran; CPU and AMX are one core", fontsize=9)
    chart.savefig(path, dpi=110)


def publish(files: Iterable[Path]) -> None:
    data = PAGE.with_suffix(".csv")
    for file in files:
        results.update(data, results.read(file))
    kept = results.read(data)
    groups = {title: [one for pattern in SHOWN[title] for one in matching(kept, pattern)] for title in SHOWN}
    draw(groups, PAGE.with_suffix(".png"))
    groups["Where it loses"] = [one for one in kept if quickest_peer(one) and against_peer(one)[1] < 1]
    text = PAGE.read_text()
    for title, shown in groups.items():
        # The first table under the heading.
        before, after = re.split(rf"(?<=^## {title}\n)", text, flags=re.MULTILINE)
        lead, rest = re.split(r"(?:^\|.*\n)+", after, maxsplit=1, flags=re.MULTILINE)
        text = before + lead + table(shown) + rest
    PAGE.write_text(text)


if __name__ == "__main__":
    publish(map(Path, sys.argv[1:]))
