"""The keywords of each function, for type checkers and editors. The module checks them when it is called."""

import os
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, Literal, TypedDict

Path = str | os.PathLike[str]
Names = str | Sequence[str]
Exact = float | str | Decimal  # taken as the decimal that str() gives
Metric = (
    Literal["euclidean", "manhattan", "chebyshev", "cosine", "dot"]
    | Literal["hamming", "snp", "tanimoto", "jaccard", "dice", "tversky"]
    | Literal["alleles", "minhash", "minmax"]
)


class _Threads(TypedDict, total=False):
    threads: int | None
    progress: bool | Callable[[float], object]


class _Running(_Threads, total=False):
    checkpoint: Path | None
    checkpoint_every: float
    memory: int | str | None
    comm: Any


class _Formula(_Running, total=False):
    set: dict[str, float]
    precision: Literal["double", "single"]
    math: Literal["accurate", "fast"]
    columns: Names
    id: str
    short_ids: bool
    header: bool
    decimal: Literal["point", "comma"]
    frame: int


class OperatorOptions(_Formula, total=False):
    position: Names
    queries: Any
    query_columns: Names
    query_header: bool
    query_frame: int
    skip: Any
    skip_lower_index: Any
    skip_same: str
    drop: Any
    only: Any
    pair_values: Any
    one_based: bool
    box: float | Sequence[float] | Literal["file"] | Any
    cutoff: float | None
    allow_nonfinite: bool


class SumOptions(OperatorOptions, total=False):
    mirror: Literal["swap", "minus", "plus"]
    reduce: Literal["sum", "min", "max", "logsumexp"]
    self: bool
    times: Any
    forces: bool
    virial: bool
    grad: Names
    total: bool


class _Rows(_Formula, total=False):
    grid: dict[str, range | tuple[float, float] | tuple[float, float, float]]


class EvalOptions(_Rows, total=False):
    grad: Names


class TopOptions(_Rows, total=False):
    smallest: bool
    threshold: float | None
    keep_better_than: float | None


class PrepareOptions(_Threads, total=False):
    metric: Metric
    format: Literal["bits", "hex", "uint64", "fps", "fasta", "packed"]
    bits: int
    column: str
    id: str
    short_ids: bool
    header: bool
    all_sites: bool
    position: Names
    columns: Names
    decimal: Literal["point", "comma"]
    frame: int


class _Search(PrepareOptions, _Running, total=False):
    alpha: Exact
    beta: Exact
    distance: Path
    box: float | Sequence[float] | Literal["file"] | Any
    sky: Names | bool
    set: dict[str, float]
    portable: bool


class _Queries(_Search, total=False):
    queries: Any
    query: str
    query_columns: Names
    query_frame: int
    query_header: bool


class _Skips(_Search, total=False):
    skip: Any
    one_based: bool
    skip_same: str
    groups: Any


class _Limits(_Skips, total=False):
    max_distance: float | str | None
    min_similarity: Exact | None
    min_sites: int


class MatrixOptions(_Queries, total=False):
    square: bool
    long: bool
    sites: bool


class HistogramOptions(_Queries, _Skips, total=False):
    query_groups: Any
    bins: int
    edges: str | Sequence[float] | Any
    weight: Path


class ClosestOptions(_Queries, _Limits, total=False):
    sites: bool
    query_groups: Any


class KnnOptions(ClosestOptions, total=False):
    own_rows: bool
    self: bool


class WithinOptions(ClosestOptions, total=False):
    count: bool
    own_rows: bool
    max_pairs: int


class ClustersOptions(_Limits, total=False):
    method: Literal["components", "butina", "dbscan", "leader"]
    min_samples: int
    prefer: str | Sequence[float] | Any


class TreeOptions(_Limits, total=False):
    sites: bool


class PickOptions(_Search, total=False):
    first: int | str
    have: Any
