"""Inputs for the bit benchmarks, as packed rows that everypair and the peers share, and the probes' times."""

import functools
import gzip
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Timing
from numpy.typing import NDArray

Packed = NDArray[np.uint8]
CHEMBL = "data/fingerprints/chembl10k.fps.gz"


@dataclass(frozen=True)
class Rows:
    """`clumped` rows lie a few bits from one of N/100 centres; `duplicated` ones are those centres."""

    count: int
    bits: int = 128
    kind: str = "random"
    queries: int = 0

    def __str__(self) -> str:
        queries = f"{self.queries} {'query' if self.queries == 1 else 'queries'} in " if self.queries else ""
        return f"{queries}{self.count:,} × {self.bits:,} bits" + ("" if self.kind == "random" else f", {self.kind}")

    def make(self) -> Packed:
        random = np.random.default_rng(1)

        def fresh(rows: int) -> Packed:
            return np.frombuffer(random.bytes(rows * self.bits // 8), np.uint8).reshape(rows, -1)

        if self.kind == "random":
            return fresh(self.count)
        centres = 1 if self.kind == "equal" else self.count // 100
        rows = fresh(centres)[random.integers(centres, size=self.count)]
        if self.kind == "clumped":
            rows ^= functools.reduce(np.bitwise_and, (fresh(self.count) for _ in range(5)))
        return rows

    def save(self, bench: Bench) -> tuple[Packed, Packed, list[str]]:
        """The rows i, the rows j, and the arguments that name them."""
        name = f"{self.kind}_{self.count}x{self.bits}.npy"
        if not (bench.work / name).exists():
            np.save(bench.work / name, self.make())
        rows = np.load(bench.work / name)
        if not self.queries:
            return rows, rows, [name]
        queries = np.random.default_rng(2).integers(256, size=(self.queries, self.bits // 8), dtype=np.uint8)
        np.save(bench.work / "queries.npy", queries)
        return queries, rows, [name, "--queries", "queries.npy"]


def run(bench: Bench, *arguments: object, repeat: int = 3) -> tuple[Timing, dict[str, NDArray[Any]]]:
    timing = bench.everypair(*arguments, "-o", "result.h5", repeat=repeat)
    with bench.peer("h5py").File(bench.work / "result.h5") as file:
        return timing, {name: item[()] for name, item in file.items() if name != "provenance"}


def watch_memory(bench: Bench, *arguments: object, repeat: int) -> tuple[Timing, int]:
    """Also the most bytes that the run held: of the host, or of the GPU, whose free memory is read meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        free = [bench.peer("torch").cuda.mem_get_info()[0]] if bench.gpu else []
        running = pool.submit(bench.everypair, *arguments, repeat=repeat)
        while bench.gpu and not running.done():
            free.append(bench.peer("torch").cuda.mem_get_info()[0])
            time.sleep(1e-3)
        timing = running.result()
    return timing, free[0] - min(free) if bench.gpu else timing.peak_bytes


def distances_from(row: Packed, rows: Packed) -> NDArray[np.int64]:
    return np.asarray(np.bitwise_count(rows.view(np.uint64) ^ row.view(np.uint64)).sum(axis=1, dtype=np.int64))


def read_fps(path: Path) -> Packed:
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return np.array([np.frombuffer(bytes.fromhex(line.split()[0]), np.uint8) for line in lines if line[0] != "#"])


def more_fingerprints(rows: Packed, copies: int) -> Packed:
    """Copies of real ones in a shuffled order. Each copy keeps the 64 commonest bits and permutes the others."""
    random = np.random.default_rng(1)
    bits = np.unpackbits(rows, axis=1)
    rare = np.argsort(bits.sum(axis=0, dtype=np.int64), kind="stable")[:-64]
    made = []
    for _ in range(copies):
        bits[:, rare] = bits[:, random.permutation(rare)]
        made.append(np.packbits(bits, axis=1))
    return random.permutation(np.concatenate(made))


@functools.cache
def probe_lines(bench: Bench) -> list[tuple[str, int, int, float]]:
    """Each loop's name, rows, bits and pairs a second."""
    if bench.gpu:
        program = bench.compile(bench.shared("probes/gpu_bits.cu"), ["nvcc", "-O3", "-std=c++17", "-arch=native"])
    else:
        program = bench.compile(bench.shared("probes/cpu_bits.cpp"), ["g++", "-O3", "-std=c++20", "-march=native"])
    found = re.findall(r"^(\w+) +n=(\d+) +bits=(\d+) .* (\S+) pairs/s", bench.output([program]), re.MULTILINE)
    return [(loop, int(rows), int(bits), float(rate)) for loop, rows, bits, rate in found]


def probe_seconds(bench: Bench, loop: str, rows: int, bits: int) -> float:
    """At the rate of the probe's nearest size. A CPU's probe has one thread, and is taken to scale perfectly."""
    lines = [line for line in probe_lines(bench) if line[0] == loop and line[2] == bits]
    rate = min(lines, key=lambda line: abs(line[1] - rows))[3]
    return rows * (rows - 1) / 2 / rate / (1 if bench.gpu else bench.threads)
