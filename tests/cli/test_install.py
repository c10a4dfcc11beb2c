"""Installed and packaged copies work outside the checkout, and other CMake projects can use the library."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from program import BINARY, COMPILE, ROOT, Program, is_cuda

BUILD = BINARY.parent
EXAMPLE = ROOT / "inputs/examples/formula_sum.cpp"
EXAMPLE_ENERGY = "energy -343.453226"

pytestmark = pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="needs the program's build folder")


def call(*command, **environment):
    done = subprocess.run(
        command, capture_output=True, text=True, env=Program().environment(**environment), check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def headers_used(*command):
    """Gives the command a compiler that fails, and says where its headers are."""
    compiler = Path("compiler").resolve()
    compiler.write_text("#!/bin/sh\nreadlink -f include\nexit 1\n")
    compiler.chmod(0o700)
    environment = Program().environment(EVERYPAIR_CACHE=str(Path.cwd() / "empty-cache"), EVERYPAIR_CXX=str(compiler))
    return subprocess.run(command, capture_output=True, text=True, env=environment | COMPILE, check=False).stderr


def build_consumer(*settings):
    kokkos = re.search(r"^Kokkos_DIR:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), flags=re.MULTILINE)[1]
    shutil.copy(EXAMPLE, "main.cpp")
    settings = (*settings, f"-DKokkos_DIR={kokkos}", f"-DSOURCE={Path.cwd() / 'main.cpp'}")
    call("cmake", "-S", ROOT / "tests/install/consumer", "-B", "consumer", "-G", "Ninja", *settings)
    call("cmake", "--build", "consumer")
    return call("consumer/consumer", EVERYPAIR_CACHE=str(Path.cwd() / "cache"))


@pytest.mark.usefixtures("everypair")
def test_a_package_runs_every_command_from_another_folder():
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "packed")
    shutil.unpack_archive(next(Path("packed").glob("*.tar.gz")), "elsewhere")
    program = next(Path("elsewhere").glob("*/bin/everypair"))

    def run(line):
        return call(program, *line.split(), EVERYPAIR_CACHE=str(Path.cwd() / "cache")).splitlines()

    Path("x.txt").write_text("1\n2\n4\n")
    assert run("sum x.txt --pair product --total") == ["value", "14"]
    assert run("compile sum x.txt --pair x_i+x_j") == []
    assert run("sum x.txt --pair x_i+x_j --total") == ["value", "14"]
    assert run("eval x.txt --formula x^2 --grad x")[-1] == "2\t16\t8"
    assert run("top x.txt --score 1/x -k 1")[1] == "0\t1\t1"
    assert "gravity" in "".join(run("formulas"))

    run("generate bits -n 5 --bits 16 -o codes.txt")
    lines = {"matrix": 6, "knn -k 2": 11, "within --max-distance 16": 11, "closest -k 3": 4, "histogram": 18}
    for command, count in {**lines, "clusters --max-distance 1": 6}.items():
        assert len(run(f"{command} codes.txt")) == count
    run("histogram codes.txt --part 0/1 -o part.h5")
    assert run("merge part.h5") == run("histogram codes.txt")
    assert "histogram" in "".join(run("info part.h5"))

    # Typed formulas take their headers from the package, not from the checkout.
    used = headers_used(program, "eval", "x.txt", "--formula", "x^3")
    assert is_cuda() or str(program.parents[1].resolve() / "include") in used


@pytest.mark.usefixtures("everypair")
def test_find_package():
    call("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    assert EXAMPLE_ENERGY in build_consumer(f"-DCMAKE_PREFIX_PATH={prefix}")
    assert is_cuda() or str(prefix / "include") in headers_used("consumer/consumer")


@pytest.mark.usefixtures("everypair")
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_fetch_content():
    commit = call("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    quickly = ("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    assert EXAMPLE_ENERGY in build_consumer(f"-DREPOSITORY={ROOT.as_uri()}", f"-DCOMMIT={commit}", *quickly)
