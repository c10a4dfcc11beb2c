"""What each search must give, from the matrix of all values."""

import h5py
import numpy as np
from program import content
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

SIMILARITIES = ("cosine", "dot")


def products(a, b):
    """Added in the order of the dimensions."""
    return sum(np.outer(a[:, k], b[:, k]) for k in range(a.shape[1]))


def values_of(metric, queries, points):
    a, b = np.asarray(queries, float), np.asarray(points, float)
    if metric not in SIMILARITIES:
        return cdist(a, b, "cityblock" if metric == "manhattan" else metric)
    if metric == "dot":
        return products(a, b)
    squares = np.outer(products(a, a).diagonal(), products(b, b).diagonal())
    return np.clip(products(a, b) / np.sqrt(np.where(squares == 0, 1, squares)), -1, 1)


def columns(path):
    with h5py.File(path) as file:
        return {name: data[()].tolist() for name, data in file.items() if name != "provenance"}


def butina(passes):
    centres = np.full(len(passes), -1)
    for row in sorted(range(len(passes)), key=lambda row: (passes[row].sum(), row), reverse=True):
        if centres[row] < 0:
            centres[row] = row
            centres[passes[row] & (centres < 0)] = row
    return centres


def searches(values, *, one_set, similarity=False, symmetric=True, skipped=False, last_edge=None, share=1 / 50):
    """Yields a command's words and the columns of its result. About that share of the pairs passes the limit."""
    name, sign = ("similarity", -1) if similarity else ("distance", 1)
    paired = ~(np.eye(*values.shape, dtype=bool) & one_set | skipped)
    listed = np.triu(paired) if one_set and symmetric else paired
    ranked = np.sort(sign * values[listed])
    limit = float(sign * ranked[int(len(ranked) * share)])
    option = ["--min-similarity" if similarity else "--max-distance", repr(limit)]
    passes = paired & (sign * values <= sign * limit)

    j = np.argsort(np.where(paired, sign * values, np.inf), axis=1, kind="stable")[:, :4]
    yield ["knn", "-k", 4], {"j": j, name: np.take_along_axis(values, j, 1)}
    i, j = np.nonzero(passes & listed)
    yield ["within", *option], {"i": i, "j": j, name: values[i, j]}
    yield ["within", "--count", *option], {"count": passes.sum(1)}
    best = np.argsort(sign * values[i, j], kind="stable")[:9]
    yield ["closest", "-k", 9], {"i": i[best], "j": j[best], name: values[i, j][best]}
    binned = ranked if last_edge is None else ranked[ranked <= last_edge]
    edges = np.unique(sign * binned[:: len(binned) // 5])
    counts = np.histogram(values[listed], edges)[0]
    yield ["histogram", "--edges", ",".join(map(repr, edges.tolist()))], {name: edges[:-1], "count": counts}
    if skipped is False:
        yield ["matrix"], {name: values[listed] if one_set and symmetric else values}
    if one_set and symmetric:
        labels = connected_components(passes)[1]
        yield ["clusters", *option], {"cluster": np.unique(labels, return_index=True)[1][labels]}
        yield ["clusters", "--method", "butina", *option], {"cluster": butina(passes)}


def check_searches(everypair, arguments, expected, **options):
    for (command, *own), wanted in expected:
        everypair(command, *arguments, *own, "-o", "out.h5", **options)
        found = columns("out.h5")
        assert {name: found[name] for name in wanted} == {name: c.tolist() for name, c in wanted.items()}, command


def check_same_bytes(everypair, words):
    """On other threads and kernels, in parts and on ranks."""
    everypair(*words, "--threads", 1, "-o", "whole.h5")
    for options in (["--threads", 3, "--checkpoint", "run.ckpt"], ["--portable"]):
        everypair(*words, *options, "-o", "other.h5")
        assert content("other.h5") == content("whole.h5")
    for part in range(2):
        everypair(*words, "--part", f"{part}/2", "-o", f"part-{part}.h5")
    everypair("merge", "part-1.h5", "part-0.h5", "-o", "other.h5")
    assert content("other.h5") == content("whole.h5")
    everypair(*words, "--threads", 1, "-o", "other.h5", ranks=2)
    assert content("other.h5") == content("whole.h5")
