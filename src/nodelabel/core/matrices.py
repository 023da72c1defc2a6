"""Checks and small operations on the matrices that users hand in."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError
from nodelabel.support.tensors import from_tensor

Matrix: TypeAlias = np.ndarray | sp.csr_array
MOST_ROWS = 2**31 - 1  # kernels index nodes and columns with 32 bits
# Up to so many columns are taken for measurements, each a fact of its own, and are kept dense.
# More are taken for words or an embedding, which repeat each other and can be reduced.
FEW_COLUMNS = 32


def checked_csr(matrix: Any, name: str) -> sp.csr_array:
    """A CSR matrix of floats whose structure is sound. It may share the input's buffers."""
    if matrix.ndim != 2:
        raise InputError(f"{name} must have two dimensions, but its shape is {matrix.shape}.")
    if max(matrix.shape) > MOST_ROWS:
        raise InputError(f"{name} has shape {matrix.shape}; the limit is {MOST_ROWS:,} a side.")
    _check_real(matrix.dtype, name)
    # SciPy trusts a matrix's arrays as the kernels do, so they are checked before any conversion.
    try:
        if matrix.format == "coo":
            matrix = sp.coo_array((matrix.data, matrix.coords), matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            parts = (matrix.data, matrix.indices, matrix.indptr)
            matrix = getattr(sp, f"{matrix.format}_array")(parts, matrix.shape)
            matrix.check_format(full_check=True)
            if (np.diff(matrix.indptr) < 0).any():
                raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise InputError(f"{name} is a malformed sparse matrix: {error}.") from error
    matrix = sp.csr_array(matrix)
    return with_values(matrix, _as_floats(matrix.data))


def checked_dense(matrix: Any, name: str) -> np.ndarray:
    """A C-ordered two-dimensional array of floats. It may be the input itself."""
    matrix = from_tensor(matrix)
    try:
        array = matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)
        _check_real(array.dtype, name)
        array = _as_floats(array)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name} must hold numbers only: {error}.") from error
    if array.ndim != 2:
        raise InputError(
            f"{name} must have two dimensions, but its shape is {array.shape}. "
            "Reshape your data, with reshape(-1, 1) for a single column."
        )
    return array


def _check_real(dtype: np.dtype, name: str) -> None:
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} has type {dtype}.")


def _as_floats(array: np.ndarray) -> np.ndarray:
    narrow = array.dtype.kind in "biuf" and np.can_cast(array.dtype, np.float32)
    return np.require(array, np.float32 if narrow else np.float64, ["C", "A"])


def finite_range(matrix: Matrix, name: str) -> tuple[float, float]:
    """The least and greatest value, with zero counted in. NaN or infinity is an error."""
    values = matrix.data if isinstance(matrix, sp.csr_array) else matrix
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if not np.isfinite([low, high]).all():
        row, column = first_place(matrix, ~np.isfinite(values))
        raise InputError(f"{name} holds NaN or infinity, first at row {row}, column {column}.")
    return low, high


def first_place(matrix: Matrix, flags: np.ndarray) -> tuple[int, int]:
    """The row and column of the first flagged value."""
    entry = int(flags.argmax())
    if isinstance(matrix, np.ndarray):
        return divmod(entry, matrix.shape[1])
    return int(np.searchsorted(matrix.indptr, entry, "right")) - 1, int(matrix.indices[entry])


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """A matrix with the same pattern and other values."""
    if values is matrix.data:
        return matrix
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    """One below the other: sparse if any is."""
    if any(map(sp.issparse, matrices)):
        return sp.vstack([sp.csr_array(matrix) for matrix in matrices], "csr")
    return np.concatenate(matrices)


def by_column(identity: sp.csr_array, rows: np.ndarray) -> np.ndarray:
    """Nodes' rows in the order of the columns that stand for them, in features that are ids."""
    return identity.T @ rows


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Float32 rows of length 1, apart from those of length 0."""
    lengths = np.sqrt(with_values(matrix, matrix.data**2).sum(1))
    values = matrix.data / np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return with_values(matrix, values.astype(np.float32))


def without_empty_columns(matrix: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """The columns that hold an entry, and their positions in `matrix`."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    if len(columns) == len(used):
        return matrix, columns
    renumbered = (np.cumsum(used, dtype=matrix.indices.dtype) - 1).take(matrix.indices)
    shape = matrix.shape[0], len(columns)
    return sp.csr_array((matrix.data, renumbered, matrix.indptr), shape), columns
