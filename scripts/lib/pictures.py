"""Reads a histogram or a matrix for scripts/plot, and draws it. A matrix is averaged down row by row."""

import csv
import gzip
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

PIXELS = 1000
PIECE = 1 << 22
MOST_LABELS = 50  # along an axis
MOST_NUMBERS = 16  # along an axis, for each cell to show its value
LONGEST_LABEL = 30
VALUE_NAMES = ("distance", "similarity")
NEITHER = "this is neither a histogram nor a matrix (without --long)"


@dataclass
class Histogram:
    name: str
    edges: NDArray[Any]  # the lower ones
    counts: NDArray[Any]
    sums: dict[str, NDArray[Any]] = field(default_factory=dict)  # of the outputs of a weight

    def has_equal_ratios(self) -> bool:
        edges = self.edges
        return len(edges) > 2 and edges[0] > 0 and np.allclose(edges[1:] / edges[:-1], edges[1] / edges[0])

    def all_edges(self) -> NDArray[Any]:
        """A result does not hold the last upper edge, so that bin is taken to follow the one before it."""
        if len(self.edges) == 1:
            return np.append(self.edges, self.edges + 1)
        before, last = self.edges[-2:]
        return np.append(self.edges, last * last / before if self.has_equal_ratios() else 2 * last - before)

    def is_of_integers(self) -> bool:
        return self.name == "distance" and self.edges.dtype.kind != "f"


