"""How a search tells points from bits, reads them, and refuses what does not fit."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from point_reference import values_of
from program import write

LINE = np.array([[0.0, 0], [3, 4], [6, 8]])
WIDE = np.pad(LINE, [(0, 0), (2, 1)], constant_values=7)


def save(array, name="p.npy"):
    np.save(name, array)
    return name


def save_hdf5(**arrays):
    with h5py.File("p.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")
    return "p.h5"


def save_npz(**arrays):
    np.savez_compressed("p.npz", **arrays)
    return "p.npz"


def distances(everypair, *arguments, **options):
    outcome = everypair("matrix", *arguments, "--long", "--quiet", **options)
    return outcome.column("distance"), outcome.err


FORMS = {
    "big-endian halves": lambda: [save(WIDE.astype(">f2"))],
    "Fortran order": lambda: [save(np.asfortranarray(WIDE, "f4"))],
    "long doubles": lambda: [save(WIDE.astype(np.longdouble))],
    "bytes": lambda: [save(WIDE.astype("u1")), "--metric", "euclidean"],
    "some columns": lambda: [save(np.c_[WIDE, [1, 2, 3]]), "--position", "#4,#3"],
    "structured": lambda: [save(np.rec.fromarrays([[9, 1, 5], *LINE.T], formats="f8,i8,f4", names="m,x,y"))],
    "HDF5 halves": lambda: [save_hdf5(points=WIDE.astype(">f2"))],
    "HDF5 group": lambda: [save_hdf5(e=WIDE.astype("f4"), n=[b"a", b"b", b"c"]), "--position", "e*", "--id", "n"],
    "npz": lambda: [save_npz(points=WIDE, other=LINE * 2) + ":points"],
    "CSV": lambda: [write("p.csv", "name,m,X,Y\na,9,0,0\nb,1,3,4\nc,5,6,8\n")],
    "no hashes": lambda: [write("p.csv", '"x","y"\n"-3","0"\n"0","4"\n"3","8"\n')],
    "labelled rows": lambda: [write("p.txt", "a 0 0 .5 1\nb 3 4 .5 1\nc 6 8 .5 1\n"), "--id", "#1"],
    "decimal commas": lambda: [write("p.csv", "x;y;z\n0;0;1,05\n3;4;1,05\n6;8;1,05\n")],
    "named by option": lambda: [write("p.txt", "9.5 0 0\n1 3 4\n5 6 8\n"), "--columns", "m,x,y"],
    "XYZ": lambda: [write("p.xyz", "1\n\nH 0 0 0\n3\n\nO 0 0 1\nH 3 4 1\nH 6 8 1\n"), "--frame", 1],
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(everypair, form):
    assert distances(everypair, *FORMS[form]()) == ([5, 10, 5], "")


def test_a_pipe_is_read_again_as_points(everypair):
    rows = np.random.default_rng(1).integers(0, 2, (9000, 5))
    rows[-1] = 3
    outcome = everypair(
        "knn", "-", "--query", "3 3 3 3 5", "-k", 1, stdin="\n".join(",".join(map(str, r)) for r in rows)
    )
    assert outcome.rows == [["0", "8999", "2"]]
    assert "read as points, though nearly all its numbers are 0 and 1" in outcome.err
    assert distances(everypair, "-", stdin="x y\n0 .5\n3 4.5\n6 8.5\n", ranks=2)[0] == [5, 10, 5]


def test_the_most_dimensions(everypair):
    points = np.random.default_rng(2).integers(-9, 9, (3, 65536)).astype("f2")
    np.savetxt("p.txt", points, "%g")
    for path in (save(points), "p.txt"):
        assert distances(everypair, path)[0] == values_of("euclidean", points, points)[np.triu_indices(3, 1)].tolist()
    assert "65536" in everypair.refuses("matrix", save(np.full((2, 65537), 0.5, "f2")))


def test_what_reads_as_bits_stays_bits(everypair):
    table = write("t.csv", "x,y\n0,0\n1,1\n")
    values, warning = distances(everypair, table, "--header", "yes")
    assert values == [2]
    assert "a column is named x" in warning
    assert distances(everypair, table, "--header", "yes", "--metric", "hamming") == ([2], "")
    assert distances(everypair, table, "--metric", "euclidean") == distances(everypair, table, "--position", "x,y")
    assert distances(everypair, table, "--metric", "euclidean") == ([2**0.5], "")
    for bits in ([[0.0, 0, 1], [1, 1, 1]], [[-1.0, -1, 1], [1, 1, 1]]):
        assert distances(everypair, save(bits)) == ([2], "")
    assert "labels, such as '3 4'" in distances(everypair, write("t.txt", "a 0.5 1\nb 3 4\n"))[1]


def test_queries_match_by_name_or_else_in_order(everypair):
    table = [write("p.csv", "id,b,a,m\nu,0,0,1\nv,4,3,2\n"), "--position", "a,b", "--id", "id"]
    named = write("q.csv", "a,m,b\n3,7,4\n")
    for queries in (["--queries", named], ["--query", "[3, 4]"], ["--queries", save([[3, 4]])]):
        assert everypair("knn", *table, *queries, "-k", 2).rows == [["0", "v", "0"], ["0", "u", "5"]]
    assert everypair("knn", save(LINE), "--queries", save([3.0, 4], "q.npy"), "-k", 1).rows == [["0", "1", "0"]]
    same = everypair("knn", *table, "--queries", write("q.csv", "id,a,b,m\nw,3,4,2.0\n"), "--skip-same", "m", "-k", 2)
    assert same.rows == [["w", "u", "5"]]


def test_info_dry_run_and_report(everypair):
    described = everypair("info", save(WIDE.astype("f2")), "--points").out.split()
    assert described[:8] == ["kind", "points", "rows", "3", "dimensions", "5", "precision", "half"]
    assert everypair("info", save_hdf5(points=WIDE.astype("f2")), "--points").out.split() == described
    assert "pairs" in everypair("knn", "p.npy", "-k", 1, "--dry-run").out
    assert "3 points of 5 dimensions, by euclidean" in everypair("knn", "p.npy", "-k", 1, "--report", "r.json").err
    assert json.loads(Path("r.json").read_text())["pairs"] == 3


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("knn p.csv -k 1 --min-similarity 0.5", "--metric cosine or dot"),
        ("knn p.csv -k 1 --metric dot --max-distance 1", "--min-similarity"),
        ("knn p.csv -k 1 --metric cosine --min-similarity 2", "from -1 to 1"),
        ("knn p.csv -k 1 --max-distance -1", "at least 0"),
        ("knn p.csv -k 1 --metric formula", "--metric must be one of"),
        ("knn p.csv -k 1 --metric tanimoto --position x", "--position is for points"),
        ("knn p.csv -k 1 --metric dot --distance r", "do not go together"),
        ("knn p.csv -k 1 --set a=1", "--set needs --distance"),
        ("knn p.csv -k 1 --distance a*r", "--set a=NUMBER"),
        ("knn p.csv -k 1 --position x,w", "no column w"),
        ("knn p.csv -k 1 --query 1,2,3", "3 numbers"),
        ("knn p.csv -k 1 --query 1,nan", "--query needs a point"),
        ("knn p.csv -k 1 --skip-same g", "no column 'g'"),
        ("knn p.csv -k 1 --queries named.csv", "name it with --position"),
        ("knn named.csv -k 1", "--position all"),
        ("knn holed.csv -k 1", "line 3"),
        ("knn labelled.txt -k 1", "--id '#1'"),
        ("knn nan.npy -k 1", "row 1"),
        ("knn huge.npy -k 1", "row 1"),
        ("knn tiny.npy -k 1", "too small"),
        ("knn counts.npy -k 1 --metric cosine", "--position all"),
        ("histogram p.csv", "needs --edges"),
        ("histogram p.csv --edges 0,1 --bins 3", "no --bins"),
        ("histogram p.csv --edges 1", "from 2"),
        ("histogram p.csv --edges 0,2,1", "ascend"),
        ("histogram p.csv --edges 0,inf", "finite"),
        ("histogram p.csv --edges lin:0:1:0", "BINS"),
        ("histogram p.csv --edges log:-2:2:4", "not an exponent"),
        ("histogram bits.txt --edges 0,1", "--edges is for points"),
    ],
)
def test_mistakes(everypair, command, words):
    write("p.csv", "x,y\n0,0.5\n3,4\n")
    write("named.csv", "u,v\n0,0.5\n3,4\n")
    write("holed.csv", "x,y\n0,0.5\n3,\n")
    write("labelled.txt", "cat 0.5 1 2\ndog 3 4 5\n")
    write("bits.txt", "0101\n0011\n")
    for name, value in (("nan", np.nan), ("huge", 1e200)):
        save([[0.5], [value]], f"{name}.npy")
    save([[1e-200], [3e-200]], "tiny.npy")
    save([[1, 200], [3, 4]], "counts.npy")
    assert words in everypair.refuses(*command.split())


def test_a_column_that_counts_the_rows_draws_a_warning(everypair):
    write("p.csv", "".join(f"{n},{n * n / 7},0.5,1.5\n" for n in range(6)))
    assert "--id '#1'" in everypair("knn", "p.csv", "-k", 1, "--quiet").err
    for settled in (("--id", "#1"), ("--position", "all")):
        assert everypair("knn", "p.csv", "-k", 1, "--quiet", *settled).err == ""
