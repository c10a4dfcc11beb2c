"""The cache of compiled formulas, and `compile`."""

import os
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from program import BINARY, COMPILE, is_cuda, runs_a_compiler, write

pytestmark = pytest.mark.usefixtures("always_compiling")

JOB = ("eval", "t.txt", "--formula", "a*x", "--set")
NO_COMPILER = {"EVERYPAIR_CXX": "/missing/c++"}


@pytest.fixture
def always_compiling(monkeypatch):
    for name, value in COMPILE.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def cache(everypair, tmp_path):
    """The environment for an empty cache, in a folder whose name a shell would misread."""
    write("t.txt", "1\n2\n")
    return {"EVERYPAIR_CACHE": str(tmp_path / "my cache; $(touch owned)")}


def entries(cache):
    return sorted(Path(cache["EVERYPAIR_CACHE"]).iterdir())


def test_eight_processes_share_an_empty_cache_and_a_truncated_entry_is_rebuilt(everypair, cache):
    processes = [
        subprocess.Popen(
            everypair.command(*JOB, f"a={a}", "--threads", 1),
            stdout=subprocess.PIPE,
            text=True,
            env=everypair.environment(**cache),
        )
        for a in range(8)
    ]
    for a, process in enumerate(processes):
        assert process.communicate(timeout=600)[0] == f"i\tvalue\n0\t{a}\n1\t{2 * a}\n"
        assert process.returncode == 0
    (entry,) = entries(cache)
    assert stat.S_IMODE(entry.parent.stat().st_mode) == 0o700
    assert not Path("owned").exists()

    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    assert everypair(*JOB, "a=3", env=cache).column("value") == [3, 6]
    assert entry.stat().st_size == size


@runs_a_compiler
def test_compile_spares_later_runs_the_compiler(everypair, cache):
    failed = everypair(*JOB, "a=1", env=cache | NO_COMPILER, status=1, ranks=2)
    assert failed.err.count("everypair compile") == 1
    assert entries(cache) == []

    assert everypair("compile", *JOB, "a=1", "-o", "out.tsv", env=cache).out == ""
    assert not Path("out.tsv").exists()
    assert everypair(*JOB, "a=-5", env=cache | NO_COMPILER, ranks=3).column("value") == [-5, -10]

    # A copy of the program elsewhere finds the same entry.
    Path("bin").mkdir()
    command = [shutil.copy(BINARY, "bin"), *JOB, "a=2", "--quiet"]
    environment = everypair.environment(**cache, **NO_COMPILER)
    assert subprocess.check_output(command, env=environment, text=True).endswith("1\t4\n")

    entries(cache)[0].chmod(0o777)
    everypair(*JOB, "a=1", env=cache | NO_COMPILER, status=1)


def test_a_rank_with_a_cache_of_its_own_compiles_for_itself(everypair):
    write("t.txt", "1\n2\n")
    everypair("compile", *JOB, "a=2")
    alone = everypair.command(*JOB, "a=2")
    command = [*everypair.command(*JOB, "a=2", ranks=1), ":", "-n", "1", "env", "EVERYPAIR_CACHE=node", *alone]
    assert subprocess.check_output(command, env=everypair.environment(), text=True, timeout=600).endswith("1\t4\n")
    assert len(list(Path("node").iterdir())) == 1


def test_a_cache_that_others_can_write_is_refused(everypair, cache):
    folder = Path(cache["EVERYPAIR_CACHE"])
    folder.mkdir()
    folder.chmod(0o777)
    assert "chmod go-w" in everypair.refuses(*JOB, "a=1", env=cache)
    assert everypair("sum", "t.txt", "--pair", "coulomb", env=cache).column("value") == [1, 1]


def test_the_default_is_the_xdg_cache(everypair, cache):
    everypair(
        *JOB,
        "a=1",
        env={"EVERYPAIR_CACHE": "", "XDG_CACHE_HOME": str(Path.cwd()), **NO_COMPILER},
        status=0 if is_cuda() else 1,
    )
    assert Path("everypair").is_dir()