class Matrix:
    def __init__(self, name: str, rows: int, columns: int) -> None:
        if rows == 0 or columns == 0:
            raise ValueError("the matrix is empty")
        self.name = name
        self.rows = rows
        self.columns = columns
        self.row_ids: list[str] = []  # empty unless they are few
        self.column_ids: list[str] = []
        self.sums = np.zeros((min(rows, PIXELS), min(columns, PIXELS)))
        self.counts = np.zeros_like(self.sums)
        # The first column of each pixel.
        self.starts = -(-np.arange(self.sums.shape[1]) * columns // self.sums.shape[1])

    def add(self, row: int, column: int, values: NDArray[Any]) -> None:
        """Takes consecutive values of one row."""
        first, last = np.searchsorted(self.starts, [column, column + len(values) - 1], side="right") - 1
        cuts = np.maximum(self.starts[first : last + 1] - column, 0)
        line = row * len(self.sums) // self.rows
        self.sums[line, first : last + 1] += np.add.reduceat(values, cuts, dtype=np.float64)
        self.counts[line, first : last + 1] += np.diff(cuts, append=len(values))

    def mirror(self) -> None:
        self.sums = self.sums + self.sums.T
        self.counts = self.counts + self.counts.T

    def means(self) -> NDArray[Any]:
        return np.divide(self.sums, self.counts, out=np.full_like(self.sums, np.nan), where=self.counts > 0)


def matrix_of_array(name: str, values: Any) -> Matrix:
    """`values` stays on disk: an HDF5 dataset or a mapped array."""
    if values.ndim == 2:
        matrix = Matrix(name, *values.shape)
        for row in range(matrix.rows):
            for column in range(0, matrix.columns, PIECE):
                matrix.add(row, column, values[row, column : column + PIECE])
        return matrix
    rows = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if values.ndim != 1 or rows * (rows - 1) // 2 != len(values):
        raise ValueError(NEITHER)
    matrix = Matrix(name, rows, rows)
    start = 0
    for row in range(rows - 1):
        matrix.add(row, row + 1, values[start : start + rows - 1 - row])
        start += rows - 1 - row
    matrix.mirror()
    return matrix


def few_ids(dataset: Any) -> list[str]:
    return [] if dataset is None or len(dataset) > MOST_LABELS else list(dataset.asstr(errors="replace")[:])


def read_hdf5(path: Path) -> Histogram | Matrix:
    with h5py.File(path, locking=False) as file:
        name = next((name for name in VALUE_NAMES if name in file), None)
        if name is None or "j" in file:
            raise ValueError(NEITHER)
        if "count" in file:
            others = [key for key in file if key not in (name, "count", "ids", "query_ids", "provenance")]
            return Histogram(name, file[name][:], file["count"][:], {key: file[key][:] for key in others})
        matrix = matrix_of_array(name, file[name])
        matrix.column_ids = few_ids(file.get("ids"))
        # Queries may have no ids, and be as many as the rows.
        is_one_set = "query_ids" not in file and np.array_equal(matrix.sums, matrix.sums.T)
        matrix.row_ids = matrix.column_ids if is_one_set else few_ids(file.get("query_ids"))
        return matrix


def read_npy(path: Path) -> Histogram | Matrix:
    values = np.load(path, mmap_mode="r")
    names = list(values.dtype.names or ())
    if names[1:2] == ["count"] and names[0] in VALUE_NAMES:
        return Histogram(names[0], values[names[0]], values["count"], {key: values[key] for key in names[2:]})
    if values.dtype.kind not in "uf":
        raise ValueError(NEITHER)
    return matrix_of_array("distance" if values.dtype.kind == "u" else "value", values)


def ending(path: Path) -> str:
    return "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :]).lower()


def text_lines(path: Path) -> Iterator[list[str]]:
    opener: Any = gzip.open if ending(path).endswith(".gz") else open
    with opener(path, "rt", newline="", encoding="utf-8", errors="replace") as file:
        yield from csv.reader(file) if ending(path).startswith(".csv") else (line[:-1].split("\t") for line in file)


def read_text(path: Path) -> Histogram | Matrix:
    lines = text_lines(path)
    header = next(lines, [])
    if header[1:2] == ["count"] and header[0] in VALUE_NAMES:
        edges, counts, *sums = np.array(list(lines), dtype=float).T
        if not sums and np.array_equal(edges, np.arange(len(edges))):
            edges = edges.astype(int)
        return Histogram(header[0], edges, counts, dict(zip(header[2:], sums, strict=True)))
    if header[:1] != [""]:
        raise ValueError(NEITHER)
    matrix = Matrix("value", sum(1 for _ in text_lines(path)) - 1, len(header) - 1)
    matrix.column_ids = header[1:] if matrix.columns <= MOST_LABELS else []
    for row, cells in enumerate(lines):
        if len(cells) != len(header):
            raise ValueError(f"row {row} has {len(cells) - 1} values, not {matrix.columns}")
        matrix.add(row, 0, np.array(cells[1:], dtype=float))
        if matrix.rows <= MOST_LABELS:
            matrix.row_ids.append(cells[0])
    return matrix


def read(path: Path) -> Histogram | Matrix:
    readers = {".h5": read_hdf5, ".npy": read_npy, **dict.fromkeys([".tsv", ".csv", ".tsv.gz", ".csv.gz"], read_text)}
    if ending(path) not in readers:
        raise ValueError(f"the name must end in {', '.join(readers)}")
    return readers[ending(path)](path)


def label(axes: Axes, matrix: Matrix, picture: AxesImage) -> None:
    """Names the rows and columns where they are few, and where they are very few writes each value in its cell."""
    for axis, ids, angle in ((axes.xaxis, matrix.column_ids, 90), (axes.yaxis, matrix.row_ids, 0)):
        axis.set_major_locator(MaxNLocator(integer=True))
        if ids:
            shown = [one if len(one) <= LONGEST_LABEL else one[: LONGEST_LABEL - 1] + "…" for one in ids]
            axis.set_ticks(range(len(ids)), shown, rotation=angle, fontsize=min(10, 300 / len(ids)), parse_math=False)
    if max(matrix.rows, matrix.columns) > min(MOST_NUMBERS, PIXELS):
        return
    for (row, column), value in np.ndenumerate(matrix.means()):
        if not np.isnan(value):
            text = f"{value:.0f}" if value == np.round(value) and abs(value) < 1e6 else f"{value:.3g}"
            colour = "black" if value > np.mean(picture.get_clim()) else "white"
            axes.text(column, row, text, color=colour, fontsize=8, ha="center", va="center")


def draw(result: Histogram | Matrix, title: str, log: bool) -> Figure:
    figure = Figure(figsize=(8, 6), layout="constrained")
    has_sums = isinstance(result, Histogram) and bool(result.sums)
    axes = figure.add_subplot(1 + has_sums, 1, 1)
    axes.set_title(title, parse_math=False)
    if isinstance(result, Matrix):
        if log:
            raise ValueError("--log is for histograms")
        extent = (-0.5, result.columns - 0.5, result.rows - 0.5, -0.5)
        aspect: Any = "equal" if result.rows == result.columns else "auto"
        picture = axes.imshow(result.means(), extent=extent, aspect=aspect)
        figure.colorbar(picture, label=result.name)
        label(axes, result, picture)
        axes.set(xlabel="j", ylabel="i")
        return figure
    counts, edges = result.counts, result.all_edges()
    if result.is_of_integers():
        # Sequences have a bin for each site, and nearly all are empty.
        counts = counts[: np.flatnonzero(counts).max(initial=0) + 1]
        edges = edges[: len(counts) + 1] - 0.5
    axes.stairs(counts, edges, fill=True)
    axes.set(xlabel=result.name, ylabel="pairs", yscale="log" if log else "linear")
    axes.set_xscale("log" if result.has_equal_ratios() else "linear")
    if has_sums:
        below = figure.add_subplot(2, 1, 2, sharex=axes, xlabel=result.name, ylabel="mean over the pairs")
        steps = [
            below.stairs(sums / np.where(counts > 0, counts, np.nan), edges, baseline=None)
            for sums in result.sums.values()
        ]
        below.legend(steps, list(result.sums))
    return figure
