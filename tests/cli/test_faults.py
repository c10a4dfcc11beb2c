"""Whatever stops a run, the same command ends with the bytes of an unbroken one."""

import functools
import os
import random
import resource
import shlex
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from long_jobs import AT_ONCE, CONSTANTLY, JOBS, assert_finished, assert_refused, only, resume, stamp
from program import COMPILE, content, has_bytes, runs_a_compiler, wait_until, write

every_job = pytest.mark.parametrize("job", JOBS, indirect=True)


def kill_at(moment, job, process, chance):
    before = stamp()
    if moment != "starting":
        wait_until(lambda: stamp() != before, process)
    if moment == "saving":
        wait_until(lambda: has_bytes("saved.partial-*"), process)
    elif moment == "ending":
        wait_until(lambda: has_bytes(f"{job.output}.partial-*") or os.path.exists(job.output), process)
    else:
        time.sleep(chance.uniform(0, 0.04))
    process.kill()


@every_job
def test_sigkill_at_twenty_moments(everypair, job):
    chance = random.Random(20)
    moments = chance.sample(["starting"] * 4 + ["saving"] * 6 + ["anywhere"] * 10, k=20)
    killed_while_saving = 0
    for _ in range(200):
        moment = moments[-1] if moments else "ending"
        with everypair.running(*job.resumable, *CONSTANTLY) as process:
            kill_at(moment, job, process, chance)
            assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        killed_while_saving += has_bytes("saved.partial-*")
        if os.path.exists(job.output):
            assert content(job.output) == job.answer
        if moment == "ending":
            break
        if process.returncode == 0:
            assert_finished(job)
            os.remove(job.output)
        else:
            moments.pop()
    assert not moments
    assert killed_while_saving > 0
    everypair(*job.resumable)
    assert_finished(job)


@only("sum", "knn", "matrix")
def test_one_rank_killed(everypair, job):
    with everypair.running(*job.resumable, *CONSTANTLY, ranks=2) as launcher:
        assert wait_until(stamp, launcher)
        ranks = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        assert len(ranks) == 2
        os.kill(int(ranks[1]), signal.SIGKILL)
        assert launcher.wait(timeout=120) not in (0, 75)
    assert not os.path.exists(job.output)
    resume(everypair, job)


@every_job
def test_time_limit_and_other_rank_counts(everypair, job):
    for ranks in (None, 3):
        outcome = everypair(*job.resumable, *AT_ONCE, ranks=ranks, status=75)
        assert outcome.err.count("the same command resumes from saved") == 1
        assert not os.path.exists(job.output)
    resume(everypair, job, ranks=2)


@pytest.mark.parametrize(
    ("job", "name"),
    [("sum", "SIGUSR1"), ("knn", "SIGUSR1"), ("matrix", "SIGUSR1"), ("within", "SIGTERM")],
    indirect=["job"],
)
def test_a_signal_to_stop(everypair, job, name):
    with everypair.running(*job.resumable, *CONSTANTLY) as process:
        assert wait_until(stamp, process)
        process.send_signal(signal.Signals[name])
        assert process.wait(timeout=120) == 75
    assert "checkpoint" in everypair("info", "saved").out
    resume(everypair, job)


@pytest.mark.parametrize("reason", ["signal", "time"])
def test_a_stop_while_reading_waits_for_the_first_batch(everypair, reason):
    codes = everypair("generate", "bits", "-n", 30_000).out
    job = ("histogram", "pipe", "-o", "out.tsv", "--checkpoint", "saved", "--threads", 1, "--checkpoint-every", 0)
    os.mkfifo("pipe")
    with everypair.running(*job, *(("--time-limit", "0.2s") if reason == "time" else ())) as process:
        with open("pipe", "w") as pipe:
            process.send_signal(signal.SIGUSR1) if reason == "signal" else time.sleep(0.2)
            pipe.write(codes)
        if process.wait(timeout=120) == 0 and "Cuda" in everypair("info").out:
            pytest.skip("this hardware does the whole job in one batch")
        assert process.returncode == 75
    os.remove("pipe")
    write("pipe", codes)
    assert "resuming" in everypair(*job).err
    assert Path("out.tsv").read_text() == everypair("histogram", "pipe").out


