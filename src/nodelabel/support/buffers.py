"""Arrays laid out as the kernels need them."""

import math

import numpy as np
from numpy.typing import DTypeLike

_LINE = 64


def padded(width: int) -> int:
    """The width that holds `width` floats in whole vectors."""
    return 4 if width <= 4 else 8 if width <= 8 else -(-width // 16) * 16


def allocate(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """An empty array that starts on a cache line, and may be read a little past its end."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + 2 * _LINE, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % _LINE)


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
