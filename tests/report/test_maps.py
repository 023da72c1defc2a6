"""Which nodes a map shows, and where."""

import numpy as np

from nodelabel.core.nodes import Nodes
from nodelabel.report import snapshots
from nodelabel.report.maps import embed


def test_clusters_stay_put_from_frame_to_frame():
    random = np.random.default_rng(0)
    points = 6 * np.eye(5)[np.arange(300) % 5] + random.standard_normal((300, 5))
    first, second = embed(
        [points, points[:, ::-1] + 0.2 * random.standard_normal((300, 5))], seed=0
    )
    assert np.median(np.linalg.norm(first - second, axis=1)) < 0.2


def test_the_sample_keeps_class_shares_and_rare_classes():
    classes = np.repeat([0, 1, 2], [7000, 2995, 5])
    chosen = snapshots.stratified(Nodes.of(None, None, 10_000), np.arange(10_000), classes)
    np.testing.assert_allclose(np.bincount(classes[chosen]), [2447, 1048, 5], atol=2)
