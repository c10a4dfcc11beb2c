"""Searches that skip tiles or sweep again, stopped and resumed on changing ranks."""

import itertools
import json
import re

import numpy
import pytest
from long_jobs import AT_ONCE
from program import content

LIMIT = ("rows.npy", "--metric", "tanimoto", "--min-similarity", 0.9)


@pytest.fixture(autouse=True)
def rows(everypair):
    """Families of rows, of many weights."""
    random = numpy.random.default_rng(1)
    parents = random.random((1500, 256)) < random.uniform(0.05, 0.6, (1500, 1))
    bits = parents[random.integers(1500, size=9000)] ^ (random.random((9000, 256)) < 0.008)
    numpy.save("rows.npy", numpy.packbits(bits, axis=1))


def in_parts(everypair, *job):
    """Parts visit every tile."""
    for part in range(2):
        everypair(*job, "--part", f"{part}/2", "-o", f"part-{part}.h5", "--portable")
    everypair("merge", "part-0.h5", "part-1.h5", "-o", "parts.tsv")
    return content("parts.tsv")


@pytest.mark.parametrize("job", [("within", *LIMIT, "--count"), ("clusters", *LIMIT, "--method", "butina")])
def test_a_job_that_is_stopped_after_each_batch_gives_the_answer_of_every_tile(everypair, job):
    resumable = (*job, "-o", "out.tsv", "--checkpoint", "saved", "--report", "report.json")
    shares = []
    for turn in itertools.count():
        outcome = everypair(*resumable, *AT_ONCE, ranks=2 + turn % 2, status=(0, 75))
        if not (stop := re.search(r"stopped at ([\d.]+)%", outcome.err)):
            break
        shares.append(float(stop[1]))
    assert content("out.tsv") == in_parts(everypair, *job)
    with open("report.json") as file:
        report = json.load(file)
    if "cuda" not in report["backend"].lower():
        assert "by weight" in report["kernel"]
        assert report["pairs_evaluated"] < report["pairs"]
        assert shares
    assert (0 in shares) == ("butina" in job), "a second sweep starts from a checkpoint"
