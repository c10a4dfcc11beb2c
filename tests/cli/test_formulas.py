"""The formula language, through `eval`, `sum` and `formulas`."""

import math
from pathlib import Path

import numpy as np
import pytest
from dual import Dual, RandomFormula
from numpy.testing import assert_allclose
from program import ROOT, write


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
    assert "no column h" in everypair.refuses("formulas", "gaussian", "--grad", "h")
    assert "did you mean h?" in everypair.refuses("formulas", "gaussian", "--set", "H=1")
