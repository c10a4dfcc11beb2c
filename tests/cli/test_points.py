"""The searches on points, by every metric and by formulas, against NumPy and SciPy."""

from fractions import Fraction

import numpy as np
import pytest
from long_jobs import AT_ONCE
from point_reference import SIMILARITIES, check_same_bytes, check_searches, columns, searches, values_of
from program import COMPILE, content, write

RANDOM = np.random.default_rng(3)
POINTS = RANDOM.normal(size=(12, 19))[RANDOM.integers(12, size=600)] + RANDOM.normal(size=(600, 19))
POINTS[[5, 300, 599]] = POINTS[4]
POINTS[7] = 0
PLANE = "0,0\n3,4\n-5,0\n0,0\n0,6\n"

# Small integers, on which any order of operations is exact.
X, Y, Q = RANDOM.integers(-30, 30, (3, 600)).astype(float)
DX, DY = X[:, None] - X, Y[:, None] - Y


def save(name, array):
    np.save(name, array)
    return name


def save_table(name, rows=slice(None)):
    np.savetxt(name, np.c_[X, Y, Q][rows], "%g", ",", header="x,y,q", comments="")
    return name


@pytest.mark.parametrize(
    ("metric", "dtype", "query_dtype"),
    [
        ("euclidean", "f4", None),
        ("euclidean", "f2", "f8"),
        ("manhattan", "f8", None),
        ("chebyshev", "f4", "f4"),
        ("cosine", "f2", None),
        ("dot", "f8", "f4"),
    ],
)
def test_every_search_gives_the_plain_loops_bytes(everypair, metric, dtype, query_dtype):
    points = POINTS.astype(dtype)
    queries = (POINTS[:40] + 0.25).astype(query_dtype) if query_dtype else points
    arguments = [save("p.npy", points), "--metric", metric]
    arguments += ["--queries", save("q.npy", queries)] if query_dtype else []
    values = values_of(metric, queries, points)
    check_searches(everypair, arguments, searches(values, one_set=not query_dtype, similarity=metric in SIMILARITIES))


def test_skipped_pairs_are_in_no_result(everypair):
    groups = np.arange(600) // 3
    np.savetxt("p.csv", np.c_[POINTS[:, :3], groups], delimiter=",", header="x,y,z,g", comments="")
    skipped = groups[:, None] == groups
    skipped[4, 300] = skipped[300, 4] = True
    expected = list(searches(values_of("euclidean", POINTS[:, :3], POINTS[:, :3]), one_set=True, skipped=skipped))
    arguments = ["p.csv", "--skip", write("skip.txt", "300 4\n")]
    check_searches(everypair, [*arguments, "--skip-same", "g"], expected)
    check_searches(everypair, [*arguments, "--groups", save("g.npy", groups)], expected[:1])


@pytest.mark.parametrize(("copies", "padding"), [(1, 0), (1000, 0), (1, 1000)])
def test_shifted_points_in_single_precision_keep_their_order(everypair, copies, padding):
    points = np.pad(
        np.float32([[10100, 10100], [10004, 10003], [10001, 10002], [10000, 10000]]), [(0, 0), (0, padding)]
    )
    found = everypair("knn", save("p.npy", points), "--queries", save("q.npy", points[[3] * copies]), "-k", 4)
    assert found.column("j", int) == [3, 2, 1, 0] * copies
    assert found.column("distance") == np.sqrt([0, 5, 25, 20000] * copies).tolist()


def test_ties_go_to_the_lower_row_and_a_limit_holds_its_own_value(everypair):
    plane = [write("p.csv", "x,y\n" + PLANE), "--metric", "euclidean"]
    assert everypair("knn", *plane, "-k", 2).column("j", int)[:2] == [3, 1]
    assert [j for i, j, _ in everypair("within", *plane, "--max-distance", 5).rows if i == "0"] == ["1", "2", "3"]
    assert everypair("knn", *plane, "-k", 2, "--self").column("j", int)[6:8] == [3, 0]
    everypair("knn", *plane, "-k", 2, "--max-distance", 0.5, "-o", "near.h5")
    assert columns("near.h5")["j"][0] == [3, -1]
    assert columns("near.h5")["distance"][0] == [0, np.inf]


def test_cosine_is_0_with_zeros_and_1_for_equal_rows(everypair):
    cosine = ["--metric", "cosine", "--position", "all"]
    assert everypair("matrix", "-", *cosine, "--long", stdin="0,0\n1,0\n1,1\n").column("similarity") == [
        0,
        0,
        1 / 2**0.5,
    ]
    assert everypair("matrix", "-", *cosine, stdin="1,1,1\n1,1,1\n").rows == [["0", "1", "1"], ["1", "1", "1"]]
    opposed = everypair("within", "-", *cosine, "--min-similarity", -0.5, stdin="1,0\n-1,0\n0,2\n")
    assert opposed.rows == [["0", "2", "0"], ["1", "2", "0"]]


def test_a_bin_holds_its_lower_edge_and_the_last_its_upper_one(everypair):
    line = write("line.txt", "0\n0\n1\n3\n")
    assert everypair("histogram", line, "--edges", "0,0.5,4").rows == [["0", "1"], ["0.5", "5"]]
    assert everypair("histogram", line, "--edges", "0,0.5,4", "--queries", line).column("count") == [6, 10]
    assert everypair("histogram", line, "--edges", "1,2,3").column("count") == [2, 3]
    for edges in ("0,0.1,0.2,0.3,0.4", "lin:0:0.4:4"):
        assert everypair("histogram", "-", "--edges", edges, stdin="0\n0.3\n").column("count") == [0, 0, 0, 1]


