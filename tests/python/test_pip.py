"""pip builds and installs the package, which then works far from the checkout. Set EVERYPAIR_TEST_PIP=1."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from program import ROOT

USE = """
import everypair as ep, importlib.metadata, pathlib
assert ep.__version__ == importlib.metadata.version("everypair")
assert (pathlib.Path(ep.__file__).parent / "py.typed").exists()
print(ep.sum([1, 2, 4], "x_i + x_j").total, ep.eval([3], "x^2").value, ep.knn([[True], [False]], 1).j.ravel())
"""


@pytest.mark.skipif(not os.environ.get("EVERYPAIR_TEST_PIP"), reason="set EVERYPAIR_TEST_PIP=1")
@pytest.mark.parametrize("route", ["folder", "git"])
def test_pip_install(route):
    def run(*command, **environment):
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment}, check=False)
        assert done.returncode == 0, (done.stdout + done.stderr)[-5000:]
        return done.stdout

    run(sys.executable, "-m", "venv", "environment")
    run("git", "clone", "--quiet", ROOT, "source")
    run(
        "environment/bin/pip",
        "install",
        "./source" if route == "folder" else f"git+{Path('source').resolve().as_uri()}",
    )
    run("rm", "-r", "source")
    cache = {"EVERYPAIR_CACHE": str(Path("cache").resolve()), "EVERYPAIR_FORMULAS": "compile"}
    assert run("environment/bin/python", "-I", "-c", USE, **cache) == "14.0 [9.] [1 0]\n"
    assert list(Path("cache").glob("*.so"))
