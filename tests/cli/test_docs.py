"""Runs the commands that the README and the manual show, and the examples in --help and inputs/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import BINARY, ROOT, Program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = r"(-?\d+\.\d+(?:e[-+]?\d+)?)"
COMMANDS = [
    "sum",
    "eval",
    "top",
    "matrix",
    "knn",
    "within",
    "closest",
    "histogram",
    "clusters",
    "pick",
    "tree",
    "formulas",
    "compile",
    "merge",
    "generate",
    "info",
]


@pytest.fixture
def shell(everypair):
    """Runs a line in a folder that looks like the checkout, with the program on the path."""
    shutil.copytree(ROOT / "inputs", "inputs")
    Path("scripts").mkdir()
    Path("scripts/run").symlink_to(BINARY)
    Path("scripts/plot").symlink_to(ROOT / "scripts/plot")
    path = os.pathsep.join([str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(line):
        command = ["bash", "-o", "pipefail", "-c", line]
        environment = everypair.environment(PATH=path)
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600, check=False)

    return run


def shown_commands(page):
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), flags=re.DOTALL):
        for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
            command, *output = step.splitlines()
            yield command, output


def same_line(shown, got):
    """The last digits of a sum differ between kinds of processor."""
    ours, theirs = (re.split(NUMBER, " ".join(line.split())) for line in (shown, got))
    numbers = [[float(number) for number in pieces[1::2]] for pieces in (ours, theirs)]
    return ours[::2] == theirs[::2] and numbers[0] == pytest.approx(numbers[1], rel=1e-5, abs=1e-12)


def matches(shown, got):
    """A line of dots stands for any lines."""
    if not shown:
        return not got
    if shown[0] in ("...", "…"):
        return any(matches(shown[1:], got[skipped:]) for skipped in range(len(got) + 1))
    return bool(got) and same_line(shown[0], got[0]) and matches(shown[1:], got[1:])


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name)
def test_shown_commands_give_the_shown_output(page, shell):
    for command, output in shown_commands(page):
        done = shell(command)
        if output and output[0].startswith("everypair: error: "):
            assert done.returncode == 2, command
            assert matches(output, done.stderr.splitlines()[-len(output) :]), f"{command}\n{done.stderr}"
            continue
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        # Notes on standard error hold times and hardware.
        shown = [line for line in output if not line.startswith("everypair: ")]
        assert not shown or matches(shown, done.stdout.splitlines()), f"{command}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]+)[)#]", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    for link, anchor in re.findall(r"\]\(([^):#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (link or page.name)).read_text(), flags=re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_help_lists_every_command():
    listed = re.findall(r"^  ([a-z]+) ", Program()("--help").out, flags=re.MULTILINE)
    assert sorted(listed) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_help_runs(command, everypair, shell):
    example = everypair(command, "--help").out.split("Example:\n")[1]
    assert f"everypair {command}" in example
    done = shell(f"set -e\n{example}")
    assert done.returncode == 0, f"{example}\n{done.stderr}"


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_every_option(command):
    manual = "".join(page.read_text() for page in PAGES)
    options = re.findall(r"^  (--?[a-z-]+)", Program()(command, "--help").out, flags=re.MULTILINE)
    assert "--quiet" in options
    assert [option for option in options if not re.search(rf"{option}\b", manual)] == []
