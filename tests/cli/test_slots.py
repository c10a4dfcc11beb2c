"""Every search on alleles, MinHash signatures and counts against NumPy, `--sites`, and the files that hold slots."""

import numpy as np
import pytest
from pick_reference import allele_distances, minhash_similarities, minmax_similarities, near_copies, shared_sites
from point_reference import check_searches, columns, searches
from program import ROOT, write

RANDOM = np.random.default_rng(8)
ALLELES = ("--metric", "alleles")


def calls(rows, slots, values):
    return near_copies(RANDOM, rows, slots, values) * (
        RANDOM.random((rows, slots)) > 0.1 * (np.arange(rows) % 2)[:, None]
    )


# With each width of lane, past the depth that a lane counts to, and past a tile.
INPUTS = {
    "alleles in bytes": ("alleles", calls(300, 700, 3), allele_distances),
    "large alleles": ("alleles", calls(600, 70, 2**40), allele_distances),
    "signed hashes": ("minhash", (near_copies(RANDOM, 300, 128, 2**32) - 2**31).astype("i4"), minhash_similarities),
    "long hashes": ("minhash", near_copies(RANDOM, 300, 16, 9).astype(">u8") << 60, minhash_similarities),
    "dense counts": ("minmax", near_copies(RANDOM, 300, 150, 200).astype("u1"), minmax_similarities),
    "sparse counts": ("minmax", np.maximum(near_copies(RANDOM, 300, 203, 100) - 96, 0), minmax_similarities),
    "large counts": ("minmax", near_copies(RANDOM, 300, 5, 10**6), minmax_similarities),
}


def slot_searches(values, is_similarity, **options):
    """Histograms have bins of their own, and a limit stands just short of a fraction."""
    for words, wanted in searches(values, similarity=is_similarity, **options):
        if is_similarity and "--min-similarity" in words:
            yield [*words[:-1], max(float(words[-1]) - 1e-15, 0)], wanted
        elif words[0] != "histogram":
            yield words, wanted


@pytest.mark.parametrize("name", INPUTS)
def test_every_search(everypair, name):
    metric, rows, measure = INPUTS[name]
    np.save("rows.npy", rows)
    values, job = measure(rows, rows), ("rows.npy", "--metric", metric)
    check_searches(everypair, job, slot_searches(values, metric != "alleles", one_set=True))
    upper = values[np.triu_indices(len(rows), 1)]
    bins, options = (rows.shape[1] + 1, ()) if metric == "alleles" else (8, ("--bins", 8))
    expected = np.bincount(upper if metric == "alleles" else np.minimum(8 * upper, 7).astype(int), minlength=bins)
    for kernel in ((), ("--portable",)):
        assert everypair("histogram", *job, *options, *kernel).column("count", int) == expected.tolist()


@pytest.mark.parametrize("name", ["alleles in bytes", "signed hashes", "dense counts"])
def test_queries_and_groups_by_the_portable_kernel(everypair, name):
    metric, rows, measure = INPUTS[name]
    np.save("rows.npy", rows[:260])
    np.save("queries.npy", queries := rows[260:].astype("i8"))
    np.savetxt("a.txt", groups := np.arange(260) % 3, "%d")
    np.savetxt("b.txt", groups[:40], "%d")
    job = ("rows.npy", "--metric", metric, "--queries", "queries.npy", "--groups", "a.txt", "--query-groups", "b.txt")
    values, skipped = measure(queries, rows[:260]), groups[:40, None] == groups
    check_searches(
        everypair, (*job, "--portable"), slot_searches(values, metric != "alleles", one_set=False, skipped=skipped)
    )


def test_an_empty_row_of_counts_is_like_no_row(everypair):
    write("counts.txt", "0 0 0\n1 2 0\n0 2 1\n")
    job = ("counts.txt", "--metric", "minmax")
    assert everypair("matrix", *job).rows == [["0", "0", "0", "0"], ["1", "0", "1", "0.5"], ["2", "0", "0.5", "1"]]
    assert everypair("knn", *job, "-k", 1, "--self").column("similarity") == [0, 1, 1]
    assert everypair("knn", *job, "-k", 1, "--query", "0,300,1").rows == [["0", "2", repr(3 / 301)]]


