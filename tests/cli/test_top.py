"""`everypair top` against a stable sort."""

import itertools
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import content, write


def numbers(*values):
    return write("x.txt", "".join(f"{value}\n" for value in values))


def best_rows(scores, k):
    return np.argsort(-scores, kind="stable")[:k]


def test_ties_go_to_the_lower_row(everypair):
    outcome = everypair("top", numbers(3, 2, 3, 2, 1, 1), "--score", "x", "-k", 3)
    assert outcome.header == ["i", "score", "x"]
    assert outcome.rows == [["0", "3", "3"], ["2", "3", "3"], ["1", "2", "2"]]


def test_nan_is_dropped_and_counted(everypair):
    outcome = everypair("top", numbers(1, "NaN", 2, "NaN"), "--score", "x", "-k", 3, "--quiet")
    assert outcome.column("i", int) == [2, 0]
    assert "2 NaN" in outcome.err


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("-k 1 --keep-better-than 0.7", [0, 1]),
        ("-k 9 --threshold 0.7", [0, 1, 2]),
        ("-k 9 --threshold 1", []),
        ("-k 1 --smallest --keep-better-than 0.85", [3, 2, 1]),
        ("-k 9 --smallest --threshold 0.8", [3, 2, 1]),
        ("-k 1e15", [0, 1, 2, 3]),
    ],
)
def test_limits(everypair, options, rows, precision):
    table = numbers(0.9, 0.8, 0.7, 0.1)
    assert everypair("top", table, "--score", "x", *options.split(), "--precision", precision).column("i", int) == rows


def test_zeros_tie_and_keep_their_signs(everypair):
    outcome = everypair("top", numbers("-inf", "-0.0", 0, "-0.0", "inf"), "--score", "x", "-k", 5)
    assert outcome.column("i", int) == [4, 1, 2, 3, 0]
    assert list(np.signbit(outcome.column("score"))) == [False, True, False, True, True]


def test_the_other_columns_follow_and_need_no_compiler(everypair, tmp_path):
    write("t.csv", "name,kind,p value,score\nfirst,cat,0.5,7\nsecond,dog,0.01,8\nthird,eel,0.2,9\n")
    arguments = ["top", "t.csv", "--score", "p value", "--smallest", "-k", 2, "--id", "name"]
    outcome = everypair(*arguments, env={"EVERYPAIR_CACHE": str(tmp_path / "cache")})
    assert outcome.header == ["i", "score", "kind", "p value"]
    assert outcome.rows == [["second", "0.01", "dog", "0.01"], ["third", "0.2", "eel", "0.2"]]
    assert not (tmp_path / "cache").exists()
    assert everypair(*arguments, "--indices").rows[0] == ["1", "0.01", "second", "dog", "0.01"]


def test_a_grid_is_its_table(everypair):
    points = np.array(list(itertools.product(range(9, -20, -2), -1 + 0.1 * np.arange(21), range(30))))
    np.save("points.npy", points)
    options = ["--score", "x*y - a*z", "--set", "a=0.5", "-k", 700]
    outcome = everypair("top", "--grid", "x=9:-20:-2", "--grid", "y=-1:1.05:0.1", "--grid", "z=0:30", *options)
    assert outcome.out == everypair("top", "points.npy", *options).out
    rows = outcome.column("i", int)
    scores = points[:, 0] * points[:, 1] - 0.5 * points[:, 2]
    np.testing.assert_allclose(outcome.column("score"), scores[best_rows(scores, 700)], atol=1e-13)
    np.testing.assert_allclose(outcome.column("score"), scores[rows], atol=1e-13)
    assert outcome.column("y") == list(points[rows, 1])


@pytest.mark.parametrize(("text", "count"), [("0:1:0.1", 10), ("1:1.3:0.1", 3), ("0:2.1:0.7", 3), ("0:1e3:7", 143)])
def test_a_range_leaves_out_its_stop(everypair, text, count):
    assert len(everypair("top", "--grid", f"x={text}", "--score", "x", "-k", 1000).rows) == count


def test_a_range_far_from_zero_does_not_drift(everypair):
    outcome = everypair("top", "--grid", "t=1700000000:1700000100:0.001", "--score", "t", "-k", 1)
    assert outcome.column("i", int) == [99_999]
    assert outcome.column("t") == pytest.approx([1700000099.999], rel=0, abs=1e-6)


