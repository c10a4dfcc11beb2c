"""The `sum` command: known answers, dense NumPy references, and bad input."""

import math
from dataclasses import dataclass

import h5py
import numpy as np
import pytest
from dual import Dual, RandomFormula
from numpy.testing import assert_allclose
from program import COMPILE, ROOT, content, write
from scipy.special import logsumexp

NO_COMPILER = {"EVERYPAIR_CXX": "/missing/c++", "EVERYPAIR_CACHE": "empty", **COMPILE}


def numbers(*values, name="t.txt"):
    return write(name, "".join(f"{value}\n" for value in values))


def table(name, columns):
    np.savetxt(name, np.column_stack(list(columns.values())), header=",".join(columns), delimiter=",", comments="")
    return name


def random_columns(seed, rows, names):
    generator = np.random.default_rng(seed)
    return {name: generator.uniform(*((-1, 1) if name in "xyz" else (0.2, 0.6)), rows) for name in names}


def total(everypair, *arguments, **options):
    outcome = everypair("sum", *arguments, "--total", **options)
    assert outcome.header == ["value"]
    return outcome.column("value")[0]


def test_row_sum_minus_column_sum(everypair):
    job = ("sum", numbers(3, 5, 7, 11, 13, 17, 23, 29), "--pair", "x_j*x_i^2", "--mirror", "minus")
    for skip in (
        ("--skip", write("pairs.txt", "4 0\n4 5\n6 3\n0 4\n")),
        ("--skip", write("from1.txt", "5 1\n6 5\n7 4\n"), "--one-based"),
        ("--skip-lower-index", numbers(6, 14, 18, name="indices.txt")),
    ):
        assert everypair(*job, *skip).column("value") == [-5562, -9915, -13251, -12474, -13923, -15776, 4462, 66439]


def test_a_skipped_pair_adds_exactly_nothing(everypair):
    skip = ("--skip", write("skip.txt", "0 1\n"))
    assert_allclose(
        total(everypair, numbers(0, 0.01, 1.5), "--pair", "lennard-jones", *skip), -0.6524768619725442, 1e-14
    )
    job = (numbers(0, 0, 1), "--pair", "coulomb", "--forces")
    assert total(everypair, *job, *skip) == 2
    outcome = everypair("sum", *job, *skip)
    assert outcome.header == ["i", "value", "fx"]
    assert outcome.column("fx") == [-1, -1, 2]
    message = everypair.refuses("sum", *job)
    assert "0 and 1" in message or "1 and 0" in message
    assert everypair("sum", *job, "--allow-nonfinite").column("value")[2] == 2


def test_forces_at_and_near_zero(everypair):
    outcome = everypair("sum", numbers(0, 0), "--pair", "exp(-r)", "--forces")
    assert (outcome.column("value"), outcome.column("fx")) == ([1, 1], [0, 0])
    outcome = everypair("sum", numbers(0, 0.1), "--pair", "lennard-jones", "--forces")
    assert_allclose(outcome.column("fx")[1], 4.7999976e14, 1e-14)


def test_counts_past_32_bits(everypair):
    np.save("t.npy", np.zeros(65537))
    assert total(everypair, "t.npy", "--pair", "1") == 2_147_516_416
    assert everypair("sum", "t.npy", "--pair", "1", "--mirror", "minus").column("value") == list(
        range(-65536, 65537, 2)
    )


def test_the_order_of_rows_does_not_change_the_total(everypair):
    for rows in ("0,1\n1,3\n", "1,3\n0,1\n"):
        assert_allclose(
            total(everypair, write("t.csv", "x,w\n" + rows), "--pair", "gaussian"), 1.2130613194252668, 1e-15
        )


def test_logsumexp_far_below_underflow(everypair):
    queries = ("--queries", numbers(100, name="q.txt"))
    assert everypair("sum", numbers(0), *queries, "--pair", "-r2/2", "--reduce", "logsumexp").column("value") == [-5000]


def test_tiny_tables(everypair):
    job = ("sum", numbers(0, 2), "--pair", "coulomb")
    assert everypair(*job, ranks=3).out == everypair(*job).out == "i\tvalue\n0\t0.5\n1\t0.5\n"
    assert everypair("sum", numbers(7), "--pair", "coulomb").column("value") == [0]
    assert "empty" in everypair.refuses("sum", write("t.csv", "x\n"), "--pair", "coulomb")


