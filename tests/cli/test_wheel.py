"""A wheel from scripts/wheel, as a user meets it. Set EVERYPAIR_TEST_WHEEL to its path."""

import functools
import os
import re
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import COMPILE, ROOT, Outcome, Program, content, has_mpi
from scipy.spatial.distance import cdist

WHEEL = Path(os.environ.get("EVERYPAIR_TEST_WHEEL", "")).resolve()
pytestmark = [
    pytest.mark.skipif(WHEEL.suffix != ".whl", reason="set EVERYPAIR_TEST_WHEEL to a wheel"),
    pytest.mark.usefixtures("everypair"),
]
SETS = {"baseline": "none", "avx2": "AVX2", "avx512": "AVX-512", "avx512_vpopcnt": "AVX-512"}
TYPED = ("sum", "x.npy", "--pair", "log(1 + r)*exp(-r2)")
FROM_PYTHON = f"import everypair as ep; print(*ep.sum('x.npy', '{TYPED[-1]}').value)"


def run(*command, **environment):
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment}, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
    return Outcome(done.stdout, done.stderr)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `bin` of an environment that holds only the wheel and NumPy."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", WHEEL)
    return folder / "bin"


@pytest.fixture
def command(installed):
    return Program(installed / "everypair")


@pytest.fixture
def answers():
    """Writes the inputs. Returns jobs with the column that each must give, from NumPy."""
    random = np.random.default_rng(1)
    x, bits = random.random((700, 3)), random.random((1500, 200)) < 0.3
    np.save("x.npy", x)
    np.save("bits.npy", bits)
    wide = np.random.default_rng(2).normal(size=(600, 16))
    np.save("wide.npy", wide)
    np.save("narrow.npy", wide[:, :2])
    r = np.linalg.norm(x[:, None] - x, axis=2)[~np.eye(len(x), dtype=bool)].reshape(len(x), -1)
    common = bits.astype(float) @ bits.T
    either = bits.sum(1)[:, None] + bits.sum(1) - common
    distances, similarities = either - common, common / either
    np.fill_diagonal(distances, np.inf)
    np.fill_diagonal(similarities, 0)
    return {
        ("sum", "x.npy", "--pair", "gravity"): ("value", -(1 / r).sum(1)),
        ("sum", "x.npy", "--pair", "gaussian", "--reduce", "logsumexp"): (
            "value",
            np.log(np.exp(np.exp(-(r**2) / 2)).sum(1)),
        ),
        TYPED: ("value", (np.log1p(r) * np.exp(-(r**2))).sum(1)),
        ("eval", "x.npy", "--formula", "sin(x)/(1 + y)"): ("value", np.sin(x[:, 0]) / (1 + x[:, 1])),
        ("knn", "wide.npy", "-k", "3"): ("distance", np.sort(cdist(wide, wide))[:, 1:4]),
        ("knn", "narrow.npy", "-k", "3"): ("distance", np.sort(cdist(wide[:, :2], wide[:, :2]))[:, 1:4]),
        ("knn", "bits.npy", "-k", "3"): ("distance", np.sort(distances)[:, :3]),
        ("knn", "bits.npy", "-k", "3", "--metric", "tanimoto"): ("similarity", -np.sort(-similarities)[:, :3]),
    }


def described(text):
    return dict(re.split(r"  +", line, maxsplit=1) for line in text.splitlines())


def check_set(name, call, answers):
    info = described(call("info").out)
    assert (info["instruction set"], info["vector instructions"]) == (name, SETS[name])
    for job, (column, expected) in answers.items():
        call(*job, "-o", "result.h5")
        with h5py.File("result.h5") as result:
            np.testing.assert_allclose(result[column][()], expected, rtol=1e-12, err_msg=str(job))
    # The module names its own vectors, and a built-in has the interpreter's bytes only within one set.
    vectors = name.replace("baseline", "128-bit").removesuffix("_vpopcnt")
    assert f"kernel bit slices, {vectors}" in call("knn", "bits.npy", "-k", "3", "--dry-run").err
    gravity = ("sum", "x.npy", "--pair", "gravity", "--precision", "single")
    assert call(*gravity).out == call(*gravity, EVERYPAIR_FORMULAS="interpret").out


def test_it_holds_the_licences_of_what_it_bundles():
    names = zipfile.ZipFile(WHEEL).namelist()
    bundled = {match[1] for name in names if (match := re.match(r"everypair\.libs/(.*)-[0-9a-f]{8}\.", name))}
    licensed = {match[1] for name in names if (match := re.search(r"dist-info/licenses/(.*)/.", name))}
    assert {"libgomp", "libsleef"} <= bundled
    assert bundled | {"kokkos", "fmt", "hdf5", "nanobind", "gcc"} <= licensed
    assert "libmpi" not in bundled


