"""`pick` and `clusters --method leader`, against their definitions and RDKit's answers."""

import itertools

import numpy as np
import pytest
from long_jobs import AT_ONCE
from pick_reference import KINDS, leaders, max_min
from program import ROOT, write
from scipy.spatial.distance import cdist

LEADER = ("--method", "leader")


def picks_of(outcome, sign=1):
    return [(int(row), sign * float(value)) for row, value in outcome.rows]


@pytest.mark.parametrize("name", KINDS)
def test_picks_from_a_first_row_and_from_what_is_held(everypair, name):
    kind = KINDS[name]
    np.save("rows.npy", kind.rows)
    np.save("held.npy", kind.rows[5:8])
    distances = kind.distances()
    outcome = everypair("pick", "rows.npy", *kind.options, "-k", 9999, "--first", 17)
    assert outcome.header == ["i", kind.name]
    assert picks_of(outcome, kind.sign) == max_min(distances, 9999, 17)
    outcome = everypair("pick", "rows.npy", *kind.options, "-k", 60, "--have", "held.npy", "--portable")
    assert picks_of(outcome, kind.sign) == max_min(distances, 60, held=distances[5:8].min(0))


@pytest.mark.parametrize(
    ("shape", "options", "measure"),
    [
        ((120_000, 2), (), "euclidean"),
        ((80_000, 2), ("--distance", "r2"), "sqeuclidean"),
        ((3000, 16_000), ("--metric", "hamming", "--format", "packed"), "cityblock"),
        ((700, 3000), ("--metric", "euclidean"), "euclidean"),
    ],
)
def test_more_rows_than_are_candidates_at_once(everypair, shape, options, measure):
    rows = (
        np.random.default_rng(4).integers(7 if shape[1] == 2 else 2, size=(shape[0], min(shape[1], 24))).astype(float)
    )
    padded = np.pad(rows.astype(bool) if "hamming" in options else rows, ((0, 0), (0, shape[1] - rows.shape[1])))
    np.save("rows.npy", np.packbits(padded, axis=1) if "hamming" in options else padded)

    class Distances:
        def __len__(self):
            return len(rows)

        def __getitem__(self, row):
            return cdist(rows[row : row + 1], rows, measure)[0]

    assert picks_of(everypair("pick", "rows.npy", *options, "-k", 100)) == max_min(Distances(), 100)


@pytest.mark.parametrize("name", KINDS)
def test_leaders_with_skipped_pairs_and_too_many_edges_for_one_sweep(everypair, name):
    kind = KINDS[name]
    order = np.argsort(kind.distances()[0], kind="stable")  # so that the first rows leave others open
    np.save("rows.npy", kind.rows[order])
    distances = kind.distances()[np.ix_(order, order)]
    groups = np.arange(len(distances)) % 7
    np.savetxt("groups.txt", groups, "%d")
    for share in (0.02, 0.5):
        limit = np.quantile(distances, share, method="lower") + (1e-9 if kind.sign < 0 else 0)
        outcome = everypair(
            "clusters", "rows.npy", *kind.options, *LEADER, *kind.limit(limit), "--groups", "groups.txt"
        )
        passes = (distances <= limit) & (groups[:, None] != groups)
        assert outcome.column("cluster", int) == leaders(passes, range(len(passes)))


def test_a_formula_may_be_nan_for_a_row_with_itself_but_not_for_a_pair(everypair):
    job = ("pick", "rows.csv", "-k", 4, "--distance", "abs(dx)/(abs(x_i)+abs(x_j))")
    write("rows.csv", "x\n1\n3\n0\n")
    assert everypair(*job).rows == [["0", "inf"], ["2", "1"], ["1", "0.5"]]
    write("rows.csv", "x\n1\n3\n0\n0\n")
    assert "row 2 and row 3 is NaN" in everypair.refuses(*job)


def test_a_formula_may_be_nan_between_rows_that_are_not_picked(everypair):
    write("rows.csv", "x,g\n0,0\n10,0\n4,1\n5,1\n1,0\n")
    picked = everypair("pick", "rows.csv", "-k", 3, "--distance", "abs(dx) + sqrt(0.5 - g_i*g_j*abs(dx))")
    assert [row for row, _ in picked.rows] == ["0", "1", "3"]


def test_five_numbers(everypair):
    write("rows.csv", "name,x\na,0\nb,0\nc,10\nd,10\n0,4\n")
    job = ("pick", "rows.csv", "--id", "name", "-k")
    assert everypair(*job, 5).rows == [["a", "inf"], ["c", "10"], ["0", "4"], ["b", "0"], ["d", "0"]]
    assert [everypair(*job, 1, "--first", first).rows[0][0] for first in ("d", 0, 1)] == ["d", "0", "b"]
    assert everypair(*job, 1, "--first", 0, "--indices").rows == [["0", "inf"]]
    held = write("held.csv", "x\n9\n")
    assert everypair(*job, 2, "--first", "d", "--have", held).rows == [["d", "1"], ["a", "9"]]


