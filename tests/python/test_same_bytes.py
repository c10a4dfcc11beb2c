"""Each function gives the bytes of its command's HDF5 file, from arrays and from paths."""

import shutil
from pathlib import Path

import everypair as ep
import h5py
import numpy as np
import pandas as pd
import pytest
from program import ROOT

RANDOM = np.random.default_rng(16)
ARRAYS = {
    "codes": RANDOM.integers(0, 256, (700, 12), np.uint8),
    "new": RANDOM.integers(0, 256, (9, 12), np.uint8),
    "groups": RANDOM.integers(0, 5, 700),
    "new_groups": RANDOM.integers(0, 5, 9),
    "pairs": np.array([[1, 0], [5, 3], [2, 8]]),
    "rows": np.array([4, 7]),
    "probes": RANDOM.random((20, 3)),
    "points": RANDOM.random((300, 2)).astype(np.float32),
    "atoms": np.rec.fromarrays([*RANDOM.random((4, 400)), RANDOM.integers(0, 40, 400)], names="x,y,z,q,molecule"),
}

# A value that names one of ARRAYS stands for it.
CALLS = [
    ("knn", "codes", {"k": 5, "metric": "hamming"}),
    ("knn", "codes", {"k": 3, "metric": "dice", "self": True, "groups": "groups", "min_similarity": 0.62}),
    ("knn", "codes", {"k": 4, "metric": "jaccard", "queries": "new", "groups": "groups", "query_groups": "new_groups"}),
    ("within", "codes", {"metric": "hamming", "max_distance": 36, "skip": "pairs", "portable": True}),
    ("within", "codes", {"metric": "hamming", "max_distance": 0}),
    ("within", "codes", {"metric": "tversky", "alpha": 0.9, "beta": 0.1, "min_similarity": 0.7}),
    ("within", "codes", {"metric": "cosine", "format": "packed", "min_similarity": 0.6, "count": True}),
    ("closest", "codes", {"k": 20, "metric": "tanimoto", "queries": "new"}),
    ("matrix", "codes", {"metric": "hamming"}),
    ("matrix", "codes", {"metric": "tanimoto", "queries": "new"}),
    ("matrix", "new", {"metric": "hamming", "square": True}),
    ("matrix", "new", {"metric": "dice", "long": True}),
    ("histogram", "codes", {"metric": "hamming"}),
    ("histogram", "codes", {"metric": "tanimoto", "bins": 7}),
    ("clusters", "codes", {"metric": "hamming", "max_distance": 33}),
    ("clusters", "codes", {"metric": "tanimoto", "min_similarity": 0.52, "method": "butina"}),
    ("sum", "atoms", {"pair": "coulomb", "forces": True, "skip": "pairs", "drop": "rows", "skip_same": "molecule"}),
    ("sum", "atoms", {"pair": "yukawa", "set": {"length": 0.2}, "box": [1, 1, 2], "cutoff": 0.4, "mirror": "minus"}),
    ("sum", "atoms", {"pair": "coulomb", "only": "pairs", "precision": "single", "math": "fast"}),
    ("sum", "atoms", {"pair": "gaussian", "set": {"w": 2}, "queries": "probes", "reduce": "logsumexp"}),
    ("sum", "points", {"pair": "gaussian", "self": True, "skip_lower_index": "rows", "one_based": True}),
    ("sum", "atoms", {"pair": "a = q_i*r; b = 1; [a, b]", "position": ["x", "z"]}),
    ("eval", "atoms", {"formula": "q*sqrt(x)", "grad": ["x", "q"]}),
    ("top", "probes", {"score": "y", "k": 4, "smallest": True, "threshold": 0.9, "keep_better_than": 0.5}),
]


def flags(keywords):
    for name, value in keywords.items():
        flag = "-k" if name == "k" else "--" + name.replace("_", "-")
        if isinstance(value, dict):
            yield from (f"{flag}={key}={number}" for key, number in value.items())
        elif value is True:
            yield flag
        else:
            yield from (flag, ",".join(map(str, value)) if isinstance(value, list) else value)


def assert_same(result, path="result.h5"):
    with h5py.File(path) as file:
        stored = {name: file[name][()] for name in file if name not in ("provenance", "ids", "query_ids")}
        assert sorted(result.keys()) == sorted(stored)
        for name, values in stored.items():
            assert (result[name].dtype, result[name].shape) == (values.dtype, values.shape), name
            assert result[name].tobytes() == values.tobytes(), name
        if "total" in file.attrs:
            assert np.array_equal(result.total, file.attrs["total"])
        for name in ("ids", "query_ids"):
            assert getattr(result, name) == (file[name].asstr()[:].tolist() if name in file else None)


