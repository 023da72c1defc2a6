"""A perceptron on what surrounds a node."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nodelabel.core.graph import Graph
from nodelabel.core.nodes import Labels, Nodes
from nodelabel.engines.base import Engine, Rows
from nodelabel.models.aggregates.base import ContextModel
from nodelabel.models.base import ALL, Callback, Some, check_shapes
from nodelabel.models.gcn import MLPModel
from nodelabel.support.buffers import allocate

_MOST_LABELS, _SAMPLE = 50_000, 20_000
_SCALE, _MOST_DEVIATIONS = 0.25, 5


class ContextMLPModel(ContextModel):
    saved = (*ContextModel.saved, "centres_", "factors_", "network_")

    def _train_for(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None, rows: Some
    ) -> np.ndarray:
        self._choose_columns(engine, nodes, labels)
        columns, labels = self._columns(engine, nodes, labels), labels.sample(nodes, _MOST_LABELS)
        sample = columns(nodes.sample(_SAMPLE)).astype(np.float64)
        self.centres_ = sample.mean(0).astype(np.float32)
        self.factors_ = (_SCALE / sample.std(0).clip(1e-4)).astype(np.float32)
        network = self._network(weight_decay=min(2e-3, 2 / labels.size))
        seen = self._standardised(columns, nodes, labels.nodes)
        # The network sees the labelled nodes alone, so its steps have no scores for the others.
        network.fit_scores(seen, replace(labels, nodes=np.arange(labels.size)), callback)
        self.network_, self.n_iter_, self.n_fitted_ = network.state(), network.n_iter_, labels.size
        return network.scores(self._standardised(columns, nodes, rows), labels)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        network, columns = self._network(), self._columns(engine, nodes, labels)
        network.restore(self.network_)
        return engine.rows(network.scores(self._standardised(columns, nodes, ALL), labels))

    def _network(self, **settings: Any) -> MLPModel:
        return MLPModel(
            64,
            epochs=150,
            learning_rate=0.02,
            dropout=0.3,
            input_dropout=0,
            scaling="none",
            class_weight=self.class_weight,
            engine=self.engine,
            random_state=self.seed_,
            **settings,
        )

    def _standardised(
        self, columns: Callable[[Some], np.ndarray], nodes: Nodes, rows: Some
    ) -> Nodes:
        """The columns on one scale, followed by a constant for the bias."""
        matrix = columns(rows)
        check_shapes([self.centres_, self.factors_], [matrix.shape[1:]] * 2)
        matrix -= self.centres_
        matrix *= self.factors_
        out, limit = allocate((len(matrix), matrix.shape[1] + 1)), _SCALE * _MOST_DEVIATIONS
        np.clip(matrix, -limit, limit, out=out[:, :-1])
        out[:, -1] = 1
        return Nodes(out, Graph.of(None, len(out)), id_hashes=nodes.hashes[rows])
