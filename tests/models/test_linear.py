"""The smoothed linear model, against scikit-learn's ridge regression."""

import numpy as np
from graphs import planted, renormalised
from sklearn.linear_model import Ridge

from nodelabel import SmoothedLinear


def test_linear_is_ridge_regression_on_smoothed_rows():
    features, graph, y, _ = planted()
    N, start = renormalised(graph), features.toarray() - features.toarray().mean(0)
    smooth = 0.8 * N @ (0.8 * N @ start + 0.2 * start) + 0.2 * start
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    expected = Ridge(2.0).fit(smooth[y >= 0], np.eye(3)[y[y >= 0]]).predict(smooth) - 1 / 3
    model = SmoothedLinear(hops=2, restart=0.2, self_training=0, scaling="none").fit(
        features, y, graph
    )
    np.testing.assert_allclose(model.decision_function(features, graph), expected, atol=1e-4)
