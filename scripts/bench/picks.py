"""Picks, leaders, trees and slots as calls from Python, beside RDKit, FPSim2 and nvMolKit, and trees beside `knn`."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from bit_data import CHEMBL, Packed, Rows, more_fingerprints, read_fps
from bit_peers import fpsim2_engine, timed
from calls import package_of
from harness import Bench, Row, case, check, median_seconds
from point_data import embeddings, on_device


def seconds_of(bench: Bench, action: Callable[[], object], repeat: int = 5) -> float:
    """The median. One thread is timed by the processor, so other work on the machine counts little."""
    clock = time.process_time if bench.threads == 1 else time.perf_counter
    times = []
    for _ in range(repeat):
        start = clock()
        action()
        times.append(clock() - start)
    return float(np.median(times))


def rdkit_vectors(bench: Bench, rows: Packed) -> list[Any]:
    return [bench.peer("rdkit.DataStructs").CreateFromBinaryText(row.tobytes()) for row in rows]


@case("cpu")
def beside_rdkit(bench: Bench) -> Iterator[Row]:
    ep, pickers = package_of(bench), bench.peer("rdkit.SimDivFilters.rdSimDivPickers")
    rows = read_fps(bench.shared(CHEMBL))
    bits, vectors = ep.Bits.packed(rows), rdkit_vectors(bench, rows)

    ours = partial(ep.pick, bits, k=1000, metric="tanimoto", threads=bench.threads)
    theirs = partial(pickers.MaxMinPicker().LazyBitVectorPick, vectors, len(vectors), 1000, firstPicks=[0])
    check(ours().i.tolist() == list(theirs()), "the picks")
    yield Row("pick -k 1000, chembl10k", seconds_of(bench, ours), peers={"RDKit": seconds_of(bench, theirs)}, speedup=4)

    ours = partial(ep.clusters, bits, metric="tanimoto", min_similarity=0.6, method="leader", threads=bench.threads)
    theirs = partial(pickers.LeaderPicker().LazyBitVectorPick, vectors, len(vectors), 0.4, numThreads=bench.threads)
    check(np.unique(ours().cluster).tolist() == list(theirs()), "the centres")
    peers = {"RDKit": seconds_of(bench, theirs, 3)}
    yield Row("leader at 0.6, chembl10k", seconds_of(bench, ours), peers=peers, speedup=15)


@case("gpu")
def beside_nvmolkit(bench: Bench) -> Iterator[Row]:
    ep, torch = package_of(bench), bench.peer("torch")
    clustering, pickers, similarity = (bench.peer(f"nvmolkit.{m}") for m in ("clustering", "pickers", "similarity"))
    rows = on_device(bench, more_fingerprints(read_fps(bench.shared(CHEMBL)), 10))
    bits, words = ep.Bits.packed(rows), rows.view(torch.int32)
    cutoff = 0.4 + 1e-5  # so that a similarity of 0.6 passes, however it is rounded

    def race(job: str, ours: Callable[[], Any], theirs: Callable[[], Any], scale: float = 1) -> tuple[Row, Any, Any]:
        seconds = median_seconds(lambda: (ours(), torch.cuda.synchronize()))
        peer, (found, _) = timed(lambda: (theirs(), torch.cuda.synchronize()))
        return Row(f"{job}, {len(rows):,} fingerprints", seconds, peers={"nvMolKit": scale * peer}), ours(), found

    def nearest() -> Any:
        """It has no search, so PyTorch selects from its matrix, for a tenth of the rows."""
        blocks = words[: len(words) // 10].split(2000)
        return torch.cat([similarity.crossTanimotoSimilarity(block, words).torch().topk(11).values for block in blocks])

    row, ours, theirs = race("knn -k 10", partial(ep.knn, bits, k=10, metric="tanimoto"), nearest, 10)
    check(np.allclose(ours.similarity[: len(theirs)].cpu(), theirs[:, 1:].cpu(), rtol=1e-6, atol=0), "the neighbours")
    yield row

    clusters = partial(ep.clusters, bits, metric="tanimoto", min_similarity=0.6)
    leaders = partial(pickers.fused_leader, words, cutoff)
    row, ours, theirs = race("leader at 0.6", partial(clusters, method="leader"), leaders)
    check(np.array_equal(np.unique(ours.cluster.cpu()), theirs.numpy()), "the centres")
    yield row

    # It counts the neighbours again after each cluster, which is more work, and leaves only the first cluster alike.
    butina = partial(clustering.fused_butina, words, cutoff)
    row, ours, theirs = race("Butina at 0.6 (the peer reorders)", partial(clusters, method="butina"), butina)
    check(np.bincount(ours.cluster.cpu()).max() == theirs.cluster_sizes.numpy().max(), "the largest cluster's size")
    yield row

    picks = partial(pickers.fused_maxmin, words, 1000, first_picks=[0])
    row, ours, (theirs, _) = race("pick -k 1000", partial(ep.pick, bits, k=1000, metric="tanimoto"), picks)
    check(ours.i.tolist() == theirs.numpy().tolist(), "the picks")
    yield row


@case("cpu")
def one_query(bench: Bench) -> Iterator[Row]:
    """The mean over 50 of the library's own molecules."""
    ep = package_of(bench)
    rows = more_fingerprints(read_fps(bench.shared(CHEMBL)), 50)
    library, engine = ep.prepare(ep.Bits.packed(rows), metric="tanimoto"), fpsim2_engine(bench, rows)
    queries = rows[::10_000]
    ours = [ep.Bits.packed(query) for query in queries]
    # FPSim2 packs the first bit of a vector highest in its word.
    theirs = rdkit_vectors(bench, np.packbits(np.unpackbits(queries.view("<u8").byteswap().view("u1"), 1), 1, "little"))

    def search(limit: float) -> list[Any]:
        return [ep.within(library, queries=query, min_similarity=limit, threads=bench.threads).j for query in ours]

    def search_by_peer(limit: float) -> list[Any]:
        return [engine.similarity(query, limit, n_workers=bench.threads)["mol_id"] for query in theirs]

    for limit in (0.7, 0.9):
        check([set(hits) for hits in search(limit)] == [set(hits) for hits in search_by_peer(limit)], "the hits")
        seconds, peer = (seconds_of(bench, partial(way, limit), 3) / len(queries) for way in (search, search_by_peer))
        yield Row(f"1 query in 500,000 prepared fingerprints at {limit}", seconds, peers={"FPSim2": peer}, speedup=2)


