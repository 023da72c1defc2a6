"""Cross-validation that hides labels and keeps the graph."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from nodelabel.core.adjacency import size_of
from nodelabel.core.labels import known_rows, label_array
from nodelabel.core.targets import classes_in, of_classes
from nodelabel.errors import InputError


class TransductiveClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """An estimator on one fixed graph, whose samples are the numbers of labelled nodes.

    scikit-learn's cross-validation splits the rows of ``X``, which would cut a graph apart. Here
    it splits node numbers: every fit sees all nodes, features and edges, and the labels of the
    training fold alone.

    Parameters
    ----------
    estimator : a nodelabel estimator, or a Pipeline that ends in one
    features : array, sparse matrix, data frame or None
        The ``X`` of all nodes.
    graph : SciPy sparse matrix, NetworkX graph or edge array

    Attributes
    ----------
    classes_ : array of shape (classes,)
    transduction_ : array of shape (nodes,)
    label_distributions_ : array of shape (nodes, classes)
    estimator_ : the fitted copy of `estimator`
        Its classes are positions in `classes_`.

    Examples
    --------
    >>> import networkx as nx
    >>> from sklearn.model_selection import cross_val_score
    >>> from nodelabel import LabelPropagation, TransductiveClassifier
    >>> model = TransductiveClassifier(LabelPropagation(), None, nx.barbell_graph(5, 0))
    >>> cross_val_score(model, [0, 1, 8, 9], ["red", "red", "blue", "blue"], cv=2)
    array([1., 1.])
    """

    def __init__(self, estimator: Any, features: Any, graph: Any) -> None:
        self.estimator = estimator
        self.features = features
        self.graph = graph

    def __sklearn_clone__(self) -> Self:
        """Clones share the features and the graph, which no fit changes."""
        return type(self)(clone(self.estimator), self.features, self.graph)

    def fit(self, X: Any, y: Any) -> Self:
        """Label every node, given that the nodes numbered `X` have the labels `y`."""
        size = self._size()
        nodes, y = _node_numbers(X, size), label_array(y)
        if len(y) != len(nodes):
            raise InputError(f"X has {len(nodes):,} node numbers, but y has {len(y):,} labels.")
        if len(known_rows(y)) < len(y):  # a scorer would count them as a class
            raise InputError(
                "y holds unknown labels. Pass only the labelled nodes and their labels, such as "
                "labelled = np.flatnonzero(y != -1) and y[labelled]."
            )
        target, codes = of_classes(classes_in(y)), np.full(size, -1)
        codes[nodes] = target.encode(y)

        estimator = clone(self.estimator)
        model, features = estimator, self.features
        while isinstance(model, Pipeline):
            for _, step in model.steps[:-1]:
                if step not in (None, "passthrough"):
                    features = step.fit_transform(features, codes)
            model = model[-1]
        model.fit(features, codes, graph=self.graph)

        self.estimator_, self.classes_ = estimator, target.classes
        self.label_distributions_: np.ndarray = model.label_distributions_
        self.transduction_: np.ndarray = target.classes[model.transduction_]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each of the nodes numbered `X`."""
        check_is_fitted(self)
        return self.transduction_[_node_numbers(X, len(self.transduction_))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of the classes, for each of the nodes numbered `X`."""
        check_is_fitted(self)
        return self.label_distributions_[_node_numbers(X, len(self.transduction_))]

    def _size(self) -> int:
        size = size_of(self.graph) if self.features is None else np.shape(self.features)[0]
        if size is None:
            raise InputError(
                "With features=None, pass a graph that knows its size (SciPy or NetworkX)."
            )
        return size


def _node_numbers(X: Any, size: int) -> np.ndarray:
    nodes = np.asarray(X)
    if nodes.shape[1:] == (1,):
        nodes = nodes[:, 0]
    if nodes.ndim != 1 or nodes.dtype.kind not in "iu" or ((nodes < 0) | (nodes >= size)).any():
        raise InputError(
            f"X must hold node numbers from 0 to {size - 1}, such as np.flatnonzero(y != -1). The "
            f"features go to TransductiveClassifier(estimator, features, graph)."
        )
    return nodes
