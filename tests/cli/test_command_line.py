"""What every command shares: usage errors, --config, --report, --dry-run, threads, and the safety of files."""

import json
import os
import platform
import pty
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest
from program import BINARY, write

CODES = "0011\n0111\n1100\n"
KNN = ("knn", "codes.txt", "-k", 1)


@pytest.fixture(autouse=True)
def codes(everypair):
    write("codes.txt", CODES)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "a command is required"),
        (("knm",), "no command 'knm'"),
        (("knn", "codes.txt"), "-k is required"),
        (("knn", "codes.txt", "-k"), "-k needs a value"),
        (("knn", "codes.txt", "-k", "1.5"), "-k needs a whole number"),
        (("knn", "codes.txt", "-k", "-1"), "-k must be at least 1"),
        ((*KNN, "-k", 2), "-k is given more than once"),
        ((*KNN, "--forces"), "knn does not take --forces"),
        ((*KNN, "more.txt"), "knn does not take more.txt"),
        ((*KNN, "--threads", 0), "--threads must be at least 1"),
        ((*KNN, "-o", "out.xlsx"), "out.xlsx"),
        ((*KNN, "-o", "no/such/out.tsv"), "no/such"),
        ((*KNN, "--checkpoint", "c"), "--checkpoint needs -o"),
        ((*KNN, "-o", "o.h5", "--time-limit", "1h"), "--time-limit needs --checkpoint"),
        ((*KNN, "-o", "o.h5", "--checkpoint", "c", "--time-limit", "10:00"), "needs a time such as"),
        ((*KNN, "-o", "o.h5", "--checkpoint", "./o.h5"), "name the same file"),
        ((*KNN, "-o", "o.h5", "--part", "2/2"), "I runs from 0 to 1"),
        ((*KNN, "-o", "o.tsv", "--part", "0/2"), "--part needs -o FILE.h5"),
    ],
)
def test_bad_usage_is_refused(everypair, words, message):
    assert message in everypair.refuses(*words)
    assert os.listdir() == ["codes.txt"]


def test_ranks_speak_once(everypair):
    assert "-k is required" in everypair.refuses("knn", "codes.txt", ranks=3)
    assert everypair("--version", ranks=2).out == everypair("--version").out


def test_an_input_is_never_overwritten(everypair):
    Path("link.tsv").symlink_to("codes.txt")
    assert "overwrite an input" in everypair.refuses(*KNN, "-o", "link.tsv")
    assert "overwrite an input" in everypair.refuses(*KNN, "--report", "./codes.txt")
    assert Path("codes.txt").read_text() == CODES


def test_config_gives_options_and_typed_ones_win(everypair):
    write("job.toml", 'input = "codes.txt"\nquiet = true\nindices = false\n[knn]\nk = 2\nmax_distance = 3\n')
    configured = everypair("knn", "--config", "job.toml", ranks=2)
    assert configured.out == everypair("knn", "codes.txt", "-k", 2, "--max-distance", 3).out
    assert "pairs in" not in configured.err
    assert everypair("knn", "--config", "job.toml", "-k", 1).column("j", int) == [1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k = 1\nforces = true", "line 2: knn has no option 'forces'"),
        ("k = ", "line 1"),
        ("quiet = 1", "true or false"),
    ],
)
def test_a_bad_config_names_its_line(everypair, text, message):
    assert message in everypair.refuses("knn", "codes.txt", "--config", write("job.toml", text))


def test_report(everypair):
    everypair(*KNN, "--report", "r.json", "--threads", 3, ranks=2)
    report = json.loads(Path("r.json").read_text())
    assert (report["pairs"], report["ranks"], report["threads"]) == (3, 2, 3)
    assert report["backend"] in everypair("info").out
    assert report["kernel"]
    assert list(report["seconds"]) == ["read", "compute", "merge", "write", "total"]
    assert all(0 <= seconds <= report["seconds"]["total"] for seconds in report["seconds"].values())


def test_a_report_that_cannot_be_finished_leaves_the_earlier_one(everypair):
    write("r.json", "earlier")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))  # noqa: E731
    command = everypair.command(*KNN, "--report", "r.json")
    done = subprocess.run(command, capture_output=True, text=True, env=everypair.environment(), preexec_fn=limit)
    assert done.returncode == 1 and "cannot write r.json" in done.stderr
    assert Path("r.json").read_text() == "earlier"
    assert sorted(os.listdir()) == ["codes.txt", "r.json"]


