"""Numbers, booleans, dates and lists of numbers."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.features.notation import Notation, check_notation, notation_of
from nodelabel.features.outliers import dense_bounds, sparse_bounds
from nodelabel.tables.columns import Column

SAMPLE = 4096  # rows from which medians and bounds are taken, so that fitting needs no full sort
_COPIED_ROWS = 4096  # at a time, to stay within the processor's cache
_TAIL_QUANTILE = 0.99  # not the maximum, as one large value makes no long tail
_LONG_TAIL = 30  # times the median; a column whose tail reaches further is put on an asinh scale
_MEDIAN_IN_SCALES = 10  # so the usual values lie where asinh is already a logarithm
_FEWEST_FLAGS, _MOST_FLAGS = 2, 0.9  # cells, and their share; more are a constant with some gaps
_SAVED_SCALE_KEY = "knee"  # what saved models call `asinh_scale`


@dataclass(frozen=True)
class NumericEncoding:
    """Keeps the places of a column that vary, fills their gaps and reins in their outliers."""

    name: str
    role: str
    width: int
    kept: np.ndarray
    fill: np.ndarray  # the median of each kept place
    # If not 0, values become asinh(x / asinh_scale): a logarithm that passes through zero.
    asinh_scale: float
    low: np.ndarray = field(default_factory=lambda: np.empty(0))  # bounds, unless they are empty
    high: np.ndarray = field(default_factory=lambda: np.empty(0))
    notation: Notation | None = None

    def __post_init__(self) -> None:
        bounds_fit = len(self.low) == len(self.high) and len(self.low) in (0, self.size)
        if len(self.fill) != self.size or not bounds_fit:
            raise ValueError(f"the encoding of {self.name!r} has parts of different lengths")

    @classmethod
    def fit(cls, column: Column, sample_rows: np.ndarray) -> "NumericEncoding":
        values = column.values
        assert values is not None
        encoding = partial(cls, name=column.name, role=column.role, width=values.shape[1])
        if sp.issparse(values):
            values = sp.csc_array(values)
            if np.isinf(values.data).any():
                raise InputError(f"The column {column.name!r} holds an infinite value.")
            kept = _varying_places(values)
            low, high = sparse_bounds(values, kept)
            return encoding(
                kept=kept,
                fill=np.zeros(len(kept)),
                asinh_scale=0.0,
                low=low,
                high=high,
                notation=notation_of(column, values.data),
            )
        kept = np.flatnonzero(np.fmin.reduce(values) < np.fmax.reduce(values))
        if not len(kept) and (flag := _only_value(values)) is not None:
            return encoding(kept=np.arange(1), fill=np.array([float(not flag)]), asinh_scale=0.0)
        if not len(kept):
            return encoding(kept=kept, fill=np.empty(0), asinh_scale=0.0)
        sample = values[sample_rows][:, kept]
        if np.isnan(sample).all(0).any():
            sample = values[:, kept]
        fill = np.nanmedian(sample, axis=0).astype(np.float64)
        low, high = dense_bounds(sample, fill)
        asinh_scale = 0.0
        if column.role == "number" and fill[0] > 0:
            # Sizes and incomes span orders of magnitude; as they are, a few rows set the scale.
            usual = sample[(sample >= low) & (sample <= high)]
            least, most = np.quantile(usual, [0, _TAIL_QUANTILE], method="lower")
            if least >= 0 and most > _LONG_TAIL * fill[0]:
                asinh_scale = float(fill[0]) / _MEDIAN_IN_SCALES
                low = low.clip(0)
        return encoding(
            kept=kept,
            fill=fill,
            asinh_scale=asinh_scale,
            low=low,
            high=high,
            notation=notation_of(column, sample),
        )

    def state(self) -> dict[str, Any]:
        return _renamed(vars(self), old="asinh_scale", new=_SAVED_SCALE_KEY)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "NumericEncoding":
        return cls(**_renamed(state, old=_SAVED_SCALE_KEY, new="asinh_scale"))

    @property
    def size(self) -> int:
        return len(self.kept)

    def keeping(self, kept: np.ndarray) -> "NumericEncoding":
        low, high = self.low, self.high
        if len(low):
            low, high = low[kept], high[kept]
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
        if self.size != self.width:
            values = values[:, self.kept]
        if sp.issparse(values) and not (self.asinh_scale or self.fill.any()):
            values = sp.csc_array(values, copy=True)
            gaps = np.isnan(values.data)
            values.data[gaps] = 0
            places = np.repeat(np.arange(self.size), np.diff(values.indptr))
            values.data, clipped = self._clipped(values.data, places)
            values.resize((count, self.size))
            return values, int(gaps.sum()), clipped
        if not isinstance(values, np.ndarray):
            values = values.toarray()
        gaps = np.isnan(values)
        fill = self.fill.astype(values.dtype)
        if gaps.any():
            values = np.where(gaps, fill, values)
        values, clipped = self._clipped(values, slice(None))
        if count > len(values):
            values = np.vstack([values, np.broadcast_to(fill, (count - len(values), self.size))])
        if self.asinh_scale:
            values = np.arcsinh(values / self.asinh_scale)
        return values, int(gaps.sum()), clipped

    def _clipped(self, values: np.ndarray, places: np.ndarray | slice) -> tuple[np.ndarray, int]:
        if not len(self.low):
            return values, 0
        low, high = self.low[places], self.high[places]
        outside = int(np.count_nonzero(values < low) + np.count_nonzero(values > high))
        if outside:
            values = values.clip(low, high).astype(values.dtype)
        return values, outside


def _only_value(values: np.ndarray) -> float | None:
    """That of a flag, which is either set or left empty."""
    filled = values[~np.isnan(values)]
    is_flag = values.shape[1] == 1 and _FEWEST_FLAGS <= len(filled) <= _MOST_FLAGS * len(values)
    return float(filled[0]) if is_flag else None


def _renamed(fields: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if key == old else key: value for key, value in fields.items()}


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
    width = sum(block.shape[1] for block in blocks)
    dtype = np.result_type(*{block.dtype for block in blocks})
    out = np.empty((len(blocks[0]), width), dtype)
    for first in range(0, len(out), _COPIED_ROWS):
        rows = slice(first, first + _COPIED_ROWS)
        np.concatenate([block[rows] for block in blocks], axis=1, out=out[rows])
    return out
