"""Tells points from bits, finds their position, and holds those that `prepare` was given."""

from typing import Any

import numpy

from ._arrays import Kind
from ._gpu import DeviceArray
from ._inputs import Table

_METRICS_OF_POINTS = ("euclidean", "manhattan", "chebyshev", "dot")


class PreparedPoints:
    """What `prepare` gives for points: a copy of them, so that the array may change afterwards.

    metric
        What `prepare` was given, which searches then take by default.
    """

    def __init__(self, answer: dict[str, Any], kind: Kind) -> None:
        self._values = values = answer["columns"]["points"]
        if values.dtype.kind == "u" and type(values) is DeviceArray:
            self._values = DeviceArray.filling(values.owner, numpy.float16, values.shape)
        elif values.dtype.kind == "u":
            self._values = values.view(numpy.float16)
        self.metric, *self._axes = answer["header"]
        self._held = answer["bits"]
        self._ids: list[str] | None = answer.get("ids")
        self._kind = kind

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        rows, dimensions = self._values.shape
        return f"<everypair: {rows} points of {dimensions} dimensions, prepared for {self.metric}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("what ep.prepare gives cannot be pickled; pickle its input")

    def _table(self, name: str, with_names: bool) -> Table:
        """Names take longer than a query, so they are given only where something reads them."""
        if with_names and self._axes:
            return Table({axis: self._values[:, k] for k, axis in enumerate(self._axes)}, name)
        return Table(self._values, name)


def says_points(keywords: dict[str, Any]) -> bool:
    metric = keywords.get("metric")
    is_of_points = isinstance(metric, str) and metric in _METRICS_OF_POINTS
    return is_of_points or keywords.get("position") is not None or keywords.get("distance") is not None


def holds_points(table: Table, keywords: dict[str, Any]) -> bool:
    """Floats do, unless a keyword is for bits."""
    if says_points(keywords):
        return True
    if keywords.get("format") or keywords.get("column") or keywords.get("metric") not in (None, "cosine"):
        return False
    labels = {str(keywords[name]).lower() for name in ("id", "skip_same") if keywords.get(name)}
    return bool(table.axes) or any(
        values.dtype.kind == "f" and name.lower() not in labels for name, values in table.columns
    )


def choose_position(table: Table, keywords: dict[str, Any]) -> None:
    """A 2-D column is the position where it is called so, or where `position` names it."""
    position = keywords.get("position")
    if isinstance(position, str):
        keywords["position"] = table.parts_of(position) or position
    elif position is None and table.axes:
        keywords["position"] = table.axes
