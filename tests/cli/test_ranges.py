"""Data whose magnitudes a regrouped formula, or single precision, cannot hold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import COMPILE, DATA, content, write

NO_COMPILER = {"EVERYPAIR_CXX": "/missing/c++", "EVERYPAIR_CACHE": "empty", **COMPILE}
SINGLE = ("--precision", "single")
AS_TYPED = "runs as typed"
LOST_DIGITS = "lose their digits"


def table(name, **columns):
    np.savetxt(name, np.column_stack(list(columns.values())), header=",".join(columns), delimiter=",", comments="")
    return name


@pytest.mark.parametrize(
    ("rows", "arguments", "value"),
    [
        ("x,q\n0,1e-25\n1e-15,1e-25\n", ("(q_i/r)*(q_j/r)", *SINGLE), 1e-20),
        ("x,q\n0,1e-25\n1e-15,1e-25\n", ("(q_i/r)*(q_j/r)", *SINGLE, "--math", "fast"), 1e-20),
        ("x,q\n0,1e-170\n1e-150,1e-170\n", ("(q_i/r)*(q_j/r)",), 1e-40),
        ("x,m\n0,2e30\n1.5e11,6e24\n", ("G*m_i/r*m_j", "--set", "G=6.674e-11", *SINGLE), 5.3392e33),
    ],
)
def test_regrouping_keeps_the_range_of_the_typed_formula(everypair, rows, arguments, value):
    outcome = everypair("sum", write("t.csv", rows), "--pair", *arguments)
    assert_allclose(outcome.column("value"), [value, value], 1e-6 if "single" in arguments else 1e-15)
    assert "warning" not in outcome.err


@pytest.mark.parametrize(
    ("name", "column", "size", "r", "value", "force"),
    [
        ("gravity", "m", 1e5, 1e18, -1e-8, -1e-26),
        ("gravity", "m", 1, 1e-15, -1e15, -1e30),
        ("coulomb", "q", 1, 1e-14, 1e14, 1e28),
        ("yukawa", "q", 1, 1e-14, 1e14, 1e28),
    ],
)
def test_forces_of_builtins_in_any_units_need_no_compiler(everypair, name, column, size, r, value, force):
    path = table("t.csv", x=[0, r], **{column: [size, size]})
    for options in ((), ("--cutoff", 2 * r), ("--mirror", "plus")):
        outcome = everypair("sum", path, "--pair", name, "--forces", *SINGLE, *options, env=NO_COMPILER)
        assert_allclose(outcome.column("value"), [value, value], 1e-6)
        assert_allclose(outcome.column("fx"), [-force, force], 1e-6)


def test_a_builtin_as_typed_serves_every_option(everypair):
    path = table("t.csv", x=[0, 1e-18], sigma=[1e-22, 1e-22], epsilon=[1, 1])
    queries = table("q.csv", x=[-1e-18], sigma=[1e-22], epsilon=[1])
    for options, values in (
        ((), [1, 1]),
        (("--total",), [1]),
        (("--reduce", "max"), [1, 1]),
        (("--mirror", "minus"), [-1, 1]),
        (("--queries", queries), [1 + 1 / 64]),
    ):
        outcome = everypair("sum", path, "--pair", "lennard-jones", *SINGLE, *options, env=NO_COMPILER)
        assert_allclose(outcome.column("value"), -4e-24 * np.array(values), 2e-6)


def cloud(rows=3000):
    """Ordinary charges, but for two that are so close that their force over their distance overflows a float."""
    x, y, z = np.random.default_rng(1).uniform(-1e-9, 1e-9, (3, rows)).astype(np.float32).astype(float)
    x[1234], y[1234], z[1234] = np.float32(x[77] + 1e-14), y[77], z[77]
    return {"x": x, "y": y, "z": z, "q": np.ones(rows)}


def test_one_close_pair_decides_for_every_rank_and_part(everypair):
    columns = cloud()
    job = ("sum", table("t.csv", **columns), "--pair", "coulomb", "--forces", *SINGLE)
    points = np.column_stack([columns[axis] for axis in "xyz"])
    forces = np.array(everypair(*job).rows, float)[:, 2:]
    for row in (0, 77, 1234):
        d = np.delete(points[row] - points, row, axis=0)
        terms = d / np.linalg.norm(d, axis=1)[:, None] ** 3
        assert np.all(np.abs(forces[row] - terms.sum(axis=0)) < 1e-5 * np.abs(terms).sum(axis=0))

    everypair(*job, "-o", "one.h5")
    everypair(*job, "-o", "ranks.h5", ranks=2)
    for part in range(3):
        everypair(*job, "--part", f"{part}/3", "-o", f"part{part}.h5")
    everypair("merge", "part0.h5", "part1.h5", "part2.h5", "-o", "parts.h5")
    assert content("one.h5") == content("ranks.h5") == content("parts.h5")


def test_only_the_pairs_of_the_sum_decide(everypair):
    columns = cloud()
    job = ("sum", table("t.csv", **columns), "--pair", "coulomb", "--forces", *SINGLE)
    close = write("close.txt", "77 1234\n5 6\n")
    assert AS_TYPED not in everypair(*job, "--skip", close).err
    assert AS_TYPED not in everypair(*job, "--drop", write("drop.txt", "77\n")).err
    assert AS_TYPED not in everypair(*job, "--only", write("others.txt", "77 5\n1234 6\n")).err
    assert AS_TYPED in everypair(*job, "--only", close).err
    assert AS_TYPED in everypair(*job, "--cutoff", 1e-11).err
    queries = table("q.csv", **{name: values[1000:1300] for name, values in columns.items()})
    job = ("sum", table("t.csv", **{name: values[:1000] for name, values in columns.items()}), *job[2:])
    assert AS_TYPED in everypair(*job, "--queries", queries).err


def test_a_loss_counts_where_it_reaches_a_result(everypair):
    """The product of the two small charges underflows. That shows in a minimum, and in a sum if they are close."""
    x = np.arange(1.0, 2001)
    q = np.ones(2000)
    q[[700, 1500]] = 1e-25
    job = ("--pair", "(q_i/r)*(q_j/r)", *SINGLE)
    assert AS_TYPED not in everypair("sum", table("t.csv", x=x, q=q), *job).err
    x[[700, 1500]] = 0, 1e-15
    outcome = everypair("sum", table("t.csv", x=x, q=q), *job)
    assert_allclose(outcome.column("value")[700], 1e-20 + 1e-25 * (x[q == 1] ** -2).sum(), 1e-6)
    x[1500] = 1e-10
    outcome = everypair("sum", table("t.csv", x=x, q=np.where(q == 1, 1e10, q)), *job, "--reduce", "min")
    assert_allclose(outcome.column("value")[700], 1e-30, 1e-6)


def test_compile_covers_the_formula_as_typed(everypair):
    job = ("--pair", "(q_i/r)*(q_j/r)*1.5", *SINGLE)
    everypair("compile", "sum", write("t.csv", "x,q\n0,1\n1,1\n"), *job)
    outcome = everypair(
        "sum", write("t.csv", "x,q\n0,1e-25\n1e-15,1e-25\n"), *job, env={"EVERYPAIR_CXX": "/missing", **COMPILE}
    )
    assert_allclose(outcome.column("value"), [1.5e-20, 1.5e-20], 1e-6)


def test_where_single_precision_is_too_narrow_double_is_advised(everypair):
    job = ("sum", write("t.csv", "x,m\n0,2e30\n1.5e11,6e24\n"), "--pair", "gravity")
    assert "--precision double" in everypair.refuses(*job, *SINGLE)
    assert_allclose(everypair(*job).column("value"), [-8e43, -8e43], 1e-15)
    far = everypair("sum", write("t.csv", "x\n0\n1e20\n"), "--pair", "coulomb", *SINGLE)
    assert "overflows single precision" in far.err
    assert "--precision double" in far.err


def test_fast_math_in_eval_and_top(everypair):
    q, r = np.random.default_rng(2).uniform(1, 2, (2, 300_000))
    q[270_001], r[270_001] = 1e-25, 1e-30
    path = table("t.csv", r=r[:1000], q=q[:1000])
    np.save("t.npy", np.column_stack([r, q]))
    fast = ("(q/r)*(q/r)", *SINGLE, "--math", "fast")
    assert AS_TYPED not in everypair("eval", path, "--formula", *fast).err
    job = ("t.npy", "--columns", "r,q")
    for ranks in (None, 2):
        best = everypair("top", *job, "-k", 1, "--score", *fast, ranks=ranks)
        assert best.column("i") == [270_001]
        assert_allclose(best.column("score"), [1e10], 1e-6)
    grid = everypair("eval", "--grid", "q=1e-25:2.5e-25:1e-25", "--grid", "r=1e-15:1.5:1", "--formula", *fast)
    assert_allclose(grid.column("value"), [1e-20, 0, 4e-20, 0], 1e-6)


def test_positions_that_lose_their_digits_draw_a_warning(everypair):
    times = np.array([0, 10, 25])
    job = ("--pair", "gaussian", "--set", "h=10")
    late = table("late.csv", x=1_700_000_000 + times)
    assert LOST_DIGITS in everypair("sum", late, *job, *SINGLE).err
    assert LOST_DIGITS in everypair("sum", late, *job, *SINGLE, "--queries", table("q.csv", x=[1_700_000_000])).err
    assert LOST_DIGITS in everypair("sum", late, "--pair", "(x_i - x_j)^2", *SINGLE).err
    for outcome in (everypair("sum", late, *job), everypair("sum", table("t.csv", x=times), *job, *SINGLE)):
        assert_allclose(outcome.column("value"), [0.650468, 0.931183, 0.368589], 2e-6)
        assert "warning" not in outcome.err

    # Over years, the same rounding spoils a narrow kernel and not a wide one.
    years = table("years.csv", x=np.random.default_rng(3).integers(1_600_000_000, 1_700_000_000, 20_000))
    assert LOST_DIGITS in everypair("sum", years, "--pair", "gaussian", "--set", "h=3000", *SINGLE).err
    assert LOST_DIGITS not in everypair("sum", years, "--pair", "gaussian", "--set", "h=3e6", *SINGLE).err
    assert LOST_DIGITS not in everypair("sum", late, "--pair", "product", *SINGLE).err


@pytest.mark.parametrize(
    "pair",
    ["exp(-(t_i/10 - t_j/10)^2/2)", "exp(-(-t_j + t_i - 5)^2/200)", "t_i > t_j", "exp(-r/1e6 - (t_i - t_j)^2/200)"],
)
def test_time_stamps_draw_one_warning_however_they_are_compared(everypair, pair):
    for start in (1_700_000_000, 1_700_000_000.5):
        path = table("t.csv", x=[0, 1e5, 2e5], t=start + np.array([0, 10, 25]))
        (warning,) = everypair("sum", path, "--pair", pair, *SINGLE, "--quiet").err.splitlines()
        assert LOST_DIGITS in warning and "offset from t" in warning


def test_an_offset_in_the_formula_keeps_the_digits(everypair):
    pair = "exp(-((t_i - 1.7e9) - (t_j - 1.7e9))^2/200)"
    path = table("t.csv", t=1_700_000_000.5 + np.array([0, 10, 25]))
    outcome = everypair("sum", path, "--pair", pair, *SINGLE, "--quiet")
    assert_allclose(outcome.column("value"), [0.650468, 0.931183, 0.368589], 2e-6)
    assert outcome.err == ""


def test_a_cutoff_does_not_hide_an_overflow(everypair):
    job = ("sum", table("t.csv", x=[0, 3e19], m=[1e10, 1e10]), "--pair", "gravity", *SINGLE, "--quiet", "--cutoff")
    assert "overflows single precision" in everypair(*job, 6e19).err
    assert everypair(*job, 1e19).err == ""


def test_a_row_that_a_narrow_kernel_does_not_reach_draws_no_warning(everypair):
    path = table("t.csv", x=[0, 1e9, 3.97e10], w=[2e30] * 3)
    assert everypair("sum", path, "--pair", "gaussian", "--set", "h=1e9", "--quiet").err == ""


@pytest.mark.skipif(not DATA.exists(), reason="needs the shared test data")
@pytest.mark.parametrize(
    "job",
    [
        "clusters/lj38.csv --pair lennard-jones",
        "clusters/thomson12.csv --pair coulomb",
        "nist/lj1.csv --pair lennard-jones --box 10 --cutoff 3",
        "nist/spce1.csv --pair lennard-jones --box 20 --cutoff 10",
        "molecules/dhfr2489.csv --pair coulomb",
        "molecules/dhfr23558.csv --pair lennard-jones",
        "points/meuse.csv --pair gaussian --set w=1 --set h=100",
        "points/galaxies.npy --pair gaussian --set h=0.1 --position ra,dec --part 0/50",
    ],
)
def test_real_data_is_regrouped_and_draws_no_warning(everypair, job):
    path, *options = job.split()
    message = everypair("sum", DATA / path, *options, "--forces", *SINGLE, "-o", "out.h5").err
    assert "warning" not in message
    assert AS_TYPED not in message
