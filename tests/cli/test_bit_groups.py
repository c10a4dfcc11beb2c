"""Where the groups of a search come from: a column of the input, or a file of labels as people save it."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import write

HASHES = ["8a", "8b", "8e", "f0"]
NAMES = ["p", "q", "r", "s"]
BATCHES = ["x", "y", "x", "y"]
ROWS = list(zip(HASHES, NAMES, BATCHES, strict=True))
APART = [["0", "1", "1"], ["0", "3", "5"], ["1", "2", "2"], ["2", "3", "6"]]
WITHIN = ["within", "--max-distance", 8]


def table(form, header=""):
    return header + "".join(
        form.format(hex=code, name=name, batch=batch, bits=",".join(f"{int(code, 16):08b}")) + "\n"
        for code, name, batch in ROWS
    )


def hashes():
    return write("v.txt", table("{hex}"))


def pairs(everypair, *arguments, **options):
    outcome = everypair(*WITHIN, *arguments, "--indices", "--quiet", **options)
    assert outcome.err == ""
    return outcome.rows


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (table("{hex},{batch}", "hash,batch\n"), "--skip-same batch"),
        (table("{batch}\t{hex}", "Batch\thash\n"), "--skip-same batch"),
        (table("{name};{batch};{hex};7", "id;batch;hash;size\n"), "--skip-same batch --column hash"),
        (table("{name},{hex},{batch}", "id,hash,batch\n"), "--skip-same batch --id id"),
        (table("{name},{hex},{batch}", "id,hash,batch\n"), "--skip-same batch --column #2"),
        (table("{name},{hex},{batch}", "id,hash,batch\n"), "--skip-same #3 --column hash"),
        (table("{name},{hex},{batch}", ",hash,batch\n"), "--skip-same batch"),
        (table('"{hex}","{batch}"', '"hash","batch"\n'), "--skip-same batch --column hash"),
        (table('"{batch}";"{hex}"', '"batch";"hash"\n'), "--skip-same batch"),
        (table("{hex} {name} {batch}"), "--skip-same #3 --id #2"),
        (table("{hex},{batch}"), "--skip-same #2 --id #2"),
        (table("{batch},{bits}", "batch,a,b,c,d,e,f,g,h\n"), "--skip-same batch"),
        (table("{hex}\t{name}\t{batch}", "#FPS1\n"), "--skip-same #3 --metric hamming"),
        (table("{hex}\t{batch}", "#FPS1\n"), "--skip-same #2 --metric hamming"),
        ("hash,batch\n8a,1\n8b,2\n8e,1.0\nf0,02\n", "--skip-same batch"),
    ],
)
def test_a_column_of_text_through_a_pipe(everypair, text, options):
    assert pairs(everypair, "-", *options.split(), stdin=text) == APART


def records(batches):
    return np.array([(b, [int(code, 16)]) for b, code in zip(batches, HASHES, strict=True)], "U2, (1,)u1")


def test_a_field_of_an_array(everypair):
    np.save("v.npy", records(BATCHES))
    assert pairs(everypair, "v.npy", "--skip-same", "f0") == APART
    assert pairs(everypair, "v.npy", "--skip-same", "#1", "--column", "f1") == APART
    columns = {"batch": [5, 6, 5, 6], "code": records(BATCHES)["f1"]}
    np.savez("v.npz", **columns)
    with h5py.File("v.h5", "w") as file:
        file.update(columns)
    for name in ("v.npz", "v.h5"):
        assert pairs(everypair, name, "--skip-same", "batch") == APART
    assert "--groups" in everypair.refuses(*WITHIN, "v.npy", "--skip-same", "batch")
    np.save("v.npy", records(["x", "", "x", "y"]))
    assert "row 1" in everypair.refuses(*WITHIN, "v.npy", "--skip-same", "f0")


def test_queries_share_the_groups_of_the_input(everypair):
    search = [write("v.csv", table("{hex},{batch}", "hash,batch\n")), "--skip-same", "batch"]
    expected = [["0", "0", "0"], ["0", "2", "1"]]
    assert pairs(everypair, *search, "--queries", write("q.tsv", "batch\thash\ny\t8a\n"), ranks=2) == expected
    assert pairs(everypair, *search, "--query", "8a", "--query-groups", write("qg.txt", "y\n")) == expected
    assert pairs(everypair, *search, "--queries", write("q.txt", "8a\n"), "--query-groups", "qg.txt") == expected
    assert "--query-groups FILE" in everypair.refuses(*WITHIN, *search, "--queries", "q.txt")


@pytest.mark.parametrize(
    "saved",
    [
        b"x\ny\nx\ny",
        b"\xef\xbb\xbfx\r\ny\r\nx\r\ny\r\n\r\n\r\n",
        b"x\ry\rx\ry\r",
        b"# batches\n\n x \ny\t\nx\n# more\ny\n",
        b'"Smith, J"\nSmith K\nSmith, J\n"Smith K"\n',
        b"x;;\ny;;\nx;;\ny;;\n;;\n",
        b"#1\n#2\n#1\n#2\n",
        b"4.1\n4.10\n4.1\n4.10\n",
        b"\xe9\n\xe8\n\xe9\n\xe8\n",
        gzip.compress(b"x\ny\nx\ny\n", mtime=0),
    ],
    ids=repr,
)
def test_a_file_of_labels(everypair, saved):
    Path("labels").write_bytes(saved)
    assert pairs(everypair, hashes(), "--groups", "labels") == APART


def test_labels_in_an_array_or_a_pipe(everypair):
    for labels in (BATCHES, [2**60, 2**60 + 1] * 2, [[0.5], [1.5]] * 2, [True, False] * 2):
        np.save("g.npy", labels)
        assert pairs(everypair, hashes(), "--groups", "g.npy") == APART
    assert pairs(everypair, "v.txt", "--groups", "-", stdin="x\ny\nx\ny\n") == APART
    np.save("g.npy", np.ones((4, 2)))
    assert "one label a row" in everypair.refuses(*WITHIN, "v.txt", "--groups", "g.npy")


@pytest.mark.parametrize(
    ("labels", "queries", "words"),
    [
        ("p x\nq y\nr x\ns y\n", None, "no two labels are equal; a whole line is one, as 'p x'"),
        ("1\n2\n1\n2\n", "1.0\n", "as '1.0' with '1'"),
        ("batch\nx\n\nx\ny\n", None, "g.txt, line 3: an empty line"),
    ],
)
def test_doubtful_labels_draw_a_warning(everypair, labels, queries, words):
    more = ["--query", "8a", "--query-groups", write("qg.txt", queries)] if queries else []
    assert words in everypair(*WITHIN, hashes(), "--groups", write("g.txt", labels), *more, "--quiet").err


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("batch\nx\ny\nx\ny\n", "g.txt has 5 labels, but v.txt has 4 rows; it takes a label a line and no header"),
        ("x\n\nx\ny\n", "g.txt has 3 labels, but v.txt has 4 rows; line 2 is empty"),
        ("", "g.txt has 0 labels"),
        ('x\n""\nx\ny\n', "g.txt, line 2: the label is empty"),
        ("x\ny\nNaN\ny\n", "g.txt, line 3: the label is empty or NaN"),
    ],
)
def test_bad_labels_are_refused(everypair, labels, words):
    assert words in everypair.refuses(*WITHIN, hashes(), "--groups", write("g.txt", labels))


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (table("{hex}"), "--skip-same batch", "--groups FILE"),
        (table("{hex},{name}"), "--skip-same #3", "--groups FILE"),
        (table("{hex}\t{name}", "#FPS1\n"), "--skip-same batch --metric hamming", "--groups FILE"),
        (table("{hex}\t{name}", "#FPS1\n"), "--skip-same #3 --metric hamming", "--groups FILE"),
        (">a\nAC\n>b\nAG\n", "--skip-same batch", "--groups FILE"),
        ("hash,batch\n8a,x\n8b,\n", "--skip-same batch", "line 3: column 'batch' is empty"),
        ("#FPS1\n8a\tp\tx\n8b\tq\n", "--skip-same #3 --metric hamming", "line 3: column '#3' is empty"),
        (table("10,{hex},{batch}", "id,hash,batch\n"), "--skip-same batch", "--column"),
        (table("{name},{hex},{batch}", "id,hash,batch\n"), "--skip-same batch", "--column"),
        (table("{hex},{batch}"), "--skip-same #2 --groups g.txt", "cannot both"),
        (table("{hex},{batch}"), "--skip-same #2 --query 8a", "--query-groups"),
        (table("{hex}"), "--groups g.txt --queries v.txt", "--query-groups"),
        (table("{hex}"), "--groups g.txt --query-groups g.txt", "--queries"),
        (table("{hex}"), "--query-groups g.txt --queries v.txt", "--groups"),
        (table("{hex}"), "--groups g.txt --query 8a --query-groups g.txt", "4 labels, but --query has 1 row"),
    ],
)
def test_groups_that_cannot_be_had_are_refused(everypair, text, options, words):
    write("g.txt", "x\ny\nx\ny\n")
    assert words in everypair.refuses(*WITHIN, write("v.txt", text), *options.split())


def test_an_empty_name_is_no_column(everypair):
    assert "--skip-same needs" in everypair.refuses(*WITHIN, hashes(), "--skip-same", "")


def test_a_plain_array_has_no_column(everypair):
    np.save("v.npy", np.eye(4, dtype=bool))
    assert "--groups FILE" in everypair.refuses(*WITHIN, "v.npy", "--skip-same", "#1")
