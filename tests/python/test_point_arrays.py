"""The searches on points from Python."""

import pickle
import resource
from pathlib import Path

import everypair as ep
import h5py
import numpy as np
import pandas as pd
import pytest
from point_reference import values_of
from scipy.spatial.distance import pdist, squareform

RANDOM = np.random.default_rng(4)
POINTS = RANDOM.normal(size=(300, 20)).astype("f4")
LINE = np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("knn", {"k": 3, "metric": "cosine"}),
        ("within", {"max_distance": 4.1}),
        ("closest", {"k": 5, "metric": "dot", "min_similarity": -3}),
        ("histogram", {"edges": "lin:0:7.7:11", "metric": "chebyshev"}),
        ("clusters", {"max_distance": 4.1, "method": "butina"}),
        ("matrix", {"distance": "r - x3_j", "position": "x1,x2"}),
    ],
)
def test_the_bytes_are_those_of_the_command_line(program, command, keywords):
    np.save("p.npy", POINTS)
    flags = {"-k" if name == "k" else "--" + name.replace("_", "-"): value for name, value in keywords.items()}
    program(command, "p.npy", *(word for flag in flags.items() for word in flag), "-o", "out.h5")
    for given in (POINTS, "p.npy", ep.prepare(POINTS)):
        result = getattr(ep, command)(given, **keywords)
        with h5py.File("out.h5") as file:
            for name in set(file) - {"provenance"}:
                assert (result[name].dtype, result[name].tolist()) == (file[name].dtype, file[name][()].tolist())


@pytest.mark.parametrize("dtype", ["f2", ">f2", "f4", ">f4", "f8", ">f8", "i2", ">u8"])
def test_any_strides_and_byte_order(dtype):
    line = LINE.astype(dtype)
    unaligned = np.frombuffer(b"\0" + line.tobytes(), dtype, offset=1).reshape(3, 2)
    strided = np.repeat(np.repeat(line, 2, 0), 2, 1)[::2, ::2]
    for points in (line, np.asfortranarray(line), strided, line[::-1, ::-1], unaligned):
        points.flags.writeable = False
        assert ep.matrix(points, metric="euclidean").distance.tolist() == [5, 10, 5]
    assert np.array_equal(line, LINE)


def test_tables():
    frame = pd.DataFrame({"name": list("abc"), "y": LINE[:, 1], "x": LINE[:, 0], "m": [7, 8, 9]})
    for table in (frame, pd.DataFrame(LINE), LINE.tolist(), {"position": LINE, "z": [1, 5, 2]}, LINE[:, 0] / 3 * 5):
        assert ep.matrix(table).distance.tolist() == [5, 10, 5]
    assert ep.matrix({"e": LINE, "m": [1, 2, 3]}, position="e").distance.tolist() == [5, 10, 5]
    assert ep.matrix([[0.0, 0], [1, 1]]).distance.tolist() == [2**0.5]
    Path("f.txt").write_text("r*w - m_j")
    assert ep.knn(frame, 1, distance=Path("f.txt"), set={"w": 2}).distance.ravel().tolist() == [2, 1, 2]
    library = ep.prepare(frame, id="name")
    for queries in (pd.DataFrame({"y": [8], "x": [6]}), np.array([[6, 8]]), [6, 8]):
        for given in (frame, library):
            assert ep.knn(given, 1, queries=queries).distance.tolist() == [[0]]
    assert ep.knn(library, 1).ids == ["a", "b", "c"]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_a_prepared_input_is_a_copy(dtype):
    points = POINTS.astype(dtype)
    expected = np.sort(values_of("cosine", POINTS[:20], points))[:, :-4:-1]
    library = ep.prepare(points, metric="cosine")
    points[:] = 0
    assert np.array_equal(ep.knn(library, 3, queries=POINTS[:20]).similarity, expected)
    assert (len(library), library.metric) == (300, "cosine")
    with pytest.raises(TypeError, match="pickle its input"):
        pickle.dumps(library)


def test_a_contiguous_array_is_not_copied():
    points = np.zeros((1 << 15, 2048), "f2")  # reading these pages maps no memory
    points[77] = 1
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for table in (points, {"position": points}):
        assert ep.knn(table, 1, queries=np.ones((1, 2048))).j.tolist() == [[77]]
    assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 < points.nbytes / 2


