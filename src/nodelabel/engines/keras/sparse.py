"""Sparse matrices on the device."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from keras import ops

from nodelabel.engines.keras import start_keras
from nodelabel.engines.keras.layout import Sparse
from nodelabel.errors import InputError

backend = start_keras()
MOST_ENTRIES = 2**31 - 1  # indices have 32 bits


def upload(matrix: sp.csr_array) -> Sparse:
    if matrix.nnz > MOST_ENTRIES:
        raise InputError(
            f"A sparse matrix has {matrix.nnz:,} entries, and Keras's back ends take "
            f"{MOST_ENTRIES:,}. Use the default engine, or Spark."
        )
    (count, width), *arrays = backend.layout(matrix)
    tensors = (
        None if array is None else backend.tensor(np.ascontiguousarray(array)) for array in arrays
    )
    return Sparse((int(count), int(width)), *tensors)


def product(matrix: Sparse, dense: Any) -> Any:
    if not matrix.rows.shape[0]:
        return ops.zeros((matrix.shape[0], dense.shape[1]), "float32")
    return backend.product(matrix, dense)


class SparseFeatures(NamedTuple):
    """With a stored transpose, which is several times as fast as a transposed product."""

    matrix: Sparse
    transpose: Sparse | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape
