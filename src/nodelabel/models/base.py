"""What every model shares: its settings, its fitted state, and the way to probabilities."""

import inspect
import math
from abc import ABC, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from nodelabel.core import scaling
from nodelabel.core.assurance import Assurance
from nodelabel.core.calibration import moved
from nodelabel.core.labels import Labels
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray
from nodelabel.core.targets import Target
from nodelabel.engines import DEFAULT_ENGINE, create_engine
from nodelabel.engines.base import Engine, Rows
from nodelabel.errors import InputError
from nodelabel.models.fit import Callback, Fit, Prediction, Request
from nodelabel.support.settings import Rule, one_of, whole

_GENERATOR = Rule(
    "a NumPy generator",
    lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
)
_SCORES_AT_A_TIME = 1 << 19  # on their way to probabilities; so many stay in the cache
# The keys under which the file format holds these attributes.
_STORED_AS = {"inverse_temperature_": "sharpness_", "labelled_components_": "anchors_"}


class Model(ABC):
    """A semi-supervised node classifier. `nodelabel.estimators` adds scikit-learn's protocol."""

    rules: ClassVar[dict[str, Rule]] = {
        "class_weight": one_of(None, "balanced"),
        "scaling": one_of(*scaling.KINDS),
        "random_state": whole(0, 2**32 - 1) | one_of(None) | _GENERATOR,
    }
    # The fitted attributes that prediction needs, beside the scaler. A saved model holds these.
    saved: ClassVar[tuple[str, ...]] = (
        "seed_",
        "n_iter_",
        "n_fitted_",
        "n_features_in_",
        "featureless_",
        "class_prior_",
        "inverse_temperature_",
    )
    step_name: ClassVar[str] = "iteration"
    uses_graph: ClassVar[bool] = True
    uses_features: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = False  # whether known labels enter its scores after training
    spreads_labels: ClassVar[bool] = False  # and whether it cannot do without them
    carries_state: ClassVar[bool] = False  # whether each step builds on node arrays of the last

    class_weight: str | None
    scaling: str
    engine: str
    random_state: Any

    n_iter_: int
    n_fitted_: int  # how many labels the weights were fitted on
    n_features_in_: int
    inverse_temperature_: float  # see `calibrate`
    score_offset_: np.ndarray
    assurance_: Assurance

    # What a model must define

    @abstractmethod
    def _train(self, engine: Engine, nodes: NodeData, labels: Labels, request: Request) -> Fit:
        """Store the fitted state as NumPy arrays, and give the scores of the rows requested."""

    @abstractmethod
    def _score(self, engine: Engine, nodes: NodeData, labels: Labels) -> NodeArray:
        """The scores of all nodes, from the fitted state."""

    # Settings and state

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    @property
    def saved_settings(self) -> dict[str, Any]:
        """Those of the fit, as a file holds them: it opens with the base install."""
        return self.settings | {"random_state": self.seed_, "engine": DEFAULT_ENGINE}

    def check_settings(self) -> None:
        for name, rule in self.rules.items():
            rule.check(name, getattr(self, name))

    def on(self, engine: str) -> Self:
        """A copy that runs on this engine, and shares the fitted state."""
        moved = copy(self)
        moved.engine = engine
        return moved

    def state(self) -> dict[str, Any]:
        """The fitted state, as plain values and arrays."""
        attributes = {_STORED_AS.get(name, name): getattr(self, name) for name in self.saved}
        return {"scaler_": vars(self.scaler_), "score_offset_": self.score_offset_, **attributes}

    def restore(self, state: dict[str, Any], assurance: Assurance | None = None) -> None:
        self.scaler_ = scaling.Scaler(**state["scaler_"])
        self.assurance_ = assurance or Assurance()
        self.score_offset_ = state.get("score_offset_", np.zeros(1))
        for name in self.saved:
            setattr(self, name, state[_STORED_AS.get(name, name)])

    def view(self, nodes: NodeData) -> NodeData:
        """The graph that it runs on. The nodes that it labels come first there, in their order."""
        return nodes.union if self.uses_graph else nodes

    # Fitting

    def fit_nodes(
        self,
        nodes: NodeData,
        labels: Labels,
        callback: Callback | None = None,
        rows: Index = ALL,
        seconds_spent: float = 0,
    ) -> Fit:
        """Learn from the labels. The other arguments are those of a `Request`."""
        if self.class_weight and not labels.target.exclusive:
            raise InputError(
                f"--balance (class_weight) is for classes, and not for {labels.target.in_words}."
            )
        engine, count = create_engine(self.engine, nodes.place), nodes.graph.size
        nodes = self.view(nodes)
        if rows is ALL and nodes.graph.size > count:
            rows = np.arange(count)
        self._fit_without_labels(nodes)
        even = np.full(labels.width, 1 / labels.width)
        self.class_prior_ = even if self.class_weight else labels.frequencies
        self.calibrate(Fit(scores=None), labels)  # for callbacks, until there is more to go by
        fit = self._train(engine, nodes, labels, Request(callback, rows, seconds_spent))
        self.calibrate(fit, labels)
        return fit

    def _fit_without_labels(self, nodes: NodeData) -> None:
        self.seed_ = _seed(self.random_state)
        self.n_features_in_ = nodes.features.shape[1]
        self.featureless_ = nodes.featureless
        self.scaler_ = nodes.scaler("none" if nodes.featureless else self.scaling)

    def refit_scores(
        self, nodes: NodeData, labels: Labels, rows: Index, callback: Callback | None = None
    ) -> NodeArray:
        """The scores that this fitted model would give if it had only these labels."""
        return copy(self).fit_nodes(nodes, labels, callback, rows).scores

    def class_weights(self, labels: Labels) -> np.ndarray:
        """How much a label of each class counts, with a mean of 1 over the labels."""
        if not self.class_weight:
            return np.ones(labels.width)
        return 1 / (labels.frequencies.clip(1e-30) * np.count_nonzero(labels.frequencies))

    def label_weights(self, labels: Labels) -> NodeArray:
        if not self.class_weight:
            return labels.place.map(_ones, labels.nodes)
        return labels.by_class(self.class_weights(labels))

    # Predicting

    def predict_nodes(self, nodes: NodeData, labels: Labels) -> Prediction:
        """Score any graph, whose known `labels` may be none."""
        count, nodes = nodes.graph.size, self.view(nodes)
        if self.spreads_labels and not labels.given and nodes.graph.has_edges:
            raise InputError(
                "This model spreads known labels along the edges, and was given none. Give it the "
                "labels that you have (the label column, --labels or y), or train a method that "
                "needs none, such as gcn."
            )
        scores = self._score(create_engine(self.engine, nodes.place), nodes, labels)
        if nodes.graph.size > count:
            scores = scores[:count]
        return Prediction(scores, self.assurance_, [])

    def calibrate(self, fit: Fit, labels: Labels) -> None:
        """Take a fit's calibration as the model's own. Nothing else sets it."""
        self.inverse_temperature_, self.score_offset_ = fit.inverse_temperature, fit.offset
        self.assurance_ = (
            fit.held_out.assurance if fit.held_out else Assurance(class_shares=labels.frequencies)
        )

    def probabilities(self, scores: np.ndarray, target: Target) -> np.ndarray:
        """Calibrated, from the raw scores of any nodes."""
        engine, probabilities = create_engine(DEFAULT_ENGINE), np.empty(scores.shape, np.float32)
        count = max(_SCORES_AT_A_TIME // target.width, 1)
        for first in range(0, len(scores), count):
            some = engine.rows(moved(scores[first : first + count], self.score_offset_))
            if math.isnan(engine.squared_norm(some)):
                raise InputError(
                    "The scores overflowed. Let `scaling` scale the features, or lower the step."
                )
            linked = target.link(engine, some, self.inverse_temperature_)
            probabilities[first : first + count] = engine.collect(linked)
        return target.or_prior(probabilities, self.class_prior_)


def rows_of(engine: Engine, scores: Rows, rows: Index) -> NodeArray:
    """Some or all rows of scores that are in the engine."""
    return engine.node_array(scores if rows is ALL else engine.take(scores, engine.vector(rows)))


def check_shapes(weights: list[np.ndarray], shapes: list[Any]) -> None:
    """Kernels check no bounds, so stored weights are checked before they reach one."""
    if not weights or [np.shape(array) for array in weights] != shapes:
        raise InputError(
            "The model's weights do not match its settings and features. Fit it again."
        )


def _ones(rows: np.ndarray) -> np.ndarray:
    return np.ones(len(rows))


def _seed(random_state: Any) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(random_state)
