"""Bounds that keep a few absurd numbers, such as -9999 for "missing", from setting the scale.

A value is absurd if a wide gap parts it from the rest of its column. A long tail has no such gap.
"""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.nodes import MOST_VALUE

_GAP = 10  # an absurd value lies so many times as far from the median as the last usual one
_SPARSE_GAP = 1000  # counts of words do jump from 2 to 30
_FEW = 0.1  # the fraction of the different values that may be absurd; more are a part of the data
_FEW_MARKS = 3  # or so many, as a column of few values may still have marks such as -9 and -99
_MARGIN = 1.5  # absurd values are put this far out, so that they still stand apart


def dense_bounds(sample: np.ndarray, medians: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each place of a sample of rows, which has NaN where a cell is empty."""
    distances = np.ascontiguousarray(np.abs(sample - medians).T)
    reach = np.array([_reach(place, _GAP) for place in distances])
    return medians - reach, medians + reach


def sparse_bounds(values: sp.csc_array, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For these places of a matrix that is mostly zero. They are empty if none needs any."""
    sizes = np.abs(values.data)
    smallest = sizes.min(initial=np.inf, where=sizes > 0)
    if not (sizes > _SPARSE_GAP * smallest).any():
        return np.empty(0), np.empty(0)
    starts, ends = values.indptr[places], values.indptr[places + 1]
    reach = np.array(
        [_reach(sizes[start:end], _SPARSE_GAP) for start, end in zip(starts, ends, strict=True)]
    )
    return -reach, reach


def _reach(distances: np.ndarray, gap: float) -> float:
    """How far from its median a value may lie, given how far the column's values do."""
    # Each different distance counts once, so that one mark in many cells is still one outlier.
    distances = np.unique(distances[distances > 0])
    if not len(distances):
        return MOST_VALUE
    few = max(int(_FEW * len(distances)), min(_FEW_MARKS, len(distances) // 2))
    outer = distances[-few - 1 :]
    before_gap = outer[:-1][outer[1:] > gap * outer[:-1]]
    # With no gap in the sample, the bound stands where one would begin among the other rows.
    return float(_MARGIN * before_gap[0] if len(before_gap) else gap * outer[-1])
