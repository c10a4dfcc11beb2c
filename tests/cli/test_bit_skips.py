"""Searches that leave pairs out or take a row as its own neighbour: alone, on ranks, in parts and when resumed."""

import numpy as np
import pytest
from bit_reference import METRICS, Reference, assert_holds, clumped_rows, save_rows
from long_jobs import AT_ONCE
from program import content, write

LIMITS = {"hamming": "3"}


def lines(name, cells):
    return write(name, "".join(f"{cell}\n" for cell in cells))


def left_out_pairs(metric, rows, queries, kinds):
    """The options of these kinds of skips, and the reference. The listed pairs are among the nearest."""
    random = np.random.default_rng(7)
    first = rows if queries is None else queries
    options = [save_rows("v.npy", rows)] + ([] if queries is None else ["--queries", save_rows("q.npy", queries)])
    left_out = np.zeros((len(first), len(rows)), bool)
    if "groups" in kinds:
        groups = random.integers(4, size=len(rows))
        first_groups = groups if queries is None else random.integers(2, 6, size=len(queries))
        left_out |= first_groups[:, None] == groups
        options += ["--groups", lines("g.txt", groups)]
        options += [] if queries is None else ["--query-groups", lines("qg.txt", first_groups)]
    if "list" in kinds:
        near = np.argwhere(Reference(metric, rows, queries).passes(LIMITS.get(metric, "0.8")))
        listed = near[random.integers(len(near), size=len(near) // 4)]
        left_out[tuple(listed.T)] = True
        options += ["--skip", save_rows("skip.npy", listed + 1), "--one-based"]
    return options, Reference(metric, rows, queries, left_out)


@pytest.mark.parametrize("queries", [0, 45])
@pytest.mark.parametrize(
    ("metric", "kinds"),
    [("hamming", "groups"), ("hamming", "list"), ("cosine", "groups"), ("dice", "list"), ("tversky", "groups list")],
)
def test_every_search_against_the_reference(everypair, metric, kinds, queries):
    rows = clumped_rows(300, 30)
    options, reference = left_out_pairs(METRICS[metric], rows[queries:], rows[:queries] if queries else None, kinds)
    for words, answer in reference.searches(LIMITS.get(metric, "0.8")).values():
        for kernel in [[], ["--portable"]] if kinds == "groups list" else [[]]:
            assert "warning" not in everypair(*words, *options, *kernel, "-o", "out.h5").err
            assert_holds("out.h5", answer(), [*words, *kernel])


@pytest.mark.parametrize(
    ("metric", "on_ranks"),
    [("tversky", "knn within"), ("cosine", "count butina")],
)
def test_ranks_and_parts(everypair, metric, on_ranks):
    options, reference = left_out_pairs(METRICS[metric], clumped_rows(2200, 30), None, "groups list")
    for name, (words, answer) in reference.searches(LIMITS.get(metric, "0.9")).items():
        for part in range(2):
            everypair(*words, *options, "--part", f"{part}/2", "-o", f"part{part}.h5")
        everypair("merge", "part1.h5", "part0.h5", "-o", "merged.h5")
        assert_holds("merged.h5", answer(), words)
        if name in on_ranks.split():
            everypair(*words, *options, "--threads", 1, "-o", "ranks.h5", ranks=3)
            assert content("ranks.h5") == content("merged.h5"), words


@pytest.mark.parametrize("metric", ["hamming", "cosine", "substructure"])
def test_a_row_is_its_own_first_neighbour(everypair, metric):
    options, reference = left_out_pairs(METRICS[metric], clumped_rows(300, 12), None, "groups list")
    command = ["knn", *options, "--self", "--metric", *METRICS[metric].split()]
    for k, more in [(1, []), (5, []), (5, ["--portable"]), (300, [])]:
        everypair(*command, "-k", k, *more, "-o", "out.h5")
        assert_holds("out.h5", reference.knn(k, with_self=True), k)
    for part in range(2):
        everypair(*command, "-k", 5, "--part", f"{part}/2", "-o", f"part{part}.h5")
    everypair("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert_holds("merged.h5", reference.knn(5, with_self=True))


def test_self_comes_before_an_equal_row_and_counts_within_k(everypair):
    knn = ["knn", lines("v.txt", ["00", "00", "01"]), "--self"]
    assert everypair(*knn, "-k", 2).column("j", int) == [0, 1, 1, 0, 2, 0]
    assert everypair(*knn, "-k", "1e15").column("j", int) == [0, 1, 2, 1, 0, 2, 2, 0, 1]
    assert everypair(*knn, "-k", 2, "--max-distance", 0).column("j", int) == [0, 1, 1, 0, 2]
    assert everypair("knn", lines("one.txt", ["01"]), "--self", "-k", 3).rows == [["0", "0", "0"]]


def test_skips_among_sequences(everypair):
    fasta = write("s.fasta", ">a\nAAAA\n>b\nAAAC\n>c\nAACC\n")
    nearest = everypair("knn", fasta, "-k", 1, "--groups", lines("g.txt", ["ward 1", "ward 1", "ward 2"]))
    assert nearest.rows == [["a", "c", "2"], ["b", "c", "1"], ["c", "b", "1"]]
    assert everypair("closest", fasta, "-k", 1, "--skip", write("skip.txt", "1 0\n")).rows == [["b", "c", "1"]]


def test_a_skipped_pair_draws_no_warning_of_joined_clusters(everypair):
    fasta = write("s.fasta", "".join(f">{letter}\n{letter * 5}ACGTACGTACGTACG\n" for letter in "ACN"))
    clusters = ["clusters", fasta, "--max-distance", 0, "--quiet"]
    assert "'N' joins" in everypair(*clusters, "--skip", write("skip.txt", "0 1\n")).err
    for skips in (["--skip", write("skip.txt", "2 1\n")], ["--groups", lines("g.txt", "xyy")]):
        outcome = everypair(*clusters, *skips)
        assert (outcome.column("cluster", str), outcome.err) == (["A", "C", "A"], "")


def test_the_result_of_a_search_is_a_list_to_skip(everypair):
    rows = save_rows("v.npy", clumped_rows(100, 20))
    everypair("within", rows, "--max-distance", 2, "-o", "near.tsv")
    counts = everypair("histogram", rows).column("count", int)
    assert sum(counts[:3]) > 0
    assert everypair("histogram", rows, "--skip", "near.tsv").column("count", int) == [0, 0, 0, *counts[3:]]
    assert everypair("histogram", rows, "--skip", write("none.txt", "")).column("count", int) == counts
    assert "pairs: 4950\n" in everypair("histogram", rows, "--skip", "near.tsv", "--dry-run").out


def test_a_checkpoint_or_part_belongs_to_its_options(everypair):
    def job(changed=None):
        return ["knn", "v.npy", "-k", 3, "--threads", 1, *" ".join((usual | (changed or {})).values()).split()]

    rows = 20_000
    save_rows("v.npy", clumped_rows(rows, 64))
    usual = {
        "metric": "--metric tversky --beta 0.25",
        "alpha": "--alpha 0.5",
        "groups": "--groups " + lines("g.txt", np.arange(rows) % 3),
        "skip": "--skip " + write("skip.txt", "0 1\n"),
        "self": "--self",
    }
    others = [
        {"alpha": "--alpha 0.75"},
        {"metric": "--metric dice", "alpha": ""},
        {"groups": "--groups " + lines("other.txt", np.arange(rows) % 4)},
        {"groups": ""},
        {"skip": "--skip " + write("more.txt", "0 1\n0 2\n")},
        {"skip": ""},
        {"self": ""},
    ]
    resumable = ["-o", "resumed.h5", "--checkpoint", "saved"]
    everypair(*job(), *resumable, *AT_ONCE, status=75)
    everypair(*job(), "--part", "0/500", "-o", "part0.h5")
    for file in ("saved", "part0.h5"):
        assert ["command", "knn"] in [line.split() for line in everypair("info", file).out.splitlines()]
    for other in others:
        assert "saved" in everypair.refuses(*job(other), *resumable), other
        everypair(*job(other), "--part", "1/500", "-o", "part1.h5")
        assert "part1.h5" in everypair.refuses("merge", "part0.h5", "part1.h5"), other

    assert "resuming from saved" in everypair(*job(), *resumable).err
    everypair(*job(), "-o", "whole.h5")
    assert content("resumed.h5") == content("whole.h5")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("matrix --groups g.txt", "matrix does not take --groups"),
        ("matrix --skip skip.txt", "matrix does not take --skip"),
        ("knn -k 1 --self --queries v.txt", "--self"),
        ("knn -k 1 --self --query 00", "--self"),
        ("knn -k 1 --one-based", "--skip"),
        ("knn -k 1 --skip skip.txt", "skip.txt, line 1: 2 is out of range"),
        ("knn -k 1 --skip skip.txt --one-based --query 00", "the numbers run from 1 to 1"),
        ("knn -k 1 --skip - --groups -", "standard input"),
        ("knn -k 1 --groups g.txt --report g.txt", "would overwrite an input"),
    ],
)
def test_refusals(everypair, command, words):
    lines("g.txt", "ab")
    write("skip.txt", "2 1\n")
    assert words in everypair.refuses(*command.split(), lines("v.txt", ["00", "01"]))
