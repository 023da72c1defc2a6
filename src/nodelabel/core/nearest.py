"""Finds each point's nearest others: exactly among few, and within k-means cells among many.

All arithmetic is on one thread, so the result depends on the points and their order alone.
"""

import math
from collections.abc import Iterator

import numpy as np

from nodelabel.support import blas

MOST_EXACT = 20_000  # points; beyond that, comparing all pairs takes several seconds
CELL, PROBES = 400, 12  # the usual points in a cell, and how many cells each point is compared with
_LARGEST_CELL = 2 * CELL
_NEARBY_CELLS = 128  # of a point's own cell, among which it picks those to probe
_BRANCHES = 32  # the most parts of one split, which keeps the time of all splits near linear
_SAMPLE_A_CENTRE = 64  # points that k-means sees; the cells need only be compact, not optimal
_SETTLED = 1e-3  # k-means ends once the mean distance to a centre changes by less
_LOPSIDED = 0.9  # of the points; if one part gets more, the split achieved too little
_BLOCK_PAIRS = 1 << 22  # that are compared at a time
_GROUP = 16  # columns that `_greatest` first judges by their maximum


def nearest_others(points: np.ndarray, count: int) -> np.ndarray:
    """For each point, the rows of the `count` nearest others, the nearest first.

    The points are distinct and in a random order. -1 fills a row where too few were found.
    """
    own = np.arange(len(points))
    with blas.one_thread():
        if len(points) <= MOST_EXACT:
            found, closeness = _search(points, points, count + 1)
        else:
            found, closeness = _search_cells(points, count + 1)
    closeness[found == own[:, None]] = -np.inf
    found[np.isneginf(closeness)] = -1
    order = np.argsort(-closeness, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(found, order, 1)


def _search(queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each query's nearest points, in no order, and their closeness.

    Closeness is ``query · point − |point|² / 2``, which falls as the distance grows. It is minus
    infinity in the places that are left over if there are too few points.
    """
    width = max(math.ceil(len(points) / _GROUP) * _GROUP, count)
    offsets = np.einsum("ij,ij->i", points, points) / 2
    found = np.empty((len(queries), count), np.int32)
    closeness = np.empty(found.shape, np.float32)
    step = max(_BLOCK_PAIRS // width, 1)
    buffer = np.full((min(step, len(queries)), width), -np.inf, np.float32)
    for first in range(0, len(queries), step):
        rows = slice(first, first + step)
        block = buffer[: len(queries[rows])]
        products = np.matmul(queries[rows], points.T, out=block[:, : len(points)])
        products -= offsets
        found[rows] = _greatest(block, count)
        closeness[rows] = np.take_along_axis(block, found[rows], 1)
    return found, closeness


def _greatest(block: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` greatest values, in no order."""
    groups, rest = divmod(block.shape[1], _GROUP)
    if rest or groups <= 2 * count:
        return np.argpartition(block, -count, axis=1)[:, -count:]
    # They lie in the groups with the greatest maxima, and maxima are far quicker than partitions.
    best = _greatest(block.reshape(len(block), _GROUP, groups).max(1), count)
    columns = (best[:, :, None] + groups * np.arange(_GROUP)).reshape(len(block), -1)
    return np.take_along_axis(columns, _greatest(np.take_along_axis(block, columns, 1), count), 1)


def _search_cells(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As `_search` of all pairs, but each point meets only those of the cells nearest to it."""
    cells = list(_cells(points, np.arange(len(points))))
    centres = np.array([points[cell].mean(0) for cell in cells])
    nearby, _ = _search(centres, centres, min(_NEARBY_CELLS, len(cells)))
    probes = np.empty((len(points), min(PROBES, len(cells))), np.int32)
    for cell, others in zip(cells, nearby, strict=True):
        probes[cell] = others[_search(points[cell], centres[others], probes.shape[1])[0]]

    visitors = np.argsort(probes.ravel(), kind="stable") // probes.shape[1]
    ends = np.cumsum(np.bincount(probes.ravel(), minlength=len(cells)))
    found = np.full((len(points), count), -1, np.int32)
    closeness = np.full(found.shape, -np.inf, np.float32)
    for cell, rows in zip(cells, np.split(visitors, ends[:-1]), strict=True):
        places, values = _search(points[rows], points[cell], count)
        candidates = np.hstack([found[rows], cell.take(places, mode="clip")])
        values = np.hstack([closeness[rows], values])
        best = _greatest(values, count)
        found[rows] = np.take_along_axis(candidates, best, 1)
        closeness[rows] = np.take_along_axis(values, best, 1)
    return found, closeness


def _cells(points: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """These rows in small groups of points that lie close, by k-means within k-means."""
    from scipy.cluster.vq import kmeans  # slow to import, and seldom needed

    if len(rows) <= _LARGEST_CELL:
        yield rows
        return
    branches = min(math.ceil(len(rows) / CELL), _BRANCHES)
    sample = points[rows[: _SAMPLE_A_CENTRE * branches]]
    centres, _ = kmeans(sample, sample[:branches], thresh=_SETTLED)
    parts = _search(points[rows], centres, 1)[0].ravel()
    if np.bincount(parts).max() > _LOPSIDED * len(rows):
        # Halve them along their widest coordinate, which always makes progress.
        ranks = np.argsort(np.argsort(points[rows, sample.var(0).argmax()], kind="stable"))
        parts = 2 * ranks // len(rows)
    for part in np.unique(parts):
        yield from _cells(points, rows[parts == part])
