"""What the models on neighbourhood aggregates share: the choice of their columns."""

from typing import Any, ClassVar, Protocol

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import Index, NodeArray
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.columns import Aggregates, Fixed, Structure
from nodelabel.models.base import Model, check_shapes
from nodelabel.models.reduction import principal_basis, reduced
from nodelabel.support.buffers import allocate

# Each direction and each class makes up to five columns, and the learners slow down with more.
_DIRECTIONS = 16  # principal ones, of wide features
_MOST_CLASSES = 16  # whose shares among the neighbours are columns

_SAMPLE = 20_000  # nodes that tell each column's mean and deviation
_DEVIATION = 0.25  # of a standardised column, so that a row of many has a length near 1
_LEAST_DEVIATION = 1e-4  # a column with less is constant but for rounding
_MOST_DEVIATIONS = 5  # from the mean; a hub's counts lie much farther


class Columns(Protocol):
    def of(self, rows: Index) -> NodeArray:
        """All columns of these nodes, in an array of their own."""


class AggregateModel(Model):
    """A model on a node's degree, its features, their means over one and two hops, and the known
    labels within two hops. On a directed graph, incoming and outgoing edges also count apart.
    """

    reads_labels = spreads_labels = True
    saved: ClassVar[tuple[str, ...]] = (*Model.saved, "basis_", "directed_", "counted_")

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
        commonest = np.argsort(-labels.frequencies, kind="stable")
        self.counted_ = commonest[: _MOST_CLASSES * self.reads_labels]

    def _aggregates(self, engine: Engine, nodes: NodeData, labels: Labels) -> Columns:
        def structure() -> Structure:
            features = None
            if not nodes.featureless:
                features = reduced(engine, nodes, nodes.scaled(self.scaler_), self.basis_)
            return Structure.of(engine, nodes, features, self.directed_)

        shared = nodes.shared(("structure", self.engine, self.scaling, self.seed_), structure)
        if not self.reads_labels:
            return Fixed(shared.columns)
        return Aggregates(nodes, shared, labels, self.counted_, self.class_prior_)


class StandardisingModel(AggregateModel):
    """One whose learner needs the columns on one scale."""

    saved: ClassVar[tuple[str, ...]] = (*AggregateModel.saved, "centres_", "factors_")

    def _fit_columns(self, engine: Engine, nodes: NodeData, labels: Labels) -> Columns:
        self._choose_columns(engine, nodes, labels)
        aggregates = self._aggregates(engine, nodes, labels)
        sample = nodes.place.collect(aggregates.of(nodes.sample(_SAMPLE))).astype(np.float64)
        self.centres_ = sample.mean(0).astype(np.float32)
        self.factors_ = self._factors(sample).astype(np.float32)
        return aggregates

    def _factors(self, sample: np.ndarray) -> np.ndarray:
        return np.asarray(_DEVIATION / sample.std(0).clip(_LEAST_DEVIATION))

    def _standardised(self, aggregates: Columns, nodes: NodeData, rows: Index) -> NodeArray:
        return nodes.place.map(_standardised, aggregates.of(rows), self.centres_, self.factors_)


def _standardised(columns: np.ndarray, centres: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The columns on one scale, followed by a constant for the bias. Consumes `columns`."""
    check_shapes([centres, factors], [columns.shape[1:]] * 2)
    columns -= centres
    columns *= factors
    out, limit = allocate((len(columns), columns.shape[1] + 1)), _DEVIATION * _MOST_DEVIATIONS
    np.clip(columns, -limit, limit, out=out[:, :-1])
    out[:, -1] = 1
    return out
