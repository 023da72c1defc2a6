"""The record that every fit returns."""

import numpy as np
import pytest
from graphs import planted

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.models.fit import Fit
from nodelabel.models.registry import METHODS, create_model


@pytest.mark.parametrize("method", [name for name in METHODS if not name.startswith("path")])
@pytest.mark.usefixtures("few_folds")
def test_the_scores_of_some_rows_are_those_of_the_full_fit(method):
    features, graph, y, _ = planted(120)
    labels, rows = Labels.of(y, Multiclass(np.arange(3))), np.array([77, 0, 119, 5, 42])
    full = create_model(method, {}).fit_nodes(Nodes.of(features, graph), labels)
    some = create_model(method, {}).fit_nodes(Nodes.of(features, graph), labels, rows=rows)
    assert (type(full), type(some), full.scores.shape) == (Fit, Fit, (120, 3))
    np.testing.assert_allclose(some.scores, full.scores[rows], atol=1e-5 * np.ptp(full.scores))
