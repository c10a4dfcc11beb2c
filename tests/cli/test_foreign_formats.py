"""A format that is not read is named, and a file that only resembles one is read."""

import gzip
import io
import subprocess
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from program import write

PDB_ATOMS = (
    "ATOM      1  N   ALA A   1       0.000   0.000   0.000  1.00  0.00           N\n"
    "ATOM      2  CA  ALA A   1       3.000   0.000   4.000  1.00  0.00           C\n"
)
PQR_ATOMS = "ATOM 1 N ALA 1 0.000 0.000 0.000 -0.5000 1.8240\nATOM 2 CA ALA 1 3.000 0.000 4.000 2.0000 1.9080\n"
MOLFILE = "water\n\n\n  1  0  0  0  0  0  0  0  0  0999 V2000\n 0.0 0.0 0.0 O\nM  END\n"
VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\n1\t100\t.\tA\tG\t50\n1\t200\t.\tA\tT\t60\n"


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def zip_of(member):
    def save(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(member, "x\n1\n")

    return saved(save)


def save_tar(file):
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


FOREIGN = [
    ("PDB", f"HEADER    TEST\n{PDB_ATOMS}END\n"),
    ("PDB", PDB_ATOMS),
    ("PQR", f"REMARK   1 by hand\n{PQR_ATOMS}TER\n"),
    ("PQR", PQR_ATOMS),
    ("GRO", "water\n    1\n    1SOL     OW    1   0.126   1.624   1.679\n   1.8 1.8 1.8\n"),
    ("FITS", "SIMPLE  =                    T".ljust(2880)),
    ("Parquet", b"PAR1\x15\x00\x15PAR1"),
    ("safetensors", b'\x30\0\0\0\0\0\0\0{"x":{"dtype":"F32","data_offsets":[0,4]}}'),
    (".mat", saved(lambda file: scipy.io.savemat(file, {"x": np.eye(3)}))),
    (".xlsx", zip_of("xl/workbook.xml")),
    ("zip", zip_of("a.csv")),
    ("tar", saved(save_tar)),
    ("VCF", gzip.compress(VCF.encode())),
    ("SMILES", "CCO ethanol\nc1ccccc1 benzene\nCC(=O)O acid\n"),
    ("Clustal", "CLUSTAL W (1.83) multiple sequence alignment\n\na   ACGT\nb   ACGA\n    ***\n"),
    ("Stockholm", "# STOCKHOLM 1.0\na ACGT\nb ACGA\n//\n"),
    ("NEXUS", "#NEXUS\nbegin data;\nmatrix\na ACGT\n;\nend;\n"),
    ("FASTQ", "@read\nACGT\n+\nIIII\n"),
    ("SDF", MOLFILE + "$$$$\n"),
]


@pytest.mark.parametrize(("name", "content"), FOREIGN, ids=[name for name, _ in FOREIGN])
def test_foreign_formats_are_named(everypair, name, content):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    for job in (("sum", "--pair", "gravity"), ("knn", "-k", 1)):
        named = everypair.refuses(*job, "input").split("input looks like ")
        assert len(named) == 2
        assert name in named[1].split(", which is not read; convert it with: ")[0]


def test_info_names_a_format_that_it_describes_as_a_table(everypair):
    assert "looks like VCF" in everypair("info", write("a.vcf", VCF)).err
    assert everypair("info", "a.vcf", "--table").err == ""
    assert "looks like SMILES" in everypair.refuses("info", write("a", "CCO ethanol\nCC=O ethanal\n"))
    assert "SMILES" not in everypair.refuses("knn", write("atoms", "C 0.5 0.5\nO 1.5 0.5\n"), "-k", 1)


def test_conversions_by_awk(everypair):
    for text, job, wanted in [
        (f"REMARK   1\n{PQR_ATOMS}END\n", ("sum", "out.txt", "--pair", "coulomb", "--total"), [["-0.2"]]),
        ("one,ACGT\ntwo,ACGA\n", ("closest", "out.fasta", "-k", 1), [["one", "two", "1"]]),
    ]:
        message = everypair.refuses("knn", write("FILE", text), "-k", 1)
        subprocess.run(message.split("convert it with: ")[1], shell=True, check=True)
        assert everypair(*job).rows == wanted


def test_plain_tables_that_resemble_them_are_read(everypair):
    for text, options, wanted in [
        (VCF, ("--formula", "QUAL"), [50, 60]),
        (PQR_ATOMS, ("--formula", "x9"), [-0.5, 2]),
        (PDB_ATOMS, ("--formula", "x7"), [0, 3]),
        (f'x,molecule\n4,"{MOLFILE}"\n', ("--formula", "x"), [4]),
        ("PAR1,x\n1,2\n", ("--formula", "x"), [2]),
        ("CLUSTAL scores\nid,x,y\na,1,2\n", ("--formula", "x"), [1]),
        ("smiles,x\nCC(=O)O,3\n", ("--formula", "x"), [3]),
    ]:
        assert everypair("eval", write("input", text), *options).column("value") == wanted
    assert everypair("closest", write("a.smi", "CCO 0110\nCCN 0111\n"), "-k", 1).rows == [["CCO", "CCN", "1"]]


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("field", ["µ", "λ", "a\xa0b", ("it's, a title", "µ"), (7, "q")], ids=ascii)
def test_names_of_npy_fields(everypair, field):
    np.save("a.npy", np.array([(1, 2), (3, 4)], dtype=[("x", "f8"), (field, "f8")]))
    name = field if isinstance(field, str) else field[1]
    everypair("top", "a.npy", "--score", "0 - x", "-k", 2, "-o", "result.npy")
    for path in ("a.npy", "result.npy"):
        assert everypair("sum", path, "--pair", "gaussian", "--set", "h=1", "--set", "w=1", "--id", name).column(
            "i"
        ) == [2, 4]


def test_lzf_in_hdf5_is_named(everypair):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.zeros(1000), compression="lzf")
    message = everypair.refuses("info", "a.h5", "--table", env={"HDF5_PLUGIN_PRELOAD": "::"})
    assert "LZF" in message
    assert "gzip" in message
