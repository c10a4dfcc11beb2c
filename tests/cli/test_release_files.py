"""Results and parts that releases wrote open whole. The files in release_*/ are never made anew.

For each of JOBS, on the inputs below, a build of release 0.1 ran

    everypair JOB -o NAME.h5
    everypair JOB --part I/2 -o NAME-I.h5
"""

from pathlib import Path

import h5py
import numpy
import pytest
from program import assert_close, content, write

FILES = Path(__file__).with_name("release_0_1")
JOBS = {
    "sum": "sum points.csv --pair gravity --forces --precision single",
    "sum-total": "sum points.csv --pair coulomb --total",
    "sum-min": "sum points.csv --pair r*m_j --reduce min --precision single",
    "sum-logsumexp": "sum points.csv --pair=-r2 --reduce logsumexp",
    "eval": "eval named.csv --formula a*exp(b) --grad all",
    "top": "top named.csv --score a-b -k 3",
    "top-grid": "top --grid x=0:300 --grid y=0:300 --score sin(x)*cos(y) -k 5",
    "matrix": "matrix named.txt --metric tanimoto",
    "knn": "knn codes.npy -k 1",
    "within": "within codes.npy --max-distance 16",
    "within-count": "within codes.npy --max-distance 20 --count",
    "closest": "closest codes.npy -k 7 --metric tanimoto",
    "histogram": "histogram codes.npy",
    "clusters": "clusters codes.npy --max-distance 17",
    "butina": "clusters codes.npy --max-distance 17 --method butina",
}
every_job = pytest.mark.parametrize("name", JOBS)


def make_inputs(everypair):
    everypair("generate", "points", "-n", 300, "-o", "points.csv")
    everypair("generate", "bits", "-n", 600, "--bits", 64, "-o", "codes.npy")
    write("named.csv", "id,a,b,kind\np,1,0.5,rock\nq,2,0.25,ice\nr,-3,1,gas\ns,0.125,2,rock\n")
    write("named.txt", "0011 a\n0101 b\n0111 c\n0000 d\n")


@every_job
def test_parts_merge_into_the_releases_result(everypair, name):
    parts = [FILES / f"{name}-{index}.h5" for index in (1, 0)]
    assert "1/2" in everypair("info", parts[0]).out
    everypair("merge", *parts, "-o", "merged.h5")
    if name == "sum-logsumexp":  # its logarithm is that of the processor that merges
        assert_close("merged.h5", FILES / f"{name}.h5")
    else:
        assert content("merged.h5") == content(FILES / f"{name}.h5")


@every_job
def test_a_result_opens_and_keeps_its_form(everypair, name):
    described = everypair("info", FILES / f"{name}.h5").out
    make_inputs(everypair)
    everypair(*JOBS[name].split(), "-o", "new.h5")
    with h5py.File(FILES / f"{name}.h5") as old, h5py.File("new.h5") as new:
        assert list(new) == list(old) and list(new.attrs) == list(old.attrs)
        for column in set(old) - {"provenance"}:
            assert f"/{column} " in described
            was, now = old[column][()], new[column][()]
            assert (now.dtype, now.shape) == (was.dtype, was.shape)
            # The last digits differ between kinds of processor.
            scale = float(numpy.abs(was).max() * 100 * numpy.finfo(was.dtype).eps) if was.dtype.kind == "f" else 0
            assert now.tolist() == (pytest.approx(was.tolist(), abs=scale) if scale else was.tolist())


def test_a_part_of_a_search_by_a_tree_still_has_its_tiles(everypair):
    """Release 0.2 wrote part 0. A tile is a run of points along the curve, so their order cannot change unnoticed."""
    job = ("histogram", "points.csv", "--edges", "lin:0:0.2:10")
    everypair("generate", "points", "-n", 5000, "-o", "points.csv")
    everypair(*job, "--part", "1/2", "-o", "tree-1.h5")
    merged = everypair("merge", FILES.with_name("release_0_2") / "tree-0.h5", "tree-1.h5")
    assert merged.out == everypair(*job).out
