"""Bad input raises, in Python's words, and doubts become warnings."""

import re
from pathlib import Path

import everypair as ep
import numpy as np
import pandas as pd
import pytest
from program import ROOT

X = np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])
BITS = np.eye(4, dtype=bool)
SKY = pd.DataFrame({"ra": [10.0, 10.0], "dec": [1.0, 2.0]})
FASTA = ROOT / "inputs/isolates.fasta"


class OnAGpu:
    device = "hip:0"

    def __dlpack_device__(self):
        return 10, 0


MISTAKES = [
    (lambda: ep.sum(OnAGpu(), "r"), "the table is on hip:0, and this build"),
    (lambda: ep.knn(BITS, 1, queries=OnAGpu()), "`queries` is on hip:0"),
    (lambda: ep.sum(X, "q_i", columns=pd.Index(["x", "y"])), "q"),
    (lambda: ep.clusters(X, max_distance=1, method="leader", prefer=[1, np.nan, 2]), "`prefer` "),
    (lambda: ep.operator(X, "r", diagonal=np.nan), "`diagonal` must be a finite number"),
    (lambda: ep.Bits(np.broadcast_to(True, (10**12, 8))), "memory"),
    (lambda: ep.histogram(SKY, sky=True, edges=[0, 2], weight="dot"), "a formula has no r, r2, dot or"),
    (lambda: ep.knn(SKY, 1, sky="ra,dec", queries=SKY.add_suffix("J2000")), "`query_columns` renames"),
    (lambda: ep.knn(ep.prepare(X), 1, box="file"), "`prepare` keeps no cell"),
    (lambda: ep.sum(None, "r"), "the table must be an array, and not None"),
    (lambda: ep.sum(np.zeros((2, 2, 2)), "r"), "the shape (2, 2, 2)"),
    (lambda: ep.sum([[1, 2], [3]], "r"), "cannot be taken as an array"),
    (lambda: ep.sum(np.zeros((0, 3)), "r"), "the table is empty"),
    (lambda: ep.sum(np.zeros((3, 0)), "r"), "the rows are empty"),
    (lambda: ep.sum({}, "r"), "the table has no columns"),
    (lambda: ep.sum(X + 1j, "r"), "'x' does not hold real numbers"),
    (lambda: ep.sum(pd.DataFrame({"x": ["a", "b"]}), "r"), "'x' does not hold real numbers"),
    (lambda: ep.sum({"position": X, "m": [1, 2]}, "gravity"), "3 rows in position, but 2 in m"),
    (lambda: ep.sum({"position": X, "m": 2}, "gravity"), 'set={"m": 2}'),
    (lambda: ep.sum({"position": X, "mass": [1, 2, 3]}, "gravity"), 'give every row one value with set={"m": ...}'),
    (lambda: ep.sum({"x": [1], "a\0": [1]}, "r"), "no zero byte"),
    (
        lambda: ep.sum([0, np.nan], "r"),
        "row 1 (from 0) has NaN in column x; add it to `drop`, or pass allow_nonfinite=True",
    ),
    (lambda: ep.sum(np.ma.masked_equal(X, 4), "r"), "has NaN in column y"),
    (lambda: ep.sum([1, 1], "gravity"), "the pair of rows 0 and 1 is not finite"),
    (lambda: ep.sum([0, 1e-30], "coulomb", set={"q": 1e9}, precision="single"), 'precision="double"'),
    (lambda: ep.sum(X, "r", queries={"position": np.ones((1, 3))}), "the position is x, y in the table"),
    (lambda: ep.sum({"position": X}, "r", queries=np.ones((1, 3))), "2 axes in the table, but 3 in `queries`"),
    (lambda: ep.sum({"position": X}, "r", queries=dict.fromkeys("xyz", [1])), "but x, y, z in `queries`"),
    (lambda: ep.sum(X, "exp(-r/h)"), 'a parameter needs set={"h": ...}'),
    (lambda: ep.sum(X, "r +* 2"), "r +* 2\n"),
    (lambda: ep.sum(X, lambda r: r), "`pair` must be a string"),
    (lambda: ep.sum(X, Path("absent")), "absent: cannot read the formula"),
    (lambda: ep.sum(X, "gaussian", set={"h": "wide"}), "`set[\"h\"]` must be a number, not 'wide'"),
    (lambda: ep.sum(X, "gaussian", set={"h": X}), "must be a number, not this numpy.ndarray"),
    (lambda: ep.sum(X, "r", forces="no"), "`forces` must be True or False, not 'no'"),
    (lambda: ep.sum(X, "r", virial=True, reduce="min"), 'virial=True needs reduce="sum", not min'),
    (lambda: ep.sum(X, "r", precision="float32"), '`precision` must be one of "double", "single"'),
    (lambda: ep.sum(X, "r", box=np.eye(2)), "`box` must be a number or a flat list of numbers"),
    (lambda: ep.sum(X, "r", skip=[(0, 3)]), "the numbers run from 0 to 2; if they start at 1, add one_based=True"),
    (lambda: ep.sum(X, "r", skip=[(0, 0.5)]), "not an exact whole number"),
    (lambda: ep.sum(X, "r", drop=[True]), "needs one for each of 3"),
    (lambda: ep.sum(X, "r", threads=0), "`threads` must be an integer from 1 to 4096, not 0"),
    (lambda: ep.sum(X, "r", comm="world"), "`comm` must be a communicator of mpi4py"),
    (lambda: ep.sum(X, "r", skip_same=[1, 1, 2]), "put the labels into the table"),
    (lambda: ep.sum("absent.csv", "r"), "absent.csv"),
    (lambda: ep.sum(ep.Bits(BITS), "r"), "must be an array, and not Bits"),
    (lambda: ep.eval(formula="x"), "give either a table or `grid`"),
    (lambda: ep.eval(formula="x", grid={"x": [0, 1, 2]}), "a range, or a tuple (start, stop)"),
    (lambda: ep.top(X, "x"), "`k` is required"),
    (lambda: ep.knn(X, 1, metric="dice"), "floats, which are points"),
    (lambda: ep.knn(BITS.astype(int), 1), "pass ep.Bits(x) for 0 and 1"),
    (lambda: ep.knn(BITS.astype(int), 1, metric="cosine"), 'pass format="packed", or format="bits"'),
    (lambda: ep.knn(["01", "10"], 1), "must hold numbers"),
    (lambda: ep.knn(BITS, 1.5), "`k` must be an integer from 1 up, not 1.5"),
    (lambda: ep.knn(BITS, 2**70), "`k` must be an integer"),
    (lambda: ep.knn(BITS, 10**13), "the job needs"),
    (lambda: ep.knn(BITS, 1, metric="euclid"), "`metric` must be one of hamming"),
    (lambda: ep.knn(BITS, 1, metric="tversky"), 'metric="tversky" needs `alpha` and `beta`'),
    (lambda: ep.knn(BITS, 1, queries=BITS[:, :3]), "a width of 3 bits, but the input has 4"),
    (lambda: ep.knn(BITS, 1, groups=[1, 2]), "`groups` has 2 labels, but the input has 4 rows"),
    (lambda: ep.knn(BITS, 1, groups=["a", None, "b", "a"]), "`groups`, row 1: the label is empty or NaN"),
    (lambda: ep.knn(ep.prepare(FASTA), 1, queries=FASTA), "give both as files"),
    (lambda: ep.knn(FASTA, 1, queries=ep.Bits(BITS)), "sequences and bit vectors cannot be compared"),
    (lambda: ep.within(BITS), "a limit is required: `max_distance`"),
    (lambda: ep.within(BITS, min_similarity=0.5), '`min_similarity` needs metric="tanimoto"'),
    (lambda: ep.within(BITS, max_distance=2, max_pairs=3), "count them with count=True, or raise `max_pairs`"),
    (lambda: ep.matrix(np.broadcast_to(True, (10**7, 1))), "the job needs 45.5 TiB"),
    (lambda: ep.histogram(BITS).to_scipy(), "only pairs make a sparse array"),
    (lambda: ep.Bits([[0, 2]]), "2 is neither 0 nor 1; ep.Bits.packed takes packed bytes"),
    (lambda: ep.Bits([]), "the rows are empty"),
    (lambda: ep.Bits(["ff", "00"]), "bytes.fromhex"),
    (lambda: ep.Bits.packed(X), "packed bits must be integers"),
    (lambda: ep.Bits.packed(b"\xff", width=3), "a bit is set past the width, where `width` says 3"),
    (lambda: ep.Bits.packed([b"ab", b"c"]), "row 1 has a length of 1, but row 0 has 2"),
]


