"""An interpreted formula gives the bytes of the compiled one, and the size of the job chooses between them."""

import itertools
import random
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from long_jobs import AT_ONCE
from program import COMPILE, content, is_cuda, write

pytestmark = pytest.mark.skipif(is_cuda(), reason="only a CPU interprets")

INTERPRET = {"EVERYPAIR_FORMULAS": "interpret"}
UNARY = """exp expm1 log log1p log2 log10 sqrt rsqrt cbrt sin cos tan asin acos atan sinh cosh tanh sinc erf erfc lgamma
    abs floor ceil round sign step""".split()  # noqa: SIM905
BINARY_FUNCTIONS = ["hypot", "pow", "atan2", "min", "max", "mod"]
ARITHMETIC = ["+", "-", "*", "/"]
OPERATIONS = [
    *(f"{name}({{}})" for name in UNARY),
    *(f"{name}({{}}, {{}})" for name in BINARY_FUNCTIONS),
    *(f"({{}} {symbol} {{}})" for symbol in [*ARITHMETIC, "^", "<", "<=", ">", ">=", "==", "!=", "and", "or"]),
    *("where({}, {}, {})", "(not {})", "(-{})", "({}^3)", "({}^-2)", "({}^1.5)", "min(0, {})", "max({}, 0)"),
    *("exp(-abs({}))", "({}*{} - {})", "(-{} - {})", "(1/{})"),
]
MODES = [("double", "accurate"), ("single", "fast"), ("single", "accurate"), ("double", "fast")]


def random_formula(rng, names, depth, operation=None):
    if depth == 0:
        return rng.choice(names) if rng.random() < 0.85 else rng.choice(["0", "0.5", "2", "3.7", "1e-3"])
    operation = operation or rng.choice([rng.choice(OPERATIONS), f"({{}} {rng.choice(ARITHMETIC)} {{}})", "(-{})"])
    return operation.format(*(random_formula(rng, names, rng.randrange(depth)) for _ in range(3)))


def outputs(formulas):
    return (
        "".join(f"f{k} = {f}; " for k, f in enumerate(formulas))
        + f"[{', '.join(f'f{k}' for k in range(len(formulas)))}]"
    )


def wide_numbers(rng, count, decades):
    """Mostly near 1, and some of every size."""
    sizes = 10.0 ** (rng.uniform(-1, 1, count) * rng.choice([1, 1, 1, 3, decades], count))
    return sizes * rng.choice([-1, 1, 1], count)


