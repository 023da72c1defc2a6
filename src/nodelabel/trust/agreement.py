"""Checks predictions against the labels next to them, which needs no label of their own.

A column that was made from the known labels can look the same on all nodes, and yet be true of the
labelled ones alone. Predictions that rest on it then stop agreeing with their neighbours.
"""

from typing import NamedTuple

import numpy as np

from nodelabel.core.graph import Graph
from nodelabel.core.labels import Labels
from nodelabel.core.metrics import effective_size
from nodelabel.support.proportions import g_statistic

EXACTLY_KNOWN = 1e9  # the size of sample that a G-test is given for a share that has no error


class Agreement(NamedTuple):
    """How often a node's class is that of a labelled neighbour."""

    found: float
    chance: float  # if the classes were dealt at random
    nodes: float  # how many nodes' worth of evidence there is

    @classmethod
    def of(
        cls,
        graph: Graph,
        labels: Labels,
        rows: np.ndarray,
        classes: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "Agreement":
        """For these rows' `classes`. Each row that has a labelled neighbour counts once."""
        starts, theirs = _labelled_neighbours(graph, labels, rows)
        return cls._of_pairs(starts, classes[starts], theirs, labels.width, row_weights=weights)

    @classmethod
    def within(cls, graph: Graph, labels: Labels, rows: np.ndarray) -> "Agreement":
        """Between one labelled neighbour of each row and the next."""
        starts, theirs = _labelled_neighbours(graph, labels, rows)
        pairs = np.flatnonzero(starts[1:] == starts[:-1])
        return cls._of_pairs(starts[pairs], theirs[pairs], theirs[pairs + 1], labels.width)

    @classmethod
    def _of_pairs(
        cls,
        starts: np.ndarray,
        ours: np.ndarray,
        theirs: np.ndarray,
        class_count: int,
        row_weights: np.ndarray | None = None,
    ) -> "Agreement":
        """For pairs of classes. Those that start at one row split its weight between them."""
        weights = 1 / np.bincount(starts)[starts]
        if row_weights is not None:
            weights = weights * row_weights[starts]
        if not weights.any():
            return cls(found=0, chance=0, nodes=0)
        weights /= weights.sum()
        our_shares = np.bincount(ours, weights, class_count)
        their_shares = np.bincount(theirs, weights, class_count)
        return cls(
            found=weights @ (ours == theirs),
            chance=float(our_shares @ their_shares),
            nodes=effective_size(np.bincount(starts, weights)),
        )

    def kept(self, other: "Agreement") -> float:
        """How much of this agreement beyond chance the other has."""
        surplus = self.found - self.chance
        return (other.found - other.chance) / surplus if surplus else 1

    def evidence_against(self, other: "Agreement") -> float:
        """The G statistic for the other falling short of this one, towards chance."""
        if (self.found - other.found) * (self.found - self.chance) <= 0:
            return 0
        return float(g_statistic(self.found, self.nodes, other.found, other.nodes))

    @property
    def evidence(self) -> float:
        """The G statistic for its differing from chance."""
        at_random = Agreement(found=self.chance, chance=self.chance, nodes=EXACTLY_KNOWN)
        return self.evidence_against(at_random)


def classes_around(graph: Graph, labels: Labels, rows: np.ndarray) -> np.ndarray:
    """Each class's share among the labelled neighbours of these rows."""
    _, classes = _labelled_neighbours(graph, labels, rows)
    return np.bincount(classes, minlength=labels.width) / max(len(classes), 1)


def _labelled_neighbours(
    graph: Graph, labels: Labels, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each edge from these rows to a label: the position of its row, and the label's class."""
    given = labels.on_all_nodes(graph.size)
    edges = graph.normalised[rows].tocoo()
    labelled = (given[edges.col] >= 0) & (edges.col != rows[edges.row])
    return edges.row[labelled], given[edges.col[labelled]]
