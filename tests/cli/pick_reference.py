"""Trees, picks and leaders by their definitions, from the matrix of all values, and inputs of every kind for them."""

from dataclasses import dataclass

import numpy as np
from point_reference import values_of
from scipy.spatial.distance import cdist


def allele_distances(a, b):
    return np.array([((row != b) & (row > 0) & (b > 0)).sum(1) for row in a])


def shared_sites(a, b):
    return (a > 0).astype(int) @ (b > 0).T


def minhash_similarities(a, b):
    return np.array([(row == b).sum(1) / len(row) for row in a])


def minmax_similarities(a, b):
    return np.array([np.minimum(row, b).sum(1) / np.maximum(np.maximum(row, b).sum(1), 1) for row in a])


def near_copies(random, rows, slots, values, changed=0.2, families=12):
    """Integers below `values`, in families."""
    copies = random.integers(values, size=(families, slots))[random.integers(families, size=rows)]
    return np.where(random.random(copies.shape) < changed, random.integers(values, size=copies.shape), copies)


@dataclass
class Kind:
    rows: np.ndarray
    options: tuple
    measure: object
    sign: int = 1  # -1 for a similarity

    @property
    def name(self):
        return "distance" if self.sign > 0 else "similarity"

    def distances(self, queries=None):
        """A similarity is negated."""
        return self.sign * self.measure(self.rows if queries is None else queries, self.rows).astype(float)

    def limit(self, distance):
        return "--max-distance" if self.sign > 0 else "--min-similarity", f"{self.sign * distance:.17g}"


def make_kinds():
    """Clumps that a row's few nearest do not leave, with many ties and equal rows."""
    random = np.random.default_rng(21)
    plane = (25 * random.integers(8, size=(30, 2)))[random.integers(30, size=1500)] + random.integers(9, size=(1500, 2))
    wide = 3 * random.normal(size=(15, 24))[random.integers(15, size=1200)] + random.normal(size=(1200, 24))
    bits = near_copies(random, 1300, 64, 2, 0.1)
    return {
        "plane": Kind(plane.astype(float), (), cdist),
        "formula": Kind(plane[:1100].astype(float), ("--distance", "r2"), lambda a, b: cdist(a, b, "sqeuclidean")),
        "cosine": Kind(wide, ("--metric", "cosine"), lambda a, b: values_of("cosine", a, b), -1),
        "hamming": Kind(bits.astype(bool), (), lambda a, b: 64 * cdist(a, b, "hamming")),
        "tanimoto": Kind(bits.astype(bool), ("--metric", "tanimoto"), minmax_similarities, -1),
        "alleles": Kind(near_copies(random, 1100, 30, 6, 0.1), ("--metric", "alleles"), allele_distances),
        "minmax": Kind(near_copies(random, 1100, 20, 4), ("--metric", "minmax"), minmax_similarities, -1),
    }


KINDS = make_kinds()


def spanning_tree(distances):
    """Prim's method under the order (distance, i, j). Infinity is no edge."""
    rows = np.arange(len(distances))
    keys = np.unique(distances, return_inverse=True)[1].reshape(distances.shape) * len(rows) ** 2
    keys += np.minimum.outer(rows, rows) * len(rows) + np.maximum.outer(rows, rows)
    outside, shortest, edges = rows > 0, keys[0].copy(), []
    while outside.any():
        row = rows[outside][shortest[outside].argmin()]
        edges.append(shortest[row])
        outside[row] = False
        shortest = np.minimum(shortest, keys[row])
    pairs = [divmod(int(key) % len(rows) ** 2, len(rows)) for key in sorted(edges)]
    return [(i, j, distances[i, j]) for i, j in pairs if distances[i, j] < np.inf]


def max_min(distances, k, first=None, held=np.inf):
    nearest, picks = np.broadcast_to(held, len(distances)).astype(float), []
    while len(picks) < min(k, len(distances)):
        row = first if first is not None and not picks else int(np.nanargmax(nearest))
        picks.append((row, nearest[row]))
        nearest = np.minimum(nearest, distances[row])
        nearest[row] = np.nan
    return picks


def leaders(passes, order):
    centres = np.full(len(passes), -1)
    for row in order:
        if centres[row] < 0:
            centres[passes[row] & (centres < 0)] = centres[row] = row
    return centres.tolist()
