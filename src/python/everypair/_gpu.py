"""Arrays on a GPU: what the package knows of one, and how it comes from and goes to another library by DLPack."""

import importlib
import math
import sys
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from . import _core

GPU_DEVICES = (2, 13)  # of DLPack: CUDA's memory, and its managed memory


class DeviceArray:
    """Has as much of NumPy's array as describing a table takes. numpy.asarray copies it to the host."""

    __slots__ = ("address", "dtype", "owner", "shape", "strides")

    def __init__(self, owner: Any, address: int, dtype: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
        self.owner = owner
        self.address = address
        self.dtype = numpy.dtype(dtype)
        self.shape = shape
        self.strides = strides

    @classmethod
    def taking(cls, value: Any, torch: Any) -> Self:
        """Another library's array as it lies. Calls then wait for what that library's current stream has queued."""
        if torch:
            # Its __dlpack__ does the same, in several times as long.
            _core.claim_device(device := value.get_device())
            _core.follow_stream(torch.cuda.current_stream(device).cuda_stream)
            capsule = torch.to_dlpack(value)
        else:
            capsule = value.__dlpack__(stream=_core.claim_device(value.__dlpack_device__()[1]) or None)
        return cls(capsule, *_core.describe_tensor(capsule))

    @classmethod
    def filling(cls, memory: _core.Memory, dtype: Any, shape: tuple[int, ...]) -> Self:
        """Of the module's own memory, in one or two dimensions."""
        size = numpy.dtype(dtype).itemsize
        return cls(memory, memory.address(), dtype, shape, (size,) if len(shape) == 1 else (size * shape[1], size))

    @classmethod
    def copying(cls, array: NDArray[Any]) -> Self:
        array = numpy.ascontiguousarray(array)
        copy = cls.filling(_core.allocate(array.nbytes), array.dtype, array.shape)
        _core.copy(copy.address, array.ctypes.data, array.nbytes)
        return copy

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return int(self.dtype.itemsize)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: tuple[slice, int] | None) -> Self:
        """Takes only [:, column] and [None]."""
        if key is None:
            return type(self)(self.owner, self.address, self.dtype, (1, *self.shape), (0, *self.strides))
        address = self.address + key[1] * self.strides[1]
        return type(self)(self.owner, address, self.dtype, self.shape[:1], self.strides[:1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.size == 0:
            return numpy.empty(self.shape, dtype or self.dtype)
        reaches = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        before = -sum(reach for reach in reaches if reach < 0)
        span = numpy.empty(sum(map(abs, reaches)) + self.itemsize, numpy.uint8)
        _core.copy(span.ctypes.data, self.address - before, len(span))
        return numpy.asarray(numpy.ndarray(self.shape, self.dtype, span, before, self.strides), dtype)

    def __reduce__(self) -> Any:
        return numpy.asarray(self).__reduce__()

    # These two are for results, which are complete on every stream.

    def __dlpack__(self, **_: object) -> Any:
        return _core.lend_tensor(self.owner, self.dtype.kind, self.dtype.itemsize, self.shape)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _core.claimed_device()


class GpuKind:
    """Makes arrays on the GPU with the module of this name, which has `from_dlpack` and `stack`."""

    def __init__(self, library: str) -> None:
        self._library = library

    def _module(self) -> Any:
        return sys.modules.get(self._library) or importlib.import_module(self._library)

    def __call__(self, array: Any) -> Any:
        if type(array) is not DeviceArray:
            array = DeviceArray.copying(array)
        return self._module().from_dlpack(array.__dlpack__() if self._library == "torch" else array)

    def stack(self, columns: list[Any]) -> Any:
        return self._module().stack(columns, axis=1)


_core.set_device_array_maker(DeviceArray.filling)
