"""Extremely randomised trees on neighbourhood aggregates."""

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, NodeArray
from nodelabel.core.trees import Trees
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import AggregateModel
from nodelabel.models.fit import Fit, Request

_TREES, _MOST_LABELS = 64, 20_000  # which grow in a second or two
_FLOOR = 0.01  # added to a class's share of the votes, so that its logarithm is finite


class AggregateTreesModel(AggregateModel):
    saved = (*AggregateModel.saved, "trees_")

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._choose_columns(engine, nodes, labels)
        aggregates, collect = self._aggregates(engine, nodes, labels), nodes.place.collect
        sample = labels.sample(nodes.keys, _MOST_LABELS)
        columns, values = collect(aggregates.of(sample.nodes)), collect(sample.values)
        weights = collect(self.label_weights(sample)) if self.class_weight else None
        self.trees_ = vars(Trees.grow(columns, values, weights, _TREES, self.seed_))
        self.n_iter_, self.n_fitted_ = 1, len(values)
        return Fit(self._vote(nodes, aggregates.of(request.rows), labels.width))

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        return self._vote(nodes, self._aggregates(engine, nodes, labels).of(ALL), labels.width)

    def _vote(self, nodes: NodeData, columns: NodeArray, width: int) -> NodeArray:
        return nodes.place.map(_log_votes, Trees(**self.trees_), columns, width)


def _log_votes(trees: Trees, columns: np.ndarray, width: int) -> np.ndarray:
    return np.log(trees.predict(columns, width) + _FLOOR)
