"""Searches in periodic cells and on the sky, and weighted histograms, against NumPy and the answers of other tools."""

import itertools
import json
import math
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from long_jobs import AT_ONCE
from point_reference import check_same_bytes, check_searches, columns, searches
from program import COMPILE, ROOT, content, write

RANDOM = np.random.default_rng(18)
ROWS = 530  # enough for a tree
UNIFORM = RANDOM.uniform(0, 10, (ROWS, 3))
SHAPES = {
    "uniform": UNIFORM,
    "clumped": UNIFORM[RANDOM.integers(9, size=ROWS)] + RANDOM.normal(size=(ROWS, 3)) * 0.3,
    "collinear": UNIFORM[:, :1] * [1, 2.5, -0.5],
    "coincident": UNIFORM[RANDOM.integers(100, size=ROWS)],
    "lattice": np.floor(UNIFORM * 2) - 10,
}
TRICLINIC = np.array([[10.0, 0, 0], [17, 6, 0], [-4, 9, 8]])


def save(name, array):
    np.save(name, array)
    return name


def commas(numbers):
    return ",".join(map(repr, np.ravel(numbers).tolist()))


def in_box(queries, points, lengths):
    """As the manual states it."""
    d = np.fmod(queries, lengths)[:, None] - np.fmod(points, lengths)
    d -= np.where(np.isinf(lengths), 0, lengths) * np.round(d / lengths)
    return np.sqrt(d[..., 0] ** 2 + d[..., 1] ** 2 + d[..., 2] ** 2)


def in_cell(points, cell):
    """By trying every image near the one that rounding gives."""
    d = points[:, None] - points
    d -= np.round(d @ np.linalg.inv(cell)) @ cell
    steps = np.array(list(itertools.product(range(-6, 7), range(-3, 4), range(-1, 2)))) @ cell
    return np.sqrt(np.min([((d + step) ** 2).sum(-1) for step in steps], axis=0))


def angles(a, b):
    """Vincenty's formula, in extended precision."""
    (ra, dec), (other_ra, other_dec) = (np.radians(x.astype(np.longdouble)).T for x in (a, b))
    step, dec = ra[:, None] - other_ra, dec[:, None]
    north = np.cos(dec) * np.sin(other_dec) - np.sin(dec) * np.cos(other_dec) * np.cos(step)
    along = np.sin(dec) * np.sin(other_dec) + np.cos(dec) * np.cos(other_dec) * np.cos(step)
    return np.degrees(np.arctan2(np.hypot(np.cos(other_dec) * np.sin(step), north), along)).astype(float)


def square_matrix(everypair, *arguments):
    everypair("matrix", *arguments, "--square", "-o", "square.npy")
    return np.load("square.npy")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_search_in_a_box_gives_numpys_bytes(everypair, shape):
    points = SHAPES[shape]
    lengths = np.array([10, 11.3, np.inf if shape == "collinear" else 10])
    expected = searches(in_box(points, points, lengths), one_set=True, last_edge=5)
    check_searches(everypair, [save("p.npy", points), "--box", commas(lengths)], expected)


def test_queries_far_outside_a_box_and_many_dimensions(everypair):
    queries = (UNIFORM[:140] * 1e15).astype("f4")
    expected = searches(in_box(queries.astype(float), UNIFORM, np.full(3, 10.0)), one_set=False, last_edge=5)
    check_searches(everypair, [save("p.npy", UNIFORM), "--queries", save("q.npy", queries), "--box", 10], expected)
    wide = RANDOM.integers(-40, 40, (70, 200)).astype(float)
    gaps = abs(wide[:, None] - wide) % 8
    found = square_matrix(everypair, save("p.npy", wide), "--box", 8, "--metric", "manhattan")
    assert np.array_equal(found, np.minimum(gaps, 8 - gaps).sum(-1))


def test_a_skewed_cell_gives_the_truly_nearest_image(everypair):
    arguments = [save("p.npy", UNIFORM * 7 - 30), "--box", commas(TRICLINIC)]
    values = square_matrix(everypair, *arguments)
    np.testing.assert_allclose(values[:60, :60], in_cell(UNIFORM[:60] * 7 - 30, TRICLINIC), rtol=0, atol=1e-13)
    assert np.array_equal(values, values.T)
    check_searches(everypair, arguments, searches(values, one_set=True, last_edge=1, share=1 / 200))
    np.testing.assert_allclose(square_matrix(everypair, *arguments, "--distance", "r"), values, rtol=0, atol=1e-13)
    found = everypair("histogram", *arguments, "--edges", "0,1", "--weight", "r2")
    assert found.column("value") == [pytest.approx((values[values <= 1] ** 2).sum() / 2, rel=1e-12)]
    sheared = ["--box", "10,0,0,9,1,0,0,0,10", "--long"]
    assert everypair("matrix", "-", *sheared, stdin="0,0,0\n4,0,0\n").column("distance") == [8**0.5]
    assert everypair("matrix", "-", *sheared, stdin="0,0,0\n9000000000004,1e12,-1e15\n").column("distance") == [8**0.5]


