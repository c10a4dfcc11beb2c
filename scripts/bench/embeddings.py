"""Exact neighbours of embeddings as whole calls from Python, beside Faiss, and on a GPU FlashLib and PyTorch too."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from bit_peers import faiss_resources
from calls import package_of
from harness import Bench, Row, case, check, median_seconds, optional
from point_data import awkward, embeddings, on_device, sentence_embeddings

K = 10
CHECKED = 2000  # lists
HALF_RATE = 760e12  # operations a second of an H100's matrix products

Search = Callable[[Any, Any, int], Any]  # queries, input, k: the rows of the nearest


def on_host(array: Any) -> Any:
    return array if isinstance(array, np.ndarray) else array.cpu().numpy()


def seconds_of(bench: Bench, action: Callable[[], object], repeat: int = 3) -> float:
    if not bench.gpu:
        return median_seconds(action, 1, warm_up=False)
    return median_seconds(lambda: (action(), bench.peer("torch").cuda.synchronize()), repeat)


def peers_of(bench: Bench, asking: Any) -> dict[str, tuple[Search, int]]:
    """Each with the most queries that it gets. The rows have length 1, so products rank them."""
    if not bench.gpu:
        faiss = bench.peer("faiss")
        return {"Faiss": (lambda queries, x, k: faiss.knn(queries, x, k)[1], 5000)}

    def by_products(queries: Any, x: Any, k: int) -> Any:
        return bench.peer("torch").cat([(block @ x.T).topk(k).indices for block in queries.split(2000)])

    def by_faiss(queries: Any, x: Any, k: int) -> Any:
        resources, faiss = faiss_resources(bench), bench.peer("faiss")
        return faiss.knn_gpu(resources, queries, x, k, metric=faiss.METRIC_INNER_PRODUCT)[1]

    def by_cute(queries: Any, x: Any, k: int) -> Any:
        bench.peer("cutlass")
        return bench.peer("flashlib").flash_knn(queries.bfloat16(), x.bfloat16(), k, backend="cutedsl")[1]

    peers: dict[str, tuple[Search, int]] = {
        "FlashLib": (lambda queries, x, k: bench.peer("flashlib").flash_knn(queries, x, k)[1], 100_000),
        "PyTorch": (by_products, 10_000),
        "Faiss": (by_faiss, 10_000),
    }
    # CuTe's kernels end at 512 dimensions, and the quickest is chosen only where the queries are half the rows or more.
    if len(asking) >= CHECKED and asking.shape[1] <= 512:
        peers["FlashLib CuTe in bfloat16"] = by_cute, len(asking)
    return peers


def check_distances(bench: Bench, queries: Any, x: Any, found: Any, first: int) -> None:
    """Some lists against differences in double. `first` is 1 where a query is a row itself."""
    wide = x.double() if bench.gpu else x.astype("f8")
    for row in range(min(len(queries), 5)):
        plain = np.sort(on_host(((wide - queries[row]) ** 2).sum(1)))[first : first + K] ** 0.5
        check(np.allclose(on_host(found.distance[row]), plain, rtol=1e-13, atol=0), "the nearest distances")


def neighbours(bench: Bench, job: str, x: Any, queries: Any = None, **target: float | None) -> Iterator[Row]:
    """A peer searches for some of the rows, and finds each one itself too."""
    ep = package_of(bench)
    ours = partial(ep.knn, x, k=K, queries=queries, threads=bench.threads)
    asking, own = (x, 1) if queries is None else (queries, 0)
    seconds, found = seconds_of(bench, ours, 3 if own else 25), ours()
    check_distances(bench, asking, x, found, own)
    right = on_host(found.j[:CHECKED])
    times, wrong = {}, {}
    for name, (search, most) in peers_of(bench, asking).items():
        some = asking[:most]
        with optional(name):
            times[name] = seconds_of(bench, partial(search, some, x, K + own), 2) * len(asking) / len(some)
            lists = on_host(search(some, x, K + own)[:CHECKED])
            wrong[name] = 100 * float(np.mean([not set(a) <= set(b) for a, b in zip(right, lists, strict=True)]))
    pairs = len(asking) * len(x) / (1 + own)
    limit = (
        max(2 * pairs * x.shape[1] / HALF_RATE, 4 * len(x) * x.shape[1] / bench.memory_rate()) if bench.gpu else None
    )
    yield Row(
        f"knn -k {K}, {job}", seconds, "s", times, limit, at_most=target.get("at_most"), speedup=target.get("speedup")
    )
    if len(asking) >= CHECKED:
        yield Row(f"{job}: lists with a wrong neighbour", 0, "%", wrong)


@case("cpu")
def beside_faiss(bench: Bench) -> Iterator[Row]:
    flags = bench.output(["lscpu"])
    speedup = 12 if "amx_int8" in flags else 5 if "avx512_vnni" in flags else 3
    x = embeddings(bench, 60_000, 384)
    yield from neighbours(bench, "50,000 × 384", x[:50_000], speedup=speedup)
    yield from neighbours(bench, "10,000 queries in 50,000 × 384", x[:50_000], x[50_000:], speedup=speedup / 2)


@case("gpu")
def beside_flashlib(bench: Bench) -> Iterator[Row]:
    x, queries = embeddings(bench, 1_010_000, 128).split(1_000_000)
    yield from neighbours(bench, "1,000,000 × 128", x, at_most=0.35)
    yield from neighbours(bench, "10,000 queries in 1,000,000 × 128", x, queries, at_most=0.007)
    yield from neighbours(bench, "1 query in 1,000,000 × 128", x, queries[:1], at_most=0.0003)
    yield from neighbours(bench, "200,000 × 768", embeddings(bench, 200_000, 768), at_most=0.09)


@case("gpu")
def long_lists(bench: Bench) -> Iterator[Row]:
    x = embeddings(bench, 200_000, 128)
    for k in (100, 1000):
        ours = partial(package_of(bench).knn, x, k=k)
        seconds, right = seconds_of(bench, ours, 1), on_host(ours().j[:100])
        peers = {}
        for name in ("PyTorch", "Faiss"):
            search, most = peers_of(bench, x)[name]
            with optional(name):
                peers[name] = seconds_of(bench, partial(search, x[:most], x, k + 1), 1) * len(x) / most
                theirs = on_host(search(x[:100], x, k + 1))
                check(np.mean([np.isin(a, b) for a, b in zip(right, theirs, strict=True)]) > 0.999, f"{name}'s lists")
        yield Row(f"knn -k {k}, 200,000 × 128", seconds, peers=peers)


@case("gpu")
def near_duplicates(bench: Bench) -> Iterator[Row]:
    x = embeddings(bench, 1_000_000, 384)
    x[900_000:] = x[:100_000] + 0.1 * x[900_000:]
    clusters = partial(package_of(bench).clusters, x, metric="cosine", min_similarity=0.95)
    seconds = seconds_of(bench, clusters)
    check(np.array_equal(on_host(clusters().cluster), np.arange(1_000_000) % 900_000), "the planted copies")
    yield Row("clusters at cosine 0.95, 1,000,000 × 384", seconds, limit=1e12 * 384 / HALF_RATE, at_most=0.8)


@case("both")
def sentences(bench: Bench) -> Iterator[Row]:
    x = sentence_embeddings(bench)
    yield from neighbours(bench, f"{len(x):,} sentences × 384", x)


@case("both")
def worst_data(bench: Bench) -> Iterator[Row]:
    """A histogram of one bin, which every pair falls in, is the direct loop with the least else to do."""
    ep = package_of(bench)
    rows = 50_000 if bench.gpu else 8000
    for name, numbers in awkward(rows, 128).items():
        x = on_device(bench, numbers)
        direct = seconds_of(bench, partial(ep.histogram, x, edges=[0, 1e30], threads=bench.threads))
        ours = seconds_of(bench, partial(ep.knn, x, k=K, threads=bench.threads))
        yield Row(f"knn -k {K} over the direct loop, {rows:,} × 128, {name}", ours / direct, "×", at_most=1.5)
