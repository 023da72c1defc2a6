"""Numbers, booleans, dates and lists of numbers."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from nodelabel.errors import InputError
from nodelabel.matrices import Matrix
from nodelabel.tables.columns import Column

_SAMPLE = 4096


@dataclass(frozen=True)
class NumericEncoding:
    """Keeps the parts of a column that vary, and fills its gaps with their median."""

    name: str
    role: str
    width: int
    kept: np.ndarray
    fill: np.ndarray
    knee: float  # if not 0, values become asinh(x / knee): a logarithm that passes through zero

    @classmethod
    def fit(cls, column: Column) -> "NumericEncoding":
        values = column.values
        assert values is not None
        if sp.issparse(values):
            values = sp.csc_array(values)
            if np.isinf(values.data).any():
                raise InputError(f"The column {column.name!r} holds an infinite value.")
            filled = np.diff(values.indptr)
            varies = (filled > 0) & (filled < values.shape[0])
            for index in np.flatnonzero(filled == values.shape[0]):
                varies[index] = (
                    np.ptp(values.data[values.indptr[index] : values.indptr[index + 1]]) != 0
                )
            kept = np.flatnonzero(varies)
            return cls(column.name, column.role, values.shape[1], kept, np.zeros(len(kept)), 0.0)
        kept = np.flatnonzero(np.fmin.reduce(values) < np.fmax.reduce(values))
        sample = values[:: max(len(values) // _SAMPLE, 1), kept]
        if np.isnan(sample).all(0).any():
            sample = values[:, kept]
        fill, knee = np.nanmedian(sample, 0) if len(kept) else np.empty(0), 0.0
        if column.role == "number" and len(kept) and fill[0] > 0:
            # Sizes and incomes span orders of magnitude; unbent, a few rows would set the scale.
            low, high = np.nanquantile(sample, [0, 0.99], method="lower")
            knee = float(fill[0]) / 10 if low >= 0 and high > 30 * fill[0] else 0.0
        return cls(column.name, column.role, values.shape[1], kept, fill.astype(np.float64), knee)

    @property
    def size(self) -> int:
        return len(self.kept)

    def transform(self, column: Column, count: int) -> tuple[Matrix, int]:
        """The values for `count` nodes, and how many cells were empty."""
        values = column.values
        assert values is not None
        if not values.shape[1]:  # every list is empty
            values = np.full((values.shape[0], self.width), np.nan)
        if values.shape[1] != self.width:
            raise InputError(
                f"The column {self.name!r} has {values.shape[1]:,} values a node, "
                f"but the model was trained on {self.width:,}."
            )
        values = values if self.size == self.width else values[:, self.kept]
        if sp.issparse(values) and not (self.knee or self.fill.any()):
            values = sp.csc_array(values, copy=True)
            gaps = np.isnan(values.data)
            values.data[gaps] = 0
            values.resize((count, self.size))
            return values, int(gaps.sum())
        values = values if isinstance(values, np.ndarray) else values.toarray()
        gaps, fill = np.isnan(values), self.fill.astype(values.dtype)
        values = np.where(gaps, fill, values) if gaps.any() else values
        if count > len(values):
            values = np.vstack([values, np.broadcast_to(fill, (count - len(values), self.size))])
        return np.arcsinh(values / self.knee) if self.knee else values, int(gaps.sum())


def side_by_side(blocks: list[Matrix]) -> Matrix:
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csc_array(block) for block in blocks], "csc").tocsr()
    if len(blocks) == 1:
        return np.require(blocks[0], requirements=["C", "W"])
    out = np.empty(
        (len(blocks[0]), sum(block.shape[1] for block in blocks)),
        np.result_type(*{b.dtype for b in blocks}),
    )
    for first in range(0, len(out), _SAMPLE):  # a cache-sized piece at a time
        rows = slice(first, first + _SAMPLE)
        np.concatenate([block[rows] for block in blocks], axis=1, out=out[rows])
    return out