def test_half_the_box_is_a_limit_that_may_be_reached(everypair):
    line = write("line.txt", "0\n4.9\n9\n")
    assert everypair("histogram", line, "--box", 10, "--edges", "0,2,5").column("count") == [1, 2]
    assert len(everypair("within", line, "--box", 10, "--max-distance", 5).rows) == 3
    assert everypair("knn", line, "--box", 10, "--distance", "2*r", "-k", 1).column("distance")[0] == 2


def test_albite_has_the_pairs_that_ase_finds(everypair, data):
    found = everypair("within", data / "structures" / "albite.dump", "--box", "file", "--max-distance", 4)
    assert len(found.rows) == 39
    assert sum(1 / r for r in found.column("distance")) == pytest.approx(14.526309175691765, rel=1e-13)


def test_angles_on_the_sky(everypair):
    sky = np.c_[UNIFORM[:, 0] * 100 - 400, np.degrees(np.arcsin(UNIFORM[:, 1] / 5 - 1))]
    sky[:8] = [[10, 20], [190, -20], [190, -20.00001], [10.0001, 20], [0, 90], [77, 90], [0, 0], [-270, 0]]
    arguments = [save("p.npy", sky), "--sky", "#1,#2"]
    values = square_matrix(everypair, *arguments)
    np.testing.assert_allclose(values, angles(sky, sky), rtol=1e-15, atol=3e-14)
    assert (values[0, 1], values[4, 5], values[4, 6], values[6, 7]) == (180, 0, 90, 90)
    check_searches(everypair, arguments, searches(values, one_set=True))


def test_angles_take_units(everypair):
    stars = write("stars.csv", "name,Dec,RA\na,60,359.9999\nb,60,0.0001\nc,60.01,0\n")
    sky = [stars, "--sky", "ra,dec", "--id", "name"]
    assert "--sky ra,dec" in everypair.refuses("knn", stars, "-k", 1)
    for limit, pairs in (("0.35arcsec", 0), ("0.37 arcsec", 1), ("1arcmin", 3), ("0.009deg", 1), ("0.011", 3)):
        assert len(everypair("within", *sky, "--max-distance", limit).rows) == pairs
    assert everypair("knn", *sky, "--query", "0,60.009", "-k", 1).column("j", str) == ["c"]
    edges = everypair("histogram", *sky, "--edges", "lin:0.1arcsec:0.7arcmin:9").column("distance")
    assert edges == [float((Fraction("0.1") + Fraction("41.9") * k / 9) / 3600) for k in range(9)]
    edges = everypair("histogram", *sky, "--edges", "log:1arcsec:1:2").column("distance")
    assert edges == [1 / 3600, pytest.approx(1 / 60, rel=3e-16)]


def test_galaxies_have_corrfuncs_counts(everypair, data):
    galaxies = [data / "points" / "galaxies.npy", "--sky", "ra,dec", "--edges", "log:0.01:10:20"]
    counts = everypair("histogram", *galaxies, "--report", "report.json").column("count", int)
    assert (counts[:3], counts[-1]) == ([1468, 2531, 4253], 69_948_062)
    report = json.loads(Path("report.json").read_text())
    assert counts[0] < report["pairs_evaluated"] < report["pairs"] / 10


def test_meuse_has_gstats_variogram(everypair, data):
    weight = ["--weight", "(log(zinc_i) - log(zinc_j))^2/2", "--edges", "lin:0:1596.6066:15"]
    found = everypair("histogram", data / "points" / "meuse.csv", *weight)
    assert found.header == ["distance", "count", "value"]
    assert found.column("count")[:3] == [57, 299, 419]
    gamma = np.divide(found.column("value"), found.column("count"))
    np.testing.assert_allclose(gamma[:3], [0.1234479, 0.2162185, 0.3027859], atol=5e-8)


MARKS = RANDOM.normal(size=ROWS) * 10.0 ** RANDOM.integers(-9, 9, ROWS)


def save_marked(name, rows=slice(None)):
    np.savetxt(name, np.c_[UNIFORM, MARKS, np.arange(ROWS) % 4][rows], delimiter=",", header="x,y,z,m,g", comments="")
    return name


