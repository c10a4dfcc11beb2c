"""Arrays on a GPU give NumPy's results, in their own kind. A CPU build takes the same way with pretended ones."""

import os
import pickle
import warnings

import everypair as ep
import numpy as np
import pretend_gpu
import pytest
from numpy.testing import assert_allclose, assert_array_equal

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
RANDOM = np.random.default_rng(5)
TABLE = RANDOM.random((700, 8))
CODES = RANDOM.integers(0, 256, (300, 24), dtype=np.uint8)
TRUTHS = RANDOM.random((300, 70)) < 0.3


class Library:
    def __init__(self, name):
        self.name = name
        self.module = pretend_gpu if name == "pretend" else pytest.importorskip(name)
        if name == "jax.numpy":
            pytest.importorskip("jax").config.update("jax_enable_x64", True)
        self.type = type(self(np.zeros(1)))

    def __call__(self, values):
        return self.module.asarray(values, **({"device": "cuda"} if self.name == "torch" else {}))

    def to_host(self, array):
        assert type(array) is self.type
        assert tuple(array.__dlpack_device__()) == (2, 0)
        ways = {"pretend": lambda: array.values, "torch": lambda: array.cpu().numpy(), "cupy": lambda: array.get()}
        return ways.get(self.name, lambda: np.asarray(array))()

    def check(self, call):
        """`call` takes the function that makes its arrays. Returns the columns."""
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            expected = call(np.asarray)
            count = len(said)
            result = call(self)
        assert [str(one.message) for one in said[count:]] == [str(one.message) for one in said[:count]]
        assert result.keys() == expected.keys()
        for name, column in dict(expected).items():
            assert_array_equal(self.to_host(result[name]), column, name, strict=True)
        assert result.ids == expected.ids
        return result

    def check_refusal(self, call, words):
        with pytest.raises(ep.Error, match=words) as on_host:
            call(np.asarray)
        with pytest.raises(ep.Error) as on_device:
            call(self)
        assert str(on_device.value) == str(on_host.value)


@pytest.fixture(params=["torch", "cupy", "jax.numpy"] if ep._core.has_gpu else ["pretend"])
def gpu(request, monkeypatch):
    monkeypatch.setattr(ep._core, "has_gpu", True)
    return Library(request.param)


def test_forces_agree_with_numpy(gpu):
    x, m = TABLE[:, :3], TABLE[:, 3]
    out = gpu.check(lambda put: ep.sum({"position": put(x), "m": put(m)}, "gravity", set={"eps": 0.1}, forces=True))
    apart = x[:, None] - x
    inverse = (1 - np.eye(len(x))) / np.sqrt((apart**2).sum(axis=2) + 0.01)
    assert_allclose(gpu.to_host(out.value), -m * (inverse @ m), 1e-12)
    assert_allclose(gpu.to_host(out.forces), -np.einsum("i,j,ij,ijk->ik", m, m, inverse**3, apart), 1e-9, 1e-10)
    assert out.total == pytest.approx(-m @ inverse @ m / 2, 1e-12)
    assert_array_equal(out.to_pandas()["fy"], gpu.to_host(out.fy))
    assert_array_equal(gpu.to_host(pickle.loads(pickle.dumps(out)).fx), gpu.to_host(out.fx))


