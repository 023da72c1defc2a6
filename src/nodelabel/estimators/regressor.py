"""scikit-learn's protocol for a model of a number."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from nodelabel.core.coverage import DEFAULT_COVERAGE, check_coverage
from nodelabel.core.labels import label_array
from nodelabel.core.nodes import MOST_VALUE
from nodelabel.core.number_scale import NumberScale
from nodelabel.core.targets import Regression, Target
from nodelabel.errors import InputError
from nodelabel.estimators.base import Estimator, flattened


class Regressor(RegressorMixin, Estimator):
    def _label_array(self, y: Any) -> np.ndarray:
        y = flattened(y)
        if isinstance(y, np.ma.MaskedArray):
            y = np.ma.filled(y.astype(np.float64), np.nan)
        if hasattr(y, "isna"):  # pandas' NA is no float
            y = y.astype(object).where(~y.isna(), np.nan)
        array = label_array(y)
        if array.dtype.kind == "c":
            raise InputError("Complex data not supported: y must hold real numbers.")
        try:
            numbers = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"y must hold numbers, with NaN where unknown ({error}).") from error
        if (np.abs(numbers) > MOST_VALUE).any():
            raise InputError(f"y holds infinity, or a number beyond ±{MOST_VALUE:g}.")
        return numbers

    def _known(self, y: np.ndarray) -> np.ndarray:
        return np.flatnonzero(~np.isnan(y))

    def _target_of(self, known: np.ndarray) -> Target:
        if len(known) < 2:
            raise InputError(f"y holds {len(known)} sample(s) that are not NaN; two are needed.")
        return Regression(NumberScale.fit(known))

    def predict_interval(
        self, X: Any, graph: Any = None, y: Any = None, coverage: float = DEFAULT_COVERAGE
    ) -> np.ndarray:
        """Nodes × 2: the ends between which this share of nodes has its true number."""
        check_coverage(coverage)
        probabilities, target = self._predict(X, graph, y, None)
        assert isinstance(target, Regression)
        ends = np.column_stack(target.covering(coverage).ends(probabilities))
        if np.isnan(ends).any():
            raise InputError(f"Too few labels were held out for a coverage of {coverage}.")
        return ends

    def score(self, X: Any, y: Any, sample_weight: Any = None, graph: Any = None) -> float:
        """R² on the nodes that have a number in `y`. The model is shown none of them."""
        truth, predicted, weights = self._scored(X, y, sample_weight, graph)
        return float(r2_score(truth, predicted, sample_weight=weights))
