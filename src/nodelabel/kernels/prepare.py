"""Single passes over a graph or its features, which would otherwise outlast a fit."""

import math

import numpy as np
from numpy import ndarray as Array

from nodelabel.kernels.compiler import helper, kernel
from nodelabel.kernels.threads import Turn, claim, span
from nodelabel.kernels.vector import pointer


@helper
def _fingerprint(low: int, high: int, bits: int) -> np.uint64:
    """A hash of an edge's ends and weight: multiplications by large odd numbers, and shifts."""
    mixed = np.uint64(low << 32 | high) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(bits)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return mixed ^ (mixed >> np.uint64(29))


@kernel
def survey(
    turn: Turn,
    indptr: Array,
    columns: Array,
    values: Array,
    bits: Array,
    scales: Array,
    sizes: Array,
    asymmetry: Array,
) -> None:
    """For each row of ``A + I``, its degree to the power -1/2 and its number of entries.

    `asymmetry` sums a 64-bit hash of each entry, with a sign for its side of the diagonal. It is
    zero for a symmetric matrix, which is thus recognised without building a transpose.
    """
    column, value, bit = pointer(columns, 0), pointer(values, 0), pointer(bits, 0)
    for part in claim(turn):
        first, last = span(turn, part, len(scales))
        balance = np.uint64(0)
        for row in range(first, last):
            degree, size = 1.0, 1
            for entry in range(indptr[row], indptr[row + 1]):
                other = np.int64(column[entry])
                if other != row:
                    degree += value[entry]
                    size += 1
                    mark = _fingerprint(min(row, other), max(row, other), bit[entry])
                    balance += mark if other > row else np.uint64(0) - mark
            scales[row], sizes[row] = 1 / math.sqrt(degree), size
        asymmetry[part] = balance


@kernel
def normalise(
    turn: Turn,
    indptr: Array,
    columns: Array,
    values: Array,
    scales: Array,
    new_indptr: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    """Write ``scales (A + I) scales``. Each row starts with its diagonal entry."""
    column, value, scale = pointer(columns, 0), pointer(values, 0), pointer(scales, 0)
    new_column, new_value = pointer(new_columns, 0), pointer(new_values, 0)
    for part in claim(turn):
        first, last = span(turn, part, len(scales))
        for row in range(first, last):
            place = np.int64(new_indptr[row])
            new_column[place], new_value[place] = row, scale[row] * scale[row]
            for entry in range(indptr[row], indptr[row + 1]):
                other = column[entry]
                if other != row:
                    place += 1
                    new_column[place] = other
                    new_value[place] = scale[row] * scale[other] * value[entry]


@kernel
def scale_rows(turn: Turn, indptr: Array, values: Array, out: Array) -> None:
    """Divide each sparse row by the sum of its magnitudes."""
    for part in claim(turn):
        first, last = span(turn, part, len(indptr) - 1)
        for row in range(first, last):
            value, target = pointer(values, indptr[row]), pointer(out, indptr[row])
            size, even, odd = indptr[row + 1] - indptr[row], 0.0, 0.0
            for entry in range(1, size, 2):
                even += abs(value[entry - 1])
                odd += abs(value[entry])
            magnitude = even + odd + (abs(value[size - 1]) if size % 2 else 0.0)
            factor = 1 / magnitude if magnitude else 0.0
            for entry in range(size):
                target[entry] = value[entry] * factor


@kernel
def tally_dense(turn: Turn, matrix: Array, counts: Array, sums: Array) -> None:
    """Each part's count of non-zeros in each column, and the sum of their magnitudes."""
    width = matrix.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(matrix))
        count, total = pointer(counts, part * width), pointer(sums, part * width)
        for row in range(first, last):
            value = pointer(matrix, row * width)
            for column in range(width):
                count[column] += value[column] != 0
                total[column] += abs(value[column])


@kernel
def tally_sparse(turn: Turn, columns: Array, values: Array, counts: Array, sums: Array) -> None:
    """`tally_dense`, for the entries of a sparse matrix."""
    for part in claim(turn):
        first, last = span(turn, part, len(values))
        for entry in range(first, last):
            counts[part, columns[entry]] += values[entry] != 0
            sums[part, columns[entry]] += abs(values[entry])


@kernel
def moments(turn: Turn, matrix: Array, origin: Array, sums: Array, squares: Array) -> None:
    """Each part's column sums of ``matrix - origin`` and of its squares."""
    width = matrix.shape[1]
    for part in claim(turn):
        first, last = span(turn, part, len(matrix))
        centre, total, square = (
            pointer(origin, 0),
            pointer(sums, part * width),
            pointer(squares, part * width),
        )
        for row in range(first, last):
            value = pointer(matrix, row * width)
            for column in range(width):
                gap = value[column] - centre[column]
                total[column] += gap
                square[column] += gap * gap


@kernel
def standardise(turn: Turn, matrix: Array, centres: Array, factors: Array, out: Array) -> None:
    """``(matrix - centres) * factors``, into the first columns of `out`."""
    centre, factor = pointer(centres, 0), pointer(factors, 0)
    for part in claim(turn):
        first, last = span(turn, part, len(matrix))
        for row in range(first, last):
            value, target = pointer(matrix, row * matrix.shape[1]), pointer(out, row * out.shape[1])
            for column in range(matrix.shape[1]):
                target[column] = (value[column] - centre[column]) * factor[column]
