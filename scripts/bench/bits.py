"""The bit commands beside Faiss, FPSim2, RDKit, NumKong, PyTorch, the probes and dd."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import bit_peers
import numpy as np
from bit_data import CHEMBL, Rows, distances_from, more_fingerprints, probe_seconds, read_fps, run, watch_memory
from harness import Bench, Row, Timing, case, check, median_seconds, optional

HEADLINE = Rows(100_000)
# Bytes that a peer compares before its time is scaled: all of the headline job, or an eighth of it.
WHOLE = 1.6e11
SAMPLE = 2e10
GPU_SAMPLE = 3e12


def row(job: str, timing: Timing, **more: Any) -> Row:
    return Row(job, timing.seconds, process=timing.process, command=timing.command, **more)


def repeats_for(bench: Bench, shape: Rows) -> int:
    """A GPU's job of seconds needs no warm-up."""
    if not bench.gpu:
        return 2
    return 1 if shape.count * (shape.queries or shape.count) > 1e13 else 4


def knn_row(bench: Bench, shape: Rows, k: int = 10, budget: float = SAMPLE, **more: Any) -> Row:
    queries, rows, inputs = shape.save(bench)
    timing, ours = run(bench, "knn", *inputs, "-k", k, repeat=repeats_for(bench, shape))
    # A peer finds the row itself too.
    own = int(not shape.queries)

    def seconds_by(search: Callable[..., tuple[float, Any]]) -> float:
        seconds, theirs = search(bench, queries, rows, k + own, GPU_SAMPLE if bench.gpu else budget)
        check(np.array_equal(ours["distance"][: len(theirs)], theirs[:, own:]), f"knn of {shape}")
        return seconds

    peers = {"PyTorch": seconds_by(bit_peers.torch_knn)} if bench.gpu else {"Faiss": seconds_by(bit_peers.faiss_knn)}
    if bench.gpu:
        with optional("Faiss"):
            peers["Faiss"] = seconds_by(bit_peers.faiss_gpu_knn)
    return row(f"knn -k {k}, {shape}", timing, peers=peers, **more)


def within_row(bench: Bench, shape: Rows, distance: int, budget: float = SAMPLE, **more: Any) -> Row:
    _, rows, inputs = shape.save(bench)
    timing, ours = run(bench, "within", *inputs, "--max-distance", distance, repeat=repeats_for(bench, shape))
    if bench.gpu:
        peers = {"scalar popcount": probe_seconds(bench, "popcount", shape.count, shape.bits)}
        theirs = np.array([(distances_from(rows[i], rows[i + 1 :]) <= distance).sum() for i in range(100)])
    else:
        seconds, theirs = bit_peers.faiss_within(bench, rows, distance, budget)
        peers = {"Faiss": seconds}
    check(np.array_equal(np.bincount(ours["i"], minlength=len(rows))[: len(theirs)], theirs), f"within of {shape}")
    return row(f"within, {shape}, {len(ours['i']):,} hits", timing, peers=peers, **more)


