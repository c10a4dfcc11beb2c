"""Files as numpy, pandas and h5py write them give the result of the clean file."""

import gzip
import io
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from program import write

RANDOM = np.random.default_rng(7)
# Every type from int8 to float16 holds these exactly.
WHOLE = np.column_stack([RANDOM.permutation(100)[:9], RANDOM.integers(0, 100, (9, 2))])
FRAME = pd.DataFrame(RANDOM.normal(size=(9, 3)), columns=["x", "y", "q"])
BITS = RANDOM.integers(0, 2, (6, 128), dtype=np.uint8)
PACKED = np.packbits(BITS, axis=1)
NAMES = ["a b", "c, d", "café", 'say "x"', "=1+1", "10"]


def coulomb(position, charge):
    r = np.linalg.norm(position[:, None] - position[None], axis=2)
    np.fill_diagonal(r, np.inf)
    return pytest.approx((np.outer(charge, charge) / r).sum(axis=1), rel=1e-12)


def frame_sums():
    return coulomb(FRAME[["x", "y"]].to_numpy(), FRAME.q.to_numpy())


def distances(outcome):
    return [[int(cell) for cell in row[1:]] for row in outcome.rows]


def hamming(a=BITS, b=BITS):
    return (a[:, None] != b[None]).sum(axis=2).tolist()


def save_hdf5(path, datasets, **options):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **options)
    return path


def save_npy(path, array):
    with open(path, "wb") as file:
        np.save(file, array)
    return path


PADDED_RECORD = np.dtype([("name", "U3"), ("q", ">f8"), ("flag", "?"), ("x", "<f8"), ("y", "<f8")], align=True)
TABLES = {
    "index.csv": FRAME.to_csv,
    "quoted.csv": lambda path: FRAME.to_csv(path, quoting=1, lineterminator="\r\n", encoding="utf-8-sig"),
    "commas.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", index=False),
    "tabs.tsv.gz": lambda path: FRAME.to_csv(path, sep="\t"),
    "notes.csv": lambda path: FRAME.assign(note='a "b",\nc', when=pd.Timestamp(0), gap=np.nan).to_csv(path),
    "printed.txt": lambda path: FRAME.to_string(path, float_format="%.17g"),
    "savetxt.txt": lambda path: np.savetxt(path, FRAME, header="x y q", footer="end"),
    "savetxt.csv": lambda path: np.savetxt(path, FRAME, header="x y q", delimiter=","),
    "records.npy": lambda path: np.save(path, FRAME.to_records(index=False)),
    "padded.npy": lambda path: np.save(path, np.array([("é", q, 1, x, y) for x, y, q in FRAME.values], PADDED_RECORD)),
    "compound.h5": lambda path: save_hdf5(path, {"a/b": FRAME.to_records(index=False)}, compression="gzip"),
    "group.h5": lambda path: save_hdf5(path, FRAME.astype(">f8"), chunks=(2,), shuffle=True, fletcher32=True),
}


@pytest.mark.parametrize("name", TABLES)
def test_table_forms(everypair, name):
    TABLES[name](name)
    outcome = everypair("sum", name, "--pair", "coulomb")
    assert outcome.column("value") == frame_sums()
    assert outcome.column("i", int) == list(range(9))
    assert "warning" not in outcome.err


@pytest.mark.parametrize(
    ("kind", "order"), [("<f8", "F"), (">f8", "C"), (">f4", "F"), ("<f2", "C"), ("g", "C"), ("i1", "F"), (">u2", "C")]
)
def test_arrays_of_any_type(everypair, kind, order):
    values = WHOLE.astype(kind, order=order)
    for name in (save_npy("a.npy", values), save_hdf5("a.h5", {"a": values}, chunks=(4, 2), compression="gzip")):
        assert everypair("sum", name, "--pair", "coulomb").column("value") == coulomb(WHOLE, np.ones(9))


def test_standard_input_under_a_launcher(everypair):
    outcome = everypair("sum", "-", "--pair", "coulomb", stdin=FRAME.to_csv(), ranks=2)
    assert outcome.column("value") == frame_sums()


def test_gzipped_array(everypair):
    Path("a.npy.gz").write_bytes(gzip.compress(Path(save_npy("a.npy", PACKED)).read_bytes()))
    assert distances(everypair("matrix", "a.npy.gz")) == hamming()


