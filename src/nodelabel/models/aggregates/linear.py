"""Ridge regression on neighbourhood aggregates, for targets other than classes."""

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL
from nodelabel.engines.base import Engine
from nodelabel.models.aggregates.base import StandardisingModel
from nodelabel.models.base import check_shapes
from nodelabel.models.fit import Fit, Request
from nodelabel.models.ridge import tuned_ridge

_MOST_LABELS = 100_000


class AggregateLinearModel(StandardisingModel):
    """One solution serves all columns of the target. It runs in memory."""

    saved = (*StandardisingModel.saved, "weights_", "intercept_")

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        aggregates = self._fit_columns(engine, nodes, labels)
        sample = labels.sample(nodes.keys, _MOST_LABELS)
        self.weights_, self.intercept_ = tuned_ridge(
            self._standardised(aggregates, nodes, sample.nodes), labels.target.matrix(sample.values)
        )
        self.n_iter_, self.n_fitted_ = 1, sample.size
        return Fit(self._scores(self._standardised(aggregates, nodes, request.rows), labels))

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        aggregates = self._aggregates(engine, nodes, labels)
        return self._scores(self._standardised(aggregates, nodes, ALL), labels)

    def _scores(self, columns: np.ndarray, labels: Labels) -> np.ndarray:
        check_shapes([self.weights_], [(columns.shape[1], labels.width)])
        return np.asarray(labels.target.scores_of_fitted(columns @ self.weights_ + self.intercept_))


class LabelFreeAggregateLinearModel(AggregateLinearModel):
    reads_labels = spreads_labels = False
