"""Takes the arrays of NumPy, PyTorch, JAX and others as NumPy's, with no copy, and gives results back in their kind."""

import sys
from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from ._calls import Error

# Makes an array of the input's kind from one of NumPy's. None stands for NumPy itself.
Kind = Callable[[NDArray[Any]], Any] | None

_HOST_DEVICES = (1, 3, 11)  # of DLPack: the CPU, and memory that CUDA or ROCm has pinned there


def _is_of(module: str, class_name: str, value: object) -> bool:
    """Without importing the module, which may also be halfway through its import on another thread."""
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def _to_jax(array: NDArray[Any]) -> Any:
    jax = sys.modules["jax"]
    return jax.device_put(array, jax.devices("cpu")[0])


def kind_of(value: object) -> Kind:
    if type(value) is numpy.ndarray:
        return None
    if _is_of("torch", "Tensor", value):
        return sys.modules["torch"].from_numpy  # type: ignore[no-any-return]
    return _to_jax if _is_of("jax", "Array", value) else None


def _refuse_device(value: Any, name: str) -> Error:
    device = getattr(value, "device", "a GPU")
    return Error(f"{name} is on {device}, and this build computes on the CPU; move it there, as with tensor.cpu()")


def _from_dlpack(value: Any, name: str) -> NDArray[Any]:
    if _is_of("torch", "Tensor", value):
        if value.device.type != "cpu":
            raise _refuse_device(value, name)
        if value.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise Error(f"{name} requires a gradient, which would not flow through this call; pass tensor.detach()")
        value = value.detach().resolve_neg()
    elif value.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise _refuse_device(value, name)
    # NumPy lacks these types, and single precision holds their values exactly.
    if any(short in str(getattr(value, "dtype", "")) for short in ("bfloat16", "float8")):
        value = value.astype("float32") if hasattr(value, "astype") else value.float()
    return numpy.from_dlpack(value)


def to_numpy(value: Any, name: str) -> NDArray[Any]:
    """`name` is for messages. The array has at least one dimension."""
    if type(value) is numpy.ndarray and value.ndim > 0:
        return value
    try:
        if _is_of("numpy.ma", "MaskedArray", value) and value.mask.any():
            array = value.astype(float).filled(numpy.nan)
        elif hasattr(value, "__dlpack_device__") and not isinstance(value, numpy.ndarray):
            array = _from_dlpack(value, name)
        elif hasattr(value, "__cuda_array_interface__"):
            raise _refuse_device(value, name)
        else:
            array = numpy.asarray(value)
        # pandas makes objects of a mixture of its types.
        if (
            array.dtype.kind == "O"
            and _is_of("pandas", "DataFrame", value)
            and all(t.kind in "biuf" for t in value.dtypes)
        ):
            array = value.to_numpy(float, na_value=numpy.nan)
    except Error:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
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