@pytest.mark.parametrize("ranks", [None, 2])
def test_sigterm_while_reading_a_pipe_trusts_none_of_it(everypair, ranks):
    os.mkfifo("pipe")
    with everypair.running("histogram", "pipe", "-o", "out.tsv", "--checkpoint", "saved", ranks=ranks) as process:
        with open("pipe", "w") as pipe:
            pipe.write("0011\n0101\n")
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
            for pid in children.read_text().split() if ranks else [process.pid]:
                os.kill(int(pid), signal.SIGTERM)
        assert process.wait(timeout=120) == 75
    assert os.listdir() == ["pipe"]


@runs_a_compiler
@pytest.mark.parametrize(("stop", "env"), [("3", COMPILE), ("1e12", {})])
def test_sigterm_that_also_ends_the_compiler_is_a_stop(everypair, stop, env):
    Path(write("compiler", f"#!/bin/sh\ntouch '{Path.cwd()}/started'\nexec sleep 100\n")).chmod(0o700)
    job = ("top", "--grid", f"x=0:{stop}", "--score", "x*x", "-k", 1, "-o", "out.tsv", "--checkpoint", "saved")
    slow = {"EVERYPAIR_CXX": "./compiler", "EVERYPAIR_CACHE": str(Path.cwd() / "cache")}
    with everypair.running(*job, env=slow | env) as process:
        assert wait_until(Path("started").exists, process)
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(timeout=60) == 75
    assert not os.path.exists("out.tsv")


@only("sum")
def test_the_end_of_a_slurm_job_is_a_time_limit(everypair, job):
    everypair(*job.resumable, env={"SLURM_JOB_END_TIME": str(int(time.time()))}, status=75)
    resume(everypair, job)


@only("knn", "matrix")
def test_a_part_resumes(everypair, job):
    part = (*job.arguments, "--checkpoint", "saved", "--part")
    everypair(*part, "0/2", "-o", "0.h5", *AT_ONCE, status=75)
    assert "--part" in everypair.refuses(*part, "1/2", "-o", "1.h5")
    assert "resuming" in everypair(*part, "0/2", "-o", "0.h5", ranks=2).err
    everypair(*part, "1/2", "-o", "1.h5")
    everypair("merge", "0.h5", "1.h5", "-o", job.output)
    assert content(job.output) == job.answer
    assert sorted(os.listdir()) == ["0.h5", "1.h5", job.output]


