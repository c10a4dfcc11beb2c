"""XYZ, extended XYZ and LAMMPS dumps, against the same atoms in NumPy."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from program import write
from scipy.spatial.distance import pdist

RANDOM = np.random.default_rng(5)
FRAMES = RANDOM.random((3, 6, 3)) * [8, 9, 10]
ATOMS = FRAMES[0]
COULOMB = ("--pair", "coulomb", "--set", "q=1", "--total")
SHOW = ("--formula", "a = x; b = y; c = z; [a, b, c]")


def lines(rows, start=""):
    return "".join(start + " ".join(map(repr, row)) + "\n" for row in np.asarray(rows).tolist())


def xyz(atoms=ATOMS, comment=""):
    return f"{len(atoms)}\n{comment}\n{lines(atoms, 'Ar ')}"


def dump(rows=ATOMS, names="x y z", box="pp pp pp\n0 8\n0 9\n0 10"):
    head = f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS {box}\n"
    return f"{head}ITEM: ATOMS type {names}\n{lines(rows, '1 ')}"


def positions(everypair, *arguments, **options):
    outcome = everypair("eval", *arguments, *SHOW, "--quiet", **options)
    assert outcome.err == ""
    return np.array([outcome.column(name) for name in "abc"]).T


def total(everypair, *arguments, **options):
    return everypair("sum", *arguments, *COULOMB, **options).column("value")[0]


def periodic_total(atoms, lengths):
    apart = np.array([a - b for k, a in enumerate(atoms) for b in atoms[:k]])
    for axis, length in enumerate(lengths):
        if np.isfinite(length):
            apart[:, axis] -= length * np.round(apart[:, axis] / length)
    return np.sum(1 / np.linalg.norm(apart, axis=1))


XYZ_FORMS = {
    "plain": xyz(),
    "a comment of four words": xyz(comment="argon from the simulation"),
    "a comment of numbers": xyz(comment="1 2 3 4"),
    "a comment with a hash and a quote": xyz(comment='# the 5" box'),
    "axes in a comment of four words": xyz(comment="x y z coordinates"),
    "one axis in a comment of four words": xyz(comment="rotated about z axis"),
    "names as the comment": xyz(comment="atom x y z"),
    "Windows": "\ufeff" + xyz(comment="c").replace("\n", "\r\n") + "\r\n\r\n",
    "CR": xyz().replace("\n", "\r"),
    "tabs and padding": "\n " + xyz().replace(" ", " \t").replace("\n", " \n").rstrip(),
    "atomic numbers": xyz(comment="Atoms. Timestep: 0").replace("Ar", "18"),
    "more columns": f"6\n\n{lines(np.hstack([ATOMS, FRAMES[1]]), 'Ar ')}",
    "extended": '6\nnote="Properties=no" properties = "species:S:1:v:R:3:pos:R:3"\n'
    + lines(np.hstack([FRAMES[1], ATOMS]), "Ar "),
}


@pytest.mark.parametrize("form", XYZ_FORMS)
def test_forms_of_xyz(everypair, form):
    Path("atoms").write_bytes(XYZ_FORMS[form].encode())
    assert np.array_equal(positions(everypair, "atoms"), ATOMS)


def test_columns_of_extended_xyz(everypair):
    write("a.xyz", '2\nProperties=species:S:1:pos:R:3:Z:I:1:f:R:2:tag:S:1\nO 0 0 0 8 1 2 "a b"\nH 3 0 4 1 3 4 c\n')
    shown = everypair("top", "a.xyz", "--score", "Z", "-k", 2)
    assert shown.header[2:] == ["species", "x", "y", "z", "Z", "f1", "f2", "tag"]
    assert shown.column("tag", str) == ["a b", "c"]
    charges = everypair("sum", "a.xyz", "--pair", "Z_i*Z_j/r", "--id", "species")
    assert charges.column("i", str) == ["O", "H"]
    assert charges.column("value") == pytest.approx([1.6, 1.6])


def test_tables_that_only_resemble_xyz(everypair):
    titled = write("titled.txt", "2024\nname m x y\nC 1 0 0\nH 1 3 4\n")
    cloud = write("cloud.xyz", "0 0 0\n3 0 4\n")
    assert [total(everypair, name) for name in (titled, cloud)] == pytest.approx([0.2, 0.2])


@pytest.mark.parametrize(
    "table",
    ["x y z m\n0 0 0 1.5\n3 0 4 2.5", "x y vx vy\n0 0 1 2\n3 4 7 9", "name mass x y\nC 12 0 0\nH 1 3 4"],
)
def test_a_header_below_the_number_of_rows_names_the_columns(everypair, table):
    assert total(everypair, write("counted.txt", f"2\n{table}\n")) == pytest.approx(0.2)


@pytest.mark.parametrize("form", [xyz, dump])
def test_frames(everypair, form):
    text = "".join(form(atoms[k:]) for k, atoms in enumerate(FRAMES))
    name = write("frames", text)
    assert "--frame" in everypair.refuses("sum", name, *COULOMB)
    assert "3 frames" in everypair.refuses("sum", name, *COULOMB, "--frame", 3)
    assert np.array_equal(positions(everypair, name, "--frame", 1), FRAMES[1, 1:])
    assert np.array_equal(positions(everypair, "-", "--frame", -1, stdin=text), FRAMES[2, 2:])
    assert ["frames", "3"] in [line.split() for line in everypair("info", name).out.splitlines()]
    between = np.sum(1 / np.linalg.norm(FRAMES[0][:, None] - FRAMES[1, 1:], axis=2))
    assert total(everypair, name, "--frame", 0, "--queries", name, "--query-frame", 1) == pytest.approx(between)

    # The checksum lies far beyond the frame that is wanted.
    packed = gzip.compress(text.encode() * 500)
    Path("frames.gz").write_bytes(packed[:-8] + b"1234" + packed[-4:])
    assert "damaged" in everypair.refuses("sum", "frames.gz", *COULOMB, "--frame", 0)


CELL = np.array([[8, 0, 0], [2, 9, 0], [-3, 1, 10]])
ORIGIN = np.array([-1, 2, 3])
TILTED = "xy xz yz pp pp pp\n-4 9 2\n2 12 -3\n3 13 1"
SCALED = (ATOMS - ORIGIN) @ np.linalg.inv(CELL)
DUMP_FORMS = {
    "unwrapped": dump(names="xu yu zu"),
    "wrapped beside unwrapped": dump(np.hstack([FRAMES[1], ATOMS]), "xu yu zu x y z"),
    "scaled": dump((ATOMS - ORIGIN) / [8, 9, 10], "xs ys zs", "\n-1 7\n2 11\n3 13"),
    "tilted": dump(SCALED, "xsu ysu zsu", TILTED),
    "general": dump(SCALED, "xs ys zs", "abc origin pp pp pp\n" + lines(np.c_[CELL, ORIGIN]).strip()),
    "units and time": "ITEM: UNITS\nmetal\nITEM: TIME\n0.5\n" + dump().replace("\n", " \r\n"),
}


@pytest.mark.parametrize("form", DUMP_FORMS)
def test_forms_of_dumps(everypair, form):
    assert positions(everypair, write("atoms", DUMP_FORMS[form])) == pytest.approx(ATOMS, abs=1e-13)


@pytest.mark.parametrize(
    ("text", "lengths", "ranks"),
    [
        (xyz(comment='Lattice="8 0 0 5e-16 9 0 0 0 10"'), (8, 9, 10), None),
        (xyz(comment="Lattice=[[8, 0, 0], [0, 9, 0], [0, 0, 0]] pbc=[T, T, F]"), (8, 9, np.inf), None),
        (dump(box="pp ff pp\n-1 7\n0 9\n0 10"), (8, np.inf, 10), None),
        (DUMP_FORMS["scaled"], (8, 9, 10), 2),
    ],
    ids=["lattice", "slab", "wall", "scaled"],
)
def test_box_from_the_file(everypair, text, lengths, ranks):
    wanted = periodic_total(ATOMS, lengths)
    assert wanted != pytest.approx(np.sum(1 / pdist(ATOMS)))
    assert total(everypair, write("atoms", text), "--box", "file", ranks=ranks) == pytest.approx(wanted, rel=1e-12)


def test_refusals(everypair):
    box = ("--box", "file")
    for text, options, cause in [
        (xyz().replace("6", "7", 1), (), "line 1: this XYZ frame promises 7 atoms"),
        (xyz().replace("6", "5", 1), (), "line 8: an XYZ frame starts with"),
        ("2\n\nC 0 0 0\n\nC 1 x 0\n", (), "line 5: column 'y' holds 'x'"),
        ("2\n\nC 0 0 0\nC 1 0\n", (), "line 4: 3 cells"),
        (xyz(comment="Properties=species:S:1:pos:R"), (), "line 2: Properties"),
        (xyz(comment="Properties=species:S:1:pos:R:3:q:R:1"), (), "line 2 has 5"),
        (dump()[:60], (), "box"),
        (dump().rsplit("\n", 2)[0], (), "cut short"),
        (dump() + "1 0 0 0\n", (), "line 16"),
        (xyz(), box, "no cell"),
        ("x\n1\n2\n", box, "no cell"),
        (dump(box="ff ff ff\n0 8\n0 9\n0 10"), box, "periodic"),
        (DUMP_FORMS["scaled"], (*box, "--position", "xs,ys,zs"), "'xs'"),
        (dump(), (*box, "--cutoff", 4.5), "half the box"),
        ("x\n1\n2\n", ("--frame", 0), "--frame is for XYZ"),
    ]:
        assert cause in everypair.refuses("sum", write("atoms", text), *COULOMB, *options)
    assert "XYZ" in everypair.refuses("knn", write("atoms", xyz()), "-k", 1, "--metric", "hamming")


def test_public_structures(everypair, data):
    folder = data / "structures"
    assert total(everypair, folder / "methane.xyz") == pytest.approx(7.013786923741279, rel=1e-13)
    assert [len(positions(everypair, folder / "extended.xyz", "--frame", k)) for k in range(3)] == [192, 62, 8]
