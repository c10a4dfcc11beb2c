"""`sum --cutoff` on a spatial plan, against NumPy on every pair."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import COMPILE, content, is_cuda
from scipy.spatial import cKDTree
from scipy.special import logsumexp
from sum_reference import displacements, run, save, save_pairs

ROWS = 1200
SKEWED = np.array([[10.0, 0, 0], [4, 9, 0], [-3, 2, 11]])


def clumps(generator):
    centres = generator.uniform(0, 10, (30, 3))[generator.integers(30, size=ROWS)]
    return centres + generator.normal(size=(ROWS, 3)) * 10.0 ** generator.uniform(-3, 0, (ROWS, 1))


CLOUDS = {
    "uniform": lambda generator: generator.uniform(0, 10, (ROWS, 3)),
    "clumped": clumps,
    "collinear": lambda generator: generator.uniform(0, 40, (ROWS, 1)) * [1, 2, -1],
    "coincident": lambda generator: generator.uniform(0, 10, (40, 3))[generator.integers(40, size=ROWS)],
    "lattice": lambda generator: generator.permutation(np.indices((12, 10, 10)).reshape(3, -1).T * 0.5),
    "outlier": lambda generator: np.r_[generator.uniform(0, 10, (ROWS - 1, 3)), [[1e15, 0, 0]]],
    "line": lambda generator: generator.uniform(0, 100, (ROWS, 1)),
    "five axes": lambda generator: generator.uniform(0, 8, (ROWS, 5)),
}


def planned(everypair, *arguments, **options):
    """A GPU plans only for more rows than NumPy could check here."""
    result = run(everypair, *arguments, **options)
    assert result["kernel"].endswith("-near") or is_cuda()
    return result


@pytest.mark.parametrize("cloud", CLOUDS)
def test_every_pair_within_the_cutoff_counts_once(everypair, cloud):
    generator = np.random.default_rng(1)
    x, q = CLOUDS[cloud](generator), generator.integers(1, 1000, ROWS).astype(float)
    axes = ",".join("xyzuv"[: x.shape[1]])
    result = planned(everypair, save("t.npy", x=x, q=q), "--pair", "q_j", "--position", axes, "--cutoff", 1)
    near = (np.linalg.norm(displacements(x, x), axis=-1) < 1) & ~np.eye(ROWS, dtype=bool)
    assert near.sum() > ROWS / 10
    assert result["value"].tolist() == (near @ q).tolist()


@pytest.mark.parametrize("cell", [np.diag([10.0, 7, 12]), SKEWED], ids=["rectangular", "skewed"])
@pytest.mark.parametrize("precision", ["double", "single"])
def test_forces_in_a_cell_with_points_far_outside(everypair, cell, precision):
    generator = np.random.default_rng(2)
    x = ((generator.uniform(0, 1, (ROWS, 3)) + generator.integers(-3, 4, (ROWS, 3))) @ cell).astype("f4").astype(float)
    job = (save("t.npy", x=x), "--pair", "(2.25 - r2)^2", "--box", ",".join(map(str, cell.ravel())), "--cutoff", 1.5)
    result = planned(everypair, *job, "--forces", "--virial", "--precision", precision)
    d = displacements(x, x, cell)
    gap = np.maximum(2.25 - (d**2).sum(-1), 0) * ~np.eye(ROWS, dtype=bool)
    forces = 4 * gap[..., None] * d
    tolerance = 1e-11 if precision == "double" else 1e-3
    assert_allclose(result["value"], (gap**2).sum(1), atol=tolerance)
    assert_allclose(np.column_stack([result[f] for f in ("fx", "fy", "fz")]), forces.sum(1), atol=tolerance)
    virial = [[result[f"w_{a}{b}"] for b in "xyz"] for a in "xyz"]
    assert_allclose(virial, np.einsum("ija,ijb->ab", d, forces) / 2, atol=100 * tolerance)


def test_single_precision_decides_as_it_does_on_every_pair(everypair):
    """Far from the origin, images round by more than the distance of many pairs from the cutoff."""
    x = np.random.default_rng(3).uniform(0, 10, (ROWS, 3)) + 10.3 * 9000
    job = (save("t.npy", x=x), "--box", 10.3, "--precision", "single")
    every_pair = run(everypair, *job, "--pair", "r2 < 1")
    assert planned(everypair, *job, "--pair", "1", "--cutoff", 1)["value"].tolist() == every_pair["value"].tolist()


@pytest.mark.parametrize(
    ("mirror", "reduce"),
    [("swap", "sum"), ("minus", "sum"), ("plus", "sum"), ("swap", "min"), ("minus", "max"), ("plus", "logsumexp")],
)
def test_skips_and_mirrors_go_by_the_rows_own_numbers(everypair, mirror, reduce):
    generator = np.random.default_rng(4)
    x, q, group = generator.uniform(0, 8, (ROWS, 3)), generator.uniform(1, 2, ROWS), generator.integers(5, size=ROWS)
    d = displacements(x, x)
    kept = (np.linalg.norm(d, axis=-1) < 1) & (group[:, None] != group)
    skips = generator.permutation(np.argwhere(kept))[:2000]
    dropped = generator.choice(ROWS, 50, replace=False)
    kept[skips[:, 0], skips[:, 1]] = kept[skips[:, 1], skips[:, 0]] = False
    kept |= np.eye(ROWS, dtype=bool)
    kept[dropped] = kept[:, dropped] = False
    x[dropped[0]] = np.nan

    lists = ("--skip", save_pairs("skip.txt", skips), "--drop", save_pairs("drop.txt", dropped), "--skip-same", "g")
    job = (save("t.npy", x=x, q=q, g=group), "--pair", "q_i^2*q_j + dx", "--cutoff", 1, "--self", *lists)
    result = planned(everypair, *job, "--mirror", mirror, "--reduce", reduce)
    f = q[:, None] ** 2 * q + d[..., 0]
    terms = np.tril(f) + np.triu({"swap": f, "minus": -f.T, "plus": f.T}[mirror], 1)
    nothing = {"sum": 0, "min": np.inf}.get(reduce, -np.inf)
    combine = {"sum": np.sum, "min": np.min, "max": np.max, "logsumexp": logsumexp}[reduce]
    assert_allclose(result["value"], combine(np.where(kept, terms, nothing), axis=1), atol=1e-12)
    if mirror == "minus" and reduce == "sum":
        assert result["total"] == pytest.approx(np.tril(f * kept, -1).sum() + np.trace(f * kept) / 2, rel=1e-13)


def test_forces_at_a_kink_stay_opposite(everypair):
    x = CLOUDS["lattice"](np.random.default_rng(5))
    job = (save("t.npy", x=x), "--pair", "min(x_i, x_j)*(r2 < 0.5)", "--forces")
    assert planned(everypair, *job, "--cutoff", 1)["fx"].tolist() == run(everypair, *job)["fx"].tolist()


def test_queries(everypair):
    generator = np.random.default_rng(6)
    x, y = generator.uniform(0, 8, (ROWS, 2)), generator.uniform(-8, 16, (ROWS + 7, 2))
    groups, query_groups = generator.integers(3, size=len(x)), generator.integers(3, size=len(y))
    d = displacements(y, x, 8 * np.eye(2))
    kept = (np.linalg.norm(d, axis=-1) < 0.5) & (query_groups[:, None] != groups)
    skips = np.argwhere(kept)[::3]
    kept[skips[:, 0], skips[:, 1]] = kept[:, 5] = False
    lists = ("--skip", save_pairs("skip.txt", skips), "--drop", save_pairs("drop.txt", [5]), "--skip-same", "g")
    tables = (save("t.npy", x=x, g=groups), "--queries", save("q.npy", x=y, g=query_groups))
    result = planned(everypair, *tables, "--pair", "dx", "--box", 8, "--cutoff", 0.5, *lists)
    assert_allclose(result["value"], (d[..., 0] * kept).sum(1), atol=1e-12)


def test_a_clump_of_thousands_among_many_rows(everypair):
    generator = np.random.default_rng(7)
    x = generator.permutation(np.r_[generator.uniform(0, 40, (36_000, 3)), generator.normal(20, 0.2, (5000, 3))])
    result = run(everypair, save("t.npy", x=x), "--pair", "1", "--cutoff", 1.25, "--mirror", "plus")
    assert result["kernel"].endswith("-near")
    assert result["value"].tolist() == (cKDTree(x).query_ball_point(x, 1.25, return_length=True) - 1).tolist()


def test_the_same_bytes_however_it_is_run(everypair):
    generator = np.random.default_rng(8)
    table = save("t.npy", x=np.r_[clumps(generator), clumps(generator)])
    job = ("sum", table, "--pair", "exp(-200*r2)*(1 + dx)", "--cutoff", 1, "--forces", "--precision", "single")
    everypair(*job, "--threads", 1, "-o", "first.h5", env={"EVERYPAIR_FORMULAS": "interpret"})
    everypair(*job, "--threads", 3, "-o", "compiled.h5", env=COMPILE)
    for part in range(2):
        everypair(*job, "--part", f"{part}/2", "-o", f"part{part}.h5")
    everypair("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert content("compiled.h5") == content("merged.h5") == content("first.h5")
    everypair(*job, "-o", "ranks.h5", ranks=3)
    assert content("ranks.h5") == content("first.h5")


def test_a_pair_that_is_not_finite_is_named(everypair):
    x = CLOUDS["uniform"](np.random.default_rng(9))
    x[700] = x[30]
    assert "rows 30 and 700" in everypair.refuses("sum", save("t.npy", x=x), "--pair", "1/r", "--cutoff", 1)
    x[5, 0] = np.nan
    result = run(everypair, save("t.npy", x=x), "--pair", "r", "--cutoff", 1, "--allow-nonfinite")
    assert np.isnan(result["value"]).all()
