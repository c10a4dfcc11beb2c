"""Launchers that start one task, launchers of another MPI, and ranks on unlike processors."""

import os
import shlex
import shutil
import subprocess

import pytest
from program import BINARY, write

CLOSEST = ("closest", "codes.txt", "-k", "1")
NEAREST = "i\tj\tdistance\n1\t2\t1\n"


@pytest.fixture(autouse=True)
def codes(everypair):
    write("codes.txt", "0000\n0111\n1111\n")


def launch(everypair, *command):
    return subprocess.run(command, env=everypair.environment(), capture_output=True, text=True, timeout=300)


def skip_with_mpich(everypair):
    if "MPICH" in everypair("info").out:
        pytest.skip("needs a build that is not on MPICH")


@pytest.mark.parametrize(("ranks", "jobs"), [(1, 2), (2, 1)])
def test_a_task_runs_several_commands(everypair, ranks, jobs):
    if ranks > 1:
        everypair.skip_without_mpi()
    commands = [
        everypair.command("info", "codes.txt"),
        everypair.command("knn", "--help"),
        *[everypair.command(*CLOSEST)] * jobs,
    ]
    done = launch(everypair, "mpirun", "-n", str(ranks), "bash", "-ec", "; ".join(map(shlex.join, commands)))
    assert done.returncode == 0, done.stderr
    assert done.stdout == everypair("info", "codes.txt").out + everypair("knn", "--help").out + NEAREST * jobs


def test_the_variables_of_another_mpis_launcher_are_refused_but_for_a_part(everypair):
    skip_with_mpich(everypair)
    foreign = {"PMI_RANK": "0", "PMI_SIZE": "2"}
    assert "each would do the whole job" in everypair.refuses(*CLOSEST, env=foreign)
    everypair(*CLOSEST, "--part", "0/1", "-o", "part.h5", env=foreign)
    assert everypair("merge", "part.h5").out == NEAREST


@pytest.mark.skipif(not shutil.which("mpiexec.hydra"), reason="needs MPICH's launcher")
def test_mpichs_launcher_runs_one_task_and_no_more(everypair):
    skip_with_mpich(everypair)
    assert launch(everypair, "mpiexec.hydra", "-n", "1", *everypair.command(*CLOSEST)).stdout == NEAREST
    done = launch(everypair, "mpiexec.hydra", "-n", "2", *everypair.command(*CLOSEST, "-o", "out.tsv"))
    assert done.returncode != 0 and "each would do the whole job" in done.stderr
    assert not os.path.exists("out.tsv")


def test_ranks_that_round_differently_are_refused_unless_the_job_is_exact(everypair):
    if "OpenMP" not in everypair("info").out:
        pytest.skip("needs a build for CPUs")
    # It stands in for another version of SLEEF, or the code that SLEEF picks for another processor.
    symbols = subprocess.run(["nm", "-Du", BINARY], capture_output=True, text=True, check=True).stdout.split()
    stubs = "".join(f"void {name}(void) {{}}\n" for name in symbols if name.startswith("Sleef_erfc"))
    if not stubs:
        pytest.skip("needs a build on a shared SLEEF")
    subprocess.run(["cc", "-shared", "-fPIC", write("other.c", stubs), "-o", "other.so"], check=True)

    def beside_another(*job):
        return (*job, ":", "-n", 1, "env", "LD_PRELOAD=./other.so", *everypair.command(*job))

    job = ("sum", write("points.csv", "x,m\n0,1\n2,1\n"), "--pair", "gravity")
    assert "ranks 0 and 1 round differently" in everypair.refuses(*beside_another(*job), ranks=1)
    assert everypair(*beside_another(*CLOSEST), ranks=1).out == NEAREST