@pytest.mark.parametrize(
    ("file", "text", "options"),
    [
        ("named.csv", "x,score\n0,1\n1,5\n2,5\n3,2\n", ("--prefer", "score")),
        ("all.csv", "u,score\n0,1\n1,5\n2,5\n3,2\n", ("--prefer", "score", "--position", "all")),
        ("bare.txt", "0 1.5\n1 5\n2 5\n3 2\n", ("--prefer", "#2")),
        ("formula.csv", "x,score\n0,1\n1,5\n2,5\n3,2\n", ("--prefer", "score", "--distance", "r")),
        ("bits.csv", "score,bits\n1,0000\n5,0001\n5,0011\n2,0111\n", ("--prefer", "score")),
        (
            "bits.fps",
            "#FPS1\n00\t0\t1\n01\t1\t5\n03\t2\t5\n07\t3\t2\n",
            ("--prefer", "#3", "--metric", "hamming"),
        ),
        (
            "calls.tsv",
            "FILE\tscore\ta\tb\tc\n0\t1\t1\t1\t1\n1\t5\t2\t1\t1\n2\t5\t2\t2\t1\n3\t2\t2\t2\t2\n",
            ("--prefer", "score", "--metric", "alleles"),
        ),
    ],
)
def test_preferred_rows_lead_and_ties_keep_their_order(everypair, file, text, options):
    job = ("clusters", write(file, text), *LEADER, "--max-distance", 1, *options)
    assert everypair(*job).column("cluster", int) == [1, 1, 1, 3]
    write(file, text.replace("5", "high", 1).replace("1.high", "high"))
    assert "high" in everypair.refuses(*job)


def test_a_preference_in_an_array_on_two_ranks(everypair):
    rows = np.zeros(len(KINDS["hamming"].rows), [("bits", bool, 64), ("score", "i2")])
    rows["bits"], rows["score"] = KINDS["hamming"].rows, np.random.default_rng(1).integers(-9, 9, len(rows))
    np.save("rows.npy", rows)
    outcome = everypair("clusters", "rows.npy", *LEADER, "--max-distance", 30, "--prefer", "score", ranks=2)
    order = np.argsort(-rows["score"], kind="stable")
    assert outcome.column("cluster", int) == leaders(KINDS["hamming"].distances() <= 30, order)


@pytest.mark.parametrize(
    "command", [("pick", "-k", 9, "--have", "held.npy", "--first", 7), ("clusters", *LEADER, "--max-distance", 90)]
)
def test_each_sweep_resumes_on_other_ranks(everypair, command):
    rows = np.sort(KINDS["plane"].rows, axis=0)
    np.save("rows.npy", rows)
    np.save("held.npy", rows[::100])
    everypair(*command, "rows.npy", "-o", "whole.npy")
    later = 0
    for turn in itertools.count():
        job = (*command, "rows.npy", "--checkpoint", "saved", "-o", "out.npy", *AT_ONCE)
        outcome = everypair(*job, ranks=1 + turn % 3, status=(0, 75))
        later += "later sweep" in outcome.err
        if "stopped" not in outcome.err:
            break
    assert later >= 1
    assert np.load("out.npy").tobytes() == np.load("whole.npy").tobytes()


def test_messages_on_held_rows_speak_of_no_queries(everypair):
    points = ("pick", write("rows.txt", "0.5 1\n2 3\n4 4\n"), "-k", 1, "--have")
    slots = ("pick", write("calls.txt", "x 1 7 3\ny 2 7 3\n"), "--metric", "alleles", "-k", 1, "--have")
    for words, message in {
        "same columns": everypair.refuses(*points, write("wide.txt", "1 2 3.5\n4 5 6\n")),
        "2 held rows": everypair(*points, write("held.txt", "1 2.5\n4 5\n")).err,
        "header of names": everypair(*slots, write("doubt.txt", "Probe 1 2 3\nz 1 7 4\n")).err,
    }.items():
        assert words in message
        assert "quer" not in message


def test_rdkits_answers(everypair, data):
    library = data / "fingerprints/chembl10k.fps.gz"
    assert everypair("pick", library, "-k", 5, "--indices").column("i", int) == [0, 216, 2105, 863, 8834]
    centres = everypair("clusters", library, *LEADER, "--min-similarity", 0.6, "--indices").column("cluster")
    assert len(set(centres)) == 5427


MOLECULES = ROOT / "inputs/fingerprints.fps"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("pick", "-k", 2, "--first", "mol_z"), "'mol_z' is neither an id nor a row number from 0 to 5"),
        (("pick", "-k", 2, "--first", 6), "from 0 to 5"),
        (("pick", "-k", 0), "at least 1"),
        (("pick", "-k", 2, "--part", "0/2", "-o", "part.h5"), "no --part"),
        (("pick", "-k", 2, "--metric", "tversky", "--alpha", 1, "--beta", 0), "the same both ways"),
        (("clusters", "--min-similarity", 0.5, *LEADER, "--part", "0/2", "-o", "part.h5"), "no --part"),
        (("clusters", "--min-similarity", 0.5, "--prefer", "#3"), "for the method leader"),
        (("clusters", "--min-similarity", 0.5, *LEADER, "--prefer", "score"), "'#3'"),
    ],
)
def test_refusals(everypair, arguments, words):
    assert words in everypair.refuses(*arguments, MOLECULES)
