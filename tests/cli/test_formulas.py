"""The formula language, through `eval`, `sum` and `formulas`."""

import math
from pathlib import Path

import numpy as np
import pytest
from dual import Dual, RandomFormula
from numpy.testing import assert_allclose
from program import ROOT, write
from scipy import special


def test_gradient_of_five_inputs(everypair):
    formula = "sin(x1) + x1*cos(x2) + x3*exp(-x3) + x4 + x5"
    outcome = everypair("eval", write("t.txt", "2 0.5 1.5 4 5\n"), "--formula", formula, "--grad", "all")
    assert outcome.header == ["i", "value", "d_x1", "d_x2", "d_x3", "d_x4", "d_x5"]
    assert_allclose(np.array(outcome.rows[0][2:], float), [0.461435725, -0.958851077, -0.111565080, 1, 1], atol=1e-9)


def test_precedence_and_the_ends_of_exp(everypair):
    table = write("t.csv", "x,y\n3,709.7\n3,710\n3,-745\n3,-746\n3,nan\n")
    formula = "a = -x^2; b = 2^3^2; c = 3.0**-2*3; d = 1/2; e = exp(y); f = x - 3; g = max(0, y); [a, b, c, d, e, f, g]"
    outcome = everypair("eval", table, "--formula", formula)
    assert outcome.rows[0][1:5] == ["-9", "512", str(1 / 3), "0.5"]
    assert_allclose(outcome.column("e"), [math.exp(709.7), math.inf, 5e-324, 0, math.nan], rtol=1e-15)
    assert outcome.column("f", str)[0] == "0"
    assert math.isnan(outcome.column("g")[4])


def test_gradients_at_awkward_points(everypair):
    table = write("t.csv", "a,b,c,d,e,f,unused\n-3,0,0,1,0,0,5\n")
    formula = "a^2 + b^0 + abs(c) + where(d >= 0, d, sqrt(-d)) + sinc(e) + f^p"
    outcome = everypair("eval", table, "--formula", formula, "--set", "p=2", "--grad", "a,b,c,d,e,f,p,unused")
    assert [float(cell) for cell in outcome.rows[0][1:]] == [12, -6, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("options", "tolerance"), [((), 1e-12), (("--precision", "single", "--math", "fast"), 3e-4)], ids=["double", "fast"]
)
def test_random_formulas_in_value_and_gradient(everypair, options, tolerance):
    names = ["x", "y", "z"]
    points = np.random.default_rng(1).uniform(-1.5, 1.5, (67, 3)).astype(np.float32).astype(float)
    np.save("t.npy", points)
    formula = RandomFormula(len(options), [*names, "p"])

    def at(varied):
        columns = {name: Dual(points[:, n], float(name == varied)) for n, name in enumerate(names)}
        return {**columns, "p": Dual(np.float64(0.75), 0)}

    common = ("eval", "t.npy", "--set", "p=0.75", *options, "--formula")
    listed = everypair(*common, "@" + write("f.txt", formula.listed))
    for name, wanted in zip(formula.outputs, formula.values(at(None)), strict=True):
        assert_allclose(listed.column(name), wanted.value, rtol=tolerance, atol=tolerance, err_msg=formula.listed)
    summed = everypair(*common, formula.summed, "--grad", "all")
    for name in names:
        assert_allclose(summed.column(f"d_{name}"), formula.total(at(name)).slope, rtol=tolerance, atol=10 * tolerance)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--formula", "mass*hieght"), "did you mean height?\n  mass*hieght\n       ^\n"),
        (("--formula", "@missing.txt"), "missing.txt: cannot read the formula"),
        (("--formula", "@/dev/zero"), "65536 bytes"),
        (("--formula", "(" * 5000), "nest 200 deep"),
        (("--formula", "mass", "--set", "g=1"), "g is unused"),
        (("--formula", "mass", "--set", "mass=1"), "mass is already a column"),
        (("--formula", "mass*g", "--set", "g"), "NAME=NUMBER"),
        (("--formula", "mass*g", "--set", "g=1", "--set", "g=2"), "twice"),
        (("--formula", "mass", "--grad", "mas"), "did you mean mass?"),
        (("--formula", "mass", "--grad", "mass,mass"), "two columns named d_mass"),
        (("--formula", "a = mass; b = 2; [a, b]", "--grad", "mass"), "single output"),
        (("--formula", 'mass); system("touch owned"); ('), "no meaning"),
        (("--formula", "`touch owned`"), "no meaning"),
    ],
)
def test_mistakes_are_refused(everypair, arguments, message):
    assert message in everypair.refuses("eval", write("t.csv", "mass,height\n1,2\n"), *arguments)