@pytest.mark.parametrize("kind", [h5py.string_dtype(), "S12"])
def test_ids_from_hdf5(everypair, kind):
    names = np.array([name.encode() for name in NAMES], dtype=kind)
    save_hdf5("a.h5", {"set/x": np.arange(6.0), "set/name": names, "set/codes": PACKED, "other": [1]})
    assert everypair("sum", "a.h5:/set", "--pair", "product", "--id", "name").column("i", str) == NAMES
    assert everypair("matrix", "a.h5:/set", "--column", "codes", "--id", "name").header[1:] == NAMES
    assert "a.h5:/" in everypair.refuses("sum", "a.h5", "--pair", "product")
    assert "/missing" in everypair.refuses("sum", "a.h5:/missing", "--pair", "product")


def test_a_result_is_a_table(everypair):
    pd.DataFrame({"name": NAMES, "x": np.arange(6.0)}).to_csv("a.csv", index=False)
    everypair("sum", "a.csv", "--pair", "product", "--id", "name", "-o", "sums.h5")
    best = everypair("top", "sums.h5", "--score", "value", "-k", 1, "--id", "ids")
    assert best.rows[0][:2] == [NAMES[5], "50"]


def test_skip_list_forms(everypair):
    FRAME.to_csv("a.csv", index=False)
    pairs = np.array([[0, 1], [5, 2], [8, 7]])
    np.savetxt("whole.txt", pairs, fmt="%d")
    np.savetxt("floats.txt", pairs, header="bonded pairs")
    pd.DataFrame(pairs).to_csv("pandas.csv")
    lists = ["floats.txt", "pandas.csv", save_npy("a.npy", pairs.astype(">i4", "F")), save_hdf5("a.h5", {"p": pairs})]
    expected = everypair("sum", "a.csv", "--pair", "coulomb", "--skip", "whole.txt").out
    assert expected != everypair("sum", "a.csv", "--pair", "coulomb").out
    for name in lists:
        assert everypair("sum", "a.csv", "--pair", "coulomb", "--skip", name).out == expected


HEX = [bytes(row).hex() for row in PACKED]
VECTORS = {
    "savetxt.txt": lambda path: np.savetxt(path, BITS),
    "index.csv": pd.DataFrame(BITS).to_csv,
    "plain.csv": lambda path: pd.DataFrame(BITS).to_csv(path, index=False),
    "truth.csv.gz": pd.DataFrame(BITS == 1).add_prefix("bit").to_csv,
    "hashes.csv": pd.DataFrame({"hash": HEX}).to_csv,
    "truth.npy": lambda path: np.save(path, np.asfortranarray(BITS == 1)),
    "floats.npy": lambda path: np.save(path, BITS.astype("f4")),
    "packed.npy": lambda path: np.save(path, np.asfortranarray(PACKED)),
    "words.npy": lambda path: np.save(path, PACKED.view("<i8").astype(">i8")),
    "truth.h5": lambda path: save_hdf5(path, {"bits": BITS == 1}, compression="gzip"),
    "words.h5": lambda path: save_hdf5(path, {"bits": PACKED.view("<u4").astype(">u4")}),
}


@pytest.mark.parametrize("name", VECTORS)
def test_vector_forms_against_hex_queries(everypair, name):
    VECTORS[name](name)
    write("queries.txt", "\n".join(HEX[:2]))
    assert distances(everypair("matrix", name, "--queries", "queries.txt")) == hamming(BITS[:2])


def test_vectors_and_ids_from_columns(everypair):
    pd.DataFrame({"name": NAMES, "hash": HEX, "size": range(6)}).to_csv("a.csv")
    outcome = everypair("matrix", "a.csv", "--column", "hash", "--id", "name")
    assert outcome.header[1:] == NAMES
    assert distances(outcome) == hamming()


HASHES = [text[:16] for text in HEX]
SIGNED = [int.from_bytes(bytes.fromhex(text), "big", signed=True) for text in HASHES]


def hash_lines(form, head=""):
    rows = (
        form.format(n=n, key=12345670 + n, big=10**18 + 2345 * n, hex=HASHES[n], signed=SIGNED[n]) for n in range(6)
    )
    return write("a.txt", head + "".join(f"{row}\n" for row in rows))


