"""Describes tables, lists and labels to the module, whose readers take them as they take the arrays of a file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy

from ._arrays import Kind, as_labels, kind_of, to_array
from ._calls import Error

_INTEGERS = (int, numpy.integer)


def is_path(value: object) -> bool:
    return isinstance(value, (str, bytes)) or hasattr(value, "__fspath__")


def path_of(value: Any) -> bytes:
    path = os.fsencode(value)
    if b"\0" in path:
        raise Error("a path holds no zero byte; ep.Bits.packed takes bytes as bits")
    return path


def _named_columns(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """Of a dict, a DataFrame of pandas or Polars, or a structured array."""
    if type(value) is dict:
        return value.items()
    if isinstance(value, numpy.ndarray):
        return [(name, value[name]) for name in value.dtype.names] if value.dtype.names else None
    if isinstance(value, Mapping) or (hasattr(value, "columns") and hasattr(value, "items")):
        return value.items()  # type: ignore[no-any-return]
    if hasattr(value, "columns"):
        return [(name, value[name]) for name in getattr(value, "column_names", value.columns)]
    return None


def names_of(keys: list[Any]) -> list[str]:
    """pandas numbers the columns that have no names, and they keep their numbers where some are chosen."""
    numbered = [place for place, key in enumerate(keys) if isinstance(key, _INTEGERS)]
    if len(numbered) < len(keys) and all(keys[place] != place for place in numbered):
        return list(map(str, keys))
    return ["" if isinstance(key, _INTEGERS) else str(key) for key in keys]


def _holds_objects(column: Any) -> bool:
    """Of a column of pandas, which would be slow to convert and is rarely read."""
    return hasattr(column, "iloc") and column.ndim == 1 and column.dtype.kind == "O"


class Table:
    """Columns in memory. `name` is for messages, and `labels` are the columns that may be read as text."""

    __slots__ = ("axes", "bit_names", "columns", "kind", "name", "rows")

    def __init__(self, value: Any, name: str, labels: Iterable[object] = ()) -> None:
        self.name = name
        self.kind: Kind = None
        self.rows = -1
        self.axes: list[str] = []  # of the column `position`
        self.columns: list[tuple[str, Any]] = []  # a plain array is one, with no name
        self.bit_names: list[str] = []  # of the columns that were joined into bit vectors
        named = _named_columns(value)
        if named is None:
            self._add("", value, labels)
            return
        named = list(named)
        for key, (_, column) in zip(names_of([key for key, _ in named]), named, strict=True):
            self._add(key, column, labels)
        if not self.columns:
            raise Error(f"{name} has no columns")

    def _add(self, key: str, column: Any, labels: Iterable[object]) -> None:
        if type(column) is not numpy.ndarray or column.ndim == 0:
            called = f"the column {key} of {self.name}" if key else self.name
            if key and isinstance(column, int | float):
                cure = f'give every row that value with set={{"{key}": {column}}}'
                raise Error(f"{called} is one number; for one row write [{column}], or for a formula {cure}")
            self.kind = self.kind or kind_of(column)
            column = column if key and _holds_objects(column) else to_array(column, called)
        if column.ndim > 2:
            raise Error(f"{key or self.name} has the shape {column.shape}, but needs one or two dimensions, rows first")
        if self.columns and len(column) != self.rows:
            first = self.columns[0][0]
            raise Error(
                f"{self.name} has {self.rows} rows in {'position' if self.axes else first}, but {len(column)} in {key}"
            )
        self.rows = len(column)
        if key == "position":
            self._add_position(column)
            return
        if column.dtype.kind not in "biuf":
            names = (key.lower(), f"#{len(self.columns) + 1}")
            if any(isinstance(label, str) and label.lower() in names for label in labels):
                column = as_labels(numpy.asarray(column))
        self.columns.append((key, column))

    def _add_position(self, column: Any) -> None:
        if column.ndim == 1:
            column = numpy.asarray(column)[:, None]
        count = column.shape[1]
        if count == 0:
            raise Error(f"the position of {self.name} has no columns")
        self.axes = ["x", "y", "z"][:count] if count <= 3 else [f"x{k + 1}" for k in range(count)]
        for axis, name in enumerate(self.axes):
            self.columns.append((name, column[:, axis]))

    def is_wide_and_unnamed(self) -> bool:
        """Its columns are then x1, x2, ..., and none is x, y or z."""
        key, first = self.columns[0]
        return not key and (len(self.columns) > 3 or (first.ndim == 2 and first.shape[1] > 3))

    def parts_of(self, key: str) -> list[str]:
        """The names of the columns that a 2-D value gives; else none."""
        if key == "position":
            return self.axes
        width = next((column.shape[1] for name, column in self.columns if name == key and column.ndim == 2), 1)
        return [f"{key}{k + 1}" for k in range(width)] if width > 1 else []

    def single_columns(self) -> list[Any]:
        """As the module counts them."""
        return [
            column if column.ndim == 1 else column[:, k]
            for _, column in self.columns
            for k in range(1 if column.ndim == 1 else column.shape[1])
        ]

    def described(self) -> tuple[str, int, list[tuple[str, str, Any]], list[str]]:
        """As Keywords::input takes it. What is neither numbers nor text is there by its name alone."""
        return (
            self.name,
            self.rows,
            [
                (key, column.dtype.str, column)
                if column.dtype.kind in "biufSU"
                else (key, "", numpy.broadcast_to(False, column.shape))
                for key, column in self.columns
            ],
            self.bit_names if all(self.bit_names) else [],
        )


def describe_lists(keywords: dict[str, Any], names: tuple[str, ...]) -> None:
    """Those of the keywords that are lists of rows or pairs, or labels."""
    if "skip_same" in keywords and not isinstance(keywords["skip_same"], str | None):
        cure = "`groups` takes the labels" if "groups" in names else "put the labels into the table, as a dict"
        raise Error(f"`skip_same` takes the name of a column; {cure}")
    for name in names:
        if name not in keywords or (value := keywords[name]) is None:
            continue
        if is_path(value):
            keywords[name] = path_of(value)
            continue
        if name.endswith("groups"):
            value = as_labels(to_array(value, f"`{name}`"))
        elif hasattr(value, "_pairs"):
            value = value._pairs()
        elif isinstance(value, Set | Iterator):
            value = list(value)
        keywords[name] = Table(value, f"`{name}`").described()
