"""The designs that only many rows call for, against the portable kernel, which meets every pair in turn."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import content


def near_copies(rows, width, most):
    """A tenth of the rows copy an earlier one, with up to `most` bits changed, at even steps or anywhere."""
    random = np.random.default_rng(width)
    bits = random.random((rows, width)) < 0.5
    for row in random.choice(np.arange(1, rows), rows // 10, replace=False):
        changes = random.integers(most + 1)
        spread = (random.integers(3) + np.linspace(0, width, changes, endpoint=False).astype(int)) % width
        bits[row] = bits[random.integers(row)]
        bits[row, spread if row % 2 else random.choice(width, changes, replace=False)] ^= True
    return bits


def save(name, bits):
    np.save(name, np.packbits(bits, axis=1))
    return name


def agrees_with_portable(everypair, *command, **options):
    """Returns the kernel that ran."""
    everypair(*command, "-o", "tuned.npy", "--report", "report.json", **options)
    everypair(*command, "-o", "portable.npy", "--portable")
    assert content("tuned.npy") == content("portable.npy")
    assert len(np.unique(np.load("tuned.npy"))) > 1
    return json.loads(Path("report.json").read_text())["kernel"]


def on_cpu(everypair):
    return "cuda" not in everypair("info").out.lower()


@pytest.mark.parametrize(("width", "limit"), [(37, 0), (64, 3), (131, 9), (520, 37)])
def test_small_distances_by_pigeonholes(everypair, width, limit):
    bits = near_copies(12000, width, limit + 2)
    rows = [save("v.npy", bits), "--bits", width, "--max-distance", limit]
    kernels = {agrees_with_portable(everypair, "within", *rows)}
    if width == 64:
        kernels.add(agrees_with_portable(everypair, "within", *rows, "--count", ranks=3))
        kernels.add(agrees_with_portable(everypair, "within", *rows, "--count", "--queries", save("q.npy", bits[::2])))
        kernels.add(agrees_with_portable(everypair, "clusters", *rows))
    assert (kernels == {"pigeonholes, radius 0"}) == on_cpu(everypair)


@pytest.mark.parametrize(("limit", "radius"), [(7, 1), (8, 2)])
def test_larger_distances_probe_neighbouring_pigeonholes(everypair, limit, radius):
    random = np.random.default_rng(limit)
    bits = random.random((250000, 64)) < 0.5
    changes = random.random((2500, 64)).argsort() < random.integers(limit - 2, limit + 2, (2500, 1))
    inputs = [save("v.npy", bits), "--queries", save("q.npy", bits[::100] ^ changes)]
    kernel = agrees_with_portable(everypair, "within", *inputs, "--max-distance", limit)
    assert (kernel == f"pigeonholes, radius {radius}") == on_cpu(everypair)


def test_butina_by_pigeonholes_where_every_row_has_neighbours(everypair):
    random = np.random.default_rng(1)
    bits = (random.random((4000, 64)) < 0.5)[random.integers(4000, size=12000)] ^ (random.random((12000, 64)) < 0.01)
    kernel = agrees_with_portable(everypair, "clusters", save("v.npy", bits), "--max-distance", 2, "--method", "butina")
    assert ("pigeonholes" in kernel) == on_cpu(everypair)


def test_parts_by_pigeonholes_hold_like_numbers_of_rows(everypair):
    command = ["within", save("v.npy", near_copies(12000, 64, 5)), "--max-distance", 1]
    agrees_with_portable(everypair, *command)
    for part in range(4):
        everypair(*command, "--part", f"{part}/4", "-o", f"part-{part}.h5")
    everypair("merge", *Path().glob("part-*.h5"), "-o", "merged.npy")
    assert content("merged.npy") == content("portable.npy")
    # Cut by pairs alone, the last part would start at half of the rows.
    with h5py.File("part-3.h5") as file:
        assert (file["field_0"][0] > 7500) == on_cpu(everypair)


def test_rows_that_crowd_the_pigeonholes_are_paired_one_by_one(everypair):
    bits = near_copies(12000, 64, 5)
    bits[:, :24] = False
    assert "pigeonholes" not in agrees_with_portable(everypair, "clusters", save("v.npy", bits), "--max-distance", 3)


@pytest.mark.parametrize("metric", ["hamming", "tanimoto"])
@pytest.mark.parametrize("order", ["random", "nearest first", "nearest last"])
def test_long_lists_whatever_the_order_of_the_rows(everypair, order, metric):
    bits = near_copies(9000, 128, 9)
    queries = bits[0] ^ (np.random.default_rng(1).random((100, 128)) < 0.02)
    if order != "random":
        bits = bits[np.argsort((bits != bits[0]).sum(1))[:: 1 if order == "nearest first" else -1]]
    inputs = [save("v.npy", bits), "--queries", save("q.npy", queries)]
    agrees_with_portable(everypair, "knn", *inputs, "-k", 500, "--metric", metric)


def test_short_lists_over_bands_of_tiles(everypair):
    bits = near_copies(35000, 24, 3)
    agrees_with_portable(everypair, "knn", save("v.npy", bits), "-k", 6, "--threads", 3)
