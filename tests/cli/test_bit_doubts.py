"""Equal vectors are equal in any two formats, and integers that are no packed bits do not pass for them in silence."""

import gzip

import numpy as np
import pytest
from program import write


def lines(text, name="v.txt"):
    return write(name, text.replace(" / ", "\n") + "\n")


def save(values, kind=None, name="a.npy"):
    np.save(name, np.asarray(values, dtype=kind))
    return name


def matrix(everypair, *arguments):
    """All values, row by row, and what is said."""
    outcome = everypair("matrix", *arguments, "--long", "--quiet")
    return [float(row[2]) for row in outcome.rows], outcome.err


@pytest.mark.parametrize("kind", ["<u8", ">u8", "<i8"])
def test_hex_after_0x_is_the_number_in_an_array(everypair, kind):
    array = save(np.array([0xFF, 0xFF << 56], dtype="u8").astype(kind))
    for query in ["0x00000000000000ff", "0xff", "0XFF", "255"]:
        assert matrix(everypair, array, "--query", query) == ([0, 16], "")
    text = lines("0x00000000000000ff / 0x00000000000001ff")
    assert matrix(everypair, array, "--queries", text) == ([0, 16, 1, 17], "")
    assert matrix(everypair, text, "--queries", array) == ([0, 1, 16, 17], "")


def test_bare_hex_stays_bytes(everypair):
    array = save([0xFF, 0xFF << 56], "u8")
    values, said = matrix(everypair, array, "--query", "00000000000000ff")
    assert values == [16, 0] and "0x" in said
    assert matrix(everypair, array, "--query", "\\x00000000000000ff") == ([16, 0], "")
    rows = save([[0] * 7 + [255], [255] + [0] * 7], "u1")
    for query in ["00000000000000ff", "0x00000000000000ff"]:
        assert matrix(everypair, rows, "--query", query) == ([0, 16], "")


def test_fps_without_its_header(everypair):
    fps, bare = lines("#FPS1 / 0f01\ta", "f.fps"), lines("0f01\ta")
    for one, other in [(fps, bare), (bare, fps)]:
        assert "--format fps" in matrix(everypair, one, "--queries", other)[1]
        assert matrix(everypair, one, "--queries", other, "--format", "fps") == ([1], "")


@pytest.mark.parametrize("options", [(), ("--id", "id"), ("--id", "#1"), ("--header", "yes", "--query-header", "yes")])
def test_columns_of_queries_are_matched_by_name(everypair, options):
    command = (lines("id,gA,gB / s,1,0"), *options, "--queries")
    values, said = matrix(everypair, *command, lines("id,gB,gA / q,0,1", "q.csv"))
    assert values == [0] and (said == "" or not options)
    assert "same columns" in matrix(everypair, *command, lines("id,gB,gC / q,0,1", "q.csv"))[1]


def test_one_query_is_matched_by_the_names_in_its_comment(everypair):
    table, query = lines("# gA gB gC / 1 0 0 / 0 0 1"), lines("# gB gA gC / 0 1 0", "q.txt")
    assert matrix(everypair, table, "--queries", query) == ([0, 2], "")


def test_wide_columns_in_any_order(everypair):
    random = np.random.default_rng(1)
    bits, order = random.integers(0, 2, (5, 150)), random.permutation(150)
    for name, columns in [("a.txt", np.arange(150)), ("q.txt", order)]:
        np.savetxt(name, bits[:, columns], fmt="%d", header=" ".join(f"g{n}" for n in columns))
    expected = (bits[:, None] != bits).sum(axis=2).ravel().tolist()
    assert matrix(everypair, "a.txt", "--queries", "q.txt") == (expected, "")


def test_fingerprints_of_different_types(everypair):
    morgan, maccs = (lines(f"#FPS1 / #type={name} / 0f01\ta", f"{name}.fps") for name in ["Morgan", "MACCS"])
    for one, other in [(morgan, maccs), (maccs, morgan)]:
        said = matrix(everypair, one, "--queries", other)[1]
        assert said.count("warning") == 1 and "#type=Morgan" in said and "--format fps" in said
    assert matrix(everypair, morgan, "--queries", maccs, "--format", "fps") == ([1], "")
    assert matrix(everypair, morgan, "--queries", morgan) == ([1], "")


def test_signed_against_unsigned_bytes(everypair):
    codes = np.random.default_rng(2).integers(0, 256, (3, 16))
    unsigned, signed = save(codes, "u1"), save(codes - 128, "i1", "q.npy")
    for one, other in [(unsigned, signed), (signed, unsigned)]:
        assert "--format packed" in matrix(everypair, one, "--queries", other)[1]
        assert matrix(everypair, one, "--queries", other, "--format", "packed")[1] == ""
        assert matrix(everypair, one, "--queries", one)[1] == ""


