"""Each rank saves and writes the rows that it owns, and reads its input for itself."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from long_jobs import AT_ONCE, assert_refused, only, resume
from program import content, write

ROWS = 40_000


def report_of(everypair, *words, **options):
    everypair(*words, "--report", "report.json", **options)
    return json.loads(Path("report.json").read_text())


@pytest.mark.parametrize(
    ("job", "output"),
    [
        ("knn rows.txt -k 6 --self", "out.h5"),
        ("knn rows.txt -k 6 --max-distance 8", "out.npy"),
        ("within rows.txt --max-distance 9 --count", "out.csv"),
    ],
)
def test_owners_write_the_bytes_of_one_rank(everypair, job, output):
    codes = np.random.default_rng(5).integers(1 << 40, size=ROWS)
    write("rows.txt", "".join(f"row{n}\t{code:040b}\n" for n, code in enumerate(codes)))
    words = job.split()
    everypair(*words, "-o", f"one-{output}")
    everypair(*words, "-o", output, ranks=3)
    assert content(output) == content(f"one-{output}")


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ("--forces --virial", "out.h5"),
        ("--mirror minus --total", "out.tsv"),
        ("--reduce min --precision single", "out.npy"),
    ],
)
def test_owners_of_sums_give_the_totals_of_one_rank(everypair, options, output):
    everypair("generate", "points", "-n", 6001, "-o", "points.npy")
    words = ["sum", "points.npy", "--pair", "gravity", *options.split()]
    one = everypair(*words, "-o", f"one-{output}")
    three = everypair(*words, "-o", output, ranks=3)
    assert content(output) == content(f"one-{output}")
    assert re.findall("total of .*", three.err) == re.findall("total of .*", one.err)


def test_an_owner_names_the_pair_that_is_not_finite(everypair):
    points = np.random.default_rng(5).random((6000, 3))
    points[5900] = points[4100]
    np.save("points.npy", points)
    words = ["sum", "points.npy", "--pair", "1/r", "-o", "out.npy"]
    assert "the pair of rows 4100 and 5900 is not finite" in everypair.refuses(*words, ranks=3)
    assert "the first in row 4100" in everypair(*words, "--allow-nonfinite", ranks=3).err


def test_the_report_counts_what_a_rank_holds_and_sends(everypair):
    rows = np.random.default_rng(5).integers(256, size=(2000, 4096), dtype=np.uint8)
    np.save("rows.npy", rows)
    np.savez("rows.npz", rows)
    job = ("-k", 1, "--query", "ff" * 4096, "-o", "out.npy")
    alone = report_of(everypair, "knn", "rows.npy", *job)
    assert alone["bytes_sent"] == 0 and rows.nbytes < alone["peak_bytes"]
    assert report_of(everypair, "knn", "rows.npz", *job, ranks=2)["bytes_sent"] > rows.nbytes
    assert report_of(everypair, "knn", "rows.npy", *job, ranks=2)["bytes_sent"] < rows.nbytes / 100


def test_ranks_that_share_no_folder_leave_reading_and_writing_to_the_first(everypair):
    everypair.skip_without_mpi()
    for folder, seed in (("first", 1), ("second", 2)):
        os.mkdir(folder)
        everypair("generate", "bits", "-n", ROWS // 2, "--seed", seed, "-o", f"{folder}/rows.npy")
    everypair("knn", "first/rows.npy", "-k", 5, "-o", "one.npy")
    job = everypair.command(
        "knn", "rows.npy", "-k", 5, "-o", "out.npy", "--checkpoint", "saved", "--checkpoint-every", 0
    )
    ranks = ["mpirun", "--bind-to", "none", "-n", "1", "-wdir", "first", *job, ":", "-n", "1", "-wdir", "second", *job]
    subprocess.run(ranks, env=everypair.environment(), check=True, timeout=600)
    assert content("first/out.npy") == content("one.npy") and os.listdir("second") == ["rows.npy"]


@only("knn", "sum")
def test_a_checkpoint_keeps_the_last_rows_of_each_owner_and_refuses_damaged_ones(everypair, job):
    for ranks in (3, 2):
        everypair(*job.resumable, *AT_ONCE, ranks=ranks, status=75)
    pieces = sorted(Path("saved.files").glob("*.pieces"))
    assert 1 <= len(pieces) <= 2
    sound = pieces[0].read_bytes()
    for damaged in (sound[:-1], sound[:-9] + bytes([sound[-9] ^ 1]) + sound[-8:]):
        pieces[0].write_bytes(damaged)
        assert_refused(everypair, job.resumable, pieces[0].name, "damaged or truncated")
    pieces[0].unlink()
    assert_refused(everypair, job.resumable, pieces[0].name, "missing", ranks=2)
    pieces[0].write_bytes(sound)
    shutil.copy(pieces[0], "saved.files/0123456789abcdef.pieces")  # as a save that was cut short leaves it
    resume(everypair, job)
