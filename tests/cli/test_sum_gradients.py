"""Gradients by parameters, with several outputs and under every reduction, against central differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from program import content, write
from scipy.special import logsumexp
from sum_reference import displacements, run, save, slopes

FORMULA = "f = q_i*sin(q_j)*exp(-r/h) + dot/9 + dx; g = r; [f, g]"
COMBINE = {"sum": np.sum, "min": np.min, "max": np.max, "logsumexp": logsumexp}


def pair_terms(x, q, h, others=None):
    y, p = others or (x, q)
    d = displacements(x, y)
    return np.outer(q, np.sin(p)) * np.exp(-np.linalg.norm(d, axis=-1) / h) + x @ y.T / 9 + d[..., 0]


@pytest.mark.parametrize("reduce", COMBINE)
@pytest.mark.parametrize("mirror", ["swap", "minus", "plus", "queries"])
def test_every_reduction(everypair, reduce, mirror):
    generator = np.random.default_rng(1)
    x, q = generator.normal(size=(9, 2)), generator.normal(size=9)
    others = (generator.normal(size=(6, 2)), generator.normal(size=6)) if mirror == "queries" else None

    def results(x, q, h):
        f = pair_terms(x, q, h, others)
        if others:
            return COMBINE[reduce](f, axis=1)
        terms = np.tril(f) + np.triu({"swap": f, "minus": -f.T, "plus": f.T}[mirror], 1)
        return COMBINE[reduce](terms[~np.eye(9, dtype=bool)].reshape(9, 8), axis=1)

    def total(x=x, q=q, h=0.7):
        if reduce != "sum" or others:
            return results(x, q, h).sum()
        return np.tril(pair_terms(x, q, h), -1).sum() if mirror == "minus" else results(x, q, h).sum() / 2

    table = save("t.npy", x=x, q=q)
    rows = (save("o.npy", x=others[0], q=others[1]), "--queries", table) if others else (table, "--mirror", mirror)
    result = run(everypair, *rows, "--pair", FORMULA, "--set", "h=0.7", "--reduce", reduce, "--forces", "--grad", "h,q")
    assert_allclose(result["f"], results(x, q, 0.7), atol=1e-14)
    assert_allclose(np.column_stack([result["fx"], result["fy"]]), -slopes(total, x), atol=1e-7)
    assert_allclose(result["d_q"], slopes(lambda q: total(q=q), q), atol=1e-7)
    assert result["d_h"] == pytest.approx(slopes(lambda h: total(h=h), 0.7), abs=1e-7)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_ties_share_a_rows_gradient(everypair, precision):
    job = (write("t.txt", "0\n1\n2\n7\n"), "--pair", "k*r/3", "--set", "k=0.3", "--reduce", "min")
    outcome = everypair("sum", *job, "--grad", "x,k", "--precision", precision)
    assert outcome.header == ["i", "value", "d_x"]
    assert_allclose(outcome.column("d_x"), [-0.15, 0, 0.05, 0.1], atol=1e-7)
    assert everypair("sum", *job, "--grad", "k", "--total").column("d_k") == [pytest.approx(8 / 3)]
    assert "--total needs --reduce sum" in everypair.refuses("sum", *job, "--grad", "x", "--total")
    assert "no --part" in everypair.refuses("sum", *job, "--forces", "--part", "0/2", "-o", "part.h5")


def test_a_sharp_logsumexp_in_single_precision(everypair):
    generator = np.random.default_rng(3)
    table = save("t.npy", x=generator.uniform(size=(50, 3)), w=generator.uniform(size=50))
    job = (table, "--pair", "w_i - r2/h", "--set", "h=1e-7", "--reduce", "logsumexp", "--precision", "single")
    assert_allclose(run(everypair, *job, "--grad", "w")["d_w"], 1, rtol=1e-6)


def test_later_sweeps_on_a_plan_and_on_ranks(everypair):
    x = np.random.default_rng(2).uniform(0, 30, (1500, 2))
    job = ("sum", save("t.npy", x=x), "--pair", "r", "--cutoff", 2, "--reduce", "min", "--forces")
    everypair(*job, "-o", "one.h5", "--threads", 1)
    everypair(*job, "-o", "ranks.h5", "--checkpoint", "saved", "--checkpoint-every", 0, ranks=2)
    assert content("ranks.h5") == content("one.h5")

    d = displacements(x, x)
    r = np.linalg.norm(d, axis=-1) + 99 * np.eye(len(x))
    rows = np.flatnonzero(r.min(1) < 2)
    nearest = r.argmin(1)[rows]
    pull = d[rows, nearest, 0] / r[rows, nearest]
    want = np.bincount(nearest, pull, len(x)) - np.bincount(rows, pull, len(x))
    assert_allclose(run(everypair, *job[1:])["fx"], want, atol=1e-13)


def test_a_setting_named_dot_stays_a_parameter(everypair):
    table = write("t.txt", "1 2\n3 4\n")
    assert run(everypair, table, "--pair", "dot")["total"] == 11
    assert run(everypair, table, "--pair", "dot", "--set", "dot=5")["total"] == 5
