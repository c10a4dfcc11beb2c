"""Searches among points of three dimensions, as whole calls from Python, beside the trees and cell lists of others."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from calls import package_of
from harness import Bench, Row, case, check, median_seconds, optional
from point_data import awkward, on_device

MILLION = 1_000_000
EDGES = np.geomspace(0.1, 25, 21)


def timed(bench: Bench, action: Callable[[], Any], repeat: int = 3) -> tuple[float, Any]:
    """The median after a warm-up, or one run alone, and the result. One thread goes by the processor's time."""
    if bench.gpu:
        return median_seconds(lambda: (action(), bench.peer("torch").cuda.synchronize()), repeat), action()
    clock = time.process_time if bench.threads == 1 else time.perf_counter
    times = []
    for _ in range(repeat + (repeat > 1)):
        result = None
        start = clock()
        result = action()
        times.append(clock() - start)
    return float(np.median(times[-repeat:])), result


def uniform(rows: int = MILLION) -> Any:
    """A million to a unit cube."""
    return np.random.default_rng(1).random((rows, 3)) * (rows / MILLION) ** (1 / 3)


def clumped(rows: int) -> Any:
    """As dense on the whole, in clumps of about a thousand whose sizes differ a hundredfold."""
    random = np.random.default_rng(2)
    clump = random.integers(rows // 1000, size=rows)
    sizes = np.geomspace(2e-4, 2e-2, rows // 1000)[clump, None]
    return uniform(rows)[clump] + sizes * random.normal(size=(rows, 3))


@case("cpu")
def neighbours(bench: Bench) -> Iterator[Row]:
    x = uniform()
    seconds, ours = timed(bench, partial(package_of(bench).knn, x, k=10, threads=bench.threads))
    peer, (_, theirs) = timed(bench, lambda: bench.peer("pykdtree.kdtree").KDTree(x).query(x, 11), 1)
    check(np.array_equal(ours.j, theirs[:, 1:]), "the neighbours")
    yield Row("knn -k 10, 1,000,000 × 3", seconds, peers={"pykdtree": peer}, speedup=5)


@case("cpu")
def dbscan(bench: Bench) -> Iterator[Row]:
    x, clusters = uniform(), package_of(bench).clusters
    options = {"max_distance": 0.01, "method": "dbscan", "min_samples": 5, "threads": bench.threads}
    seconds, ours = timed(bench, partial(clusters, x, **options))
    peer, theirs = timed(bench, partial(bench.peer("sklearn.cluster").DBSCAN(eps=0.01, n_jobs=bench.threads).fit, x), 1)
    cores = theirs.core_sample_indices_
    check(np.array_equal(ours.cluster < 0, theirs.labels_ < 0), "the noise")
    check(np.array_equal(np.unique(ours.cluster[cores], return_inverse=True)[1], theirs.labels_[cores]), "the cores")
    yield Row("DBSCAN, 1,000,000 × 3", seconds, peers={"scikit-learn": peer}, speedup=10)


@case("cpu")
def pair_counts(bench: Bench) -> Iterator[Row]:
    x = 420 * uniform()
    seconds, ours = timed(bench, partial(package_of(bench).histogram, x, box=420, edges=EDGES, threads=bench.threads))
    count = partial(bench.peer("Corrfunc.theory").DD, 1, bench.threads, EDGES, *x.T.copy(), periodic=True, boxsize=420)
    peer, theirs = timed(bench, count, 1)
    check(np.array_equal(2 * ours.count, theirs["npairs"]), "the counts")
    yield Row("pair counts, 1,000,000 in a box of 420, 20 bins to 25", seconds, peers={"Corrfunc": peer}, speedup=2)


@case("cpu")
def neighbour_list(bench: Bench) -> Iterator[Row]:
    side = 50
    length = side / 0.8 ** (1 / 3)
    grid = np.stack(np.meshgrid(*[np.arange(side)] * 3), -1).reshape(-1, 3)
    x = (grid + np.random.default_rng(1).uniform(-0.05, 0.05, grid.shape)) * length / side
    within = partial(package_of(bench).within, x, box=length, max_distance=2.5, threads=bench.threads)
    seconds, ours = timed(bench, within, 7)
    lists = partial(bench.peer("vesin").NeighborList, cutoff=2.5, full_list=False, n_threads=bench.threads)
    peer, (i, j, _) = timed(bench, lambda: lists().compute(x, length * np.eye(3), True, "ijd"))
    theirs = np.minimum(i, j).astype(np.int64) * len(x) + np.maximum(i, j).astype(np.int64)
    check(np.array_equal(ours.i * len(x) + ours.j, np.sort(theirs)), "the pairs")
    yield Row("neighbour list, 125,000 atoms, to 2.5", seconds, peers={"vesin": peer}, speedup=3)


def jz_tree(bench: Bench, x: Any, k: int, kind: str) -> tuple[float, Any]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX keeps most of the GPU
    search, jax = bench.peer("jztree.knn").knn.jit, bench.peer("jax")
    with jax.enable_x64(kind == "f8"):
        points = jax.device_put(x.cpu().numpy().astype(kind))
        seconds, (_, nearest) = timed(bench, lambda: jax.block_until_ready(search(points, k=k)))
        return seconds, np.asarray(nearest)


def cupy_tree(bench: Bench, x: Any, k: int) -> tuple[float, Any]:
    points, tree = bench.peer("cupy").asarray(x), bench.peer("cupyx.scipy.spatial").KDTree
    seconds, (_, nearest) = timed(bench, lambda: tree(points).query(points, k=k), 2)
    return seconds, nearest.get()


def gpu_neighbours(bench: Bench, x: Any, k: int, at_most: float | None = None) -> Row:
    seconds, ours = timed(bench, partial(package_of(bench).knn, x, k=k), 9)
    # A peer builds its tree in each call, and finds each point itself too. Rounding to single changes a few lists.
    right = np.sort(np.column_stack([np.arange(len(x)), ours.j.cpu().numpy()]))
    peers = {}
    for name, search, least_right in [
        ("jz-tree", partial(jz_tree, bench, x, k + 1, "f8"), 1),
        ("jz-tree in single", partial(jz_tree, bench, x, k + 1, "f4"), 0.999),
        ("CuPy", partial(cupy_tree, bench, x, k + 1), 1),
    ]:
        with optional(name):
            peers[name], theirs = search()
            check((np.sort(theirs) == right).all(axis=1).mean() >= least_right, f"the neighbours by {name}")
    return Row(f"knn -k {k}, 1,000,000 × 3", seconds, peers=peers, at_most=at_most)


@case("gpu")
def on_a_gpu(bench: Bench) -> Iterator[Row]:
    ep, x = package_of(bench), on_device(bench, 420 * uniform())
    yield gpu_neighbours(bench, x, 10, at_most=0.006)
    yield gpu_neighbours(bench, x, 30)
    seconds = timed(bench, partial(ep.histogram, x, box=420, edges=EDGES))[0]
    yield Row("pair counts, 1,000,000 in a box of 420, 20 bins to 25", seconds, at_most=0.01)


@case("both")
def growth(bench: Bench) -> Iterator[Row]:
    ep = package_of(bench)
    jobs = {
        "knn -k 10": partial(ep.knn, k=10),
        "within": partial(ep.within, max_distance=3e-4),
        "histogram": partial(ep.histogram, edges="lin:0:0.02:20"),
        "DBSCAN": partial(ep.clusters, max_distance=0.01, method="dbscan", min_samples=5),
    }
    for draw in (uniform, clumped):
        few, many = (on_device(bench, draw(rows)) for rows in (MILLION // 10, MILLION))
        for name, job in jobs.items():
            wider = {"max_distance": 0.02} if (name, draw) == ("within", uniform) else {}
            small, large = (timed(bench, partial(job, x, threads=bench.threads, **wider))[0] for x in (few, many))
            yield Row(f"{name}, 1,000,000 over 100,000 {draw.__name__} points", large / small, "×", at_most=13)


@case("both")
def worst_data(bench: Bench) -> Iterator[Row]:
    """The direct loop is timed on a histogram of one bin. Four more columns of zeros keep it from the tree."""
    ep = package_of(bench)
    rows = 100_000 if bench.gpu else 10_000
    jobs = {
        "knn -k 10": partial(ep.knn, k=10),
        "closest -k 10": partial(ep.closest, k=10),
        "histogram": partial(ep.histogram, edges="lin:0:10:100"),
        "DBSCAN": partial(ep.clusters, max_distance=1, method="dbscan", min_samples=5),
    }
    for name, numbers in awkward(rows, 3).items():
        x, wide = on_device(bench, numbers), on_device(bench, np.pad(numbers, [(0, 0), (0, 4)]))
        direct = timed(bench, partial(ep.histogram, wide, edges=[0, 1e30], threads=bench.threads), 1)[0]
        times = {job: timed(bench, partial(call, x, threads=bench.threads), 1)[0] for job, call in jobs.items()}
        slowest = max(times, key=times.__getitem__)
        yield Row(f"{slowest} over the direct loop, {rows:,} × 3, {name}", times[slowest] / direct, "×", at_most=1.5)