def test_protein_against_openmm(everypair, data):
    protein = data / "molecules" / "dhfr2489"
    for pair, name, energy in (
        (("coulomb", "--set", "k=138.93545764438198"), "coulomb", -41665.18294613789),
        (("lennard-jones",), "lj", -5282.0517407202),
    ):
        everypair("sum", f"{protein}.csv", "--pair", *pair, "--skip", f"{protein}.excl.txt", "--forces", "-o", "f.h5")
        wanted = np.loadtxt(f"{protein}.{name}_forces.csv", delimiter=",", skiprows=1)
        with h5py.File("f.h5") as result:
            assert_allclose(result.attrs["total"], energy, 1e-12)
            assert_allclose(np.column_stack([result[axis] for axis in ("fx", "fy", "fz")]), wanted, rtol=0, atol=1e-9)


def test_published_energies(everypair, data):
    for path, options, energy, digit in (
        ("nist/lj1", ("lennard-jones", "--box", 10, "--cutoff", 3), -4351.5, 0.1),
        ("nist/lj4", ("lennard-jones", "--box", "8,8,8", "--cutoff", 3), -16.790, 0.001),
        ("clusters/lj38", ("lennard-jones",), -173.928427, 1e-6),
        ("clusters/thomson12", ("coulomb",), 49.165253058, 1e-9),
    ):
        assert abs(total(everypair, data / f"{path}.csv", "--pair", *options) - energy) <= digit / 2


def test_spce_water_from_a_typed_formula(everypair, data):
    water = data / "nist" / "spce1"
    outcome = everypair(
        *("sum", f"{water}.csv", "--skip", f"{water}.excl.txt", "--box", 20, "--cutoff", 10, "--total"),
        *("--pair", f"@{ROOT}/inputs/screened.formula", "--set", "k=167100.95663229248", "--set", "alpha=0.28"),
    )
    assert abs(outcome.column("coulomb")[0] + 5.58889e5) <= 0.5
    assert abs(outcome.column("dispersion")[0] - 9.95387e4) <= 0.05


@dataclass
class Dense:
    """The whole matrix of a pair function, which maps names to Duals."""

    function: object
    rows: dict
    columns: dict | None = None  # with queries
    mirror: str = "swap"
    box: float = math.inf
    cutoff: float = math.inf
    diagonal: bool = False

    def matrix(self, varied=None):
        names = {}
        for side, columns, shape in (("i", self.rows, (-1, 1)), ("j", self.columns or self.rows, (1, -1))):
            for name, values in columns.items():
                names[f"{name}_{side}"] = Dual(values.reshape(shape), float(f"{name}_{side}" == varied))
        names["r2"] = Dual(0, 0)
        for axis in (axis for axis in "xyz" if axis in self.rows):
            d = names[f"{axis}_i"] - names[f"{axis}_j"]
            d.value = d.value - (0 if math.isinf(self.box) else self.box * np.round(d.value / self.box))
            names[f"d{axis}"] = d
            names["r2"] += d * d
        with np.errstate(all="ignore"):
            names["r"] = names["r2"].through(np.sqrt, lambda v: np.where(v > 0, 0.5 / np.sqrt(v), 0))
            f = self.function(names)
        kept = names["r"].value < self.cutoff
        if not self.columns and not self.diagonal:
            np.fill_diagonal(kept, False)
        return np.where(kept, f.value, 0), np.where(kept, f.slope, 0), kept

    def received(self):
        values, _, kept = self.matrix()
        if not self.columns and self.mirror != "swap":
            values = np.tril(values) + np.tril(values, -1).T * (1 if self.mirror == "plus" else -1)
        return np.ma.array(values, mask=~kept)

    def gradient(self, name):
        by_i, by_j = (self.matrix(f"{name}_{side}")[1] for side in "ij")
        if self.columns:
            return by_i.sum(axis=1)
        share = np.full(by_i.shape, 0.5) if self.mirror == "swap" else np.tri(len(by_i)) - np.eye(len(by_i)) / 2
        return (share * by_i).sum(axis=1) + (share * by_j).sum(axis=0)

    def check(self, outcome, tolerance, output="value"):
        for field in outcome.header[1:]:
            if field == output:
                wanted = self.received().filled(0).sum(axis=1)
            elif field.startswith(("d_", "f")):
                wanted = self.gradient(field[2:]) if field.startswith("d_") else -self.gradient(field[1:])
            else:
                continue
            assert_allclose(outcome.column(field), wanted, 0, tolerance * (1 + np.abs(wanted).max()), err_msg=field)


