"""Threads, ranks, parts, checkpoints and start-up. EVERYPAIR_BENCH_SCALE multiplies the rows."""

import filecmp
import json
import os
import random
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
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


def run_part(bench: Bench, job: Job, index: int, count: int, repeat: int = 1) -> Timing:
    return bench.everypair(*job, "--part", f"{index}/{count}", "-o", f"part-{index}.h5", repeat=repeat)


def merge_parts(bench: Bench, count: int) -> float:
    """The time of the merge, whose result must be that in whole.npy."""
    names = [f"part-{index}.h5" for index in range(count)]
    merge = [str(bench.binary), "merge", *names, "-o", "merged.npy", "--quiet"]
    seconds = median_seconds(lambda: bench.output(merge), repeat=1, warm_up=False)
    check_same(bench, "whole.npy", "merged.npy")
    for name in names:
        (bench.work / name).unlink()
    return seconds


def best_in_turns(runs: Sequence[Callable[[], Timing]], turns: int) -> list[Timing]:
    """The quickest of each run. A machine's slow spells last for several runs, so each turn has a new order."""
    timings: list[list[Timing]] = [[] for _ in runs]
    order = random.Random(1)
    for _ in range(turns):
        for index in order.sample(range(len(runs)), len(runs)):
            timings[index].append(runs[index]())
    return [min(of_run, key=lambda timing: timing.seconds) for of_run in timings]


@case("cpu")
def two_cores(bench: Bench) -> Iterator[Row]:
    if len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("there is only one core")
    for (name, job), turns in (
        (sum_job(bench, rows_for(bench, 50_000)), 9),
        (knn_job(bench, rows_for(bench, 100_000)), 9),
        (knn_job(bench, rows_for(bench, 200_000)), 9),
        (knn_job(bench, rows_for(bench, 400_000)), 5),
    ):
        one, threads, ranks = best_in_turns(
            [
                partial(bench.everypair, *job, "-o", "whole.npy", repeat=1, threads=1),
                partial(bench.everypair, *job, "-o", "threads.npy", repeat=1, threads=2),
                partial(bench.everypair, *job, "-o", "ranks.npy", repeat=1, threads=1, ranks=2),
            ],
            turns,
        )
        for what, two in (("threads", threads), ("ranks", ranks)):
            check_same(bench, "whole.npy", f"{what}.npy")
            yield Row(f"{name}: 2 {what} against 1", one.seconds / two.seconds, "×", at_least=1.8, command=two.command)


def last_report(bench: Bench, name: str = "report.json") -> dict[str, Any]:
    report: dict[str, Any] = json.loads((bench.work / name).read_text())
    return report


@case("cpu")
def many_ranks(bench: Bench) -> Iterator[Row]:
    """Bytes do not depend on how many cores the ranks share, but for the blocks that they steal from each other."""
    os.environ.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
    rows = rows_for(bench, 24_000)
    np.save(bench.work / "wide.npy", np.random.default_rng(1).standard_normal((rows, 1024), np.float32))
    reports: dict[int, list[dict[str, Any]]] = {4: [], 16: []}
    for ranks in (4, 16, 16, 16):
        timing = bench.everypair("knn", "wide.npy", "-k", 10, "-o", f"{ranks}.npy", repeat=1, threads=1, ranks=ranks)
        reports[ranks].append(last_report(bench))
    check_same(bench, "4.npy", "16.npy")
    for key in ("peak_bytes", "bytes_sent"):
        few, many = (statistics.median(report[key] for report in reports[ranks]) for ranks in (4, 16))
        name = f"knn -k 10, {rows:,} × 1,024: {key}, 16 ranks ({many / 1e6:.3g} MB) against 4"
        yield Row(name, many / few, "×", at_most=0.65, command=timing.command)


@case("cpu")
def panels(bench: Bench) -> Iterator[Row]:
    """By processor time, with the two runs taking turns on one core."""
    name, job = knn_job(bench, rows_for(bench, 1_000_000))
    bench.everypair(*job, "-o", "whole.npy", repeat=1)
    bound = ("--memory", f"{last_report(bench)['peak_bytes'] // 4 >> 20}M")
    whole, in_panels = bench.share_a_core(
        min(os.sched_getaffinity(0)),
        (*job, "-o", "whole.npy", "--report", "whole.json"),
        (*job, *bound, "-o", "panels.npy", "--report", "panels.json"),
    )
    check_same(bench, "whole.npy", "panels.npy")
    command = " ".join(map(str, (*job, *bound)))
    peak = last_report(bench, "panels.json")["peak_bytes"] / last_report(bench, "whole.json")["peak_bytes"]
    yield Row(f"{name}: peak_bytes in panels against whole", peak, "×", at_most=0.25, command=command)
    yield Row(f"{name}: time in panels against whole", in_panels / whole, "×", at_most=1.25, command=command)


