"""Gaussian process regression by conjugate gradients, with the bandwidth that best predicts held-out points."""

import everypair as ep
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse.linalg import cg

Array = NDArray[np.float64]
KERNEL = "exp(-r2/(2*h^2))"
NOISE = 0.04  # its variance


def solve(x: Array, values: Array, h: float) -> Array:
    solution, status = cg(ep.operator(x, KERNEL, set={"h": h}, diagonal=NOISE), values, rtol=1e-10)
    if status != 0:
        raise RuntimeError("conjugate gradients did not converge")
    return solution


def slope(left: Array, a: Array, right: Array, b: Array, h: float) -> float:
    """The derivative by h of a K(left, right) b."""
    table, queries = {"position": right, "w": b}, {"position": left, "w": a}
    return ep.sum(table, f"w_i*w_j*{KERNEL}", queries=queries, set={"h": h}, grad="h", total=True).d_h


def loss_and_slope(h: float, x: Array, y: Array, held_x: Array, held_y: Array) -> tuple[float, float]:
    """Half the squared error on the held-out points. A second solve gives its derivative."""
    alpha = solve(x, y, h)
    predict = ep.operator(x, KERNEL, queries=held_x, set={"h": h})
    errors = predict @ alpha - held_y
    beta = solve(x, predict.T @ errors, h)
    return errors @ errors / 2, slope(held_x, errors, x, alpha, h) - slope(x, beta, x, alpha, h)


def learn_bandwidth(*data: Array) -> float:
    return minimize(lambda h: loss_and_slope(h[0], *data), [0.5], jac=True, bounds=[(0.05, 2)], tol=1e-7).x[0]


def samples(rows: int, seed: int) -> tuple[Array, Array]:
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, (rows, 2))
    return x, np.sin(9 * x[:, 0]) * np.cos(7 * x[:, 1]) + random.normal(0, NOISE**0.5, rows)


if __name__ == "__main__":
    print(f"bandwidth {learn_bandwidth(*samples(2000, 1), *samples(500, 2)):.3f}")