@runs_a_compiler
def test_a_failing_compiler_is_quoted(everypair, cache):
    Path(write("broken", "#!/bin/sh\necho out of memory\nexit 1\n")).chmod(0o700)
    assert "out of memory" in everypair(*JOB, "a=1", env=cache | {"EVERYPAIR_CXX": "./broken"}, status=1).err
    assert entries(cache) == []


@pytest.fixture
def compiling(everypair, cache):
    """Starts a run, and returns it once it is inside a compiler that takes until the file `go` exists."""
    script = f'#!/bin/sh\ncd "{Path.cwd()}"\ntouch started\nuntil [ -e go ]; do sleep 0.05; done\ncd "$OLDPWD"\n'
    Path(write("slow", script + 'cp "$LIBRARY" kernel.so\n')).chmod(0o700)
    processes = []

    def start(*arguments, **more):
        environment = everypair.environment(**cache, EVERYPAIR_CXX="./slow", **more)
        processes.append(subprocess.Popen(everypair.command(*arguments), env=environment, start_new_session=True))
        while not Path("started").exists():
            assert processes[-1].poll() is None
            time.sleep(0.02)
        Path("started").unlink()
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@runs_a_compiler
def test_a_later_run_removes_what_a_killed_compile_left(everypair, cache, compiling):
    compiling("eval", "t.txt", "--formula", "x + 1")
    in_use = entries(cache)
    killed = compiling("eval", "t.txt", "--formula", "x + 2")
    os.killpg(killed.pid, signal.SIGKILL)
    killed.wait()
    assert sum(path.is_dir() for path in entries(cache)) == 2

    # Of runs on other hosts, only the age is known.
    folder = Path(cache["EVERYPAIR_CACHE"])
    recent, old = (folder / f"compiling-0123456789abcdef-{killed.pid}-{end}" for end in ("aaaaaa", "bbbbbb"))
    users_own = folder / "notes.lock"
    for path, hours in ((recent, 3), (old, 25), (users_own, 25)):
        path.mkdir()
        os.utime(path, (time.time() - 3600 * hours,) * 2)

    everypair(*JOB, "a=1", env=cache | NO_COMPILER, status=1)
    assert entries(cache) == sorted([*in_use, recent, users_own])


@runs_a_compiler
def test_without_locks_an_entry_in_use_is_not_replaced(everypair, cache, compiling, no_locks):
    slower = compiling(*JOB, "a=1", LIBRARY=str(Path.cwd() / "built.so"), **no_locks)
    assert everypair(*JOB, "a=2", env=cache | no_locks).column("value") == [2, 4]
    (entry,) = Path(cache["EVERYPAIR_CACHE"]).glob("*.so")
    inode = entry.stat().st_ino
    shutil.copy(entry, "built.so")
    Path("go").touch()
    assert slower.wait(timeout=600) == 0
    assert entries(cache) == [entry]
    assert entry.stat().st_ino == inode


@pytest.mark.skipif(not is_cuda(), reason="only a CUDA build has NVRTC")
def test_cuda_needs_no_compiler_and_no_cache_and_with_a_cache_no_nvrtc(everypair, cache):
    for folder, warns in (("/dev/null/cache", True), ("", False)):
        bare = {"EVERYPAIR_CACHE": folder, "XDG_CACHE_HOME": "", "HOME": "", "PATH": "", **NO_COMPILER}
        outcome = everypair(*JOB, "a=3", env=bare)
        assert outcome.column("value") == [3, 6]
        assert ("for this run alone" in outcome.err) == warns

    traced = cache | {"LD_DEBUG": "files"}
    assert "libnvrtc" in everypair("compile", *JOB, "a=1", env=traced | {"CUDA_VISIBLE_DEVICES": ""}).err
    outcome = everypair(*JOB, "a=2", env=traced)
    assert outcome.column("value") == [2, 4]
    assert "libnvrtc" not in outcome.err
