"""`times` and `operator`, against dense matrices."""

import everypair as ep
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

RANDOM = np.random.default_rng(1)
X, Y, Q = RANDOM.normal(size=(40, 2)), RANDOM.normal(size=(7, 2)), RANDOM.uniform(1, 2, 40)


@pytest.mark.parametrize("shape", [(40,), (40, 1), (40, 12)])
def test_the_value_is_shaped_like_times(shape):
    v = np.arange(np.prod(shape)).reshape(shape)
    out = ep.sum(X, "r", times=v)
    assert list(dict(out)) == ["i", "value"]
    assert out.value.shape == shape
    assert_allclose(out.value, cdist(X, X) @ v)
    with pytest.raises(ep.Error, match="`times` has 39 rows, but the table has 40"):
        ep.sum(X, "r", times=v[1:])


def test_an_operator_and_its_transpose():
    square = ep.operator({"position": X, "q": Q}, "q_j*exp(-r/h)", set={"h": 2}, diagonal=Q)
    rectangle = ep.operator(X, "dx + k", queries=Y, set={"k": 1}, skip=[[6, 30]])
    skipped = Y[:, :1] - X[:, 0] + 1
    skipped[6, 30] = 0
    for ours, dense in ((square, Q * np.exp(-cdist(X, X) / 2) + np.diag(Q)), (rectangle, skipped)):
        assert ours.shape == dense.shape
        for matrix, want in ((ours, dense), (ours.T, dense.T)):
            vectors = RANDOM.normal(size=(want.shape[1], 70))
            assert_allclose(matrix @ vectors, want @ vectors, atol=1e-12)
            assert_allclose(matrix @ (vectors[:, 0] * (1 + 2j)), want @ vectors[:, 0] * (1 + 2j), atol=1e-12)


def test_an_operator_keeps_the_pairs_of_an_iterator():
    matrix = ep.operator([[0.0], [5.0], [10.0]], "r", diagonal=None, skip=zip([0], [1], strict=True))
    assert (matrix @ np.ones(3)).tolist() == [10, 5, 15]


def test_an_operator_checks_its_arguments_at_once():
    with pytest.raises(ep.Error, match="h is not known"):
        ep.operator(X, "exp(-r/h)")
    with pytest.raises(ep.Error, match="7 by 40"):
        ep.operator(X, "r", queries=Y, diagonal=1)
    with pytest.raises(TypeError, match="reduce"):
        ep.operator(X, "r", reduce="min")