@pytest.mark.parametrize(
    ("head", "form", "options"),
    [
        ("", "{key},{hex}", []),
        ("", "{key},{signed}", []),
        ("", "{big},{hex}", ["--format", "hex"]),
        ("", "{n}|{signed}", []),
        ("", "\\x{hex}", []),
        ("0\n", "{hex}", []),
        (",0\n", "{n},{hex}", []),
        ('"name" "hash"\n', '"{key}" "p{n}" "{hex}"', ["--column", "hash"]),
    ],
)
def test_hashes_from_databases_and_frames(everypair, head, form, options):
    outcome = everypair("matrix", hash_lines(form, head), *options)
    assert distances(outcome) == hamming(BITS[:, :64], BITS[:, :64])


@pytest.mark.parametrize(
    ("head", "form", "cause"),
    [
        ("", "p{n}.jpg,{hex},100", "line 1: .* between other columns"),
        ("", "{big},{hex}", "line 1: either"),
        ("", "{signed},{hex}", "line 1: either"),
        ("98,-1\n99,\n", "{n},{signed}", "line 2: '99' stands alone"),
        ("NULL\n", "{signed}", "line 1: 'NULL'"),
        (",name,hash\n", "{n},p{n}.jpg,{hex}", "line 2: .* --column"),
    ],
)
def test_other_columns_never_pass_for_hashes(everypair, head, form, cause):
    assert re.search(cause, everypair.refuses("matrix", hash_lines(form, head)))


def test_packed_bytes_in_text_are_not_cut_short(everypair):
    np.savetxt("a.txt", PACKED, fmt="%d")
    assert "more of the vector" in everypair.refuses("matrix", "a.txt", "--format", "uint64")


def test_a_first_hash_of_zero_draws_a_warning(everypair):
    outcome = everypair("matrix", hash_lines("{signed}", "0\n"))
    assert len(outcome.rows) == 7
    assert "pandas" in outcome.err


def test_queries_without_the_columns_of_the_input(everypair):
    pd.DataFrame({"name": NAMES, "hash": HEX}).to_csv("a.csv", index=False)
    for queries in [
        write("plain.txt", HEX[1]),
        write("unnamed.csv", f"size,hash,note\n1,{HEX[1]},x"),
        save_hdf5("rows.h5", {"q": PACKED[1:2]}),
        save_npy("bytes.npy", PACKED[1]),
        save_npy("words.npy", PACKED[1].view("<u8")),
        save_npy("bits.npy", BITS[1]),
    ]:
        outcome = everypair("matrix", "a.csv", "--column", "hash", "--id", "name", "--queries", queries)
        assert distances(outcome) == hamming(BITS[1:2])
    assert "--format" in everypair.refuses("matrix", "rows.h5", "--queries", write("zero.txt", "0" * 32))


def test_damaged_files_are_refused_by_name(everypair):
    text = io.BytesIO()
    np.savetxt(text, RANDOM.random((5000, 3)))
    zipped = gzip.compress(text.getvalue())
    array = Path(save_npy("a.npy", WHOLE)).read_bytes()
    hdf5 = Path(save_hdf5("a.h5", {"a": WHOLE})).read_bytes()
    for name, content, cause in [
        ("cut.gz", zipped[:-4], "cut short"),
        ("flipped.gz", zipped[:-8] + b"1234" + zipped[-4:], "damaged"),
        ("cut.npy", array[:-1], "cut short"),
        ("cut.h5", hdf5[:-1], "HDF5"),
        ("wide.csv", "x\n1\n".encode("utf-16"), "UTF-16"),
    ]:
        Path(name).write_bytes(content)
        message = everypair.refuses("sum", name, "--pair", "product")
        assert message.startswith(name)
        assert cause in message


def test_hdf5_that_cannot_be_a_table(everypair):
    with h5py.File("hollow.h5", "w") as file:
        file.create_dataset("x", shape=(10**11,), dtype="f8", chunks=(1024,))
    assert "claims" in everypair.refuses("sum", "hollow.h5", "--pair", "product")
    for datasets, cause in [
        ({"x": [1.0, 2.0], "y": [1.0]}, "has 1 row"),
        ({"x": np.zeros((2, 2, 2))}, "3 dimensions"),
        ({"x": np.zeros(0)}, "empty"),
        ({"x": [1.0, np.nan]}, "row 1"),
        ({"x": [1j, 2j]}, "x"),
    ]:
        assert cause in everypair.refuses("sum", save_hdf5("a.h5", datasets), "--pair", "product")