@every_job
def test_writes_begin_to_fail(everypair, job):
    write(job.output, "earlier")
    with everypair.running(*job.resumable, *CONSTANTLY) as process:
        assert wait_until(stamp, process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        assert process.wait(timeout=120) == 1
        assert process.stderr.read().count("everypair: error: cannot write") == 1
    assert Path(job.output).read_text() == "earlier"
    resume(everypair, job)


@every_job
def test_a_full_disk(everypair, job):
    own_mounts = ["unshare", "--map-root-user", "--mount", "bash", "-ec"]
    os.mkdir("disk")
    if subprocess.run([*own_mounts, "mount -t tmpfs tmpfs disk"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a small file system")
    alone = shlex.join(everypair.command(*job.resumable))
    together = shlex.join(everypair.command(*job.resumable, ranks=2))
    script = f"""
        mount -t tmpfs -o size=16g tmpfs disk
        cd disk
        {alone} {shlex.join(AT_ONCE)} || echo $?
        mount -o remount,size=$(df --output=used . | tail -1 | tr -d ' ')k .
        {together} {shlex.join(CONSTANTLY)} || echo $?
        test ! -e {job.output}
        mount -o remount,size=16g .
        {alone}
        cp -r * ..
    """
    done = subprocess.run(
        [*own_mounts, script], env=everypair.environment(), capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stdout.split()) == (0, ["75", "1"]), done.stderr
    assert done.stderr.count("everypair: error: cannot ") == 1
    assert "resuming" in done.stderr.split("everypair: error: ")[1]
    os.rmdir("disk")
    assert_finished(job)


def change_byte(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0x10
    path.write_bytes(data)


def damage_values(path):
    with h5py.File(path) as file:
        place = max(file["state"].values(), key=lambda dataset: dataset.nbytes).id.get_offset()
    change_byte(path, place)


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def make_newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2


@only("sum", "knn", "matrix")
def test_a_bad_checkpoint_is_refused_and_left(everypair, job):
    everypair(*job.resumable, *AT_ONCE, status=75)
    saved = Path("saved")
    sound = saved.read_bytes()
    for harm, words in [
        (damage_values, "damaged"),
        (lambda path: change_byte(path, 60), "damaged"),
        (truncate, "truncated"),
        (make_newer, "newer everypair"),
        (lambda path: path.write_text("my notes"), "not a checkpoint"),
        (lambda path: h5py.File(path, "w").close(), "not a checkpoint"),
    ]:
        harm(saved)
        assert_refused(everypair, job.resumable, "saved", words, ranks=2 if harm is truncate else None)
        saved.write_bytes(sound)

    everypair("generate", Path(job.arguments[1]).stem, "-n", 100, "-o", "other.npy")
    assert_refused(everypair, job.with_input("other.npy"), "saved", "another job")
    os.remove("other.npy")
    resume(everypair, job)


@only("knn")
def test_a_checkpoint_of_other_options_is_refused(everypair, job):
    everypair(*job.resumable, *AT_ONCE, status=75)
    assert_refused(everypair, (*job.resumable, "--max-distance", "50"), "saved", "another job")
    assert_refused(everypair, ("closest", *job.resumable[1:]), "saved", "`knn`, not `closest`")


def damage_records(path):
    with h5py.File("saved") as file:
        offset, size, _ = file["state/sweep:sink:written"][-3:]
    change_byte(path, offset + size - 1)


@pytest.mark.parametrize(
    ("job", "pattern", "harms"),
    [
        ("matrix", "out.h5.resumable-*", {damage_records: "damaged", truncate: "truncated", Path.unlink: "missing"}),
        (
            "within",
            "saved.files/*",
            {functools.partial(change_byte, place=9): "damaged", truncate: "truncated", Path.unlink: "missing"},
        ),
    ],
    indirect=["job"],
)
def test_bad_side_files_are_refused(everypair, job, pattern, harms):
    everypair(*job.resumable, *AT_ONCE, status=75)
    (path,) = Path().glob(pattern)
    for harm, word in harms.items():
        harm(path)
        assert_refused(everypair, job.resumable, path.name, word)
    os.remove("saved")
    everypair(*job.resumable)
    assert_finished(job)


@pytest.mark.parametrize("ending", ["h5", "npy"])
def test_damage_to_what_any_rank_wrote_in_any_run_is_found(everypair, ending):
    job = ("matrix", "codes.npy", "--long", "--queries", "queries.npy", "-o", f"out.{ending}", "--checkpoint", "saved")
    everypair("generate", "bits", "-n", 300, "-o", "codes.npy")
    queries = 200_000 if "Cuda" in everypair("info").out else 20_000  # more than the first batches take
    everypair("generate", "bits", "-n", queries, "-o", "queries.npy")
    for ranks in (2, None):
        everypair(*job, *AT_ONCE, "--threads", 1, ranks=ranks, status=75)
    (path,) = Path().glob("out.*.resumable-*")
    with h5py.File("saved") as file:
        ranges = file["state/sweep:sink:written"][:].reshape(-1, 3)
    record_bytes = 8 + 8 + 1
    assert ranges[:, 1].sum() == pytest.approx(share_saved() * 300 * queries * record_bytes, rel=0.001)
    for offset, _, _ in ranges[[0, len(ranges) // 2, -1]]:
        change_byte(path, offset)
        assert_refused(everypair, job, path.name, "damaged", ranks=2)
        change_byte(path, offset)
    assert "resuming" in everypair(*job).err


def share_saved():
    with h5py.File("saved") as file:
        return file["state/sweep:share"][0]


@only("matrix", "within")
def test_a_stream_resumes_only_in_the_form_that_it_began_in(everypair, job):
    everypair(*job.resumable, *AT_ONCE, status=75)
    assert_refused(everypair, (*job.arguments, "-o", "out.tsv", "--checkpoint", "saved"), "saved", "output format")


@only("matrix", "within")
def test_killed_runs_without_a_checkpoint_do_not_pile_up(everypair, job):
    for _ in range(2):
        earlier = set(os.listdir())
        with everypair.running(*job.arguments, "-o", job.output) as process:
            wait_until(lambda: any(map(has_bytes, set(os.listdir()) - earlier)), process)  # noqa: B023
        assert len(set(os.listdir()) - {job.output}) <= 1
    everypair(*job.arguments, "-o", job.output)
    assert_finished(job)


@only("matrix")
def test_an_interrupt_leaves_nothing(everypair, job):
    with everypair.running(*job.arguments, "-o", "out.tsv") as process:
        assert wait_until(lambda: has_bytes("out.tsv.partial-*"), process)
        process.terminate()
        assert process.wait(timeout=120) == -signal.SIGTERM
    assert not os.listdir()
