"""Jobs under a limit on the address space, as `ulimit -v` sets it."""

import resource
import subprocess

import numpy as np
import pytest


def test_counters_of_threads_that_do_not_fit_give_one_message(everypair):
    if "OpenMP" not in everypair("info").out:
        pytest.skip("only a CPU's threads have counters of their own")
    np.save("rows.npy", np.random.default_rng(1).integers(256, size=(5000, 16), dtype=np.uint8))
    limit = 1_250_000 * 1024
    done = subprocess.run(
        everypair.command("histogram", "rows.npy", "--metric", "tanimoto", "--bins", 30_000_000, "--threads", 4),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and done.stdout == ""
    assert done.stderr.count("everypair: error: ") == 1 and "of memory" in done.stderr
