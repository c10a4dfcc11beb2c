"""PHYLIP against the same sequences in FASTA, sequences that pass for hex, and labels that a result cannot show."""

import itertools

import numpy as np
import pytest
from program import content, write

RANDOM = np.random.default_rng(6)
SEQUENCES = ["".join(RANDOM.choice(list("ACGTacgt-N"), 47)) for _ in range(4)]
STRICT = ["Hespérorni", "B. virgini", "A", "iso_12"]
RELAXED = ["Hesperornis_regalis", "F", "2956_6", "isolate"]


def fasta(names, sequences):
    return "".join(f">{name}\n{letters}\n" for name, letters in zip(names, sequences, strict=True))


def phylip(names, is_interleaved, width, group):
    starts = [name.ljust(10) if names is STRICT else name + "  " for name in names]
    rows = [
        [
            " ".join(line[k : k + group] for k in range(0, len(line), group))
            for line in (s[at : at + width] for at in range(0, 47, width))
        ]
        for s in SEQUENCES
    ]
    for start, row in zip(starts, rows, strict=True):
        row[0] = start + row[0]
    return " 4 47\n" + "\n\n".join("\n".join(block) for block in (zip(*rows, strict=True) if is_interleaved else rows))


@pytest.mark.parametrize("names", [STRICT, RELAXED], ids=["strict", "relaxed"])
def test_forms_of_phylip(everypair, names):
    wanted = everypair("matrix", write("a.fasta", fasta(names, SEQUENCES))).out
    forms = [phylip(names, *form) for form in itertools.product([False, True], [20, 60], [10, 60])]
    if names is RELAXED:
        forms.append("4 47\r\n" + fasta(names, SEQUENCES).replace(">", "").replace("\n", "\r\n"))
    for text in forms:
        outcome = everypair("matrix", "-", "--quiet", stdin=text)
        assert (outcome.out, outcome.err) == (wanted, ""), text


def test_phylip_as_queries_and_protein(everypair):
    write("a.phy", "2 4\nA ACGT\nF ACGA\n")
    assert everypair("matrix", "a.phy").rows == [["A", "0", "1"], ["F", "1", "0"]]
    assert everypair("matrix", write("a.fasta", ">x\nTCGA\n"), "--queries", "a.phy").rows == [["A", "2"], ["F", "1"]]
    assert "phylip" in everypair("info", "a.phy").out
    assert "PHYLIP" in everypair.refuses("sum", "a.phy", "--pair", "product")
    write("p.phy", "2 8\none MKVLAEFG\ntwo MKVLAEFP\n")
    assert "--all-sites" in everypair.refuses("matrix", "p.phy")
    assert everypair("closest", "p.phy", "-k", 1, "--all-sites").rows == [["one", "two", "1"]]
    assert "first sequence" in everypair("matrix", write("dots.phy", "2 4\na ACGT\nb ...A\n"), "--quiet").err


def test_bad_and_ambiguous_phylip(everypair):
    for text, cause in [
        ("3 4\na ACGT\nb ACGA\n", "cut short"),
        ("2 4\na ACGT\nb ACG\n", "line 3: this PHYLIP file promises 2 sequences of 4 sites, but 'b' has 3 sites"),
        ("2 4\na ACGT\nb AC1T\n", "'1'"),
        ("2 4\na ACGT\nb ACGA\nc ACGA\n", "line 4"),
        ("2 4\na ACGT\nb ACGA\n" * 2, "line 4"),
    ]:
        assert cause in everypair.refuses("matrix", "-", stdin=text)
    body = "a ACG\nc ACG\ng ACG\nt ACG\n"
    assert "two ways" in everypair.refuses("matrix", "-", stdin="2 7\n" + body)
    assert everypair("matrix", "-", stdin="2 7 I\n" + body).header == ["", "a", "c"]
    assert everypair("matrix", "-", stdin="2 7 S\n" + body).header == ["", "a", "g"]


def test_a_vector_and_its_label_are_no_phylip(everypair):
    for text in ("1110 12\n1111 cat\n", "12 1110\ncat 1111\n", "1110 12\n1111 giraffe\n"):
        assert everypair("closest", "-", "-k", 1, stdin=text).column("distance") == [1]


