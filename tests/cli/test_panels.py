"""Searches that are larger than --memory run in panels, with the bytes of those that run whole."""

import json
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from long_jobs import AT_ONCE, assert_refused
from program import content, is_cuda, write

MIB = 1 << 20
ROWS = 3001


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Wide rows with few columns that vary, so that they are large, quick to compare and full of ties."""
    folder = tmp_path_factory.mktemp("inputs")
    random = np.random.default_rng(19)
    bits = np.zeros((ROWS, 8192), np.uint8)
    bits[:, [0, 4097, 8191]] = random.integers(256, size=(ROWS, 3))
    points = np.zeros((ROWS, 1024))
    points[:, [0, 500, 1023]] = random.integers(-9, 10, size=(ROWS, 3))
    for name, rows in (("bits", bits), ("points", points)):
        np.save(folder / f"{name}.npy", rows)
        np.save(folder / f"few_{name}.npy", rows[5:1500:7])
        with h5py.File(folder / f"{name}.h5", "w", userblock_size=512) as file:
            file["rows"] = rows
    write(folder / "groups.txt", "".join(f"g{group}\n" for group in random.integers(5, size=ROWS)))
    write(folder / "skip.txt", "".join(f"{i} {j}\n" for i, j in random.integers(ROWS, size=(200_000, 2)) if i != j))
    return folder


def words_of(job, inputs):
    return [inputs / word if (inputs / word).exists() else word for word in [*job.split(), "--threads", "1"]]


def size_needed(everypair, words, **options):
    message = everypair.refuses(*words, "--memory", "1M", **options)
    return message, re.search(r"needs ([\d.]+ [MG]iB) of memory a rank", message)[1]


def in_least_memory(everypair, words, output, **options):
    message, size = size_needed(everypair, [*words, "-o", output], **options)
    assert "even in its smallest panels" in message
    everypair(*words, "-o", output, "--memory", size, "--report", "report.json", **options)
    report = json.loads(Path("report.json").read_text())
    assert "panels" in report["kernel"]
    return report, float(size.split()[0]) * MIB


def test_a_block_of_tiny_points_is_no_fault(everypair, inputs):
    points = np.load(inputs / "points.npy")
    points[:-100] *= 1e-200
    np.save("tiny.npy", points)
    job = ["knn", "tiny.npy", "-k", "2", "--metric", "cosine", "--threads", "1"]
    everypair(*job, "-o", "whole.npy")
    in_least_memory(everypair, job, "panels.npy")
    assert content("panels.npy") == content("whole.npy")


@pytest.mark.parametrize(
    ("job", "output"),
    [
        ("knn bits.npy -k 7", "out.h5"),
        ("knn bits.h5 -k 150 --self --metric tanimoto", "out.npy"),
        ("knn bits.npy -k 3 --metric tversky --alpha 0.3 --beta 1 --groups groups.txt --skip skip.txt", "out.tsv"),
        ("knn bits.npy -k 4 --queries few_bits.npy --max-distance 3", "out.csv.gz"),
        ("knn few_bits.npy -k 2 --queries bits.h5", "out.h5"),
        ("knn points.h5 -k 5 --self --metric dot", "out.h5"),
        ("within bits.npy --max-distance 5 --count", "out.npy"),
        ("within points.npy --queries few_points.npy --max-distance 3 --count", "out.tsv"),
        ("closest bits.npy -k 2000", "out.tsv"),
        ("histogram bits.npy --metric tanimoto", "out.h5"),
        ("histogram points.npy --queries few_points.npy --edges 0,1,5,12", "out.tsv"),
        ("clusters bits.npy --max-distance 3 --groups groups.txt", "out.h5"),
    ],
)
def test_the_least_memory_gives_the_same_bytes(everypair, inputs, job, output):
    words = words_of(job, inputs)
    everypair(*words, "-o", f"whole-{output}")
    report, size = in_least_memory(everypair, words, output)
    assert content(output) == content(f"whole-{output}")
    assert report["peak_bytes"] <= size or "ASAN_OPTIONS" in os.environ


def test_panels_agree_with_numpy_on_ranks_and_on_standard_output(everypair, inputs):
    words = words_of("knn bits.npy -k 3", inputs)
    _, size = size_needed(everypair, words, ranks=3)
    outcome = everypair(*words, "--memory", size, ranks=3)
    assert "panels" in outcome.err
    bits = np.unpackbits(np.load(inputs / "bits.npy")[:, [0, 4097, 8191]], axis=1).astype(int)
    distances = bits @ (1 - bits.T) + (1 - bits) @ bits.T + 100 * np.eye(ROWS, dtype=int)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :3]
    assert outcome.column("j", int) == nearest.ravel().tolist()
    assert outcome.column("distance", int) == np.take_along_axis(distances, nearest, 1).ravel().tolist()


def test_sequences_and_text_run_in_panels_where_the_result_is_too_large(everypair):
    random = np.random.default_rng(3)
    rows = random.choice(list("ACGTN"), size=(8000 if is_cuda() else 2500, 40))
    write("rows.fasta", "".join(f">s{n}\n{''.join(row)}\n" for n, row in enumerate(rows)))
    words = ["knn", "rows.fasta", "-k", 1000, "--min-sites", 20]
    everypair(*words, "-o", "whole.h5")
    in_least_memory(everypair, words, "out.h5")
    assert content("out.h5") == content("whole.h5")


@pytest.mark.parametrize("job", ["knn bits.npy -k 5", "within bits.npy --metric dice --min-similarity 0.8 --count"])
def test_a_checkpoint_keeps_its_panels_on_any_ranks_and_in_any_memory(everypair, inputs, job):
    words = [*words_of(job, inputs), "-o", "out.npy"]
    everypair(*words)
    whole = content("out.npy")
    os.remove("out.npy")
    resumable = [*words, "--checkpoint", "saved"]
    first = everypair(*resumable, "--memory", size_needed(everypair, words)[1], *AT_ONCE, status=75)
    layout = re.search(r"\d+ by \d+ panels", first.err)[0]
    assert layout in everypair(*resumable, *AT_ONCE, ranks=3, status=75).err
    assert_refused(everypair, [*resumable, "--memory", "1M"], "as its checkpoint began it")
    assert "resuming" in everypair(*resumable, ranks=2).err
    assert content("out.npy") == whole and os.listdir() == ["out.npy"]


def test_a_checkpoint_in_panels_notices_a_change_to_the_last_row(everypair, inputs):
    rows = np.load(inputs / "bits.npy")
    np.save("rows.npy", rows)
    words = ["knn", "rows.npy", "-k", 2, "-o", "out.npy", "--checkpoint", "saved", "--threads", 1]
    everypair(*words, "--memory", size_needed(everypair, words)[1], *AT_ONCE, status=75)
    rows[-1, -1] ^= 1
    np.save("rows.npy", rows)
    assert_refused(everypair, words, "belongs to another job", "all rows")


def test_parts_in_panels_merge(everypair, inputs):
    words = words_of("knn bits.npy -k 4 --self", inputs)
    everypair(*words, "-o", "whole.tsv")
    for part in range(3):
        in_least_memory(everypair, [*words, "--part", f"{part}/3"], f"part-{part}.h5")
    everypair("merge", "part-0.h5", "part-1.h5", "part-2.h5", "-o", "merged.tsv")
    assert content("merged.tsv") == content("whole.tsv")


def test_a_row_that_is_not_finite_is_named_by_its_own_number(everypair, inputs):
    rows = np.load(inputs / "points.npy")
    rows[2777, 9] = np.nan
    np.save("rows.npy", rows)
    words = ["knn", "rows.npy", "-k", 1, "-o", "out.npy"]
    assert "row 2777 of the input holds nan" in everypair.refuses(*words, "--memory", size_needed(everypair, words)[1])
    assert os.listdir() == ["rows.npy"]


@pytest.mark.parametrize(
    "job",
    [
        "matrix few_bits.npy",
        "within bits.npy --max-distance 1",
        "within bits.npy --max-distance 1 --count --groups groups.txt",
    ],
)
def test_other_jobs_are_refused_with_a_size_that_is_enough(everypair, inputs, job):
    words = [*words_of(job, inputs), "-o", "out.npy"]
    message, size = size_needed(everypair, words)
    assert "cannot run in panels" in message and os.listdir() == []
    assert "panels" not in everypair(*words, "--memory", size).err


def test_panels_are_refused_where_their_results_have_no_folder(everypair, inputs):
    message = everypair.refuses(*words_of("knn bits.npy -k 3 --memory 60M", inputs), env={"TMPDIR": "missing"})
    assert "in TMPDIR, which has 0 bytes free" in message


def test_a_dry_run_gives_the_memory_of_its_panels(everypair, inputs):
    words = words_of("knn bits.npy -k 3", inputs)
    size = size_needed(everypair, words)[1]
    shown = re.search(r"memory per rank: ([\d.]+) MiB", everypair(*words, "--memory", size, "--dry-run").out)
    assert float(shown[1]) <= float(size.split()[0])


def test_sizes_are_read_as_people_write_them(everypair):
    words = ["knn", write("rows.txt", "01\n10\n"), "-k", 1, "--memory"]
    for size, shown in {
        "2048": "2 KiB",
        "3k": "3 KiB",
        "1.5 MiB": "1.5 MiB",
        "2MB": "1.91 MiB",
        ".001G": "1.02 MiB",
    }.items():
        assert f"--memory is {shown}\n" in everypair.refuses(*words, size)
    for size in ("", "G", "0", "-1G", "8X", "8GG", "nan", "1,5G"):
        assert "--memory needs a size such as" in everypair.refuses(
            *words[:-1], f"--memory={size}" if size else "--memory= "
        )