def test_sites_and_their_least_on_ranks_and_from_parts(everypair):
    rows = INPUTS["large alleles"][1]
    np.save("rows.npy", rows)
    sites, distances = shared_sites(rows, rows), allele_distances(rows, rows)
    i, j = np.nonzero(np.triu((distances <= 20) & (sites >= 60), 1))
    limit = ("--max-distance", 20, "--min-sites", 60)
    everypair("within", "rows.npy", *ALLELES, *limit, "--sites", "-o", "out.h5", ranks=2)
    assert columns("out.h5") == {"i": [*i], "j": [*j], "distance": [*distances[i, j]], "sites": [*sites[i, j]]}
    for command in (("knn", "-k", 2), ("closest", "-k", 50), ("matrix", "--long"), ("tree",)):
        job = (*command, "rows.npy", *ALLELES, "--sites")
        everypair(*job, "-o", "whole.npy")
        whole = np.load("whole.npy")
        assert len(whole) >= 50
        assert np.array_equal(whole["sites"], sites[whole["i"], whole["j"]])
        if command != ("tree",):
            for part in (0, 1):
                everypair(*job, "--part", f"{part}/2", "-o", f"{part}.h5")
            everypair("merge", "0.h5", "1.h5", "-o", "merged.npy")
            assert np.array_equal(np.load("merged.npy"), whole)


def test_butina_from_parts(everypair):
    np.save("rows.npy", INPUTS["dense counts"][1])
    job = ("clusters", "rows.npy", "--metric", "minmax", "--min-similarity", 0.78, "--method", "butina")
    for part in (0, 1):
        everypair(*job, "--part", f"{part}/2", "-o", f"{part}.h5")
    assert everypair("merge", "0.h5", "1.h5").out == everypair(*job).out


def test_sites_of_sequences(everypair):
    write("rows.fasta", ">a\nACGTAC\n>b\nACGTNN\n>c\nTC-TAC\n")
    found = everypair("within", "rows.fasta", "--max-distance", 9, "--sites").rows
    assert found == [["a", "b", "0", "4"], ["a", "c", "1", "5"], ["b", "c", "1", "3"]]
    found = everypair("knn", "rows.fasta", "-k", 1, "--query", "NNGTAG", "--sites").rows
    assert found == [["0", "b", "0", "2"]]


def test_cgmlst_dists_answers(everypair, data):
    boring = everypair("matrix", data / "alleles/boring.tab", *ALLELES)
    assert boring.rows[0] == ["S1", "0", "3", "2", "3", "1"]
    hundred = everypair("matrix", data / "alleles/100.tab.gz", *ALLELES)
    assert hundred.rows[0][1:5] == ["0", "230", "232", "231"]
    assert "warning" not in boring.err + hundred.err


HASH = "9f86d081884c7d659a2feaa0c55ad015"
PROFILES = {
    "chewBBACA": "FILE\ta.fasta\tb.fasta\tc.fasta\nx\t1\tINF-7\tLNF\ny\t1\t7\t3\nz\t2\t*8\tPLOT3\n",
    "hashed": f"FILE\ta\tb\tc\nx\t1\t{HASH}\t-\ny\t1\t{HASH.upper()}\t3\nz\t2\t{HASH[::-1]}\t\n",
    "EnteroBase": "Name\tST\tHC5\ta\tb\tc\nx\t11\t1\t1\t70000\t-1\ny\t12\t2\t1\t70000\t3\nz\t13\t3\t2\t70001\t0\n",
    "GrapeTree": "#Strain\ta\tb\t#year\tc\nx\t1\t7\t2019\t-\ny\t1\t7\t2020\t3\nz\t2\t8\t2021\t0\n",
    "no header": "x 1 7 LNF\ny 1 7 3\nz 2 8 0\n",
    "pandas": ",a,b,c\nx,1,7,\ny,1,7,3.0\nz,2,8,\n",
    "R": '"a" "b" "c"\n"x" 1 7 NA\n"y" 1 7 3\n"z" 2 8 NA\n',
    "spreadsheet": "\ufeffOutbreak 2024;;;;\r\n;;;;\r\nid;a;b;c;\r\nx;1;7;lnf;\r\n;;;;\r\ny; 1;7;3;\r\nz;2;8;;\r\n",
    "lower case": "name,st,hc5,a,b,c\nx,11,1,1,7,0\ny,12,2,1,7,3\nz,13,3,2,8,0\n",
}


@pytest.mark.parametrize("name", PROFILES)
def test_allele_tables_as_tools_write_them(everypair, name):
    outcome = everypair("matrix", write("table.txt", PROFILES[name]), *ALLELES, "--long", "--sites")
    assert outcome.rows == [["x", "y", "0", "2"], ["x", "z", "2", "2"], ["y", "z", "2", "2"]]
    assert "warning" not in outcome.err


ROWS = "x,1,7,LNF,2\ny,1,7,3,2\nz,2,8,0,2\n"
PAIRS = [["x", "y", "0", "3"], ["x", "z", "2", "3"], ["y", "z", "2", "3"]]


