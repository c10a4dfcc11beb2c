"""Jobs that are just long enough to be stopped many times, on whatever hardware the build has."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from program import Program, content
from scipy.stats import binom

# With no time at all, a run does one batch on each rank, saves and stops.
AT_ONCE = ("--time-limit", "0.001s")
CONSTANTLY = ("--checkpoint-every", "0")

# The kind of input, the command, the output, and the rows to try first.
JOBS = {
    "sum": ("points", ("sum", "--pair", "gravity", "--forces"), "out.h5", 10_000),
    "knn": ("bits", ("knn", "-k", "5"), "out.tsv", 20_000),
    "matrix": ("bits", ("matrix",), "out.h5", 12_000),
    "within": ("bits", ("within",), "out.csv", 20_000),
}


@dataclass
class LongJob:
    arguments: tuple  # without -o
    output: str
    answer: object  # of an unbroken run

    @property
    def resumable(self):
        return (*self.arguments, "-o", self.output, "--checkpoint", "saved")

    def with_input(self, path):
        return tuple(path if place == 1 else word for place, word in enumerate(self.resumable))


def share_of_first_batch(everypair, arguments, output):
    with tempfile.TemporaryDirectory() as folder:
        command = everypair.command(*arguments, "-o", output, "--checkpoint", "saved", *AT_ONCE)
        done = subprocess.run(command, cwd=folder, env=everypair.environment(), capture_output=True, text=True)
    assert done.returncode in (0, 75), done.stderr
    return 1 if done.returncode == 0 else float(re.search(r"stopped at ([\d.]+)%", done.stderr)[1]) / 100


def make_long_job(name, folder: Path):
    everypair = Program()
    kind, (command, *options), output, rows = JOBS[name]
    source = folder / f"{kind}.npy"
    while True:
        # Some 50,000 hits, however many rows there are.
        limit = ("--max-distance", int(binom.ppf(1e5 / rows**2, 128, 0.5))) if name == "within" else ()
        arguments = (command, source, *options, *limit, "--threads", "1")
        everypair("generate", kind, "-n", rows, "-o", source)
        if share_of_first_batch(everypair, arguments, output) < 0.13:
            break
        rows = rows * 3 // 2
    everypair(*arguments, "-o", folder / output)
    return LongJob(arguments, output, content(folder / output))


def only(*names):
    """Runs a test on these of JOBS, as its fixture `job`."""
    return pytest.mark.parametrize("job", names, indirect=True)


def stamp():
    """Changes with each save of the checkpoint."""
    with suppress(FileNotFoundError):
        status = os.stat("saved")
        return status.st_ino, status.st_mtime_ns
    return None


def assert_finished(job):
    assert content(job.output) == job.answer
    assert os.listdir() == [job.output]


def resume(everypair, job, **options):
    assert "resuming from saved" in everypair(*job.resumable, **options).err
    assert_finished(job)


def assert_refused(everypair, arguments, *words, **options):
    def files():
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}

    before = files()
    message = everypair.refuses(*arguments, **options)
    assert all(word in message for word in words), message
    assert files() == before
