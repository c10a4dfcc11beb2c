"""`tree` against Prim's method and SciPy's single linkage, and the Newick and PHYLIP files."""

import gzip
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from long_jobs import AT_ONCE
from pick_reference import KINDS, spanning_tree
from program import ROOT, write
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.spatial.distance import pdist, squareform


def edges_of(outcome, sign=1):
    return [(int(i), int(j), sign * float(value)) for i, j, value in outcome.rows]


@pytest.mark.parametrize("name", KINDS)
def test_the_tree_and_a_forest_under_skips_and_a_limit(everypair, name):
    kind = KINDS[name]
    np.save("rows.npy", kind.rows)
    distances = kind.distances()
    whole = spanning_tree(distances)
    outcome = everypair("tree", "rows.npy", *kind.options)
    assert outcome.header == ["i", "j", kind.name]
    assert edges_of(outcome, kind.sign) == whole

    groups = np.arange(len(distances)) % 3 - 2
    listed = np.array([edge[:2] for edge in whole[::2]])
    np.savetxt("groups.txt", groups, "%d")
    np.savetxt("skip.txt", listed, "%d")
    limit = whole[-4][2] + (1e-9 if kind.sign < 0 else 0)
    distances[(groups[:, None] == groups) | (distances > limit)] = np.inf
    distances[tuple(listed.T)] = distances[tuple(listed.T[::-1])] = np.inf
    forest = spanning_tree(distances)
    assert len(forest) < len(whole)
    skips = ("--groups", "groups.txt", "--skip", "skip.txt", *kind.limit(limit))
    assert edges_of(everypair("tree", "rows.npy", *kind.options, *skips, "--portable"), kind.sign) == forest


def test_each_sweep_resumes_on_other_ranks(everypair):
    np.save("rows.npy", KINDS["plane"].rows)
    later = 0
    for turn in itertools.count():
        job = ("tree", "rows.npy", "--checkpoint", "saved", "-o", "out.npy", *AT_ONCE)
        outcome = everypair(*job, ranks=1 + turn % 3, status=(0, 75))
        later += "later sweep" in outcome.err
        if "stopped" not in outcome.err:
            break
    assert later >= 1
    assert np.load("out.npy").tolist() == spanning_tree(KINDS["plane"].distances())


def path_lengths(newick, rows):
    """Between the leaves of a tree whose labels are row numbers."""
    lengths, stack = np.zeros((rows, rows)), [[]]
    for token in re.findall(r"[()]|:[^,);]+|\d+", newick):
        if token == "(":
            stack.append([])
        elif token == ")":
            left, right = stack.pop()
            lengths[np.ix_(list(left), list(right))] = np.add.outer(list(left.values()), list(right.values()))
            stack[-1].append(left | right)
        elif token[0] == ":":
            stack[-1][-1] = {leaf: depth + float(token[1:]) for leaf, depth in stack[-1][-1].items()}
        else:
            stack[-1].append({int(token): 0})
    return lengths + lengths.T


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_newick_has_scipys_cophenetic_distances(everypair, metric):
    rows = KINDS["cosine"].rows[:200]
    np.save("rows.npy", rows)
    everypair("tree", "rows.npy", "--metric", metric, "-o", "tree.nwk")
    expected = squareform(cophenet(linkage(pdist(rows, metric), "single")))
    np.testing.assert_allclose(path_lengths(Path("tree.nwk").read_text(), 200), expected, atol=1e-12)


def test_newick_quotes_ids_and_gives_a_forest_a_tree_a_line(everypair):
    write("rows.csv", 'name,x\nplain,0\n"a, b",2\nit\'s,6\nward_1,100\n(x):1;,102\n,500\n')
    everypair("tree", "rows.csv", "--id", "name", "--max-distance", 10, "-o", "tree.nwk.gz")
    trees = gzip.decompress(Path("tree.nwk.gz").read_bytes()).decode().splitlines()
    assert trees == ["((plain:1,'a, b':1):1,'it''s':2);", "('ward_1':1,'(x):1;':1);", "'';"]


