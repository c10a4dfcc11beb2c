"""--part and merge give the whole run's result, for every command."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import content, write

POINTS = "points.npy"
CODES = "codes.txt"
JOBS = {
    "sum": ("sum", POINTS, "--pair", "gravity", "--forces"),
    "total": ("sum", POINTS, "--pair", "coulomb", "--total"),
    "eval": ("eval", "--grid", "x=-5:200000", "--formula", "sqrt(x)"),
    "top": ("top", POINTS, "--score", "x", "-k", 9),
    "grid": ("top", "--grid", "x=0:3000000", "--score", "sin(x)", "-k", 9),
    "matrix": ("matrix", CODES),
    "tanimoto": ("matrix", "some.txt", "--metric", "tanimoto"),
    "queries": ("matrix", CODES, "--queries", "some.txt", "--long"),
    "knn": ("knn", CODES, "-k", 3, "--max-distance", 2),
    "within": ("within", CODES, "--max-distance", 3),
    "count": ("within", CODES, "--max-distance", 3, "--count"),
    "closest": ("closest", CODES, "-k", 50),
    "histogram": ("histogram", CODES),
    "clusters": ("clusters", CODES, "--max-distance", 2),
    "butina": ("clusters", CODES, "--max-distance", 3, "--method", "butina"),
}


@pytest.fixture(autouse=True)
def inputs(everypair):
    everypair("generate", "points", "-n", 2500, "-o", POINTS)
    codes = [0, *np.random.default_rng(2).integers(0, 1 << 20, 2200)]
    lines = [f"{code:020b} row{row}\n" for row, code in enumerate(codes)]
    write(CODES, "".join(lines))
    write("some.txt", "".join(lines[:40]))


def make_parts(everypair, job, count, prefix="part"):
    names = [f"{prefix}{index}.h5" for index in range(count)]
    for index, name in enumerate(names):
        everypair(*job, "--part", f"{index}/{count}", "-o", name)
    return names


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_merged_parts_are_the_whole_run(everypair, job):
    parts = make_parts(everypair, job, 3)[::-1]
    for ending in ("h5", "npy", "tsv"):
        whole = everypair(*job, "--quiet", "-o", f"whole.{ending}")
        merged = everypair("merge", *parts, "--quiet", "-o", f"merged.{ending}")
        assert content(f"merged.{ending}") == content(f"whole.{ending}")
        assert merged.err == whole.err


@pytest.mark.parametrize("command", [("matrix",), ("knn", "-k", 1)])
def test_more_parts_than_tiles_and_any_ranks(everypair, command):
    job = (*command, write("two.txt", "0011\n0101\n"))
    parts = make_parts(everypair, job, 4)
    alone = content_of_part(parts[0])
    everypair(*job, "--part", "0/4", "-o", parts[0], ranks=3)
    assert content_of_part(parts[0]) == alone
    assert everypair("merge", *parts, ranks=2).out == everypair(*job).out


def content_of_part(path):
    with h5py.File(path) as file:
        return file.attrs["checksum"]


def test_max_pairs_holds_for_the_parts_together(everypair):
    whole = everypair(*JOBS["within"])
    pairs = len(whole.rows)
    parts = make_parts(everypair, (*JOBS["within"], "--max-pairs", pairs - 1), 2)
    assert f"hold {pairs} pairs" in everypair.refuses("merge", *parts)
    assert everypair("merge", *parts, "--max-pairs", pairs).out == whole.out
    everypair(*JOBS["within"], "--max-pairs", pairs, "--part", "0/2", "-o", parts[0])
    assert everypair("merge", *parts).out == whole.out
    assert "within" in everypair.refuses("merge", *make_parts(everypair, JOBS["count"], 1), "--max-pairs", 5)


@pytest.mark.parametrize("name", ["knn", "queries"])
def test_merge_shows_row_numbers_if_asked(everypair, name):
    parts = make_parts(everypair, JOBS[name], 2)
    assert everypair("merge", *parts, "--indices").out == everypair(*JOBS[name], "--indices").out


def test_merge_tells_the_total(everypair):
    (line,) = [line for line in everypair(*JOBS["sum"]).err.splitlines() if "total of" in line]
    assert line in everypair("merge", *make_parts(everypair, JOBS["sum"], 2)).err


def test_ranks_with_different_parts_are_refused(everypair):
    first, second = ((*JOBS["histogram"], "--part", f"{k}/2", "-o", f"{k}.h5") for k in range(2))
    assert "different arguments" in everypair.refuses(*first, ":", "-n", 1, *everypair.command(*second), ranks=1)


def test_parts_that_do_not_belong_are_named(everypair):
    job = JOBS["within"]
    parts = make_parts(everypair, job, 6)
    assert "part 2 of 6 is missing" in everypair.refuses("merge", *parts[:2], *parts[3:])
    assert "parts 0, 2-4 of 6 are missing" in everypair.refuses("merge", parts[1], parts[5])
    shutil.copy(parts[1], "copy.h5")
    assert "part 1 of 6 is repeated: part1.h5 and copy.h5" in everypair.refuses("merge", *parts, "copy.h5")
    for other, cause in [
        ((*job[:-1], 4, "--part", "5/6"), "differs in"),
        ((*job, "--indices", "--part", "5/6"), "labels"),
        ((*job, "--part", "5/7"), "one of 7 parts"),
        ((*JOBS["histogram"], "--part", "5/6"), "`histogram`"),
        (job, "whole result"),
    ]:
        everypair(*other, "-o", "other.h5")
        message = everypair.refuses("merge", *parts[:5], "other.h5")
        assert "other.h5" in message and cause in message
    assert "absent.h5" in everypair.refuses("merge", *parts, "absent.h5")
    assert f"{CODES} is not a part" in everypair.refuses("merge", *parts, CODES)
    assert "overwrite" in everypair.refuses("merge", *parts, "-o", parts[3])


@pytest.mark.parametrize("name", ["sum", "knn", "matrix"])
def test_a_damaged_part_is_refused_and_left(everypair, name):
    parts = make_parts(everypair, JOBS[name], 2)
    path = Path(parts[0])
    sound = path.read_bytes()
    with h5py.File(path) as file:
        datasets = [item for item in (*file.values(), *file["state"].values()) if isinstance(item, h5py.Dataset)]
        place = max(datasets, key=lambda dataset: dataset.nbytes).id.get_offset()
    for harmed in (sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :], sound[:-100]):
        path.write_bytes(harmed)
        assert "part0.h5 is damaged" in everypair.refuses("merge", *parts, "-o", "out.h5")
        assert path.read_bytes() == harmed and not os.path.exists("out.h5")


def test_no_flipped_bit_in_a_parts_structure_crashes_merge_or_changes_its_result(everypair):
    parts = make_parts(everypair, JOBS["histogram"], 2)
    answer = everypair("merge", *parts).out
    sound = Path(parts[0]).read_bytes()
    # A group's links lie in a heap and two trees, whose blocks begin with these signatures.
    blocks = [found.start() for found in re.finditer(rb"FRHP|FHDB|BTHD|BTLF|OHDR", sound)]
    links = [place for place in blocks if sound[place : place + 4] != b"OHDR"]
    chance = random.Random(3)
    refused = 0
    for start in [*links * 12, *chance.sample(blocks, 10)]:
        harmed = bytearray(sound)
        harmed[start + chance.randrange(30)] ^= 1 << chance.randrange(8)
        Path(parts[0]).write_bytes(harmed)
        done = subprocess.run(everypair.command("merge", *parts), capture_output=True, text=True, check=False)
        assert (done.returncode, done.stdout) in [(0, answer), (2, "")]
        assert done.returncode == 0 or parts[0] in done.stderr
        refused += done.returncode == 2
    assert refused > 30
