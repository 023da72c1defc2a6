"""What every model shares: the way from a user's arrays to labels and probabilities."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from nodelabel.core import scaling
from nodelabel.core.nodes import Labels, Nodes, classes_of, label_array
from nodelabel.engines import create_engine
from nodelabel.engines.base import Engine, Rows
from nodelabel.errors import InputError
from nodelabel.support.settings import Rule, one_of, whole


@dataclass(frozen=True)
class Step:
    """What a callback is told after each iteration or epoch. It returns True to stop training."""

    iteration: int  # from 1
    total: int  # the most that will run
    scores: Callable[[], np.ndarray]  # raw scores of all nodes; call it during the callback
    stage: str = ""  # for the automatic choice's last steps, the model that has joined the blend


Callback = Callable[[Step], bool | None]
Some = np.ndarray | slice  # rows of the nodes
ALL = slice(None)
_GENERATOR = Rule(
    "a NumPy generator", lambda v: isinstance(v, np.random.RandomState | np.random.Generator)
)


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
        "sharpness_",
    )
    step_name: ClassVar[str] = "iteration"
    uses_graph: ClassVar[bool] = True
    uses_features: ClassVar[bool] = True
    reads_labels: ClassVar[bool] = False  # whether known labels enter its scores after training
    spreads_labels: ClassVar[bool] = False  # and whether it cannot do without them
    class_weight: str | None
    scaling: str
    engine: str
    random_state: Any
    n_iter_: int
    n_fitted_: int  # how many labels the weights were fitted on
    sharpness_: float  # probabilities are softmax(sharpness_ * scores)

    @abstractmethod
    def _train(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None
    ) -> Rows:
        """Store the fitted state as NumPy arrays, and return the scores of all nodes."""

    @abstractmethod
    def _score(self, engine: Engine, nodes: Nodes, labels: Labels) -> Rows:
        """The scores of all nodes, from the fitted state."""

    def _train_for(
        self, engine: Engine, nodes: Nodes, labels: Labels, callback: Callback | None, rows: Some
    ) -> np.ndarray:
        """`_train`, for the scores of some nodes. A model that can skip the others overrides it."""
        scores = self._train(engine, nodes, labels, callback)
        return engine.collect(engine.take(scores, engine.vector(np.asarray(rows))))

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def check_settings(self) -> None:
        for name, rule in self.rules.items():
            rule.check(name, getattr(self, name))

    def state(self) -> dict[str, Any]:
        """The fitted state, as plain values and arrays."""
        return {"scaler_": vars(self.scaler_), **{name: getattr(self, name) for name in self.saved}}

    def restore(self, state: dict[str, Any]) -> None:
        self.scaler_ = scaling.Scaler(**state["scaler_"])
        for name in self.saved:
            setattr(self, name, state[name])

    def fit(
        self,
        X: Any,
        y: Any,
        graph: Any = None,
        validation_mask: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Learn from the known labels, and label every node.

        Parameters
        ----------
        X : array or sparse matrix of shape (nodes, columns), or None
            Features. With None, each node is its own feature.
        y : array of shape (nodes,)
            Labels, with -1, None or NaN where unknown.
        graph : SciPy sparse matrix, NetworkX graph, edge array or None
            Edges between the rows of `X`. A NetworkX graph's nodes are taken in its own order.
        validation_mask : boolean array of shape (nodes,), optional
            Labelled nodes that are set aside; each model says for what.
        callback : callable, optional
            Called with a `Step` after each iteration. Returning True ends training.
        """
        self.check_settings()
        y = label_array(y)
        nodes = Nodes.of(X, graph, len(y))
        classes = classes_of(y)
        self.fit_nodes(nodes, Labels.of(y, classes, validation_mask), callback)
        self.classes_ = classes
        self.transduction_ = classes[self.label_distributions_.argmax(1)]
        return self

    def fit_nodes(self, nodes: Nodes, labels: Labels, callback: Callback | None = None) -> Self:
        """`fit` on input that is already checked."""
        self.label_distributions_ = self._probabilities(*self.fit_rows(nodes, labels, callback))
        return self

    def fit_scores(
        self,
        nodes: Nodes,
        labels: Labels,
        callback: Callback | None = None,
        rows: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fit, and return the raw scores of all nodes, or of `rows`. No probabilities are kept."""
        engine = self._begin(nodes, labels)
        if rows is None:
            return engine.collect(self._train(engine, nodes, labels, callback))
        return self._train_for(engine, nodes, labels, callback, rows)

    def fit_rows(
        self, nodes: Nodes, labels: Labels, callback: Callback | None = None
    ) -> tuple[Engine, Rows]:
        """Fit, and leave the raw scores in the engine."""
        engine = self._begin(nodes, labels)
        return engine, self._train(engine, nodes, labels, callback)

    def _begin(self, nodes: Nodes, labels: Labels) -> Engine:
        engine = nodes.engine(self.engine)
        self._meet(nodes)
        even = np.full(labels.count, 1 / labels.count)
        self.class_prior_ = even if self.class_weight else labels.shares
        return engine

    def _meet(self, nodes: Nodes) -> None:
        """Fit all that does not depend on the labels."""
        self.seed_ = _seed(self.random_state)
        self.n_features_in_: int = nodes.features.shape[1]
        self.featureless_, self.sharpness_ = nodes.featureless, 1.0
        self.scaler_ = nodes.scaler("none" if nodes.featureless else self.scaling)

    def score_rows(self, nodes: Nodes, labels: Labels) -> tuple[Engine, Rows]:
        """The raw scores, in the engine, on input that is already checked."""
        if self.spreads_labels and not labels.size and nodes.graph.adjacency.nnz:
            raise InputError(
                "This model spreads known labels along the edges, and was given none. Give it the "
                "labels that you have (the label column, --labels or y), or train a method that "
                "needs none, such as gcn."
            )
        engine = nodes.engine(self.engine)
        return engine, self._score(engine, nodes, labels)

    def scores(self, nodes: Nodes, labels: Labels) -> np.ndarray:
        engine, scores = self.score_rows(nodes, labels)
        return engine.collect(scores)

    def predict_nodes(self, nodes: Nodes, labels: Labels) -> np.ndarray:
        """`predict_proba` on input that is already checked."""
        return self._probabilities(*self.score_rows(nodes, labels))

    def decision_function(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """Raw scores, nodes × classes. For two classes, the second's score less the first's."""
        scores = self.scores(*self._problem(X, graph, y, validation_mask))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """Probabilities, nodes × classes, on any graph. `y` holds that graph's known labels."""
        return self.predict_nodes(*self._problem(X, graph, y, validation_mask))

    def predict(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """The likeliest class of each node. The arguments are those of `predict_proba`."""
        probabilities = self.predict_proba(X, graph, y, validation_mask)
        return self.classes_[probabilities.argmax(1)]

    def _problem(self, X: Any, graph: Any, y: Any, validation_mask: Any) -> tuple[Nodes, Labels]:
        if (X is None) != self.featureless_:
            fitted, wanted = ("without", "None") if self.featureless_ else ("with", "given")
            raise InputError(f"This model was fitted {fitted} features, so X must be {wanted}.")
        y = None if y is None else label_array(y)
        nodes = Nodes.of(X, graph, None if y is None else len(y))
        size, columns = nodes.features.shape
        if X is None and size >= self.n_features_in_:  # nodes added at the end have no feature
            identity = sp.eye_array(size, self.n_features_in_, dtype=np.float32, format="csr")
            nodes = replace(nodes, features=identity)
        elif X is None:
            raise InputError(
                f"A model without features knows nodes by their row, so the graph must start with "
                f"the {self.n_features_in_:,} nodes it was fitted on; this one has {size:,}."
            )
        elif columns != self.n_features_in_:
            raise InputError(
                f"X has {columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return nodes, Labels.of(
            np.full(size, -1) if y is None else y, self.classes_, validation_mask
        )

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """From raw scores that have left their engine."""
        engine = create_engine("numba")
        return self._probabilities(engine, engine.rows(scores))

    def class_weights(self, labels: Labels) -> np.ndarray:
        """How much a label of each class counts, with a mean of 1 over the labels."""
        if not self.class_weight:
            return np.ones(labels.count)
        return 1 / (labels.shares.clip(1e-30) * np.count_nonzero(labels.shares))

    def label_weights(self, labels: Labels) -> np.ndarray:
        return self.class_weights(labels)[labels.codes]

    def _probabilities(self, engine: Engine, scores: Rows) -> np.ndarray:
        if math.isnan(engine.squared_norm(scores)):
            raise InputError(
                "The scores overflowed. Let `scaling` scale the features, or lower the step."
            )
        probabilities = engine.collect(engine.softmax(scores, self.sharpness_))
        # Equal scores for all classes mean that no evidence reached the node.
        tied = np.flatnonzero(probabilities[:, 0] == probabilities[:, -1])
        tied = tied[(probabilities[tied] == probabilities[tied, :1]).all(1)]
        probabilities[tied] = self.class_prior_
        return probabilities


def check_shapes(weights: list[np.ndarray], shapes: list[Any]) -> None:
    """Kernels check no bounds, so stored weights are checked before they reach one."""
    if not weights or [np.shape(array) for array in weights] != shapes:
        raise InputError(
            "The model's weights do not match its settings and features. Fit it again."
        )


def _seed(random_state: Any) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(random_state)