def families(rows: int, slots: int, values: int, kind: str) -> Any:
    """Each row has nine tenths of the slots of one of 100 founders."""
    random = np.random.default_rng(1)
    founders = random.integers(values, size=(100, slots), dtype=kind)[random.integers(100, size=rows)]
    is_new = random.random((rows, slots), "f4") < 0.1
    return np.where(is_new, random.integers(values, size=(rows, slots), dtype=kind), founders)


def allele_table(rows: int) -> Any:
    """With 2% of the calls missing."""
    return (families(rows, 3000, 2000, "u2") + 1) * (np.random.default_rng(2).random((rows, 3000), "f4") > 0.02)


@case("both")
def slots(bench: Bench) -> Iterator[Row]:
    ep = package_of(bench)
    calls, hashes = allele_table(10_000), families(20_000, 128, 2**32, "u4")
    sparse = np.unpackbits(read_fps(bench.shared(CHEMBL)), axis=1) * (families(10_000, 2048, 3, "u1") + 1)
    plain: dict[str, Callable[[Any, Any], Any]] = {
        "alleles": lambda a, b: ((a != b) & (a > 0) & (b > 0)).sum(1),
        "minhash": lambda a, b: (a == b).mean(1),
        "minmax": lambda a, b: np.minimum(a, b).sum(1) / np.maximum(a, b).sum(1),
    }
    for metric, x in (("alleles", calls), ("minhash", hashes), ("minmax", sparse)):
        ours = partial(ep.knn, x, k=10, metric=metric, threads=bench.threads)
        found = ours()
        values = np.sort(plain[metric](x[0], x[1:]))
        is_right = found.distance[0] == values[:10] if metric == "alleles" else found.similarity[0] == values[:-11:-1]
        check(is_right.all(), "the nearest of row 0")
        rate = len(x) * (len(x) - 1) / 2 * x.shape[1] / seconds_of(bench, ours, 1)
        job = f"knn -k 10, {metric}, {len(x):,} × {x.shape[1]:,}"
        yield Row(job, rate, "comparisons/s", at_least=1e10 if metric == "alleles" else None)


@case("both")
def trees(bench: Bench) -> Iterator[Row]:
    ep, random = package_of(bench), np.random.default_rng(1)
    clumps = random.random((300, 3))[random.integers(300, size=500_000)] + random.normal(0, 0.005, (500_000, 3))
    inputs: dict[str, Callable[[], tuple[Any, str]]] = {
        "chembl10k": lambda: (ep.Bits.packed(read_fps(bench.shared(CHEMBL))), "tanimoto"),
        "50,000 × 128 bits": lambda: (ep.Bits.packed(Rows(50_000).make()), "hamming"),
        "50,000 × 128 bits, clumped": lambda: (ep.Bits.packed(Rows(50_000, kind="clumped").make()), "hamming"),
        "4,000 × 3,000 alleles": lambda: (allele_table(4000), "alleles"),
        "20,000 × 128 embeddings": lambda: (embeddings(bench, 20_000, 128), "cosine"),
        "500,000 × 3": lambda: (random.random((500_000, 3)), "euclidean"),
        "500,000 × 3, clumped": lambda: (clumps, "euclidean"),
    }
    for name, make in inputs.items():
        x, metric = make()
        tree = partial(ep.tree, x, metric=metric, threads=bench.threads)
        knn = partial(ep.knn, x, k=10, metric=metric, threads=bench.threads)
        edges, nearest = tree(), knn().j[:, 0]
        rows = np.arange(len(x))
        needed = np.minimum(rows, nearest) * len(x) + np.maximum(rows, nearest)
        check(len(edges.i) == len(x) - 1 and np.isin(needed, edges.i * len(x) + edges.j).all(), "the nearest edges")
        yield Row(
            f"tree over knn -k 10, {name}", seconds_of(bench, tree, 3) / seconds_of(bench, knn, 3), "×", at_most=4
        )