def points(name, count, seed, decades=6):
    rng = np.random.default_rng(seed)
    columns = {axis: rng.uniform(0, 4, count) for axis in "xyz"}
    columns |= {"q": wide_numbers(rng, count, decades), "g": rng.integers(0, count // 3, count)}
    columns |= {name: rng.uniform(0.1, 0.3, count) for name in ("m", "w", "sigma", "epsilon")}
    np.savez(name, **columns)
    return name


def both_ways(everypair, *job):
    """The compiled result, once the interpreted one has proved the same; in `eval`, a NaN may be any NaN."""
    results = []
    for env in (COMPILE, INTERPRET):
        everypair(*job, "-o", "out.h5", "--threads", 2, env=env)
        with h5py.File("out.h5") as file:
            results.append({name: file[name][()] for name in file if name != "provenance"})
    compiled, interpreted = results
    assert list(compiled) == list(interpreted)
    for name, values in compiled.items():
        pair = [values, interpreted[name]]
        if job[0] == "eval":
            pair = [np.where(np.isnan(x), np.nan, x) for x in pair]
        assert pair[0].tobytes() == pair[1].tobytes(), f"{name} of {job}"
    return compiled


def telling_share(result):
    return np.mean([np.isfinite(values) & (values != 0) for values in result.values()])


def test_the_operations_are_those_of_the_language(everypair):
    listed = everypair("formulas").out
    assert {*UNARY, *BINARY_FUNCTIONS, "where"} == set(re.findall(r"(\w+)\(", listed.split("Functions:")[1]))


@pytest.mark.parametrize(("precision", "math"), MODES)
def test_every_operation_of_one_row(everypair, precision, math):
    rng = random.Random(precision + math)
    numbers = np.random.default_rng(1)
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 0.5, 2.5, 1e-310, 1e-42, 89, 710, -100, -740]
    # Fast math would run as typed on the widest.
    decades = 2 if math == "fast" else 37 if precision == "single" else 300
    columns = {name: wide_numbers(numbers, 3001, decades) for name in "abc"}
    if math == "accurate":
        columns["a"][:225], columns["b"][:225] = np.repeat(special, 15), np.tile(special, 15)
    np.savez("t.npz", **columns)
    formulas = [operation.format(*"abc") for operation in OPERATIONS] + ["a", "-b", "2", "p", "a*b", "a*b"]
    # The interpreter joins two operations only where nothing else needs the first, so each form has its own.
    joined = ["{} + c", "{} - c", "c - {}", "{}*c", "{}^2", "{}^2 + c"]
    formulas += [form.format(f"(a {symbol} (b + {k}))") for k, form in enumerate(joined) for symbol in "+-*"]
    formulas += [random_formula(rng, [*"abcp"], 3, operation) for operation in OPERATIONS]
    options = ("--set", "p=1.5", "--precision", precision, "--math", math)
    assert telling_share(both_ways(everypair, "eval", "t.npz", "--formula", outputs(formulas), *options)) > 0.5


def test_gradients_grids_and_top(everypair):
    rng = random.Random(2)
    formula = " + ".join(f"c{k}*{rng.choice(OPERATIONS).format(*rng.choices('xy', k=3))}" for k in range(12))
    settings = [f"--set=c{k}={k - 5.5}" for k in range(12)]
    grid = ("--grid", "x=0.01:0.99:0.013", "--grid", "y=0.02:1:0.007", *settings)
    assert telling_share(both_ways(everypair, "eval", *grid, "--formula", formula, "--grad", "x,y,c3")) > 0.9
    assert len(both_ways(everypair, "top", *grid, "--score", formula, "-k", 300)["score"]) == 300


@pytest.mark.parametrize(
    ("precision", "math", "options"),
    [
        ("double", "accurate", "--skip-same g --self"),
        ("single", "fast", "--cutoff 1.2 --box 4"),
        ("single", "accurate", "--reduce logsumexp --mirror minus"),
        ("double", "fast", "--reduce min --queries queries.npz --cutoff 2"),
    ],
)
def test_every_operation_of_pairs(everypair, precision, math, options):
    rng = random.Random(options)
    names = ["q_i", "q_j", "m_i", "w_j", "r", "r2", "dx", "dy"]
    terms = [operation.format(*rng.sample(["q_i*dx", "m_j*r", "dy"], 3)) for operation in OPERATIONS]
    terms += [random_formula(rng, names, 3) for _ in range(12)]
    # One term that is not finite would hide all the others of its row.
    guarded = [f"where(abs({term}) < 1e9, {term}, 0.5)" for term in terms]
    formulas = [" + ".join(f"atan({term})" for term in guarded[k::4]) for k in range(4)] + ["-q_j*dx"]
    points("queries.npz", 77, 4)
    job = ("sum", points("t.npz", 301, 3, 2), "--pair", outputs(formulas), "--precision", precision, "--math", math)
    assert telling_share(both_ways(everypair, *job, "--allow-nonfinite", *options.split())) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_random_forces_and_gradients(everypair, seed):
    rng = random.Random(seed)

    def product():
        factors = ["q_i", "q_j", "m_j", "r", "r2", "dx", "exp(-r2/m_i)", "exp(m_j*dy)", "(r < 2)", "(w_i - r)", "-2"]
        return "*".join(rng.sample(factors, 3)) + rng.choice(["", "/r", "/(w_j + r2)"])

    formula = f"{product()} - {product()} + where(r > 1, {product()}, -{product()})"
    precision, math = MODES[seed]
    job = ("sum", points("t.npz", 700, seed), "--pair", formula, "--forces", "--precision", precision, "--math", math)
    job += ("--grad", "m") if "m_" in formula else ()
    assert telling_share(both_ways(everypair, *job, *(("--cutoff", 1.5) if seed % 2 else ()))) > 0.9


@pytest.mark.parametrize("reduce", ["sum", "min", "logsumexp"])
def test_pairs_that_are_not_finite(everypair, reduce):
    formula = outputs(["-sqrt(3.2 - r)*q_j", "m_i - log(3.5 - r)", "exp(30*r2)*dx", "-exp(40*r2)"])
    job = ("sum", points("t.npz", 40, 1), "--pair", formula, "--reduce", reduce, "--allow-nonfinite")
    assert 0.1 < telling_share(both_ways(everypair, *job)) < 0.9


@pytest.mark.parametrize("name", ["gravity", "gaussian"])
def test_every_order_of_additions(everypair, name):
    """Their plain sums are compiled with the program, so those try every mode."""
    rng = random.Random(name)
    write("skip.txt", "".join(f"{rng.randrange(100)} {rng.randrange(100, 130)}\n" for _ in range(200)))
    write("drop.txt", "3\n64\n")
    points("queries.npz", 333, 6)
    shapes = [
        "--skip skip.txt --drop drop.txt" + " --forces" * (name == "gravity"),
        "--queries queries.npz",
        "--only skip.txt",
    ]
    general = [
        "--forces --cutoff 0.9 --box 4 --skip-same g",
        "--cutoff 3",
        "--only skip.txt --forces --cutoff 3",
        "--only skip.txt --reduce min",
        "--reduce max --mirror minus",
        "--reduce logsumexp --cutoff 1",
    ]
    one_mode = ("single" if name == "gaussian" else "double", "accurate")
    for shape, (precision, math) in [*itertools.product(shapes, MODES), *itertools.product(general, [one_mode])]:
        table = points("t.npz", rng.choice([131, 515, 1283]), 5)
        job = ("sum", table, "--pair", name, "--precision", precision, "--math", math, *shape.split())
        assert telling_share(both_ways(everypair, *job, "--allow-nonfinite")) > 0.02


@pytest.mark.parametrize(("precision", "weight"), [("single", 1e25), ("double", 1e200)])
def test_large_tiles_and_a_scaled_exp_that_overflows(everypair, precision, weight):
    columns = dict(np.load(points("t.npz", 6000, 7)))
    columns["w"][4000] = weight
    np.savez("t.npz", **columns)
    job = ("sum", "t.npz", "--pair", "gaussian", "--set", "h=0.1", "--forces", "--precision", precision)
    assert telling_share(both_ways(everypair, *job)) > 0.9


@pytest.fixture
def empty_cache(everypair):
    return {"EVERYPAIR_CACHE": str(Path.cwd() / "cache")}


SHORT = ("top", "--grid", "x=0:100", "--score", "x*(7 - x)", "-k", 1, "--threads", 1)
LONG = (*SHORT[:2], "x=0:1e10", *SHORT[3:], "--dry-run")


def test_only_a_long_job_is_compiled(everypair, empty_cache):
    assert everypair(*SHORT, env=empty_cache).column("score") == [12]
    assert not Path("cache").exists()
    assert "compiled the formula" in everypair(*LONG, env=empty_cache).err
    assert "interpreted" not in everypair(*LONG, env=empty_cache | {"EVERYPAIR_CXX": "/missing/c++"}).err
    # Even a short job then loads it.
    traced = everypair(*SHORT, env=empty_cache | {"LD_DEBUG": "files"})
    assert str(next(Path("cache").iterdir())) in traced.err
    assert "compile or interpret" in everypair.refuses(*SHORT, env={"EVERYPAIR_FORMULAS": "yes"})


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"EVERYPAIR_CXX": "/missing/c++"}, "want of a compiler"),
        ({"EVERYPAIR_CXX": "missing-c++"}, "want of a compiler"),
        ({"EVERYPAIR_CXX": "false"}, "could not compile"),
        ({"EVERYPAIR_CACHE": "/dev/null/cache"}, "cannot make the cache"),
        ({"EVERYPAIR_CACHE": "", "XDG_CACHE_HOME": "", "HOME": ""}, "or a cache"),
    ],
)
def test_a_long_job_runs_where_it_cannot_be_compiled(everypair, empty_cache, env, said):
    err = everypair(*LONG, env=empty_cache | env).err
    assert err.count("is interpreted") == 1
    assert said in err
    assert everypair(*SHORT, env=empty_cache | env).column("score") == [12]


