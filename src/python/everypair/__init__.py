"""Exact computation over every pair of N things: searches on points and bits, sums of pair functions, and formulas.

>>> import everypair as ep
>>> ep.knn(ep.Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), k=1).j.ravel()
array([1, 0, 1])
>>> ep.sum([[0.0, 0.0], [3.0, 4.0]], "r").total
5.0

Each function is the command of its name, and gives the same bytes. Its options are keywords, with _ for -, and take
arrays where the command takes files. Every function takes the first two of these, and all but `prepare`
the rest:

threads
    By default OMP_NUM_THREADS, or one for each core.
progress
    True for a line on standard error, or a function of the share that is done.
checkpoint, checkpoint_every
    A file from which the same call resumes, and the seconds between saves.
memory
    The most bytes that a call may take beside its inputs and results, or a size such as "8G". A larger search runs
    in panels where it can.
comm
    An mpi4py communicator. Every rank makes the same call, and gets the whole result. With own_rows=True, `knn` and
    the counts of `within` give each its own run of the rows, from the result's `first_row` on.
"""

import os

# First, so that a conda environment's C++ library, which its PyTorch needs, is loaded ahead of the system's older one.
import numpy  # noqa: F401

from . import _core
from ._bits import Bits
from ._calls import Error
from ._formulas import eval, sum, top
from ._operator import operator
from ._result import Result
from ._searches import closest, clusters, histogram, knn, matrix, pick, prepare, tree, within

__all__ = [
    "Bits",
    "Error",
    "Result",
    "closest",
    "clusters",
    "eval",
    "histogram",
    "knn",
    "matrix",
    "operator",
    "pick",
    "prepare",
    "sum",
    "top",
    "tree",
    "within",
]
__version__ = _core.version

# Loading the module's HDF5 takes this from the environment, where h5py and child processes still need it.
if "HDF5_USE_FILE_LOCKING" in os.environ:
    os.putenv("HDF5_USE_FILE_LOCKING", os.environ["HDF5_USE_FILE_LOCKING"])
