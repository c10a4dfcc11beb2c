"""Tells points from bits, finds their position, and holds those that `prepare` was given."""

from collections.abc import Iterable
from typing import Any

import numpy

from ._arrays import Kind
from ._gpu import DeviceArray
from ._inputs import Table

_METRICS_OF_POINTS = ("euclidean", "manhattan", "chebyshev", "dot")
_KEYWORDS_OF_POINTS = ("position", "distance", "sky", "box", "box from file")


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
    return is_of_points or any(keywords.get(name) is not None for name in _KEYWORDS_OF_POINTS)


def holds_points(table: Table, keywords: dict[str, Any]) -> bool:
    """Floats do, unless a keyword is for bits."""
    if says_points(keywords):
        return True
    if keywords.get("format") or keywords.get("column") or keywords.get("metric") not in (None, "cosine"):
        return False
    labels = {str(keywords[name]).lower() for name in ("id", "skip_same", "prefer") if keywords.get(name)}
    return bool(table.axes) or any(
        values.dtype.kind == "f" and name.lower() not in labels for name, values in table.columns
    )


def choose_position(table: Table, keywords: dict[str, Any]) -> None:
    """A 2-D column is the position where it is called so, or where `position` names it."""
    keyword = position_keyword(keywords)
    position = keywords.get(keyword)
    if table.axes and (position is None or (keyword == "sky" and isinstance(position, str) and position == "all")):
        keywords[keyword] = table.axes
    elif isinstance(position, str):
        keywords[keyword] = table.parts_of(position) or position


def position_keyword(keywords: dict[str, Any]) -> str:
    return "position" if keywords.get("sky") is None else "sky"


def describe_space(keywords: dict[str, Any]) -> None:
    """The box, the sky and angles, as the module takes them."""
    if isinstance(keywords.get("sky"), bool):
        keywords["sky"] = "all" if keywords["sky"] else None
    if keywords.get("sky") is not None and isinstance(keywords.get("max_distance"), str):
        keywords["max_distance as text"] = keywords.pop("max_distance")
    describe_box(keywords)


def describe_box(keywords: dict[str, Any]) -> None:
    """The rows of a 3 x 3 array are the cell's vectors."""
    box = keywords.get("box")
    if isinstance(box, str) and box == "file":
        keywords["box"], keywords["box from file"] = None, True
    elif isinstance(box, Iterable) and numpy.shape(rows := numpy.array(_as_lists(box), dtype=object)) == (3, 3):
        keywords["box"] = list(rows.flat)


def _as_lists(array: Any) -> Any:
    return array.tolist() if hasattr(array, "tolist") else array
