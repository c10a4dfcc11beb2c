"""Fixtures for the tests that drive the program."""

import functools
import subprocess
from pathlib import Path

import pytest
from long_jobs import make_long_job
from program import DATA, Program


@pytest.fixture
def everypair(tmp_path, monkeypatch):
    """The program, run in an empty folder that is also the test's own."""
    monkeypatch.chdir(tmp_path)
    return Program()


@pytest.fixture
def data() -> Path:
    """Real inputs with answers from elsewhere."""
    if not DATA.is_dir():
        pytest.skip(f"{DATA} is missing")
    return DATA


@pytest.fixture(scope="session")
def long_job(tmp_path_factory):
    return functools.cache(lambda name: make_long_job(name, tmp_path_factory.mktemp(name)))


@pytest.fixture
def job(request, long_job):
    return long_job(request.param)


@pytest.fixture(scope="session")
def no_locks(tmp_path_factory):
    """The environment in which every lock fails, as on a mount that offers none."""
    library = tmp_path_factory.mktemp("no_locks") / "no_locks.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("no_locks.c"), "-o", library], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}
