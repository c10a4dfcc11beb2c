"""What every function returns: named columns, which also convert to pandas and SciPy."""

import itertools
import math
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _core
from ._arrays import Kind
from ._calls import Error
from ._gpu import GpuKind

_OWN_NAMES = {"_answer", "_columns", "_kind", "_given"}


class Result:
    """Has an attribute for each column, shaped as in the command's HDF5 file and of the input's kind of array.

    result["name"] gives a column too, and dict(result) all of them. `i` and `j` hold row numbers, from 0.

    ids, query_ids
        Lists of the rows' labels, where the input has any; else None.
    """

    __module__ = "everypair"

    def __init__(self, answer: dict[str, Any], kind: Kind) -> None:
        self._answer = answer
        self._columns: dict[str, NDArray[Any]] = answer["columns"]
        self._kind = kind
        if _core.has_gpu and not isinstance(kind, GpuKind):
            self._columns = self._on_host()
        if "words" in answer:
            for name, words in answer.pop("words").items():
                self._columns[name] = numpy.array(words)[self._columns[name]]
        self._give({name: self._convert(column) for name, column in self._columns.items()} if kind else self._columns)

    def _give(self, columns: dict[str, Any]) -> None:
        self._given = columns
        if _OWN_NAMES.isdisjoint(columns):
            vars(self).update(columns)  # quicker than __getattr__

    def _stack_outputs(self, is_flat: bool) -> None:
        """Of `sum` with `times`: value_1, ... become `value`."""
        names = list(self._columns)[: self._answer["n_outputs"]]
        if names:
            value = self._given[names[0]] if is_flat else self._side_by_side(names)
            others = dict(list(self._given.items())[len(names) :])
            self._give({"value": value, **others})

    def _on_host(self) -> dict[str, NDArray[Any]]:
        return {name: numpy.asarray(column) for name, column in self._columns.items()}

    def _convert(self, array: NDArray[Any]) -> Any:
        return self._kind(array) if self._kind and array.dtype.kind in "biuf" and array.dtype.isnative else array

    def keys(self) -> list[str]:
        """The names of the columns."""
        return ["i", *self._given] if self._has_a_record_a_row() else list(self._given)

    def _has_a_record_a_row(self) -> bool:
        """Its `i` then merely counts, and is made on demand."""
        return self._answer["layout"] == "rows" and bool(self._columns)

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"a result is no sequence; its columns are {', '.join(self.keys())}")
        if name == "i" and self._has_a_record_a_row():
            return self._convert(self.first_row + numpy.arange(len(next(iter(self._columns.values())))))
        return self._given[name]

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_given" not in self.__dict__:
            raise AttributeError(name)
        if name in self._given:
            return self._given[name]
        if name == "i" and self._has_a_record_a_row():
            return self[name]
        if name in ("ids", "query_ids"):
            return self._answer.get(name)
        if name in self._bare_totals():
            return self._bare_totals()[name]
        options = {"forces": "forces=True", "virial": "virial=True", "total": 'reduce="sum"'}
        cure = f"; ep.sum gives it with {options[name]}" if name in options else ""
        raise AttributeError(f"the result has no {name}, but {', '.join(self._names())}{cure}")

    @property
    def first_row(self) -> int:
        """With own_rows=True, the number of this rank's first row; else 0."""
        return int(self._answer.get("n_first_row", 0))

    # Where these raise AttributeError, Python goes on to __getattr__.

    @property
    def total(self) -> Any:
        """Of `sum`: a number, or an array with one for each output."""
        totals = list(self._answer.get("totals", {}).values())[: self._answer.get("n_totals")]
        if not totals:
            raise AttributeError
        return totals[0] if len(totals) == 1 else self._numbers(totals)

    @property
    def virial(self) -> Any:
        """Of `sum` with virial=True: w_xx, w_xy, ... as axes x axes."""
        totals = [total for name, total in self._bare_totals().items() if name.startswith("w_")]
        if not totals:
            raise AttributeError
        return self._numbers(totals).reshape(math.isqrt(len(totals)), -1)

    @property
    def forces(self) -> Any:
        """Of `sum` with forces=True: fx, fy, ... as rows x axes."""
        if "forces" not in self._answer:
            axes = self._force_columns()
            if not axes:
                raise AttributeError
            self._answer["forces"] = self._side_by_side(axes)
        return self._answer["forces"]

    def _bare_totals(self) -> dict[str, Any]:
        """Those that no column has: the virial, and the derivatives by parameters."""
        return dict(list(self._answer.get("totals", {}).items())[self._answer.get("n_totals") :])

    def _numbers(self, numbers: list[Any]) -> Any:
        return self._convert(numpy.array(numbers))

    def _side_by_side(self, names: list[str]) -> Any:
        if isinstance(self._kind, GpuKind):
            return self._kind.stack([self._given[name] for name in names])
        first = self._columns[names[0]]
        table = numpy.empty((len(first), len(names)), first.dtype)
        for place, name in enumerate(names):
            table[:, place] = self._columns[name]
        return self._convert(table)

    def _force_columns(self) -> list[str]:
        """They follow the outputs, ahead of the gradients d_..."""
        if "n_outputs" not in self._answer:
            return []
        return [name for name in list(self._columns)[self._answer["n_outputs"] :] if name[0] == "f"]

    def _names(self) -> list[str]:
        bare = self._bare_totals()
        known = {"forces": self._force_columns(), "total": self._answer.get("n_totals")}
        known |= {"virial": any(name.startswith("w_") for name in bare)}
        known |= {name: name in self._answer for name in ("ids", "query_ids")}
        return [*self.keys(), *bare, *(name for name, is_there in known.items() if is_there)]

    def __dir__(self) -> list[str]:
        return sorted({*self._names(), "keys", "to_linkage", "to_pandas", "to_scipy"})

    def __repr__(self) -> str:
        parts = [f"{name} {column.dtype}{list(column.shape)}" for name, column in self._columns.items()]
        if totals := list(self._answer.get("totals", {}).values())[: self._answer.get("n_totals")]:
            parts.append(f"total {', '.join(map(repr, totals))}")
        parts += [f"{name} {total!r}" for name, total in self._bare_totals().items()]
        return f"<everypair.Result: {', '.join(parts)}>"

    def _records(self) -> dict[str, NDArray[Any]]:
        """The columns flat and on the host, with the row numbers that their shape implies."""
        layout, columns = self._answer["layout"], self._on_host()
        if layout == "records" or not columns:
            return columns
        first = next(iter(columns.values()))
        if layout == "rows":
            return {"i": self.first_row + numpy.arange(len(first)), **columns}
        if layout == "neighbours":
            found = columns["j"] >= 0
            return {
                "i": self.first_row + numpy.nonzero(found)[0],
                **{name: column[found] for name, column in columns.items()},
            }
        i, j = numpy.indices(first.shape) if layout == "matrix" else numpy.triu_indices(self._answer["n_rows"], 1)
        return {"i": i.ravel(), "j": j.ravel(), **{name: column.ravel() for name, column in columns.items()}}

    def _pairs(self) -> dict[str, NDArray[Any]]:
        """As `skip`, `only` and `drop` take them."""
        return {name: column for name, column in self._records().items() if name in ("i", "j")}

    def to_linkage(self) -> NDArray[numpy.float64]:
        """Of `tree`: SciPy's single-linkage matrix, at the distance or at 1 - similarity, as a NumPy array.

        The trees of a forest join at infinity. A negative height is refused, as SciPy would.
        """
        if "n_leaves" not in self._answer:
            raise Error("only the result of ep.tree makes a linkage")
        columns, rows = self._on_host(), self._answer["n_leaves"]
        heights = columns["distance"] if "distance" in columns else 1 - columns["similarity"]
        rounding = 0 if "distance" in columns else 1e-6  # in the dot product of unit vectors in single precision
        if (heights < -rounding).any():
            raise Error("a linkage holds no negative distances, and so no similarities above 1")
        heights = numpy.maximum(heights, 0)
        edges = zip(columns["i"].tolist(), columns["j"].tolist(), heights.tolist(), strict=True)
        parents, sizes = list(range(rows)), [1] * rows
        joins: list[tuple[int, int, float, int]] = []

        def top(node: int) -> int:
            while parents[node] != node:
                parents[node] = node = parents[parents[node]]
            return node

        for i, j, height in itertools.chain(edges, ((0, row, numpy.inf) for row in range(rows))):
            if len(joins) == rows - 1:
                break
            low, high = sorted((top(i), top(j)))
            if low != high:
                parents[low] = parents[high] = len(parents)
                parents.append(len(parents))
                sizes.append(sizes[low] + sizes[high])
                joins.append((low, high, height, sizes[-1]))
        return numpy.array(joins, numpy.float64).reshape(-1, 4)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each record, and row numbers in `i` and `j`.

        A matrix gives a row for each pair, and `knn` none for a place that no row fills.
        """
        import pandas

        return pandas.DataFrame(self._records())

    def to_scipy(self) -> Any:
        """The pairs of a search as a sparse array (CSR), with a row for each i and a column for each j.

        A value of 0 is stored like any other. Where a search meets each pair once, both orders are stored, so the
        array is symmetric; that of `knn` is not.
        """
        import scipy.sparse

        records = self._records()
        if "j" not in records or "n_columns" not in self._answer:
            raise Error(f"only pairs make a sparse array, and this result has {', '.join(self._columns)}")
        i, j, values, *_ = records.values()
        is_half = self._answer["n_each_pair_once"] and self._answer["layout"] != "neighbours" and bool((i < j).all())
        if is_half:
            i, j, values = numpy.concatenate([i, j]), numpy.concatenate([j, i]), numpy.concatenate([values, values])
        return scipy.sparse.csr_array((values, (i, j)), shape=(self._answer["n_rows"], self._answer["n_columns"]))


_OWN_NAMES.update(vars(Result))
