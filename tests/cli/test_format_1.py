"""Files of format version 1 stay readable. Once a release has the format, those in format_1/ are never made anew.

With three.txt and codes.npy as below, they came from:

    everypair knn three.txt -k 1 -o result.h5
    everypair knn three.txt -k 1 --part 0/1 -o knn-part.h5
    everypair matrix three.txt --part 0/1 -o matrix-part.h5
    everypair within codes.npy --max-distance 36 -o pairs.tsv --checkpoint within.ckpt --time-limit 0.001s
"""

import shutil
from pathlib import Path

import pytest
from program import content, write


@pytest.fixture(autouse=True)
def old_files(everypair):
    shutil.copytree(Path(__file__).with_name("format_1"), ".", dirs_exist_ok=True)


def test_a_result_keeps_its_form(everypair):
    everypair("knn", write("three.txt", "0011 a\n0101 b\n0111 c\n"), "-k", 1, "-o", "new.h5")
    assert content("new.h5") == content("result.h5")
    assert "3 x 1 int64" in everypair("info", "result.h5").out


def test_parts_merge(everypair):
    assert everypair("merge", "knn-part.h5").rows == [["a", "c", "1"], ["b", "c", "1"], ["c", "a", "1"]]
    assert everypair("merge", "matrix-part.h5").out == "\ta\tb\tc\na\t0\t2\t1\nb\t2\t0\t1\nc\t1\t1\t0\n"


def test_a_checkpoint_resumes(everypair):
    everypair("generate", "bits", "-n", 20_000, "-o", "codes.npy")
    job = ("within", "codes.npy", "--max-distance", 36)
    assert "resuming" in everypair(*job, "-o", "pairs.tsv", "--checkpoint", "within.ckpt").err
    assert Path("pairs.tsv").read_text() == everypair(*job).out
