"""Edges to the nearest neighbours in feature space."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial import KDTree

from nodelabel.core.graph import Graph
from nodelabel.core.nearest import nearest_others
from nodelabel.core.nearest_graph import NEIGHBOURS
from nodelabel.core.nodes import Nodes


def adjacency(features, ids=None):
    nodes = Nodes(features, Graph.of(None, features.shape[0]), signed=True, id_hashes=ids)
    return nodes.linked_to_nearest("none").graph.adjacency


@pytest.mark.parametrize(("most_exact", "least"), [(2000, 0.999), (0, 0.95)])
def test_the_nearest_are_found_in_order(random, monkeypatch, most_exact, least):
    monkeypatch.setattr("nodelabel.core.nearest.MOST_EXACT", most_exact)
    monkeypatch.setattr("nodelabel.core.nearest.CELL", 20)
    monkeypatch.setattr("nodelabel.core.nearest._LARGEST_CELL", 40)
    points = random.standard_normal((1003, 3), np.float32)
    points[0] = 100
    _, expected = KDTree(points).query(points, 6)
    assert (nearest_others(points, 5) == expected[:, 1:]).mean() > least


def test_edges_weigh_by_the_ranks_at_both_ends():
    features = np.array([[1], [2], [4], [0]], np.float32)  # the last row is empty
    expected = [[0, 2, 1, 0], [2, 0, 1.5, 0], [1, 1.5, 0, 0], [0, 0, 0, 0]]
    assert adjacency(features).toarray().tolist() == expected
    assert adjacency(features[2:]).nnz == 0


def test_equal_rows_make_no_hub(random):
    features = np.r_[np.ones((2000, 2)), 1 + random.random((30, 2))].astype(np.float32)
    found = adjacency(features)
    assert np.diff(found.indptr).max() <= 2 * NEIGHBOURS + 1
    assert not found.diagonal().any()


def test_the_order_of_rows_changes_nothing(random, monkeypatch):
    monkeypatch.setattr("nodelabel.core.nearest_graph._DIRECTIONS", 8)
    features = sp.csr_array(random.random((300, 40)) < 0.05, dtype=np.float32)  # with many ties
    order = random.permutation(300)
    assert (adjacency(features[order], order) != adjacency(features)[order][:, order]).nnz == 0
