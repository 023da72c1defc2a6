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
        return cls._of_pairs(starts, classes[starts], theirs, labels.width, weights)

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
        count: int,
        weights: np.ndarray | None = None,
    ) -> "Agreement":
        shares = 1 / np.bincount(starts)[starts] * (1 if weights is None else weights[starts])
        if not shares.any():
            return cls(0, 0, 0)
        shares /= shares.sum()
        chance = np.bincount(ours, shares, count) @ np.bincount(theirs, shares, count)
        return cls(
            shares @ (ours == theirs), float(chance), effective_size(np.bincount(starts, shares))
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
        return self.evidence_against(Agreement(self.chance, self.chance, 1e9))


def classes_around(graph: Graph, labels: Labels, rows: np.ndarray) -> np.ndarray:
    """Each class's share among the labelled neighbours of these rows."""
    _, classes = _labelled_neighbours(graph, labels, rows)
    return np.bincount(classes, minlength=labels.width) / max(len(classes), 1)


def _labelled_neighbours(
    graph: Graph, labels: Labels, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each edge from these rows to a label: the position of its row, and the label's class."""
    given = np.full(graph.size, -1)
    given[labels.nodes] = labels.values
    edges = graph.normalised[rows].tocoo()
    labelled = (given[edges.col] >= 0) & (edges.col != rows[edges.row])
    return edges.row[labelled], given[edges.col[labelled]]
