"""Columns that describe what surrounds a node, for graphs where neighbours need not be alike."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from nodelabel.core.matrices import with_values
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Operator, Rows
from nodelabel.models.base import ALL, Callback, Model, Some
from nodelabel.models.reduction import principal_basis, reduced

_COLUMNS = 16  # principal directions of wide features
_MOST_CLASSES = 16  # whose counts among the neighbours are columns


class ContextModel(Model):
    """A model on a node's degree, its features, their means over one and two hops, and the known
    labels within two hops. On a directed graph, incoming and outgoing edges also count apart.
    """

    reads_labels = spreads_labels = True
    saved = (*Model.saved, "basis_", "directed_", "counted_")

    def __init__(
        self,
        *,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        return engine.rows(self._train_for(engine, nodes, labels, callback, ALL))

    @abstractmethod
    def _train_for(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None, rows: Some
    ) -> np.ndarray: ...

    def _choose_columns(self, engine: Engine, nodes: Nodes, labels: Labels) -> None:
        def basis() -> np.ndarray:
            if nodes.featureless or nodes.features.shape[1] <= 2 * _COLUMNS:
                return np.empty(0, np.float32)
            wide = principal_basis(
                engine, nodes, nodes.scaled(self.scaler_), 2 * _COLUMNS, self.seed_
            )
            return wide[:, :_COLUMNS].copy()

        self.basis_ = nodes.shared(("context basis", self.scaling, self.seed_), basis)
        self.directed_ = nodes.graph.directed
        self.counted_ = np.argsort(-labels.shares, kind="stable")[:_MOST_CLASSES]

    def _columns(
        self, engine: Engine, nodes: Nodes, labels: Labels
    ) -> Callable[[Some], np.ndarray]:
        """A function for the columns of some nodes.

        No node sees its own label: there are no loops, and walks that return are taken out.
        """
        key = ("context", self.engine, self.scaling, self.seed_)
        fixed, sides = nodes.shared(key, lambda: self._fixed_columns(engine, nodes))
        known = np.zeros((len(fixed), len(self.counted_)), np.float32)
        labelled, places = np.nonzero(labels.codes[:, None] == self.counted_)
        known[labels.nodes[labelled], places] = 1
        prior, both_ways = self.class_prior_[self.counted_].astype(np.float32), sides[0]
        near = [side.mean(known) for side in sides]
        walked = both_ways.mean(near[0])

        def of(rows: Some) -> np.ndarray:
            counts = [
                it[rows] * side.degrees[rows, None] for it, side in zip(near, sides, strict=True)
            ]
            first, *directed = (_shares(it, prior, 0.5) for it in counts)
            # Rounding hides what float sums leave of the own label after the subtraction.
            far = (walked[rows] - both_ways.returning[rows, None] * known[rows]).round(4).clip(0)
            columns = [
                fixed[rows],
                first,
                np.log1p(counts[0]),
                _shares(far, prior, 1e-3),
                *directed,
            ]
            return np.concatenate(columns, axis=1, dtype=np.float32)

        return of

    def _fixed_columns(self, engine: Engine, nodes: Nodes) -> tuple[np.ndarray, list["_Side"]]:
        graph = nodes.graph
        matrices = [graph.undirected]
        if self.directed_:
            matrices += [graph.loopless, graph.loopless.T.tocsr()]
        sides = [_Side(engine, matrix) for matrix in matrices]
        degree = sides[0].degrees
        size = np.log1p(degree)
        mean, square, walks, inverse = (
            sides[0].mean(np.c_[size, size**2, degree, 1 / degree.clip(1e-9)]).T
        )
        spread = np.sqrt((square - mean**2).clip(0))
        columns = [
            np.c_[mean, spread, np.log1p(walks * degree), inverse],
            sides[0].mean(mean[:, None]),
        ]
        columns += [np.log1p(side.degrees)[:, None] for side in sides]
        if not nodes.featureless:
            own = reduced(engine, nodes.scaled(self.scaler_), self.basis_)
            means = [side.mean(own) for side in sides]
            columns += [own, *means, sides[0].mean(means[0])]
        return np.concatenate(columns, axis=1, dtype=np.float32), sides


def _shares(counts: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    return (counts + strength * prior) / (np.einsum("ij->i", counts)[:, None] + strength)


class _Side:
    """Means over the neighbours along one kind of edge."""

    def __init__(self, engine: Engine, matrix: sp.csr_array) -> None:
        self.engine, self.degrees = engine, matrix.sum(1).astype(np.float32)
        weights = matrix.data / np.repeat(self.degrees, np.diff(matrix.indptr))
        # On an undirected graph, the chance that two steps lead back to the start.
        self.returning = with_values(matrix, weights * matrix.data) @ (1 / self.degrees.clip(1e-30))
        self.operator: Operator = engine.operator(with_values(matrix, weights))

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.engine.collect(self.engine.propagate(self.operator, self.engine.rows(values)))
