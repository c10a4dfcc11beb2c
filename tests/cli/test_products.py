"""`--times`, and positions of many columns, against dense products in double."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import content, write
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sum_reference import run, save, save_pairs


def saved(name, array):
    np.save(name, array)
    return name


def product(everypair, *arguments):
    everypair("sum", *arguments, "-o", "out.npy")
    return np.load("out.npy")


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize(("axes", "weights"), [(3, 1), (3, 9), (40, 3), (70, 35), (300, 300)])
def test_one_set_with_pairs_left_out(everypair, axes, weights, precision):
    rows = 617
    generator = np.random.default_rng(axes)
    x, v = generator.normal(size=(rows, axes)) / axes**0.5, generator.normal(size=(rows, weights))
    skips = generator.integers(rows, size=(500, 2))
    skips = skips[skips[:, 0] != skips[:, 1]]
    r = cdist(x, x)
    cutoff = np.sort(r.ravel())[rows * rows // 2 :][:2000]
    cutoff = cutoff[np.diff(cutoff).argmax() :][:2].mean()
    kernel = (x[:, :1] * np.exp(-r) + x @ x.T) * (r < cutoff)
    kernel[skips[:, 0], skips[:, 1]] = kernel[skips[:, 1], skips[:, 0]] = kernel[7] = kernel[:, 7] = 0

    first = "x" if axes == 3 else "x1"
    job = (saved("x.npy", x), "--position", "all", "--pair", f"{first}_i*exp(-r) + dot", "--times", saved("v.npy", v))
    lists = ("--skip", save_pairs("skip.txt", skips), "--drop", save_pairs("drop.txt", [7]), "--self")
    got = product(everypair, *job, *lists, "--cutoff", cutoff, "--precision", precision)
    assert got.dtype == {"double": "f8", "single": "f4"}[precision]
    assert_allclose(got, kernel @ v, atol=1e-12 if precision == "double" else 1e-4)


@pytest.mark.parametrize("weights", [2, 20])
def test_queries_and_listed_pairs(everypair, weights):
    generator = np.random.default_rng(1)
    x, y, v = (generator.normal(size=shape) for shape in ((700, 33), (300, 33), (700, weights)))
    tables = (saved("x.npy", x), "--queries", saved("y.npy", y), "--position", "all", "--times", saved("v.npy", v))
    kernel = 1 / (1 + cdist(y, x, "sqeuclidean"))
    assert_allclose(product(everypair, *tables, "--pair", "1/(1 + r2)"), kernel @ v, atol=1e-13)
    listed = product(everypair, *tables, "--pair", "1/(1 + r2)", "--only", save_pairs("only.txt", [[299, 650]]))
    assert_allclose(listed[299], kernel[299, 650] * v[650])
    assert not listed[:299].any()


@pytest.mark.parametrize("reduce", ["sum", "min", "logsumexp"])
def test_tight_clumps_far_apart_in_many_dimensions(everypair, reduce):
    generator = np.random.default_rng(2)
    x = (generator.normal(size=(3, 768))[generator.integers(3, size=400)] * 100).astype("f4")
    x += generator.normal(size=x.shape) / 40
    terms = (-cdist(x, x, "sqeuclidean"))[~np.eye(400, dtype=bool)].reshape(400, 399)
    formula, want = {
        "sum": ("exp(-r2)", np.exp(terms).sum(1)),
        "min": ("r2", -terms.max(1)),
        "logsumexp": ("-r2", logsumexp(terms, axis=1)),
    }[reduce]
    job = (saved("x.npy", x), "--position", "all", "--pair", formula, "--reduce", reduce, "--precision", "single")
    assert_allclose(run(everypair, *job)["value"], want, rtol=1e-5)


def test_the_widest_position(everypair):
    x = np.random.default_rng(3).integers(-3, 4, (3, 65536))
    job = (saved("x.npy", x.astype("f4")), "--position", "all", "--pair", "a = r2; b = k*dot; [a, b]", "--set", "k=2")
    result = run(everypair, *job)
    assert result["a"].tolist() == cdist(x, x, "sqeuclidean").sum(1).tolist()
    assert result["b"].tolist() == (2 * (x @ x.sum(0) - (x * x).sum(1))).tolist()
    assert run(everypair, *job, "--grad", "x5")["d_x5"].tolist() == (2 * (3 * x[:, 4] - x[:, 4].sum())).tolist()
    assert "it may have 256 at most" in everypair.refuses("sum", *job, "--box", 100)
    assert "16 columns at most" in everypair.refuses("sum", *job, "--virial")


def test_gradients_are_of_the_first_column(everypair):
    tables = (
        write("t.txt", "0\n1\n3\n"),
        "--queries",
        write("q.txt", "5\n"),
        "--times",
        write("v.txt", "1 0\n2 0\n3 0\n"),
    )
    result = run(everypair, *tables, "--pair", "h*r2", "--set", "h=2", "--forces", "--grad", "h")
    assert (result["value_1"], result["d_h"], result["fx"]) == ([138], 69, [-76])


def test_a_scaled_exp_that_overflows_is_done_again(everypair):
    x, v = np.linspace(0, 1, 300), np.random.default_rng(4).uniform(1e25, 1e26, (300, 8))
    job = (saved("x.npy", x), "--pair", "exp(-120*r2)", "--times", saved("v.npy", v), "--self", "--precision", "single")
    assert_allclose(product(everypair, *job), np.exp(-120 * (x[:, None] - x) ** 2) @ v, rtol=1e-5)


def test_weights_on_a_spatial_plan(everypair):
    generator = np.random.default_rng(5)
    x, v = generator.uniform(0, 30, (1100, 2)), generator.integers(9, size=(1100, 12))
    got = product(everypair, save("x.npy", x=x), "--pair", "1", "--cutoff", 1, "--times", saved("v.npy", v), "--self")
    assert got.tolist() == ((cdist(x, x) < 1) @ v).tolist()


def test_the_same_bytes_however_it_is_run(everypair):
    generator = np.random.default_rng(6)
    x, v = saved("x.npy", generator.normal(size=(1500, 40))), saved("v.npy", generator.normal(size=(1500, 10)))
    job = ("sum", x, "--position", "all", "--pair", "gaussian", "--set", "h=5", "--times", v, "--precision", "single")
    everypair(*job, "--threads", 1, "-o", "first.h5")
    everypair(*job, "-o", "ranks.h5", ranks=3)
    for part in range(2):
        everypair(*job, "--part", f"{part}/2", "-o", f"part{part}.h5")
    everypair("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert content("ranks.h5") == content("merged.h5") == content("first.h5")
    with h5py.File("first.h5") as file:
        assert file["value"].shape == (1500, 10)


def test_text_and_mistakes(everypair):
    job = ("sum", write("t.txt", "0\n1\n3\n"), "--pair", "r", "--times")
    outcome = everypair(*job, write("v.csv", "a,b\n1,10\n2,20\n3,30\n"))
    assert (outcome.header, outcome.column("value_2")) == (["i", "value_1", "value_2"], [110, 70, 70])
    assert everypair(*job, write("earlier.tsv", outcome.out)).column("value_1") == [28, 25, 47]
    assert everypair(
        *job[:1], saved("t.npy", [0.0, 1]), *job[2:], write("pd.csv", "0,1\n2.0,3.0\n4.0,5.0\n"), "--header", "yes"
    ).column("value_2") == [5, 3]
    assert "short.txt has 2 rows, but t.txt has 3" in everypair.refuses(*job, write("short.txt", "1\n2\n"))
    assert "must be finite" in everypair.refuses(*job, write("inf.txt", "1\ninf\n2\n"))
    assert "4096 at most" in everypair.refuses(*job, saved("wide.npy", np.ones((3, 4097))))
    assert "needs --reduce sum" in everypair.refuses(*job, "v.csv", "--reduce", "min")
    assert "do not go together" in everypair.refuses(*job, "v.csv", "--mirror", "minus")


@pytest.mark.parametrize(
    ("ids", "labels", "is_in_order"),
    [
        ("abc", "abc", True),
        ("abc", "cba", False),
        ("abc", "012", True),
        ("312", "312", True),
        ("312", "123", False),
        (None, "012", True),
        (None, "210", False),
    ],
)
def test_weights_in_another_order_draw_a_warning(everypair, ids, labels, is_in_order):
    table = write("t.csv", "name,x\n" + "".join(f"{name},{x}\n" for name, x in zip(ids or "abc", "013", strict=True)))
    weights = write("v.csv", "i,v\n" + "".join(f"{name},{v}\n" for name, v in zip(labels, "123", strict=True)))
    outcome = everypair("sum", table, "--pair", "r", "--times", weights, *(["--id", "name"] if ids else []))
    assert outcome.column("value_1") == [11, 7, 7]
    assert ("column i contradicts" not in outcome.err) == is_in_order
