"""Skewed cells, `--virial` and `--pair-values`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import content, write
from sum_reference import displacements, run, save, save_pairs, slopes

SCALED = ("--pair", "scale*q_i*q_j^2/r", "--pair-values", "values.csv")


def atoms(rows=12):
    generator = np.random.default_rng(1)
    return generator.uniform(0, 6, (rows, 3)), generator.uniform(-1, 1, rows)


def test_the_nearest_image_in_a_thin_cell(everypair):
    job = (write("t.txt", "0 0 0\n4 0 0\n"), "--pair", "r", "--box", "10,0,0,9,1,0,0,0,10")
    assert run(everypair, *job)["total"] == pytest.approx(8**0.5, rel=1e-15)
    assert "half the cell's least width" in everypair.refuses("sum", *job, "--cutoff", 1)
    assert "flat" in everypair.refuses("sum", *job[:-1], "1,0,0,0,1,0,1,1,0")


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_image_at_any_skew(everypair, seed):
    generator = np.random.default_rng(seed)
    short = np.eye(3) + generator.uniform(-0.4, 0.4, (3, 3))
    shear = np.eye(3) + np.tril(generator.integers(-9, 10, (3, 3)), -1)
    x = generator.uniform(-20, 20, (30, 3))
    job = (save("t.npy", x=x), "--pair", "a = r; b = dx; [a, b]", "--box", ",".join(map(str, (shear @ short).ravel())))
    d = displacements(x, x, short, images=3)
    result = everypair("sum", *job)
    assert_allclose(result.column("a"), np.linalg.norm(d, axis=-1).sum(1), atol=1e-10)
    assert_allclose(result.column("b"), d[..., 0].sum(1), atol=1e-10)


def test_ases_albite(everypair, data):
    job = (data / "structures" / "albite.dump", "--pair", "e = 1/r; n = 1; [e, n]", "--box", "file", "--cutoff", 4)
    assert run(everypair, *job)["total"].tolist() == [pytest.approx(14.526309175691765, rel=1e-13), 39]


def test_the_virial_is_minus_the_derivative_by_a_strain(everypair):
    x, q = atoms()

    def energy(strain):
        deformed = np.eye(3) + strain
        d = (displacements(x, x, 6 * np.eye(3)) @ deformed)[np.tril_indices(len(x), -1)]
        return (np.outer(q, q)[np.tril_indices(len(x), -1)] * (1 + d[:, 0] ** 2) / np.linalg.norm(d, axis=-1)).sum()

    job = (save("t.npy", x=x, q=q), "--pair", "q_i*q_j*(1 + dx^2)/r", "--box", 6, "--virial")
    names = [f"w_{a}{b}" for a in "xyz" for b in "xyz"]
    for mirror in ("swap", "minus", "plus"):
        totals = everypair("sum", *job, "--mirror", mirror, "--total")
        assert totals.header == ["value", *names]
        assert_allclose(np.array(totals.rows[0][1:], float), -slopes(energy, np.zeros((3, 3))).ravel(), atol=1e-7)
    rows = everypair("sum", *job, "--forces")
    assert rows.header == ["i", "value", "fx", "fy", "fz"]
    assert "total of w_zx: " in rows.err
    assert "--virial needs --reduce sum" in everypair.refuses("sum", *job, "--reduce", "max")


def test_the_virial_survives_parts(everypair):
    x, q = atoms(700)
    job = ("sum", save("t.npy", x=x[:, :2], q=q), "--pair", "coulomb", "--virial")
    everypair(*job, "-o", "whole.h5")
    for part in range(2):
        everypair(*job, "--part", f"{part}/2", "-o", f"{part}.h5")
    everypair("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert content("merged.h5") == content("whole.h5")
    assert {"total", "w_xx", "w_xy", "w_yx", "w_yy"} <= set(content("merged.h5")[1])


def test_pair_values_replace_a_parameter(everypair):
    x, q = atoms()
    write("values.csv", "J,I,Scale\n3,0,0.5\n1,7,0.25\n0,3,0.5\n")
    scale = np.full((len(x), len(x)), 2.0)
    scale[[0, 3, 1, 7, 4, 5], [3, 0, 7, 1, 5, 4]] = 0.5, 0.5, 0.25, 0.25, 0, 0

    def terms(x):
        return scale * np.outer(q, q**2) / (np.linalg.norm(displacements(x, x), axis=-1) + np.diag(np.inf + q))

    job = (save("t.npy", x=x, q=q), *SCALED, "--set", "scale=2", "--skip", save_pairs("skip.txt", [[4, 5]]))
    result = run(everypair, *job, "--forces", "--grad", "scale")
    assert_allclose(result["value"], terms(x).sum(1), atol=1e-14)
    assert_allclose(result["fy"], -slopes(lambda x: terms(x).sum() / 2, x)[:, 1], atol=1e-8)
    assert result["d_scale"] == pytest.approx(terms(x)[scale == 2].sum() / 4, rel=1e-13)


def test_pair_values_alone_need_no_setting(everypair):
    table = save("t.npy", x=[0, 1, 3], q=[1, 2, 3])
    write("values.csv", "i j scale\n1 2 10\n3 2 100\n")
    assert "the others need --set scale=NUMBER" in everypair.refuses("sum", table, *SCALED, "--one-based")
    outcome = everypair("sum", table, *SCALED, "--only", "values.csv", "--one-based")
    assert outcome.column("value") == [40, 20 + 900, 600]
    assert "warning" not in outcome.err
    queries = everypair("sum", table, "--queries", save("q.npy", x=[-1, 2], q=[1, 1]), *SCALED[:2], "--set", "scale=0",
                        "--pair-values", write("two.txt", "i j scale\n0 2 4\n1 1 1\n"))  # fmt: skip
    assert queries.column("value") == [9, 4]


def test_a_skip_wins_with_a_warning(everypair):
    write("values.csv", "i,j,scale\n0,1,5\n")
    job = (save("t.npy", x=[0, 1], q=[1, 1]), *SCALED, "--set", "scale=1", "--skip", save_pairs("skip.txt", [[1, 0]]))
    outcome = everypair("sum", *job)
    assert outcome.column("value") == [0, 0]
    assert "1 of the pairs of --pair-values are also skipped" in outcome.err


def test_only_skipped_pairs_draw_that_warning_beside_dropped_rows(everypair):
    write("values.csv", "i,j,scale\n0,1,5\n1,2,5\n2,3,5\n")
    job = (save("t.npy", x=[0, 1, 2, 3], q=[1] * 4), *SCALED, "--set", "scale=1", "--drop", write("drop.txt", "2\n"))
    assert "warning" not in everypair("sum", *job).err
    assert "1 of the pairs" in everypair("sum", *job, "--skip", save_pairs("skip.txt", [[1, 0]])).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,0.5\n0,2,0.5\n", "needs the columns i and j"),
        ("i,j\n0,1\n", "one named for each parameter"),
        ("i,j,scal\n0,1,2\n", "no parameter scal; did you mean scale?"),
        ("i,j,q\n0,1,2\n", "each row has its own q"),
        ("i,j,scale,scale\n0,1,2,3\n", "named scale"),
        ("i,j,scale\n0,3,2\n", "out of range"),
        ("i,j,scale\n0,1.5,2\n", "j is 1.5 in pair 1"),
        ("i,j,scale\n1,1,2\n", "paired with itself"),
        ("i,j,scale\n0,1,2\n1,0,3\n", "has both 2 and 3 for scale"),
        ("i,j,scale\n0,1,\n", "line 2"),
        ("i,j,scale\n0,2,inf\n", "rows 0 and 2 is not finite"),
    ],
)
def test_bad_pair_values(everypair, text, cause):
    write("values.csv", text)
    assert cause in everypair.refuses("sum", save("t.npy", x=[0, 1, 3], q=[1, 2, 3]), *SCALED, "--set", "scale=1")
