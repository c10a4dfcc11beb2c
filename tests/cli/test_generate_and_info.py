"""`generate` and `info`."""

import h5py
import numpy as np
import pytest
from program import write


def facts(outcome):
    return {name: value.strip() for name, value in (line.split("  ", 1) for line in outcome.out.splitlines())}


def splitmix(state):
    while True:
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        yield word ^ word >> 31


def test_rows_follow_from_the_seed_alone(everypair):
    words = splitmix(next(splitmix(5)))
    rows = ["".join(f"{byte:08b}" for byte in next(words).to_bytes(8, "little")) for _ in range(3)]
    assert everypair("generate", "bits", "-n", 3, "--bits", 64, "--seed", 5).out.split() == rows
    words = splitmix(next(splitmix(0)))
    x, y, z, m, q, w = ((next(words) >> 12) / 2**52 for _ in range(6))
    points = everypair("generate", "points", "-n", 1, ranks=2)
    assert points.header == list("xyzmqw")
    assert [[float(cell) for cell in row] for row in points.rows] == [[x, y, z, m + 0.5, 2 * q - 1, w]]


@pytest.mark.parametrize("width", [1, 13, 128])
def test_bits_read_back_from_every_format(everypair, width):
    job = ("generate", "bits", "-n", 20, "--bits", width)
    rows = np.array([list(line) for line in everypair(*job).out.split()], dtype=int)
    expected = (rows[:, None] != rows).sum(axis=2)
    for name in ("a.txt", "a.tsv", "a.csv", "a.npy", "a.h5"):
        everypair(*job, "-o", name)
        assert np.array_equal(np.array(everypair("matrix", name).rows, dtype=int)[:, 1:], expected), name


def test_points_read_back_from_every_format(everypair):
    results = set()
    for name in ("a.txt", "a.tsv", "a.csv", "a.npy", "a.h5"):
        everypair("generate", "points", "-n", 20, "-o", name)
        results.add(everypair("sum", name, "--pair", "gravity").out)
    assert len(results) == 1


def test_large_inputs_go_on_across_blocks(everypair):
    everypair("generate", "bits", "-n", 70_000, "-o", "a.npy")
    lines = everypair("generate", "bits", "-n", 70_000).out.split()
    assert len(set(lines)) == 70_000
    assert lines[-1] == "".join(map(str, np.unpackbits(np.load("a.npy")[-1])))
    everypair("generate", "points", "-n", 140_000, "-o", "a.h5")
    with h5py.File("a.h5") as file:
        assert len(np.unique(file["q"])) == 140_000 and abs(np.mean(file["q"])) < 0.01


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("cats", "-n", 1), "cats"),
        (("bits",), "-n"),
        (("bits", "-n", 0), "-n"),
        (("points", "-n", 1, "--bits", 8), "--bits"),
        (("bits", "-n", 1, "-o", "a.fps"), ".txt"),
        (("bits", "-n", "1e11", "--bits", "1e7", "-o", "a.txt"), "free space"),
    ],
)
def test_generate_refuses(everypair, arguments, cause):
    assert cause in everypair.refuses("generate", *arguments)


def test_info_describes_the_build(everypair):
    build = facts(everypair("info", ranks=2))
    assert everypair("--version").out == f"everypair {build['version']}\n"
    assert all(build[name] for name in ("backend", "vector instructions", "Kokkos", "MPI", "HDF5"))


def test_info_describes_inputs(everypair):
    table = facts(everypair("info", write("a.csv", "name,x\nfirst,1.5\nsecond,-2\nthird,NA\n")))
    assert table == {"kind": "table", "rows": "3", "column name": "text", "column x": "-2 to 1.5, 1 missing or NaN"}
    bits = facts(everypair("info", write("a.txt", "00110\n10101\n")))
    assert bits == {"kind": "bit vectors", "format": "bits", "rows": "2", "bits": "5", "ids": "none"}
    assert facts(everypair("info", "a.txt", "--table"))["kind"] == "table"
    assert facts(everypair("info", write("a.fa", ">one\nACGT\n>two\nACGA\n")))["sites"] == "4"
    assert "absent.csv" in everypair.refuses("info", "absent.csv")


def test_info_describes_results_and_parts(everypair):
    job = ("sum", write("a.csv", "x\n1\n2\n3\n"), "--pair", "product", "-o", "a.h5")
    everypair(*job)
    assert facts(everypair("info", "a.h5")).items() >= {"kind": "result", "/value": "3 float64", "total": "11"}.items()
    everypair(*job, "--part", "1/2")
    assert facts(everypair("info", "a.h5")).items() >= {"kind": "part", "command": "sum", "part": "1/2"}.items()
