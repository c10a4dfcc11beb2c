"""The bit commands on small inputs that tools get wrong, on real data with answers from elsewhere, and on bad input."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest
from program import write


def vectors(text, name="v.txt"):
    return write(name, "".join(f"{word}\n" for word in text.split()))


def numbers(outcome):
    return [tuple(int(cell) for cell in row) for row in outcome.rows]


def test_distance_of_two_rows(everypair):
    rows = vectors("00000000001000001111 00000000000000001111")
    assert everypair("matrix", rows).out == "\t0\t1\n0\t0\t1\n1\t1\t0\n"
    assert everypair("matrix", rows, "--long").out == "i\tj\tdistance\n0\t1\t1\n"
    assert numbers(everypair("matrix", rows, "--long", "--square")) == [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0)]


def test_a_duplicate_is_a_neighbour_but_a_row_is_not_its_own(everypair):
    assert numbers(everypair("knn", vectors("00 00 01"), "-k", 1)) == [(0, 1, 0), (1, 0, 0), (2, 0, 1)]


@pytest.mark.parametrize(("k", "rows"), [(2, [0, 1]), (3, [0, 1, 2]), (9, [0, 1, 2, 3]), ("1e15", [0, 1, 2, 3])])
def test_ties_go_to_the_lower_row(everypair, k, rows):
    assert everypair("knn", vectors("1000 0100 0010 0001"), "--query", "0000", "-k", k).column("j", int) == rows


def test_hdf5_has_k_places_even_where_no_row_fills_them(everypair):
    everypair("knn", vectors("1000 0100 0111"), "-k", 4, "--max-distance", 2, "-o", "k.h5")
    with h5py.File("k.h5") as file:
        assert file["j"][:].tolist() == [[1, -1, -1, -1], [0, 2, -1, -1], [1, -1, -1, -1]]
        assert file["distance"][:].tolist() == [[2, 4, 4, 4], [2, 2, 4, 4], [2, 4, 4, 4]]
    assert "memory" in everypair.refuses("knn", "v.txt", "-k", "1e15", "-o", "k.h5")


@pytest.mark.parametrize("width", [2, 63, 64, 65, 128, 166, 2049])
def test_padding_changes_nothing(everypair, width):
    for pad in (str.ljust, str.rjust):
        rows = vectors(" ".join(pad(row, width, "0") for row in ("00", "01", "11")))
        assert numbers(everypair("within", rows, "--max-distance", 1)) == [(0, 1, 1), (1, 2, 1)]


@pytest.mark.parametrize(("width", "kind"), [(255, "uint8"), (256, "uint16"), (65535, "uint16"), (65536, "uint32")])
def test_a_matrix_has_the_narrowest_type_that_holds_it(everypair, width, kind):
    everypair("matrix", vectors(f"{'0' * width} {'1' * width}"), "-o", "m.h5")
    with h5py.File("m.h5") as file:
        assert (file["distance"].dtype, file["distance"][:].tolist()) == (kind, [width])


def test_a_count_past_32_bits(everypair):
    assert numbers(everypair("histogram", vectors("01 " * 92683))) == [(0, 4_295_022_903), (1, 0), (2, 0)]


def test_a_minimum_similarity_is_exact(everypair):
    def hits(limit):
        rows = vectors("1111111111 1111111000")
        return everypair("within", rows, "--metric", "tanimoto", "--min-similarity", limit).rows

    assert hits("0.7") == [["0", "1", "0.7"]]
    assert hits("0.70000000000000000000000000000001") == []


def test_empty_fingerprints_have_similarity_zero(everypair):
    outcome = everypair("matrix", vectors("000 000 011 111"), "--metric", "tanimoto")
    assert [[float(cell) for cell in row[1:]] for row in outcome.rows] == [
        [0, 0, 0, 0],
        [0, 0, 0, 0],
        [0, 0, 1, 2 / 3],
        [0, 0, 2 / 3, 1],
    ]


def test_tanimoto_bins_are_named_by_their_lower_edges(everypair):
    outcome = everypair("histogram", vectors("1100 1100 1000 0001"), "--metric", "tanimoto", "--bins", 4)
    assert outcome.out == "similarity\tcount\n0\t3\n0.25\t0\n0.5\t2\n0.75\t1\n"


def test_a_chain_is_one_cluster(everypair):
    rows = vectors("0000 0111 0001 0011")
    assert everypair("clusters", rows, "--max-distance", 1).column("cluster", int) == [0, 0, 0, 0]
    assert everypair("clusters", rows, "--max-distance", 1, "--method", "butina").column("cluster", int) == [0, 3, 3, 3]


def test_condensed_order_and_the_closest_pair(everypair):
    rows = vectors("00010011 01010101 11000000 11000011")
    everypair("matrix", rows, "-o", "m.npy")
    assert np.load("m.npy").tolist() == [3, 5, 3, 4, 4, 2]
    assert numbers(everypair("closest", rows, "-k", 1)) == [(2, 3, 2)]
    assert everypair("closest", rows, "-k", "1e18").column("distance", int) == [2, 3, 3, 4, 4, 5]


def test_one_row_has_no_pairs(everypair):
    row = vectors("0110")
    for command in (["knn", "-k", 3], ["closest", "-k", 3], ["within", "--max-distance", 4], ["matrix", "--long"]):
        assert everypair(*command, row).out == "i\tj\tdistance\n"
    assert numbers(everypair("clusters", row, "--max-distance", 4, "--method", "butina")) == [(0, 0)]
    everypair("matrix", row, "-o", "m.h5")
    with h5py.File("m.h5") as file:
        assert file["distance"].shape == (0,)


def test_snp_distance_leaves_out_unknown_sites(everypair):
    sequences = write("s.fasta", ">a\nACGTN-aR\n>b\nACGAAAtA\n")
    assert everypair("matrix", sequences, "--long").rows == [["a", "b", "2"]]
    assert everypair("matrix", sequences, "--long", "--all-sites").rows == [["a", "b", "5"]]


def test_sequences_that_never_vary(everypair):
    sequences = write("s.fasta", ">a\nACGT\n>b\nACGT\n>c\nACNT\n")
    assert numbers(everypair("histogram", sequences)) == [(0, 3), (1, 0), (2, 0), (3, 0), (4, 0)]
    assert everypair("within", sequences, "--max-distance", 0, "--min-sites", 4).rows == [["a", "b", "0"]]


def test_a_mostly_unknown_sequence_draws_a_warning_and_min_sites_keeps_it_out(everypair):
    sequences = write("s.fasta", ">a\nAAAAAAAAAA\n>poor\nANNNNNNNNN\n>b\nACCCCCAAAA\n")
    joined = everypair("clusters", sequences, "--max-distance", 1, "--quiet")
    assert joined.column("cluster", str) == ["a", "a", "a"]
    assert "poor" in joined.err and "--min-sites" in joined.err
    for sites, names in [(1, ["a", "a", "a"]), (2, ["a", "poor", "b"])]:
        assert (
            everypair("clusters", sequences, "--max-distance", 1, "--min-sites", sites).column("cluster", str) == names
        )
    assert everypair("knn", sequences, "-k", 1, "--min-sites", 10).rows == [["a", "b", "5"], ["b", "a", "5"]]


@pytest.mark.parametrize("ranks", [None, 3])
def test_max_pairs_stops_the_run_and_leaves_no_file(everypair, ranks):
    command = ["within", vectors("0101 " * 300), "--max-distance", 0, "-o", "pairs.npy"]
    message = everypair.refuses(*command, "--max-pairs", 44849, ranks=ranks)
    assert "clusters" in message and "--count" in message
    assert [path.name for path in Path().iterdir()] == ["v.txt"]
    everypair(*command, "--max-pairs", 44850, ranks=ranks)
    assert len(np.load("pairs.npy")) == 44850


def test_chemfp_hit_counts(everypair, data):
    folder = data / "fingerprints"
    search = [folder / "chebi_rdmaccs.fps", "--queries", folder / "chebi_queries.fps.gz", "--min-similarity", 0.7]
    counts = everypair("within", *search, "--count")
    assert counts.column("count", int)[:10] == [4, 179, 40, 32, 1, 3, 28, 11, 46, 7]
    assert everypair("within", *search).column("i", str)[:5] == ["CHEBI:17585"] * 4 + ["CHEBI:17586"]


@pytest.mark.parametrize(("limit", "pairs"), [(0.4, 91573), (0.7, 9715)])
def test_rdkit_pair_counts(everypair, data, limit, pairs):
    assert len(everypair("within", data / "fingerprints/chembl10k.fps.gz", "--min-similarity", limit).rows) == pairs


def test_pdq_pairs_and_components(everypair, data):
    search = [data / "hashes/haystack.txt", "--max-distance", 31]
    assert len(everypair("within", *search).rows) == 857
    assert len(set(everypair("clusters", *search).column("cluster", str))) == 980


@pytest.mark.parametrize("name", ["good", "lowercase", "ambig", "ambig-a", "singleton", "gzip"])
def test_snp_dists_matrices(everypair, data, name):
    (alignment,) = (data / "alignments").glob(f"{name.removesuffix('-a')}.aln*")
    options = ["--all-sites"] if name.endswith("-a") else []
    assert everypair("matrix", alignment, *options).out == (data / f"alignments/{name}.res").read_text()


def test_real_fingerprints_against_python_integers(everypair, data):
    path = data / "fingerprints/chebi_queries.fps.gz"
    rows = [int(line.split()[0], 16) for line in gzip.decompress(path.read_bytes()).splitlines() if line[:1] != b"#"]
    everypair("matrix", path, "--square", "-o", "m.h5")
    with h5py.File("m.h5") as file:
        assert file["similarity"][:].tolist() == [
            [(a & b).bit_count() / max((a | b).bit_count(), 1) for b in rows] for a in rows
        ]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("knn v.txt -k 0", ["-k"]),
        ("knn v.txt", ["-k"]),
        ("closest v.txt -k -3", ["-k"]),
        ("knn ragged.txt -k 1", ["ragged.txt", "3"]),
        ("knn stray.txt -k 1 --format bits", ["stray.txt", "2"]),
        ("knn short.txt -k 1", ["short.txt", "2"]),
        ("knn v.txt -k 1 --queries wide.txt", ["wide.txt"]),
        ("knn v.txt -k 1 --query 011", ["--query"]),
        ("knn v.txt -k 1 --query 0110 --queries v.txt", ["--query", "--queries"]),
        ("knn v.txt -k 1 --metric nearest", ["--metric", "hamming"]),
        ("knn v.txt -k 1 --metric snp", ["v.txt", "FASTA"]),
        ("knn s.fasta -k 1 --metric hamming", ["s.fasta", "snp"]),
        ("knn v.txt -k 1 --all-sites", ["--all-sites"]),
        ("knn v.txt -k 1 --min-sites 2", ["--min-sites"]),
        ("within v.txt", ["--max-distance", "--min-similarity"]),
        ("within v.txt --max-distance -1", ["--max-distance"]),
        ("within v.txt --max-distance 0.5", ["--max-distance"]),
        ("within v.txt --min-similarity 0.5", ["v.txt", "--metric tanimoto"]),
        ("within f.fps --max-distance 1", ["f.fps", "--metric hamming"]),
        ("within f.fps --min-similarity 70", ["0 to 1", "70"]),
        ("within f.fps --min-similarity 0.5 --max-distance 1", ["together"]),
        ("within v.txt --max-distance 1 --count --max-pairs 5", ["together"]),
        ("matrix v.txt --max-distance 1", ["--max-distance"]),
        ("matrix v.txt --square --queries v.txt", ["--square"]),
        ("histogram v.txt --bins 5", ["--bins", "tanimoto"]),
        ("histogram f.fps --bins 0", ["--bins"]),
        ("clusters v.txt", ["--max-distance"]),
        ("clusters v.txt --max-distance 1 --queries v.txt", ["--queries"]),
        ("clusters v.txt --max-distance 1 --method ward", ["butina"]),
    ],
)
def test_bad_input(everypair, command, words):
    vectors("0110 0111")
    vectors("0110 0111 011", "ragged.txt")
    vectors("0110 01x1", "stray.txt")
    vectors("01101", "wide.txt")
    vectors("f162eb9daab170c0 b062eb9d2ab170c b022eb9c2eb170c1", "short.txt")
    write("f.fps", "#FPS1\n0f\ta\n03\tb\n")
    write("s.fasta", ">a\nAC\n>b\nAG\n")
    message = everypair.refuses(*command.split())
    assert all(word in message for word in words), message