def test_a_dendrogram_as_deep_as_it_has_rows_and_one_of_one_row(everypair):
    np.save("rows.npy", np.arange(200_000.0)[:, None] ** 2)
    everypair("tree", "rows.npy", "-o", "tree.nwk")
    assert Path("tree.nwk").read_text().startswith("(" * 199_999 + "0:0.5,1:0.5):1,2:1.5)")
    everypair("tree", write("one.csv", "x\n3\n"), "-o", "tree.nwk")
    assert Path("tree.nwk").read_text() == "0;\n"


@pytest.mark.parametrize(("command", "output", "second"), [("tree", "t.nwk", "S 1"), ("matrix", "m.phy", "S_1")])
def test_names_that_repeat_draw_a_warning(everypair, command, output, second):
    table = write("t.csv", f"id,x\nS 1,0\n{second},1\nb,3\n")
    assert f"several rows are named '{second}'" in everypair(command, table, "--id", "id", "-o", output).err


def test_phylip_whole_and_from_parts(everypair):
    write("rows.csv", "name,x\nshort,0\na rather long name,2.5\nc,7\n")
    expected = "3\nshort      0 2.5 7\na_rather_long_name 2.5 0 4.5\nc          7 4.5 0\n"
    assert "a_rather_long_name" in everypair("matrix", "rows.csv", "--id", "name", "-o", "whole.phy").err
    for part in (0, 1):
        everypair("matrix", "rows.csv", "--id", "name", "--part", f"{part}/2", "-o", f"{part}.h5")
    everypair("merge", "0.h5", "1.h5", "-o", "merged.phy")
    assert Path("whole.phy").read_text() == Path("merged.phy").read_text() == expected
    assert "tree" in everypair.refuses("merge", "0.h5", "1.h5", "-o", "merged.nwk")


def test_phylip_holds_one_minus_a_similarity(everypair):
    everypair("matrix", write("rows.txt", "1111\n1000\n0000\n"), "--metric", "tanimoto", "-o", "m.phy", ranks=2)
    assert Path("m.phy").read_text() == "3\n0          0 0.75 1\n1          0.75 0 1\n2          1 1 0\n"


@pytest.mark.parametrize("options", [("--metric", "dot"), ("--distance", "abs(x_i - x_j) - 5")])
def test_negative_distances(everypair, options):
    job = (write("rows.csv", "x\n1\n2\n3\n"), *options)
    for ranks in (1, 2):
        assert "no negative distances" in everypair("matrix", *job, "-o", "m.phy", ranks=ranks, status=2).err
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]
    assert "branches are negative" in everypair("tree", *job, "-o", "tree.nwk").err
    assert "warning" not in everypair("tree", *job).err


def test_dot_products_of_unit_vectors(everypair):
    job = (write("rows.csv", "x,y\n1.0000001,0\n1,0\n0,1\n"), "--metric", "dot")
    everypair("matrix", *job, "-o", "m.phy")
    assert Path("m.phy").read_text().splitlines()[1].split() == ["0", "0", "0", "1"]


CODES = ROOT / "inputs/codes.txt"
ONE_WAY = ("--metric", "tversky", "--alpha", 1, "--beta", 0)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("tree", CODES, "--part", "0/2", "-o", "part.h5"), "no --part"),
        (("tree", CODES, *ONE_WAY), "the same both ways"),
        (("tree", CODES, "-o", "out.phy"), "`matrix`"),
        (("knn", CODES, "-k", 1, "-o", "out.nwk"), "`tree`"),
        (("matrix", CODES, "--long", "-o", "out.phy"), "square"),
        (("matrix", CODES, "--queries", CODES, "-o", "out.phy"), "one set"),
        (("matrix", CODES, *ONE_WAY, "-o", "out.phy"), "the same both ways"),
        (("generate", "bits", "-n", 3, "-o", "out.phy"), "cannot tell the format"),
    ],
)
def test_refusals(everypair, arguments, words):
    assert words in everypair.refuses(*arguments)
    assert list(Path().iterdir()) == []
