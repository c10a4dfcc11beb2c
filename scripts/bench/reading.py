"""How fast text is read. One core reads, whatever the number of threads.

A rate is megabytes of the file a second, over the report's `read` phase, which also holds the job's set-up.
"""

import shlex
import statistics
import subprocess
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from harness import Bench, Row, case, check, median_seconds

TARGET = 200.0
TEXT_BYTES = 50_000_000
DISTINCT_LINES = 20_000  # more than a branch predictor learns


def write_lines(name: str, header: str, lines: Sequence[str]) -> tuple[Path, int]:
    """Repeats all lines but the last, which ends the file. Returns the number of that row too."""
    block = "".join(line + "\n" for line in lines[:-1])
    repeats = TEXT_BYTES // len(block) + 1
    path = Path(name)
    path.write_text(header + block * repeats + lines[-1] + "\n")
    return path, repeats * (len(lines) - 1)


def reading_row(bench: Bench, job: str, path: Path, *arguments: object) -> Row:
    runs = [bench.everypair(*arguments, repeat=1) for _ in range(3)]
    rate = path.stat().st_size / 1e6 / statistics.median(run.phases["read"] for run in runs)
    return Row(job, rate, "MB/s", process=runs[-1].process, command=runs[-1].command, at_least=TARGET)


@case("cpu")
def tables(bench: Bench) -> Iterable[Row]:
    pandas = bench.peer("pandas")
    values = np.random.default_rng(1).normal(size=(DISTINCT_LINES, 4))
    values[-1] += 10
    for form, header, style, separator in [
        ("a CSV, 17 digits", "x,y,z,q", "%.17g,%.17g,%.17g,%.17g", ","),
        ("a CSV, 6 digits", "x,y,z,q", "%.6g,%.6g,%.6g,%.6g", ","),
        ("a CSV, 6 digits and a name", "name,x,y,z,q", "carbon,%.6g,%.6g,%.6g,%.6g", ","),
        ("a table as numpy.savetxt writes it", "x y z q", "%.18e %.18e %.18e %.18e", " "),
        ("a table aligned by spaces", "x y z q", "%12.5f%12.5f%12.5f%12.5f", r"\s+"),
    ]:
        lines = [style % tuple(row) for row in values.tolist()]
        path, last = write_lines("reading.csv", header + "\n", lines)
        job = ["top", path, "--score", "x+y+z+q", "-k", 1, "-o", "best.npy"]
        bench.everypair(*job, repeat=1)  # compiles the formula
        row = reading_row(bench, f"read {form}", path, *job)
        read = partial(pandas.read_csv, path, sep=separator)
        best, frame = np.load("best.npy")[0], read()
        check(best["i"] == last == frame.q.argmax() and np.isclose(best["q"], frame.q[last]), "the last row")
        row.peers = {"pandas": path.stat().st_size / 1e6 / median_seconds(read, warm_up=False)}
        yield row


@case("cpu")
def skip_list(bench: Bench) -> Iterable[Row]:
    """A job sorts its list for longer than it reads it, so this times how much later a bad last line
    ends the run than a bad first one."""
    rows = 50_000
    points = bench.generate("points", f"random-points-{rows}.npy", "-n", rows)
    pairs = np.random.default_rng(4).integers(0, rows, (DISTINCT_LINES, 2))
    path, last = write_lines("skip.txt", "", [*(f"{i} {j}" for i, j in pairs.tolist()), f"0 {rows}"])
    Path("short.txt").write_text(f"0 {rows}\n")
    job = ["sum", points, "--pair", "gravity", "--skip"]

    def run(name: str, line: int) -> None:
        done = subprocess.run([bench.binary, *job, name], check=False, capture_output=True, text=True)
        check(f"line {line}: {rows} is out of range" in done.stderr, "the bad line")

    whole = median_seconds(partial(run, path.name, last + 1))
    rate = path.stat().st_size / 1e6 / (whole - median_seconds(partial(run, "short.txt", 1)))
    command = shlex.join(["everypair", *job, path.name])
    yield Row("read a skip list", rate, "MB/s", process=whole, command=command, at_least=TARGET)


@case("cpu")
def vectors(bench: Bench) -> Iterable[Row]:
    random = np.random.default_rng(2)
    hashes = [random.bytes(16) for _ in range(DISTINCT_LINES)]
    bits = [f"{int.from_bytes(one, 'big'):0128b}" for one in hashes]
    forms = {
        "128 bits as 0 and 1": ("", bits),
        "128 bits as 0 and 1 between commas": ("", [",".join(one) for one in bits]),
        "128 bits as 0.0 and 1.0": ("", [".0 ".join(one) + ".0" for one in bits]),
        "128 bits as hex": ("", [one.hex() for one in hashes]),
        "64 bits as hex, with labels": ("", [f"{one[:8].hex()},photo{n}.jpg" for n, one in enumerate(hashes)]),
        "64 bits as decimals": ("", [str(int.from_bytes(one[:8], "big")) for one in hashes]),
        "2,048 bits as FPS": ("#FPS1\n", [f"{random.bytes(256).hex()}\tmol{n}" for n in range(DISTINCT_LINES)]),
    }
    for form, (header, lines) in forms.items():
        path, last = write_lines("reading.txt", header, lines)
        query = lines[-1].split(",photo")[0].split("\t")[0]
        job = ["knn", path, "--query", query, "-k", 1, "--indices", "-o", "j.npy"]
        row = reading_row(bench, f"read {form}", path, *job)
        check(np.load("j.npy")["j"][0] == last, "the row that equals the query")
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
