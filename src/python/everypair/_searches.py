"""The searches on points, bit vectors, aligned sequences and slots, and `prepare`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack

import numpy

from ._arrays import Kind, to_array
from ._bits import Bits
from ._calls import Error, first_words, run
from ._formulas import text_of
from ._inputs import Table, describe_lists, is_path, path_of
from ._options import (
    ClosestOptions,
    ClustersOptions,
    HistogramOptions,
    KnnOptions,
    MatrixOptions,
    PickOptions,
    PrepareOptions,
    TreeOptions,
    WithinOptions,
)
from ._points import PreparedPoints, choose_position, describe_space, holds_points, position_keyword, says_points
from ._result import Result

_Function = TypeVar("_Function", bound=Callable[..., Any])

_METRICS_OF_SLOTS = ("alleles", "minhash", "minmax")

_SHARED = """
    input, queries
        Points: a 2-D array of floats, a dict of columns or a DataFrame. Bits: ep.Bits, or an array of truth values.
        Or what `prepare` gave, or a path; or an array of integers, with a metric that says what they are.
        With queries (not `clusters`, `pick` or `tree`), i runs over them and j over the input. `query` is one, as text.
    metric
        For points "euclidean" (the default), "manhattan", "chebyshev", "cosine" or "dot". For bits "hamming" (the
        default), "tanimoto" (also "jaccard"; the default for FPS), "dice", "cosine", or "tversky" with `alpha` and
        `beta`. For sequences "snp". For rows of integers "alleles", "minhash" or "minmax" (counts).
        A prepared input brings its own default.
    distance, set
        In place of a metric, a pair formula as in `sum`, and its parameters. Smaller is nearer.
    position
        The columns of points; by default "position", those of x, y and z that exist, or all that have no names.
    box
        A periodic box, in which a distance is to the nearest image: a length, one for each axis, the cell's vectors as
        the rows of a 3 x 3 array, or "file".
    sky
        The columns of the right ascension and the declination, or True for points that have just those two. A distance
        is then an angle. All are in degrees, but a limit or an edge may also be a text such as "30arcmin" or "1arcsec".
    max_distance, min_similarity, min_sites
        The limit (all but `matrix`, `histogram` and `pick`). A similarity is taken as the decimal that str() gives.
    sites
        With "snp" and "alleles", add to a list of pairs the `sites` at which each was compared.
    skip, one_based, groups, query_groups, skip_same
        Leave out these pairs; those with equal labels; or with equal values in this column (not `matrix` or `pick`).
    format, bits, column, all_sites, columns, id, short_ids, header, decimal, frame, query_columns, query_header,
    query_frame, portable
        As on the command line.
    """


def _with_shared_keywords(function: _Function) -> _Function:
    """Python 3.13 strips the indentation of a docstring."""
    own = function.__doc__ or ""
    function.__doc__ = own.rstrip() + "\n" + (_SHARED if "\n    >>>" in own else _SHARED.replace("\n    ", "\n"))
    return function


def _vectors_of(table: Table, keywords: dict[str, Any]) -> Any:
    """Where no column is named as the vectors, all but the labels are joined into one. None where none has the name."""
    if isinstance(column := keywords.get("column"), str):
        return next((values for name, values in table.columns if name.lower() == column.lower()), None)
    labels = {str(keywords.get(name)).lower() for name in ("id", "skip_same", "prefer") if keywords.get(name)}
    parts = [named for named in table.columns if named[0].lower() not in labels]
    if len(parts) > 1:
        table.bit_names = [name for name, _ in parts]
        table.columns = [named for named in table.columns if named[0].lower() in labels]
        table.columns.append(("the vectors", numpy.column_stack([values for _, values in parts])))
        return table.columns[-1][1]
    return parts[0][1] if parts else None


def _check_meaning(table: Table, vectors: Any, keywords: dict[str, Any], is_input: bool) -> None:
    """Nothing is guessed. Queries are what the input is."""
    kind = "b" if vectors is None else vectors.dtype.kind
    if kind not in "biuf":
        raise Error(
            f"{table.name} must hold numbers, and not {vectors.dtype}: ep.Bits takes RDKit's bit vectors, "
            "ep.Bits.packed takes bytes, and `id` names a column of labels"
        )
    if not is_input or keywords.get("format") is not None:
        return
    if kind == "f":
        raise Error(
            f'{table.name} holds floats, which are points: their metrics are "euclidean", "manhattan", "chebyshev", '
            '"cosine" and "dot", and `position` names their columns; if they are 0 and 1, pass ep.Bits(x)'
        )
    if kind != "b" and keywords.get("metric") is None:
        raise Error(
            f"{table.name} holds integers, which could be several things: pass ep.Bits(x) for 0 and 1, "
            'ep.Bits.packed(x) for packed bytes, or a metric that says, such as metric="hamming" or "euclidean"'
        )


def _describe_prepared(keywords: dict[str, Any], points: PreparedPoints) -> Table:
    if keywords.get("box from file"):
        raise Error("`prepare` keeps no cell, so give `box` its lengths")
    keywords["holds points"] = True
    keywords["prepared points"] = ("", points._held)
    has_formula = keywords.get("distance") is not None
    if keywords.get("metric") is None and not has_formula:
        keywords["metric"] = points.metric
    queries = keywords.get("queries", keywords.get("have"))
    is_plain = queries is None or (
        hasattr(queries, "__dlpack__") and not getattr(getattr(queries, "dtype", None), "names", None)
    )
    names_columns = any(keywords.get(name) is not None for name in ("position", "sky", "weight"))
    with_names = has_formula or names_columns or not is_plain
    if with_names and points._axes and keywords.get(position_keyword(keywords)) is None:
        keywords["position"] = points._axes
    return points._table("the input", with_names)


def _describe_slots(keywords: dict[str, Any], keyword: str, value: Any, name: str) -> Kind:
    """A column of alleles may mix numbers with codes such as LNF."""
    if isinstance(value, Bits | PreparedPoints):
        holds = "bits" if isinstance(value, Bits) else "points"
        raise Error(f"{name} holds {holds}, but the metric {keywords['metric']} takes rows of integers")
    table = Table(value, name, (keywords.get("id"), keywords.get("skip_same")))
    table.columns = [
        (key, column if column.dtype.kind in "biufSU" else numpy.asarray(column).astype(str))
        for key, column in table.columns
    ]
    keywords[keyword] = table.described()
    return table.kind


def _describe_order(keywords: dict[str, Any], input: Any) -> None:
    """`first` and `prefer` take a name, or numbers."""
    if not isinstance(keywords.get("prefer"), str | None):
        keywords["prefer as numbers"] = numpy.asarray(to_array(keywords.pop("prefer"), "`prefer`")).tolist()
    if isinstance(first := keywords.get("first"), str):
        held_ids = input._ids if isinstance(input, Bits | PreparedPoints) else None
        if held_ids and first in held_ids:
            keywords["first"] = held_ids.index(first)
        else:
            keywords["first as text"] = keywords.pop("first")


def _describe(keywords: dict[str, Any], keyword: str, value: Any) -> Kind:
    is_input = keyword == "input"
    name = "the input" if is_input else f"`{keyword}`"
    if is_path(value):
        keywords[keyword] = path_of(value)
        return None
    if keywords.get("metric") in _METRICS_OF_SLOTS:
        return _describe_slots(keywords, keyword, value, name)
    if isinstance(value, Bits):
        if keywords.get("holds points") or says_points(keywords):
            raise Error(f"{name} holds bits, but the search is of points")
        keywords[keyword] = (name, value._held)
        if is_input and keywords.get("metric") is None:
            keywords["metric"] = value.metric
        return value._kind
    if isinstance(value, PreparedPoints):
        table = _describe_prepared(keywords, value) if is_input else value._table(name, with_names=True)
        keywords[keyword] = table.described()
        return value._kind
    table = Table(value, name, (keywords.get("id"), keywords.get("skip_same")))
    if is_input and holds_points(table, keywords):
        keywords["holds points"] = True
        choose_position(table, keywords)
    elif is_input or not (
        keywords.get("holds points") or (is_path(keywords["input"]) and holds_points(table, keywords))
    ):
        _check_meaning(table, _vectors_of(table, keywords), keywords, is_input)
    keywords[keyword] = table.described()
    return table.kind


def _is_named_row(value: Any) -> bool:
    """As `frame.loc[n]` gives."""
    return hasattr(value, "iloc") and value.ndim == 1 and all(isinstance(label, str) for label in value.index)


def _has_names(input: Any) -> bool:
    if isinstance(input, PreparedPoints):
        return bool(input._axes)
    return isinstance(input, Mapping) or hasattr(input, "columns")


def _answer(function: str, input: Any, options: Mapping[str, Any]) -> tuple[dict[str, Any], Kind]:
    keywords = dict(options)
    for name in {"distance", "weight"} & keywords.keys():
        keywords[name] = text_of(keywords[name])
    describe_space(keywords)
    if isinstance(edges := keywords.get("edges"), list | tuple) and any(isinstance(edge, str) for edge in edges):
        keywords["edges"] = ",".join(map(str, edges))
    if function == "histogram" and isinstance(keywords.get("edges"), str):
        keywords["edges as text"] = keywords.pop("edges")
    if function in ("clusters", "pick"):
        _describe_order(keywords, input)
    others = "have" if function == "pick" else "queries"
    queries = keywords.get(others)
    if _is_named_row(queries) and _has_names(input):
        queries = queries.to_frame().T.infer_objects()  # type: ignore[union-attr]
    kind = _describe(keywords, "input", input)
    query_kind = None if queries is None else _describe(keywords, others, queries)
    describe_lists(keywords, ("skip", "groups", "query_groups"))
    answer = run(function, keywords)
    for name, given in (("ids", input), ("query_ids", None if function == "pick" else queries)):
        if isinstance(given, Bits | PreparedPoints) and given._ids:
            answer[name] = first_words(given._ids) if options.get("short_ids") else given._ids
    return answer, kind or query_kind


def prepare(input: Any, **options: Unpack[PrepareOptions]) -> Bits | PreparedPoints:
    """Does once what every search of this input by this metric would do again: the reading, packing and ordering.

    >>> library = prepare(Bits([[1, 1, 0], [0, 1, 1]]), metric="tanimoto")
    >>> knn(library, queries=Bits([1, 0, 0]), k=1).similarity
    array([[0.5]])

    It takes what a search takes as its input, with `metric` and the keywords that say how that is read. It keeps a
    copy, so the array may change afterwards. A search by another metric still gives the right result. Of points it
    keeps the position alone, in whose order it takes queries that have no names.
    """
    answer, kind = _answer("prepare", input, options)
    if "points" in answer["columns"]:
        return PreparedPoints(answer, kind)
    bits = Bits.__new__(Bits)
    bits._hold(answer, kind)
    bits.metric = answer["header"][0]
    return bits


@_with_shared_keywords
def matrix(input: Any, **options: Unpack[MatrixOptions]) -> Result:
    """Every `distance` or `similarity`: queries x rows, or for one set in SciPy's condensed order.

    >>> matrix(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]])).distance
    array([1, 3, 2], dtype=uint8)

    square, long
        For one set, give the whole square; and give a record for each pair, with `i` and `j`.
    """
    return Result(*_answer("matrix", input, options))


@_with_shared_keywords
def knn(input: Any, k: int, **options: Unpack[KnnOptions]) -> Result:
    """Each row's k nearest, best first, ties to the lower row: `j`, and `distance` or `similarity`, as rows x k.

    >>> knn(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), k=2).j[0]
    array([1, 2])
    >>> knn([[0.0, 0.0], [3.0, 4.0], [0.0, 1.0]], k=2).distance[0]
    array([1., 5.])

    A place that no row fills has j = -1.

    self
        A row is its own first neighbour.
    """
    return Result(*_answer("knn", input, {**options, "k": k}))


@_with_shared_keywords
def within(input: Any, **options: Unpack[WithinOptions]) -> Result:
    """Every pair that passes the limit, by (i, j): `i`, `j`, and `distance` or `similarity`. In one set, i < j.

    >>> within(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), max_distance=2).j
    array([1, 2])

    count
        Give only the `count` of rows that pass with each row.
    max_pairs
        Raise an error where more pass; by default, more than the free memory holds.
    """
    return Result(*_answer("within", input, options))


@_with_shared_keywords
def closest(input: Any, k: int, **options: Unpack[ClosestOptions]) -> Result:
    """The k nearest pairs overall, ties by (i, j): `i`, `j`, and `distance` or `similarity`.

    >>> dict(closest(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), k=1))
    {'i': array([0]), 'j': array([1]), 'distance': array([1], dtype=int32)}
    """
    return Result(*_answer("closest", input, {**options, "k": k}))


@_with_shared_keywords
def histogram(input: Any, **options: Unpack[HistogramOptions]) -> Result:
    """The `count` of pairs at each `distance`, or in each bin, which is named by its lower edge.

    >>> histogram(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]])).count
    array([0, 1, 1, 1])

    edges
        Needed for points: a list, "lin:START:STOP:BINS" or "log:START:STOP:BINS". The last bin holds its upper edge.
    weight
        On points, a pair formula as in `sum`. Adds its sum over each bin's pairs, as `value` or by its outputs' names.
    bins
        For a similarity of bits, the number of equal bins from 0 to 1 (default 100).
    """
    return Result(*_answer("histogram", input, options))


@_with_shared_keywords
def clusters(input: Any, **options: Unpack[ClustersOptions]) -> Result:
    """The groups that a limit joins: each row's `cluster`, which is the number of one of its rows.

    >>> clusters(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), max_distance=1).cluster
    array([0, 0, 2])

    method
        "components", named by their first rows (the default); RDKit's "butina", named by their centres; "dbscan",
        named by their first core rows, with -1 for noise; or "leader": in order, a row becomes a centre unless one is
        within the limit, and else joins the first.
    prefer
        For "leader", a column or a number for each row, of which the highest come first.
    min_samples
        For "dbscan", a core row has so many rows within the limit, itself included.
    """
    return Result(*_answer("clusters", input, options))


@_with_shared_keywords
def pick(input: Any, k: int, **options: Unpack[PickOptions]) -> Result:
    """A diverse subset by MaxMin: k rows `i`, each with its `distance` or `similarity` to the nearest pick before it.

    >>> pick([[0.0], [1.0], [10.0], [4.0]], k=3).i
    array([0, 2, 3])

    Each is the row farthest from all before it, ties to the lower row. A k past the number of rows picks them all.

    first
        The first pick, by its number or its id (default: row 0).
    have
        Rows that are held already, which the picks are far from too.
    """
    return Result(*_answer("pick", input, {**options, "k": k}))


@_with_shared_keywords
def tree(input: Any, **options: Unpack[TreeOptions]) -> Result:
    """The minimum spanning tree, in the order (value, i, j): `i`, `j`, and `distance` or `similarity`.

    >>> tree([[0.0], [10.0], [4.0]]).to_linkage().tolist()
    [[0.0, 2.0, 4.0, 2.0], [1.0, 3.0, 6.0, 3.0]]

    A limit or skipped pairs may leave a forest.
    """
    return Result(*_answer("tree", input, options))
