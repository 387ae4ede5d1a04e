"""Turning whatever holds numbers into an array that the library can read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Anything with the buffer protocol, DLPack or __array__, or nested lists of numbers.
ArrayLike: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

# No tensor may be this large. A broadcast view can be, and converting it would fill the memory.
TOO_MANY_ELEMENTS = 2**31

FLOATS_THAT_NUMPY_LACKS = ("torch.bfloat16", "torch.float8")


def exportable(tensor: Any) -> Any:
    """A PyTorch tensor with the same values, which DLPack can carry to NumPy."""
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.is_neg():  # negated lazily: DLPack would silently drop the sign
        tensor = tensor.resolve_neg()
    return tensor.float() if str(tensor.dtype).startswith(FLOATS_THAT_NUMPY_LACKS) else tensor


def view_of(name: str, value: ArrayLike) -> Array:
    """The value as a NumPy array, on the same memory if it has any."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if hasattr(value, "resolve_neg"):
        value = exportable(value)
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        if hasattr(value, "__array__"):
            return np.asarray(value)
        raise TypeError(f"{name} cannot be read through DLPack: {error}") from error


def as_array(name: str, value: ArrayLike, dtype: DTypeLike) -> Array:
    """Dense, aligned and of that type. It is a copy only if the value is not all of those."""
    array = view_of(name, value)
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    wanted = np.dtype(dtype)
    # Other packages add types, such as ml_dtypes' bfloat16, whose kind says nothing.
    if array.dtype.kind != "f" and not np.can_cast(array.dtype, np.float64):
        found = array.dtype if array.ndim or isinstance(value, np.ndarray) else type(value).__name__
        raise TypeError(f"{name} must be an array of real numbers, not of {found}")
    if array.size >= TOO_MANY_ELEMENTS:
        raise ValueError(f"{name} is too large: its shape is {array.shape}")
    if wanted.kind == "f" or np.can_cast(array.dtype, wanted):
        return array.astype(wanted, order="C")
    with np.errstate(invalid="ignore"):
        converted = array.astype(wanted, order="C")
    if not np.array_equal(converted, array):
        raise ValueError(f"{name} must be {wanted}, which cannot hold its {array.dtype} values")
    return converted
