"""How near nodes lie to the labelled ones in the space of their features."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.support import blas
from nodelabel.support.hashing import lowest

_DIRECTIONS = 32  # a random projection onto so many keeps near nodes near
_BLOCK_PAIRS = 1 << 20  # distances that are held at a time
_RESOLUTION = 1e-4  # of a squared distance in 32-bit arithmetic, between points of length 1
_SAMPLE = 500  # labelled nodes, and other ones, that tell whether there are twins
_MOST_LABELS = 50_000  # among which twins are sought, as every pair is compared
_NEARER_THAN = 0.01  # twins are nearer to each other than all but this share of nodes is to a label
_LEAST_TWINS = 0.1  # of the labels; ten times what chance gives
_LARGEST_GROUP = 0.1  # of the labels; a larger one is a crowd, and would fill a fold alone


class Points:
    """Some nodes' scaled features in a few dimensions, with a mean square length of 1."""

    def __init__(self, nodes: Nodes, scaler: Scaler, rows: np.ndarray) -> None:
        self._rows = np.unique(rows)
        features = scaler.transform(nodes.features[self._rows])
        if features.shape[1] > _DIRECTIONS:
            shape = features.shape[1], _DIRECTIONS
            with blas.one_thread():
                features = features @ np.random.default_rng(0).standard_normal(shape, np.float32)
        if not isinstance(features, np.ndarray):
            features = features.toarray()
        points = np.array(features, float)
        points -= points.mean(0)
        length = np.sqrt(np.mean(points**2) * points.shape[1])
        if length:
            points /= length
        self._points = points.astype(np.float32)

    def nearest(self, rows: np.ndarray, others: np.ndarray, skip: int = 0) -> np.ndarray:
        """Each row's squared distance to the nearest of `others`, after `skip` nearer ones."""
        found = [
            np.partition(block, skip, axis=1)[:, skip] if skip else block.min(1)
            for block in self.distances(rows, others)
        ]
        return np.round(np.concatenate(found) / _RESOLUTION) * _RESOLUTION

    def distances(self, rows: np.ndarray, others: np.ndarray) -> Iterator[np.ndarray]:
        """The squared distances of rows × others, some rows at a time."""
        left = self._points[np.searchsorted(self._rows, rows)]
        right = self._points[np.searchsorted(self._rows, others)]
        # |a − b|² = [a, |a|², 1] · [−2b, 1, |b|²], which is one matrix product.
        left = np.c_[left, (left**2).sum(1), np.ones(len(left), np.float32)]
        right = np.c_[-2 * right, np.ones(len(right), np.float32), (right**2).sum(1)]
        with blas.one_thread():
            for block in np.array_split(left, len(left) * len(right) // _BLOCK_PAIRS + 1):
                yield block @ right.T


def twin_groups(nodes: Nodes, labels: Labels, scaler: Scaler | None) -> np.ndarray | None:
    """A number for each label, which twins share; or None if twins are no issue.

    Twins are labelled nodes that lie nearer to each other than the other nodes ever lie to a
    label. A model that has seen one knows the rest, so they must be held out together.
    """
    if not scaler or nodes.featureless or not 2 < labels.size <= _MOST_LABELS:
        return None
    others = unlabelled_sample(nodes, labels, _SAMPLE)
    if len(others) < 1 / _NEARER_THAN:
        return None
    order = np.argsort(nodes.keys[labels.nodes], kind="stable")
    known = labels.nodes[order]
    points = Points(nodes, scaler, np.r_[known, others])
    # Half of it, so that the nearest few of any two sets do not pass for twins.
    reach = np.quantile(points.nearest(others, known), _NEARER_THAN, method="lower") / 2
    if reach < _RESOLUTION:  # the other nodes have labelled twins too
        return None
    twinned = points.nearest(known[:_SAMPLE], known, skip=1) < reach
    if twinned.mean() < _LEAST_TWINS:
        return None

    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    blocks = points.distances(known, known)
    first_twin = np.concatenate([(block < reach).argmax(1) for block in blocks])
    ends = order, order[first_twin]
    links = sp.coo_array((np.ones(len(known)), ends), shape=(len(known), len(known)))
    groups = connected_components(links, directed=False)[1]
    return groups if np.bincount(groups).max() <= _LARGEST_GROUP * len(known) else None


def unlabelled_sample(nodes: Nodes, labels: Labels, most: int) -> np.ndarray:
    """The rows of at most so many unlabelled nodes, picked and ordered by their keys."""
    rows = np.delete(np.arange(nodes.graph.size), labels.nodes)
    return rows[lowest(nodes.keys[rows], most)]
