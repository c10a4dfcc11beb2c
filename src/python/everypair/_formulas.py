"""sum, eval and top: formulas on a table."""

import os
from typing import Any, Unpack

import numpy

from ._arrays import Kind
from ._autograd import differentiable_eval, differentiable_sum, needs_gradient
from ._calls import Error, run, warn
from ._gpu import DeviceArray
from ._inputs import Table, describe_lists, is_path, path_of
from ._options import EvalOptions, Path, SumOptions, TopOptions
from ._points import describe_box
from ._result import Result


def text_of(formula: Path | None) -> Any:
    if not isinstance(formula, os.PathLike):
        return formula
    try:
        with open(formula, encoding="utf-8-sig", errors="replace", newline="") as file:
            return file.read()
    except OSError as error:
        raise Error(f"{os.fspath(formula)}: cannot read the formula: {error.strerror}") from None


def _describe(keywords: dict[str, Any], keyword: str, value: Any) -> Table | None:
    """None for a path."""
    if is_path(value):
        keywords[keyword] = path_of(value)
        return None
    name = "the table" if keyword == "table" else f"`{keyword}`"
    table = Table(value, name, (keywords.get("id"), keywords.get("skip_same")))
    keywords[keyword] = table.described()
    return table


def _kind(table: Table | None) -> Kind:
    return table.kind if table else None


def _spell_out(keywords: dict[str, Any], table: Table, *names: str) -> None:
    """Under these keywords, the name of a 2-D column stands for its parts."""
    for name in names:
        if name in keywords and isinstance(keywords[name], str):
            keywords[name] = table.parts_of(keywords[name]) or keywords[name]


def _choose_position(keywords: dict[str, Any], table: Table, queries: Table | None) -> None:
    """Where x, y and z are all the position, the library finds them, and checks that the queries have the same."""
    if keywords.get("position") is not None:
        return
    if not table.axes:
        if table.is_wide_and_unnamed() and keywords.get("columns") is None:
            keywords["position"] = "all"
            if table.rows in (2, 3) and (width := len(table.single_columns())) > 10:
                taken = f"the table is taken as {table.rows} points of {width} dimensions"
                warn(f'{taken}; transpose it, or pass position="all"')
        return
    count = len(table.axes)
    if queries and (queries.axes or not queries.columns[0][0]):
        own = len(queries.axes or queries.single_columns())
        if own != count:
            raise Error(f"the position has {count} axes in the table, but {own} in `queries`")
    if count > 3 or any(name.lower() in ("x", "y", "z")[count:] for name, _ in table.columns):
        keywords["position"] = table.axes


def sum(table: Any, pair: Path, **options: Unpack[SumOptions]) -> Result:
    """For each row i, the sum of a pair function over the other rows j.

    >>> out = sum({"position": [[0.0, 0.0], [3.0, 4.0]], "m": [1.0, 2.0]}, "gravity", forces=True)
    >>> out.value, out.total, out.forces.shape
    (array([-0.4, -0.4]), -0.4, (2, 2))

    table
        A 2-D array of positions, a dict of columns (where "position" may be 2-D), a DataFrame or a path.
    pair
        A built-in (product, gravity, coulomb, yukawa, lennard-jones, gaussian), a formula in q_i, q_j, r, r2, dx and
        so on, or a pathlib.Path that holds one.
    set
        A dict of parameters, and of values that stand in for missing columns.
    position
        The columns that give r; by default "position", or those of x, y and z that exist.
    queries
        A second table, over which i runs.
    times
        An array V with a row for each row of the table. `value` is then the sum of f(i, j) * V[j], shaped like V.
    forces, grad, virial
        Add minus the gradient of the total by position; d_a, ..., its gradient by these columns or parameters, or by
        "all" columns; and the sum of each pair's displacement times its force.
    box, cutoff
        The length of a periodic box, one for each axis, a 3 x 3 cell or "file"; and the r from which pairs end.
    pair_values
        A table of i, j and parameters: those pairs take these values in place of `set`'s.
    skip, only, drop, skip_lower_index, skip_same, one_based
        Leave out these pairs; all but these; every pair of these rows; pairs by triangle index; and pairs with equal
        values in this column.
    reduce, mirror, self
        "sum", "min", "max" or "logsumexp"; what row j receives: "swap", "minus" or "plus"; and whether f(i, i) counts.
    precision, math, allow_nonfinite, total
        "double" or "single"; "accurate" or "fast"; whether NaN may pass; and whether to give the total alone.
    columns, id, short_ids, header, decimal, frame, query_columns, query_header, query_frame
        How the tables are read, as on the command line.

    The result has `value`, or a column for each output; `total`; and `forces`, `virial` and d_a, ... where they were
    asked for. PyTorch can differentiate each by the tensors among the tables, `set` and `times`.
    """
    keywords: dict[str, Any] = {**options, "table": table, "pair": pair if type(pair) is str else text_of(pair)}
    times = keywords.get("times")
    result = differentiable_sum(run_sum, keywords) if needs_gradient(keywords) else run_sum(keywords)
    if times is not None:
        result._stack_outputs(
            is_flat=not is_path(times) and len(getattr(times, "shape", None) or numpy.shape(times)) == 1
        )
    return result


