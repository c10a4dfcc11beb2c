"""Integers that floating point cannot hold draw a warning, wherever they are computed with."""

import numpy as np
import pytest
from program import write

KEY = 5853498713190525697
COMMANDS = {
    "sum": ("--pair", "product"),
    "top": ("--score", "x", "-k", 1),
    "eval": ("--formula", "x"),
}


def forms(values):
    np.save("t.npy", np.array(values, dtype=np.int64))
    return [write("t.csv", "x\n" + "".join(f"{value}\n" for value in values)), "t.npy"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("large", [KEY, -(2**53) - 1])
def test_past_double_precision(everypair, command, large):
    # The rows after the first few hundred are parsed in batches.
    for before in (1, 700):
        for name in forms([1] * before + [large, large]):
            warnings = everypair(command, name, *COMMANDS[command], "--quiet").err.splitlines()
            assert len(warnings) == 1
            assert (f"row {before}:" if name == "t.npy" else f"line {before + 2}:") in warnings[0]
            assert f"'{large}' in column 'x' is rounded, as integers past 2^53" in warnings[0]


@pytest.mark.parametrize("job", [("sum", "--pair", "x_i == x_j"), ("top", *COMMANDS["top"])], ids=lambda job: job[0])
def test_past_single_precision(everypair, job):
    for name in forms([1, 2**24 + 1]):
        arguments = (job[0], name, *job[1:], "--quiet")
        assert "--precision double" in everypair(*arguments, "--precision", "single").err
        assert everypair(*arguments).err == ""


def test_a_whole_number_that_is_only_a_weight_draws_none(everypair):
    cities = write("t.csv", "x,m\n0,37732127\n1,8804190\n")
    assert everypair("sum", cities, "--pair", "gravity", "--precision", "single", "--quiet").err == ""


def test_a_setting_past_double_precision(everypair):
    job = ("eval", write("t.csv", "x\n1\n"), "--formula", "x == k", "--quiet", "--set")
    assert f"k={2**53 + 1} is rounded" in everypair(*job, f"k={2**53 + 1}").err
    assert everypair(*job, f"k={2**53}").err == ""


def test_exact_and_round_numbers_draw_none(everypair):
    for name in forms([2**53, 2**62 + 2**20, 1989 * 10**15 + 10**4]):
        assert everypair("top", name, *COMMANDS["top"], "--quiet").err == ""
    write("t.csv", "x\n1.2345678901234567e30\n1989000000000000000000000000000\n")
    assert everypair("top", "t.csv", *COMMANDS["top"], "--quiet").err == ""


def test_a_key_that_is_only_shown_stays_exact(everypair):
    np.save("t.npy", np.array([[1, KEY - 1], [2, KEY]]))
    for name in (write("t.csv", f"x,y\n1,{KEY - 1}\n2,{KEY}\n"), "t.npy"):
        outcome = everypair("top", name, *COMMANDS["top"], "--quiet")
        assert (outcome.column("y", int), outcome.err) == ([KEY], "")


def test_any_rank_warns_of_the_rows_that_it_reads(everypair):
    np.save("t.npy", np.append(np.arange(3_000_000), KEY))
    assert "is rounded" in everypair("top", "t.npy", *COMMANDS["top"], "--smallest", ranks=2).err
