"""The models as scikit-learn estimators.

The protocol is added here, and not in the models, because importing scikit-learn takes longer than
most runs of the command line.
"""

from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from nodelabel.auto.model import AutoModel
from nodelabel.core.graph import Graph, matched_to_index
from nodelabel.core.nodes import Labels, Nodes, known_rows, label_array
from nodelabel.errors import InputError
from nodelabel.models.base import Callback, Model
from nodelabel.models.gcn import GCNModel, MLPModel
from nodelabel.models.linear import LinearModel
from nodelabel.models.ogc.model import OGCModel
from nodelabel.models.propagation import PropagationModel

_CROSS_VALIDATION = (
    "For cross_val_score or GridSearchCV, use nodelabel.TransductiveClassifier(estimator, X, "
    "graph), which hides labels and keeps the graph whole."
)


class _Estimator(ClassifierMixin, Model, BaseEstimator):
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

    def fit(
        self,
        X: Any,
        y: Any,
        graph: Any = None,
        validation_mask: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        self.__dict__.pop("transduction_", None)  # a fit that fails must not pass for the last one
        graph = matched_to_index(graph, X=X, y=y)
        if getattr(y, "shape", ())[1:] == (1,):
            y = y.ravel() if np.ma.is_masked(y) else column_or_1d(y, warn=True)
        y = label_array(y)
        graph = _checked_graph(graph, len(y))
        self._needs_graph = self.uses_graph and graph.adjacency.nnz > 0
        super().fit(X, y, graph, validation_mask, callback)
        if hasattr(X, "columns"):
            validate_data(self, X, skip_check_array=True)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    fit.__doc__ = Model.fit.__doc__

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """Accuracy on the nodes that have a label in `y`. The model is shown none of them."""
        graph, y = matched_to_index(graph, X=X, y=y), label_array(y)
        rows, predicted = known_rows(y), self.predict(X, graph)
        if len(y) != len(predicted) or not len(rows):
            raise InputError(f"y must have {len(predicted):,} rows and at least one label.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(predicted[rows] == y[rows], weights=weights))

    def _problem(self, X: Any, graph: Any, y: Any, validation_mask: Any) -> tuple[Nodes, Labels]:
        check_is_fitted(self)
        if graph is None and self._needs_graph:
            raise InputError(
                f"This {type(self).__name__} was fitted with a graph, but got none to predict on. "
                f"Pass graph=..., or graph=[] if these nodes have no edges. Pipeline.score hands "
                f"it on only after sklearn.set_config(enable_metadata_routing=True). "
                f"{_CROSS_VALIDATION}"
            )
        if hasattr(X, "columns"):
            validate_data(self, X, reset=False, skip_check_array=True)
        return super()._problem(X, matched_to_index(graph, X=X, y=y), y, validation_mask)


def _checked_graph(graph: Any, size: int) -> Graph:
    try:
        return Graph.of(graph, size)
    except (TypeError, ValueError) as error:
        if sp.issparse(graph) and graph.shape == (size, size):
            raise
        # Cross-validation passes some of the rows, with all of the graph or with its same rows.
        raise InputError(f"{error} {_CROSS_VALIDATION}") from error


class OGC(_Estimator, OGCModel):
    __doc__ = OGCModel.__doc__


class GCN(_Estimator, GCNModel):
    __doc__ = GCNModel.__doc__


class MLP(_Estimator, MLPModel):
    __doc__ = MLPModel.__doc__


class AutoClassifier(_Estimator, AutoModel):
    __doc__ = AutoModel.__doc__


class SmoothedLinear(_Estimator, LinearModel):
    __doc__ = LinearModel.__doc__


class LabelPropagation(_Estimator, PropagationModel):
    __doc__ = PropagationModel.__doc__

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """Not available: it would show the model no labels, and labels are all that it has."""
        raise InputError(
            "score shows a model no labels, and LabelPropagation has nothing else to go by. "
            f"Compare predict(X, graph, y=known_labels) with the true labels. {_CROSS_VALIDATION}"
        )