def test_public_phylip(everypair, data):
    strict = everypair("matrix", data / "alignments/interleaved.phy", "--quiet")
    lines = (data / "alignments/interleaved.phy").read_text().splitlines()
    letters = np.array([list((lines[k][10:] + lines[k + 7]).replace(" ", "")) for k in range(1, 7)])
    assert letters.shape == (6, 39)
    assert strict.header[1:] == [line[:10].strip() for line in lines[1:7]]
    assert np.array_equal(np.array(strict.rows)[:, 1:].astype(int), (letters[:, None] != letters).sum(axis=2))
    assert strict.err == ""
    described = [line.split() for line in everypair("info", data / "alignments/relaxed.phy").out.splitlines()]
    assert ["rows", "109"] in described
    assert ["sites", "5"] in described


def test_sequences_are_not_taken_for_hex(everypair):
    for text in ("ACCA\nACCC\n", "s1,acca\ns2,accc\n", "A ACGT\nF ACGA\n", "ACGT\nACGA\n"):
        assert "fasta" in everypair.refuses("matrix", write("a.txt", text)).lower()
    assert everypair("closest", "-", "-k", 1, "--format", "hex", stdin="ACCA\nACCC\n").column("distance") == [2]
    for text in ("0xACCA\n0xACCC\n", "ACCA\nACC9\n", "ACGTACGT 12ffff00\nACGTACGA 12ffff03\n"):
        assert everypair("closest", "-", "-k", 1, stdin=text).column("distance") == [2]


@pytest.mark.parametrize("limit", [0, 4])
def test_unknown_sites_that_join_clusters_draw_a_warning(everypair, limit):
    job = ("clusters", "-", "--max-distance", limit, "--quiet")
    rest = "ACGTACGTACGTACG"
    joined = fasta("abn", ["AAAAA" + rest, "CCCCC" + rest, "NNNNN" + rest])
    warning = everypair(*job, stdin=joined).err
    assert "'n' joins 'a' and 'b', which are 5 SNPs apart" in warning
    assert "--min-sites" in warning
    assert everypair(*job, "--min-sites", 16, stdin=joined).err == ""
    assert everypair(*job, stdin=fasta("abn", ["AAAAA" + rest, "CCCCC" + rest, "AAAAANNNNN" + rest[5:]])).err == ""


def test_public_alignments_draw_no_warning_of_joined_clusters(everypair, data):
    for name, limit in itertools.product(["ambig.aln", "relaxed.phy"], [0, 1, 2]):
        assert "joins" not in everypair("clusters", data / "alignments" / name, "--max-distance", limit).err


def test_one_id_in_two_clusters_draws_a_warning(everypair):
    job = ("clusters", write("a.txt", "img 00ff\nother 0f0f\nimg ff00\n"), "--max-distance", 1, "--quiet")
    assert "rows 0 and 2 have one id, 'img'" in everypair(*job).err
    assert everypair(*job, "--indices").err == everypair(*job, "--part", "0/1", "-o", "part.h5").err == ""
    assert "--indices" in everypair("merge", "part.h5", "--quiet").err
    write("a.txt", "img 00ff\nother 0f0f\nimg 00fe\n")
    assert everypair(*job).err == ""


def test_an_id_that_csv_changes_draws_a_warning(everypair):
    write("a.txt", "-wtIMTCHWuI 00ff\nnear 00fe\nfar ff00\n")
    for job in (("knn", "-k", 1), ("matrix",), ("within", "--max-distance", 1)):
        warning = everypair(*job, "a.txt", "-o", "a.csv", "--quiet").err
        assert "-wtIMTCHWuI" in warning
        assert "TSV" in warning
        assert b"'-wtIMTCHWuI" in content("a.csv")
    everypair("matrix", "a.txt", "--part", "0/1", "-o", "part.h5")
    assert "TSV" in everypair("merge", "part.h5", "-o", "a.csv.gz", "--quiet").err
    for job in (("matrix", "-o", "a.tsv"), ("matrix", "--indices", "-o", "a.csv"), ("histogram", "-o", "a.csv")):
        assert everypair(*job, "a.txt", "--quiet").err == ""