@pytest.mark.parametrize(
    "line", ["sum t.npz --pair gravity --forces", "top --grid x=0:1e6 --score x*(7-x) -k 9"], ids=["sum", "top"]
)
def test_parts_and_ranks_may_differ(everypair, line):
    points("t.npz", 1500, 8)
    job = (*line.split(), "--threads", 1)
    everypair(*job, "-o", "whole.h5", env=COMPILE)
    for part, env in enumerate((COMPILE, INTERPRET)):
        everypair(*job, "--part", f"{part}/2", "-o", f"{part}.h5", env=env)
    everypair("merge", "0.h5", "1.h5", "-o", "merged.h5")
    assert content("merged.h5") == content("whole.h5")

    other = ("-n", "1", "env", "EVERYPAIR_FORMULAS=compile", *everypair.command(*job, "-o", "ranks.h5"))
    command = [*everypair.command(*job, "-o", "ranks.h5", ranks=1), ":", *other]
    subprocess.run(command, env=everypair.environment(**INTERPRET), check=True, timeout=600)
    assert content("ranks.h5") == content("whole.h5")


@pytest.mark.parametrize(("first", "then"), [(COMPILE, INTERPRET), (INTERPRET, COMPILE)])
def test_a_checkpoint_resumes_the_other_way(everypair, first, then):
    job = ("sum", points("t.npz", 4000, 9), "--pair", "gaussian", "--forces", "--threads", 1)
    everypair(*job, "-o", "whole.h5")
    everypair(*job, "-o", "out.h5", "--checkpoint", "saved", *AT_ONCE, env=first, status=75)
    assert "resuming from saved" in everypair(*job, "-o", "out.h5", "--checkpoint", "saved", env=then).err
    assert content("out.h5") == content("whole.h5")
