"""Pair sums beside the probes, OpenMM, KeOps and JAX, and what skips, size and dimensions cost."""

import itertools
import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row, Timing, Unavailable, case, check, median_seconds
from numpy.typing import NDArray
from sum_peers import SOFTENING, peer_sums

Floats = NDArray[np.float64]

GRAVITY = ("--pair", "gravity", "--set", f"eps={SOFTENING}")
GAUSSIAN = ("--pair", "gaussian", "--set", f"h={math.sqrt(0.5)!r}")
COULOMB_CONSTANT = 138.93545764438198


@dataclass
class Job:
    function: str  # "gravity", "gravity forces" or "gaussian"
    precision: str
    math: str = "accurate"

    def __str__(self) -> str:
        return f"{self.function}, {self.precision}" + (", fast math" if self.math == "fast" else "")

    def options(self) -> list[str]:
        pair = GAUSSIAN if self.function == "gaussian" else GRAVITY
        forces = ["--forces"] if "forces" in self.function else []
        return [*pair, *forces, "--precision", self.precision, "--math", self.math]


def points(n: int) -> Floats:
    """x, y, z and a weight, spread as in the probes, and the same in either precision."""
    table = np.random.default_rng(n).normal(size=(n, 4))
    table[:, 3] = 1 + np.abs(table[:, 3])
    return table.astype(np.float32).astype(np.float64)


def results(name: str = "sums.npy") -> Floats:
    """The value columns of a result, side by side."""
    saved = np.load(name)
    columns = [saved[field] for field in saved.dtype.names if field != "i"] if saved.dtype.names else [saved]
    return np.column_stack(columns).astype(np.float64)