def run_sum(keywords: dict[str, Any]) -> Result:
    given = _describe(keywords, "table", keywords["table"])
    queries = None if keywords.get("queries") is None else _describe(keywords, "queries", keywords["queries"])
    if given:
        _spell_out(keywords, given, "position", "grad")
        _choose_position(keywords, given, queries)
    describe_lists(keywords, ("skip", "only", "drop", "skip_lower_index", "pair_values"))
    weights = None if keywords.get("times") is None else _describe(keywords, "times", keywords["times"])
    if "box" in keywords:
        describe_box(keywords)
    return Result(run("sum", keywords), _kind(given) or _kind(queries) or _kind(weights))


def eval(table: Any = None, formula: Path | None = None, **options: Unpack[EvalOptions]) -> Result:
    """A formula, with its exact gradient, at every row of a table or a grid.

    >>> eval({"x": [1.0, 2.0]}, "x^2", grad="x").d_x
    array([2., 4.])

    table
        A 2-D array, a dict of columns, a DataFrame or a path. Left out with `grid`.
    formula
        Of the columns; or a pathlib.Path that holds one.
    grid
        A dict of ranges, or of tuples (start, stop[, step]): every combination, the last varying fastest.
    grad
        Adds d_a, ...: the derivatives by these columns or parameters, or by "all".
    set, precision, math, columns, id, short_ids, header, decimal, frame
        As in `sum`.

    The result has `value`, or a column for each output; the derivatives; and a grid's coordinates. PyTorch can
    differentiate them by the tensors among the table and `set`.
    """
    keywords: dict[str, Any] = {**options, "table": table, "formula": text_of(formula)}
    return differentiable_eval(_run_eval, keywords) if needs_gradient(keywords) else _run_eval(keywords)


def _run_eval(keywords: dict[str, Any]) -> Result:
    """Columns that autograd has taken from tensors no longer show their kind, so it comes as a keyword."""
    kind = keywords.pop("kind of arrays", None)
    given = None if keywords["table"] is None else _describe(keywords, "table", keywords["table"])
    if given:
        _spell_out(keywords, given, "grad")
    return Result(run("eval", keywords), _kind(given) or kind)


def top(table: Any = None, score: Path | None = None, k: int | None = None, **options: Unpack[TopOptions]) -> Result:
    """The k best rows of a table or a grid: the highest score first, ties to the lower row.

    >>> top(grid={"x": range(-5, 5)}, score="(x - 2)^2", k=1, smallest=True).x
    array([2])

    table, grid
        As in `eval`. A grid is never stored, so it may have billions of rows.
    score
        A column's name, a formula, or a pathlib.Path that holds one.
    smallest
        Lower scores are better.
    threshold, keep_better_than
        Drop the scores that are worse than this; and keep, past k, all that are strictly better than this.
    set, precision, math, columns, id, short_ids, header, decimal, frame
        As in `sum`.

    The result has the rows `i`, their `score`, and their values in the other columns.
    """
    keywords: dict[str, Any] = {**options}
    keywords.update(score=text_of(score), k=k)
    given = None if table is None else _describe(keywords, "table", table)
    answer = run("top", keywords)
    if given:
        best, taken = answer["columns"], answer.pop("best_rows", {})
        for place, (name, column) in enumerate(zip(answer["header"], given.single_columns(), strict=True)):
            if place in taken:
                best[name] = DeviceArray.filling(taken[place], column.dtype, best["i"].shape)
            elif name:
                rows = numpy.asarray(best["i"])
                best[name] = column[rows] if isinstance(column, numpy.ndarray) else column.take(rows).to_numpy()
    return Result(answer, _kind(given))