def raised(x, exponent):
    return x.through(lambda v: v**exponent, lambda v: exponent * v ** (exponent - 1))


def decay(x, rate):
    return x.through(lambda v: np.exp(-rate * v), lambda v: -rate * np.exp(-rate * v))


def lennard_jones(n):
    ratio = (n["sigma_i"] + n["sigma_j"]) * Dual(0.5, 0) * raised(n["r"], -1)
    return Dual(4, 0) * raised(n["epsilon_i"] * n["epsilon_j"], 0.5) * (raised(ratio, 12) - raised(ratio, 6))


BUILTINS = {
    "product": ((), lambda n: n["x_i"] * n["x_j"]),
    "gravity": (
        ("G=2", "eps=0.5"),
        lambda n: Dual(-2, 0) * n["m_i"] * n["m_j"] * raised(n["r2"] + Dual(0.25, 0), -0.5),
    ),
    "coulomb": (("k=3",), lambda n: Dual(3, 0) * n["q_i"] * n["q_j"] * raised(n["r"], -1)),
    "yukawa": (("length=2",), lambda n: n["q_i"] * n["q_j"] * decay(n["r"], 0.5) * raised(n["r"], -1)),
    "lennard-jones": ((), lennard_jones),
    "gaussian": (("h=0.5",), lambda n: n["w_j"] * decay(n["r2"], 2)),
}


@pytest.mark.parametrize("name", BUILTINS)
def test_builtins_need_no_compiler(everypair, name):
    settings, function = BUILTINS[name]
    pair = ("--pair", name, *(word for setting in settings for word in ("--set", setting)))
    for axes, options, reference, tolerance in (
        ("xyz", ("--forces",), {}, 1e-12),
        ("xy", ("--precision", "single", "--math", "fast", "--mirror", "minus"), {"mirror": "minus"}, 1e-3),
        ("x", ("--forces", "--box", 2, "--cutoff", 0.9, "--math", "fast"), {"box": 2, "cutoff": 0.9}, 1e-10),
        ("xyz", ("--forces", "--queries", "q.csv", "--precision", "single"), {}, 1e-4),
        ("xy", ("--reduce", "max", "--mirror", "plus"), {"mirror": "plus"}, 1e-12),
    ):
        rows, queries = (random_columns(n, 37 - n, ["m", *axes, "q", "w", "sigma", "epsilon"]) for n in range(2))
        table("q.csv", queries)
        outcome = everypair("sum", table("t.csv", rows), *pair, *options, env=NO_COMPILER)
        dense = Dense(function, queries, rows) if "--queries" in options else Dense(function, rows, **reference)
        assert outcome.header == ["i", "value", *(f"f{axis}" for axis in axes if "--forces" in options)]
        if "--reduce" in options:
            assert_allclose(outcome.column("value"), dense.received().max(axis=1), tolerance)
        else:
            dense.check(outcome, tolerance)


PAIR_NAMES = ["x_i", "y_j", "q_i", "q_j", "dx", "dy", "r", "r2"]


@pytest.mark.parametrize(
    ("seed", "options", "reference"),
    [
        (1, ("--box", 2, "--cutoff", 0.9), {"box": 2, "cutoff": 0.9}),
        (2, ("--mirror", "minus", "--self"), {"mirror": "minus", "diagonal": True}),
        (3, ("--queries", "q.csv"), {}),
    ],
)
def test_random_formulas_with_forces_and_gradient(everypair, seed, options, reference):
    rows, queries = (random_columns(n, 41 - n, "xyq") for n in range(2))
    table("q.csv", queries)
    formula = RandomFormula(seed, PAIR_NAMES, 8)
    outcome = everypair("sum", table("t.csv", rows), "--pair", formula.summed, "--forces", "--grad", "q,x", *options)
    assert outcome.header == ["i", "value", "fx", "fy", "d_q", "d_x"]
    sets = (queries, rows) if "--queries" in options else (rows,)
    Dense(formula.total, *sets, **reference).check(outcome, 1e-12)


