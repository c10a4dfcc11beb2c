"""The bit commands against SciPy, the same on any threads, ranks and parts, in bounded memory, and as pictures."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import ROOT, content, write
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, squareform


def make_rows(kind, rows, width):
    random = np.random.default_rng(rows)
    centres = random.random((rows if kind == "random" else 30, width)) < 0.5
    if kind == "equal":
        return np.tile(centres[0], (rows, 1))
    return (
        centres if kind == "random" else centres[random.integers(30, size=rows)] ^ (random.random((rows, width)) < 0.03)
    )


def save(name, rows):
    np.save(name, np.packbits(rows, axis=1))
    return name


def datasets(everypair, *command, **options):
    everypair(*command, "-o", "out.h5", **options)
    with h5py.File("out.h5") as file:
        return {name: item[()] for name, item in file.items() if name != "provenance"}


@pytest.mark.parametrize("queries", [0, 37])
def test_hamming_against_scipy(everypair, queries):
    rows = make_rows("clumped", 700, 72)
    inputs = [save("v.npy", rows[queries:])] + (["--queries", save("q.npy", rows[:queries])] if queries else [])
    distances = np.rint(72 * cdist(rows[:queries] if queries else rows, rows[queries:], "hamming")).astype(int)
    paired = np.ones(distances.shape, bool) if queries else np.triu(np.ones(distances.shape, bool), 1)
    others = paired if queries else paired | paired.T

    matrix = datasets(everypair, "matrix", *inputs)["distance"]
    assert np.array_equal(matrix if queries else squareform(matrix), distances)

    nearest = datasets(everypair, "knn", *inputs, "-k", 7)
    assert np.array_equal(nearest["j"], np.argsort(np.where(others, distances, 99), kind="stable")[:, :7])
    assert np.array_equal(nearest["distance"], np.take_along_axis(distances, nearest["j"], 1))

    hits = datasets(everypair, "within", *inputs, "--max-distance", 3)
    assert np.array_equal([hits["i"], hits["j"]], np.nonzero(paired & (distances <= 3)))
    assert np.array_equal(hits["distance"], distances[hits["i"], hits["j"]])

    counts = datasets(everypair, "within", *inputs, "--max-distance", 3, "--count")["count"]
    assert np.array_equal(counts, (others & (distances <= 3)).sum(1))

    best = datasets(everypair, "closest", *inputs, "-k", 90)
    order = np.argsort(np.where(paired, distances, 99), axis=None, kind="stable")[:90]
    assert np.array_equal([best["i"], best["j"]], np.unravel_index(order, distances.shape))

    bins = datasets(everypair, "histogram", *inputs)
    assert np.array_equal([bins["distance"], bins["count"]], [range(73), np.bincount(distances[paired], minlength=73)])

    if not queries:
        labels = connected_components(distances <= 3)[1]
        clusters = datasets(everypair, "clusters", *inputs, "--max-distance", 3)["cluster"]
        assert np.array_equal(clusters, np.unique(labels, return_index=True)[1][labels])


COMMANDS = {
    "matrix": "matrix",
    "knn": "knn -k 5",
    "within": "within --max-distance 6",
    "count": "within --min-similarity 0.8 --count --metric tanimoto",
    "closest": "closest -k 200 --metric tanimoto",
    "histogram": "histogram",
    "components": "clusters --max-distance 3",
    "butina": "clusters --min-similarity 0.9 --metric tanimoto --method butina",
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_same_bytes_on_any_threads_ranks_parts_and_kernel(everypair, command):
    rows = np.vstack([make_rows("clumped", 2400, 64), make_rows("equal", 400, 64), make_rows("random", 1500, 64)])
    command = [*command.split(), save("v.npy", np.random.default_rng(1).permutation(rows))]
    everypair(*command, "--threads", 1, "-o", "plain.h5")
    expected = content("plain.h5")
    for options, ranks in [(["--threads", 7], None), (["--threads", 2, "--portable"], None), (["--threads", 1], 3)]:
        everypair(*command, *options, "-o", "other.h5", ranks=ranks)
        assert content("other.h5") == expected, (options, ranks)
    for part in range(3):
        everypair(*command, "--part", f"{part}/3", "-o", f"part{part}.h5")
    everypair("merge", "part2.h5", "part0.h5", "part1.h5", "-o", "merged.h5")
    assert content("merged.h5") == expected


def test_parts_of_a_tanimoto_matrix_merge_into_the_same_text(everypair):
    command = ["matrix", write("f.fps", "#FPS1\n07\ta\n00\tempty\n03\tb\n0e\tc\n")]
    for part in range(2):
        everypair(*command, "--part", f"{part}/2", "-o", f"part{part}.h5")
    assert everypair("merge", "part0.h5", "part1.h5").out == everypair(*command).out


def test_parts_of_one_query_split_the_input(everypair):
    command = ["within", save("v.npy", make_rows("random", 300_000, 16)), "--query", "0" * 16, "--max-distance", 6]
    for part in range(2):
        everypair(*command, "--part", f"{part}/2", "-o", f"part{part}.h5")
    whole = everypair(*command).out
    assert everypair("merge", "part0.h5", "part1.h5").out == whole
    assert 0.5 < os.path.getsize("part0.h5") / os.path.getsize("part1.h5") < 2


def test_a_part_of_another_tiling_is_refused(everypair):
    command = ["knn", save("v.npy", make_rows("random", 3000, 64)), "-k", 2]
    everypair(*command, "--part", "0/2", "-o", "part0.h5", "--report", "report.json")
    if json.loads(Path("report.json").read_text())["kernel"] == "portable":
        pytest.skip("this build has no other kernel")
    everypair(*command, "--part", "1/2", "-o", "part1.h5", "--portable")
    assert "tiling" in everypair.refuses("merge", "part0.h5", "part1.h5")


@pytest.mark.parametrize("method", ["components", "butina"])
def test_clusters_store_no_edges(everypair, method):
    def peak_megabytes(rows):
        command = ["clusters", save("v.npy", make_rows("equal", rows, 64)), "--max-distance", 1, "--method", method]
        process = subprocess.Popen(everypair.command(*command, "-o", "c.npy"), env=everypair.environment())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0
        assert np.all(np.load("c.npy") == (0 if method == "components" else rows - 1))
        return usage.ru_maxrss / 1024

    # 2e8 edges, which would take 1,500 MB.
    assert peak_megabytes(20_000) < peak_megabytes(100) + 400


def test_a_histogram_is_bars_on_a_terminal(everypair):
    ours, theirs = pty.openpty()
    command = everypair.command("histogram", write("v.txt", "00000\n00001\n00011\n01111\n"), "--quiet")
    subprocess.run(command, stdout=theirs, env=everypair.environment(), check=True)
    lines = [line.split() for line in os.read(ours, 4096).decode().splitlines()]
    os.close(ours)
    os.close(theirs)
    assert [line[:2] for line in lines] == [["distance", "count"], ["1", "2"], ["2", "2"], ["3", "1"], ["4", "1"]]
    assert [len(line[2]) for line in lines[1:]] == [60, 60, 30, 30]


@pytest.fixture
def pictures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts" / "lib")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import pictures

    monkeypatch.setattr(pictures, "PIXELS", 5)
    monkeypatch.setattr(pictures, "PIECE", 7)
    return pictures


@pytest.mark.parametrize("ending", ["h5", "npy", "tsv", "csv"])
def test_pictures_hold_the_result(everypair, pictures, tmp_path, ending):
    rows = make_rows("random", 20, 16)
    distances = 16 * cdist(rows, rows, "hamming")
    path = tmp_path / f"result.{ending}"
    everypair("matrix", save("v.npy", rows), "-o", path)
    # A condensed matrix has no diagonal.
    shown = np.where(np.eye(20, dtype=bool) & (ending in ("h5", "npy")), np.nan, distances)
    assert np.allclose(pictures.read(path).means(), np.nanmean(shown.reshape(5, 4, 5, 4), axis=(1, 3)))

    everypair("matrix", "v.npy", "--queries", save("q.npy", rows[:2]), "-o", path)
    assert np.allclose(pictures.read(path).means(), distances[:2].reshape(2, 5, 4).mean(2))

    everypair("histogram", "v.npy", "-o", path)
    assert np.array_equal(pictures.read(path).counts, np.bincount(squareform(distances).astype(int), minlength=17))

    everypair("knn", "v.npy", "-k", 2, "-o", path)
    with pytest.raises(ValueError, match="neither"):
        pictures.read(path)


@pytest.mark.parametrize("ending", ["h5", "csv"])
def test_a_small_matrix_shows_its_ids_and_values(everypair, pictures, tmp_path, ending):
    def texts(*arguments):
        everypair("matrix", "rows.csv", "--id", "name", *arguments, "-o", f"m.{ending}")
        figure = pictures.draw(pictures.read(tmp_path / f"m.{ending}"), "", log=False)
        figure.savefig("m.png")
        axes = figure.axes[0]
        return [
            [one.get_text() for one in some] for some in (axes.get_yticklabels(), axes.get_xticklabels(), axes.texts)
        ]

    write("rows.csv", "name,x\na,0\n$\\b$,2.5\n")
    assert texts("--square") == [["a", "$\\b$"], ["a", "$\\b$"], ["0", "2.5", "2.5", "0"]]
    assert texts("--queries", write("new.csv", "name,x\nq,1000\n")) == [["q"], ["a", "$\\b$"], ["1000", "998"]]
    assert "a" not in texts("--queries", write("new.csv", "x\n1\n7\n"))[0]


@pytest.mark.parametrize(("edges", "drawn"), [("lin:0:1:4", [0, 0.25, 0.5, 0.75, 1]), ("log:1:8:3", [1, 2, 4, 8])])
def test_a_histogram_of_points_is_drawn_at_its_edges(everypair, pictures, tmp_path, edges, drawn):
    np.save("p.npy", np.arange(6.0)[:, None] / 3)
    everypair("histogram", "p.npy", "--edges", edges, "-o", "h.tsv")
    (stairs,) = pictures.draw(pictures.read(tmp_path / "h.tsv"), "", log=False).axes[0].patches
    assert np.allclose(stairs.get_data().edges, drawn)


@pytest.mark.parametrize("command", ["matrix", "histogram"])
def test_plot_writes_a_png(everypair, tmp_path, command):
    everypair(command, ROOT / "inputs" / "fingerprints.fps", "-o", "result.h5")
    subprocess.run([sys.executable, ROOT / "scripts" / "plot", "result.h5"], check=True)
    assert (tmp_path / "result.png").read_bytes().startswith(b"\x89PNG")


def test_a_packed_file_searched_in_place_gives_the_same_result_and_checksum(everypair):
    rows = make_rows("random", 300, 128)
    write("v.txt", "".join(bytes(row).hex() + "\n" for row in np.packbits(rows, axis=1)))
    search = ["--queries", save("q.npy", rows[:3]), "-k", 5]
    nearest = np.argsort(cdist(rows[:3], rows, "hamming"), kind="stable")[:, :5]
    everypair("knn", save("v.npy", rows), *search, "-o", "j.npy")
    assert np.array_equal(np.load("j.npy")["j"].reshape(3, 5), nearest)

    def checksum(name):
        everypair("knn", name, *search, "-o", "out.h5")
        with h5py.File("out.h5") as file:
            return file["provenance"].attrs["checksum of input"]

    assert checksum("v.npy") == checksum("v.txt")
