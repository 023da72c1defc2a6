"""Extremely randomised trees on what surrounds a node."""

import numpy as np

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.core.trees import Trees
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.aggregates.base import ContextModel
from nodelabel.models.base import ALL, Callback, Some

_TREES, _MOST_LABELS, _FLOOR = 64, 20_000, 0.01


class ContextTreesModel(ContextModel):
    saved = (*ContextModel.saved, "trees_")

    def _train_for(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None, rows: Some
    ) -> np.ndarray:
        self._choose_columns(engine, nodes, labels)
        columns, sample = self._columns(engine, nodes, labels), labels.sample(nodes, _MOST_LABELS)
        weights = self.label_weights(sample) if self.class_weight else None
        self.trees_ = vars(
            Trees.grow(columns(sample.nodes), sample.codes, weights, _TREES, self.seed_)
        )
        self.n_iter_, self.n_fitted_ = 1, len(sample.nodes)
        return self._vote(columns(rows), labels)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        return engine.rows(self._vote(self._columns(engine, nodes, labels)(ALL), labels))

    def _vote(self, matrix: np.ndarray, labels: Labels) -> np.ndarray:
        return np.log(Trees(**self.trees_).predict(matrix, labels.count) + _FLOOR)
