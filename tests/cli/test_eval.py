"""`everypair eval` against derivatives taken by hand."""

import h5py
import numpy as np
import pytest
from program import content, write

FORMULA = "sin(x1) + x1*cos(x2) + x3*exp(-x3) + x4 + x5"


def test_value_and_gradient_at_a_point(everypair):
    outcome = everypair("eval", write("p.txt", "2 0.5 1.5 4 5\n"), "--formula", FORMULA, "--grad", "all")
    assert outcome.header == ["i", "value", "d_x1", "d_x2", "d_x3", "d_x4", "d_x5"]
    assert [float(cell) for cell in outcome.rows[0][2:]] == pytest.approx(
        [0.461435725, -0.958851077, -0.111565080, 1, 1], abs=1e-9
    )


def test_same_bytes_on_any_threads_ranks_and_parts(everypair):
    points = np.random.default_rng(1).uniform(-3, 3, (150_001, 5))
    np.save("p.npy", points)
    command = ["eval", "p.npy", "--formula", FORMULA, "--grad", "all"]
    everypair(*command, "--threads", 1, "-o", "one.h5")
    a, b, c, d, e = points.T
    with h5py.File("one.h5") as result:
        np.testing.assert_allclose(result["value"], np.sin(a) + a * np.cos(b) + c * np.exp(-c) + d + e, atol=1e-13)
        np.testing.assert_allclose(result["d_x1"], np.cos(a) + np.cos(b), atol=1e-14)
        np.testing.assert_allclose(result["d_x2"], -a * np.sin(b), atol=1e-14)
        np.testing.assert_allclose(result["d_x3"], (1 - c) * np.exp(-c), atol=1e-13)
    everypair(*command, "--threads", 7, "-o", "threads.h5")
    everypair(*command, "--threads", 1, "-o", "ranks.h5", ranks=3)
    for part in range(2):
        everypair(*command, "--part", f"{part}/2", "-o", f"part{part}.h5")
    everypair("merge", "part1.h5", "part0.h5", "-o", "parts.h5")
    assert content("one.h5") == content("threads.h5") == content("ranks.h5") == content("parts.h5")


def test_nan_and_infinity_are_written_and_counted(everypair):
    write("t.csv", "name,x,y,note\na,1,0,any\nb,NaN,1,thing\nc,6,3,\n")
    for ranks in (None, 2):
        outcome = everypair("eval", "t.csv", "--formula", "x/y", "--id", "name", "--quiet", ranks=ranks)
        assert outcome.rows == [["a", "inf"], ["b", "nan"], ["c", "2"]]
        assert "2 NaN or infinite" in outcome.err


def test_a_grid_adds_its_columns(everypair):
    outcome = everypair("eval", "--grid", "y=4:0:-2", "--grid", "w=0:2", "--grid", "x=0:1:0.5", "--formula", "x/y")
    assert outcome.header == ["i", "value", "y", "w", "x"]
    points = [(y, w, x) for y in (4, 2) for w in (0, 1) for x in (0, 0.5)]
    expected = [[row, x / y, y, w, x] for row, (y, w, x) in enumerate(points)]
    assert [[float(cell) for cell in row] for row in outcome.rows] == expected
    assert "NaN" not in outcome.err


def test_single_precision_and_several_outputs(everypair):
    formula = "twice = 2*x; one = 1; [twice, one]"
    everypair("eval", "--grid", "x=0:7:0.001", "--formula", formula, "--precision", "single", "-o", "r.h5")
    x = np.arange(0, 7, 0.001).astype(np.float32)
    with h5py.File("r.h5") as result:
        assert result["twice"].dtype == np.float32
        assert np.array_equal(result["x"], x)
        assert np.array_equal(result["twice"], 2 * x)
        assert np.array_equal(result["one"], np.ones(7000))


def test_a_formula_of_no_column(everypair):
    assert everypair("eval", write("t.csv", "name\na\nb\n"), "--formula", "1/2").column("value") == [0.5, 0.5]


def test_refusals(everypair):
    write("t.csv", "x,y\n1,2\n3,four\n")
    assert "--formula" in everypair.refuses("eval", "t.csv")
    assert "four" in everypair.refuses("eval", "t.csv", "--formula", "x/y")
    assert "--id" in everypair.refuses("eval", "--grid", "x=0:2", "--formula", "x", "--id", "x")


def test_an_overflow_in_single_precision_advises_double(everypair):
    job = ("eval", write("t.csv", "m\n2e30\n"), "--formula", "m*m/1e30")
    assert "--precision double" in everypair(*job, "--precision", "single").err
    assert "warning" not in everypair(*job).err
