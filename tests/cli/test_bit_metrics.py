"""Dice, cosine, Tversky and Jaccard on bits: every command against exact fractions, and options that do not fit."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from bit_reference import METRICS, Reference, assert_holds, clumped_rows, save_rows
from program import content, write

SIMILARITIES = {name: metric for name, metric in METRICS.items() if name != "hamming"}
TVERSKY = ["--metric", *METRICS["tversky"].split()]


def three_rows():
    return write("v.txt", "11000000\n11110000\n00000000\n")


@pytest.mark.parametrize("queries", [0, 45])
@pytest.mark.parametrize("metric", SIMILARITIES.values(), ids=SIMILARITIES)
def test_every_command_against_fractions(everypair, metric, queries):
    rows = clumped_rows(300, 70 if queries else 20)
    inputs = [save_rows("v.npy", rows[queries:]), *(["--queries", save_rows("q.npy", rows[:queries])] * (queries > 0))]
    reference = Reference(metric, rows[queries:], rows[:queries] if queries else None)
    commands = [*reference.searches("0.8").values(), (["matrix", "--metric", *metric.split()], reference.matrix)]
    for words, answer in commands:
        for kernel in [[]] if queries else [[], ["--portable"]]:
            everypair(*words, *inputs, *kernel, "-o", "out.h5")
            assert_holds("out.h5", answer(), [*words, *kernel])


def test_three_rows_by_hand(everypair):
    def values(*metric):
        return everypair("matrix", three_rows(), "--long", "--metric", *metric).column("similarity")

    assert values("dice") == [2 / 3, 0, 0]
    assert values("cosine") == [0.5**0.5, 0, 0]
    assert values("jaccard") == values("tanimoto") == values("tversky", "--alpha", 1, "--beta", 1) == [0.5, 0, 0]
    square = everypair("matrix", "v.txt", "--metric", "tversky", "--alpha", 1, "--beta", 0)
    assert square.out == "\t0\t1\t2\n0\t1\t1\t0\n1\t0.5\t1\t0\n2\t0\t0\t0\n"
    assert everypair("matrix", "v.txt", "--metric", "dice").rows[2] == ["2", "0", "0", "0"]


@pytest.mark.parametrize(
    ("metric", "a", "b", "c", "passing", "failing"),
    [
        ("dice", 10, 10, 7, "0.7", "0.70000000000000000001"),
        ("cosine", 4, 25, 3, "0.3", "0.30000000000000000001"),
        ("cosine", 2, 4, 2, "0.70710678118654752440", "0.70710678118654752441"),
        ("tversky --alpha 0.1 --beta 0.7", 5, 5, 2, "0.45454545454545454545", "0.45454545454545454546"),
        ("tversky --alpha 0.1 --beta 0.2", 10, 4, 1, "0.4", "0.40000000000000000001"),
    ],
)
def test_a_limit_is_exact(everypair, metric, a, b, c, passing, failing):
    query = "1" * a + "0" * (b - c)
    search = [write("v.txt", "0" * (a - c) + "1" * b + "\n"), "--query", query, "--metric", *metric.split()]
    for command in (["within"], ["knn", "-k", 1], ["closest", "-k", 1]):
        found = [len(everypair(*command, *search, "--min-similarity", limit).rows) for limit in (passing, failing)]
        assert found == [1, 0], command


def test_equal_weights_are_symmetric_however_they_are_typed(everypair):
    clusters = ["clusters", three_rows(), "--min-similarity", 0.6, "--metric", "tversky"]
    assert everypair(*clusters, "--alpha", "0.50", "--beta", ".5").column("cluster", int) == [0, 0, 2]


@pytest.mark.parametrize("ending", ["tsv", "csv", "tsv.gz", "npy"])
def test_both_orders_of_a_pair_in_each_format(everypair, ending):
    def records(*command):
        everypair(*command, save_rows("v.npy", rows), *TVERSKY, "-o", f"out.{ending}")
        if ending == "npy":
            return np.load("out.npy").tolist()
        text = gzip.decompress(content("out.tsv.gz")) if ending == "tsv.gz" else content(f"out.{ending}")
        cells = [line.split("," if ending == "csv" else "\t") for line in text.decode().splitlines()[1:]]
        return [tuple(map(float, line)) for line in cells]

    rows = clumped_rows(40, 20)
    reference = Reference(METRICS["tversky"], rows)
    assert records("within", "--min-similarity", 0.75) == list(zip(*reference.within("0.75").values(), strict=True))
    square = reference.matrix()["similarity"]
    assert records("matrix", "--long") == [(i, j, value) for (i, j), value in np.ndenumerate(square)]
    assert np.array_equal(np.array(records("matrix"))[:, -len(rows) :], square)


@pytest.mark.parametrize("metric", ["cosine", "tversky"])
def test_the_parts_of_a_matrix_merge_into_its_square(everypair, metric):
    rows = clumped_rows(40, 20)
    matrix = ["matrix", save_rows("v.npy", rows), "--metric", *METRICS[metric].split()]
    for part in range(2):
        everypair(*matrix, "--part", f"{part}/2", "-o", f"part{part}.h5")
    merged = everypair("merge", "part0.h5", "part1.h5")
    reference = Reference(METRICS[metric], rows)
    assert np.array_equal(np.array(merged.rows, float)[:, 1:], reference.values[reference.level])
    assert merged.out == everypair(*matrix).out


def test_a_dry_run_counts_both_orders(everypair):
    command = ["within", save_rows("v.npy", clumped_rows(40, 20)), "--min-similarity", 0.5, "--dry-run", "-o", "o.tsv"]
    assert "pairs: 1560\n" in everypair(*command, *TVERSKY).out
    assert "pairs: 780\n" in everypair(*command, "--metric", "dice").out
    assert not Path("o.tsv").exists()


def test_rdkit_dice_count(everypair, data):
    search = [data / "fingerprints/chembl10k.fps.gz", "--min-similarity", 0.8]
    assert len(everypair("within", *search, "--metric", "dice").rows) == 13428


def test_cosine_needs_the_format_of_an_array_of_integers(everypair):
    rows = np.array([[1, 1, 0, 0, 0, 0, 0, 0], [1] * 8], "u1")
    cosine = ["--long", "--metric", "cosine"]
    for name, array in [("bits", rows), ("packed", np.packbits(rows, axis=1))]:
        assert "--format packed" in everypair.refuses("matrix", save_rows("v.npy", array), *cosine)
        assert everypair("matrix", "v.npy", *cosine, "--format", name).column("similarity") == [0.5]
    queries = ["--queries", write("q.txt", "11000000\n")]
    assert everypair("matrix", "v.npy", *queries, *cosine, "--format", "packed").column("similarity") == [1, 0.5]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("knn -k 1 --alpha 1", "--metric tversky"),
        ("knn -k 1 --metric dice --alpha 1 --beta 1", "--metric tversky"),
        ("knn -k 1 --metric tversky", "--alpha A and --beta B"),
        ("knn -k 1 --metric tversky --alpha 1", "--alpha A and --beta B"),
        ("knn -k 1 --metric tversky --alpha -1 --beta 1", "alpha"),
        ("knn -k 1 --metric tversky --alpha 1 --beta half", "beta"),
        ("knn -k 1 --metric sorensen", "dice"),
        ("within --metric dice --max-distance 1", "dice, whose limit is --min-similarity"),
        ("within --metric hamming --min-similarity 1", "hamming, whose limit is --max-distance"),
        ("within --metric cosine", "--min-similarity"),
        ("within --metric cosine --min-similarity 1.5", "from 0 to 1"),
        ("within --metric dice --min-similarity 1 --min-sites 1", "--min-sites is for sequences"),
        ("histogram --metric hamming --bins 4", "--metric tanimoto"),
        ("clusters --metric tversky --alpha 1 --beta 0 --min-similarity 1", "alpha"),
    ],
)
def test_what_does_not_fit_the_metric_is_refused(everypair, command, words):
    assert words in everypair.refuses(*command.split(), three_rows())
