"""A perceptron on neighbourhood aggregates."""

from dataclasses import replace
from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray, row_numbers
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import AggregateModel
from nodelabel.models.aggregates.columns import Aggregates
from nodelabel.models.base import check_shapes
from nodelabel.models.fit import Fit, Request
from nodelabel.models.gcn import MLPModel
from nodelabel.support.buffers import allocate

_MOST_LABELS = 50_000  # every epoch reads them all
_SAMPLE = 20_000  # nodes that tell each column's mean and deviation
_DEVIATION = 0.25  # of a standardised column, so that a row of many has a length near 1
_LEAST_DEVIATION = 1e-4  # a column with less is constant but for rounding
_MOST_DEVIATIONS = 5  # from the mean; a hub's counts lie much farther
# No input is dropped, as no column repeats another.
_NETWORK: dict[str, Any] = {
    "hidden": 64,
    "epochs": 150,
    "learning_rate": 0.02,
    "dropout": 0.3,
    "input_dropout": 0,
}
_MOST_DECAY, _DECAY_LABELS = 2e-3, 2  # the penalty weighs as much as so many labels, at most this


class AggregateMLPModel(AggregateModel):
    saved = (*AggregateModel.saved, "centres_", "factors_", "network_")

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._choose_columns(engine, nodes, labels)
        aggregates = self._aggregates(engine, nodes, labels)
        sample = nodes.place.collect(aggregates.of(nodes.sample(_SAMPLE))).astype(np.float64)
        self.centres_ = sample.mean(0).astype(np.float32)
        self.factors_ = (_DEVIATION / sample.std(0).clip(_LEAST_DEVIATION)).astype(np.float32)

        # The network sees the labelled nodes alone, so its steps have no scores for the others.
        labels = labels.sample(nodes.keys, _MOST_LABELS)
        labelled = self._standardised(aggregates, nodes, labels.nodes)
        renumbered = replace(labels, nodes=nodes.place.map(row_numbers, labels.nodes))
        network = self._network(weight_decay=min(_MOST_DECAY, _DECAY_LABELS / labels.size))
        network.fit_nodes(labelled, renumbered, request.callback)
        self.network_, self.n_iter_, self.n_fitted_ = network.state(), network.n_iter_, labels.size
        wanted = self._standardised(aggregates, nodes, request.rows)
        return Fit(network.predict_nodes(wanted, labels).scores)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        network = self._network()
        network.restore(self.network_)
        everyone = self._standardised(self._aggregates(engine, nodes, labels), nodes, ALL)
        return network.predict_nodes(everyone, labels).scores

    def _network(self, **settings: Any) -> MLPModel:
        return MLPModel(
            scaling="none",
            class_weight=self.class_weight,
            engine=self.engine,
            random_state=self.seed_,
            **_NETWORK | settings,
        )

    def _standardised(self, aggregates: Aggregates, nodes: NodeData, rows: Index) -> NodeData:
        features = nodes.place.map(_standardised, aggregates.of(rows), self.centres_, self.factors_)
        return nodes.unlinked(rows, features, len(self.centres_) + 1)


def _standardised(columns: np.ndarray, centres: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The columns on one scale, followed by a constant for the bias. Consumes `columns`."""
    check_shapes([centres, factors], [columns.shape[1:]] * 2)
    columns -= centres
    columns *= factors
    out, limit = allocate((len(columns), columns.shape[1] + 1)), _DEVIATION * _MOST_DEVIATIONS
    np.clip(columns, -limit, limit, out=out[:, :-1])
    out[:, -1] = 1
    return out
