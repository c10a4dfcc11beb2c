"""One run to a checkpoint, whatever locks the file system and HDF5 offer."""

import os
import signal
import time
from pathlib import Path

import pytest
from long_jobs import AT_ONCE, CONSTANTLY, assert_finished, only, resume, stamp
from program import content, wait_until


@only("sum", "matrix")
@pytest.mark.parametrize("setting", ["TRUE", "BEST_EFFORT"])
def test_hdf5s_own_locking_does_no_harm(everypair, job, setting):
    locking = {"HDF5_USE_FILE_LOCKING": setting}
    everypair(*job.resumable, *AT_ONCE, env=locking, status=75)
    resume(everypair, job, env=locking, ranks=2)


@only("knn", "matrix")
def test_a_second_run_on_a_checkpoint_is_refused(everypair, job):
    with everypair.running(*job.resumable, *CONSTANTLY) as first:
        assert wait_until(stamp, first)
        first.send_signal(signal.SIGSTOP)
        for ranks in (None, 2):
            assert "another run is using the checkpoint saved" in everypair.refuses(*job.resumable, ranks=ranks)
        os.symlink("saved", "link")
        assert "another run is using the checkpoint link" in everypair.refuses(*job.resumable[:-1], "link")
        os.remove("link")
        first.send_signal(signal.SIGCONT)
        assert first.wait(timeout=120) == 0
    assert_finished(job)


def test_without_locks_a_living_run_keeps_its_checkpoint_and_a_dead_one_does_not(everypair, no_locks):
    job = (
        "top",
        "--grid",
        "x=0:1e15",
        "--score",
        "x",
        "-k",
        1,
        "--threads",
        1,
        "-o",
        "out.tsv",
        "--checkpoint",
        "saved",
    )
    with everypair.running(*job, *CONSTANTLY, env=no_locks) as first:
        assert wait_until(stamp, first)
        assert "another run is using the checkpoint saved" in everypair.refuses(*job, env=no_locks)
        assert first.poll() is None
    assert "resuming" in everypair(*job, *AT_ONCE, env=no_locks, status=75).err


@only("matrix", "within")
def test_without_locks_ranks_stop_and_resume(everypair, job, no_locks):
    everypair(*job.resumable, *AT_ONCE, env=no_locks, ranks=2, status=75)
    resume(everypair, job, env=no_locks, ranks=3)


@only("knn")
def test_without_locks_only_an_old_partial_file_is_removed(everypair, job, no_locks):
    recent, old = (Path(f"{job.output}.partial-{digit * 16}") for digit in "ab")
    for path, hours in ((recent, 3), (old, 25)):
        path.touch()
        os.utime(path, (time.time() - 3600 * hours,) * 2)
    everypair(*job.arguments, "-o", job.output, env=no_locks)
    assert content(job.output) == job.answer
    assert (recent.exists(), old.exists()) == (True, False)
