"""The peers of the bit commands. Each returns its seconds and what it found.

A peer that would take minutes gets only the first rows i, and its time is scaled: its work is the same for each.
"""

import contextlib
import functools
import io
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from bit_data import Packed
from harness import Bench, Unavailable, median_seconds
from numpy.typing import NDArray


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    """Quick actions are run again, as everypair is."""
    start = time.perf_counter()
    found = action()
    seconds = time.perf_counter() - start
    return (median_seconds(action, warm_up=False) if seconds < 1 else seconds), found


def first_rows(queries: Packed, rows: Packed, budget: float) -> Packed:
    """As many as compare `budget` bytes, but enough to fill a peer's blocks."""
    return queries[: max(int(budget / rows.size), 256)]


def faiss_index(bench: Bench, rows: Packed) -> Any:
    faiss = bench.peer("faiss")
    faiss.omp_set_num_threads(bench.threads)
    index = faiss.IndexBinaryFlat(8 * rows.shape[1])
    index.add(rows)
    return index


def faiss_knn(bench: Bench, queries: Packed, rows: Packed, k: int, budget: float) -> tuple[float, NDArray[Any]]:
    """The better of its heap and its counting search, by a trial on a few rows."""
    index = faiss_index(bench, rows)
    some = first_rows(queries, rows, budget)

    def trial(use_heap: bool) -> float:
        index.use_heap = use_heap
        return median_seconds(lambda: index.search(some[:32], k), repeat=1)

    index.use_heap = min((True, False), key=trial)
    seconds, (distances, _) = timed(lambda: index.search(some, k))
    return seconds * len(queries) / len(some), distances


@functools.cache
def faiss_resources(bench: Bench) -> Any:
    """Faiss's working memory on the GPU. Its `knn_gpu` takes tensors from then on, on PyTorch's stream."""
    faiss = bench.peer("faiss")
    if not hasattr(faiss, "StandardGpuResources"):
        raise Unavailable("this Faiss has no GPU code")
    bench.peer("faiss.contrib.torch_utils")
    resources = faiss.StandardGpuResources()
    resources.setDefaultNullStreamAllDevices()
    return resources


def faiss_gpu_knn(bench: Bench, queries: Packed, rows: Packed, k: int, budget: float) -> tuple[float, NDArray[Any]]:
    """Its binary index takes queries and results on the GPU only as pointers."""
    resources, faiss, torch = faiss_resources(bench), bench.peer("faiss"), bench.peer("torch")
    index = faiss.GpuIndexBinaryFlat(resources, 8 * rows.shape[1])
    index.add(rows)
    some = torch.tensor(first_rows(queries, rows, budget), device="cuda")
    distances, nearest = (some.new_empty((len(some), k), dtype=kind) for kind in (torch.int32, torch.int64))
    asking = faiss.cast_integer_to_uint8_ptr(some.data_ptr())
    found = faiss.cast_integer_to_int_ptr(distances.data_ptr()), faiss.cast_integer_to_idx_t_ptr(nearest.data_ptr())
    seconds, _ = timed(lambda: (index.search_c(len(some), asking, k, *found), torch.cuda.synchronize()))
    return seconds * len(queries) / len(some), distances.cpu().numpy()


def faiss_within(bench: Bench, rows: Packed, distance: int, budget: float) -> tuple[float, NDArray[Any]]:
    """Finds how many rows j > i each row i has."""
    index = faiss_index(bench, rows)
    some = first_rows(rows, rows, budget)
    seconds, (ends, _, j) = timed(lambda: index.range_search(some, distance + 1))
    i = np.repeat(np.arange(len(some)), np.diff(ends).astype(np.int64))
    return seconds * len(rows) / len(some), np.bincount(i[i < j], minlength=len(some))