def test_names_and_headers_stay_text(everypair):
    table = write("t.csv", 'float,$(touch owned),"*/ #include <owned>",σ\n1,2,3,4\n')
    outcome = everypair(
        "eval", table, "--formula", "return = float + σ # */ \\\n; [return]", "--grad", "$(touch owned)"
    )
    assert outcome.header == ["i", "return", "d_$(touch owned)"]
    assert outcome.rows == [["0", "5", "0"]]
    assert not list(Path().glob("owned*"))


def test_a_column_named_pi_draws_a_warning(everypair):
    outcome = everypair("eval", write("t.csv", "pi\n2\n"), "--formula", "pi*PI")
    assert outcome.column("value") == [2 * math.pi]
    assert "not the column pi" in outcome.err


def test_the_list_has_every_builtin_and_function(everypair):
    listed = everypair("formulas").out
    manual = (ROOT / "docs" / "formulas.md").read_text()
    for name in ("product", "gravity", "coulomb", "yukawa", "lennard-jones", "gaussian"):
        formula = next(line.split(None, 1)[1] for line in listed.splitlines() if line.startswith(f"  {name} "))
        assert f"| `{name}` | `{formula}` |" in manual
    assert "erfc(x)" in listed
    assert "where(c, a, b)" in listed


def test_shows_what_a_formula_compiles_to(everypair):
    terms, functor = everypair("formulas", "log(m_i)*w_j/r", "--forces").out.split("struct Functor")
    assert "= log(m_i)" in terms
    assert "log" not in functor
    assert functor.count("rsqrt") == 1
    assert "math::cos(in[0])" in everypair("formulas", "sin(t)", "--grad", "t").out
    assert "needs FORMULA" in everypair.refuses("formulas", "--forces")
    assert (
        everypair("formulas", "gaussian", "--grad", "all").out
        == everypair("formulas", "gaussian", "--grad", "x,y,z,w").out
    )
    assert "kChannels = 2" in everypair("formulas", "gaussian", "--grad", "h").out
    assert "no column k" in everypair.refuses("formulas", "gaussian", "--grad", "k")
    assert "did you mean h?" in everypair.refuses("formulas", "gaussian", "--set", "H=1")