def all_pairs(everypair, text, *options):
    return everypair("matrix", write("table.txt", text), *ALLELES, "--long", "--sites", *options)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "top",
    [
        "Outbreak 2024,exported 3 May,,,\nFILE,a,b,c,d",
        "Outbreak,2024,,,\nName,a,b,c,d",
        "Outbreak,2024,,,\n,,,,\nRun,7,8,,\nStrain,a,b,c,d",
        "Outbreak,of May,by the lab,draft,do not share\nName,a,b,c,d",
        "Name,Outbreak,,,\nFILE,a,b,c,d",
        "Outbreak,2024,,,\n#Strain,a,b,c,d",
        "Outbreak,2024,,,\nKey,1,2,3,4",
        "2024,,,,\n,a,b,c,d",
        "Sample ID,1001,1002,1003,1004",
        "#SampleName,1,2,3,4",
    ],
)
def test_titles_and_numbered_loci(everypair, top, separator):
    outcome = all_pairs(everypair, f"{top}\n{ROWS}".replace(",", separator))
    assert outcome.rows == PAIRS
    assert "warning" not in outcome.err


@pytest.mark.parametrize("header", ["", "FILE,a,b,c,d\n", "#Strain,a,b,c,d\n", "# a remark\n"])
@pytest.mark.parametrize("last", ["LNF", "", "? (failed)"])
def test_an_id_may_start_as_a_comment_does(everypair, header, last):
    outcome = all_pairs(everypair, f"{header}#1,1,7,4,{last}\n{ROWS}")
    assert outcome.rows == [["#1", "x", "0", "2"], ["#1", "y", "1", "3"], ["#1", "z", "2", "2"], *PAIRS]


def test_a_row_with_no_call_under_a_commented_header(everypair):
    assert all_pairs(everypair, f"#Strain,a,b,c,d\nw,,,,\n{ROWS}").rows[0] == ["w", "x", "0", "0"]


@pytest.mark.parametrize(
    ("first", "words", "is_row"),
    [
        ("w,,,,", "a title", False),
        ("w,? (failed),? (not found),? (short),1", "the header", False),
        ("w,failed,failed,failed,failed", "the header", False),
        ("sample,4,1,LNF,1", "the header", False),
        ("Probe,1001,1002,1003,1004", "a row", True),
    ],
)
def test_a_doubtful_first_line_draws_a_warning_that_header_settles(everypair, first, words, is_row):
    text = f"{first}\n{ROWS}"
    guessed, told = all_pairs(everypair, text), all_pairs(everypair, text, "--header", "yes" if is_row else "no")
    assert f"line 1: taken as {words}" in guessed.err
    assert "--header" not in told.err
    assert (len(guessed.rows), len(told.rows)) == ((6, 3) if is_row else (3, 6))


def test_a_title_that_may_be_a_row_draws_a_warning(everypair):
    outcome = all_pairs(everypair, f"Outbreak,2024,,,\nProbe,a,b,c,d\n{ROWS}")
    assert outcome.rows == PAIRS
    assert "line 1: taken as a title" in outcome.err


def test_a_last_row_of_totals_draws_a_warning(everypair):
    outcome = all_pairs(everypair, f"{ROWS}TOTAL,3,9,9,9\n")
    assert "the last row looks like a total" in outcome.err
    assert len(outcome.rows) == 6
    assert "warning" not in all_pairs(everypair, f"total,3,9,9,9\n{ROWS}").err


def test_a_comment_that_may_be_a_row_draws_a_warning(everypair):
    assert "line 4: taken as a comment" in all_pairs(everypair, f"{ROWS}#1,1,,,\n").err
    assert len(all_pairs(everypair, f'{ROWS}"#1",1,,,\n').rows) == 6
    assert "warning" not in all_pairs(everypair, f"{ROWS}# the end,,,,\n").err


@pytest.mark.parametrize("metric", ["minhash", "minmax"])
def test_numbers_as_ids(everypair, metric):
    def closest(name, *options):
        rows = write("rows.csv", f"{name},h1,h2\n7,1,2\n8,1,2\n")
        return everypair("closest", rows, "--metric", metric, "-k", 1, *options)

    for outcome in (closest("doc_id"), closest("doc", "--id", "#1")):
        assert outcome.rows == [["7", "8", "1"]]
        assert "warning" not in outcome.err
    assert all("pass --id '#1'" in closest(name).err for name in ("doc", "paper"))
    assert "warning" not in closest("h0").err


