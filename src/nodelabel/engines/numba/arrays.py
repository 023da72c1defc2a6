"""How the default engine stores its matrices."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from nodelabel.kernels.vector import Lanes, lanes_for
from nodelabel.support.buffers import allocate, padded
from nodelabel.support.hashing import NO_DROPOUT, Dropout

# Kernels take arrays only, so an empty one stands for None.
NO_INDEX = np.empty(0, np.int32)
NO_KEYS = np.empty(0, np.uint32)

# Floats in a kernel's vector. Dense products keep several in registers, and sparse ones only one.
_LONGEST_VECTOR = 16
_LONGEST_SINGLE_VECTOR = 64
_FLOATS_AN_OPERATION = 8  # the unit in which `parts_for` counts work


class Shelf:
    """Spare buffers of one shape. Reusing them avoids page faults and keeps caches warm."""

    __slots__ = ("lanes", "long_lanes", "shape", "spare", "vectors", "width")

    def __init__(self, count: int, width: int) -> None:
        self.width = width
        self.shape = count, padded(width)
        self.lanes: Lanes = lanes_for(self.shape[1], _LONGEST_VECTOR)
        self.long_lanes: Lanes = lanes_for(self.shape[1], _LONGEST_SINGLE_VECTOR)
        self.vectors = math.ceil(
            self.shape[1] / _FLOATS_AN_OPERATION
        )  # the work of a pass over a row
        self.spare: list[tuple[np.ndarray, int]] = []


class Shelves(defaultdict[tuple[int, int], Shelf]):
    def __missing__(self, shape: tuple[int, int]) -> Shelf:
        self[shape] = Shelf(*shape)
        return self[shape]


class Dense:
    """A matrix whose rows are padded with zeros. Its buffer returns to the shelf when it dies."""

    __slots__ = ("address", "data", "shelf")
    # So that products take it as they take `DenseFeatures`.
    keys = NO_KEYS
    dropout = NO_DROPOUT

    def __init__(self, shelf: Shelf) -> None:
        if shelf.spare:
            self.data, self.address = shelf.spare.pop()
        else:
            self.data = allocate(shelf.shape)
            self.address = self.data.ctypes.data
        self.shelf = shelf

    def __del__(self) -> None:
        if hasattr(self, "shelf"):  # not so if the allocation failed
            self.shelf.spare.append((self.data, self.address))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.data), self.shelf.width

    @property
    def values(self) -> np.ndarray:
        """A view without the padding."""
        return self.data[:, : self.shelf.width]

    def __reduce__(self) -> tuple[Any, ...]:
        return filled, (Shelf(*self.shape), [self.values])


def filled(shelf: Shelf, arrays: Sequence[np.ndarray]) -> Dense:
    """The rows of these arrays, one below the other."""
    out = Dense(shelf)
    np.concatenate(arrays, out=out.values)
    out.data[:, shelf.width :] = 0
    return out


class DenseFeatures(NamedTuple):
    """An unpadded matrix, with a dropout that products apply as they read it."""

    data: np.ndarray
    keys: np.ndarray = NO_KEYS
    dropout: Dropout = NO_DROPOUT

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape


class Sparse:
    """Sparse rows as the kernels take them, with row `i` standing for row ``order[i]``."""

    __slots__ = ("arrays", "dropped", "entries", "order", "shape")

    def __init__(
        self, arrays: tuple[np.ndarray, ...], shape: tuple[int, int], entries: int
    ) -> None:
        self.arrays = arrays  # starts, ends, columns and values
        self.shape = shape
        self.entries = entries
        self.order = NO_INDEX
        self.dropped: Sparse | None = None  # the buffers that each dropout is written to

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Sparse":
        bounds = matrix.indptr.astype(np.int64)
        columns = np.require(matrix.indices, np.int32, ["C", "W"])
        values = np.require(matrix.data, np.float32, ["C", "W"])
        return cls((bounds[:-1], bounds[1:], columns, values), matrix.shape, matrix.nnz)
