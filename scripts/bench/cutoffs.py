"""Forces with a cutoff as whole calls from Python, from unsorted positions, beside OpenMM; and how they grow."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from calls import package_of
from embeddings import on_host
from harness import Bench, Row, case, check, median_seconds
from point_data import on_device

CUTOFF = 2.5
DENSITY = 0.8
CALL = 'ep.sum(x, "lennard-jones", box=L, cutoff=2.5, forces=True, precision="single")'


def liquid(side: int) -> tuple[Any, float]:
    """A jittered lattice in no order, and its box."""
    random = np.random.default_rng(0)
    length = side / DENSITY ** (1 / 3)
    grid = np.indices((side,) * 3).reshape(3, -1).T
    return random.permutation((grid + random.uniform(-0.05, 0.05, grid.shape)) * length / side).astype("f4"), length


def clumps(rows: int) -> tuple[Any, float]:
    """Clumps of a thousand rows, whose widths span a factor of 30, at the liquid's mean density."""
    random = np.random.default_rng(0)
    length = (rows / DENSITY) ** (1 / 3)
    clump = random.integers(rows // 1000, size=rows)
    widths = 10 ** random.uniform(-0.5, 1, (rows // 1000, 1))
    centres = random.uniform(0, length, (rows // 1000, 3))
    return (centres[clump] + random.normal(size=(rows, 3)) * widths[clump]).astype("f4"), length


def our_forces(bench: Bench, x: Any, length: float, pair: str = "lennard-jones") -> Any:
    options = {"box": length, "cutoff": CUTOFF, "forces": True, "precision": "single", "threads": bench.threads}
    return partial(package_of(bench).sum, on_device(bench, x), pair, **options)


def warm_seconds(call: Any) -> float:
    """A formula is compiled once its calls add up to repay that."""
    for _ in range(8):
        call()
    return median_seconds(call, 7)


@case("both")
def lennard_jones(bench: Bench) -> Iterator[Row]:
    openmm = bench.peer("openmm")
    x, length = liquid(100 if bench.gpu else 50)
    system, force = openmm.System(), openmm.NonbondedForce()
    system.setDefaultPeriodicBoxVectors(*(length * np.eye(3)))
    for _ in x:
        system.addParticle(1)
        force.addParticle(0, 1, 1)
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(CUTOFF)
    force.setUseDispersionCorrection(False)
    system.addForce(force)
    platform = openmm.Platform.getPlatformByName("CUDA" if bench.gpu else "CPU")
    integrator = openmm.VerletIntegrator(0.002)
    context = openmm.Context(system, integrator, platform)
    shifts = np.random.default_rng(1)

    def state(moved: bool = False) -> Any:
        if moved:
            context.setPositions(x + shifts.random(3) * length)
        return context.getState(getForces=True, getEnergy=True)

    peers = {} if bench.gpu else {"OpenMM, new list": median_seconds(partial(state, moved=True), 5)}
    context.setPositions(x.astype("f8"))
    ours = our_forces(bench, x, length)
    theirs = np.asarray(state().getForces(asNumpy=True)._value)
    check(np.abs(on_host(ours().forces) - theirs).max() < 0.01 * np.abs(theirs).max(), "the forces")
    if bench.gpu:  # where a state's forces would go to the host
        peers["OpenMM, a step"] = median_seconds(lambda: (integrator.step(100), context.getState(getEnergy=True))) / 100
    else:
        peers["OpenMM, list kept"] = median_seconds(state, 5)
    yield Row(
        f"Lennard-Jones forces, {len(x):,} atoms, cutoff 2.5, single",
        warm_seconds(ours),
        peers=peers,
        command=CALL,
        at_most=2.5e-3 if bench.gpu else None,
        speedup=None if bench.gpu else 4,
    )


@case("both")
def growth(bench: Bench) -> Iterator[Row]:
    soft = "(6.25 - r2)^2"
    for name, make, sizes in (("even", liquid, (46, 99)), ("clumped", clumps, (100_000, 1_000_000))):
        small, large = (our_forces(bench, *make(size), soft) for size in sizes)
        ratio = median_seconds(large, 5) / warm_seconds(small)
        yield Row(f"forces with a cutoff, {name}: a million rows against 100,000", ratio, "×", at_most=13)