@pytest.mark.parametrize(("command", "given", "keywords"), CALLS, ids=[f"{call[0]}{n}" for n, call in enumerate(CALLS)])
def test_arrays_and_paths(command, given, keywords, program):
    def with_inputs(make):
        return {name: make(value) if str(value) in ARRAYS else value for name, value in keywords.items()}

    def saved(name):
        np.save(name, ARRAYS[name])
        return f"{name}.npy"

    program(command, saved(given), *flags(with_inputs(saved)), "-o", "result.h5")
    function = getattr(ep, command)
    assert_same(function(ARRAYS[given], **with_inputs(ARRAYS.get), threads=3))
    assert_same(function(Path(saved(given)), **with_inputs(saved), threads=1))
    assert_same(function(saved(given), **with_inputs(ARRAYS.get)))
    if ARRAYS[given].dtype == np.uint8:
        assert_same(function(ep.Bits.packed(ARRAYS[given]), **with_inputs(saved)))
        for metric in (keywords["metric"], "dice"):
            library = ep.prepare(ep.Bits(np.unpackbits(ARRAYS[given], axis=1)), metric=metric)
            assert_same(function(library, **with_inputs(ARRAYS.get)))


@pytest.mark.parametrize(
    ("command", "path", "keywords"),
    [
        ("knn", "fingerprints.fps", {"k": 9}),
        ("knn", "codes.txt", {"k": 2, "query": "00010001"}),
        ("closest", "hashes.txt", {"k": 3, "queries": "inputs/hashes.txt"}),
        ("within", "isolates.fasta", {"max_distance": 2, "min_sites": 18}),
        ("sum", "atoms.csv", {"pair": "coulomb", "id": "name", "skip": "inputs/bonded.txt", "forces": True}),
        ("sum", "argon.xyz", {"pair": "lennard-jones", "set": {"sigma": 3, "epsilon": 1}, "box": "file", "frame": -1}),
    ],
)
def test_files_of_text(command, path, keywords, program):
    shutil.copytree(ROOT / "inputs", "inputs")
    program(command, f"inputs/{path}", *flags(keywords), "-o", "result.h5")
    assert_same(getattr(ep, command)(f"inputs/{path}", **keywords))
    if command != "sum":
        assert_same(getattr(ep, command)(ep.prepare(f"inputs/{path}"), **keywords))


def test_grids(program):
    grid = {"x": (0, 2, 0.25), "q": range(1, 7, 2)}
    typed = ("--grid", "x=0:2:0.25", "--grid", "q=1:7:2")
    program("eval", *typed, "--formula", "q*sqrt(x)", "-o", "result.h5")
    assert_same(ep.eval(formula="q*sqrt(x)", grid=grid))
    program("top", *typed, "--score", "x", "-k", 4, "-o", "result.h5")
    assert_same(ep.top(score="x", k=4, grid=grid))


def test_top_shows_the_columns_of_text(program):
    path = ROOT / "inputs/sites.csv"
    program("top", path, "--score", "rain", "-k", 3, "-o", "result.tsv")
    expected = pd.read_csv("result.tsv", sep="\t")
    for table in (path, pd.read_csv(path)):
        pd.testing.assert_frame_equal(ep.top(table, "rain", 3).to_pandas(), expected, check_dtype=False)


def test_a_prepared_file_is_matched_to_each_query_and_stays_as_it_is():
    """Decimal hashes and arrays of them have their bytes in opposite orders."""
    Path("hashes.txt").write_text(f"255\n{255 << 56}\n")
    library = ep.prepare("hashes.txt")
    for query in ({"queries": np.array([255], np.uint64)}, {"query": "255"}, {"queries": ep.Bits.packed([255])}):
        assert ep.matrix(library, **query).distance.tolist() == [[0, 16]]
    numbers = ep.Bits.packed([255, 255 << 56])
    assert ep.matrix(numbers, query="0x00000000000000ff").distance.tolist() == [[0, 16]]
    assert ep.matrix(numbers, queries=library).distance.tolist() == [[0, 16], [16, 0]]
    assert ep.matrix(library, query="255").distance.tolist() == [[0, 16]]
