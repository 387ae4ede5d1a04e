"""Turning whatever holds numbers into an array that the library can read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

# Anything with the buffer protocol, DLPack or __array__, or nested lists of numbers.
ArrayLike: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

# No tensor may be this large. A broadcast view can be, and converting it would fill the memory.
TOO_MANY_ELEMENTS = 2**31


def view_of(name: str, value: ArrayLike) -> Array:
    """The value as a NumPy array, on the same memory if it has any."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if getattr(value, "requires_grad", False):  # PyTorch exports only a detached tensor
        value = value.detach()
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
    if array.dtype.kind not in "biuf":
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
