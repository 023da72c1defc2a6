"""Models that run on edges between nodes with like features, and ignore the graph's own."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray
from nodelabel.engines.base import Engine
from nodelabel.models.base import rows_of
from nodelabel.models.fit import Fit, Request
from nodelabel.models.gcn import MLPModel
from nodelabel.models.propagation import PropagationModel

SMOOTHING_STEPS, _RESTART = 10, 0.2  # of personalised PageRank, on the perceptron's probabilities
_FLOOR = 1e-3  # added to a probability, so that its logarithm is finite


class NearestPropagationModel(PropagationModel):
    """Label propagation among the nearest neighbours in feature space."""

    uses_graph, uses_features = False, True

    def __init__(
        self,
        *,
        steps: int = 20,
        restart: float = 0.1,
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.steps = steps
        self.restart = restart
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def view(self, nodes: NodeData) -> NodeData:
        return nodes.linked_to_nearest(self.scaling)


class NearestMLPModel(MLPModel):
    """A perceptron whose probabilities are smoothed among the nearest neighbours in feature space.

    The known labels replace the probabilities of their own nodes first.
    """

    reads_labels = True

    def view(self, nodes: NodeData) -> NodeData:
        return nodes.linked_to_nearest(self.scaling)

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        fit = super()._train(engine, nodes, labels, request._replace(rows=ALL))
        return replace(fit, scores=_smoothed(engine, nodes, labels, fit.scores, request.rows))

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        return _smoothed(engine, nodes, labels, super()._score(engine, nodes, labels), ALL)


def _smoothed(
    engine: Engine, nodes: NodeData, labels: Labels, scores: np.ndarray, rows: Index
) -> np.ndarray:
    probabilities = np.array(engine.collect(labels.target.link(engine, engine.rows(scores), 1.0)))
    probabilities[labels.nodes] = labels.target.matrix(labels.values)
    state = source = engine.rows(probabilities)
    graph = engine.operator(nodes.graph.normalised)
    for _ in range(SMOOTHING_STEPS):
        state = engine.propagate(graph, state, 1 - _RESTART, source, _RESTART)
    return labels.target.scores_of(rows_of(engine, state, rows), _FLOOR)