def numbers(name):
    random = np.random.default_rng(3)
    counts = random.geometric(0.6, (40, 512)) * (random.random((40, 512)) < 0.03)
    counts[7, 7] = 300
    return {
        "few counts": np.array([[0, 1, 0, 4, 0, 0], [300, 0, 0, 1, 0, 0]], dtype="u4"),
        "uint8 counts": counts.clip(0, 255).astype("u1"),
        "uint32 counts": counts.astype("u4"),
        "uint32 MinHash": random.integers(0, 2**32, (20, 128, 50)).min(axis=2).astype("u4"),
        "uint64 MinHash": random.integers(0, 2**32, (20, 128, 50)).min(axis=2).astype("u8"),
        "alleles": random.integers(-1, 400, (30, 7)).astype("i4"),
    }[name]


@pytest.mark.parametrize(
    "name", ["few counts", "uint8 counts", "uint32 counts", "uint32 MinHash", "uint64 MinHash", "alleles"]
)
def test_numbers_do_not_pass_for_packed_bits(everypair, name):
    values, said = matrix(everypair, save(numbers(name)))
    assert "counts" in said and "--format packed" in said
    assert matrix(everypair, "a.npy", "--format", "packed") == (values, "")


@pytest.mark.parametrize("large", [40, 255])
@pytest.mark.parametrize("columns", [12, 16, 19])
def test_one_large_count_does_not_hide_the_others(everypair, columns, large):
    counts = np.random.default_rng(5).poisson(0.5, (1000, columns))
    counts[7, 7] = large
    assert "--format packed" in everypair("knn", save(counts, "u1"), "-k", 1, "--quiet").err


def check_packed_silently(everypair, bits):
    for order, kind in [("big", "u1"), ("little", "u1"), ("big", "i4"), ("little", "u8")]:
        packed = np.packbits(bits, axis=1, bitorder=order)
        packed = np.pad(packed, [(0, 0), (0, -packed.shape[1] % np.dtype(kind).itemsize)])
        outcome = everypair("info", save(packed.view(kind)))
        assert "packed" in outcome.out and outcome.err == "", (order, kind)


@pytest.mark.parametrize("density", [0.002, 0.05, 0.5, 0.98])
@pytest.mark.parametrize("shape", [(4, 2048), (1000, 64), (3000, 128), (500, 166)])
def test_packed_codes_draw_no_warning(everypair, shape, density):
    check_packed_silently(everypair, np.random.default_rng(4).random(shape) < density)


@pytest.mark.parametrize("rows", [1, 5, 10000])
@pytest.mark.parametrize("name", ["chembl10k.fps.gz", "chebi_rdmaccs.fps", "chebi_queries.fps.gz"])
def test_real_packed_fingerprints_draw_no_warning(everypair, data, name, rows):
    with (gzip.open if name.endswith(".gz") else open)(data / "fingerprints" / name, "rt") as file:
        codes = [list(bytes.fromhex(line.split()[0])) for line in file if line[0] != "#"][:rows]
    check_packed_silently(everypair, np.unpackbits(np.array(codes, dtype="u1"), axis=1, bitorder="little"))


def test_public_vectors_draw_no_warning(everypair, data):
    paths = [*data.glob("fingerprints/*.fps*"), *data.glob("hashes/*.txt")]
    assert len(paths) > 4
    for path in paths:
        outcome = everypair("info", path)
        assert "bit vectors" in outcome.out and outcome.err == ""
    folder = data / "fingerprints"
    search = ("knn", folder / "chebi_rdmaccs.fps", "--queries", folder / "chebi_queries.fps.gz")
    assert everypair(*search, "-k", 1, "--quiet").err == ""


SIGNS = np.array([[1, -1, 1, 1], [-1, -1, 1, -1], [-1, -1, -1, -1], [1, 1, 1, 1]])


@pytest.mark.parametrize("form", ["i1", "i8", "f4", "%d", "%+d", "%.1f", "%.18e"])
def test_signs_are_one_bit_each(everypair, form):
    if form.startswith("%"):
        np.savetxt(path := "signs.csv", SIGNS, fmt=form, delimiter=",")
    else:
        path = save(SIGNS, form)
    assert matrix(everypair, path) == ([2, 3, 1, 1, 3, 4], "")
    for query in ["1011", "1,-1,1,1"]:
        assert matrix(everypair, path, "--query", query) == ([0, 2, 3, 1], "")


def test_signs_mix_with_nothing_else(everypair):
    assert "line 2" in everypair.refuses("matrix", lines("1,0,1 / 1,-1,1"), "--metric", "hamming")
    assert "line 1" in everypair.refuses("matrix", lines("NaN,-1,1,1 / -1,-1,1,-1 / 1,1,1,-1"))
    assert "neither 0 nor 1" in everypair.refuses("matrix", save([[1, 0, -1], [1, 1, 1]], "f4"), "--metric", "hamming")