@pytest.mark.parametrize(("reduce", "combine"), [("min", np.min), ("max", np.max), ("logsumexp", logsumexp)])
def test_random_outputs_under_every_reduction(everypair, reduce, combine):
    rows = random_columns(4, 29, "xyq")
    formula = RandomFormula(4, PAIR_NAMES, 5)
    outcome = everypair("sum", table("t.csv", rows), "--pair", formula.listed, "--reduce", reduce)
    for n, name in enumerate(formula.outputs):
        received = Dense(lambda names, n=n: formula.values(names)[n], rows).received()
        assert_allclose(outcome.column(name), [combine(row.compressed()) for row in received], 1e-12, 1e-12)


def test_a_position_of_64_columns(everypair):
    points = np.random.default_rng(5).normal(size=(50, 64))
    np.save("t.npy", points)
    outcome = everypair("sum", "t.npy", "--pair", "gaussian", "--set", "h=8", "--position", "all", "--forces")
    d = points[:, None] - points
    kernel = np.exp(-(d**2).sum(axis=2) / 128) - np.eye(50)
    assert outcome.header[-1] == "fx64"
    wanted = np.column_stack([kernel.sum(axis=1), (kernel[:, :, None] * d).sum(axis=1) / 64])
    assert_allclose(np.array(outcome.rows, float)[:, 1:], wanted, atol=1e-13)


def test_exp_is_factored_only_in_range_and_compile_covers_both(everypair):
    job = ("--pair", "exp((x_i - x_j)/T)", "--set")
    everypair("compile", "sum", numbers(0, 1), *job, "T=1")
    for start, scale in ((0, 1), (5000, 1), (1, 1 / 512)):
        outcome = everypair(
            "sum", numbers(start, start + scale), *job, f"T={scale}", env={"EVERYPAIR_CXX": "/missing", **COMPILE}
        )
        assert_allclose(outcome.column("value"), [1 / math.e, math.e], 1e-15)


def test_a_factored_exp_stays_in_range_beside_other_factors(everypair):
    for pair, scale, power in (
        ("1e-30*exp(a_i - a_j)", 1e-30, 1),
        ("1e-30*exp(a_j - a_i)", 1e-30, -1),
        ("exp(a_i - a_j)*exp(b_i - b_j)*exp(c_i - c_j)", 1, 3),
    ):
        for start in (0, 37):
            path = table("t.csv", {name: [start + 1, start] for name in "abc"})
            outcome = everypair("sum", path, "--pair", pair, "--precision", "single")
            assert_allclose(outcome.column("value"), scale * np.exp([power, -power]), 1e-6)


def test_gradients_are_by_what_row_i_has(everypair):
    assert everypair("sum", numbers(0, 2), "--pair", "coulomb", "--grad", "q").column("d_q") == [0.5, 0.5]
    job = ("sum", write("t.csv", "x,w\n0,1\n1,3\n"), "--pair", "gaussian")
    assert "t.txt has no column w" in everypair.refuses(*job, "--grad", "w", "--queries", "t.txt")


def test_leaving_pairs_out(everypair):
    atoms = write("t.csv", "Name,X,group\na,1,one\nb,2,one\nc,4,two\nd,8,three\n")

    def sums(*options, path=atoms):
        return everypair("sum", path, "--pair", "product", *options).column("value")

    assert sums("--skip-same", "group") == [12, 24, 44, 56]
    assert sums("--only", write("only.txt", "0 3\n3 0\n1 2\n")) == [8, 8, 8, 8]
    assert sums("--self") == [15, 30, 60, 120]
    assert sums("--cutoff", 3) == [2, 10, 8, 0]
    assert sums("--reduce", "min", "--cutoff", 3) == [2, 2, 8, math.inf]
    assert sums("--drop", numbers(1, name="drop.txt"), path=numbers(1, "nan", 4)) == [4, 0, 4]
    assert "row 2" in everypair.refuses("sum", numbers(1, 2, "nan"), "--pair", "product", "--drop", "drop.txt")

    queries = ("--queries", write("q.csv", "group,x\ntwo,1\none,2\n"))
    assert sums(*queries, "--skip-same", "group", "--id", "name") == [11, 24]
    assert sums(*queries, "--skip", write("skip.txt", "1 3\n")) == [15, 14]