def test_sums_take_any_strides_and_lists(gpu):
    wide = RANDOM.random((300, 200)).astype(np.float32)
    pairs = np.array([[1, 2], [5, 3]])
    gpu.check(lambda put: ep.sum(put(TABLE)[::2, 1:7:2], "gaussian", skip=put(pairs), drop=put(TABLE[::2, 0] < 0.1)))
    gpu.check(lambda put: ep.sum(put(wide)[::3, ::70], "gaussian", queries=put(wide)[:9, :3], precision="single"))
    gpu.check(lambda put: ep.sum({"x": put(TABLE)[:, 0], "m": TABLE[:, 1]}, "gravity", only=put(pairs)))
    gpu.check(lambda put: ep.sum({"x": put(TABLE)[:, 0], "g": put(np.arange(700) // 9)}, "x_j", skip_same="g"))
    if gpu.name != "torch":
        gpu.check(lambda put: ep.sum(put(TABLE)[::-1, 2::-1], "gaussian"))
        gpu.check(lambda put: ep.eval(put(TABLE)[::-1, 2::-1], "x - 2*y"))
    on_host = ep.sum(TABLE[:, :3], "gaussian", skip=gpu(pairs)).value
    assert_array_equal(on_host, ep.sum(TABLE[:, :3], "gaussian", skip=pairs).value, strict=True)


MANY = RANDOM.uniform(0, 20, (4200, 3))  # enough to stay on the device
MANY_SUMS = {
    "forces": ("gravity", {"set": {"eps": 0.1}, "forces": True}),
    "terms of the device": ("sqrt(m_i*m_j)*(m_i/3 - 1/m_j)/r", {"grad": "m"}),
    "terms of the host": ("exp(m_i - m_j)*log(m_j)*exp(-r2)*dx", {"drop": [3]}),
    "a cutoff": (
        "lennard-jones",
        {"set": {"sigma": 0.3, "epsilon": 1}, "box": 20, "cutoff": 2, "forces": True, "drop": [5]},
    ),
    "a skewed cell": ("m_j*r", {"box": [[20, 0, 0], [3, 20, 0], [1, 2, 20]], "cutoff": 2}),
    "pair values": ("h*r", {"set": {"h": 1}, "cutoff": 1, "pair_values": {"i": [0], "j": [9], "h": [2.0]}}),
    "later sweeps": ("m_j - r2", {"reduce": "logsumexp", "grad": "m"}),
}


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("name", MANY_SUMS)
def test_long_tables_are_summed_where_they_lie(gpu, name, precision):
    formula, options = MANY_SUMS[name]
    x = MANY.astype("f4" if precision == "single" else "f8")
    columns = {"position": x, "m": x[:, 0] / 9 + 1}
    gpu.check(lambda put: ep.sum({k: put(v) for k, v in columns.items()}, formula, precision=precision, **options))


@pytest.mark.parametrize("axes", [2, 40])
def test_weights_and_queries_stay_on_the_device(gpu, axes):
    x, v = RANDOM.random((900, axes), "f4"), RANDOM.integers(-9, 9, (900, 11))
    out = gpu.check(lambda put: ep.sum(put(x), "exp(-r2/2)", queries=put(x)[:70], times=put(v), precision="single"))
    kernel = np.exp(-((x[:70, None].astype("f8") - x) ** 2).sum(2) / 2)
    assert (np.abs(gpu.to_host(out.value) - kernel @ v) < 2e-6 * kernel @ np.abs(v)).all()
    gpu.check(lambda put: ep.sum(x, "exp(-r2/2)", times=put(v), self=True))


def test_doubts_of_long_tables_are_those_of_the_host(gpu):
    def with_value(value, kind="f8"):
        x = MANY.astype(kind)
        x[7, 1] = value
        return x

    gpu.check_refusal(lambda put: ep.sum(put(with_value(np.nan)), "r"), "row 7 .* has NaN")
    gpu.check_refusal(lambda put: ep.sum(MANY, "r", times=put(with_value(np.inf))), "row 7 .* must be finite")
    gpu.check_refusal(lambda put: ep.sum(put(MANY[[*range(4000), 3]]), "coulomb"), "rows 3 and 4000 is not finite")
    gpu.check(lambda put: ep.sum(put(with_value(np.nan)), "r", drop=[7], cutoff=1))
    with pytest.warns(match="lose their digits"):
        ep.sum(gpu(MANY + 1e7), "1/(1 + r2)", precision="single")
    with pytest.warns(match="rounded"):
        ep.sum(gpu(with_value(2**53 + 1, "i8")), "y_j")


def test_an_overflow_of_the_regrouped_formula_is_cured(gpu):
    x = (MANY * 1e10).astype("f4")
    q = np.full(len(x), 1e25, "f4")
    out = gpu.check(lambda put: ep.sum({"position": put(x), "q": put(q)}, "(q_i/r)*(q_j/r)", precision="single"))
    assert_allclose(gpu.to_host(out.value)[0], (1e50 / ((x[1:].astype("f8") - x[0]) ** 2).sum(1)).sum(), 1e-5)


def test_eval_agrees_with_numpy(gpu):
    out = gpu.check(lambda put: ep.eval(put(TABLE)[:, :3], "sin(x)*y + z", grad="all"))
    x, y, z = TABLE[:, :3].T
    assert_allclose(gpu.to_host(out.value), np.sin(x) * y + z, 1e-14)
    assert_allclose(gpu.to_host(out.d_x), np.cos(x) * y, 1e-14)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_eval_and_top_take_every_type(gpu, precision):
    types = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
    columns = {f"c{k}": (200 * TABLE[:, 0] - 100 * (name[0] != "u")).astype(name) for k, name in enumerate(types)}
    columns["c6"][:5] = [6e-8, -np.inf, np.nan, 65504, -0.0]
    copies = "".join(f"v{name} = {name}; " for name in columns) + f"[v{', v'.join(columns)}]"

    def table(put):
        return {name: put(column) for name, column in columns.items()}

    out = gpu.check(lambda put: ep.eval(table(put), copies, precision=precision))
    assert_array_equal(gpu.to_host(out.vc6), columns["c6"])
    best = gpu.check(lambda put: ep.top(table(put), "c6", 7, precision=precision))
    assert_array_equal(gpu.to_host(best.i), np.argsort(-columns["c6"], kind="stable")[:7])


def test_what_only_the_readers_can_tell(gpu):
    x, keys = TABLE[:, 0], np.arange(700) + 2**24 + 1
    gpu.check(lambda put: ep.top({"key": put(keys)}, "key", 3, precision="single"))
    gpu.check(lambda put: ep.top({"key": put(keys), "x": put(x)}, "x", 3, id="key"))
    gpu.check(lambda put: ep.top({"x": put(x), "y": TABLE[:, 1]}, "y", 3))
    gpu.check(lambda put: ep.top({"x": put(x), "y": TABLE[:, 1]}, "x", 3, threshold=2))
    gpu.check(lambda put: ep.eval(put(TABLE)[:, :3], "x - 2*y", checkpoint="saved"))
    tiny = np.array([[1e-25, 1e-15], [1e-25, 1e-15]], np.float32)
    out = gpu.check(lambda put: ep.eval(put(tiny), "(x/y)*(x/y)", math="fast", precision="single"))
    assert_allclose(gpu.to_host(out.value), 1e-20, 1e-5)
    gpu.check_refusal(lambda put: ep.top(put(x * 1e300), "x", 1, precision="single"), "too large for single")
    gpu.check_refusal(lambda put: ep.sum(put(np.where(x < 0.01, np.nan, x)), "gaussian"), "has NaN")
    gpu.check_refusal(lambda put: ep.sum(put(np.zeros((2, 3))), "gravity"), "rows 0 and 1 is not finite")
    gpu.check_refusal(lambda put: ep.eval(put(np.zeros((0, 3))), "x"), "empty")
    gpu.check_refusal(lambda put: ep.sum(put(np.zeros((2, 2, 2))), "r"), "shape")
    with pytest.raises(ep.Error, match="real numbers"):
        ep.sum(gpu(np.zeros((2, 2), np.complex64)), "r")


def test_neighbours_agree_with_numpy(gpu):
    near = gpu.check(lambda put: ep.knn(ep.Bits.packed(put(CODES)), k=5))
    distances = np.unpackbits(CODES[:, None] ^ CODES, axis=2).sum(axis=2) + 999 * np.eye(300)
    assert_array_equal(gpu.to_host(near.j), np.argsort(distances, kind="stable")[:, :5])
    assert near.to_scipy().sum() == np.sort(distances)[:, :5].sum()


def test_every_search(gpu):
    gpu.check(lambda put: ep.within(put(TRUTHS), max_distance=20, groups=put(np.arange(300) // 7)))
    gpu.check(lambda put: ep.within(put(TRUTHS), max_distance=0))
    gpu.check(lambda put: ep.within(put(TRUTHS)[::2, 3:], min_similarity=0.3, metric="tanimoto", count=True))
    gpu.check(lambda put: ep.closest(put(TRUTHS), 9, skip=ep.closest(put(TRUTHS), 3)))
    gpu.check(lambda put: ep.histogram(put(CODES), metric="hamming"))
    gpu.check(lambda put: ep.matrix(put(CODES)[:, ::2], format="packed", queries=put(CODES)[:3, :12]))
    gpu.check(lambda put: ep.clusters(put(TRUTHS), max_distance=19, method="butina"))


def test_bits_have_one_order_wherever_they_were_packed(gpu):
    padded = np.packbits(TRUTHS, axis=1)
    hashes = CODES[:, :8].copy().view(np.int64).ravel()
    for host, make in (
        (TRUTHS, lambda put: ep.Bits(put(TRUTHS.astype(np.float32)))),
        (TRUTHS, lambda put: ep.Bits(put(2 * TRUTHS.astype(np.int8) - 1))),
        (TRUTHS, lambda put: ep.Bits.packed(put(padded), width=70)),
        (TRUTHS, lambda put: ep.prepare(put(TRUTHS), metric="hamming")),
        (np.unpackbits(CODES, axis=1) > 0, lambda put: ep.Bits.packed(put(CODES.view(np.int32)))),
        (np.unpackbits(CODES[:, :8], axis=1) > 0, lambda put: ep.Bits.packed(put(hashes))),
    ):
        held = make(gpu)
        expected = (host[:4, None] != host).sum(axis=2)
        assert_array_equal(gpu.to_host(ep.matrix(held, queries=host[:4]).distance), expected)
        assert_array_equal(gpu.to_host(ep.matrix(held, queries=gpu(host[:4])).distance), expected)
        assert_array_equal(gpu.to_host(ep.matrix(held, queries=gpu(host[0])).distance), expected[:1])
        assert_array_equal(gpu.to_host(ep.matrix(host[:4], queries=held).distance), expected.T)
        if not held.metric:
            assert_array_equal(ep.matrix(pickle.loads(pickle.dumps(held)), queries=host[:4]).distance, expected)
    gpu.check(lambda put: ep.knn(CODES, 2, format="packed", queries=put(CODES[:3])))
    gpu.check(lambda put: ep.knn(TRUTHS, 2, queries=ep.Bits(put(TRUTHS[7]))))
    gpu.check_refusal(lambda put: ep.Bits(put(CODES)), "neither 0 nor 1")
    gpu.check_refusal(lambda put: ep.Bits.packed(put(CODES), width=100), "past the width")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_points(gpu, dtype):
    points, queries, groups = TABLE.astype(dtype), RANDOM.random((20, 8)), np.arange(700) // 9
    gpu.check(lambda put: ep.knn(put(points), 3, metric="cosine"))
    gpu.check(lambda put: ep.within(put(points), max_distance=0.5, groups=put(groups)))
    gpu.check(lambda put: ep.knn(put(points)[::2, 1:], 2, queries=put(queries)[:, 1:]))
    gpu.check(lambda put: ep.closest(put(points), 5, distance="r - x8_j", position="x1,x2"))
    for given in (queries, queries[0]):
        gpu.check(lambda put, given=given: ep.knn(ep.prepare(put(points), metric="dot"), 3, queries=put(given)))
    points[5, 2] = np.nan
    gpu.check_refusal(lambda put: ep.knn(put(points), 1), "row 5")
