"""Every form of a graph becomes the same adjacency."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from graphs import renormalised

from nodelabel.core.graph import Graph


@pytest.mark.parametrize("seed", range(8))
def test_every_form_of_a_graph_normalises_alike(seed):
    random = np.random.default_rng(seed)
    edges, weights = random.integers(30, size=(80, 2)), random.uniform(0.1, 5, 80)
    dense = np.zeros((30, 30))
    np.maximum.at(dense, tuple(edges.T), weights)
    network = nx.MultiDiGraph()
    network.add_nodes_from(range(30))
    network.add_weighted_edges_from(zip(*edges.T.tolist(), weights, strict=True))
    wide = sp.csr_array(dense)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    forms = [
        sp.csc_matrix(dense),
        sp.lil_array(np.maximum(dense, dense.T)),
        wide,
        network,
        np.c_[edges, weights],
    ]
    for form in forms:
        np.testing.assert_allclose(
            Graph.of(form, 30).normalised.toarray(), renormalised(wide), atol=1e-6
        )
    for form in (edges, edges.T, edges.tolist(), np.vstack([edges, edges[:, ::-1]])):
        np.testing.assert_allclose(
            Graph.of(form, 30).normalised.toarray(), renormalised(wide > 0), atol=1e-6
        )


@pytest.mark.parametrize("ends", [("source", "target"), ("From", "To"), ("a", "b")])
def test_an_edge_frame_is_read_by_its_names(ends):
    frame = pd.DataFrame({"weight": [2, 1], ends[0]: [0, 1], ends[1]: [1, 3]})
    expected = sp.csr_array(([2, 1], ([0, 1], [1, 3])), (4, 4))
    np.testing.assert_array_equal(Graph.of(frame, 4).adjacency.toarray(), expected.toarray())