def test_spaced_edges_are_the_nearest_doubles(everypair):
    def edges(typed):
        return everypair("histogram", "-", "--edges", typed, stdin="0\n0.3\n").column("distance")

    for start, stop, bins in [
        ("-0.3", "+.7", 70),
        ("0", "1596.6066", 15),
        ("-2.5E+30", "1e-20", 7),
        ("1e-30", "3e-29", 9),
    ]:
        exact = [Fraction(start) + (Fraction(stop) - Fraction(start)) * k / bins for k in range(bins)]
        assert edges(f"lin:{start}:{stop}:{bins}") == list(map(float, exact))
    assert edges("log:0.001:1000:6") == [0.001, 0.01, 0.1, 1, 10, 100]
    assert edges("log:1:4:4") == [1, 2**0.5, 2, 8**0.5]


def test_digits(everypair, data):
    digits = [data / "points" / "digits.csv.gz", "--position", "p*"]
    everypair("knn", *digits, "-k", 11, "-o", "near.h5")
    squares = np.rint(np.square(columns("near.h5")["distance"]))
    assert squares[:, :10].sum() == 8_018_619
    assert (squares[:, 9] == squares[:, 10]).sum() == 62
    assert len(everypair("within", *digits, "--max-distance", 20).rows) == 6122


@pytest.mark.parametrize(
    ("formula", "values", "symmetric", "options"),
    [
        ("r", np.sqrt(DX**2 + DY**2), True, []),
        ("r2 - 2*q_i*q_j", DX**2 + DY**2 - 2 * np.outer(Q, Q), True, ["--portable"]),
        ("abs(dy) + w*dx + q_j", abs(DY) + 3 * DX + Q, False, ["--set", "w=3"]),
    ],
)
def test_a_formula_serves_every_search(everypair, formula, values, symmetric, options):
    arguments = [save_table("p.csv"), "--distance", formula, *options]
    check_searches(everypair, arguments, searches(values, one_set=True, symmetric=symmetric))
    if not symmetric:
        assert "both ways" in everypair.refuses("clusters", *arguments, "--max-distance", 1)
        arguments += ["--queries", save_table("q.csv", slice(30))]
        check_searches(everypair, [*arguments, "--portable"], searches(values[:30], one_set=False))


def test_a_formula_has_one_value_for_a_pair_whatever_runs_it(everypair):
    arguments = [save("p.npy", POINTS[:, :3]), "--distance", "exp(0.1*x_i)*exp(0.1*x_j)*0.7*r + 1"]
    everypair("matrix", *arguments, "--square", "-o", "square.npy")
    everypair("matrix", *arguments, "--square", "-o", "compiled.npy", env=COMPILE)
    square, weights = np.load("square.npy"), np.exp(0.1 * POINTS[:, 0])
    assert np.array_equal(square, square.T)
    assert np.array_equal(square, np.load("compiled.npy"))
    distances = values_of("euclidean", POINTS[:, :3], POINTS[:, :3])
    np.testing.assert_allclose(square, 0.7 * np.outer(weights, weights) * distances + 1, rtol=1e-14)
    assert everypair("knn", *arguments, "-k", 1, "--self").column("distance") == [1] * 600
    everypair("matrix", *arguments, "--part", "0/1", "-o", "part.h5")
    assert everypair("merge", "part.h5").rows[1][:3] == ["1", repr(float(square[1, 0])), "1"]


def test_a_formula_that_gives_nan_names_the_pair(everypair):
    arguments = ["knn", write("p.csv", "x,y\n" + PLANE), "-k", 1, "--distance", "r/r"]
    assert "row 0 and row 3 is NaN" in everypair.refuses(*arguments)
    assert everypair(*arguments, "--skip", write("skip.txt", "3 0\n")).column("j", int) == [1, 0, 0, 1, 0]
    assert "query 0 and row 1 is NaN" in everypair.refuses(*arguments, "--query", "3,4")


@pytest.mark.parametrize(
    "command",
    [
        "knn p.npy -k 3 --metric cosine",
        "within p.npy --max-distance 4.5",
        "histogram p.npy --edges lin:0:9:6",
        "clusters p.npy --max-distance 4.5 --method butina",
        "closest p.csv -k 20 --distance dx*q_j",
    ],
)
def test_the_bytes_are_the_same_however_it_runs(everypair, command):
    save("p.npy", POINTS.astype("f4"))
    save_table("p.csv")
    check_same_bytes(everypair, command.split())


@pytest.mark.parametrize(
    "job", ["knn -k 2 --metric manhattan", "clusters --distance r --max-distance 3 --method butina"]
)
def test_a_stopped_run_resumes(everypair, job):
    command, *options = job.split()
    words = [command, save("p.npy", np.random.default_rng(5).normal(size=(2500, 16))), *options, "--threads", 1]
    everypair(*words, "-o", "whole.h5")
    resumable = [*words, "-o", "out.h5", "--checkpoint", "saved"]
    if "stopped at" not in everypair(*resumable, *AT_ONCE, status=(0, 75)).err:
        pytest.skip("this hardware does the job in one batch")
    assert "resuming from saved" in everypair(*resumable).err
    assert content("out.h5") == content("whole.h5")


def test_parts_of_other_points_or_another_formula_do_not_merge(everypair):
    for part, setting in enumerate(("w=1", "w=2")):
        arguments = ["--distance", "r + w*q_j", "--set", setting, "--part", f"{part}/2", "-o", f"part-{part}.h5"]
        everypair("knn", save_table("p.csv"), "-k", 1, *arguments)
        everypair("knn", save("p.npy", POINTS + part), "-k", 1, "--part", f"{part}/2", "-o", f"shifted-{part}.h5")
    assert "differ" in everypair.refuses("merge", "part-0.h5", "part-1.h5")
    assert "differ" in everypair.refuses("merge", "shifted-0.h5", "shifted-1.h5")
