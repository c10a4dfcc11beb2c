"""Threads, ranks, parts, checkpoints and start-up. EVERYPAIR_BENCH_SCALE multiplies the rows."""

import filecmp
import os
import statistics
from collections.abc import Iterator

from harness import Bench, Row, Timing, Unavailable, case, check, median_seconds

Job = tuple[object, ...]


def rows_for(bench: Bench, on_cpu: int, on_gpu: int | None = None) -> int:
    return round((on_gpu if bench.gpu and on_gpu else on_cpu) * float(os.environ.get("EVERYPAIR_BENCH_SCALE", "1")))


def random_input(bench: Bench, kind: str, rows: int) -> str:
    return bench.generate(kind, f"random-{kind}-{rows}.npy", "-n", rows)


def sum_job(bench: Bench, rows: int) -> tuple[str, Job]:
    return f"gravity forces, {rows:,} rows", (
        "sum",
        random_input(bench, "points", rows),
        "--pair",
        "gravity",
        "--forces",
    )


def knn_job(bench: Bench, rows: int) -> tuple[str, Job]:
    return f"knn -k 10, {rows:,} rows", ("knn", random_input(bench, "bits", rows), "-k", 10)


def check_same(bench: Bench, one: str, other: str) -> None:
    check(filecmp.cmp(bench.work / one, bench.work / other, shallow=False), f"{one} and {other}")


def run_parts(bench: Bench, job: Job, count: int, repeat: int) -> tuple[list[Timing], float]:
    """The time of each part and of their merge, whose result must be that in whole.npy."""
    names = [f"part-{index}.h5" for index in range(count)]
    timings = [
        bench.everypair(*job, "--part", f"{index}/{count}", "-o", name, repeat=repeat)
        for index, name in enumerate(names)
    ]
    merge = [str(bench.binary), "merge", *names, "-o", "merged.npy", "--quiet"]
    seconds = median_seconds(lambda: bench.output(merge), repeat=1, warm_up=False)
    check_same(bench, "whole.npy", "merged.npy")
    for name in names:
        (bench.work / name).unlink()
    return timings, seconds


@case("cpu")
def two_cores(bench: Bench) -> Iterator[Row]:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("there is only one core")
    for name, job in (sum_job(bench, rows_for(bench, 50_000)), knn_job(bench, rows_for(bench, 100_000))):
        one = bench.everypair(*job, "-o", "whole.npy", threads=1)
        for what, threads, ranks in (("2 threads", 2, None), ("2 ranks", 1, 2)):
            two = bench.everypair(*job, "-o", "two.npy", threads=threads, ranks=ranks)
            check_same(bench, "whole.npy", "two.npy")
            yield Row(f"{name}: {what} against 1", one.seconds / two.seconds, "×", at_least=1.8, command=two.command)


@case("both")
def balance_of_parts(bench: Bench) -> Iterator[Row]:
    for name, job in (
        sum_job(bench, rows_for(bench, 120_000, 2_000_000)),
        knn_job(bench, rows_for(bench, 200_000, 4_000_000)),
    ):
        bench.everypair(*job, "-o", "whole.npy", repeat=1)
        timings, _ = run_parts(bench, job, 64, repeat=4)
        slowest = max(timings, key=lambda timing: timing.seconds)
        ratio = slowest.seconds / statistics.mean(timing.seconds for timing in timings)
        yield Row(f"{name}: slowest of 64 parts against their mean", ratio, "×", at_most=1.05, command=slowest.command)


@case("both")
def shares(bench: Bench) -> Iterator[Row]:
    """The limit of a share is the whole run's time over the number of parts."""
    name, job = sum_job(bench, rows_for(bench, 150_000, 2_000_000))
    whole = bench.everypair(*job, "-o", "whole.npy", repeat=1)
    yield Row(f"{name}: whole", whole.seconds, process=whole.process, command=whole.command)
    for count in (4, 32, 1024):
        timings, merge = run_parts(bench, job, count, repeat=1)
        yield Row(
            f"{name}: mean of {count:,} parts",
            statistics.mean(timing.seconds for timing in timings),
            limit=whole.seconds / count,
            process=statistics.mean(timing.process for timing in timings),
            command=timings[0].command,
        )
        yield Row(f"{name}: merge of {count:,} parts", merge, command="everypair merge part-*.h5 -o merged.npy")


@case("both")
def checkpoints(bench: Bench) -> Iterator[Row]:
    """An upper bound: saves count as merging, and one comes at least every two intervals."""
    every = 0.05
    for name, job in (
        sum_job(bench, rows_for(bench, 100_000, 2_000_000)),
        knn_job(bench, rows_for(bench, 200_000, 4_000_000)),
    ):
        saving = bench.everypair(*job, "-o", "out.npy", "--checkpoint", "saved", "--checkpoint-every", every, repeat=1)
        saves = int(saving.phases["compute"] / (2 * every))
        if saves == 0:
            raise Unavailable("the job ended before its first checkpoint")
        share = 100 * saving.phases["merge"] / saves / 300
        yield Row(f"{name}: a checkpoint against the default interval", share, "%", at_most=1, command=saving.command)


@case("cpu")
def tiny_job(bench: Bench) -> Iterator[Row]:
    for command, kind, *options in (("sum", "points", "--pair", "gravity"), ("knn", "bits", "-k", "3")):
        words = [command, bench.generate(kind, f"tiny-{kind}.txt", "-n", 10), *options]
        line = [str(bench.binary), *words, "--quiet"]
        seconds = median_seconds(lambda: bench.output(line), repeat=9)  # noqa: B023
        yield Row(f"{command} of 10 rows, whole process", seconds, at_most=0.15, command=" ".join(words))