MD5 = ["9e107d9d372bb6826bd81d3542a419d6", "e4d909c290d0fb1ca068ffaddf22cbd0"]
PHASH = ["ff00ff00ff00ff00", "ff00ff00ff00ff03"]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_two_columns_of_hex(everypair, separator):
    rows = " / ".join(separator.join(row) for row in zip(MD5, PHASH, strict=True))
    table = lines(f"md5{separator}phash / {rows}")
    assert "--column" in everypair.refuses("matrix", table)
    for column in ["phash", "#2"]:
        assert matrix(everypair, table, "--column", column) == ([2], "")
    assert "--column" in matrix(everypair, lines(rows))[1]
    assert matrix(everypair, lines(rows), "--column", "#2", "--id", "#1") == ([2], "")


def test_only_the_header_of_a_second_hex_column_makes_it_the_ids(everypair):
    rows = " / ".join(f"{one},{other}" for one, other in zip(PHASH, MD5, strict=True))
    assert matrix(everypair, lines(f"phash,UUID / {rows}"), "--header", "yes") == ([2], "")
    assert "--column" in everypair.refuses("matrix", lines(f"id,md5 / {rows}"))
    assert "--column" in everypair.refuses("matrix", lines(f"phash,name,md5 / {rows.replace(',', ',a.jpg,')}"))


def test_numbers_without_their_leading_zeros(everypair):
    short = lines("0xff00ff00ff00ff00 / 0xf00ff00ff00ff00")
    assert "--bits" in everypair.refuses("matrix", short)
    assert matrix(everypair, short, "--bits", 64) == ([4], "")
    assert matrix(everypair, lines("-1 / 0"), "--bits", 32) == ([32], "")
    assert matrix(everypair, lines("-1 / 5"), "--bits", 32, "--query", "4294967295") == ([0, 30], "")
    assert matrix(everypair, save([-1, 5], "i4"), "--queries", "v.txt", "--bits", 32) == ([0, 30, 30, 0], "")
    assert "row 1" in everypair.refuses("matrix", lines("-1 / 4294967296"), "--bits", 32)


@pytest.mark.parametrize("header", ["", "frame,quality,hash,time / "])
def test_columns_by_number(everypair, header):
    table = lines(f"{header}0,100,{PHASH[0]},0.0 / 7,90,{PHASH[1]},0.5")
    assert "--column" in everypair.refuses("matrix", table)
    outcome = everypair("matrix", table, "--column", "#3", "--id", "#1", "--long", "--quiet")
    assert (outcome.rows, outcome.err) == ([["0", "7", "2"]], "")
    assert matrix(everypair, table, "--column", "#3", "--queries", lines(PHASH[1], "q.txt")) == ([2, 0], "")
    assert "'#5'" in everypair.refuses("matrix", table, "--column", "#5")


def test_header_settles_the_first_line(everypair):
    for text, without in [("hash / -1 / 0", None), ("0 / -1 / 0", [64, 0, 64])]:
        assert "--header yes" in matrix(everypair, lines(text))[1]
        assert matrix(everypair, "v.txt", "--header", "yes") == ([64], "")
        if without:
            assert matrix(everypair, "v.txt", "--header", "no") == (without, "")
    assert matrix(everypair, lines("0,1 / 1,1 / 0,0"), "--header", "yes", "--queries", lines("1,1", "q")) == (
        [0, 2],
        "",
    )


def test_the_header_of_the_queries_costs_the_input_no_row(everypair):
    command = (lines("ff00ff00ff00ff00 / 0f0f0f0f0f0f0f0f"), "--queries", lines("hash / ff00ff00ff00ff00", "q.txt"))
    assert "--query-header yes" in matrix(everypair, *command)[1]
    assert matrix(everypair, *command, "--query-header", "yes") == ([0, 32], "")


def test_a_comment_that_may_be_an_error_value(everypair):
    values, said = matrix(everypair, lines(f"##### / {PHASH[0]} / #NV / {PHASH[1]}"))
    assert values == [2] and "line 3: '#NV'" in said


@pytest.mark.parametrize("text", [">a first / ACGT / >b\tsecond one / ACGA", "0011 a first / 0111 b second one"])
def test_short_ids(everypair, text):
    assert everypair("matrix", lines(text), "--long", "--short-ids").rows == [["a", "b", "1"]]
    outcome = everypair("knn", "v.txt", "--queries", "v.txt", "-k", 1, "--short-ids")
    assert outcome.rows == [["a", "a", "0"], ["b", "b", "0"]]


def test_min_sites_settles_a_sequence_that_is_mostly_unknown(everypair):
    command = ("knn", lines(">a / ACGT / >b / ANNN"), "-k", 1, "--quiet")
    assert "--min-sites" in everypair(*command).err
    assert everypair(*command, "--min-sites", 1).err == ""
