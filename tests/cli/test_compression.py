"""Compressed inputs and .npz read as the plain files do, and text is written through gzip."""

import bz2
import gzip
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from long_jobs import AT_ONCE
from program import ROOT, content, write

POINTS = np.random.default_rng(1).random((40, 3))
CODES = np.random.default_rng(2).integers(0, 256, (40, 16), dtype=np.uint8)
SUM = ("--pair", "gaussian", "--set", "h=1")


def zstd(data):
    """A frame with a window of 128 KiB and one stored block."""
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


COMPRESSIONS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}


def piped(everypair, data, *arguments):
    command = everypair.command(*arguments)
    return subprocess.run(command, input=data, env=everypair.environment(), capture_output=True, check=True).stdout


@pytest.mark.parametrize("ending", COMPRESSIONS)
def test_compressed_inputs(everypair, ending):
    np.savetxt("a.txt", POINTS)
    np.save("a.npy", POINTS)
    wanted = everypair("sum", "a.txt", *SUM).out
    for name in ("a.txt", "a.npy"):
        plain = content(name)
        members = COMPRESSIONS[ending](plain[:333]) + COMPRESSIONS[ending](plain[333:])
        Path("packed").write_bytes(members)
        assert everypair("sum", "packed", *SUM).out == wanted
        assert piped(everypair, members, "sum", "-", *SUM).decode() == wanted

    Path(f"a.fps.{ending}").write_bytes(COMPRESSIONS[ending](b"0f01\ta\n"))
    assert "fps" in everypair("info", f"a.fps.{ending}").out


def test_a_damaged_second_member_of_gzip_is_refused(everypair):
    first, second = gzip.compress(b"x\n1\n2\n"), gzip.compress(b"3\n4\n")
    Path("a.gz").write_bytes(first + b"\x1e" + second[1:])
    assert "damaged after member 1" in everypair.refuses("sum", "a.gz", *SUM)
    Path("a.gz").write_bytes(gzip.compress(b"0110\n0111\n") + bytes(len(second)))
    assert "lost data" in everypair("knn", "a.gz", "-k", 1, "--quiet").err


def save_zip64(path, **arrays):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        np.savez(path, **arrays)
    assert b"PK\x06\x06" in content(path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, save_zip64])
def test_npz(everypair, save):
    np.save("points.npy", POINTS)
    np.save("codes.npy", CODES)
    wanted = everypair("sum", "points.npy", *SUM).out
    save("many.npz", points=np.asfortranarray(POINTS), codes=CODES, name=[f"n{k}" for k in range(40)])
    save("one.npz", points=POINTS, scale=2.0)
    save("columns.npz", z=POINTS[:, 2], y=POINTS[:, 1], x=POINTS[:, 0])
    for name in ("many.npz:points", "many.npz:/points", "one.npz", "columns.npz"):
        assert everypair("sum", name, *SUM).out == wanted
    assert piped(everypair, content("one.npz"), "sum", "-", *SUM).decode() == wanted

    nearest = everypair("knn", "codes.npy", "-k", 1)
    assert everypair("knn", "many.npz:codes", "-k", 1).out == nearest.out
    named = everypair("knn", "many.npz", "--column", "codes", "--id", "name", "-k", 1)
    assert named.column("j", str) == [f"n{j}" for j in nearest.column("j", int)]


def test_npz_under_ranks(everypair):
    np.savez("a.npz", POINTS)
    assert everypair("eval", "a.npz", "--formula", "y", ranks=2).column("value") == POINTS[:, 1].tolist()


def test_npz_that_is_no_table(everypair):
    np.savez("two.npz", a=POINTS, b=POINTS)
    np.savez("uneven.npz", x=[1, 2], y=[1])
    np.savez("objects.npz", x=np.array([{}, 1], dtype=object))
    for name, cause in [
        ("two.npz", "as in two.npz:a"),
        ("two.npz:c", "it holds 'a', 'b'"),
        ("uneven.npz", "uneven.npz:y has 1 row"),
        ("objects.npz", "pickled"),
        (write("text.npz", "1\n2\n"), "does not start as a .npz"),
    ]:
        assert cause in everypair.refuses("sum", name, *SUM)


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        (("knn", "codes.npy", "-k", 2), "csv"),
        (("matrix", "codes.npy"), "tsv"),
        (("sum", "points.npy", *SUM), "tsv"),
        (("generate", "bits", "-n", 9), "txt"),
        (("generate", "points", "-n", 9), "CSV"),
    ],
)
def test_gzipped_output(everypair, command, ending):
    np.save("points.npy", POINTS)
    np.save("codes.npy", CODES)
    everypair(*command, "-o", f"a.{ending}")
    everypair(*command, "-o", f"a.{ending}.gz")
    assert gzip.decompress(content(f"a.{ending}.gz")) == content(f"a.{ending}")


def test_gzipped_output_is_the_same_bytes_however_it_was_run(everypair):
    everypair("generate", "bits", "-n", 20_000, "-o", "codes.npy")
    job = ("within", "codes.npy", "--max-distance", 44)
    everypair(*job, "--threads", 1, "-o", "one.tsv.gz")
    assert gzip.decompress(content("one.tsv.gz")).decode() == everypair(*job).out

    everypair(*job, "-o", "ranks.tsv.gz", ranks=3)
    for part in range(2):
        everypair(*job, "--part", f"{part}/2", "-o", f"{part}.h5")
    everypair("merge", "0.h5", "1.h5", "-o", "merged.tsv.gz")
    resumable = (*job, "-o", "resumed.tsv.gz", "--checkpoint", "saved")
    everypair(*resumable, "--threads", 1, *AT_ONCE, status=75)
    assert not Path("resumed.tsv.gz").exists()
    everypair(*resumable, ranks=2)
    for name in ("ranks", "merged", "resumed"):
        assert content(f"{name}.tsv.gz") == content("one.tsv.gz")


def test_plot_reads_gzipped_text(everypair):
    everypair("histogram", ROOT / "inputs/codes.txt", "-o", "a.csv.gz")
    subprocess.run([sys.executable, ROOT / "scripts/plot", "a.csv.gz", "-o", "a.png"], check=True)
    assert content("a.png").startswith(b"\x89PNG")


def test_only_text_is_written_through_gzip(everypair):
    np.save("codes.npy", CODES)
    for name in ("a.npy.gz", "a.gz", "a.tsv.xz"):
        assert ".tsv.gz" in everypair.refuses("matrix", "codes.npy", "-o", name)
