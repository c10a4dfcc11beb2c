"""Every output format, read back by NumPy, h5py and pandas; and outputs that cannot be written."""

import csv
import os
import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from program import content, write
from scipy.spatial.distance import pdist, squareform

IDS = ["plain", "with space", "a,b", 'say "x"', "é名", "=1+1", "@x", "-7", "+A1"]
CODES = np.random.default_rng(1).integers(0, 2, (len(IDS), 12))
DISTANCES = pdist(CODES, "cityblock").astype(int)
LABELLED = ("codes.csv", "--column", "code", "--id", "name")


@pytest.fixture(autouse=True)
def inputs(everypair):
    codes = ["".join(map(str, row)) for row in CODES]
    pd.DataFrame({"name": IDS, "code": codes}).to_csv("codes.csv", index=False)
    write("points.csv", "x\n0\n0.1\n3\n")


def read_text(path):
    separator = "," if path.endswith(".csv") else "\t"
    return pd.read_csv(path, sep=separator, dtype={"i": str, "j": str})


def test_formats_hold_the_same_numbers(everypair):
    job = ("sum", "points.csv", "--pair", "coulomb", "--forces")
    for name in ("a.tsv", "a.CSV", "a.npy", "a.h5"):
        assert everypair(*job, "-o", name).out == ""
    assert everypair(*job).out == Path("a.tsv").read_text()
    array = np.load("a.npy")
    assert array.dtype.names == ("i", "value", "fx")
    assert array["value"] == pytest.approx([10 + 1 / 3, 10 + 1 / 2.9, 1 / 3 + 1 / 2.9])
    assert Path("a.CSV").read_text() == Path("a.tsv").read_text().replace("\t", ",")
    assert [row[1] for row in everypair(*job).rows] == [repr(value) for value in array["value"].tolist()]
    with h5py.File("a.h5") as file:
        assert list(file) == ["i", "value", "fx", "provenance"]
        assert all(np.array_equal(file[name], array[name]) for name in array.dtype.names)
        assert dict(file.attrs) == {"format_version": 1, "total": pytest.approx(array["value"].sum() / 2)}
        assert b"--pair coulomb" in file["provenance"].attrs["command_line"]


def test_one_value_column_is_a_plain_array(everypair):
    everypair("sum", "points.csv", "--pair", "product", "--precision", "single", "-o", "a.npy")
    assert np.load("a.npy") == pytest.approx([0, 0.3, 0.3])


def test_totals_alone_in_every_format(everypair):
    job = ("sum", "points.csv", "--pair", "a = 1; b = r; [a, b]", "--total")
    assert everypair(*job).out == "a\tb\n3\t6\n"
    everypair(*job, "-o", "t.npy")
    assert np.load("t.npy").tolist() == [(3, 6)]
    everypair(*job, "-o", "t.h5")
    with h5py.File("t.h5") as file:
        assert (list(file.attrs["total"]), list(file["a"]), list(file["b"])) == ([3, 6], [3], [6])


@pytest.mark.parametrize("ranks", [None, 2])
def test_ids_survive_every_format(everypair, ranks):
    job = ("within", *LABELLED, "--max-distance", 12)
    for name in ("a.tsv", "a.csv", "a.npy", "a.h5"):
        everypair(*job, "-o", name, ranks=ranks)
    assert everypair(*job, ranks=ranks).out == Path("a.tsv").read_text()
    i, j = np.triu_indices(len(IDS), 1)
    ids = np.array(IDS)
    guarded = np.array([f"'{one}" if one in ("=1+1", "@x", "+A1") else one for one in IDS])
    for table, labels in ((read_text("a.tsv"), ids), (read_text("a.csv"), guarded), (np.load("a.npy"), ids)):
        assert list(table["i"]) == list(labels[i]) and list(table["j"]) == list(labels[j])
        assert list(table["distance"]) == list(DISTANCES)
    with h5py.File("a.h5") as file:
        assert list(file["ids"].asstr()) == IDS
        assert list(file["i"]) == list(i) and list(file["j"]) == list(j)


def test_a_matrix_in_every_format(everypair):
    for name in ("m.tsv", "m.npy", "m.h5"):
        everypair("matrix", *LABELLED, "-o", name)
    square = pd.read_csv("m.tsv", sep="\t", index_col=0)
    assert list(square.columns) == list(square.index) == IDS
    assert np.array_equal(square, squareform(DISTANCES))
    assert np.array_equal(np.load("m.npy"), DISTANCES)
    with h5py.File("m.h5") as file:
        assert file["distance"].dtype == np.uint8 and np.array_equal(file["distance"], DISTANCES)
    everypair("matrix", *LABELLED, "--square", "-o", "square.h5", ranks=3)
    with h5py.File("square.h5") as file:
        assert np.array_equal(file["distance"], squareform(DISTANCES))


