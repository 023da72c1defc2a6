"""Without features, nothing is known of a component that has no label."""

import numpy as np

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.models.base import ALL, Some


def anchors_of(nodes: Nodes, labels: Labels) -> np.ndarray:
    """For a graph without features, a mask of the nodes that share a component with a label."""
    return _connected_to(nodes, labels.nodes) if nodes.featureless else np.empty(0, bool)


def without_strays(
    scores: np.ndarray, nodes: Nodes, labels: Labels, anchors: np.ndarray, rows: Some = ALL
) -> np.ndarray:
    """Zero the scores of components with no label and no anchor, which gives the class shares."""
    if nodes.featureless:
        anchored = np.union1d(labels.nodes, np.flatnonzero(nodes.features @ anchors))
        scores[~_connected_to(nodes, anchored)[rows]] = 0
    return scores


def _connected_to(nodes: Nodes, rows: np.ndarray) -> np.ndarray:
    def components() -> np.ndarray:  # N is symmetric, and strong components need no transpose
        from scipy.sparse.csgraph import connected_components

        return connected_components(nodes.graph.normalised, connection="strong")[1]

    found = nodes.shared("components", components)
    return np.isin(found, found[rows])
