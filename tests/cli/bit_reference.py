"""What each search on bits must give, from the definitions of the metrics in exact fractions."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction

import h5py
import numpy as np
from scipy.sparse.csgraph import connected_components

METRICS = {
    "dice": "dice",
    "cosine": "cosine",
    "even-tversky": "tversky --alpha 0.3 --beta 0.3",
    "tversky": "tversky --alpha 0.9 --beta 0.15",
    "substructure": "tversky --alpha 1 --beta 0",
    "hamming": "hamming",
}


def clumped_rows(count, width):
    """Many ties, equal rows, rows of zeros, and weights from 0 to nearly the width."""
    random = np.random.default_rng(count)
    centres = random.random((count // 8, width)) < random.random((count // 8, 1))
    rows = centres[random.integers(len(centres), size=count)] ^ (random.random((count, width)) < 0.05)
    rows[random.integers(count, size=4)] = False
    return rows


def save_rows(name, rows):
    np.save(name, rows)
    return name


def nearness(metric, a, b, c):
    """Larger is nearer. For cosine it is the square of the value."""
    name, *options = metric.split()
    if name == "hamming":
        return Fraction(2 * c - a - b)
    if c == 0:
        return Fraction(0)
    if name == "tversky":
        return c / (Fraction(options[1]) * (a - c) + Fraction(options[3]) * (b - c) + c)
    return {"dice": Fraction(2 * c, a + b), "cosine": Fraction(c * c, a * b)}[name]


def root(square):
    with localcontext(prec=60):
        return float((Decimal(square.numerator) / square.denominator).sqrt())


class Reference:
    """Each method gives the datasets of a command's HDF5 result. `left_out` is a mask over (i, j)."""

    def __init__(self, metric, rows, queries=None, left_out=None):
        self.metric, self.width, self.is_one_set = metric, rows.shape[1], queries is None
        self.field = "distance" if metric == "hamming" else "similarity"
        self.is_symmetric = not metric.startswith("tversky") or metric.split()[2] == metric.split()[4]
        first = rows if queries is None else queries
        sizes = (self.width + 1,) * 3
        both = (first.astype("f4") @ rows.T.astype("f4")).astype(int)
        triple = np.ravel_multi_index((first.sum(1)[:, None], rows.sum(1)[None, :], both), sizes)
        seen = np.flatnonzero(np.bincount(triple.ravel()))
        exact = [nearness(metric, *map(int, counts)) for counts in zip(*np.unravel_index(seen, sizes), strict=True)]
        self.levels = sorted(set(exact), reverse=True)
        places = {level: place for place, level in enumerate(self.levels)}
        table = np.zeros(math.prod(sizes), "u2")
        table[seen] = [places[level] for level in exact]
        self.level = table[triple]
        to_value = {"hamming": lambda level: int(-level), "cosine": root}.get(metric, float)
        self.values = np.array([to_value(level) for level in self.levels])

        self.partners = np.ones(triple.shape, bool) if left_out is None else ~left_out
        if self.is_one_set:
            self.partners &= self.partners.T & ~np.eye(len(rows), dtype=bool)
        self.pairs = np.triu(self.partners) if self.is_one_set and self.is_symmetric else self.partners

    def passes(self, limit):
        if limit is None:
            return True
        least = {"hamming": -Fraction(limit), "cosine": Fraction(limit) ** 2}.get(self.metric, Fraction(limit))
        return self.level < sum(level >= least for level in self.levels)

    def listed(self, i, j):
        return {"i": i, "j": j, self.field: self.values[self.level[i, j]]}

    def matrix(self):
        values = self.values[self.level]
        return {self.field: values[self.pairs] if self.is_one_set and self.is_symmetric else values}

    def knn(self, k, limit=None, with_self=False):
        absent = len(self.levels) + 1
        order = np.where(self.partners & self.passes(limit), self.level + 1, absent).astype("u2")
        if with_self:
            np.fill_diagonal(order, 0)
        j = np.argsort(order, kind="stable")[:, :k]
        is_empty = np.take_along_axis(order, j, 1) == absent
        values = self.values[np.take_along_axis(self.level, j, 1)]
        nothing = self.width if self.metric == "hamming" else 0
        return {"j": np.where(is_empty, -1, j), self.field: np.where(is_empty, nothing, values)}

    def within(self, limit):
        return self.listed(*np.nonzero(self.pairs & self.passes(limit)))

    def count(self, limit):
        return {"count": (self.partners & self.passes(limit)).sum(1)}

    def closest(self, k, limit=None):
        i, j = np.nonzero(self.pairs & self.passes(limit))
        best = np.argsort(self.level[i, j], kind="stable")[:k]
        return self.listed(i[best], j[best])

    def histogram(self, bins):
        if self.metric == "hamming":
            return {"count": np.bincount(self.values[self.level[self.pairs]], minlength=self.width + 1)}
        if self.metric == "cosine":
            places = [math.isqrt(math.floor(level * bins**2)) for level in self.levels]
        else:
            places = [math.floor(level * bins) for level in self.levels]
        return {"count": np.bincount(np.minimum(places, bins - 1)[self.level[self.pairs]], minlength=bins)}

    def components(self, limit):
        labels = connected_components(self.partners & self.passes(limit))[1]
        return {"cluster": np.unique(labels, return_index=True)[1][labels]}

    def butina(self, limit):
        near = self.partners & self.passes(limit)
        cluster = np.full(len(near), -1)
        for centre in np.argsort(near.sum(1), kind="stable")[::-1]:
            if cluster[centre] < 0:
                cluster[near[centre] & (cluster < 0)] = cluster[centre] = centre
        return {"cluster": cluster}

    def searches(self, limit):
        """Every command but `matrix`: its name, its words, and a function that gives its result."""
        metric = ["--metric", *self.metric.split()]
        limited = [*metric, "--max-distance" if self.metric == "hamming" else "--min-similarity", limit]
        bins = [] if self.metric == "hamming" else ["--bins", 20]
        found = {
            "knn": (["knn", "-k", 6, *metric], lambda: self.knn(6)),
            "limited-knn": (["knn", "-k", 12, *limited], lambda: self.knn(12, limit)),
            "within": (["within", *limited], lambda: self.within(limit)),
            "count": (["within", "--count", *limited], lambda: self.count(limit)),
            "closest": (["closest", "-k", 900, *metric], lambda: self.closest(900)),
            "histogram": (["histogram", *bins, *metric], lambda: self.histogram(20)),
        }
        if self.is_one_set and self.is_symmetric:
            found["components"] = (["clusters", *limited], lambda: self.components(limit))
            found["butina"] = (["clusters", "--method", "butina", *limited], lambda: self.butina(limit))
        return found


def assert_holds(path, expected, note=None):
    with h5py.File(path) as file:
        for name, values in expected.items():
            np.testing.assert_array_equal(file[name][()], values, err_msg=f"{name} of {note}", strict=False)
            assert file[name].shape == values.shape, note