def torch_knn(bench: Bench, queries: Packed, rows: Packed, k: int, budget: float) -> tuple[float, NDArray[Any]]:
    """A half-precision product of rows of ±1, and `topk`. Such products are even, so exact up to 4,096 bits."""
    torch = bench.peer("torch")
    some = first_rows(queries, rows, budget)
    bits = 8 * rows.shape[1]
    left, right = (torch.from_numpy(np.unpackbits(side, axis=1)).cuda().half().mul_(2).sub_(1) for side in (some, rows))

    def search() -> Any:
        best = [(block @ right.T).topk(k).values for block in left.split(max((1 << 30) // len(rows), 1))]
        torch.cuda.synchronize()
        return best

    seconds, best = timed(search)
    distances = ((bits - torch.cat(best).int()) // 2).cpu().numpy()
    torch.cuda.empty_cache()
    return seconds * len(queries) / len(some), distances


def torch_tanimoto(bench: Bench, rows: Packed, choose: Callable[[Any], Any]) -> tuple[float, NDArray[Any]]:
    """All similarities from a half-precision product of rows of 0 and 1, which is exact up to 2,048 bits."""
    torch = bench.peer("torch")
    bits = torch.from_numpy(np.unpackbits(rows, axis=1)).cuda().half()

    def search() -> Any:
        weights = bits.sum(dim=1, dtype=torch.float32)
        common = bits @ bits.T
        chosen = choose(common / (weights[:, None] + weights - common).clamp_(min=1))
        torch.cuda.synchronize()
        return chosen

    seconds, chosen = timed(search)
    torch.cuda.empty_cache()
    return seconds, chosen.cpu().numpy()


def numkong_matrix(bench: Bench, rows: Packed) -> tuple[float, NDArray[Any]]:
    """Fills a reused block in memory, and is scaled to the pairs i < j. Finds the first row."""
    numkong = bench.peer("numkong")
    packed = numkong.hammings_pack(rows)
    height, blocks = 64, 64
    outs = [numkong.hammings_packed(rows[:height], packed) for _ in range(bench.threads)]

    def fill(out: Any) -> None:
        for block in reversed(range(blocks)):
            numkong.hammings_packed(rows[block * height : (block + 1) * height], packed, out=out)

    with ThreadPoolExecutor(bench.threads) as pool:
        seconds, _ = timed(lambda: list(pool.map(fill, outs)))
    return seconds * (len(rows) - 1) / 2 / (height * blocks * bench.threads), np.asarray(outs[0])[0]


def fpsim2_engine(bench: Bench, rows: Packed) -> Any:
    """Its database is made from molecules, so one is made for methane and then given these fingerprints."""
    files = bench.peer("FPSim2.io.backends.pytables")
    path = str(bench.work / "fpsim2.h5")
    files.create_db_file([["C", 0]], path, "smiles", "Morgan", {"radius": 2, "fpSize": 8 * rows.shape[1]}, "id", False)
    words = rows.view(np.uint64)
    with bench.peer("tables").open_file(path, "a") as file:
        weights = np.bitwise_count(words).sum(axis=1)
        file.root.fps.append([(n, *row, weights[n]) for n, row in enumerate(words)])
        file.root.fps.remove_row(0)
    files.sort_db_file(path)
    return bench.peer("FPSim2").FPSim2Engine(path)


def fpsim2_within(bench: Bench, rows: Packed, similarity: float) -> tuple[float, int]:
    engine = fpsim2_engine(bench, rows)
    with contextlib.redirect_stderr(io.StringIO()):
        seconds, matrix = timed(lambda: engine.symmetric_distance_matrix(similarity, n_workers=bench.threads))
    return seconds, matrix.nnz // 2


def rdkit_butina(bench: Bench, rows: Packed, similarity: float) -> tuple[float, NDArray[Any]]:
    """Finds each row's centre."""
    structures = bench.peer("rdkit.DataStructs")
    butina = bench.peer("rdkit.ML.Cluster.Butina")
    vectors = [structures.CreateFromBinaryText(row.tobytes()) for row in rows]

    def cluster() -> Any:
        lower = [structures.BulkTanimotoSimilarity(vectors[i], vectors[:i]) for i in range(1, len(vectors))]
        return butina.ClusterData(1 - np.concatenate(lower), len(vectors), 1 - similarity, isDistData=True)

    seconds, clusters = timed(cluster)
    centres = np.empty(len(rows), np.int64)
    for members in clusters:
        centres[list(members)] = members[0]
    return seconds, centres
