"""What the benchmark modules share: cases, rows of the table, and ways to time the program and its peers.

A module marks functions with `@case`. Each takes the `Bench`, checks our result against the peer's with `check`, and
yields `Row`s. A peer is imported inside the case that uses it, through `Bench.peer`.
"""

import contextlib
import importlib
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Literal

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


class Unavailable(Exception):
    """The machine lacks what a case needs, so the case is reported as not run."""


@dataclass
class Row:
    """One line of the table. Every figure is in `unit`; for "s", the table picks a prefix."""

    job: str
    ours: float
    unit: str = "s"
    peers: dict[str, float] = field(default_factory=dict)
    limit: float | None = None  # of a probe or the hardware
    process: float | None = None  # seconds of our whole process, with reading and writing
    command: str = ""
    # The target, if any: a bound on `ours`, or how many times faster than the first peer.
    at_most: float | None = None
    at_least: float | None = None
    speedup: float | None = None

    def met(self) -> bool | None:
        if self.at_most is not None:
            return self.ours <= self.at_most
        if self.at_least is not None:
            return self.ours >= self.at_least
        if self.speedup is not None and self.peers:
            return next(iter(self.peers.values())) / self.ours >= self.speedup
        return None


@dataclass
class Timing:
    """One run of the program."""

    seconds: float  # compute and merge: the median after a warm-up
    process: float  # the whole process, as if it had computed once
    peak_bytes: int
    phases: dict[str, float]
    kernel: str
    command: str


class Bench:
    def __init__(self, binary: Path, work: Path, threads: int) -> None:
        self.binary = binary
        self.work = work  # every command runs here, so plain file names serve
        self.threads = threads  # for us and for every peer
        self.gpu = "cuda" in self.output([str(binary), "info"]).lower()

    def hardware(self) -> str:
        if self.gpu:
            return self.output(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).splitlines()[0]
        names = (line.split(":")[1].strip() for line in self.output(["lscpu"]).splitlines() if "Model name" in line)
        return f"{next(names, platform.machine())}, {self.threads} thread{'s' * (self.threads != 1)}"

    def memory_rate(self) -> float:
        """Bytes a second: nine tenths of what the maker gives for an H200, and else for an H100."""
        return 4.3e12 if "H200" in self.hardware() else 3e12

    def output(self, command: Sequence[str | Path]) -> str:
        return subprocess.run(command, cwd=self.work, check=True, stdout=subprocess.PIPE, text=True).stdout

    def everypair(
        self, *arguments: object, repeat: int = 3, threads: int | None = None, ranks: int | None = None
    ) -> Timing:
        """Runs a command that sweeps. With `repeat` above 1 the first computation is the warm-up."""
        words = [str(argument) for argument in arguments]
        launcher = ["mpirun", "-n", str(ranks), "--bind-to", "none"] if ranks else []
        report = self.work / "report.json"
        command = [*launcher, str(self.binary), *words, "--quiet", "--report", str(report)]
        command += ["--threads", str(threads or self.threads)] + (["--repeat", str(repeat)] if repeat > 1 else [])
        # GNU time, since a child of this process would start with the peak memory of the peers.
        peak = self.work / "peak.txt"
        start = time.perf_counter()
        subprocess.run(["time", "-f", "%M", "-o", peak, *command], cwd=self.work, check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - start
        facts = json.loads(report.read_text())
        phases = facts["seconds"]
        shown = shlex.join([*launcher[:3], "everypair", *(word.replace(str(SHARED), "../shared") for word in words)])
        seconds = phases["compute"] + phases["merge"]
        return Timing(
            seconds, wall - phases.get("repeats", 0), 1024 * int(peak.read_text()), phases, facts["kernel"], shown
        )

    def share_a_core(self, core: int, *commands: Sequence[object]) -> list[float]:
        """The processor time of runs that take turns on one core, where a slow spell of the machine hits all alike."""
        start = ["taskset", "--cpu-list", str(core), str(self.binary)]
        runs = [
            subprocess.Popen([*start, *map(str, words), "--quiet", "--threads", "1"], cwd=self.work)
            for words in commands
        ]
        seconds = []
        for run in runs:
            _, status, usage = os.wait4(run.pid, 0)
            run.returncode = os.waitstatus_to_exitcode(status)
            seconds.append(usage.ru_utime + usage.ru_stime)
        for run in runs:
            if run.returncode != 0:
                raise subprocess.CalledProcessError(run.returncode, run.args)
        return seconds

    def generate(self, kind: str, name: str, *arguments: object) -> str:
        """Makes `name` with `everypair generate` unless it is there, and returns it."""
        if not (self.work / name).exists():
            self.output([self.binary, "generate", kind, *map(str, arguments), "-o", name, "--quiet"])
        return name

    def compile(self, source: Path, compiler: Sequence[str], libraries: Sequence[str] = ()) -> Path:
        """Builds a stand-alone program, such as a probe, unless it is there."""
        program = self.work / source.stem
        if not program.exists():
            self.output([*compiler, source, "-o", program, *libraries])
        return program

    @staticmethod
    def shared(relative: str) -> Path:
        path = SHARED / relative
        if not path.exists():
            raise Unavailable(f"../shared/{relative} is missing")
        return path

    @staticmethod
    def peer(name: str) -> ModuleType:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            raise Unavailable(f"{name} is not installed") from error


def median_seconds(action: Callable[[], object], repeat: int = 3, warm_up: bool = True) -> float:
    """`action` must wait for the GPU itself."""
    if warm_up:
        action()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def check(agrees: object, what: str) -> None:
    if not agrees:
        raise AssertionError(f"results differ: {what}")


@contextlib.contextmanager
def optional(peer: str) -> Iterator[None]:
    """The case goes on without a peer that is missing or fails, but not past a result that differs."""
    try:
        yield
    except Unavailable as reason:
        print(f"{peer}: not run: {reason}", file=sys.stderr)
    except AssertionError:
        raise
    except Exception:
        print(f"{peer}: failed: {traceback.format_exc()}", file=sys.stderr)


def commit() -> str:
    """Of the checkout; empty in a copy without git's history."""
    command = ["git", "rev-parse", "--short", "HEAD"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout.strip()


def limit_threads(threads: int) -> None:
    """Before any peer is imported."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENMM_CPU_THREADS", "NPROC"):
        os.environ[name] = str(threads)


Measure = Callable[[Bench], Iterable[Row]]
Where = Literal["cpu", "gpu", "both"]


@dataclass
class Case:
    name: str
    where: Where
    measure: Measure


CASES: list[Case] = []


def case(where: Where) -> Callable[[Measure], Measure]:
    """Registers the function as MODULE.NAME, for builds with that kind of backend."""

    def register(measure: Measure) -> Measure:
        CASES.append(Case(f"{measure.__module__}.{measure.__name__}", where, measure))
        return measure

    return register
