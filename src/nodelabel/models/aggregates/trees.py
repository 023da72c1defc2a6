"""Extremely randomised trees on neighbourhood aggregates."""

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, NodeArray
from nodelabel.core.targets import Target
from nodelabel.core.trees import Trees
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import AggregateModel
from nodelabel.models.fit import Fit, Request

_TREES = 64
_FLOOR = 0.01  # added to a class's share of the votes, so that its logarithm is finite


class AggregateTreesModel(AggregateModel):
    saved = (*AggregateModel.saved, "trees_")
    most_labels = 20_000  # which grow in a second or two

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._choose_columns(engine, nodes, labels)
        aggregates, collect = self._aggregates(engine, nodes, labels), nodes.place.collect
        sample = labels.sample(nodes.keys, self.most_labels)
        gathered = Labels(collect(sample.nodes), collect(sample.values), labels.target)
        weights = collect(self.label_weights(sample)) if self.class_weight else None
        columns = collect(aggregates.of(sample.nodes))
        self.trees_ = vars(self._grow(nodes, columns, gathered, weights))
        self.n_iter_, self.n_fitted_ = 1, gathered.size
        return Fit(self._vote(nodes, aggregates.of(request.rows), labels.target))

    def _grow(
        self, nodes: NodeData, columns: np.ndarray, labels: Labels, weights: np.ndarray | None
    ) -> Trees:
        target, values = labels.target, labels.values
        truth = values if target.exclusive else target.matrix(values)
        return Trees.grow(columns, truth, weights, _TREES, self.seed_)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        return self._vote(nodes, self._aggregates(engine, nodes, labels).of(ALL), labels.target)

    def _vote(self, nodes: NodeData, columns: NodeArray, target: Target) -> NodeArray:
        return nodes.place.map(self._scores, Trees(**self.trees_), columns, target)

    @staticmethod
    def _scores(trees: Trees, columns: np.ndarray, target: Target) -> np.ndarray:
        return target.scores_of(trees.predict(columns, target.width), _FLOOR)
