"""What Python adds to `tree`, `pick`, leaders and slots: linkages, and arrays and tables in place of files."""

import everypair as ep
import numpy as np
import pandas as pd
import pytest
from pick_reference import KINDS, leaders, max_min
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_linkage_is_scipys(metric):
    x = KINDS["cosine"].rows
    ours, theirs = ep.tree(x, metric=metric).to_linkage(), hierarchy.linkage(pdist(x, metric), "single")
    assert np.array_equal(ours[:, [0, 1, 3]], theirs[:, [0, 1, 3]])
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], atol=1e-14)


def test_the_trees_of_a_forest_join_at_infinity():
    forest = ep.tree([[0.0], [10.0], [1.0], [20.0]], max_distance=2)
    assert forest.to_linkage().tolist() == [[0, 2, 1, 2], [1, 4, np.inf, 3], [3, 5, np.inf, 4]]
    assert hierarchy.is_valid_linkage(forest.to_linkage())
    with pytest.raises(ep.Error, match="ep.tree"):
        ep.closest([[0.0], [1.0]], k=1).to_linkage()


@pytest.mark.parametrize("name", ["plane", "cosine", "tanimoto"])
def test_prepared_inputs_with_held_rows_and_preferences(name):
    kind = KINDS[name]
    metric, distances = (*kind.options, "euclidean")[bool(kind.options)], kind.distances()
    library = ep.prepare(kind.rows, metric=metric)
    picks = ep.pick(library, k=20, have=kind.rows[:2], first=9)
    assert [*zip(picks.i, kind.sign * picks[kind.name], strict=True)] == max_min(distances, 20, 9, distances[:2].min(0))
    assert np.array_equal(ep.tree(library).j, ep.tree(kind.rows, metric=metric).j)

    scores, limit = np.arange(len(distances)) % 11, np.quantile(distances, 0.03) + 1e-9
    keyword = {"max_distance": limit} if kind.sign > 0 else {"min_similarity": -limit}
    found = ep.clusters(library, method="leader", prefer=scores, **keyword).cluster
    assert found.tolist() == leaders(distances <= limit, np.argsort(-scores, kind="stable"))


def test_columns_of_a_dataframe():
    table = pd.DataFrame({"name": list("pqr"), "a": [1, 1, 2], "b": ["INF-7", "7", "LNF"], "c": [np.nan, 3, 4]})
    pairs = ep.within(table, metric="alleles", id="name", max_distance=9, sites=True)
    assert (pairs.distance.tolist(), pairs.sites.tolist(), pairs.ids) == ([0, 1, 2], [2, 1, 2], list("pqr"))
    assert pairs.to_scipy().toarray().tolist() == [[0, 0, 1], [0, 0, 2], [1, 2, 0]]
    assert ep.pick(table, k=2, metric="alleles", id="name", first="r").i.tolist() == [2, 1]
    kept = ep.clusters(
        table.assign(q=[1, 2, 0]), metric="alleles", id="name", max_distance=0, method="leader", prefer="q"
    )
    assert kept.cluster.tolist() == [1, 1, 2]
    assert ep.knn([[1, 2, 3], [1, 2, 4]], k=1, metric="minhash", queries=[9, 2, 4]).similarity.tolist() == [[2 / 3]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "ids"), [("FILE", [101, 102]), ("Unnamed: 0", [101, 102]), ("Probe", ["p", "q"])])
def test_the_first_column_of_a_table_holds_the_ids(name, ids):
    table = pd.DataFrame({name: ids, "l1": [1, 1], "l2": [2, 3]})
    found = ep.closest(table, k=1, metric="alleles", sites=True)
    assert (found.distance.tolist(), found.sites.tolist(), found.ids) == ([1], [2], [str(one) for one in ids])
    assert ep.closest(table.set_index(name), k=1, metric="alleles", sites=True).sites.tolist() == [2]
    assert ep.knn(table, queries=table[1:], k=2, metric="minhash").similarity.tolist() == [[1, 0.5]]


@pytest.mark.parametrize(
    ("columns", "metric"),
    [({"doc": [7, 8], "a": [1, 1]}, "minhash"), ({"Probe": range(1, 7), "aroC": [1] * 6}, "alleles")],
)
def test_numbers_that_may_be_ids_draw_a_warning(columns, metric):
    with pytest.warns(Warning, match='id="#1"'):
        ep.closest(pd.DataFrame(columns), k=1, metric=metric)


def test_the_linkage_of_dot_products_that_round_past_one():
    assert hierarchy.is_valid_linkage(ep.tree([[1.0000001, 0], [1, 0], [0, 1]], metric="dot").to_linkage())


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: ep.tree([[1.0], [2.0], [3.0]], metric="dot").to_linkage(), "no negative distances"),
        (lambda: ep.knn([[1, 2], [3, -4]], k=1, metric="minmax"), "row 1: slot 1 holds '-4'"),
        (lambda: ep.pick([[0.0], [1.0]], k=1, first=2), "rows are 0 to 1"),
        (lambda: ep.clusters([[0.0], [1.0]], max_distance=1, method="leader", prefer=[1]), "1 value"),
        (lambda: ep.knn(ep.Bits([[1, 0], [0, 1]]), k=1, metric="minhash"), "holds bits"),
        (lambda: ep.prepare([[1, 2]], metric="minhash"), "as they are"),
    ],
)
def test_mistakes(call, words):
    with pytest.raises(ep.Error, match=words):
        call()
