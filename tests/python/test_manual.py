"""Runs the Python that the README, the manual and the docstrings show, and compares keywords with options."""

import doctest
import io
import re
import shlex
import shutil
import typing
from pathlib import Path

import everypair as ep
import numpy as np
import pandas as pd
import pytest
from program import ROOT

FUNCTIONS = ["sum", "eval", "top", "matrix", "knn", "within", "closest", "histogram", "clusters", "pick", "tree"]


def run_blocks(text, capsys):
    """What a line prints stands in its comment. Returns the variables."""
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, flags=re.DOTALL))
    variables = {}
    exec(code, variables)
    shown = re.findall(r"^ *print\(.*\)  # (.*)$", code, flags=re.MULTILINE)
    assert shown
    assert capsys.readouterr().out.splitlines() == shown
    return variables


RECIPES = dict(section.split("\n", 1) for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")[1:])


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/products.md"])
def test_pages(page, capsys):
    shutil.copytree(ROOT / "inputs", "inputs")
    run_blocks((ROOT / page).read_text(), capsys)


def agrees_with_rdkit(fingerprints, query, hits, centres, **_):
    from rdkit import DataStructs
    from rdkit.ML.Cluster import Butina

    similarity = DataStructs.BulkTanimotoSimilarity
    assert hits.similarity[0].tolist() == sorted(similarity(query, fingerprints), reverse=True)[:2]
    lower = [1 - value for row, one in enumerate(fingerprints) for value in similarity(one, fingerprints[:row])]
    for cluster in Butina.ClusterData(lower, len(fingerprints), 0.6, isDistData=True):
        assert set(centres[list(cluster)]) == {cluster[0]}


def agrees_with_imagehash(hashes, copies, **_):
    assert copies.distance.tolist() == [hashes[0] - hashes[2]]
    from_hex = ep.Bits.packed([bytes.fromhex(str(one)) for one in hashes])
    assert ep.matrix(from_hex).distance.tolist() == [hashes[i] - hashes[j] for i, j in ((0, 1), (0, 2), (1, 2))]


def agrees_with_ase(atoms, out, **_):
    from ase.calculators.lj import LennardJones

    atoms.calc = LennardJones(sigma=3.4, epsilon=0.0104, rc=10)
    np.testing.assert_allclose(out.forces, atoms.get_forces(), atol=1e-13)


def counts_as_ase_does(atoms, edges, count, **_):
    from ase.neighborlist import neighbor_list

    assert np.array_equal(np.histogram(neighbor_list("d", atoms, edges[-1]), edges)[0], 2 * count)


PEERS = {
    "RDKit molecules": ("rdkit", agrees_with_rdkit),
    "Image hashes": ("imagehash", agrees_with_imagehash),
    "ASE atoms": ("ase", agrees_with_ase),
    "A radial distribution function": ("ase", counts_as_ase_does),
}


@pytest.mark.parametrize("title", RECIPES)
def test_recipes(title, capsys):
    assert PEERS.keys() <= RECIPES.keys()
    package, compare = PEERS.get(title, ("everypair", dict))
    pytest.importorskip(package)
    shutil.copytree(ROOT / "inputs", "inputs")
    compare(**run_blocks(RECIPES[title], capsys))


def test_the_two_sides_of_the_readme_agree(program):
    random = np.random.default_rng(3)
    codes, x, m = random.integers(0, 256, (200, 16), np.uint8), random.random((50, 3)), random.random(50)
    np.save("codes.npy", codes)
    np.save("embeddings.npy", embeddings := random.random((40, 24), np.float32))
    pd.DataFrame(x, columns=list("xyz")).assign(m=m).to_csv("bodies.csv", index=False)
    shutil.copy(ROOT / "inputs/fingerprints.fps", "mols.fps")
    shutil.copy(ROOT / "inputs/atoms.csv", "atoms.csv")
    variables = {"ep": ep, "codes": codes, "embeddings": embeddings, "x": x, "m": m, "atoms": pd.read_csv("atoms.csv")}
    rows = re.findall(r"^\| `everypair (.*)` \| `(.*)` \|$", (ROOT / "README.md").read_text(), flags=re.MULTILINE)
    assert len(rows) >= 4
    for command, call in rows:
        text = io.StringIO(program(*shlex.split(command), "--indices").out)
        expected = pd.read_csv(text, sep="\t")
        assert len(expected) > 0
        pd.testing.assert_frame_equal(eval(call, variables).to_pandas(), expected, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("name", ["everypair", *FUNCTIONS, "prepare", "operator"])
def test_docstrings(name):
    documented = getattr(ep, name, ep)
    example = doctest.DocTestParser().get_doctest(documented.__doc__, dict(vars(ep)), name, None, None)
    outcome = doctest.DocTestRunner().run(example)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


# They concern files of results, or the process.
NO_KEYWORD = "help config o output quiet report repeat dry_run part indices time_limit"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_option_is_a_keyword_that_is_declared_and_described(name, program):
    function = getattr(ep, name)
    hints = typing.get_type_hints(function)
    declared = typing.get_args(hints["options"])[0].__annotations__
    options = re.findall(r"^  --?([a-z-]+)", program(name, "--help").out, flags=re.MULTILINE)
    assert {option.replace("-", "_") for option in options} - {*declared, *hints, *NO_KEYWORD.split()} == set()
    assert [key for key in declared if not re.search(rf"\b{key}\b", function.__doc__ + ep.__doc__)] == []

    # An unknown keyword would be refused before the file is missed.
    given = {"sum": ["gravity"], "eval": ["x"], "top": ["x", 1], "knn": [1], "closest": [1], "pick": [1]}.get(name, [])
    with pytest.raises(ep.Error, match="absent|a limit is required"):
        function(Path("absent"), *given, **dict.fromkeys(declared))
