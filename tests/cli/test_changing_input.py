"""An input that is truncated or rewritten under a run gives an error, and no result."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import content, wait_until

ROWS = 3_000_000
JOBS = {"top": ("--score", "x", "-k", 3), "eval": ("--formula", "x*x")}


def save(name):
    values = np.arange(ROWS, dtype=np.float64)
    if name.endswith(".npy"):
        np.save(name, values)
    elif name.endswith(".h5"):
        with h5py.File(name, "w") as file:
            file["x"] = values
    else:
        Path(name).write_text("x\n" + "1234567\n" * ROWS)


def truncate(name):
    os.truncate(name, 16384)


def rewrite(name):
    with open(name, "r+b") as file:
        file.seek(-16, os.SEEK_END)
        file.write(b"7654321\n" * 2)


def replace(name):
    Path("other").write_text("x\n1\n")
    os.rename("other", name)


def is_reading(process, name):
    """Whether it has mapped the file or read much."""
    with suppress(OSError):
        counts = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
        return int(counts["rchar"]) > 2_000_000 or name in Path(f"/proc/{process.pid}/maps").read_text()
    return False


def run_and_change(everypair, job, change):
    """Holds the run still while its input changes."""
    save(job[1])
    with everypair.running(*job, "-o", "out.npy") as process:
        if wait_until(lambda: is_reading(process, job[1]), process):
            process.send_signal(signal.SIGSTOP)
            change(job[1])
            process.send_signal(signal.SIGCONT)
        return process.wait(timeout=120), process.stderr.read()


def clean_result(everypair, job):
    save(job[1])
    everypair(*job, "-o", "clean.npy")
    return content("clean.npy")


@pytest.mark.parametrize("change", [truncate, rewrite])
@pytest.mark.parametrize(("command", "ending"), [("top", "npy"), ("top", "h5"), ("top", "csv"), ("eval", "npy")])
def test_a_change_is_an_error(everypair, command, ending, change):
    job = (command, f"table.{ending}", *JOBS[command], "--threads", 1)
    clean = clean_result(everypair, job)
    for _ in range(20):
        status, messages = run_and_change(everypair, job, change)
        if status != 0:
            break
        # The run had read all before it was held.
        assert content("out.npy") == clean
        os.remove("out.npy")
    assert status == 1 and f"{job[1]} changed while it was read" in messages, messages
    assert not list(Path().glob("out.npy*"))


def test_an_input_that_is_replaced_by_a_rename_is_read_to_its_end(everypair):
    job = ("top", "table.npy", *JOBS["top"], "--threads", 1)
    clean = clean_result(everypair, job)
    status, messages = run_and_change(everypair, job, replace)
    assert status == 0, messages
    assert content("out.npy") == clean


def test_a_file_on_standard_input_is_watched_too(everypair):
    save("table.csv")
    command = everypair.command("top", "-", *JOBS["top"], "--threads", 1)
    for _ in range(20):
        with open("table.csv") as table, subprocess.Popen(command, stdin=table, stderr=subprocess.PIPE) as process:
            if wait_until(lambda: os.lseek(table.fileno(), 0, os.SEEK_CUR) > 0, process):  # noqa: B023
                rewrite("table.csv")
            if process.wait(timeout=120) != 0:
                assert b"changed while it was read" in process.stderr.read()
                return
    pytest.fail("no run noticed the change")