@pytest.mark.filterwarnings("ignore:the formula underflows")
@pytest.mark.parametrize(("call", "words"), MISTAKES, ids=[str(number) for number in range(len(MISTAKES))])
def test_the_message_names_the_cause(call, words):
    with pytest.raises(ValueError, match=re.escape(words)) as raised:
        call()
    assert raised.type is ep.Error
    assert not re.search(r"(^|\s)--[a-z]", str(raised.value))
    assert ep.matrix(BITS).distance.tolist() == [2] * 6


def test_unknown_names():
    with pytest.raises(TypeError, match=r"within\(\) got an unexpected keyword argument 'maxdistance'.*max_distance"):
        ep.within(BITS, maxdistance=1)
    with pytest.raises(TypeError, match="'skip'"):
        ep.matrix(BITS, skip=[(0, 1)])
    with pytest.raises(AttributeError, match="has no forces, but i, value, total; ep.sum gives it with forces=True"):
        _ = ep.sum(X, "r").forces


def test_a_format_that_is_not_read_is_named():
    Path("molecules.smi").write_text("CCO ethanol\nCC(=O)O acid\nCCN amine\n")
    with pytest.raises(ep.Error, match="SMILES"):
        ep.knn("molecules.smi", 1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ep.top({"key": [5853498713190525697, 1]}, "key", 1), "is rounded, as integers past 2^53 are"),
        (lambda: ep.sum(np.eye(3, 50), "r"), "taken as 3 points of 50 dimensions; transpose it"),
        (lambda: ep.knn(SKY[["dec", "ra"]], 1, sky=True), "the first column, 'dec', as the right ascension"),
        (lambda: ep.knn(SKY[["dec", "ra"]], 1, sky="ra,dec", queries=X), "are taken as ra, dec, which is not their"),
        (lambda: ep.top([1, np.nan], "x", 1), "dropped 1 NaN score"),
        (lambda: ep.sum([17e8, 17e8 + 10], "gaussian", set={"h": 10}, precision="single"), 'pass precision="double"'),
    ],
)
def test_doubts_are_warnings_at_the_callers_line(call, words):
    with pytest.warns(UserWarning, match=re.escape(words)) as caught:
        call()
    assert [warning.filename for warning in caught] == [__file__]