def test_queries_are_matched_by_their_loci_and_share_hashes(everypair):
    write("table.tsv", PROFILES["hashed"])
    write("new.csv", f"id,b,c,a\nq,{HASH[::-1]},3,1\n")
    assert everypair("matrix", "table.tsv", *ALLELES, "--queries", "new.csv").rows == [["q", "1", "1", "1"]]
    write("new.csv", "id,b,d,a\nq,1,3,1\n")
    assert "no column 'c'" in everypair.refuses("matrix", "table.tsv", *ALLELES, "--queries", "new.csv")


@pytest.mark.parametrize(
    "text", ["1 2 3 4\n1 2 5 6\n", "# a b c d\n1.0e+00 2 3 4\n1 2 5 6\n", ",0,1,2,3\n0,1,2,3,4\n1,1,2,5,6\n"]
)
def test_signatures_in_text(everypair, text):
    assert everypair("closest", write("rows.txt", text), "--metric", "minhash", "-k", 1).rows == [["0", "1", "0.5"]]


def test_further_labels_are_no_loci(everypair):
    table = "Uberstrain\tName\tST\tclonal_complex\tL1\tL2\nSAL_1\t1001\t10\t4\t1\t2\nSAL_2\t1002\t11\t5\t1\t3\n"
    assert everypair("closest", write("t.tsv", table), *ALLELES, "-k", 1).column("distance") == [1]


def test_ids_that_are_not_first_draw_a_warning(everypair):
    job = ("closest", write("t.tsv", "adk\tFILE\tfumC\n1\ta\t2\n5\tb\t3\n"), *ALLELES, "-k", 1)
    assert "'adk', is taken as the ids, and not 'FILE'" in everypair(*job).err
    named = everypair(*job, "--id", "FILE")
    assert (named.column("distance"), "warning" in named.err) == ([2], False)


def test_an_unknown_code_draws_one_warning(everypair):
    outcome = everypair("matrix", write("table.csv", "id,a,b\nx,1,~4\ny,2,5?\nz,2,4\n"), *ALLELES, "--long")
    assert outcome.column("distance") == [1, 1, 0]
    assert outcome.err.count("warning") == 1
    assert "line 2: column 'b' holds '~4'" in outcome.err


def test_a_row_with_no_call_draws_a_warning_and_a_table_with_no_metric_a_hint(everypair):
    job = ("within", write("table.csv", "id,a,b\nx,1,2\ny,LNF,-\n"), "--max-distance", 1)
    assert "line 3: less than a tenth of the loci" in everypair(*job, *ALLELES).err
    assert "warning" not in everypair(*job, *ALLELES, "--min-sites", 1).err
    assert "--metric alleles" in everypair.refuses("matrix", ROOT / "inputs/alleles.tsv")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("id\ta\tb\nx\t1\t2\ny\t1\nz\t1\t2\n", ALLELES, "line 3: 2 cells, but line 1 has 3"),
        ("id\ta\tb\tc\nx\t1\t2\t3\t4\ny\t1\t2\t3\t4\n", ALLELES, "line 2: 5 cells, but line 1 has 4"),
        ("x 1 2\ny 1 2 3\nz 1 2 3\n", ALLELES, "line 2: 4 cells, but line 1 has 3"),
        ("id,a,b\nx,1,2.5\n", ALLELES, "line 2: column 'b' holds '2.5', which is no integer"),
        ("id,a,b\n", ALLELES, "empty"),
        ('""\n', (*ALLELES, "--header", "yes"), "empty"),
        ("a,b\n1,2\n3,-4\n", ("--metric", "minmax"), "line 3: column 'b' holds '-4', but a count cannot be negative"),
        ("1 2\n1073741823 1\n", ("--metric", "minmax"), "line 2: the counts add up to more than"),
        ("1,2\n3,\n4,5\n", ("--metric", "minhash"), "line 2"),
        ("1 2\n3 4\n", ("--metric", "minhash", "--sites"), "snp and alleles"),
        ("1 2\n3 4\n", ("--metric", "minhash", "--min-sites", 1), "--min-sites does not apply"),
        ("1 2\n3 4\n", ("--metric", "minmax", "--max-distance", 1), "is --min-similarity"),
        ("1 2\n3 4\n", ("--metric", "minmax", "--query", "1,2,3"), "3 columns to compare, but the input has 2"),
    ],
)
def test_refusals(everypair, text, options, words):
    assert words in everypair.refuses("knn", write("rows.txt", text), "-k", 1, *options)


def test_sites_need_a_list_of_pairs(everypair):
    job = (ROOT / "inputs/alleles.tsv", *ALLELES, "--sites")
    assert "--long" in everypair.refuses("matrix", *job)
    assert "--count" in everypair.refuses("within", *job, "--max-distance", 1, "--count")