def check_sample(job: Job, table: Floats, skipped: NDArray[np.int64] | None = None, is_rough: bool = False) -> None:
    """A few rows against NumPy, within the stated share of their terms' sizes."""
    ours = results()
    for row in range(7, len(table), len(table) // 5):
        kept = np.arange(len(table)) != row
        if skipped is not None:
            kept[skipped[(skipped == row).any(axis=1)].ravel()] = False
        apart, weights = table[row, :-1] - table[kept, :-1], table[kept, -1]
        square = (apart**2).sum(axis=1)
        if job.function == "gaussian":
            terms = (weights * np.exp(-square))[:, None]
        else:
            energy = -table[row, -1] * weights / np.sqrt(square + SOFTENING**2)
            terms = np.column_stack([energy, (energy / (square + SOFTENING**2))[:, None] * apart])
        terms = np.asfortranarray(terms[:, : ours.shape[1]])
        bound = 1e-3 if is_rough else 1e-5 if job.precision == "single" else 1e-12 if job.math == "fast" else 1e-14
        check((np.abs(ours[row] - terms.sum(axis=0)) <= bound * np.abs(terms).sum(axis=0)).all(), f"{job}, row {row}")


def run(
    bench: Bench, job: Job, n: int, *more: object, threads: int | None = None, repeat: int = 4, output: str = "sums.npy"
) -> Timing:
    name = f"points-{n}.npy"
    np.save(name, points(n))
    columns = "x,y,z,w" if job.function == "gaussian" else "x,y,z,m"
    arguments = ["sum", name, "--columns", columns, *job.options(), *more, "-o", output]
    return bench.everypair(*arguments, threads=threads, repeat=repeat)


def timed_row(job: str, timing: Timing, **more: Any) -> Row:
    return Row(job, timing.seconds, process=timing.process, command=timing.command, **more)


@case("cpu")
def plain_loop(bench: Bench) -> Iterator[Row]:
    n = 20_480
    flags = ["-O3", "-std=c++20", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fopenmp-simd"]
    probe = bench.compile(bench.shared("probes/cpu_sums.cpp"), ["g++", *flags], ["-lm"])
    jobs = (
        (Job("gravity", "double"), "plummer f64", 1.8),
        (Job("gravity", "single", "fast"), "plummer f32", 1.4),
        (Job("gaussian", "double"), "gaussian f64", 1.6),
        (Job("gaussian", "single"), "gaussian f32", 1.6),
        (Job("gaussian", "double", "fast"), "gaussian f64", 2.2),
        (Job("gaussian", "single", "fast"), "gaussian f32", 2.2),
    )
    # They take turns, since a slow spell of a shared machine outlasts a job's repeats.
    printed = ""
    timings: list[list[Timing]] = [[] for _ in jobs]
    for _ in range(7):
        printed += bench.output([probe])
        for (job, _name, _speedup), of_job in zip(jobs, timings, strict=True):
            of_job.append(run(bench, job, n, threads=1, repeat=2))
            check_sample(job, points(n))

    def probed(name: str, how: str) -> float:
        return statistics.median(map(float, re.findall(rf"{name} +{how} +(\S+) s", printed)))

    for (job, name, speedup), of_job in zip(jobs, timings, strict=True):
        timing = sorted(of_job, key=lambda timing: timing.seconds)[len(of_job) // 2]
        peers = {"vectorised loop": probed(name, "twice")}
        # With the C library's exp, the probe is no limit for a Gaussian.
        limit = probed(name, "once") if job.function == "gravity" else None
        yield timed_row(f"{job}, N = {n:,}", timing, peers=peers, limit=limit, speedup=speedup)


@case("cpu")
def molecule(bench: Bench) -> Iterator[Row]:
    openmm = bench.peer("openmm")
    table, bonded = bench.shared("data/molecules/dhfr23558.csv"), bench.shared("data/molecules/dhfr23558.excl.txt")
    atoms = np.loadtxt(table, delimiter=",", skiprows=1)
    system, force = openmm.System(), openmm.NonbondedForce()
    for charge, sigma, epsilon in atoms[:, 3:]:
        system.addParticle(1)
        force.addParticle(charge, sigma, epsilon)
    for i, j in np.loadtxt(bonded, dtype=int).tolist():
        force.addException(i, j, 0, 1, 0)
    system.addForce(force)
    platform = openmm.Platform.getPlatformByName("CPU")
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": str(bench.threads)})
    context.setPositions(atoms[:, :3])
    states = []
    seconds = median_seconds(lambda: states.append(context.getState(getForces=True)))
    theirs = states[-1].getForces(asNumpy=True).value_in_unit_system(openmm.unit.md_unit_system)

    formula = "s = (sigma_i + sigma_j)/2; k*q_i*q_j/r + 4*sqrt(epsilon_i*epsilon_j)*((s/r)^12 - (s/r)^6)"
    options = ["--set", f"k={COULOMB_CONSTANT}", "--skip", bonded, "--forces", "--precision", "single"]
    timing = bench.everypair("sum", table, "--pair", formula, *options, "-o", "sums.npy")
    check(np.linalg.norm(results()[:, 1:] - theirs) <= 1e-4 * np.linalg.norm(theirs), "forces on dhfr23558")
    job = "Coulomb + Lennard-Jones forces, single, dhfr23558"
    yield timed_row(job, timing, peers={"OpenMM": seconds}, speedup=2.5)


def peer_times(bench: Bench, job: Job, table: Floats, compare: bool = True) -> dict[str, float]:
    """Empty where the peer is not installed. Unless told not to, checks our latest result against the peer's."""
    gaussian, single = job.function == "gaussian", job.precision == "single"
    try:
        name, seconds, theirs = peer_sums(bench, table.astype(np.float32) if single else table, gaussian)
    except Unavailable:
        return {}
    if compare:
        ours = results()[: len(theirs), -theirs.shape[1] :]
        # On a GPU, KeOps 2.3 takes the cube with powf even in double precision.
        bound = 1e-4 if single else 1e-12 if gaussian else 1e-6
        error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        check(error <= bound, f"{job} against {name}, by {error:.1e}")
    return {name: seconds}


@case("gpu")
def headline(bench: Bench) -> Iterator[Row]:
    # The probe's slower variants, which are no limit, would take most of a minute.
    whole, source = bench.shared("probes/gpu_sums.cu"), bench.work / "gpu_sums_once.cu"
    source.write_text(re.sub(r'.*(report\("twice"|compare<.*LibraryExp).*', "", whole.read_text()))
    probe = bench.compile(source, ["nvcc", "-O3", "-std=c++17", "-arch=native", f"-I{whole.parent}"])
    printed = bench.output([probe])
    for job, name, targets in (
        (Job("gravity forces", "single"), "gravity f32", (1.6e-3, 0.45)),
        (Job("gravity forces", "double"), "gravity f64", (3.0e-3, 0.96)),
        (Job("gaussian", "single", "fast"), "gaussian f32 ex2", (0.9e-3, 0.23)),
        (Job("gaussian", "double"), "gaussian f64 table", (2.8e-3, 0.9)),
    ):
        for n, target in zip((50_176, 1_000_448), targets, strict=True):
            timing = run(bench, job, n, repeat=10 if n < 100_000 else 2)
            check_sample(job, points(n))
            limit = float(re.findall(rf"{name} +once +n={n} +(\S+) ms", printed)[0]) / 1000
            peers = peer_times(bench, job, points(n))
            yield timed_row(f"{job}, N = {n:,}", timing, peers=peers, limit=limit, at_most=target)


@case("both")
def skips(bench: Bench) -> Iterator[Row]:
    """Runs with and without skips take turns, since a shared machine drifts by more than the difference."""
    n = 50_000
    job = Job("gravity forces", "single")
    random = np.random.default_rng(1)
    run(bench, job, n, repeat=1)
    peer = {f"{name}, no skips": seconds for name, seconds in peer_times(bench, job, points(n)).items()}
    rows = np.arange(n).repeat(100)
    for label, pairs, allowed in (
        ("50,000 scattered skips", random.integers(n, size=(n, 2)), 1.15),
        ("50,000 skips in a band", np.column_stack([np.arange(n), np.abs(np.arange(n) - 1)]), 1.05),
        ("5 million scattered skips", random.integers(n, size=(100 * n, 2)), None),
        ("5 million skips in a band", np.column_stack([rows, np.abs(rows - np.tile(np.arange(1, 101), n))]), None),
    ):
        repeat = 1 if not bench.gpu else 20 if allowed else 3
        different = pairs[pairs[:, 0] != pairs[:, 1]]
        Path("skips.txt").write_text("%d %d\n" * len(different) % tuple(different.ravel().tolist()))
        turns = [
            (run(bench, job, n, repeat=repeat).seconds, run(bench, job, n, "--skip", "skips.txt", repeat=repeat))
            for _ in range(7 if allowed and not bench.gpu else 1)
        ]
        check_sample(job, points(n), different)
        plain, timing = sorted(turns, key=lambda turn: turn[1].seconds / turn[0])[len(turns) // 2]
        at_most = allowed and allowed * plain
        peers = {"no skips": plain} | ({} if allowed else peer)
        yield timed_row(f"{job}, N = {n:,}, {label}", timing, peers=peers, at_most=at_most)


@case("both")
def sizes(bench: Bench) -> Iterator[Row]:
    """A job that would take long runs one part from its middle, which has all the memory of the whole."""
    job = Job("gravity forces", "single")
    timings = {}
    for n in (1_000, 10_000, 100_000, 1_000_000, 10_000_000):
        parts = max(n * n // (2 * 10**12 if bench.gpu else 10**10), 1)
        if parts == 1:
            timing = run(bench, job, n, repeat=10 if n <= 10_000 else 2 if bench.gpu else 1)
            check_sample(job, points(n))
        else:
            timing = run(bench, job, n, "--part", f"{parts // 2}/{parts}", repeat=1, output="part.h5")
            timing.seconds = parts * timing.phases["compute"] + timing.phases["merge"]
        timings[n] = timing
        name = f"{job}, N = {n:,}" + (f", scaled from one of {parts:,} parts" if parts > 1 else "")
        peers = peer_times(bench, job, points(n), compare=parts == 1)
        yield Row(
            name, timing.seconds, peers=peers, process=timing.process if parts == 1 else None, command=timing.command
        )
    for (small, before), (large, after) in itertools.pairwise(timings.items()):
        if small >= 100_000:
            step = f"N = {large:,} over N = {small:,}"
            # A tenth is allowed for noise.
            yield Row(f"time for 100 times the pairs, {step}", after.seconds / before.seconds, "×", at_most=110)
            yield Row(f"peak host memory, {step}", after.peak_bytes / before.peak_bytes, "×", at_most=10)


@case("both")
def dimensions(bench: Bench) -> Iterator[Row]:
    n = 100_000 if bench.gpu else 20_000
    job = Job("gaussian", "single", "fast")
    for axes in (3, 32):
        places = np.random.default_rng(axes).normal(scale=axes**-0.5, size=(n, axes)).astype(np.float32)
        np.save("places.npy", places)
        timing = bench.everypair("sum", "places.npy", "--position", "all", *job.options(), "-o", "sums.npy")
        table = np.column_stack([places, np.ones(n)])
        is_rough = bench.gpu and axes >= 32  # tensor cores then take r2 from the leading bits alone
        check_sample(job, table, is_rough=is_rough)
        peers = peer_times(bench, job, table, compare=not is_rough)
        yield timed_row(f"{job}, {axes} dimensions, N = {n:,}", timing, peers=peers)


@case("both")
def hand_written(bench: Bench) -> Iterator[Row]:
    example = bench.binary.parent / "tests" / "pair_sum"
    if not example.exists():
        raise Unavailable("the example pair_sum is not built")
    n = 1_000_000 if bench.gpu else 40_000
    runs = [bench.output([example, str(n)]).splitlines()[-1].split() for _ in range(3)]
    seconds = statistics.median(float(words[3]) for words in runs)

    row = np.arange(n)
    np.save("helix.npy", np.column_stack([np.cos(row), np.sin(row), 0.1 * row, 1 - 2 * (row % 2)]))
    np.savetxt("skips.txt", [[0, 1], [1, 2]], fmt="%d")
    formula = ["--pair", "q_i*q_j*rsqrt(r2 + softening)", "--set", "softening=0.01", "--skip", "skips.txt"]
    timing = bench.everypair("sum", "helix.npy", "--columns", "x,y,z,q", *formula, "-o", "sums.npy")
    check(math.isclose(results().sum() / 2, float(runs[0][1]), rel_tol=1e-9), "the helix's energy")
    job = f"typed formula, softened Coulomb, double, N = {n:,}"
    yield timed_row(job, timing, peers={"hand-written functor": seconds}, at_most=1.05 * seconds)


@case("cpu")
def memory(bench: Bench) -> Iterator[Row]:
    """One part has all the memory of the whole job. Inputs and results are 64 bytes a row."""
    for n in (1_000_000, 10_000_000):
        np.save("many.npy", points(n))
        options = [*GRAVITY, "--forces", "--part", f"50/{n * n // 10**9}", "-o", "part.h5"]
        timing = bench.everypair("sum", "many.npy", "--columns", "x,y,z,m", *options, repeat=1)
        job = f"peak memory, gravity forces, double, N = {n:,}"
        yield Row(job, timing.peak_bytes / 2**20, "MiB", command=timing.command, at_most=512 + 5 * 64 * n / 2**20)
