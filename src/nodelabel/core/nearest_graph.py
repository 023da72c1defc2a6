"""Edges from each node to the nodes whose features are most like its own."""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import FEW_COLUMNS, Matrix
from nodelabel.core.nearest import nearest_others
from nodelabel.support import blas

NEIGHBOURS = 20  # of each node; as the r-th nearest weighs 1 / r, the exact number matters little
BASIS_SAMPLE = 5000  # nodes, which tell the principal directions well enough
_DIRECTIONS = 256  # principal ones, of wider features; half as many lose a point or two on text
_FEWEST_DIRECTIONS, _MOST_FLOATS = 64, 1 << 26  # many nodes get fewer, to save memory and time
_ROUNDS = 2  # of subspace iteration
_NOISE = 1e-6  # of the greatest eigenvalue; a direction with less is rounding error
_STRIDE = 2**31 - 1  # a prime, so that its multiples visit all the members of a group in turn
_SHORTEST = 1e-12  # keeps a row of length 0 from dividing by zero


def directions_for(count: int, columns: int) -> int:
    """How many dimensions the search has, for features of this shape."""
    return min(columns, _DIRECTIONS, max(_MOST_FLOATS // count, _FEWEST_DIRECTIONS))


def nearest_adjacency(features: Matrix, rows: np.ndarray) -> sp.csr_array:
    """A symmetric adjacency matrix that links these rows of the features, and no others.

    The `rows` come in a random order, which settles all ties.
    """
    shape = (features.shape[0],) * 2
    if len(rows) < 2:
        return sp.csr_array(shape, dtype=np.float32)
    neighbours = _neighbours(_points(features, rows))
    sources, ranks = np.nonzero(neighbours >= 0)
    ends = rows[sources].astype(np.int32), rows[neighbours[sources, ranks]].astype(np.int32)
    adjacency = sp.csr_array((1 / (1 + ranks.astype(np.float32)), ends), shape)
    return adjacency + adjacency.T.tocsr()


def _points(features: Matrix, rows: np.ndarray) -> np.ndarray:
    """Dense rows between which the Euclidean distance counts.

    A few columns are coordinates. More are words or an embedding, whose angle counts.
    """
    columns = features.shape[1]
    directions = directions_for(len(rows), columns)
    points = features[rows]
    if directions < columns:
        with blas.one_thread():
            points = points @ _principal_directions(points[:BASIS_SAMPLE], directions)
    elif not isinstance(points, np.ndarray):
        points = points.toarray()
    points -= points.mean(0, np.float64).astype(np.float32)
    if columns > FEW_COLUMNS:
        points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(_SHORTEST)[:, None]
    return np.ascontiguousarray(points, np.float32)


def _principal_directions(sample: Matrix, count: int) -> np.ndarray:
    """An orthonormal basis of about the leading ones."""
    mixtures = np.random.default_rng(0).standard_normal((sample.shape[0], count), np.float32)
    basis = _orthonormal(sample.T @ mixtures)
    for _ in range(_ROUNDS):
        basis = _orthonormal(sample.T @ (sample @ basis))
    return basis


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    energy, rotation = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    lengths = np.sqrt(energy.clip(max(_NOISE * energy[-1], _SHORTEST)))
    return vectors @ (rotation / lengths).astype(np.float32)


def _neighbours(points: np.ndarray) -> np.ndarray:
    """Each point's `NEIGHBOURS`, or -1: first its copies, then one copy of each nearest point.

    Only distinct points are searched, and the copies of a point share its edges evenly. So many
    equal rows neither slow the search nor make a hub.
    """
    groups, firsts = _copies(points)
    nearest = nearest_others(points[firsts], NEIGHBOURS)
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    members = np.argsort(groups, kind="stable")  # the points, group by group
    own = np.arange(len(points))
    places = np.empty_like(own)  # of each point within its group
    places[members] = own - np.repeat(starts, sizes)
    copies = sizes[groups] - 1

    neighbours = np.empty((len(points), NEIGHBOURS), np.int32)
    for rank in range(NEIGHBOURS):
        is_copy = rank < copies
        group = np.where(is_copy, groups, nearest[groups, (rank - copies).clip(0)])
        place = np.where(is_copy, places + 1 + rank * _STRIDE % copies.clip(1), own)
        neighbours[:, rank] = np.where(group < 0, -1, members[starts[group] + place % sizes[group]])
    return neighbours


def _copies(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each point, which equal ones share; and the first point with each number."""
    whole_rows = points.view(np.dtype((np.void, points.strides[0]))).ravel()
    _, firsts, groups = np.unique(whole_rows, return_index=True, return_inverse=True)
    firsts, numbers = np.unique(firsts[groups], return_inverse=True)  # back in the points' order
    return numbers, firsts
