"""Sums whose exp underflows, or comes near overflow: a CPU scales such terms, and must give the same answers."""

import numpy as np
import pytest

RANGES = {"double": (np.float64, 745, 709), "single": (np.float32, 103, 88)}


def sums(everypair, table, columns, pair, precision, *options):
    np.save("table.npy", table)
    arguments = ("--columns", columns, "--pair", pair, "--precision", precision, *options)
    return np.array(everypair("sum", "table.npy", *arguments).rows, float)[:, 1:]


def others(terms):
    return np.where(np.eye(len(terms), dtype=bool), 0, terms).sum(axis=1)


@pytest.mark.parametrize("precision", RANGES)
def test_a_sum_of_subnormal_terms_is_kept(everypair, precision):
    """Twins, ever further apart, and far from all others."""
    kind, lowest, _ = RANGES[precision]
    gaps = np.sqrt(2 * np.linspace(0.8 * lowest, 1.05 * lowest, 300)).astype(kind)
    table = np.zeros((600, 3), kind)
    table[:, 0] = 100 * (np.arange(600) // 2)
    table[::2, 1] = gaps
    ours = sums(everypair, table, "x,y,z", "gaussian", precision)[:, 0]
    wanted = np.exp(-(gaps.astype(np.longdouble) ** 2) / 2).repeat(2)
    limits = np.finfo(kind)
    assert np.count_nonzero((ours > 0) & (ours < limits.tiny)) > 50
    assert np.all(np.abs(ours - wanted) <= 2 * lowest * limits.eps * wanted + limits.smallest_subnormal)


@pytest.mark.parametrize("precision", RANGES)
def test_weights_near_the_largest_number(everypair, precision):
    """Only the tiles of the first rows hold them."""
    kind, _, highest = RANGES[precision]
    table = np.random.default_rng(1).random((700, 4)).astype(kind)
    table[:3, 3] = np.exp(highest - 9)
    squares = ((table[:, None, :3] - table[:, :3]).astype(float) ** 2).sum(axis=2)
    ours = sums(everypair, table, "x,y,z,w", "gaussian", precision)[:, 0]
    np.testing.assert_allclose(ours, others(table[:, 3].astype(float) * np.exp(-squares / 2)), rtol=1e-5)


def test_an_exp_anywhere_in_a_formula(everypair):
    """In sums, products, quotients, choices and other functions, and beside outputs that have none."""
    outputs = {
        "a*exp(-r) - 1/r": lambda r, a: a * np.exp(-r) - 1 / r,
        "a - exp(3*r)": lambda r, a: a - np.exp(3 * r),
        "r*a + exp(-r2)": lambda r, a: r * a + np.exp(-r * r),
        "(r + exp(-2*r))*(a + exp(-5*r))": lambda r, a: (r + np.exp(-2 * r)) * (a + np.exp(-5 * r)),
        "abs(a - exp(-6*r))/(1 + exp(7*r))": lambda r, a: np.abs(a - np.exp(-6 * r)) / (1 + np.exp(7 * r)),
        "where(r < a, exp(-8*r), r)": lambda r, a: np.where(r < a, np.exp(-8 * r), r),
        "log(a + exp(-9*r))": lambda r, a: np.log(a + np.exp(-9 * r)),
        "exp(-exp(-10*r))": lambda r, _: np.exp(-np.exp(-10 * r)),
        "r*r2": lambda r, _: r**3,
    }
    table = np.random.default_rng(2).random((300, 3))
    r = np.linalg.norm(table[:, None] - table, axis=2) + np.eye(300)
    names = [f"f{n}" for n in range(len(outputs))]
    formula = "".join(f"{name} = {text}; " for name, text in zip(names, outputs, strict=True)) + f"[{', '.join(names)}]"
    ours = sums(everypair, table, "x,y,z", formula, "double", "--set", "a=0.7")
    for column, (text, function) in zip(ours.T, outputs.items(), strict=True):
        np.testing.assert_allclose(column, others(function(r, 0.7)), rtol=1e-11, atol=1e-12, err_msg=text)
