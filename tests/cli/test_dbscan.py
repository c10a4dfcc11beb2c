"""`clusters --method dbscan`, on points and bits, against its definition."""

import itertools

import numpy as np
import pytest
from long_jobs import AT_ONCE
from point_reference import values_of
from program import write
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

RANDOM = np.random.default_rng(5)
PLANE = RANDOM.integers(60, size=(900, 2)).astype(float)
WIDE = RANDOM.normal(size=(20, 24))[RANDOM.integers(20, size=500)] + RANDOM.normal(size=(500, 24))
BITS = (RANDOM.random((25, 64)) < 0.5)[RANDOM.integers(25, size=400)] ^ (RANDOM.random((400, 64)) < 0.1)
DBSCAN = ("--method", "dbscan", "--min-samples")


def dbscan(distances, limit, min_samples):
    distances = distances + np.diag(np.full(len(distances), np.inf))
    near = distances <= limit
    cores = np.flatnonzero(near.sum(1) + 1 >= min_samples)
    clusters = np.full(len(near), -1)
    if len(cores) == 0:
        return clusters.tolist()
    components = connected_components(near[np.ix_(cores, cores)])[1]
    names = cores[np.unique(components, return_index=True)[1]][components]
    joins = near[:, cores].any(1)
    clusters[joins] = names[distances[:, cores].argmin(1)][joins]
    clusters[cores] = names
    return clusters.tolist()


@pytest.mark.parametrize(
    ("rows", "options", "distances", "limit"),
    [
        (PLANE, ("--max-distance", 2), cdist(PLANE, PLANE), 2),
        (PLANE, ("--distance", "r2", "--max-distance", 5), cdist(PLANE, PLANE, "sqeuclidean"), 5),
        (WIDE, ("--metric", "cosine", "--min-similarity", 0.6), -values_of("cosine", WIDE, WIDE), -0.6),
        (BITS, ("--max-distance", 10), 64 * cdist(BITS, BITS, "hamming"), 10),
    ],
    ids=["tree", "formula", "embeddings", "bits"],
)
def test_cores_borders_and_noise_with_skipped_pairs(everypair, rows, options, distances, limit):
    np.save("rows.npy", rows)
    groups = np.arange(len(rows)) % 9
    listed = np.argwhere(distances <= limit)[::7]
    listed = listed[listed[:, 0] != listed[:, 1]]
    np.savetxt("groups.txt", groups, "%d")
    np.savetxt("skip.txt", listed, "%d")
    distances = np.where(groups[:, None] == groups, np.inf, distances)
    distances[tuple(listed.T)] = distances[tuple(listed.T[::-1])] = np.inf
    expected = dbscan(distances, limit, 4)
    assert -1 in expected
    assert expected != dbscan(distances, limit, 2)
    job = ("clusters", "rows.npy", *options, *DBSCAN, 4, "--groups", "groups.txt", "--skip", "skip.txt")
    assert everypair(*job).column("cluster", int) == expected


@pytest.mark.parametrize("min_samples", [1, 2, 1000])
def test_every_row_a_core_or_none(everypair, min_samples):
    np.save("rows.npy", PLANE)
    found = everypair("clusters", "rows.npy", "--max-distance", 1, *DBSCAN, min_samples).column("cluster", int)
    assert found == dbscan(cdist(PLANE, PLANE), 1, min_samples)


def test_each_sweep_resumes_on_other_ranks(everypair):
    np.save("rows.npy", PLANE)
    job = ("clusters", "rows.npy", "--max-distance", 2, *DBSCAN, 4, "--checkpoint", "saved", "-o", "out.npy", *AT_ONCE)
    later = 0
    for turn in itertools.count():
        outcome = everypair(*job, ranks=1 + turn % 3, status=(0, 75))
        later += "later sweep" in outcome.err
        if "stopped" not in outcome.err:
            break
    assert later >= 2
    assert np.load("out.npy").ravel().astype(int).tolist() == dbscan(cdist(PLANE, PLANE), 2, 4)


def test_scikit_learns_answer_on_the_digits(everypair, data):
    job = ("clusters", data / "points/digits.csv.gz", "--position", "p*", "--max-distance", 20.5, *DBSCAN, 5)
    clusters = everypair(*job).column("cluster", int)
    assert (len(set(clusters) - {-1}), clusters.count(-1)) == (26, 386)


def test_a_border_row_passes_the_limit_as_it_did_when_counted(everypair):
    """The formula rounds differently in its two orders, and the limit is the value of rows 0 and 1."""
    write("rows.csv", "x,l\n0.303194829291645,0\n0.4534978894806515,1\n0.0,1\n")
    pairs = ("--distance", "abs(x_i-x_j)+3.3*x_i*x_j", "--skip-same", "l", "--max-distance")
    limit = everypair("within", "rows.csv", *pairs, 1).rows[0][2]
    assert everypair("clusters", "rows.csv", *pairs, limit, *DBSCAN, 3).column("cluster", int) == [0, 0, 0]


def test_noise_has_an_empty_id(everypair):
    write("rows.csv", "name,x\na,0\nb,1\nc,2\nd,9\n")
    outcome = everypair("clusters", "rows.csv", "--id", "name", "--max-distance", 1, *DBSCAN, 3)
    assert outcome.rows == [["a", "b"], ["b", "b"], ["c", "b"], ["d", ""]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--method", "dbscan"), "needs --min-samples"),
        (("--min-samples", 3), "for the method dbscan"),
        ((*DBSCAN, 0), "at least 1"),
        ((*DBSCAN, 3, "--part", "0/2", "-o", "part.h5"), "no --part"),
    ],
)
def test_refusals(everypair, options, words):
    np.save("rows.npy", PLANE)
    assert words in everypair("clusters", "rows.npy", "--max-distance", 1, *options, status=2).err
