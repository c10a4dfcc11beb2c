"""Near copies among many hashes, beside Faiss's multi-index hashing and its flat index."""

import time
from collections.abc import Iterator
from typing import Any

import bit_peers
import numpy as np
from bit_data import Packed, Rows, run
from harness import Bench, Row, case, check
from numpy.typing import NDArray

SAMPLE_ROWS = 1000


def with_near_copies(shape: Rows) -> Packed:
    """Each tenth row is an earlier one with a 32nd of its bits changed."""
    rows = shape.make().copy()
    random = np.random.default_rng(3)
    copies = np.arange(10, shape.count, 10)
    changes = np.packbits(random.random((len(copies), shape.bits), np.float32) < 1 / 32, axis=1)
    rows[copies] = rows[random.integers(copies)] ^ changes
    return rows


def faiss_multi_hash(bench: Bench, rows: Packed, distance: int, radius: int) -> tuple[float, NDArray[Any]]:
    """With enough tables to miss nothing. Filling them counts, as it does for everypair."""
    faiss = bench.peer("faiss")
    faiss.omp_set_num_threads(bench.threads)
    bits, tables = 8 * rows.shape[1], distance // (radius + 1) + 1
    index = faiss.IndexBinaryMultiHash(bits, tables, min(bits // tables, len(rows).bit_length()))
    index.nflip = radius
    start = time.perf_counter()
    index.add(rows)
    filled = time.perf_counter()
    ends, _, j = index.range_search(rows[:SAMPLE_ROWS], distance + 1)
    seconds = filled - start + (time.perf_counter() - filled) * len(rows) / SAMPLE_ROWS
    i = np.repeat(np.arange(SAMPLE_ROWS), np.diff(ends).astype(np.int64))
    return seconds, np.bincount(i[i < j], minlength=SAMPLE_ROWS)


@case("cpu")
def near_copies(bench: Bench) -> Iterator[Row]:
    for shape, distance in ((Rows(1_000_000, 64), 4), (Rows(300_000, 256), 31)):
        rows = with_near_copies(shape)
        name = f"copies_{shape.count}x{shape.bits}.npy"
        np.save(bench.work / name, rows)
        timing, ours = run(bench, "within", name, "--max-distance", distance, repeat=2)
        trials = [faiss_multi_hash(bench, rows, distance, radius) for radius in (0, 1, 2)]
        flat = bit_peers.faiss_within(bench, rows, distance, 1e10)
        for _, theirs in (*trials, flat):
            check(np.array_equal(np.bincount(ours["i"], minlength=len(rows))[: len(theirs)], theirs), f"{shape}")
        peers = {"Faiss, multi-index": min(seconds for seconds, _ in trials), "Faiss, flat": flat[0]}
        job = f"within {distance}, {shape}, {len(ours['i']):,} hits"
        yield Row(job, timing.seconds, peers=peers, process=timing.process, command=timing.command)
