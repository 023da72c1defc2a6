"""The two layouts of a sparse matrix, made on the host."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

_LARGEST_CHUNK = 8  # entries; each one is a gather of its own in the compiled step


class Sparse(NamedTuple):
    """A tuple of arrays, so that it passes into a compiled step. `rows` broadcasts to the rest."""

    shape: tuple[int, int]
    rows: Any
    columns: Any
    values: Any
    bounds: Any = None


def by_rows(matrix: sp.csr_array) -> Sparse:
    """CSR, with the row of each entry beside it. PyTorch needs each row's columns to rise."""
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))
    return Sparse(
        shape=matrix.shape,
        rows=rows,
        columns=matrix.indices.astype(np.int32, copy=False),
        values=matrix.data.astype(np.float32, copy=False),
        bounds=matrix.indptr.astype(np.int32, copy=False),
    )


def by_chunks(matrix: sp.csr_array) -> Sparse:
    """Rows cut into chunks of up to 8 entries and padded with zeros, as arrays of size × chunks.

    XLA fuses a chunk's gathers into one loop, which leaves few sums to scatter. That suits narrow
    operands, and keeps a whole step inside XLA, which TensorFlow's CSR product cannot enter.
    """
    lengths = np.diff(matrix.indptr)
    mean_length = matrix.nnz / max(np.count_nonzero(lengths), 1)
    size = 2 ** int(np.log2(np.clip(mean_length, 1, _LARGEST_CHUNK)))
    chunks = (lengths + size - 1) // size  # of each row
    rows = np.repeat(np.arange(len(lengths), dtype=np.int32), chunks)
    filled = np.full(len(rows), size, np.int8)
    last_chunks = np.cumsum(chunks)[lengths > 0] - 1
    filled[last_chunks] = (lengths[lengths > 0] - 1) % size + 1
    used = np.arange(size, dtype=np.int8) < filled[:, None]
    columns, values = np.zeros(used.shape, np.int32), np.zeros(used.shape, np.float32)
    columns[used], values[used] = matrix.indices, matrix.data
    return Sparse(matrix.shape, rows, columns.T, values.T)