def binned(values, listed, edges, *weights):
    bins = [listed & (low <= values) & (values < high) for low, high in itertools.pairwise(edges)]
    return [[int(one.sum()) for one in bins], *([math.fsum(w[one]) for one in bins] for w in weights)]


@pytest.mark.parametrize("last", [2, 5])
def test_weights_are_summed_exactly(everypair, last):
    edges, upper = [0.5, 1, last], np.triu(np.ones((ROWS, ROWS), bool), 1)
    r = in_box(UNIFORM, UNIFORM, np.full(3, 10.0))
    formula = "both = w*m_i*m_j; one = m_i; far = r; [both, one, far]"
    arguments = [save_marked("p.csv"), "--box", 10, "--edges", commas(edges), "--weight", formula, "--set", "w=2"]
    found = everypair("histogram", *arguments, "--skip-same", "g")
    kept = upper & (np.subtract.outer(np.arange(ROWS), np.arange(ROWS)) % 4 != 0)
    count, both, one, far = binned(r, kept, edges, 2 * np.outer(MARKS, MARKS), MARKS[:, None] / 2 + MARKS / 2, r)
    assert [found.column(name) for name in ("count", "both", "one")] == [count, both, one]
    np.testing.assert_allclose(found.column("far"), far, rtol=1e-14)
    found = everypair("histogram", *arguments, "--queries", save_marked("q.csv", slice(150)))
    assert found.column("one") == binned(r[:150], True, edges, np.repeat(MARKS[:150, None], ROWS, 1))[1]


def test_a_weight_beside_a_distance_or_a_similarity(everypair):
    listed, weights = ~np.eye(ROWS, dtype=bool), np.repeat(MARKS[None], ROWS, 0)
    two = ["--distance", "a*dx", "--weight", "b*m_j", "--set", "a=2", "--set", "b=4", "--edges", "-3,0,1"]
    found = everypair("histogram", save_marked("p.csv"), *two)
    values = 2 * np.subtract.outer(UNIFORM[:, 0], UNIFORM[:, 0])
    assert [found.column("count"), found.column("value")] == binned(values, listed, [-3, 0, 1], 4 * weights)
    found = everypair("histogram", "p.csv", "--metric", "cosine", "--edges", "0.5,0.9,1", "--weight", "3")
    assert found.column("count") == everypair(
        "histogram", "p.csv", "--metric", "cosine", "--edges", "0.5,0.9,1"
    ).column("count")
    assert found.column("value") == [3 * count for count in found.column("count")]


def test_a_tile_with_more_pairs_than_the_buffer_holds(everypair):
    """The queries of one tile lie in a clump, beside a wide scatter that makes a tree pay."""
    random = np.random.default_rng(1)
    points = np.r_[random.random(17_000), random.uniform(10, 1e6, 1000)]
    queries = np.r_[random.random(256), random.uniform(10, 1e6, 1500)]
    arguments = [save("p.npy", points), "--queries", save("q.npy", queries), "--edges", "0,1", "--weight", "2"]
    found = everypair("histogram", *arguments, "--report", "report.json")
    count = sum(int((abs(points - x) <= 1).sum()) for x in queries)
    assert (found.column("count"), found.column("value")) == ([count], [2 * count])
    assert count > 1 << 22
    assert json.loads(Path("report.json").read_text())["kernel"].endswith("tree")


@pytest.mark.parametrize(
    "command",
    [
        "histogram p.csv --box 10 --edges lin:0:2:4 --weight m_i*exp(-r)",
        f"clusters p.csv --box {commas(TRICLINIC)} --max-distance 0.7 --method butina",
        "clusters p.csv --sky x,y --max-distance 20arcmin --method butina",
    ],
)
def test_the_bytes_are_the_same_however_it_runs(everypair, command):
    save_marked("p.csv")
    check_same_bytes(everypair, command.split())


def test_a_stopped_weighted_histogram_resumes(everypair):
    words = ["histogram", save("p.npy", RANDOM.random((30_000, 2))), "--edges", "lin:0:0.02:3", "--weight", "x_i/r"]
    everypair(*words, "-o", "whole.h5", env=COMPILE)
    resumable = [*words, "--threads", 1, "-o", "out.h5", "--checkpoint", "saved"]
    if "stopped at" not in everypair(*resumable, *AT_ONCE, status=(0, 75)).err:
        pytest.skip("this hardware does the job in one batch")
    assert "resuming from saved" in everypair(*resumable).err
    assert content("out.h5") == content("whole.h5")
    everypair(*words, "--dry-run")


