"""scikit-learn's protocol for any model: from a user's arrays to labels and probabilities."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from nodelabel.core.adjacency import matched_to_index
from nodelabel.core.graph import Graph
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Target
from nodelabel.errors import InputError
from nodelabel.models.base import Model
from nodelabel.models.fit import Callback, Fit

CROSS_VALIDATION = (
    "For cross_val_score or GridSearchCV, use nodelabel.TransductiveClassifier(estimator, X, "
    "graph), which hides labels and keeps the graph whole."
)


class Estimator(Model, BaseEstimator):
    # With scikit-learn's metadata routing on, every method gets the graph without being set to.
    __metadata_request__fit: ClassVar = {"graph": True}
    __metadata_request__predict: ClassVar = {"graph": True}
    __metadata_request__predict_proba: ClassVar = {"graph": True}
    __metadata_request__decision_function: ClassVar = {"graph": True}
    __metadata_request__score: ClassVar = {"graph": True}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "transduction_")

    @abstractmethod
    def _label_array(self, y: Any) -> np.ndarray:
        """A user's `y`, checked."""

    @abstractmethod
    def _known(self, y: np.ndarray) -> np.ndarray:
        """The rows that have a label."""

    @abstractmethod
    def _target_of(self, known: np.ndarray) -> Target: ...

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
        y : array of shape (nodes,) or (nodes, labels)
            Classes, with -1, None or NaN where unknown. For several labels a node, rows of 0 and 1,
            and of -1 where unknown. For a regressor, numbers, with NaN where unknown.
        graph : SciPy sparse matrix, NetworkX graph, edge array or None
            Edges between the rows of `X`. A NetworkX graph's nodes are taken in its own order.
        validation_mask : boolean array of shape (nodes,), optional
            Labelled nodes that are set aside; each model says for what.
        callback : callable, optional
            Called with a `Step` after each iteration. Returning True ends training.
        """
        self.__dict__.pop("transduction_", None)  # a fit that fails must not pass for the last one
        self.check_settings()
        graph = matched_to_index(graph, X=X, y=y)
        y = self._label_array(y)
        nodes = Nodes.of(X, _checked_graph(graph, len(y)), len(y))
        known = self._known(y)
        self._target = self._target_of(y[known])
        labels = Labels.of(y, self._target, validation_mask, known)
        self._no_values = labels.values[:0]
        fit = self.fit_nodes(nodes, labels, callback)
        self._needs_graph = self.uses_graph and nodes.graph.has_edges
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
        self._publish(fit, labels)
        return self

    def _publish(self, fit: Fit, labels: Labels) -> None:
        """Set the attributes that users read."""
        probabilities = self.probabilities(fit.scores, labels.target)
        self.transduction_ = labels.target.assured(self.assurance_).decode(probabilities)

    def predict(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """The prediction for each node of any graph. `y` holds that graph's known labels."""
        probabilities, target = self._predict(X, graph, y, validation_mask)
        return target.decode(probabilities)

    def _predict(self, X: Any, graph: Any, y: Any, mask: Any) -> tuple[np.ndarray, Target]:
        """The probabilities, and the target that decides by them."""
        scores, assurance, _ = self.predict_nodes(*self._checked(X, graph, y, mask))
        return self.probabilities(scores, self._target), self._target.assured(assurance)

    def _scored(
        self, X: Any, y: Any, sample_weight: Any, graph: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The labels in `y`, their predictions by a model that is shown none, and their weights."""
        graph, y = matched_to_index(graph, X=X, y=y), self._label_array(y)
        rows, predicted = self._known(y), self.predict(X, graph)
        if y.shape != predicted.shape or not len(rows):
            raise InputError(f"y must have {len(predicted):,} rows and at least one label.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return y[rows], predicted[rows], weights

    def _checked(self, X: Any, graph: Any, y: Any, validation_mask: Any) -> tuple[Nodes, Labels]:
        """Input to predict on, which must be like that of the fit."""
        check_is_fitted(self)
        if graph is None and self._needs_graph:
            raise InputError(
                f"This {type(self).__name__} was fitted with a graph, but got none to predict on. "
                f"Pass graph=..., or graph=[] if these nodes have no edges. Pipeline.score hands "
                f"it on only after sklearn.set_config(enable_metadata_routing=True). "
                f"{CROSS_VALIDATION}"
            )
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        if (X is None) != self.featureless_:
            fitted, wanted = ("without", "None") if self.featureless_ else ("with", "given")
            raise InputError(f"This model was fitted {fitted} features, so X must be {wanted}.")
        graph = matched_to_index(graph, X=X, y=y)
        y = None if y is None else self._label_array(y)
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
        if y is None:
            nobody = np.empty(0, int)
            return nodes, Labels(nobody, self._no_values, self._target)
        return nodes, Labels.of(y, self._target, validation_mask, self._known(y))


def flattened(y: Any) -> Any:
    """A single column as a vector, with the warning that scikit-learn gives."""
    if getattr(y, "shape", ())[1:] != (1,):
        return y
    return y.ravel() if np.ma.is_masked(y) else column_or_1d(y, warn=True)


def _checked_graph(graph: Any, size: int) -> Graph:
    try:
        return Graph.of(graph, size)
    except (TypeError, ValueError) as error:
        if sp.issparse(graph) and graph.shape == (size, size):
            raise
        # Cross-validation passes some of the rows, with all of the graph or with its same rows.
        raise InputError(f"{error} {CROSS_VALIDATION}") from error
