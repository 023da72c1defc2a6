"""Label propagation, against its closed form."""

import numpy as np
from graphs import planted, renormalised

from nodelabel import LabelPropagation


def test_propagation_reaches_its_closed_form():
    _, graph, y, _ = planted()
    mass = np.linalg.solve(
        np.eye(300) - 0.7 * renormalised(graph), np.eye(3)[y] * (y >= 0)[:, None]
    )
    found = LabelPropagation(steps=60, restart=0.3).fit(None, y, graph).label_distributions_
    reached = mass.sum(1) > 1e-9
    expected = (mass[reached] / mass[reached].sum(1, keepdims=True) + 0.01) / 1.03
    np.testing.assert_allclose(found[reached], expected, atol=1e-4)
