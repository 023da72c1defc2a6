"""The columns that describe a node's neighbourhood."""

import numpy as np
import scipy.sparse as sp
from graphs import planted

from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.targets import Multiclass
from nodelabel.engines import create_engine
from nodelabel.models.aggregates.columns import Aggregates, Structure


def test_no_node_sees_its_own_label_among_its_aggregates():
    features, graph, y, _ = planted(known=0.5)
    nodes = Nodes.of(features.toarray()[:, :4], graph + sp.eye_array(300))
    structure = Structure.of(create_engine("numba"), nodes, nodes.features, directed=True)

    def columns(labels):
        return Aggregates(nodes, structure, labels, np.arange(3), np.full(3, 1 / 3)).of(slice(None))

    labels = Labels.of(y, Multiclass(np.arange(3)))
    for node in labels.nodes[:10]:
        change = np.abs(columns(labels.subset(labels.nodes != node)) - columns(labels))
        assert change[node].max() < 1e-3
        assert change.max() > 0.01, "its neighbours do see it"
