"""What the models on neighbourhood aggregates share: the choice of their columns."""

from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.node_data import NodeData
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.columns import Aggregates, Structure
from nodelabel.models.base import Model
from nodelabel.models.reduction import principal_basis, reduced

# Each direction and each class makes up to five columns, and the learners slow down with more.
_DIRECTIONS = 16  # principal ones, of wide features
_MOST_CLASSES = 16  # whose shares among the neighbours are columns


class AggregateModel(Model):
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

    def _choose_columns(self, engine: Engine, nodes: NodeData, labels: Labels) -> None:
        def basis() -> np.ndarray:
            if nodes.featureless or nodes.features.shape[1] <= FEW_COLUMNS:
                return np.empty(0, np.float32)
            # The leading half of twice as many directions is the more exact.
            features = nodes.scaled(self.scaler_)
            wide = principal_basis(engine, nodes, features, 2 * _DIRECTIONS, self.seed_)
            return wide[:, :_DIRECTIONS].copy()

        self.basis_ = nodes.shared(("aggregates' basis", self.scaling, self.seed_), basis)
        self.directed_ = nodes.graph.directed
        self.counted_ = np.argsort(-labels.frequencies, kind="stable")[:_MOST_CLASSES]

    def _aggregates(self, engine: Engine, nodes: NodeData, labels: Labels) -> Aggregates:
        def structure() -> Structure:
            features = None
            if not nodes.featureless:
                features = reduced(engine, nodes, nodes.scaled(self.scaler_), self.basis_)
            return Structure.of(engine, nodes, features, self.directed_)

        shared = nodes.shared(("structure", self.engine, self.scaling, self.seed_), structure)
        return Aggregates(nodes, shared, labels, self.counted_, self.class_prior_)
