"""A feature column that has been read, and the arrays that hold its numbers."""

import re
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import FEW_COLUMNS, Matrix
from nodelabel.tables.workspace import Workspace

NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?$|FLOAT$|DOUBLE$|DECIMAL[^\[]*$")
_TRANSPOSED_ROWS = 1024  # at a time, to stay within the processor's cache
_FETCHED_CELLS = 1 << 24  # at a time, as DuckDB holds a copy of what it hands over
_MOSTLY_EMPTY = 0.25  # of the values are not 0; below that, a sparse matrix is clearly smaller


@dataclass(frozen=True)
class Column:
    """Numeric roles have `values`, with NaN where empty. The others have SQL for their `text`."""

    name: str
    role: str
    values: Matrix | None = None
    text: str = ""
    unit: str = ""  # that all its numbers were written with
    mark: str = ""  # the decimal mark that they were read with, if they were text
    doubtful: float = 0.0  # their usual size, if that mark could as well have grouped thousands

    @property
    def scalars(self) -> np.ndarray:
        """The values of a column that has one number in each row."""
        assert self.values is not None
        values = self.values if isinstance(self.values, np.ndarray) else self.values.toarray()
        return values[:, 0]


def columns_of(space: Workspace, query: str, width: int) -> np.ndarray:
    """Columns × rows, from a query that lists a matrix row by row."""
    matrix = space.arrays(query)[0].reshape(-1, width)
    out = np.empty(matrix.shape[::-1], matrix.dtype)
    for first in range(0, len(matrix), _TRANSPOSED_ROWS):
        rows = slice(first, first + _TRANSPOSED_ROWS)
        out[:, rows] = matrix[rows].T
    return out


def listed_columns(
    space: Workspace, relation: str, name: str, shape: tuple[int, int]
) -> np.ndarray:
    """The same, from a relation's column of lists, which has the `shape` rows × items."""
    (count, width), step = shape, _FETCHED_CELLS // shape[1]

    def part(first: int) -> np.ndarray:
        rows = f"from {relation} where rowid >= {first} and rowid < {first + step}"
        return columns_of(space, f"select unnest({name}) {rows}", width)

    start = part(0)
    if count <= step:
        return start
    out = np.empty((width, count), start.dtype)
    out[:, :step] = start
    for first in range(step, count, step):
        out[:, first : first + step] = part(first)
    return out


def compact(values: np.ndarray, width: int) -> Matrix:
    """Sparse if it is a mostly empty part of a wide table."""
    if width > FEW_COLUMNS and np.count_nonzero(values) < _MOSTLY_EMPTY * values.size:
        if values.shape[1] > 1:
            return sp.csc_array(values)
        rows = np.flatnonzero(values)  # SciPy's conversion is slow to start, for each of thousands
        return sp.csc_array((values[rows, 0], rows, [0, len(rows)]), values.shape)
    return values