def test_absent_neighbours_are_only_in_hdf5(everypair):
    job = ("knn", write("few.txt", "0000\n0001\n1110\n"), "-k", 2, "--max-distance", 1)
    everypair(*job, "-o", "a.npy")
    assert np.load("a.npy").tolist() == [(0, 1, 1), (1, 0, 1)]
    everypair(*job, "-o", "a.h5")
    with h5py.File("a.h5") as file:
        assert file["j"][()].tolist() == [[1, -1], [0, -1], [-1, -1]]


@pytest.mark.parametrize("ranks", [None, 2])
def test_an_empty_result(everypair, ranks):
    job = ("within", write("far.txt", "0000\n1111\n"), "--max-distance", 1)
    assert everypair(*job, ranks=ranks).out == "i\tj\tdistance\n"
    everypair(*job, "-o", "a.npy", ranks=ranks)
    assert np.load("a.npy").shape == (0,)
    everypair(*job, "-o", "a.h5", ranks=ranks)
    with h5py.File("a.h5") as file:
        assert file["distance"].shape == (0,)


def test_awkward_column_names_and_text_cells(everypair):
    write("odd.csv", "x,=cmd,a/b,provenance,it's é\n1,=2+2,3,4,naïve\n")
    for name in ("a.csv", "a.npy", "a.h5"):
        everypair("top", "odd.csv", "--score", "x", "-k", 1, "-o", name)
    assert list(csv.reader(Path("a.csv").read_text().splitlines())) == [
        ["i", "score", "x", "'=cmd", "a/b", "provenance", "it's é"],
        ["0", "1", "1", "'=2+2", "3", "4", "naïve"],
    ]
    assert np.load("a.npy")[["=cmd", "a/b", "it's é"]].tolist() == [("=2+2", 3, "naïve")]
    with h5py.File("a.h5") as file:
        assert (file["a_b"][0], file["provenance_"][0], file["it's é"].asstr()[0]) == (3, 4, "naïve")


def test_a_link_is_written_through_and_permissions_stay(everypair):
    os.chmod(write("real.tsv", "earlier"), 0o600)
    os.symlink("real.tsv", "link.tsv")
    everypair("histogram", *LABELLED, "-o", "link.tsv")
    assert os.path.islink("link.tsv") and content("real.tsv").startswith(b"distance\tcount\n")
    assert os.stat("real.tsv").st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("nowhere/a.h5", "No such file"),
        ("folder.h5", "folder"),
        ("pipe.tsv", "not a plain file"),
        ("a.xlsx", ".h5, .npy, .tsv or .csv"),
        ("./codes.csv", "overwrite an input"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused(everypair, path, cause):
    os.mkdir("folder.h5")
    os.mkfifo("pipe.tsv")
    before = os.listdir(), content("codes.csv")
    message = everypair.refuses("matrix", *LABELLED, "-o", path, ranks=2 if "nowhere" in path else None)
    assert path in message and cause in message
    assert (os.listdir(), content("codes.csv")) == before


@pytest.mark.parametrize("options", [("-o", "m.h5"), ("-o", "m.tsv"), ("-o", "m.h5", "--part", "0/1")])
def test_a_matrix_that_does_not_fit_is_refused_before_the_work(everypair, options):
    everypair("generate", "bits", "-n", 3000, "-o", "many.npy")
    write(options[1], "earlier")
    before = os.listdir()
    done = subprocess.run(
        everypair.command("matrix", "many.npy", *options),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and f"cannot write {options[1]}: it needs" in done.stderr
    assert os.listdir() == before and Path(options[1]).read_text() == "earlier"


def test_a_matrix_larger_than_the_disk_is_refused(everypair):
    disk = os.statvfs(".")
    rows = int((4 * disk.f_bavail * disk.f_frsize) ** 0.5)
    everypair("generate", "bits", "-n", rows, "--bits", 8, "-o", "many.npy")
    assert "free space" in everypair.refuses("matrix", "many.npy", "-o", "m.h5")


def test_full_standard_output_is_a_failure(everypair):
    with open("/dev/full", "w") as full:
        done = subprocess.run(everypair.command("matrix", *LABELLED), stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "cannot write standard output" in done.stderr


@pytest.mark.parametrize("ranks", [None, 2])
@pytest.mark.parametrize("job", [("top", "--score", "x", "-k", 3), ("eval", "--formula", "x")], ids=lambda job: job[0])
def test_one_long_id_does_not_pad_the_others(everypair, job, ranks):
    ids = ["é" * 5000 if row == 49_999 else f"r{row}" for row in range(50_000)]
    table = write("t.csv", "id,x\n" + "".join(f"{one},{row}\n" for row, one in enumerate(ids)))
    everypair(job[0], table, *job[1:], "--id", "id", "-o", "out.h5", ranks=ranks)
    assert os.path.getsize("out.h5") < 5 * os.path.getsize(table)
    with h5py.File("out.h5") as file:
        assert list(file["ids"].asstr()[:]) == ids
