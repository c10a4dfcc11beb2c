"""Bit vectors, packed once for any number of searches."""

from typing import Any, Self

import numpy
from numpy.typing import NDArray

from ._arrays import Kind, kind_of, to_array
from ._calls import Error, run
from ._inputs import Table, names_of


def _rows_of_bytes(rows: list[bytes]) -> NDArray[numpy.uint8]:
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise Error(f"the bits: row {number} has a length of {len(row)}, but row 0 has {len(rows[0])}")
    return numpy.frombuffer(b"".join(rows), numpy.uint8).reshape(len(rows), len(rows[0]))


def _as_list(x: Any) -> list[Any] | None:
    """Where it is a sequence of Python's objects, such as a column of a DataFrame."""
    holds_objects = isinstance(x, list | tuple) or getattr(getattr(x, "dtype", None), "kind", "") == "O"
    return list(x) if holds_objects and getattr(x, "ndim", 1) == 1 else None


def _of_rdkit(x: Any) -> NDArray[Any] | None:
    vectors = [x] if hasattr(x, "ToBitString") else _as_list(x) or []
    others = [row for row, vector in enumerate(vectors) if not hasattr(vector, "ToBitString")]
    if len(others) == len(vectors):
        return None
    if others:
        raise Error(f"the bits: row {others[0]} is {vectors[others[0]]!r}, and no bit vector")
    return _rows_of_bytes([vector.ToBitString().encode() for vector in vectors]) > ord("0")


def _numbers_of(x: Any, cure: str) -> NDArray[Any]:
    array = to_array(_as_list(x) or x, "the bits")
    if array.dtype.kind not in "biuf":
        raise Error(f"the bits must be numbers, and not {type(next(array.flat, None)).__name__}; {cure}")
    return array


class Bits:
    """Bit vectors, a row each: from an array of 0 and 1 (or -1 and 1), or from RDKit's bit vectors.

    One vector alone is one row. The bits are copied, so the array may change afterwards. Where the columns of both
    input and queries have names, as a DataFrame's do, those decide which bits are compared.

    width
        The bits in a row.
    metric
        What `prepare` was given, which searches then take by default; else None.
    """

    __module__ = "everypair"

    width: int
    metric: str | None = None
    _packed_as: tuple[Any, int] | None = None  # the type of the packed integers, and how many make a row

    def __init__(self, x: Any) -> None:
        array = _of_rdkit(x)
        if array is None:
            array = _numbers_of(x, "ep.Bits.packed takes bytes, as from bytes.fromhex")
        self._read(array, names_of(list(getattr(x, "columns", ()))), kind_of(x))

    def _read(self, array: NDArray[Any], names: list[str], kind: Kind) -> None:
        rows = Table(array[None] if array.ndim == 1 else array, "the array")
        rows.bit_names = self._names = names
        try:
            self._hold(run("Bits", {"input": rows.described(), "format": "bits"}), kind)
        except Error as error:
            if "neither 0 nor 1" not in str(error):
                raise
            raise Error(f"{error}; ep.Bits.packed takes packed bytes, and x > 0 makes bits of other numbers") from None

    @classmethod
    def packed(cls, x: Any, width: int | None = None) -> Self:
        """From packed bytes, as numpy.packbits makes them and Faiss takes them; wider integers start with their lowest.

        `x` is a 2-D array of integers, a list of bytes objects, or a 1-D array with one wider integer a row, such as
        a 64-bit hash. A bytes object or a 1-D array of bytes is one row. `width` is the true width of padded rows.
        """
        rows: list[Any] | None = [x] if isinstance(x, bytes | bytearray) else _as_list(x)
        if rows and all(isinstance(row, bytes | bytearray) for row in rows):
            array = _rows_of_bytes(rows)
        elif rows and all(type(row) is int for row in rows):
            if min(rows) < -(2**63) or max(rows) >= 2**64:
                raise Error("the bits: an integer has more than 64; pass int.to_bytes of each")
            array = numpy.array([row % 2**64 for row in rows], numpy.uint64)
        else:
            array = _numbers_of(x, "bytes.fromhex makes bytes of hex")
        if array.dtype.kind == "b":
            raise Error("the bits are truth values, which ep.Bits takes as they are")
        if array.ndim == 1 and array.itemsize == 1:
            array = array[None]
        bits = cls.__new__(cls)
        try:
            answer = run("Bits", {"input": Table(array, "the array").described(), "format": "packed", "bits": width})
        except Error as error:
            raise Error(str(error).replace("`bits`", "`width`")) from None
        bits._hold(answer, kind_of(x))
        bits._packed_as = (array.dtype.newbyteorder("<"), array.size // len(array))
        return bits

    def _hold(self, answer: dict[str, Any], kind: Kind) -> None:
        self.width = answer["n_width"]
        self._rows: int = answer["n_rows"]
        self._words: NDArray[numpy.uint64] = answer["columns"]["words"]
        self._held = answer["bits"]
        self._ids: list[str] | None = answer.get("ids")
        self._kind = kind

    def __len__(self) -> int:
        return self._rows

    def __repr__(self) -> str:
        prepared = f", prepared for {self.metric}" if self.metric else ""
        return f"<everypair.Bits: {self._rows} rows of width {self.width}{prepared}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.metric:
            raise TypeError("what ep.prepare gives cannot be pickled; pickle its input")
        own = numpy.asarray(self._words).view(numpy.uint8).reshape(self._rows, -1)
        kind, items = self._packed_as or (numpy.dtype(numpy.uint8), (self.width + 7) // 8)
        bits = numpy.unpackbits(own, axis=1, count=8 * kind.itemsize * items, bitorder="little")
        if self._packed_as is None:
            return object.__new__, (Bits,), (bits[:, : self.width], self._names)
        return Bits.packed, (numpy.packbits(bits, axis=1).view(kind), self.width)

    def __setstate__(self, state: tuple[NDArray[Any], list[str]]) -> None:
        self._read(*state, None)
