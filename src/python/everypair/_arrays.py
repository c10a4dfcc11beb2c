"""Takes the arrays of NumPy, PyTorch, CuPy, JAX and others with no copy, and gives results back in their kind."""

import sys
from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _core
from ._calls import Error
from ._gpu import GPU_DEVICES, DeviceArray, GpuKind

# Makes an array of the input's kind from one of NumPy's. None stands for NumPy itself.
Kind = Callable[[NDArray[Any]], Any] | None

_HOST_DEVICES = (1, 3, 11)  # of DLPack: the CPU, and memory that CUDA or ROCm has pinned there


def _is_of(module: str, class_name: str, value: object) -> bool:
    """Without importing the module, which may also be halfway through its import on another thread."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def _to_jax(array: NDArray[Any]) -> Any:
    jax = sys.modules["jax"]
    return jax.device_put(array, jax.devices("cpu")[0])


def _is_on_gpu(value: Any) -> bool:
    """What cannot tell is refused by `to_array`."""
    try:
        return type(value) is not DeviceArray and value.__dlpack_device__()[0] in GPU_DEVICES
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
        return False


def kind_of(value: Any) -> Kind:
    if type(value) is numpy.ndarray:
        return None
    if _is_of("torch", "Tensor", value):
        return GpuKind("torch") if value.is_cuda else sys.modules["torch"].from_numpy
    is_of_jax = _is_of("jax", "Array", value)
    if _core.has_gpu and _is_on_gpu(value):
        library = "jax.numpy" if is_of_jax else type(value).__module__.partition(".")[0]
        return GpuKind(library) if hasattr(sys.modules.get(library), "from_dlpack") else None
    return _to_jax if is_of_jax else None


def _refuse_device(value: Any, name: str) -> Error:
    device = getattr(value, "device", "a GPU")
    if _core.has_gpu:
        return Error(f"{name} is on {device}, and this build takes arrays on the CPU, or from CUDA by DLPack")
    return Error(f"{name} is on {device}, and this build computes on the CPU; move it there, as with tensor.cpu()")


def _from_dlpack(value: Any, name: str) -> Any:
    torch = sys.modules["torch"] if _is_of("torch", "Tensor", value) else None
    if torch:
        on_host, on_gpu = value.is_cpu, value.is_cuda
    else:
        device = value.__dlpack_device__()[0]
        on_host, on_gpu = device in _HOST_DEVICES, device in GPU_DEVICES
    if not on_host and not (on_gpu and _core.has_gpu):
        raise _refuse_device(value, name)
    if torch and value.requires_grad:
        if torch.is_grad_enabled():
            raise Error(f"{name} requires a gradient, which would not flow through this call; pass tensor.detach()")
        value = value.detach()
    if torch and torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
        raise Error(f"{name} has a tangent, and no derivative flows forward through this call; use reverse mode")
    if torch and value.is_neg():
        value = value.resolve_neg()
    # NumPy lacks these types, and single precision holds their values exactly.
    dtype: Any = getattr(value, "dtype", "")
    if getattr(dtype, "itemsize", 1) < 4 and any(short in str(dtype) for short in ("bfloat16", "float8")):
        value = value.astype("float32") if hasattr(value, "astype") else value.float()
    return numpy.from_dlpack(value) if on_host else DeviceArray.taking(value, torch)


def to_array(value: Any, name: str) -> NDArray[Any]:
    """NumPy's array, or for one on the GPU a DeviceArray, of at least one dimension. `name` is for messages."""
    if type(value) in (numpy.ndarray, DeviceArray) and value.ndim > 0:
        return value  # type: ignore[no-any-return]
    try:
        if _is_of("numpy.ma", "MaskedArray", value) and value.mask.any():
            array = value.astype(float).filled(numpy.nan)
        elif hasattr(value, "__dlpack_device__") and not isinstance(value, numpy.ndarray):
            array = _from_dlpack(value, name)
        elif hasattr(value, "__cuda_array_interface__"):
            raise _refuse_device(value, name)
        else:
            array = numpy.asarray(value)
        # NumPy rounds a list of hashes that lie on both sides of 2^63.
        if array.dtype == float and type(value) in (list, tuple) and value and all(type(n) is int for n in value):
            array = numpy.array(value, numpy.uint64 if min(value) >= 0 else object)
        # pandas makes objects of a mixture of its types.
        if (
            array.dtype.kind == "O"
            and _is_of("pandas", "DataFrame", value)
            and all(t.kind in "biuf" for t in value.dtypes)
        ):
            array = value.to_numpy(float, na_value=numpy.nan)
    except Error:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError, _core.Refusal) as error:
        raise Error(f"{name} cannot be taken as an array: {error}") from error
    if array.ndim == 0:
        cure = "; pass its toarray()" if hasattr(value, "toarray") else ""
        raise Error(f"{name} must be an array, and not {'None' if value is None else type(value).__name__}{cure}")
    return array  # type: ignore[no-any-return]


def as_labels(array: NDArray[Any]) -> NDArray[Any]:
    """Numbers, or text of a fixed length. A label that is missing becomes empty."""
    if array.dtype.kind in "biufSU":
        return array
    texts = [str(label) for label in array.ravel()]
    return numpy.array(["" if text in ("None", "<NA>", "NaT") else text for text in texts], str).reshape(array.shape)
