"""`sum` against answers from OpenMM, NIST and the cluster literature, and the same bytes on any threads and ranks."""

import h5py
import numpy as np
import pytest
from program import content

COULOMB = ("--pair", "coulomb", "--set", "k=138.93545764438198")
LENNARD_JONES = ("--pair", "lennard-jones")


def total(everypair, *arguments):
    return everypair("sum", *arguments, "--total").column("value")[0]


@pytest.mark.parametrize(
    ("pair", "energy", "answers"),
    [(COULOMB, -41665.18294613789, "coulomb"), (LENNARD_JONES, -5282.0517407202, "lj")],
)
@pytest.mark.parametrize("precision", ["double", "single"])
def test_openmm_energies_and_forces(everypair, data, pair, energy, answers, precision):
    stem = data / "molecules" / "dhfr2489"
    options = ["--skip", f"{stem}.excl.txt", "--forces", "--precision", precision]
    everypair("sum", f"{stem}.csv", *pair, *options, "-o", "out.h5")
    want = np.loadtxt(f"{stem}.{answers}_forces.csv", delimiter=",", skiprows=1)
    with h5py.File("out.h5") as file:
        forces = np.column_stack([file[name] for name in ("fx", "fy", "fz")])
        assert file.attrs["total"] == pytest.approx(energy, rel=1e-12 if precision == "double" else 1e-5)
    assert np.abs(forces - want).max() <= (1e-9 if precision == "double" else 1e-4 * np.abs(want).max())


@pytest.mark.parametrize(("name", "box", "energy", "digit"), [("lj1", 10, -4351.5, 0.1), ("lj4", 8, -16.790, 0.001)])
def test_nist_lennard_jones(everypair, data, name, box, energy, digit):
    got = total(everypair, data / "nist" / f"{name}.csv", *LENNARD_JONES, "--box", box, "--cutoff", 3)
    assert got == pytest.approx(energy, abs=digit / 2)


def test_nist_water(everypair, data):
    stem = data / "nist" / "spce1"
    options = ["--box", 20, "--cutoff", 10, "--skip", f"{stem}.excl.txt"]
    assert total(everypair, f"{stem}.csv", *LENNARD_JONES, *options) == pytest.approx(9.95387e4, abs=0.05)


def test_clusters_are_at_their_known_minima(everypair, data):
    cluster = data / "clusters" / "lj38.csv"
    assert total(everypair, cluster, *LENNARD_JONES) == pytest.approx(-173.928427, abs=5e-7)
    forces = everypair("sum", cluster, *LENNARD_JONES, "--forces")
    assert np.abs([forces.column(name) for name in ("fx", "fy", "fz")]).max() < 1e-4
    thomson = total(everypair, data / "clusters" / "thomson12.csv", "--pair", "coulomb")
    assert thomson == pytest.approx(49.165253058, abs=5e-10)


@pytest.mark.parametrize(
    "options",
    [
        ["--pair", "coulomb", "--forces", "--mirror", "minus"],
        ["--pair", "gaussian", "--precision", "single", "--math", "fast", "--self"],
        ["--pair", "gravity", "--reduce", "logsumexp"],
    ],
)
def test_same_bytes_on_any_threads_and_ranks(everypair, options):
    everypair("generate", "points", "-n", 4321, "-o", "points.csv")
    pairs = np.random.default_rng(1).integers(4321, size=(3000, 2))
    np.savetxt("skip.txt", pairs[pairs[:, 0] != pairs[:, 1]], fmt="%d")

    def result(threads, ranks=None):
        everypair(
            "sum", "points.csv", *options, "--skip", "skip.txt", "--threads", threads, "-o", "out.h5", ranks=ranks
        )
        return content("out.h5")

    first = result(1)
    assert len(first[0]["value"][2]) >= 4 * 4321
    for threads, ranks in [(2, None), (7, None), (1, 2), (2, 3)]:
        assert result(threads, ranks) == first, (threads, ranks)