def test_large_integers_are_shown_exactly(everypair):
    outcome = everypair("top", "--grid", f"x={2**60 + 1}:{2**60 + 3}", "--score", "x", "-k", 2)
    assert outcome.column("x", int) == [2**60 + 1, 2**60 + 2]
    assert "rounded" in outcome.err


def test_a_grid_past_32_bits_resumes_from_a_checkpoint(everypair):
    command = ["top", "--grid", "x=0:1e6", "--grid", "y=0:4400", "--score", "x", "--precision", "single", "-k", 2]
    command += ["-o", "best.tsv", "--checkpoint", "saved"]
    # A quick machine finishes before it first looks at the clock.
    first = subprocess.run(
        everypair.command(*command, "--time-limit", "1s"), env=everypair.environment(), capture_output=True, check=False
    )
    assert first.returncode in (0, 75), first.stderr
    if first.returncode == 75:
        assert "resuming" in everypair(*command).err
    row = 999_999 * 4400
    assert Path("best.tsv").read_text().splitlines()[1:] == [f"{row + y}\t999999\t999999\t{y}" for y in (0, 1)]


def test_same_bytes_on_any_threads_ranks_and_parts(everypair):
    table = np.random.default_rng(1).integers(0, 2000, (200_000, 2)).astype(float)
    np.save("t.npy", table)
    command = ["top", "t.npy", "--score", "y", "-k", 1000]
    everypair(*command, "--threads", 1, "-o", "one.h5")
    with h5py.File("one.h5") as result:
        assert np.array_equal(result["i"], best_rows(table[:, 1], 1000))
        assert np.array_equal(result["x"], table[result["i"][:], 0])
    everypair(*command, "--threads", 7, "-o", "threads.h5")
    everypair(*command, "--threads", 1, "-o", "ranks.h5", ranks=3)
    for part in range(3):
        everypair(*command, "--part", f"{part}/3", "-o", f"part{part}.h5")
    everypair("merge", "part2.h5", "part0.h5", "part1.h5", "-o", "parts.h5")
    assert content("one.h5") == content("threads.h5") == content("ranks.h5") == content("parts.h5")


def test_the_best_k_begin_the_best_k_plus_one(everypair):
    np.save("t.npy", np.random.default_rng(2).integers(0, 50, 40_000))
    shorter, longer = (everypair("top", "t.npy", "--score", "x", "-k", k).rows for k in (900, 901))
    assert shorter == longer[:900]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--grid x=0:5 -k 0", "-k"),
        ("--grid x=0:5", "-k"),
        ("--grid x=5:5 -k 1", "empty"),
        ("--grid x=5:0 -k 1", "reversed"),
        ("--grid x=0:5:-0.5 -k 1", "reversed"),
        ("--grid x=0:5:0 -k 1", "step of 0"),
        ("--grid x=0:inf -k 1", "finite"),
        ("--grid x=0:1e19 -k 1", "2^63"),
        ("--grid x=-9e18:9e18 -k 1", "2^63"),
        ("--grid x=0:4e9 --grid y=0:4e9 -k 1", "2^63"),
        ("--grid x=0:5 --grid x=0:5 -k 1", "twice"),
        ("--grid x=5 -k 1", "START:STOP"),
        ("--grid 0:5 -k 1", "START:STOP"),
        ("--grid x=0:five -k 1", "five"),
        ("--grid x=0:5 -k 1 --set a=1", "--set"),
        ("--grid x=0:5 -k 1 --threshold nan", "--threshold"),
        ("x.txt --grid x=0:5 -k 1", "--grid"),
        ("-k 1", "TABLE"),
    ],
)
def test_refusals(everypair, arguments, cause):
    numbers(1, 2)
    assert cause in everypair.refuses("top", "--score", "x", *arguments.split())


def test_the_most_columns_that_a_table_may_have(everypair):
    values = np.random.default_rng(1).integers(100, size=(20, 65_536))
    values[:, 0] = np.arange(20)
    names = [f"c{k}" for k in range(values.shape[1])]
    np.savetxt("wide.csv", values, fmt="%d", delimiter=",", header=",".join(names), comments="")
    outcome = everypair("top", "wide.csv", "--score", "c0", "-k", 2)
    assert outcome.header[-65_535:] == names[1:]
    assert [[int(cell) for cell in row[-65_535:]] for row in outcome.rows] == values[:-3:-1, 1:].tolist()
