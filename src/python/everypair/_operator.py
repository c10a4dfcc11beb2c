"""The matrix of a pair function as SciPy's LinearOperator, for its iterative solvers."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy
from numpy.typing import NDArray

from ._autograd import MOST_SPELLED_WEIGHTS
from ._calls import Error
from ._formulas import run_sum, text_of
from ._inputs import Table
from ._options import OperatorOptions, Path

_MOST_WEIGHTS = 4096  # of `times`


def operator(table: Any, pair: Path, diagonal: Any = 0.0, **options: Unpack[OperatorOptions]) -> Any:
    """The matrix f(i, j), its diagonal included, as a scipy.sparse.linalg.LinearOperator. It is never stored.

    >>> operator([[0.0], [2.0]], "1 + r", diagonal=10) @ [1.0, 1.0]
    array([14., 14.])

    table, pair
        As in `sum`, whose options apply. With `queries`, the matrix has a row for each of them.
    diagonal
        A number, or one for each row, that is added to the diagonal of a square matrix.
    """
    from scipy.sparse.linalg import LinearOperator

    if unknown := set(options) - OperatorOptions.__optional_keys__:
        raise TypeError(f"operator() got an unexpected keyword argument '{min(unknown)}'")
    has_queries = options.get("queries") is not None
    keywords: dict[str, Any] = {"table": table, "pair": text_of(pair), "self": not has_queries}
    keywords |= {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}

    def rows_of(**changes: Any) -> int:
        """A sum over no pairs also checks the arguments."""
        return len(run_sum({**keywords, "only": numpy.empty((0, 2), int), "self": False, **changes})["i"])

    rows = rows_of()
    counting = {"pair": "0", "set": None, "queries": None, "query_columns": None, "query_frame": None}
    counting |= dict.fromkeys(("skip", "drop", "pair_values", "box", "cutoff", "query_header"))
    shape = (rows, rows_of(**counting) if has_queries else rows)
    added = numpy.asarray(0.0 if diagonal is None else diagonal)
    if added.dtype.kind not in "biuf" or not numpy.isfinite(added).all():
        raise Error("`diagonal` must be a finite number, or one for each row")
    if added.any() and (shape[0] != shape[1] or added.shape not in ((), (rows,))):
        raise Error(f"`diagonal` has the shape {added.shape}, which does not fit a matrix of {shape[0]} by {shape[1]}")

    def times(vectors: NDArray[Any]) -> dict[str, Any]:
        return run_sum({**keywords, "times": vectors})._on_host()

    def transposed_times(vectors: NDArray[Any]) -> dict[str, Any]:
        """That is the gradient, by `times`, of the product weighted by these vectors."""
        numbers = range(1, vectors.shape[1] + 1)
        weights = Table({f"1:value_{k}": vectors[:, k - 1] for k in numbers}, "the vectors").described()
        step = ("j" if has_queries else "i", *(f"times:{k}" for k in numbers))
        backward = {"backward pass": True, "steps": [step], "weights of i": weights}
        return run_sum({**keywords, **backward, "times": numpy.zeros((shape[1], len(numbers)))})._on_host()

    def product(vectors: NDArray[Any], is_transposed: bool = False) -> NDArray[Any]:
        vectors = numpy.asarray(vectors).reshape(len(vectors), -1)
        if numpy.iscomplexobj(vectors):
            return numpy.asarray(product(vectors.real, is_transposed) + 1j * product(vectors.imag, is_transposed))
        multiply, most = (transposed_times, MOST_SPELLED_WEIGHTS) if is_transposed else (times, _MOST_WEIGHTS)
        runs = (multiply(vectors[:, first : first + most]) for first in range(0, vectors.shape[1], most))
        result = numpy.column_stack([column for run in runs for column in run.values()])
        if added.any():
            result += added.reshape(-1, 1) * vectors
        return result

    def transposed_product(vectors: NDArray[Any]) -> NDArray[Any]:
        return product(vectors, is_transposed=True)

    real = numpy.float32 if options.get("precision") == "single" else numpy.float64
    return LinearOperator(shape, product, transposed_product, product, real, transposed_product)
