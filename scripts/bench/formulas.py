"""Typed formulas: their speed beside the built-ins, compiled and interpreted, and the time to compile and to start."""

import json
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator

import numpy as np
from harness import Bench, Row, case, check

WITHIN_5_PERCENT = 1 / 1.05
WAYS = ("compile", "interpret")

# Each differs from its built-in in what it computes, or it would simply find the built-in's kernel.
TYPED = {
    "gravity": "m_i*m_j/(r2 + 1e-300)^0.5*(-1)",
    "gaussian": "exp(-(r/sqrt(2))^2)*w_j",
    "lennard-jones": "p = ((sigma_i + sigma_j)/(2*r))^6; 4*sqrt(epsilon_i*epsilon_j)*(p^2 - p)",
}
SETTINGS = {"lennard-jones": ["--set", "sigma=0.01", "--set", "epsilon=1"]}
WATER = "q_i*q_j*erfc(0.3*r)/r + 4*sqrt(m_i*m_j)*(((w_i + w_j)/(2*r))^12 - ((w_i + w_j)/(2*r))^6)"


def rows_for(bench: Bench) -> int:
    return 200_000 if bench.gpu else 8_000


@case("both")
def typed_against_builtin(bench: Bench) -> Iterator[Row]:
    n = rows_for(bench)
    points = bench.generate("points", f"points{n}.h5", "-n", n)
    for name, formula in TYPED.items():
        job = ["sum", points, *SETTINGS.get(name, []), *([] if name == "gaussian" else ["--forces"])]
        for pair in (name, formula):
            bench.output([bench.binary, "compile", *job, "--pair", pair, "--quiet"])
        # They take turns, since a shared machine drifts by more than the difference.
        turns = [
            (
                bench.everypair(*job, "--pair", name, "-o", "built_in.npy", repeat=9 if bench.gpu else 2),
                bench.everypair(*job, "--pair", formula, "-o", "typed.npy", repeat=9 if bench.gpu else 2),
            )
            for _ in range(1 if bench.gpu else 15)
        ]
        built_in, typed = sorted(turns, key=lambda turn: turn[1].seconds / turn[0].seconds)[len(turns) // 2]
        ours, theirs = (np.load(bench.work / file) for file in ("typed.npy", "built_in.npy"))
        field = "fx" if ours.dtype.names else slice(None)
        check(np.allclose(ours[field], theirs[field], rtol=1e-9), f"typed {name}")
        peers = {"built-in": built_in.seconds}
        yield Row(
            f"typed {name}, N = {n:,}", typed.seconds, peers=peers, command=typed.command, speedup=WITHIN_5_PERCENT
        )


@case("both")
def compile_and_start(bench: Bench) -> Iterator[Row]:
    points = bench.generate("points", "points10.h5", "-n", 10)
    cache = bench.work / "fresh-cache"
    environment = {**os.environ, "EVERYPAIR_CACHE": str(cache), "CCACHE_DISABLE": "1", "EVERYPAIR_FORMULAS": "compile"}

    def seconds_before_computing(*arguments: str) -> float:
        command = [str(bench.binary), *arguments, "--quiet", "--report", "start.json", "-o", "start.tsv"]
        subprocess.run(command, cwd=bench.work, env=environment, check=True)
        return float(json.loads((bench.work / "start.json").read_text())["seconds"]["read"])

    for job, arguments in {
        "Ewald and Lennard-Jones forces": ("sum", points, "--pair", WATER, "--forces", "--box", "9", "--cutoff", "4"),
        "a value and its gradient": ("eval", points, "--formula", "sin(x) + x*cos(y) + z*exp(-z)", "--grad", "all"),
    }.items():
        shutil.rmtree(cache, ignore_errors=True)
        start = time.perf_counter()
        seconds_before_computing(*arguments)
        yield Row(f"first run, with compiling: {job}", time.perf_counter() - start, at_most=3)
        later = statistics.median(seconds_before_computing(*arguments) for _ in range(5))
        yield Row(f"later runs, to read and load: {job}", later, at_most=0.05)


def processor_seconds(bench: Bench, arguments: str, **environment: str) -> float:
    """Of a whole run on one thread."""
    command = [str(bench.binary), *shlex.split(arguments), "--quiet", "--threads", "1"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=bench.work, env=os.environ | environment, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@case("cpu")
def interpreted_against_compiled(bench: Bench) -> Iterator[Row]:
    points = bench.generate("points", "points16000.h5", "-n", 16_000)
    grid = "--grid x=-2:2:0.0002 --grid y=-1:3:0.0004 -k 3 --smallest"
    for job, arguments in {
        "gravity forces": f"sum {points} --pair gravity --forces",
        "gaussian, single, fast": f"sum {points} --pair gaussian --precision single --math fast",
        "Ewald and Lennard-Jones forces, cutoff": f"sum {points} --pair '{WATER}' --forces --box 1 --cutoff 0.1",
        "logsumexp": f"sum {points} --pair=-r2*m_j --reduce logsumexp --precision single",
        "Rosenbrock's function on a grid": f"top {grid} --score '(1-x)^2 + 100*(y-x^2)^2'",
        "sums and products alone": f"top {grid} --score '(x-1)*(y+2) + (x+3)*(y-4) - (x*5+y)*(x-y*7) + (x+y)*(x+9)'",
    }.items():
        turns = [
            [processor_seconds(bench, f"{arguments} -o {way}.tsv", EVERYPAIR_FORMULAS=way) for way in WAYS]
            for _ in range(3)
        ]
        compiled, interpreted = (min(times) for times in zip(*turns, strict=True))
        check(len({(bench.work / f"{way}.tsv").read_bytes() for way in WAYS}) == 1, f"interpreted {job}")
        yield Row(f"interpreted: {job}", interpreted, peers={"compiled": compiled}, command=arguments, speedup=1 / 3)


@case("cpu")
def new_formula_without_a_compiler(bench: Bench) -> Iterator[Row]:
    points = bench.generate("points", "points100.csv", "-n", 100)
    bare = {"EVERYPAIR_CXX": "/missing", "EVERYPAIR_CACHE": str(bench.work / "no-cache")}
    for job, arguments in {
        "Ewald and Lennard-Jones forces": f"sum {points} --pair '{WATER}' --forces",
        "a value and its gradient": f"eval {points} --formula 'sin(x) + x*cos(y) + z*exp(-z)' --grad all",
    }.items():
        seconds = statistics.median(processor_seconds(bench, f"{arguments} -o start.tsv", **bare) for _ in range(5))
        yield Row(f"whole process, with no compiler: {job}", seconds, command=arguments, at_most=0.05)
