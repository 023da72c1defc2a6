"""A perceptron on neighbourhood aggregates."""

from dataclasses import replace
from typing import Any, ClassVar

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray, row_numbers
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import Columns, StandardisingModel
from nodelabel.models.fit import Fit, Request
from nodelabel.models.gcn import MLPModel

_MOST_LABELS = 50_000  # every epoch reads them all
# No input is dropped, as no column repeats another.
_NETWORK: dict[str, Any] = {
    "hidden": 64,
    "epochs": 150,
    "learning_rate": 0.02,
    "dropout": 0.3,
    "input_dropout": 0,
}
_MOST_DECAY, _DECAY_LABELS = 2e-3, 2  # the penalty weighs as much as so many labels, at most this


class AggregateMLPModel(StandardisingModel):
    saved = (*StandardisingModel.saved, "network_")
    variation: ClassVar[dict[str, Any]] = {}  # of the network's settings

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        aggregates = self._fit_columns(engine, nodes, labels)

        # The network sees the labelled nodes alone, so its steps have no scores for the others.
        labels = labels.sample(nodes.keys, _MOST_LABELS)
        labelled = self._unlinked(aggregates, nodes, labels.nodes)
        renumbered = replace(labels, nodes=nodes.place.map(row_numbers, labels.nodes))
        network = self._network(weight_decay=min(_MOST_DECAY, _DECAY_LABELS / labels.size))
        network.fit_nodes(labelled, renumbered, request.callback)
        self.network_, self.n_iter_, self.n_fitted_ = network.state(), network.n_iter_, labels.size
        wanted = self._unlinked(aggregates, nodes, request.rows)
        return Fit(network.predict_nodes(wanted, labels).scores)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        network = self._network()
        network.restore(self.network_)
        everyone = self._unlinked(self._aggregates(engine, nodes, labels), nodes, ALL)
        return network.predict_nodes(everyone, labels).scores

    def _network(self, **settings: Any) -> MLPModel:
        return MLPModel(
            scaling="none",
            class_weight=self.class_weight,
            engine=self.engine,
            random_state=self.seed_,
            **_NETWORK | self.variation | settings,
        )

    def _unlinked(self, aggregates: Columns, nodes: NodeData, rows: Index) -> NodeData:
        features = self._standardised(aggregates, nodes, rows)
        return nodes.unlinked(rows, features, len(self.centres_) + 1)
