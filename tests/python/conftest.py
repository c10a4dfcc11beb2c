"""Fixtures for the tests of the Python package, which they take from the program's build folder or environment."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "cli"))

from program import BINARY, ENVIRONMENT, Program  # noqa: E402

PACKAGE = BINARY.parent / "python"
if BINARY.parent == Path(sys.executable).parent:
    PACKAGE = Path(sysconfig.get_path("platlib"))
if not (PACKAGE / "everypair").is_dir():
    pytest.skip("this build has no Python package", allow_module_level=True)
sys.path.insert(0, str(PACKAGE))
os.environ.update({name: ENVIRONMENT[name] for name in ("EVERYPAIR_CACHE", "OMP_WAIT_POLICY")})


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program():
    return Program()


@pytest.fixture
def script(program):
    """Runs code in an interpreter of its own, which must end well. Returns what it printed."""

    def run(code, ranks=None, **environment):
        Path("script.py").write_text(textwrap.dedent(code))
        launcher = program.command(ranks=ranks)[:-1]
        path = os.pathsep.join(filter(None, [str(PACKAGE), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [*launcher, sys.executable, "script.py"],
            capture_output=True,
            text=True,
            env=program.environment(PYTHONPATH=path, OPENBLAS_NUM_THREADS="1", **environment),
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run