def test_a_cutoff_leaves_out_its_own_distance(everypair):
    points = write("t.txt", "0 0\n0.3 0.4\n")
    assert total(everypair, points, "--pair", "coulomb", "--cutoff", 0.5) == 0
    assert_allclose(total(everypair, points, "--pair", "coulomb", "--cutoff", math.nextafter(0.5, 1)), 2, 1e-15)


def test_defaults_settings_and_the_summary(everypair):
    outcome = everypair("sum", write("t.csv", "id,X\na,0\nb,2\n"), "--pair", "gravity", "--id", "id", "--set", "G=4")
    assert outcome.rows == [["a", "-2"], ["b", "-2"]]
    assert "position = X; G = 4; m = 1 for every row (default); eps = 0 (default)" in outcome.err
    job = ("sum", write("t.csv", "x,charge\n0,1\n2,3\n"), "--pair", "coulomb")
    assert "no column q" in everypair.refuses(*job)
    assert everypair(*job, "--set", "q=2", env=NO_COMPILER).column("value") == [2, 2]
    assert everypair(*job, "--columns", "x,q").column("value") == [1.5, 1.5]
    assert everypair(*job, "--set", "q=1", "--queries", write("q.csv", "x,q\n1,5\n")).column("value") == [10]


def test_same_bytes_on_any_threads_and_ranks(everypair):
    job = ("sum", table("t.csv", random_columns(6, 2500, "xyzq")), "--pair", "yukawa", "--forces", "-o", "out.h5")
    results = []
    for threads, ranks in ((1, None), (7, None), (2, 3)):
        everypair(*job, "--threads", threads, ranks=ranks)
        results.append(content("out.h5"))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    ("arguments", "message", "ranks"),
    [
        (("coulomb*",), "expected a number", 3),
        (("lennard_jones",), "did you mean lennard-jones?", None),
        (("q_i*p_j",), "no column p", 3),
        (("q/r",), "reads it as q_i or q_j", None),
        (("q_i/r3",), "did you mean r", None),
        (("w_i",), "line 3", 3),
        (("coulomb", "--set", "q=1"), "already a column", None),
        (("coulomb", "--set", "r=1"), "comes from the position", None),
        (("coulomb", "--set", "K=1"), "did you mean k?", None),
        (("coulomb", "--skip", "far.txt"), "far.txt", 3),
        (("coulomb", "--skip-same", "molecule"), "no column molecule", None),
        (("coulomb", "--position", "x,t"), "no column t", None),
        (("coulomb", "--position", "x,X"), "twice", None),
        (("coulomb", "--grad", "m"), "no column m", None),
        (("coulomb", "--only", "same.txt", "--one-based"), "same.txt: row 2 is paired with itself", None),
        (("r", "--position", "all", "--queries", "wide.csv"), "wide.csv has the column y", None),
        (("coulomb", "--box", 4, "--cutoff", 2.5), "half the box", None),
        (("coulomb", "--box", "4,4"), "one length", None),
        (("coulomb", "--box", 0), "above 0", None),
        (("coulomb", "--cutoff", -1), "above 0", None),
        (("x_i - x_j", "--box", 4), "change nothing", None),
        (("coulomb", "--reduce", "min", "--virial"), "needs --reduce sum", None),
        (("coulomb", "--queries", "t.csv", "--self"), "do not go together", None),
        (("coulomb", "--queries", "plane.csv"), "position is x in", None),
        (("coulomb", "--one-based"), "needs --skip", None),
        (("fx = r; [fx]", "--forces"), "two columns named fx", None),
    ],
)
def test_bad_input_leaves_the_output_alone(everypair, arguments, message, ranks):
    write("t.csv", "x,q,w\n0,1,1\n1,1,nan\n")
    write("plane.csv", "x,y,q\n0,1,1\n")
    write("wide.csv", "x,q,w,y\n0,1,1,1\n")
    write("far.txt", "0 2\n")
    write("same.txt", "2 2\n")
    write("out.tsv", "earlier")
    assert message in everypair.refuses("sum", "t.csv", "-o", "out.tsv", "--pair", *arguments, ranks=ranks)
    assert content("out.tsv") == b"earlier"
