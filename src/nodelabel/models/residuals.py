"""A model of a number, corrected by what it misses on the labelled nodes nearby."""

from typing import Any

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.number_scale import AS_IT_IS
from nodelabel.core.targets import Regression
from nodelabel.engines.base import Engine
from nodelabel.models.base import Model
from nodelabel.models.fit import Fit, Request
from nodelabel.models.registry import create_model
from nodelabel.models.walks import WalksModel


class ResidualModel(Model):
    """Residual propagation (Jia and Benson 2020), after a `first` model that reads no labels."""

    reads_labels = spreads_labels = True

    def __init__(
        self,
        *,
        first: str = "context boosting",
        class_weight: str | None = None,
        scaling: str = "unit",
        engine: str = "numba",
        random_state: Any = 0,
    ) -> None:
        self.first = first
        self.class_weight = class_weight
        self.scaling = scaling
        self.engine = engine
        self.random_state = random_state

    def view(self, nodes: NodeData) -> NodeData:
        """Each of its two models takes its own."""
        return nodes

    def _create(self) -> None:
        shared: dict[str, Any] = {"engine": self.engine, "random_state": self.seed_}
        self.first_ = create_model(self.first, shared | {"scaling": self.scaling})
        self.walks_ = WalksModel(**shared)

    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        self._create()
        scores = self.first_.fit_nodes(nodes, labels).scores
        correction = self.walks_.fit_nodes(nodes, _residuals(scores, labels), rows=request.rows)
        self.n_iter_, self.n_fitted_ = 1, labels.size
        return Fit(scores[request.rows] + correction.scores)

    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> np.ndarray:
        scores = self.first_.on(self.engine).predict_nodes(nodes, labels).scores
        correction = self.walks_.on(self.engine).predict_nodes(nodes, _residuals(scores, labels))
        return np.asarray(scores + correction.scores)

    def state(self) -> dict[str, Any]:
        return super().state() | {"first": self.first_.state(), "walks": self.walks_.state()}

    def restore(self, state: dict[str, Any], assurance: Assurance | None = None) -> None:
        super().restore(state, assurance)
        self._create()
        self.first_.restore(state["first"])
        self.walks_.restore(state["walks"])


def _residuals(scores: np.ndarray, labels: Labels) -> Labels:
    missed = labels.target.matrix(labels.values) - scores[labels.nodes]
    return Labels(labels.nodes, missed[:, 0].astype(np.float64), Regression(AS_IT_IS))
