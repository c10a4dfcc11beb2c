"""Runs the program as a user would, alone or under mpirun."""

import functools
import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy
import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("EVERYPAIR_BINARY", ROOT / "build" / "everypair")).resolve()
DATA = Path(os.environ.get("EVERYPAIR_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
ENVIRONMENT = {
    "EVERYPAIR_CACHE": str(BINARY.parent / "test-cache"),
    "OMP_WAIT_POLICY": "passive",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
# Else a CPU interprets a short job, and any job for which it lacks a compiler.
COMPILE = {"EVERYPAIR_FORMULAS": "compile"}


@functools.cache
def has_mpi(binary):
    return not re.search(r"^MPI:? +none$", Program(binary)("info").out, flags=re.MULTILINE)


@functools.cache
def is_cuda():
    return BINARY.exists() and "cuda" in Program(BINARY)("info").out.lower()


@dataclass
class Outcome:
    out: str
    err: str

    @property
    def header(self):
        return self.out.splitlines()[0].split("\t")

    @property
    def rows(self):
        return [line.split("\t") for line in self.out.splitlines()[1:]]

    def column(self, name, kind=float):
        place = self.header.index(name)
        return [kind(row[place]) for row in self.rows]


@dataclass
class Program:
    binary: Path = BINARY

    def command(self, *arguments, ranks=None):
        if ranks:
            self.skip_without_mpi()
        launcher = ["mpirun", "-n", str(ranks), "--bind-to", "none"] if ranks else []
        return [*launcher, str(self.binary), *map(str, arguments)]

    def skip_without_mpi(self):
        if not has_mpi(self.binary):
            pytest.skip("needs a build with MPI")

    def environment(self, **more):
        return {**os.environ, **ENVIRONMENT, **more}

    def __call__(self, *arguments, ranks=None, status=0, stdin="", env=None):
        done = subprocess.run(
            self.command(*arguments, ranks=ranks),
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            env=self.environment(**(env or {})),
            timeout=600,
            check=False,
        )
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
        return Outcome(done.stdout, done.stderr)

    @contextmanager
    def running(self, *arguments, ranks=None, env=None):
        with subprocess.Popen(
            self.command(*arguments, ranks=ranks),
            env=self.environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def refuses(self, *arguments, **options):
        """The one message with which the program ends in status 2."""
        outcome = self(*arguments, status=2, **options)
        assert outcome.out == ""
        assert outcome.err.count("everypair: error: ") == 1, outcome.err
        return outcome.err.split("everypair: error: ")[1]


def wait_until(condition, process):
    """False if the process ended first."""
    deadline = time.monotonic() + 120
    while process.poll() is None:
        if condition():
            return True
        assert time.monotonic() < deadline, "the run hangs"
        time.sleep(0.0002)
    return False


def has_bytes(pattern):
    with suppress(FileNotFoundError):
        return any(path.stat().st_size for path in Path().glob(pattern))
    return False


def write(name, text):
    Path(name).write_text(text)
    return name


def content(path):
    """All of a result file that equal runs must share."""
    if not str(path).endswith(".h5"):
        return Path(path).read_bytes()
    with h5py.File(path) as file:
        datasets = {name: (d.dtype.str, d.shape, d[()].tobytes()) for name, d in file.items() if name != "provenance"}
        return datasets, {name: file.attrs[name].tobytes() for name in file.attrs}


def assert_close(path, expected):
    """Two HDF5 results that may differ in their last bits."""
    with h5py.File(path) as file, h5py.File(expected) as other:
        assert list(file) == list(other)
        for name in set(file) - {"provenance"}:
            ours, theirs = file[name][()], other[name][()]
            if ours.dtype.kind == "f":
                numpy.testing.assert_allclose(ours, theirs, rtol=4 * numpy.finfo(ours.dtype).eps)
            else:
                assert ours.tolist() == theirs.tolist()


def runs_a_compiler(test):
    return pytest.mark.skipif(is_cuda(), reason="a CUDA build runs no compiler")(test)
