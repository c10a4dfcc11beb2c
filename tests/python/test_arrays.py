"""Arrays and tables of every kind go in unchanged, and results come out in the input's kind."""

import pickle
from pathlib import Path

import everypair as ep
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, squareform

RANDOM = np.random.default_rng(5)
BITS = RANDOM.random((40, 70)) < 0.3
HAMMING = (BITS[:, None] != BITS).sum(axis=2)
POINTS = np.array([[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]])


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class Foreign:
    """An array of another library, which offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: array.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": unaligned,
}


def distances(table, **keywords):
    return [ep.sum(table, "r", only=[pair], **keywords).total for pair in ((0, 1), (0, 2), (1, 2))]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_serves_and_stays_as_it_is(layout):
    points = LAYOUTS[layout](POINTS)
    assert distances(points) == distances({"position": points}) == [5, 10, 5]
    assert ep.top(points, "y", k=2).x.tolist() == [6, 3]
    assert np.array_equal(points, POINTS)

    packed = np.packbits(np.pad(BITS, ((0, 0), (0, 58))), axis=1)
    for array in (BITS, BITS.astype(np.int32), packed, packed.view("<u8")):
        given = LAYOUTS[layout](array)
        assert np.array_equal(ep.matrix(given, metric="hamming", queries=given).distance, HAMMING)
        assert np.array_equal(given, array)


@pytest.mark.parametrize("dtype", ["f2", "f4", "g", "i1", "u2", "i8"])
def test_any_type_of_number_serves(dtype):
    assert distances(POINTS.astype(dtype)) == [5, 10, 5]


def test_every_kind_of_table():
    frame = pd.DataFrame({"name": ["a", None, "c"], "x": POINTS[:, 0], "y": pd.array([0, 4, 8], "Int64")}, [7, 5, 6])
    frame["day"] = pd.Timestamp(0)
    np.save("points.npy", POINTS)
    tables = [POINTS.tolist(), frame, pd.DataFrame(POINTS), np.rec.fromarrays(POINTS.T, names="x,y"), Foreign(POINTS)]
    tables += [{"x": [0, 3, 6], "y": (0, 4, 8)}, np.load("points.npy", mmap_mode="r"), np.ma.masked_array(POINTS)]
    tables += [[0, 5, 10], {"position": pd.Series([0, 5, 10])}, {"position": frame[["x", "y"]]}]
    for table in tables:
        assert distances(table) == [5, 10, 5]
    assert distances({"position": POINTS, "Z": [8, 1, 1]}) == [5, 10, 5]
    assert ep.sum({"position": POINTS}, "r", grad="position").d_y.tolist() == pytest.approx([-1.6, 0, 1.6])
    assert distances({"p": POINTS}, position="p") == distances(POINTS, columns="a,b", position="a,b") == [5, 10, 5]


def test_a_wide_array_is_all_position():
    points, probes = RANDOM.random((30, 5)), RANDOM.random((4, 5))
    for table, queries in ((points, probes), ({"position": points}, {"position": probes})):
        out = ep.sum(table, "r", queries=queries, forces=True)
        np.testing.assert_allclose(out.value, cdist(probes, points).sum(axis=1), rtol=1e-13)
        pulls = (points - probes[:, None]) / cdist(probes, points)[..., None]
        np.testing.assert_allclose(out.forces, pulls.sum(axis=1), rtol=1e-11)


def test_repeated_calls_follow_their_data_and_settings():
    x = RANDOM.random((50, 3))
    for h, scale, precision in [(0.3, 1, "double"), (0.5, 1, "double"), (0.5, 2, "single"), (0.001, 1, "double")] * 2:
        expected = (np.exp(-cdist(scale * x, scale * x, "sqeuclidean") / (2 * h * h)) * (1 - np.eye(50))).sum(axis=1)
        got = ep.sum(scale * x, "gaussian", set={"h": h}, precision=precision).value
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-300)
    # Regrouping would underflow on the second table.
    for q, r in ((1, 2), (1e-25, 1e-15), (1, 2)):
        got = ep.sum({"x": [0, r], "q": [q, q]}, "(q_i/r)*(q_j/r)", precision="single").total
        assert got == pytest.approx((q / r) ** 2, rel=1e-6, abs=0)


def test_results_outlive_later_calls_and_can_be_changed():
    first = ep.sum(POINTS, "r")
    first.value[0] += 1
    ep.sum(2 * POINTS, "r")
    assert first.value.tolist() == [16, 10, 15]


def test_lists_and_labels():
    near = ep.within(BITS, max_distance=25)
    assert len(near.i) > 0
    pairs = list(zip(near.i.tolist(), near.j.tolist(), strict=True))
    for skip in (near, pairs, set(pairs), iter(pairs), near.to_pandas()):
        assert len(ep.within(BITS, max_distance=25, skip=skip).i) == 0
    assert len(ep.within(BITS, max_distance=25, skip=[]).i) == len(pairs)

    labels = np.array(["left", "right"])[np.arange(40) % 2]
    expected = np.where(labels[:, None] == labels, 99, HAMMING).min(axis=1)
    for groups in (labels, labels.tolist(), pd.Series(labels), pd.Categorical(labels), labels == "left"):
        assert np.array_equal(ep.knn(BITS, 1, groups=groups).distance[:, 0], expected)
    frame = pd.DataFrame(BITS).add_prefix("bit").assign(side=labels, name=[f"é{row}" for row in range(40)])
    result = ep.knn(frame, 1, skip_same="side", id="name")
    assert np.array_equal(result.distance[:, 0], expected)
    assert result.ids == frame["name"].tolist()

    for drop in ([1], np.array([False, True, False])):
        assert ep.sum(POINTS, "r", drop=drop).value.tolist() == [10, 0, 10]


def test_every_way_to_make_bits():
    packed = np.packbits(BITS, axis=1)
    ways = [ep.Bits(BITS), ep.Bits(BITS.astype(float)), ep.Bits(2 * BITS.astype(np.int8) - 1), ep.Bits(BITS.tolist())]
    ways += [ep.Bits(pd.Series(list(BITS))), ep.Bits.packed(packed, 70), ep.Bits.packed(list(map(bytes, packed)), 70)]
    for bits in ways + pickle.loads(pickle.dumps(ways)):
        assert (len(bits), bits.width) == (40, 70)
        assert np.array_equal(ep.matrix(bits, queries=BITS).distance, HAMMING)
    for one in (ep.Bits(BITS[3]), ep.Bits.packed(packed[3], 70), ep.Bits.packed(bytes(packed[3]), 70), BITS[3]):
        assert np.array_equal(ep.matrix(ways[0], queries=one).distance, HAMMING[3:4])
    hashes = pickle.loads(pickle.dumps(ep.Bits.packed([1, 2**63 + 1, -1])))
    assert ep.matrix(hashes, query="1").distance.tolist() == [[0, 1, 63]]


@pytest.mark.parametrize("held", [pd.DataFrame, ep.Bits, ep.prepare, lambda t: pickle.loads(pickle.dumps(ep.Bits(t)))])
def test_named_bits_are_compared_by_name(held):
    table = pd.DataFrame(BITS).add_prefix("gene")
    shuffled = table.iloc[:, RANDOM.permutation(BITS.shape[1])]
    table.astype(int).to_csv("genes.csv", index=False)
    for rows, queries in ((held(table), shuffled), (table, held(shuffled))):
        assert np.array_equal(ep.matrix(rows, queries=queries).distance, HAMMING)
    assert np.array_equal(ep.matrix("genes.csv", header=True, queries=held(shuffled)).distance, HAMMING)


@pytest.mark.parametrize("chosen", [[0, 2], [0, 2, 1], [1, 2], [4, 0, 1, 2]])
def test_numbered_columns_are_all_axes(chosen):
    x = RANDOM.random((6, 5))
    expected = cdist(x[:, chosen], x[:, chosen])
    assert np.allclose(squareform(ep.matrix(pd.DataFrame(x)[chosen]).distance), expected)
    assert np.allclose(ep.sum(pd.DataFrame(x)[chosen], "r").value, expected.sum(axis=1))


@pytest.mark.parametrize("third", [5, -5])
def test_labels_of_64_bits_keep_their_digits(third):
    labels = [2**63 + 1, 2**63 + 2, third]
    assert ep.sum({"x": [0.0, 1, 3], "g": labels}, "r", skip_same="g").value.tolist() == [4, 3, 5]
    assert len(ep.within([[0.0], [1], [3], [4]], max_distance=9, groups=[*labels, third]).i) == 5


def test_short_ids():
    table = {"x": [0.0, 1.0], "name": ["first of two", "second"]}
    for rows, options in ((table, {"id": "name"}), (ep.prepare(table, id="name"), {})):
        assert ep.knn(rows, 1, short_ids=True, **options).ids == ["first", "second"]
        assert ep.knn(rows, 1, **options).ids == table["name"]


def test_eval_differentiates_by_a_wide_column():
    out = ep.eval({"p": [[2.0, 3.0]]}, "p1*p2", grad="p")
    assert (out.d_p1[0], out.d_p2[0]) == (3, 2)


def test_bits_keep_a_copy():
    codes = np.zeros((2, 8), np.uint8)
    held = [ep.Bits.packed(codes), ep.prepare(codes, format="packed")]
    codes[0] = 255
    assert [ep.matrix(bits).distance.tolist() for bits in held] == [[0], [0]]


def test_conversions():
    rows = np.vstack([BITS, BITS[:1]])
    full = (rows[:, None] != rows).sum(axis=2)
    graph = ep.within(rows, max_distance=26).to_scipy()
    passes = (full <= 26) & ~np.eye(41, dtype=bool)
    assert graph.nnz == passes.sum()
    assert np.array_equal(graph.toarray(), np.where(passes, full, 0))
    for keywords in ({}, {"square": True}, {"long": True}, {"long": True, "square": True}):
        assert np.array_equal(ep.matrix(rows, **keywords).to_scipy().toarray(), full)
    assert np.array_equal(squareform(ep.matrix(rows).distance), full)

    near = ep.knn(rows, 3, max_distance=24)
    frame = near.to_pandas()
    assert list(frame) == ["i", "j", "distance"]
    assert 0 < len(frame) == (near.j >= 0).sum() == near.to_scipy().nnz < near.j.size
    assert np.array_equal(frame["distance"], full[frame["i"], frame["j"]])
    assert ep.sum(POINTS, "r").to_pandas().to_dict("list") == {"i": [0, 1, 2], "value": [15, 10, 15]}
    assert np.array_equal(pickle.loads(pickle.dumps(near)).j, near.j)


def test_totals_alone_and_a_formula_in_a_file():
    Path("distance.formula").write_text("# the distance\nr\n", "utf-8-sig")
    out = ep.sum(POINTS, Path("distance.formula"), total=True)
    assert (out.total, out.keys()) == (20, [])


def test_pytorch():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float64, torch.float32, torch.bfloat16):
        out = ep.sum({"position": torch.tensor(POINTS, dtype=dtype).T.contiguous().T}, "r", forces=True)
        assert torch.equal(out.value, torch.tensor([15.0, 10.0, 15.0], dtype=torch.float64))
        assert isinstance(out.forces, torch.Tensor)
    for bits in (torch.tensor(BITS), ep.Bits(torch.tensor(BITS).int()), ep.prepare(torch.tensor(BITS))):
        assert torch.equal(ep.matrix(bits, square=True).distance, torch.tensor(HAMMING, dtype=torch.uint8))
    learned = torch.tensor(POINTS, requires_grad=True)
    with torch.no_grad():
        assert distances(learned) == [5, 10, 5]
    for tensor, words in ((learned, "detach"), (learned.to("meta"), "is on meta"), (learned.data.to_sparse(), "array")):
        with pytest.raises(ep.Error, match=words):
            ep.top(tensor, "x", k=1)


def test_jax():
    jax = pytest.importorskip("jax")
    for dtype in ("float32", "bfloat16"):
        value = ep.sum(jax.numpy.array(POINTS, dtype), "r").value
        assert isinstance(value, jax.Array)
        assert value.tolist() == [15, 10, 15]
    assert ep.matrix(jax.numpy.array(BITS), square=True).distance.tolist() == HAMMING.tolist()
    with pytest.raises(ep.Error, match="array"):
        jax.jit(lambda x: ep.sum(x, "r").value)(POINTS)


def test_a_long_table_is_bound_alike_on_any_threads():
    table = np.random.default_rng(3).random((270_001, 4))
    columns, queries = {"position": table[:, :3], "m": table[:, 3]}, {"position": table[:2, :3] + 2, "m": [1, 2]}
    expected = -(table[:, 3] / np.linalg.norm(queries["position"][:, None] - table[:, :3], axis=2)).sum(axis=1) * [1, 2]
    sums = [ep.sum(columns, "gravity", queries=queries, precision="single", threads=n).value for n in (1, 4)]
    assert sums[0].tobytes() == sums[1].tobytes()
    np.testing.assert_allclose(sums[1], expected, 1e-6)
    table[[140_000, 270_000], 1] = np.nan
    with pytest.raises(ep.Error, match="row 140000 "):
        ep.sum(columns, "gravity", queries=queries, threads=4)
