"""A perceptron on what surrounds a node."""

from typing import Any

import numpy as np

from nodelabel.engines.base import Engine, Rows
from nodelabel.kernels.memory import allocate
from nodelabel.models.base import Callback, check_shapes
from nodelabel.models.context import ContextModel
from nodelabel.models.gcn import MLPModel
from nodelabel.problem import Labels, Nodes

_MOST_LABELS, _SAMPLE = 50_000, 20_000
_SCALE, _MOST_DEVIATIONS = 0.25, 5


class ContextMLPModel(ContextModel):
    saved = (*ContextModel.saved, "centres_", "factors_", "network_")

    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        self._choose_columns(engine, nodes, labels)
        matrix, labels = self._columns(engine, nodes, labels), labels.sample(nodes, _MOST_LABELS)
        sample = matrix[nodes.sample(_SAMPLE)].astype(np.float64)
        self.centres_ = sample.mean(0).astype(np.float32)
        self.factors_ = (_SCALE / sample.std(0).clip(1e-4)).astype(np.float32)
        network = self._network(weight_decay=min(2e-3, 2 / len(labels.nodes)))
        scores = network.fit_scores(self._standardised(matrix, nodes), labels, callback)
        self.network_, self.n_iter_, self.n_fitted_ = (
            network.state(),
            network.n_iter_,
            len(labels.nodes),
        )
        return engine.rows(scores)

    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        network = self._network()
        network.restore(self.network_)
        return engine.rows(
            network.scores(self._standardised(self._columns(engine, nodes, labels), nodes), labels)
        )

    def _network(self, **settings: Any) -> MLPModel:
        return MLPModel(
            64, epochs=150, learning_rate=0.02, dropout=0.3, input_dropout=0, scaling="none",
            class_weight=self.class_weight, engine=self.engine, random_state=self.seed_, **settings,
        )  # fmt: skip

    def _standardised(self, matrix: np.ndarray, nodes: Nodes) -> Nodes:
        """The columns on one scale, followed by a constant for the bias."""
        check_shapes([self.centres_, self.factors_], [matrix.shape[1:]] * 2)
        matrix -= self.centres_
        matrix *= self.factors_
        out, limit = allocate((len(matrix), matrix.shape[1] + 1)), _SCALE * _MOST_DEVIATIONS
        np.clip(matrix, -limit, limit, out=out[:, :-1])
        out[:, -1] = 1
        return Nodes(out, nodes.graph, id_hashes=nodes.id_hashes)
