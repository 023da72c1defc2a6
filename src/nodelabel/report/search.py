"""The nodes that the report's search knows, and what their cards show, as plain lists."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import with_values
from nodelabel.trust.trained import Trained

# These keep a report on any graph under 10 MB, half of which is the plotting library.
_MOST_NODES = 100_000
_MOST_ID_BYTES = 2_000_000
_MOST_NUMBERS = 400_000  # in each kind of list, over all nodes
# The fewest and the most items in a node's lists, which shorten as the nodes grow in number.
_CLASSES_LISTED = (3, 10)
_NEIGHBOURS_LISTED = (2, 8)
_CELLS_AT_A_TIME = 1 << 21  # of nodes × classes, so that many classes need little memory


def searchable(trained: Trained, ids: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """The nodes that the search knows: all, or else those `needed` and a sample."""
    rows = trained.nodes.sample(_MOST_NODES)
    size = sum(len(node.encode()) for node in ids[rows])
    if size > _MOST_ID_BYTES:
        rows = trained.nodes.sample(len(rows) * _MOST_ID_BYTES // size)
    return np.union1d(rows, needed)


def list_length(lists: int, limits: tuple[int, int]) -> int:
    """How many items each of so many lists may hold."""
    return int(np.clip(_MOST_NUMBERS // max(lists, 1), *limits))


def edges_from(trained: Trained, rows: np.ndarray) -> sp.csr_array:
    """These nodes × all nodes, with 1 for a neighbour."""
    weighted = trained.nodes.graph.undirected[rows]
    return with_values(weighted, np.ones(weighted.nnz, np.int32))


def neighbour_facts(trained: Trained, rows: np.ndarray) -> dict[str, Any]:
    """Each node's numbers of neighbours, and some labelled ones as positions in `rows`."""
    edges, labelled = edges_from(trained, rows), np.flatnonzero(trained.is_given[rows])
    to_labelled = edges[:, rows[labelled]]
    most = list_length(len(rows), _NEIGHBOURS_LISTED)
    return {
        "degree": np.diff(edges.indptr).tolist(),
        "labelled": (edges @ trained.is_given.astype(np.int32)).tolist(),
        "neighbours": by_row(to_labelled, labelled[to_labelled.indices], most),
    }


def class_facts(trained: Trained, rows: np.ndarray, known: sp.csr_array) -> dict[str, Any]:
    """Each node's likeliest classes, and its neighbours' commonest. `known` is nodes × classes."""
    most_classes = min(list_length(len(rows), _CLASSES_LISTED), trained.labels.width)
    most_around = list_length(len(rows), _NEIGHBOURS_LISTED)
    facts: dict[str, list[Any]] = {"best": [], "permille": [], "around": []}
    for block in blocks(rows, trained.labels.width):
        probabilities = trained.probabilities[block]
        best = _highest(probabilities, most_classes)
        facts["best"] += best.tolist()
        facts["permille"] += thousandths(np.take_along_axis(probabilities, best, 1))
        facts["around"] += _commonest(edges_from(trained, block) @ known, most_around)
    return facts


def blocks(rows: np.ndarray, width: int) -> Iterator[np.ndarray]:
    count = max(_CELLS_AT_A_TIME // width, 1)
    return (rows[first : first + count] for first in range(0, len(rows), count))


def by_row(matrix: sp.csr_array, values: np.ndarray, most: int) -> list[list[Any]]:
    """From a value for each entry of the matrix, a list of the first few for each row."""
    lengths = np.diff(matrix.indptr)
    places = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], lengths)
    flat, bounds = values[places < most].tolist(), np.r_[0, lengths.clip(max=most).cumsum()]
    return [flat[start:end] for start, end in pairwise(bounds.tolist())]


def thousandths(values: np.ndarray) -> list[Any]:
    """Whole numbers, which are shorter in JSON than fractions."""
    return list((1000 * values).round().astype(int).tolist())


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Each row's columns with the highest values, in order. For a few, sorting would be slower."""
    left, columns = values.copy(), np.empty((len(values), count), int)
    for rank in range(count):
        columns[:, rank] = left.argmax(1)
        left[np.arange(len(left)), columns[:, rank]] = -np.inf
    return columns


def _commonest(counts: sp.csr_array, most: int) -> list[list[Any]]:
    """For each row, pairs of a class and its count, the highest count first."""
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    order = np.lexsort((-counts.data, rows))
    return by_row(counts, np.c_[counts.indices, counts.data][order], most)