@case("gpu")
def gpu_panels(bench: Bench) -> Iterator[Row]:
    """With a quarter of the GPU's memory that the whole job takes."""
    np.save("wide.npy", np.random.default_rng(1).standard_normal((1_000_000, 384), np.float32))
    for name, job in (knn_job(bench, 10_000_000), ("knn -k 10, 1,000,000 × 384", ("knn", "wide.npy", "-k", 10))):
        needs = bench.output([bench.binary, *map(str, job), "--dry-run", "--quiet"])
        bound = f"{float(re.findall(r'GPU memory per rank: (.*) GiB', needs)[0]) / 4}G"
        whole = bench.everypair(*job, "-o", "whole.npy", repeat=1)
        parts = bench.everypair(*job, "--memory", bound, "-o", "panels.npy", repeat=1)
        check_same(bench, "whole.npy", "panels.npy")
        ratio = (parts.seconds + parts.phases["read"]) / (whole.seconds + whole.phases["read"])
        yield Row(f"{name}: time {parts.kernel} against whole", ratio, "×", at_most=1.25, command=parts.command)


def against_middle_part(bench: Bench, job: Job, indices: Sequence[int], repeat: int) -> list[float]:
    """The time of each of these parts of 64, in units of the middle part's, which runs beside it on the same core.

    Processor time includes starting, reading and writing. Any difference is put down to computing and merging alone,
    or those would water it down.
    """
    core = min(os.sched_getaffinity(0))

    def part(index: int, name: str) -> Job:
        return (*job, "--part", f"{index}/64", "--repeat", repeat, "-o", f"{name}.h5")

    timed = (*part(32, "middle"), "--report", "middle.json")
    alone = median_seconds(lambda: bench.share_a_core(core, timed), repeat=1)
    phases = last_report(bench, "middle.json")["seconds"]
    computing = repeat * (phases["compute"] + phases["merge"]) / alone  # both by the clock, so never above 1
    times = []
    for index in indices:
        own, middle = bench.share_a_core(core, part(index, f"part-{index}"), part(32, "middle"))
        times.append(1 + (own / middle - 1) / computing)
    return times


@case("both")
def balance_of_parts(bench: Bench) -> Iterator[Row]:
    parts = 16 if bench.gpu else 64
    for (name, job), repeat in (
        (sum_job(bench, rows_for(bench, 100_000, 1_000_000)), 8),
        (knn_job(bench, rows_for(bench, 300_000, 4_000_000)), 3),
    ):
        bench.everypair(*job, "-o", "whole.npy", repeat=1)
        if bench.gpu:
            times = [run_part(bench, job, index, parts, repeat=3).seconds for index in range(parts)]
        else:
            same = against_middle_part(bench, job, [32] * 16, repeat)
            yield Row(f"{name}: slowest of 16 runs of one part, the noise", max(same) / statistics.mean(same), "×")
            times = against_middle_part(bench, job, range(parts), repeat)
        command = run_part(bench, job, times.index(max(times)), parts).command
        merge_parts(bench, parts)
        ratio = max(times) / statistics.mean(times)
        yield Row(f"{name}: slowest of {parts} parts against their mean", ratio, "×", at_most=1.05, command=command)


@case("cpu")
def shares(bench: Bench) -> Iterator[Row]:
    """The limit of a share is the whole run's time over the number of parts."""
    name, job = sum_job(bench, rows_for(bench, 150_000))
    whole = bench.everypair(*job, "-o", "whole.npy", repeat=1)
    yield Row(f"{name}: whole", whole.seconds, process=whole.process, command=whole.command)
    for count in (4, 32, 1024):
        timings = [run_part(bench, job, index, count) for index in range(count)]
        merge = merge_parts(bench, count)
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
def resumable_stream(bench: Bench) -> Iterator[Row]:
    """With a checkpoint, all that is written gets a checksum. The job ends before the first save."""
    rows = rows_for(bench, 50_000)
    job = ("matrix", random_input(bench, "bits", rows), "-o", "matrix.h5")

    def run(*options: object) -> Timing:
        (bench.work / "matrix.h5").unlink(missing_ok=True)
        timing = bench.everypair(*job, *options, repeat=1)
        return replace(timing, seconds=timing.phases["total"])

    plain, saving = best_in_turns([run, partial(run, "--checkpoint", "saved")], turns=9)
    (bench.work / "matrix.h5").unlink()
    share = 100 * (saving.seconds / plain.seconds - 1)
    yield Row(f"matrix, {rows:,} rows: time added by a checkpoint", share, "%", at_most=1, command=saving.command)


@case("cpu")
def tiny_job(bench: Bench) -> Iterator[Row]:
    for command, kind, *options in (("sum", "points", "--pair", "gravity"), ("knn", "bits", "-k", "3")):
        words = [command, bench.generate(kind, f"tiny-{kind}.txt", "-n", 10), *options]
        line = [str(bench.binary), *words, "--quiet"]
        seconds = median_seconds(lambda: bench.output(line), repeat=9)  # noqa: B023
        yield Row(f"{command} of 10 rows, whole process", seconds, at_most=0.15, command=" ".join(words))
