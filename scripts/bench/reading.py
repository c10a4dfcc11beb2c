"""How fast text is read, in megabytes of the file a second. One core reads, whatever the number of threads."""

import statistics
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from harness import Bench, Row, case, check, median_seconds

TARGET = 200.0


def reading_row(bench: Bench, job: str, path: Path, *arguments: object) -> Row:
    runs = [bench.everypair(*arguments, repeat=1) for _ in range(3)]
    rate = path.stat().st_size / 1e6 / statistics.median(run.phases["read"] for run in runs)
    return Row(job, rate, "MB/s", process=runs[-1].process, command=runs[-1].command, at_least=TARGET)


@case("cpu")
def tables(bench: Bench) -> Iterable[Row]:
    pandas = bench.peer("pandas")
    values = np.random.default_rng(1).normal(size=(300_000, 4))
    Path("one.csv").write_text("x,y,z,q\n9,9,9,1\n")
    for digits, style in [(17, "%.17g"), (6, "%.6g")]:
        path = Path(f"reading{digits}.csv")
        np.savetxt(path, values, fmt=style, delimiter=",", header="x,y,z,q", comments="")
        row = reading_row(
            bench, f"read a CSV, {digits} digits", path, "sum", path, "--pair", "coulomb", "--queries", "one.csv"
        )
        bench.everypair("top", path, "--score", "q", "-k", 1, "-o", "best.npy", repeat=1)
        check(np.load("best.npy")["i"][0] == pandas.read_csv(path).q.argmax(), "the row of the largest q")
        row.peers = {"pandas": path.stat().st_size / 1e6 / median_seconds(partial(pandas.read_csv, path))}
        yield row


@case("cpu")
def vectors(bench: Bench) -> Iterable[Row]:
    bits = np.random.default_rng(2).integers(0, 2, (200_000, 128), dtype=np.uint8)
    digits = bits + ord("0")
    commas = np.stack([digits, np.full_like(digits, ord(","))], axis=2).reshape(len(bits), -1)[:, :-1]
    forms = {
        "0 and 1": [bytes(row) for row in digits],
        "0 and 1 between commas": [bytes(row) for row in commas],
        "hex": [bytes(row).hex().encode() for row in np.packbits(bits, axis=1)],
    }
    for form, lines in forms.items():
        path = Path("reading.txt")
        path.write_bytes(b"\n".join(lines))
        query = bytes(digits[-1]).decode()
        row = reading_row(
            bench, f"read 128 bits as {form}", path, "knn", path, "--query", query, "-k", 1, "-o", "j.npy"
        )
        check(np.load("j.npy")["j"][0] == len(bits) - 1, "the row that equals the query")
        row.command = row.command.replace(query, "VECTOR")
        yield row


@case("cpu")
def alignment(bench: Bench) -> Iterable[Row]:
    random = np.random.default_rng(3)
    letters = np.frombuffer(b"ACGT", dtype=np.uint8)
    ancestor = random.choice(letters, 1_000_000)
    path = Path("reading.fasta")
    with path.open("wb") as file:
        for number in range(50):
            genome = ancestor.copy()
            genome[random.integers(0, len(genome), 100)] = random.choice(letters, 100)
            file.write(b">%d\n" % number + b"\n".join(map(bytes, genome.reshape(-1, 80))) + b"\n")
    yield reading_row(bench, "read 50 genomes of a million sites", path, "closest", path, "-k", 1)