@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="needs qemu-user")
@pytest.mark.parametrize(
    ("processor", "name"), [("Opteron_G1", "baseline"), ("Nehalem", "baseline"), ("Haswell", "avx2")]
)
def test_older_processors(processor, name, installed, answers):
    (program,) = installed.parent.glob("lib/*/site-packages/everypair/bin/everypair")
    qemu = ("qemu-x86_64", "-cpu", processor)
    check_set(name, functools.partial(run, *qemu, program, EVERYPAIR_INSTRUCTIONS="avx512"), answers)
    if processor != "Opteron_G1":  # too old for NumPy
        values = run(*qemu, installed / "python", "-c", FROM_PYTHON).out.split()
        np.testing.assert_allclose(np.array(values, float), answers[TYPED][1], rtol=1e-12)


@pytest.mark.parametrize("name", SETS)
def test_each_set_that_this_processor_has(name, command, installed, answers):
    if list(SETS).index(name) > list(SETS).index(described(command("info").out)["instruction set"]):
        pytest.skip("this processor lacks it")
    limit = {"EVERYPAIR_INSTRUCTIONS": name, "EVERYPAIR_CACHE": str(installed / "cache")}
    check_set(name, lambda *words, **more: command(*words, env=limit | more), answers)

    # The system's compiler gives the interpreter's bytes, and the sets share one cache.
    interpreted = command(*TYPED, env=limit)
    compiled = command(*TYPED, env=limit | COMPILE)
    assert compiled.out == interpreted.out
    assert "compiled the formula" in compiled.err or name == "avx512_vpopcnt"
    values = run(installed / "python", "-c", FROM_PYTHON, **limit, **COMPILE, EVERYPAIR_CXX="false").out.split()
    assert list(map(float, values)) == interpreted.column("value")


def test_an_unknown_set_is_refused(command):
    assert "baseline, avx2" in command.refuses("info", env={"EVERYPAIR_INSTRUCTIONS": "sse"})


def test_the_command_ends_quietly_at_a_closed_pipe(command, answers):
    with subprocess.Popen(command.command("matrix", "bits.npy"), stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs mpirun")
def test_ranks_take_the_set_that_all_have_or_are_refused(command, answers):
    job = command.command(*TYPED, "-o", "ranks.npy")
    launch = ["mpirun", "-n", "1", *job, ":", "-n", "1", "env", "EVERYPAIR_INSTRUCTIONS=baseline", *job]
    done = subprocess.run(launch, capture_output=True, text=True, env=command.environment(), check=False)
    if has_mpi(command.binary):
        assert done.returncode == 0, done.stderr
        command(*TYPED, "-o", "alone.npy", env={"EVERYPAIR_INSTRUCTIONS": "baseline"})
        assert content("ranks.npy") == content("alone.npy")
    else:
        assert done.returncode == 2
        assert "started 2 processes, but this build has no MPI" in done.stderr
        assert not Path("ranks.npy").exists()


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("debootstrap"), reason="needs root and debootstrap")
def test_the_python_tests_pass_on_a_bare_system(command):
    if has_mpi(command.binary):
        pytest.skip("this wheel needs the system's MPI")
    assert "manylinux_2_28" in WHEEL.name
    run("debootstrap", "--variant=minbase", "--include=python3", "bookworm", "root")
    wanted = (ROOT / "scripts/requirements/test.txt").read_text().split()
    wanted = [line for line in wanted if not line.startswith(("mpi4py", "mypy", "nanobind", "ruff"))]
    run("chroot", "root", "python3", "-m", "venv", "--without-pip", "/environment")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-compile",
        "--ignore-installed",
        "--prefix=root/environment",
        WHEEL,
        *wanted,
    )
    script = """
        sed -i '1s|.*|#!/environment/bin/python|' root/environment/bin/everypair
        mkdir root/everypair
        git -C "$0" ls-files -z README.md docs inputs tests | tar -C "$0" --null -T - -c | tar -C root/everypair -x
        mount --rbind /dev root/dev
        mount --rbind /sys root/sys
        mount -t proc proc root/proc
        inside() { chroot root env -i -C /everypair HOME=/root PATH=/environment/bin:/usr/bin "$@"; }
        inside sh -c '! command -v g++ && ! command -v mpirun'
        inside EVERYPAIR_BINARY=/environment/bin/everypair python -m pytest -q -rs tests/python
    """
    summary = run("unshare", "--mount", "--pid", "--fork", "bash", "-ec", script, ROOT).out
    print(summary)
    assert int(re.search(r"(\d+) passed", summary)[1]) > 100