def test_results_convert():
    values = values_of("euclidean", POINTS, POINTS)
    near = ep.within(POINTS, max_distance=4.5)
    assert np.array_equal(near.to_scipy().toarray(), np.where(values <= 4.5, values, 0))
    assert near.to_pandas().columns.tolist() == ["i", "j", "distance"]
    assert ep.knn(LINE, 2, max_distance=5).to_pandas().j.tolist() == [1, 0, 2, 1]
    assert ep.matrix(LINE, distance="dx").to_scipy().toarray().tolist() == (LINE[:, :1] - LINE[:, 0]).tolist()
    edges = np.linspace(0, 9, 10)
    counts = np.histogram(values[np.triu_indices(300, 1)], edges)[0]
    assert np.array_equal(ep.histogram(POINTS, edges=edges).count, counts)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ep.knn(LINE, 1, metric="hamming"), "floats, which are points"),
        (lambda: ep.knn(LINE.astype(int), 1), '"euclidean"'),
        (lambda: ep.knn(LINE.astype(int), 1, metric="cosine"), 'position="all"'),
        (lambda: ep.knn(LINE, 1, min_similarity=0.5), 'metric="cosine" or "dot"'),
        (lambda: ep.knn(LINE, 1, queries=POINTS), "20 columns"),
        (lambda: ep.knn(LINE, 1, queries=ep.Bits([1, 0])), "holds bits"),
        (lambda: ep.knn(ep.Bits([[1, 0]]), 1, metric="dot"), "holds bits"),
        (lambda: ep.knn(LINE[:0], 1), "empty"),
        (lambda: ep.prepare([[0.5], [np.inf]]), "row 1"),
        (lambda: ep.histogram(LINE), "`edges`, such as [0, 0.5, 4]"),
        (lambda: ep.knn(LINE, 1, distance="a*r"), 'set={"a": ...}'),
    ],
)
def test_mistakes(call, words):
    with pytest.raises(ep.Error) as raised:
        call()
    assert words in str(raised.value)
    assert "--" not in str(raised.value)


def test_named_queries_are_matched_by_name_as_a_series_or_prepared():
    frame = pd.DataFrame({"x": [0.0, 3, -5], "y": [0.0, 4, 0]})
    assert ep.knn(frame, position=["y", "x"], queries=frame.loc[1], k=1).distance.tolist() == [[0]]
    assert ep.knn(frame, position=["y", "x"], queries=ep.prepare(frame), k=1).distance.tolist() == [[0]] * 3


def test_boxes_the_sky_and_weights():
    pair = np.array([[0.0, 0, 0], [4, 0, 0]])
    cell = np.array([[10, 0, 0], [9, 1, 0], [0, 0, 10]])
    for box in (cell, cell.tolist(), cell.ravel()):
        assert ep.matrix(pair, box=box).distance.tolist() == [8**0.5]
    assert ep.matrix(ep.prepare(pair), box=5).distance.tolist() == [1]
    assert ep.matrix(pair.astype(int), box=[7, 7, np.inf]).distance.tolist() == [3]

    stars = np.array([[0.0, 0], [90, 0], [0, 1 / 7200]])
    frame = pd.DataFrame({"dec": stars[:, 1], "ra": stars[:, 0], "w": [2, 3, 5]})
    for given, sky in ((stars, True), ({"position": stars}, True), (frame, ("ra", "dec")), (frame, "ra,dec")):
        assert ep.within(given, sky=sky, max_distance="1arcsec").j.tolist() == [2]
        assert ep.knn(given, 1, sky=sky, queries=given, max_distance=1).j.ravel().tolist() == [0, 1, 2]
    found = ep.histogram(frame, sky="ra,dec", edges="0,1arcmin,90", weight="w_i*w_j")
    assert (found.count.tolist(), found.value.tolist()) == ([1, 2], [10, 21])
    assert ep.histogram(pair, edges=[0, 2.5], box=5, weight="a*r", set={"a": 3}).value.tolist() == [3]
    with pytest.raises(ep.Error, match="`sky` needs a right ascension and a declination"):
        ep.knn(pair, 1, sky=True)
    with pytest.raises(ep.Error, match="`max_distance` 3 is more than half"):
        ep.within(pair, box=5, max_distance=3)


def test_a_prepared_position_keeps_the_names_of_an_arrays_columns():
    x = RANDOM.random((5, 3))
    options = {"edges": [0, 50], "weight": "y_i*y_j"}
    expected = np.triu(np.outer(x[:, 1], x[:, 1]), 1).sum()
    assert ep.histogram(ep.prepare(x, position=["y", "z"]), **options).value[0] == pytest.approx(expected)


def test_one_query_of_numbered_columns_and_edges_with_units():
    assert ep.knn(np.eye(3), 1, position=["#1", "#2"], queries=np.array([0.0, 1.0])).j.tolist() == [[1]]
    assert ep.histogram([[0, 0], [0, 0.5], [0, 3]], sky=True, edges=["1arcsec", 1, 4]).count.tolist() == [1, 2]


@pytest.mark.parametrize("call", [lambda *a, **k: ep.knn(*a, 1, **k), lambda *a, **k: ep.sum(*a, "r", **k)])
def test_queries_in_another_cell_draw_a_warning(call):
    frames = (f'1\nLattice="{side} 0 0 0 {side} 0 0 0 {side}"\nAr 1 1 1\n' for side in (10, 12))
    Path("npt.xyz").write_text("".join(frames))
    with pytest.warns(UserWarning, match="the queries have another"):
        call("npt.xyz", frame=0, queries="npt.xyz", query_frame=1, box="file")


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_with_a_thousand_partners_are_listed_in_order(threads):
    x = RANDOM.random((4000, 3)) * np.where(RANDOM.random((4000, 1)) < 0.35, 0.03, 1)
    distances = squareform(pdist(x))
    i, j = np.nonzero(np.triu(distances <= 0.05, 1))
    found = ep.within(x, max_distance=0.05, threads=threads)
    assert np.array_equal((found.i, found.j), (i, j))
    assert np.allclose(found.distance, distances[i, j], rtol=1e-14)