@pytest.mark.parametrize(
    ("one", "other"), [("--box 10", "--box 11"), ("--position x,y", "--sky x,y"), ("--weight m_i", "--weight g_i")]
)
def test_parts_of_another_space_or_weight_do_not_merge(everypair, one, other):
    for part, words in enumerate((one, other)):
        arguments = [save_marked("p.csv"), "--edges", "0,1", *words.split()]
        everypair("histogram", *arguments, "--part", f"{part}/2", "-o", f"part-{part}.h5")
    assert "differ" in everypair.refuses("merge", "part-0.h5", "part-1.h5")


def test_pairs_of_many_rows_come_in_order(everypair):
    """Enough rows for a sample to size the batches."""
    x = np.random.default_rng(3).permutation(40_000) / 4
    everypair("within", save("p.npy", x), "--box", 10_000, "--max-distance", 1, "--threads", 1, "-o", "pairs.h5")
    found, rows = columns("pairs.h5"), np.argsort(x)
    pairs = np.concatenate([np.sort(np.c_[rows, np.roll(rows, step)]) for step in range(1, 5)])
    assert np.array_equal(np.c_[found["i"], found["j"]], np.unique(pairs, axis=0))


def test_parts_of_clumped_points_have_equal_work(everypair):
    random = np.random.default_rng(2)
    points = np.r_[random.random((10_000, 2)), 1 + 40 * random.random((30_000, 2))]
    evaluated = []
    for part in range(4):
        arguments = ["--count", "--max-distance", 0.1, "--part", f"{part}/4", "--report", "report.json"]
        everypair("within", save("p.npy", points), *arguments, "-o", "part.h5")
        evaluated.append(json.loads(Path("report.json").read_text())["pairs_evaluated"])
    assert max(evaluated) < 1.5 * min(evaluated)
    everypair("matrix", save("p.npy", points[:100]), "--report", "report.json", "-o", "all.h5")
    assert json.loads(Path("report.json").read_text())["pairs_evaluated"] == len(columns("all.h5")["distance"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("within --box 10 --max-distance 5.01", "--max-distance 5.01 is more than half the box length 10"),
        ("histogram --box 10,20,9 --edges 0,2,5", "the last edge 5 is more than half the box length 9"),
        ("knn -k 1 --box 10,0,0,9,1,0,0,0,10 --max-distance 1", "more than half the cell's least width"),
        ("knn -k 1 --box 1,0,0,0,1,0,1,1,0", "the cell is flat"),
        ("knn -k 1 --box 10,10", "one for each of the 3 columns"),
        ("knn -k 1 --box 0", "above 0"),
        ("knn -k 1 --box file", "has no cell"),
        ("knn -k 1 --box 10 --metric cosine", "--box is for distances"),
        ("knn -k 1 --box 9,0,0,1,9,0,0,0,9 --metric manhattan", "must be euclidean"),
        ("knn -k 1 --box 10 --metric hamming", "--box is for points"),
        ("knn -k 1 --sky x,z", "row 1 of the input has the declination 90.5"),
        ("knn -k 1 --sky x,y --query 0,-91", "row 0 of the queries has the declination -91"),
        ("knn -k 1 --sky x", "needs two columns"),
        ("knn -k 1 --sky x,dec", "--sky: p.csv has no column dec"),
        ("knn -k 1 --sky x,y --box 10", "do not go together"),
        ("knn -k 1 --sky x,y --metric manhattan", "do not go together"),
        ("within --max-distance 1arcsec", "needs --sky"),
        ("within --sky x,y --max-distance 1parsec", "needs an angle"),
        ("histogram --sky x,y --edges 0,9 --weight r", "with --sky a formula has no r"),
        ("histogram --edges 0,99 --weight 1/(x_i*x_j)", "the weight of row 0 and row 1 is not finite"),
        ("histogram --edges 0,99 --weight count=1;[count]", "two columns"),
        ("histogram --edges 0,99 --weight w_i", "has no column w"),
    ],
)
def test_what_cannot_be_meant_is_refused(everypair, command, message):
    name, *options = command.split()
    assert message in everypair.refuses(name, write("p.csv", "x,y,z\n0,0,0\n3,4,90.5\n"), *options)


@pytest.mark.parametrize("name", ["bins.h5", "bins.npy", "bins.csv"])
def test_plot_draws_the_means_of_the_weights(everypair, name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts" / "lib")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    pictures = pytest.importorskip("pictures")
    weight = ["--weight", "a = r; b = -2; [a, b]", "--edges", "0,1,2,9"]
    everypair("histogram", write("p.csv", "x\n0\n1.5\n4\n"), *weight, "-o", name)
    _, means = pictures.draw(pictures.read(Path(name)), name, log=False).axes
    np.testing.assert_array_equal(
        [one.get_data().values for one in means.patches], [[np.nan, 1.5, 3.25], [np.nan, -2, -2]]
    )
