"""Fixtures for the tests that drive the program."""

from pathlib import Path

import pytest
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
