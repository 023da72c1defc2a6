"""scikit-learn's protocol for a classifier: one class a node, or several labels."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from nodelabel.core.labels import Labels, known_rows, label_array
from nodelabel.core.targets import Multilabel, Target, classes_in, of_classes
from nodelabel.errors import InputError
from nodelabel.estimators.base import Estimator, flattened
from nodelabel.models.fit import Fit


class Classifier(ClassifierMixin, Estimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _label_array(self, y: Any) -> np.ndarray:
        y = flattened(y.toarray() if sp.issparse(y) else y)
        shape = np.asarray(y).shape
        return _indicators(y) if len(shape) == 2 and shape[1] > 1 else label_array(y)

    def _known(self, y: np.ndarray) -> np.ndarray:
        return known_rows(y)

    def _target_of(self, known: np.ndarray) -> Target:
        if known.ndim == 1:
            return of_classes(classes_in(known))
        if not known.any():
            raise InputError("y holds no labels: no row has a 1. (Rows of -1 or NaN are unknown.)")
        return Multilabel.of(np.arange(known.shape[1]), known == 1)

    def _publish(self, fit: Fit, labels: Labels) -> None:
        self.classes_ = labels.target.classes
        self.label_distributions_ = self.probabilities(fit.scores, labels.target)
        super()._publish(fit, labels)

    def decision_function(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """Raw scores, nodes × classes. For two classes, the second's score less the first's.

        For several labels a node, the calibrated log-odds of each.
        """
        scores = self.predict_nodes(*self._checked(X, graph, y, validation_mask)).scores
        if isinstance(self._target, Multilabel):
            return np.asarray(self.inverse_temperature_ * scores + self._target.offsets)
        return np.asarray(scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores)

    def predict_proba(
        self, X: Any, graph: Any = None, y: Any = None, validation_mask: Any = None
    ) -> np.ndarray:
        """Probabilities, nodes × classes, on any graph. `y` holds that graph's known labels."""
        return self._predict(X, graph, y, validation_mask)[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """Accuracy on the nodes that have a label in `y`. The model is shown none of them.

        With several labels a node, all of them must be right.
        """
        truth, predicted, weights = self._scored(X, y, sample_weight, graph)
        right = (predicted == truth).reshape(len(truth), -1).all(1)
        return float(np.average(right, weights=weights))


def _indicators(y: Any) -> np.ndarray:
    """Rows of 0 and 1, and rows of -1 where the labels are unknown."""
    try:
        matrix = np.ma.filled(np.ma.asarray(y).astype(np.float32), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"A y with several columns must hold 0 and 1 ({error}).") from error
    unknown = np.isnan(matrix) | (matrix == -1)
    is_sound = unknown.all(1) | ((matrix == 0) | (matrix == 1)).all(1)
    if not is_sound.all():
        raise InputError(
            f"y must hold one label for each node, but its shape is {matrix.shape}. For several "
            f"labels a node, each row must be all 0 and 1, or all -1 or NaN where they are "
            f"unknown; row {is_sound.argmin()} is neither."
        )
    return np.where(unknown, -1, matrix).astype(np.int8)
