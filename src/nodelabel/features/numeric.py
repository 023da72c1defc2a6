"""Numbers, booleans, dates and lists of numbers."""

from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.features.notation import Notation, check_notation, notation_of
from nodelabel.features.outliers import dense_bounds, sparse_bounds
from nodelabel.tables.columns import Column

SAMPLE = 4096  # rows from which medians and bounds are taken
_ORDERS_OF_MAGNITUDE = 30  # the 99th percentile over the median, from which a column is bent


@dataclass(frozen=True)
class NumericEncoding:
    """Keeps the places of a column that vary, fills their gaps and reins in their outliers."""

    name: str
    role: str
    width: int
    kept: np.ndarray
    fill: np.ndarray  # the median of each kept place
    knee: float  # if not 0, values become asinh(x / knee): a logarithm that passes through zero
    low: np.ndarray = field(default_factory=lambda: np.empty(0))  # bounds, unless they are empty
    high: np.ndarray = field(default_factory=lambda: np.empty(0))
    notation: Notation | None = None

    def __post_init__(self) -> None:
        if len(self.fill) != self.size or {len(self.low), len(self.high)} not in ({0}, {self.size}):
            raise ValueError(f"the encoding of {self.name!r} has parts of different lengths")

    @classmethod
    def fit(cls, column: Column, sample_rows: np.ndarray) -> "NumericEncoding":
        values = column.values
        assert values is not None
        name, role, width = column.name, column.role, values.shape[1]
        if sp.issparse(values):
            values = sp.csc_array(values)
            if np.isinf(values.data).any():
                raise InputError(f"The column {name!r} holds an infinite value.")
            kept = _varying_places(values)
            low, high = sparse_bounds(values, kept)
            notation = notation_of(column, values.data)
            return cls(name, role, width, kept, np.zeros(len(kept)), 0.0, low, high, notation)
        kept = np.flatnonzero(np.fmin.reduce(values) < np.fmax.reduce(values))
        if not len(kept):
            return cls(name, role, width, kept, np.empty(0), 0.0)
        sample = values[sample_rows][:, kept]
        if np.isnan(sample).all(0).any():
            sample = values[:, kept]
        fill = np.nanmedian(sample, 0).astype(np.float64)
        low, high = dense_bounds(sample, fill)
        knee = 0.0
        if role == "number" and fill[0] > 0:
            # Sizes and incomes span orders of magnitude; unbent, a few rows would set the scale.
            usual = sample[(sample >= low) & (sample <= high)]
            least, most = np.quantile(usual, [0, 0.99], method="lower")
            if least >= 0 and most > _ORDERS_OF_MAGNITUDE * fill[0]:
                knee, low = float(fill[0]) / 10, low.clip(0)
        return cls(name, role, width, kept, fill, knee, low, high, notation_of(column, sample))

    @property
    def size(self) -> int:
        return len(self.kept)

    def keeping(self, kept: np.ndarray) -> "NumericEncoding":
        low, high = (it[kept] if len(it) else it for it in (self.low, self.high))
        return replace(self, kept=self.kept[kept], fill=self.fill[kept], low=low, high=high)

    def transform(self, column: Column, count: int) -> tuple[Matrix, int, int]:
        """The values for `count` nodes, how many cells were empty, and how many were clipped."""
        values = column.values
        assert values is not None
        check_notation(column, self.notation)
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
            places = np.repeat(np.arange(self.size), np.diff(values.indptr))
            values.data, clipped = self._clipped(values.data, places)
            values.resize((count, self.size))
            return values, int(gaps.sum()), clipped
        values = values if isinstance(values, np.ndarray) else values.toarray()
        gaps, fill = np.isnan(values), self.fill.astype(values.dtype)
        values = np.where(gaps, fill, values) if gaps.any() else values
        values, clipped = self._clipped(values, slice(None))
        if count > len(values):
            values = np.vstack([values, np.broadcast_to(fill, (count - len(values), self.size))])
        return np.arcsinh(values / self.knee) if self.knee else values, int(gaps.sum()), clipped

    def _clipped(self, values: np.ndarray, places: np.ndarray | slice) -> tuple[np.ndarray, int]:
        if not len(self.low):
            return values, 0
        low, high = self.low[places], self.high[places]
        outside = int(np.count_nonzero(values < low) + np.count_nonzero(values > high))
        return values.clip(low, high).astype(values.dtype) if outside else values, outside


def _varying_places(values: sp.csc_array) -> np.ndarray:
    filled = np.diff(values.indptr)
    varies = (filled > 0) & (filled < values.shape[0])
    for place in np.flatnonzero(filled == values.shape[0]):
        varies[place] = np.ptp(values.data[values.indptr[place] : values.indptr[place + 1]]) != 0
    return np.flatnonzero(varies)


def side_by_side(blocks: list[Matrix]) -> Matrix:
    if any(map(sp.issparse, blocks)):
        return sp.hstack([sp.csc_array(block) for block in blocks], "csc").tocsr()
    if len(blocks) == 1:
        return np.require(blocks[0], requirements=["C", "W"])
    out = np.empty(
        (len(blocks[0]), sum(block.shape[1] for block in blocks)),
        np.result_type(*{b.dtype for b in blocks}),
    )
    for first in range(0, len(out), SAMPLE):  # a cache-sized piece at a time
        rows = slice(first, first + SAMPLE)
        np.concatenate([block[rows] for block in blocks], axis=1, out=out[rows])
    return out
