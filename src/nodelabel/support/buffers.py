"""Arrays laid out as the kernels need them."""

import math

import numpy as np
from numpy.typing import DTypeLike

_LINE = 64  # bytes in a cache line
_VECTOR_WIDTHS = (4, 8, 16)  # floats in a vector of 128, 256 and 512 bits


def padded(width: int) -> int:
    """The width that holds `width` floats in whole vectors."""
    *narrower, widest = _VECTOR_WIDTHS
    for vector in narrower:
        if width <= vector:
            return vector
    return math.ceil(width / widest) * widest


def allocate(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An empty array that starts on a cache line, and may be read a little past its end."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + 2 * _LINE, np.uint8)
    to_next_line = -block.ctypes.data % _LINE
    return np.ndarray(shape, dtype, buffer=block, offset=to_next_line)


def with_slack(array: np.ndarray, dtype: DTypeLike = np.float32) -> np.ndarray:
    """The array itself if it can be read a little past its end, and otherwise such a copy."""
    owner = array.base
    if isinstance(owner, np.ndarray) and array.dtype == dtype and array.flags.c_contiguous:
        spare = owner.ctypes.data + owner.nbytes - (array.ctypes.data + array.nbytes)
        if spare >= _LINE and owner.flags.c_contiguous and array.flags.writeable:
            return array
    copy = allocate(array.shape, dtype)
    copy[...] = array
    return copy
