"""The searches on bit vectors and aligned sequences, and `prepare`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack

import numpy

from ._arrays import Kind
from ._bits import Bits
from ._calls import Error, run
from ._inputs import Table, describe_lists, is_path, path_of
from ._options import (
    ClosestOptions,
    ClustersOptions,
    HistogramOptions,
    KnnOptions,
    MatrixOptions,
    PrepareOptions,
    WithinOptions,
)
from ._result import Result

_Function = TypeVar("_Function", bound=Callable[..., Any])

_SHARED = """
    input, queries
        ep.Bits, an array of truth values, what `prepare` gave, or a path; or an array of integers, with a metric.
        With queries (all but `clusters`), i runs over them and j over the input. `query` is one, as text.
    metric
        "hamming", "snp", "tanimoto" (also "jaccard"), "dice", "cosine", or "tversky" with `alpha` and `beta`. By
        default what the input was prepared for; "tanimoto" for FPS, "snp" for sequences, and else "hamming".
    max_distance, min_similarity, min_sites
        The limit (all but `matrix` and `histogram`). A similarity is taken as the decimal that str() gives.
    skip, one_based, groups, query_groups, skip_same
        Leave out these pairs; those with equal labels; or with equal values in this column (all but `matrix`).
    format, bits, column, id, header, query_header, all_sites, portable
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
    labels = {str(keywords.get(name)).lower() for name in ("id", "skip_same") if keywords.get(name)}
    parts = [numpy.asarray(values) for name, values in table.columns if name.lower() not in labels]
    if len(parts) > 1:
        table.columns = [named for named in table.columns if named[0].lower() in labels]
        table.columns.append(("the vectors", numpy.column_stack(parts)))
        return table.columns[-1][1]
    return parts[0] if parts else None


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
            f"{table.name} holds floats, which are points, and this version searches only bits and sequences; "
            "if they are 0 and 1, pass ep.Bits(x)"
        )
    if kind != "b" and keywords.get("metric") is None:
        raise Error(
            f"{table.name} holds integers, which could be several things: pass ep.Bits(x) for 0 and 1, "
            'ep.Bits.packed(x) for packed bytes, or a metric that says, such as metric="hamming"'
        )


def _describe(keywords: dict[str, Any], keyword: str, value: Any) -> Kind:
    name = "the input" if keyword == "input" else "`queries`"
    if is_path(value):
        keywords[keyword] = path_of(value)
        return None
    if isinstance(value, Bits):
        keywords[keyword] = (name, value._held)
        if keyword == "input" and keywords.get("metric") is None:
            keywords["metric"] = value.metric
        return value._kind
    table = Table(value, name, (keywords.get("id"), keywords.get("skip_same")))
    _check_meaning(table, _vectors_of(table, keywords), keywords, keyword == "input")
    keywords[keyword] = table.described()
    return table.kind


def _answer(function: str, input: Any, options: Mapping[str, Any]) -> tuple[dict[str, Any], Kind]:
    keywords = dict(options)
    queries = keywords.get("queries")
    kind = _describe(keywords, "input", input)
    query_kind = None if queries is None else _describe(keywords, "queries", queries)
    describe_lists(keywords, ("skip", "groups", "query_groups"))
    answer = run(function, keywords)
    for name, given in (("ids", input), ("query_ids", queries)):
        if isinstance(given, Bits) and given._ids:
            answer[name] = given._ids
    return answer, kind or query_kind


def prepare(input: Any, **options: Unpack[PrepareOptions]) -> Bits:
    """Does once what every search of this input by this metric would do again: the reading, packing and ordering.

    >>> library = prepare(Bits([[1, 1, 0], [0, 1, 1]]), metric="tanimoto")
    >>> knn(library, queries=Bits([1, 0, 0]), k=1).similarity
    array([[0.5]])

    It takes what a search takes as its input, and the keywords `metric`, `format`, `bits`, `column`, `id`, `header`
    and `all_sites`. A search by another metric still gives the right result.
    """
    answer, kind = _answer("prepare", input, options)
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
    """The `count` of pairs at each `distance`, or in each bin of `similarity`, which is named by its lower edge.

    >>> histogram(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]])).count
    array([0, 1, 1, 1])

    bins
        For a similarity, the number of equal bins from 0 to 1 (default 100).
    """
    return Result(*_answer("histogram", input, options))


@_with_shared_keywords
def clusters(input: Any, **options: Unpack[ClustersOptions]) -> Result:
    """The groups that a limit joins: each row's `cluster`, which is the number of one of its rows.

    >>> clusters(Bits([[1, 1, 0], [1, 0, 0], [0, 0, 1]]), max_distance=1).cluster
    array([0, 0, 2])

    method
        "components", named by their first rows (the default); or RDKit's "butina", named by their centres.
    """
    return Result(*_answer("clusters", input, options))
