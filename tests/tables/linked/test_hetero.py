import numpy as np
import pytest
from schemas import discover

from nodelabel import InputError
from nodelabel.tables.linked.discovery import is_hetero

pytestmark = pytest.mark.needs("geometric")


@pytest.fixture
def data():
    import torch
    import torch_geometric as geometric

    data = geometric.data.HeteroData()
    data["paper"].num_nodes = 4
    data["author"].x = torch.eye(3)
    data["author"].y = torch.tensor([0, 1, 1])
    data["author"].train_mask = torch.tensor([True, True, False])
    data["author", "writes", "paper"].edge_index = torch.tensor([[0, 2], [3, 1]])
    data["author", "writes", "paper"].edge_attr = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    data["paper", "cites", "paper"].edge_index = torch.tensor([[0], [1]])
    return geometric.transforms.ToUndirected()(data)


@pytest.mark.parametrize("label", [None, "author", "author.y"])
def test_types_become_tables(data, label):
    assert is_hetero(data)
    assert not is_hetero(data.to_homogeneous())
    found = discover(data, label)
    assert list(found.keys) == ["author", "cites", "paper", "writes"]
    assert found.rows["author"] == {"id": ["0", "1", "2"], "y": ["0", "1", None]}
    assert found.rows["writes"]["edge_attr_1"] == ["2", "4"]
    assert (found.links["writes.source"], found.links["writes.target"]) == ("author", "paper")
    np.testing.assert_array_equal(found.matrices["author"], np.eye(3))


def test_saved_types(data):
    state = discover(data).state
    del data["author"].y
    assert discover(data, saved=state).label is None
    del data["paper", "cites", "paper"]
    with pytest.raises(InputError, match="cites"):
        discover(data, saved=state)


def test_an_edge_to_a_node_that_is_not_there(data):
    data["paper"].num_nodes = 2
    with pytest.raises(InputError, match="nodes are 0 to 1"):
        discover(data)


def test_attributes_under_any_name(data):
    import torch

    writes = data["author", "writes", "paper"]
    writes.rating, writes.edge_label = torch.tensor([5, 3]), torch.tensor([0, 1])
    data["paper"].year, data["paper"].y = torch.arange(2000, 2004), torch.zeros(4)
    data["paper"].title = ["a", "b", "c", "d"]
    found = discover(data, "author")
    assert list(found.rows["writes"]) == [
        "source",
        "target",
        "edge_attr_0",
        "edge_attr_1",
        "rating",
    ]
    assert found.rows["writes"]["rating"] == ["5", "3"]
    assert list(found.rows["paper"]) == ["id", "title", "year"]
    assert "'edge_label' of the edge type 'writes'" in found.notes
    assert "'y' of the node type 'paper'" in found.notes
