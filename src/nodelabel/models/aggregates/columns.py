"""Neighbourhood aggregates: columns that describe what surrounds a node."""

from typing import NamedTuple

import numpy as np

from nodelabel.core.graph import Direction
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import Index, NodeArray
from nodelabel.core.targets import Target
from nodelabel.engines.base import Engine

# How far the class shares among a node's neighbours are drawn to the prior: by half a label at
# one hop, and at two, where the labels come as means and not as counts, by next to nothing.
_NEAR_SMOOTHING, _FAR_SMOOTHING = 0.5, 1e-3
_DECIMALS = 4  # rounding hides what float sums leave of a node's own label after its subtraction


class Side:
    """Means over the neighbours along edges of one direction."""

    def __init__(self, engine: Engine, nodes: NodeData, direction: Direction) -> None:
        self.degrees, mean, self.returning = nodes.neighbours(direction)
        self._engine, self._operator = engine, engine.operator(mean)

    def mean(self, values: NodeArray) -> NodeArray:
        engine = self._engine
        return engine.node_array(engine.propagate(self._operator, engine.rows(values)))


class Structure(NamedTuple):
    """The aggregates that do not depend on the labels: those of degrees and features."""

    columns: NodeArray
    sides: list[Side]  # the first goes both ways

    @classmethod
    def of(
        cls, engine: Engine, nodes: NodeData, features: NodeArray | None, directed: bool
    ) -> "Structure":
        """`features` are dense and few. If `directed`, incoming and outgoing edges count apart."""
        place = nodes.place
        directions: list[Direction] = ["both", "outgoing", "incoming"] if directed else ["both"]
        sides = [Side(engine, nodes, direction) for direction in directions]
        both = sides[0]
        degree_means = both.mean(place.map(_degree_terms, both.degrees))
        columns = [
            place.map(_degree_columns, degree_means, both.degrees),
            both.mean(degree_means[:, :1]),
            *(place.map(np.log1p, side.degrees[:, None]) for side in sides),
        ]
        if features is not None:
            means = [side.mean(features) for side in sides]
            columns += [features, *means, both.mean(means[0])]
        return cls(place.map(_side_by_side, *columns), sides)


class Fixed(NamedTuple):
    """Columns that are in memory, and do not depend on the labels."""

    matrix: np.ndarray

    def of(self, rows: Index) -> np.ndarray:
        return np.array(self.matrix[rows])


class Aggregates:
    """A `Structure`, and the shares of some classes among the labels within two hops.

    No node sees its own label: there are no loops, and walks that return are taken out.
    """

    def __init__(
        self,
        nodes: NodeData,
        structure: Structure,
        labels: Labels,
        classes: np.ndarray,
        prior: np.ndarray,
    ) -> None:
        self._place, self._structure, self._target = nodes.place, structure, labels.target
        self._prior = prior[classes].astype(np.float32)
        self._known = nodes.place.map(
            _known_labels, nodes.keys, labels.nodes, labels.values, labels.target, classes
        )
        self._near = [side.mean(self._known) for side in structure.sides]
        self._walked = structure.sides[0].mean(self._near[0])

    def of(self, rows: Index) -> NodeArray:
        """All columns of these nodes."""
        place, sides = self._place, self._structure.sides
        counts = [
            place.map(_times, means[rows], side.degrees[rows])
            for means, side in zip(self._near, sides, strict=True)
        ]
        far = place.map(_others, self._walked[rows], sides[0].returning[rows], self._known[rows])
        structure = self._structure.columns[rows]
        return place.map(_all_columns, structure, self._target, self._prior, far, *counts)


def _degree_terms(degrees: np.ndarray) -> np.ndarray:
    size = np.log1p(degrees)
    return np.c_[size, size**2, degrees, 1 / degrees.clip(1e-9)]


def _degree_columns(means: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """From the neighbours' means of `_degree_terms`."""
    size, square, degree, reciprocal = means.T
    spread = np.sqrt((square - size**2).clip(0))
    return np.c_[size, spread, np.log1p(degree * degrees), reciprocal]


def _known_labels(
    keys: np.ndarray, rows: np.ndarray, values: np.ndarray, target: Target, classes: np.ndarray
) -> np.ndarray:
    masses = target.masses(values, classes)
    known = np.zeros((len(keys), masses.shape[1]), np.float32)
    known[rows] = masses
    return known


def _times(means: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    return means * degrees[:, None]


def _others(walked: np.ndarray, returning: np.ndarray, own: np.ndarray) -> np.ndarray:
    return (walked - returning[:, None] * own).round(_DECIMALS)


def _all_columns(
    structure: np.ndarray, target: Target, prior: np.ndarray, far: np.ndarray, *counts: np.ndarray
) -> np.ndarray:
    def shares(masses: np.ndarray, smoothing: float) -> np.ndarray:
        sums, totals = target.totals(masses)
        return (sums + smoothing * prior) / (totals + smoothing)

    both, *directed = (shares(side, _NEAR_SMOOTHING) for side in counts)
    sizes = np.sign(counts[0]) * np.log1p(np.abs(counts[0]))  # the sums of a number have a sign
    return _side_by_side(structure, both, sizes, shares(far, _FAR_SMOOTHING), *directed)


def _side_by_side(*columns: np.ndarray) -> np.ndarray:
    return np.concatenate(columns, axis=1, dtype=np.float32)