def histogram_row(bench: Bench, shape: Rows, **more: Any) -> Row:
    _, rows, inputs = shape.save(bench)
    timing = bench.everypair("histogram", *inputs, "-o", "counts.npy")
    ours = np.load("counts.npy")
    # Each bit adds its ones times its zeros to the sum of all distances.
    ones = np.unpackbits(rows, axis=1).sum(axis=0, dtype=np.int64)
    check(ours["count"].sum() == len(rows) * (len(rows) - 1) // 2, "pairs in the histogram")
    check(ours["count"] @ ours["distance"] == ones @ (len(rows) - ones), "the sum of all distances")
    peers = {"scalar popcount": probe_seconds(bench, "popcount", shape.count, shape.bits)}
    return row(f"histogram, {shape}", timing, peers=peers, **more)


def memory_row(job: str, timing: Timing) -> Row:
    return Row(f"peak memory, {job}", timing.peak_bytes / 2**20, "MiB", command=timing.command, at_most=1024)


@case("cpu")
def knn(bench: Bench) -> Iterator[Row]:
    yield knn_row(bench, HEADLINE, budget=WHOLE, limit=probe_seconds(bench, "slices", 100_000, 128), speedup=6)


@case("cpu")
def within(bench: Bench) -> Iterator[Row]:
    yield within_row(bench, HEADLINE, 36, WHOLE, limit=probe_seconds(bench, "slices", 100_000, 128), speedup=6)


@case("cpu")
def histogram(bench: Bench) -> Iterator[Row]:
    # The compiler makes vectors of the probe's loop where they have a popcount.
    yield histogram_row(bench, HEADLINE, speedup=1.5 if "avx512_vpopcntdq" in bench.output(["lscpu"]) else 2)


@case("gpu")
def gpu_knn(bench: Bench) -> Iterator[Row]:
    for shape, target in [(Rows(100_352), 5e-3), (Rows(1_001_472), 0.18), (Rows(100_352, 2048), 15e-3)]:
        yield knn_row(bench, shape, limit=probe_seconds(bench, "tensor", shape.count, shape.bits), at_most=target)


@case("gpu")
def gpu_within(bench: Bench) -> Iterator[Row]:
    for shape, distance, target in [(Rows(100_352), 36, 1.5e-3), (Rows(1_001_472), 34, 0.08)]:
        yield within_row(bench, shape, distance, limit=probe_seconds(bench, "tensor", shape.count, 128), at_most=target)


@case("gpu")
def gpu_histogram(bench: Bench) -> Iterator[Row]:
    yield histogram_row(bench, Rows(100_352), at_most=0.01)


@case("cpu")
def fingerprints(bench: Bench) -> Iterator[Row]:
    path = bench.shared(CHEMBL)
    rows = read_fps(path)
    timing, ours = run(bench, "within", path, "--min-similarity", 0.4)
    seconds, pairs = bit_peers.fpsim2_within(bench, rows, 0.4)
    check(len(ours["i"]) == pairs, "pairs of chembl10k")
    limit = probe_seconds(bench, "slices", len(rows), 2048)
    yield row("within --min-similarity 0.4, chembl10k", timing, peers={"FPSim2": seconds}, limit=limit, speedup=40)


@case("both")
def tight_limits(bench: Bench) -> Iterator[Row]:
    """The tighter a similarity's limit, the fewer pairs need be met."""
    rows = more_fingerprints(read_fps(bench.shared(CHEMBL)), 100 if bench.gpu else 10)
    np.save(bench.work / "fingerprints.npy", rows)
    apart, weights = distances_from(rows[0], rows[1:]), distances_from(0 * rows[0], rows)
    similarities = (weights[0] + weights[1:] - apart) / (weights[0] + weights[1:] + apart)
    seconds: dict[float, float] = {}
    for limit in (0.4, 0.7, 0.9):
        timing, ours = run(bench, "within", "fingerprints.npy", "--metric", "tanimoto", "--min-similarity", limit)
        check(np.array_equal(ours["j"][ours["i"] == 0], 1 + np.flatnonzero(similarities >= limit)), "row 0's pairs")
        peers = {"at 0.4": seconds[0.4]} if seconds else {}
        target = 4 if limit == 0.9 and not bench.gpu else None
        yield row(f"within --min-similarity {limit}, {len(rows):,} fingerprints", timing, peers=peers, speedup=target)
        seconds[limit] = timing.seconds


@case("gpu")
def gpu_fingerprints(bench: Bench) -> Iterator[Row]:
    path = bench.shared(CHEMBL)
    rows = read_fps(path)
    timing, ours = run(bench, "within", path, "--min-similarity", 0.4)
    seconds, pairs = bit_peers.torch_tanimoto(bench, rows, lambda matrix: (matrix >= 0.4).triu_(1).nonzero())
    check(np.array_equal(np.column_stack([ours["i"], ours["j"]]), pairs), "pairs of chembl10k")
    yield row("within --min-similarity 0.4, chembl10k", timing, peers={"PyTorch": seconds})
    timing, ours = run(bench, "knn", path, "--metric", "tanimoto", "-k", 10)
    seconds, best = bit_peers.torch_tanimoto(bench, rows, lambda matrix: matrix.topk(11).values)
    check(np.allclose(ours["similarity"], best[:, 1:], rtol=1e-6, atol=0), "neighbours in chembl10k")
    yield row("knn -k 10, chembl10k", timing, peers={"PyTorch": seconds})


@case("cpu")
def butina(bench: Bench) -> Iterator[Row]:
    path = bench.shared(CHEMBL)
    timing, ours = run(bench, "clusters", path, "--min-similarity", 0.6, "--method", "butina")
    seconds, centres = bit_peers.rdkit_butina(bench, read_fps(path), 0.6)
    check(np.array_equal(ours["cluster"], centres), "Butina's centres")
    yield row("clusters --method butina, chembl10k", timing, peers={"RDKit": seconds})


@case("cpu")
def matrix(bench: Bench) -> Iterator[Row]:
    _, rows, inputs = HEADLINE.save(bench)
    path = bench.work / "matrix.h5"
    timing = bench.everypair("matrix", *inputs, "-o", path.name, repeat=1)
    with bench.peer("h5py").File(path) as file:
        first, last = file["distance"][: len(rows) - 1], file["distance"][-1]
    megabytes = path.stat().st_size >> 20
    path.unlink()
    start = time.perf_counter()
    bench.output(["dd", "if=/dev/zero", f"of={path}", "bs=1M", f"count={megabytes}", "conv=fsync", "status=none"])
    peers = {"dd": time.perf_counter() - start, "scalar popcount": probe_seconds(bench, "popcount", len(rows), 128)}
    path.unlink()
    slower_first = dict(sorted(peers.items(), key=lambda peer: -peer[1]))
    written = timing.seconds + timing.phases["write"]
    job = f"matrix, {HEADLINE}"
    yield Row(f"{job}, to HDF5", written, peers=slower_first, process=timing.process, command=timing.command, speedup=1)
    yield memory_row(job, timing)
    seconds, theirs = bit_peers.numkong_matrix(bench, rows)
    check(np.array_equal(first, theirs[1:]) and last == distances_from(rows[-2], rows[-1:])[0], "the matrix")
    yield row(f"{job}, without writing", timing, peers={"NumKong": seconds})


@case("cpu")
def memory(bench: Bench) -> Iterator[Row]:
    shape = Rows(14_143, kind="equal")
    timing = bench.everypair("within", *shape.save(bench)[2], "--max-distance", 0, "-o", "hits.h5", repeat=1)
    with bench.peer("h5py").File(bench.work / "hits.h5") as file:
        check(len(file["j"]) == 14_143 * 14_142 // 2, "hits among equal rows")
    (bench.work / "hits.h5").unlink()
    yield memory_row("within with 10^8 hits", timing)
    shape = Rows(200_000, kind="equal")
    for method, name in [("components", 0), ("butina", shape.count - 1)]:
        timing, ours = run(bench, "clusters", *shape.save(bench)[2], "--max-distance", 0, "--method", method, repeat=1)
        check(np.all(ours["cluster"] == name), "one cluster of equal rows")
        yield memory_row(f"clusters --method {method}, {shape}", timing)


@case("both")
def one_query(bench: Bench) -> Iterator[Row]:
    shape = Rows(100_000_000, queries=1)
    queries, rows, inputs = shape.save(bench)
    timing, ours = run(bench, "knn", *inputs, "-k", 10)
    (bench.work / inputs[0]).unlink()
    nearest = [np.partition(distances_from(queries[0], piece), 10)[:10] for piece in np.array_split(rows, 100)]
    check(np.array_equal(ours["distance"][0], np.sort(nearest, axis=None)[:10]), "one query's neighbours")
    if bench.gpu:
        yield row(f"knn -k 10, {shape}", timing, limit=rows.size / bench.memory_rate())
        return
    one_read = median_seconds(rows.max) / bench.threads
    seconds, _ = bit_peers.faiss_knn(bench, queries, rows, 10, WHOLE)
    yield row(f"knn -k 10, {shape}", timing, peers={"Faiss": seconds}, limit=one_read)


def usual_rows(bench: Bench) -> int:
    return 100_000 if bench.gpu else 30_000


@case("both")
def sizes(bench: Bench) -> Iterator[Row]:
    for count in [1000, 10_000, 10_000_000] if bench.gpu else [1000, 10_000]:
        yield knn_row(bench, Rows(count))
    for count, queries in [(1_000_000, 1), (1_000_000, 100), (10_000_000, 100)]:
        yield knn_row(bench, Rows(count, queries=queries))


@case("both")
def growth(bench: Bench) -> Iterator[Row]:
    """Time may grow as the pairs do, and memory, which is the GPU's where there is one, as the rows."""
    for command, *options in [("knn", "-k", 10), ("within", "--max-distance", 36), ("histogram",)]:
        counts = [100_000, 1_000_000] if bench.gpu else [10_000, 100_000]
        if bench.gpu and command == "knn":
            counts.append(10_000_000)
        runs = []
        for shape in map(Rows, counts):
            arguments = (command, *shape.save(bench)[2], *options, "-o", "result.h5")
            runs.append((shape.count, *watch_memory(bench, *arguments, repeat=repeats_for(bench, shape))))
        for (few, before, held_before), (many, after, held_after) in itertools.pairwise(runs):
            job = f"{command}, {many:,} rows against {few:,}"
            yield Row(f"{job}: time", after.seconds / before.seconds, "×", at_most=100, command=after.command)
            yield Row(f"{job}: peak memory", held_after / held_before, "×", at_most=10, command=after.command)


@case("both")
def widths(bench: Bench) -> Iterator[Row]:
    for bits in (64, 256, 1024, 4096):
        yield knn_row(bench, Rows(usual_rows(bench), bits))


@case("both")
def list_lengths(bench: Bench) -> Iterator[Row]:
    for k in (1, 1000):
        yield knn_row(bench, Rows(usual_rows(bench)), k, SAMPLE / 10)


@case("both")
def clumps(bench: Bench) -> Iterator[Row]:
    for kind in ("clumped", "duplicated"):
        yield knn_row(bench, Rows(usual_rows(bench), 256, kind))
        yield within_row(bench, Rows(usual_rows(bench), 256, kind), 31)
    yield within_row(bench, Rows(usual_rows(bench)), 50)