@pytest.mark.parametrize(
    ("flags", "variable", "threads"), [((), "5", 5), (("--threads", 2), "5", 2), (("--kokkos-num-threads=4",), "5", 4)]
)
def test_threads(everypair, flags, variable, threads):
    everypair(*KNN, "--report", "r.json", *flags, env={"OMP_NUM_THREADS": variable})
    assert json.loads(Path("r.json").read_text())["threads"] == threads


@pytest.mark.parametrize(("name", "value", "threads"), [("OMP_THREAD_LIMIT", "2", 2), ("OMP_DYNAMIC", "true", 40)])
def test_openmp_settings_that_shrink_a_team(everypair, name, value, threads):
    if "OpenMP" not in everypair("info").out:
        pytest.skip("needs an OpenMP build")
    assert everypair(*KNN, "--report", "r.json", "--threads", 40, env={name: value}).out == everypair(*KNN).out
    assert json.loads(Path("r.json").read_text())["threads"] == threads


def test_unbound_ranks_divide_the_cores(everypair):
    everypair(*KNN, "--report", "r.json", ranks=2, env={"OMP_NUM_THREADS": ""})
    assert json.loads(Path("r.json").read_text())["threads"] == max(len(os.sched_getaffinity(0)) // 2, 1)


def test_a_rank_bound_to_one_core_is_warned(everypair):
    if os.cpu_count() < 2 or "Cuda" in everypair("info").out:
        pytest.skip("needs two cores and a CPU build")
    command = ["mpirun", "-n", "1", "--bind-to", "hwthread", *everypair.command(*KNN)]
    done = subprocess.run(command, capture_output=True, text=True, env=everypair.environment(), check=True)
    assert "--bind-to none" in done.stderr


def test_repeat_writes_the_result_once(everypair):
    assert everypair("matrix", "codes.txt", "--repeat", 3).out == everypair("matrix", "codes.txt").out


def test_dry_run_estimates_and_writes_nothing(everypair):
    everypair("generate", "bits", "-n", 4000, "--bits", 64, "-o", "many.npy")
    out = everypair("matrix", "many.npy", "-o", "m.h5", "--dry-run").out
    assert "pairs: 7998000\n" in out
    assert float(re.search(r"output size: (\S+) MiB", out)[1]) == pytest.approx(7998000 / 2**20, rel=0.2)
    assert "memory per rank: " in out
    assert "estimated time: " in out
    assert sorted(os.listdir()) == ["codes.txt", "many.npy"]


def test_a_job_too_large_for_memory_is_refused_with_its_size(everypair):
    everypair("generate", "bits", "-n", 2_000_000, "--bits", 8, "-o", "many.npy")
    assert re.search(r"needs \S+ TiB of", everypair.refuses("knn", "many.npy", "-k", 1_000_000))


def test_progress_on_a_terminal_shows_rate_and_time_left(everypair):
    everypair("generate", "bits", "-n", 10_000_000, "--bits", 64, "-o", "many.npy")
    screen, terminal = pty.openpty()
    command = everypair.command("histogram", "many.npy", "--threads", 1)
    limit = lambda: resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # noqa: E731
    with subprocess.Popen(command, stderr=terminal, env=everypair.environment(), preexec_fn=limit) as process:
        os.close(terminal)
        shown = b""
        try:
            while b"left" not in shown:
                shown += os.read(screen, 1000)
        finally:
            process.kill()
            os.close(screen)
    assert re.search(rb"\r.*% done, \S+ pairs/s, .* left", shown)


def test_a_build_for_a_newer_processor_says_so(everypair):
    if not shutil.which("qemu-x86_64") or platform.machine() != "x86_64" or "AVX" not in everypair("info").out:
        pytest.skip("needs qemu-x86_64 and an AVX build")
    done = subprocess.run(
        ["qemu-x86_64", "-cpu", "Nehalem", BINARY, "info"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 1
    assert "needs a processor with avx" in done.stderr
