"""Seeded kills of every command lose nothing. Opt in with EVERYPAIR_TEST_KILLS=1000, or another number of them."""

import os
import random
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from long_jobs import CONSTANTLY, stamp
from program import content, wait_until

KILLS = int(os.environ.get("EVERYPAIR_TEST_KILLS", "0"))

pytestmark = pytest.mark.skipif(KILLS == 0, reason="set EVERYPAIR_TEST_KILLS=1000")

JOBS = {
    "sum points.npy --pair gravity --forces": "out.h5",
    "eval points.npy --formula sin(x)*y --grad all": "out.tsv",
    "top --grid x=0:3e7 --score sin(x) -k 9": "out.tsv",
    "knn bits.npy -k 5": "out.h5",
    "knn wide.npy -k 5 --memory 64M": "out.npy",
    "knn points.npy -k 30": "out.npy",
    "within bits.npy --max-distance 43": "out.csv",
    "within bits.npy --max-distance 50 --count": "out.tsv",
    "closest bits.npy -k 50": "out.tsv",
    "histogram bits.npy": "out.tsv",
    "clusters bits.npy --max-distance 40": "out.npy",
    "clusters bits.npy --max-distance 42 --method butina": "out.npy",
    "clusters bits.npy --max-distance 42 --method dbscan --min-samples 4": "out.npy",
    "clusters bits.npy --max-distance 42 --method leader": "out.npy",
    "pick bits.npy -k 2000": "out.tsv",
    "tree few.npy": "out.tsv",
    "matrix few.npy": "out.h5",
}


def kill_one(process, ranks, chance):
    if not ranks:
        return process.kill()
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(children.read_text, process)
    with suppress(OSError, IndexError):
        return os.kill(int(chance.choice(children.read_text().split())), signal.SIGKILL)


@pytest.mark.parametrize(("job", "output"), JOBS.items())
def test_kills_lose_nothing(everypair, job, output):
    os.mkdir("in")
    everypair("generate", "points", "-n", 15_000, "-o", "in/points.npy")
    everypair("generate", "bits", "-n", 35_000, "-o", "in/bits.npy")
    everypair("generate", "bits", "-n", 7000, "-o", "in/few.npy")
    np.save("in/wide.npy", np.random.default_rng(2).standard_normal((3500, 2048), np.float32))
    words = [f"in/{word}" if word.endswith(".npy") else word for word in [*job.split(), "--threads", "1"]]
    start = time.monotonic()
    assert ("panels" in everypair(*words, "-o", output).err) == ("--memory" in job)
    seconds = time.monotonic() - start
    answer = content(output)
    os.remove(output)

    resumable = [*words, "-o", output, "--checkpoint", "saved"]
    chance = random.Random(job)
    kills = 0
    while kills < KILLS / len(JOBS):
        ranks = chance.choice([None] * 6 + [2, 3])
        before = stamp()
        with everypair.running(*resumable, *CONSTANTLY, ranks=ranks) as process:
            if ranks or chance.random() < 0.8:
                wait_until(lambda: stamp() != before, process)  # noqa: B023
            time.sleep(seconds * chance.random() ** 3)
            kill_one(process, ranks, chance)
            status = process.wait(timeout=120)
            assert status in (0, -signal.SIGKILL, 128 + signal.SIGKILL), process.stderr.read()
        kills += status != 0
        if os.path.exists(output):
            assert content(output) == answer
            if not os.path.exists("saved"):  # else it may hold that checkpoint's work
                os.remove(output)
        assert status != 0 or os.listdir() == ["in"]
    everypair(*resumable)
    assert content(output) == answer and sorted(os.listdir()) == ["in", output]
