"""The worked examples of inputs/examples, against dense matrices."""

import runpy

import numpy as np
import pytest
from program import ROOT
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist


def example(name):
    return runpy.run_path(str(ROOT / "inputs/examples" / name))


def test_gaussian_process():
    process = example("gaussian_process.py")
    x, y, held_x, held_y = data = (*process["samples"](150, 1), *process["samples"](60, 2))

    def dense_loss(h):
        kernel, predict = (np.exp(-cdist(rows, x, "sqeuclidean") / (2 * h**2)) for rows in (x, held_x))
        return ((predict @ np.linalg.solve(kernel + process["NOISE"] * np.eye(len(x)), y) - held_y) ** 2).sum() / 2

    slope = (dense_loss(0.3 + 1e-6) - dense_loss(0.3 - 1e-6)) / 2e-6
    assert process["loss_and_slope"](0.3, *data) == pytest.approx((dense_loss(0.3), slope), rel=1e-6)
    best = minimize_scalar(dense_loss, bounds=(0.1, 0.5), options={"xatol": 1e-6}).x
    assert process["learn_bandwidth"](*data) == pytest.approx(best, abs=1e-3)


def test_sinkhorn():
    torch = pytest.importorskip("torch")
    generator = torch.Generator().manual_seed(1)
    x, y = (torch.rand(rows, 3, dtype=torch.float64, generator=generator, requires_grad=True) for rows in (60, 50))
    cost, g = ((x[:, None] - y) ** 2).sum(-1) / 2, torch.zeros(len(y))
    for _ in range(20):
        f = -0.05 * (((g - cost) / 0.05).logsumexp(1) - np.log(len(y)))
        g = -0.05 * (((f - cost.T) / 0.05).logsumexp(1) - np.log(len(x)))
    ours, dense = example("sinkhorn.py")["sinkhorn_loss"](x, y, 0.05, 20), f.mean() + g.mean()
    assert ours.item() == pytest.approx(dense.item(), rel=1e-12)
    for got, want in zip(torch.autograd.grad(ours, (x, y)), torch.autograd.grad(dense, (x, y)), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-13)
