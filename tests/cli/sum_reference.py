"""Dense NumPy references for sums, and the files that go with them."""

import itertools

import h5py
import numpy as np


def save(name, **columns):
    """A structured array, in which `x` may be all of the position."""
    position = np.asarray(columns.pop("x"), float)
    columns = dict(zip("xyzuvw", position.reshape(len(position), -1).T, strict=False)) | columns
    np.save(name, np.rec.fromarrays(list(columns.values()), names=list(columns)))
    return name


def save_pairs(name, pairs):
    np.savetxt(name, pairs, fmt="%d")
    return name


def read(path):
    """Columns and totals together."""
    with h5py.File(path) as file:
        columns = {name: dataset[()] for name, dataset in file.items() if name != "provenance"}
        return columns | {name: np.squeeze(value) for name, value in file.attrs.items()}


def run(everypair, *arguments, **options):
    """What `read` gives, and `kernel`, the line that names it."""
    outcome = everypair("sum", *arguments, "-o", "out.h5", **options)
    return read("out.h5") | {"kernel": outcome.err.split("kernel ")[1].split()[0]}


def displacements(rows_i, rows_j, cell=None, images=0):
    """To the nearest image: by rounding, and then among so many cells each way."""
    d = rows_i[:, None] - rows_j[None]
    if cell is None:
        return d
    d = best = d - np.round(d @ np.linalg.pinv(cell)) @ cell
    for steps in itertools.product(range(-images, images + 1), repeat=len(cell)) if images else ():
        other = d + np.array(steps) @ cell
        best = np.where((other**2).sum(-1, keepdims=True) < (best**2).sum(-1, keepdims=True), other, best)
    return best


def slopes(function, values, step=1e-6):
    """The gradient by central differences."""
    values = np.array(values, float)
    gradient = np.zeros_like(values)
    for place in np.ndindex(values.shape):
        change = np.zeros_like(values)
        change[place] = step
        gradient[place] = (function(values + change) - function(values - change)) / (2 * step)
    return gradient