def each_on_its_own_column(everypair, calls, *options):
    """Values and derivatives of several calls, from two kernels. `calls` maps a call to its arguments' values."""
    columns = {name: values for arguments in calls.values() for name, values in arguments.items()}
    np.savetxt("t.csv", np.column_stack(list(columns.values())), header=",".join(columns), delimiter=",", comments="")
    outputs = [f"f{n}" for n in range(len(calls))]
    definitions = "".join(f"{name} = {call}; " for name, call in zip(outputs, calls, strict=True))
    values = everypair("eval", "t.csv", *options, "--formula", f"{definitions}[{', '.join(outputs)}]")
    slopes = everypair("eval", "t.csv", *options, "--formula", " + ".join(calls), "--grad", "all")
    return [values.column(name) for name in outputs], {name: slopes.column(f"d_{name}") for name in columns}


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 4e-15), ("single", 2e-6)])
def test_functions_and_their_derivatives_against_scipy(everypair, precision, tolerance):
    generator = np.random.default_rng(3)

    def sample(low, high, *chosen):
        sizes = 10 ** generator.uniform(low, high, 200 - len(chosen))
        signed = np.append(sizes * generator.choice([-1, 1], len(sizes)), chosen)
        return signed.astype(np.float32).astype(float)

    a, b, c, d, e, f = (sample(-15, 15) for _ in range(6))
    b, c = np.abs(b), np.abs(c)
    s, t = sample(-9, 1.9, 89), sample(-9, 1.9, -89)
    u = sample(-4, 3, 1, 2, 1.4616321, -0.5, 1e20)
    k, m, n, o = (sample(-2, 2, 0, 0.5, 1.5, 2.5, -0.5, -2.5, 3) for _ in range(4))
    g, h = sample(-3, 3, 6, -6, 1, -1), sample(-1, 1, 3, 3, -3, 3)
    zero = np.zeros(200)
    functions = {
        "atan(a)": ({"a": a}, np.arctan(a), [1 / (1 + a * a)]),
        "log2(b)": ({"b": b}, np.log2(b), [1 / (b * np.log(2))]),
        "log10(c)": ({"c": c}, np.log10(c), [1 / (c * np.log(10))]),
        "cbrt(d)": ({"d": d}, np.cbrt(d), [np.cbrt(d) / (3 * d)]),
        "hypot(e, f)": ({"e": e, "f": f}, np.hypot(e, f), [e / np.hypot(e, f), f / np.hypot(e, f)]),
        "mod(g, h)": ({"g": g, "h": h}, np.mod(g, h), [zero + 1, -np.floor_divide(g, h)]),
        "sinh(s)": ({"s": s}, np.sinh(s), [np.cosh(s)]),
        "cosh(t)": ({"t": t}, np.cosh(t), [np.sinh(t)]),
        "lgamma(u)": ({"u": u}, special.gammaln(u), [special.digamma(u)]),
        "sign(k)": ({"k": k}, np.sign(k), [zero]),
        "step(m)": ({"m": m}, np.heaviside(m, 1), [zero]),
        "round(n)": ({"n": n}, np.rint(n), [zero]),
        "ceil(o)": ({"o": o}, np.ceil(o), [zero]),
    }
    calls = {call: arguments for call, (arguments, _, _) in functions.items()}
    values, slopes = each_on_its_own_column(everypair, calls, "--precision", precision)
    for got, (call, (arguments, value, derivatives)) in zip(values, functions.items(), strict=True):
        near_zeros = 4 * tolerance if call == "lgamma(u)" else 0
        assert_allclose(got, value, tolerance, near_zeros, err_msg=call)
        for name, derivative in zip(arguments, derivatives, strict=True):
            assert_allclose(slopes[name], derivative, tolerance, near_zeros, err_msg=f"{call} by {name}")


def test_functions_of_a_pair_and_names_that_users_have_taken(everypair):
    formula = "round = 10; a = log10(r); b = atan(r); c = sign(dx)*sign_j; d = step*step(dx) + round; [a, b, c, d]"
    outcome = everypair("sum", write("t.csv", "x,sign\n0,2\n100,3\n"), "--pair", formula, "--set", "step=5")
    wanted = [[2, math.atan(100), -3, 10], [2, math.atan(100), 2, 15]]
    assert_allclose(np.array(outcome.rows, float)[:, 1:], wanted, 1e-15)
    assert "did you mean where?" in everypair.refuses("sum", "t.csv", "--pair", "select(r, 1, 0)")


def test_a_parameter_of_a_builtin_wins_over_a_column(everypair):
    table = write("t.csv", "x,h,w\n0,0.5,1\n3,2,1\n")
    outcome = everypair("sum", table, "--pair", "gaussian", "--set", "h=3")
    assert_allclose(outcome.column("value"), [0.6065306597126334] * 2, 4e-16)
    assert "already a column" in everypair.refuses("sum", table, "--pair", "exp(-r/h)", "--set", "h=3")


def test_a_formula_file_may_have_any_line_ends(everypair):
    for end in (b"\n", b"\r", b"\r\n"):
        Path("f.txt").write_bytes(end.join([b"a*x # scaled", b"*1", b"*b", b""]))
        job = ("eval", write("t.txt", "2\n"), "--formula", "@f.txt", "--set", "a=3", "--set", "b=5")
        assert everypair(*job).column("value") == [30]
