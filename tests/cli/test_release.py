"""Builds release 0.1 from git, and runs its checkpoints, tests and examples against the present code.

Opt in with EVERYPAIR_TEST_RELEASE=1. The release's build stays among the scripts' tools for the next time.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
from long_jobs import AT_ONCE
from program import BINARY, COMPILE, DATA, ROOT, Program, assert_close, content

pytestmark = pytest.mark.skipif(os.environ.get("EVERYPAIR_TEST_RELEASE") != "1", reason="set EVERYPAIR_TEST_RELEASE=1")

COMMIT = "d6daea7"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "everypair-tools"

# Each is long enough for several batches on one thread. The first word is the output.
JOBS = [
    "out.h5 sum points.npy --pair gravity --forces",
    "out.h5 sum points.npy --pair gaussian --set h=0.1 --precision single --math fast",
    "out.h5 sum points.npy --pair gaussian --set h=0.01 --cutoff 0.4 --box 1",
    "out.h5 sum points.npy --pair sqrt(m_i*m_j)*exp(q_i+q_j)*erfc(r)/r --grad q",
    "out.h5 sum points.npy --pair=-r2*m_j --reduce logsumexp",
    "out.h5 sum points.npy --pair r --reduce min --part 1/2",
    "out.h5 eval --grid x=0:2000 --grid y=1:1000 --formula x*log(y) --grad all",
    "out.npy eval many-points.npy --formula x*y/m*z --math fast",
    "out.csv eval many-points.npy --formula exp(q)",
    "out.h5 top --grid x=0:20000 --grid y=0:2000 --score sin(x)*cos(y) -k 50",
    "out.tsv top scores.npy --score sin(x) -k 50",
    "out.h5 matrix named.txt",
    "out.npy matrix named.txt --metric tanimoto",
    "out.tsv matrix named.txt",
    "out.h5 matrix named.txt --part 1/2",
    "out.tsv knn codes.npy -k 5",
    "out.h5 knn codes.npy -k 40 --metric tanimoto",
    "out.h5 knn codes.npy -k 5 --part 0/2",
    "out.csv within codes.npy --max-distance 40",
    "out.h5 within hashes.npy --max-distance 8",
    "out.h5 within codes.npy --max-distance 45 --count",
    "out.tsv closest codes.npy -k 100",
    "out.tsv histogram codes.npy",
    "out.tsv histogram codes.npy --metric tanimoto",
    "out.tsv clusters codes.npy --max-distance 40",
    "out.tsv clusters codes.npy --max-distance 40 --method butina",
    "out.h5 clusters codes.npy --metric tanimoto --min-similarity 0.95 --part 0/2",
    "out.h5 within codes.npy --metric tanimoto --min-similarity 0.95 --count",
]


@pytest.fixture(scope="module")
def source():
    folder = TOOLS / f"release-{COMMIT}"
    folder.mkdir(parents=True, exist_ok=True)
    script = f"""
        flock 9
        [[ -e CMakeLists.txt ]] || git -C "$0" archive {COMMIT} | tar -x
        scripts/run --version
    """
    subprocess.run(["bash", "-eo", "pipefail", "-c", f"exec 9>.lock; {script}", ROOT], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def release(source):
    return Program(source / "build/everypair")


@pytest.fixture(scope="module")
def inputs(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    release("generate", "points", "-n", 12_000, "-o", folder / "points.npy")
    release("generate", "points", "-n", 2_000_000, "-o", folder / "many-points.npy")
    release("generate", "bits", "-n", 30_000, "-o", folder / "codes.npy")
    release("generate", "bits", "-n", 200_000, "--bits", 64, "-o", folder / "hashes.npy")
    numpy.save(folder / "scores.npy", numpy.random.default_rng(1).random(40_000_000, numpy.float32))
    # One id is so long that the others are not padded to it.
    lines = release("generate", "bits", "-n", 5000).out.splitlines()
    (folder / "named.txt").write_text("".join(f"{line} {'x' * 999 * (k == 7)}r{k}\n" for k, line in enumerate(lines)))
    return folder


@pytest.mark.parametrize("line", JOBS)
def test_a_checkpoint_resumes(everypair, release, inputs, line):
    for path in inputs.iterdir():
        Path(path.name).symlink_to(path)
    output, *job = line.split()
    part = re.search(r"--part (\d)/2", line)
    whole = job[:-2] if part else job
    resumable = (*job, "-o", output, "--checkpoint", "saved", "--threads", 1)
    release(*resumable, *AT_ONCE, status=75)
    outcome = everypair(*resumable, ranks=2)
    assert "resuming from saved" in outcome.err
    if part:
        release(*whole, "--part", f"{1 - int(part[1])}/2", "-o", "other.h5")
        everypair("merge", output, "other.h5", "-o", (output := "merged.h5"))
    release(*whole, "-o", f"unbroken-{output}")
    if output.endswith(".h5"):
        assert_close(output, f"unbroken-{output}")
    else:
        assert content(output) == content(f"unbroken-{output}")


def test_the_releases_own_tests_pass(source):
    environment = {**os.environ, "EVERYPAIR_BINARY": str(BINARY), "EVERYPAIR_TEST_DATA": str(DATA)}
    environment = {name: value for name, value in environment.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-q", "-n", str(os.cpu_count()), "-p", "no:cacheprovider", "tests/cli"]
    # Its example of an unknown metric is a metric now.
    command += ["--deselect", "tests/cli/test_bits_cases.py::test_bad_input[knn v.txt -k 1 --metric cosine"]
    # Its manual cannot name the options that came later.
    command += ["--deselect", "tests/cli/test_docs.py::test_the_manual_names_every_option"]
    # It lists its own commands alone, and refuses gradients that there are now.
    for test in (
        "docs.py::test_help_lists_every_command",
        "formulas.py::test_shows_what_a_formula_compiles_to",
        "sum.py::test_gradients_are_by_what_row_i_has",
        *(f"sum.py::test_bad_input_leaves_the_output_alone[arguments{number}-" for number in (14, 22, 26)),
    ):
        command += ["--deselect", f"tests/cli/test_{test}"]
    # These expect a job of a few rows to start the compiler.
    compiling = "test_cache or test_install"
    for chosen, more in ((f"not ({compiling})", {}), (compiling, COMPILE)):
        done = subprocess.run(
            [*command, "-k", chosen], cwd=source, env=environment | more, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout[-20_000:]
        print(done.stdout.splitlines()[-1])


@pytest.mark.usefixtures("everypair")
@pytest.mark.parametrize(
    ("example", "printed"), [("pair_sum", "energy -343.453226"), ("find_boxes", "x 2:10  y 3:9  z 4:11")]
)
def test_the_releases_examples_build_and_run(source, example, printed):
    kokkos = re.search(r"^Kokkos_DIR:\w+=(.*)$", (BINARY.parent / "CMakeCache.txt").read_text(), flags=re.MULTILINE)[1]
    shutil.copy(source / f"inputs/examples/{example}.cpp", "main.cpp")
    settings = [f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix", f"-DKokkos_DIR={kokkos}", f"-DSOURCE={Path.cwd()}/main.cpp"]
    for command in (
        ["--install", BINARY.parent, "--prefix", "prefix"],
        ["-S", source / "tests/install/consumer", "-B", "consumer", "-G", "Ninja", *settings],
        ["--build", "consumer"],
    ):
        subprocess.run(["cmake", *command], check=True)
    done = subprocess.run(["consumer/consumer"], capture_output=True, text=True, check=True)
    assert printed in done.stdout
