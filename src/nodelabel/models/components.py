"""Without features, nothing is known of a component that has no label."""

import numpy as np
import scipy.sparse as sp

from nodelabel.core.labels import Labels
from nodelabel.core.matrices import by_column
from nodelabel.core.node_data import NodeData
from nodelabel.core.place import ALL, Index, NodeArray


def labelled_components(nodes: NodeData, labels: Labels) -> np.ndarray:
    """Without features, a mask of the nodes that share a component with a label. Else empty.

    It is in the order of the features' columns, by which a later graph knows these nodes.
    """
    if not _only_edges_tell(nodes):
        return np.empty(0, bool)
    connected = nodes.graph.connected_to(labels.nodes)
    return np.asarray(nodes.place.sum(by_column, nodes.features, connected) > 0)


def within_labelled_components(
    scores: NodeArray, nodes: NodeData, labels: Labels, components: np.ndarray, rows: Index = ALL
) -> NodeArray:
    """Zero the scores, which gives the prior, of components that have no label and had none."""
    if not _only_edges_tell(nodes):
        return scores
    starts = nodes.place.map(_known_rows, nodes.features, components, labels.nodes)
    return nodes.place.map(zero_outside, scores, nodes.graph.connected_to(starts)[rows])


def zero_outside(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """In place."""
    scores[~mask] = 0
    return scores


def _only_edges_tell(nodes: NodeData) -> bool:
    """Not so with other tables, as an edge's columns tell of its ends wherever they are."""
    return nodes.featureless and nodes.hetero is None


def _known_rows(identity: sp.csr_array, components: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    return np.union1d(labelled, np.flatnonzero(identity @ components))
