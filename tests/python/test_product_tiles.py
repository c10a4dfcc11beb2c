"""The tiles of products and of logsumexp against dense ones in double, at sizes round their edges."""

import math

import everypair as ep
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

ROWS = 1101
ERRORS = {"double": 1e-14, "single": 2e-6}  # of the terms' sizes


def points(axes, rows=ROWS):
    """Some lie very close to others. All are floats."""
    random = np.random.default_rng(axes + rows)
    x = random.normal(size=(rows, axes)) / axes**0.5 + 3
    x[-40:] = x[:40] + 1e-3 * random.normal(size=(40, axes))
    return x.astype("f4").astype("f8")


def omissions():
    """The keywords, and the pairs that they keep."""
    random = np.random.default_rng(1)
    skips = random.integers(ROWS, size=(300, 2))
    skips = skips[skips[:, 0] != skips[:, 1]]
    kept = ~np.eye(ROWS, dtype=bool)
    kept[skips[:, 0], skips[:, 1]] = kept[skips[:, 1], skips[:, 0]] = kept[700] = kept[:, 700] = False
    return {"skip": skips, "drop": [700]}, kept


@pytest.mark.parametrize("precision", ERRORS)
@pytest.mark.parametrize(("axes", "weights"), [(3, 8), (2, 17), (12, 16), (40, 1), (64, 64), (130, 75)])
def test_a_product_of_one_set(axes, weights, precision):
    x, (lists, kept) = points(axes), omissions()
    q, v = np.arange(ROWS) % 5 + 1.0, np.random.default_rng(2).normal(size=(ROWS, weights)).astype("f4")
    v[::3] *= 1e-20
    kernel = np.where(kept, (q[:, None] + 2 * q) / np.where(kept, cdist(x, x), 1), 0)
    got = ep.sum({"position": x, "q": q}, "(q_i + 2*q_j)/r", times=v, precision=precision, **lists).value
    assert (np.abs(got - kernel @ v) <= ERRORS[precision] * kernel @ np.abs(v)).all()


@pytest.mark.parametrize(("math", "error"), [("accurate", 2e-6), ("fast", 2e-3)])
def test_queries_of_other_sizes_than_the_rows(math, error):
    x, y = points(70) * 2.0 ** (np.arange(ROWS) % 20)[:, None], points(70, 150) * 2.0**-30
    options = {"queries": y, "position": "all", "precision": "single", "math": math}
    got = ep.sum(x, "a = dot; b = r2; [a, b]", **options)
    assert_allclose(got.a, (y @ x.T).sum(1), error)
    assert_allclose(got.b, cdist(y, x, "sqeuclidean").sum(1), error)
    assert_allclose(ep.sum(x, "r2", reduce="min", **options).value, cdist(y, x, "sqeuclidean").min(1), error)


@pytest.mark.parametrize("precision", ERRORS)
@pytest.mark.parametrize("mirror", ["swap", "minus"])
@pytest.mark.parametrize("axes", [3, 64])
def test_logsumexp(axes, mirror, precision):
    x, (lists, kept) = points(axes), omissions()
    g = np.arange(ROWS) % 7 * 1.0
    terms = g - 30 * cdist(x, x, "sqeuclidean")
    terms = terms if mirror == "swap" else np.tril(terms) - np.tril(terms).T
    options = {"reduce": "logsumexp", "mirror": mirror, "precision": precision}
    got = ep.sum({"position": x, "g": g}, "g_j - 30*r2", **options, **lists).value
    assert_allclose(got, logsumexp(np.where(kept, terms, -np.inf), axis=1), ERRORS[precision], 10 * ERRORS[precision])


@pytest.mark.filterwarnings("ignore:some results are not finite")
@pytest.mark.parametrize("precision", ERRORS)
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, -1e30, 3e38])
def test_logsumexp_of_extreme_terms(value, precision):
    g = np.full(300, min(0.0, value))
    g[77] = value
    options = {"reduce": "logsumexp", "allow_nonfinite": True, "precision": precision}
    got = ep.sum({"x": np.zeros(300), "g": g}, "g_j - r2", queries={"x": [0.0]}, **options).value
    assert_allclose(got, value, 1e-7)


def test_the_totals_of_many_rows_and_weights_add_up_their_values():
    random = np.random.default_rng(5)
    x, queries, weights = random.random((40, 2)), random.random((5000, 2)), random.random((40, 64))
    out = ep.sum(x, "exp(-r2)", queries=queries, times=weights)
    assert np.allclose(out.total, [math.fsum(column) for column in out.value.T], rtol=1e-15, atol=0)
    queries[-1] = x[0]
    with pytest.raises(ep.Error, match="not finite"):
        ep.sum(x, "1/r2", queries=queries, times=weights)
