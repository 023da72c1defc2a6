"""Graphs that are Python objects: those of NetworkX and PyTorch Geometric."""

from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.support.tensors import from_tensor, geometric_edges, geometric_size
from nodelabel.tables.formats.network import Network, NetworkBuilder


def from_networkx(graph: Any, name: str) -> Network:
    if not hasattr(graph, "adjacency"):
        raise InputError(
            f"{name} is of type {type(graph).__module__}.{type(graph).__name__}. Convert it to "
            "NetworkX, as igraph's to_networkx() does, or save it as GraphML."
        )
    if len(set(map(str, graph))) < len(graph):
        raise InputError(f"{name} has two nodes whose ids are the same as text, such as 1 and '1'.")
    builder = NetworkBuilder()
    directed = graph.is_directed()
    node_defaults = graph.graph.get("node_default", {})
    edge_defaults = graph.graph.get("edge_default", {})
    for node, attributes in graph.nodes.items():
        builder.add_node(str(node), node_defaults | attributes)
    for source, target, attributes in graph.edges(data=True):
        builder.add_edge(str(source), str(target), directed, edge_defaults | attributes)
    return builder.build(name)


def from_geometric(data: Any, name: str) -> Network:
    edges = geometric_edges(data)
    network = geometric_nodes(data, geometric_size(data), name)
    if edges is not None:
        network.sources, network.targets = edges.sources, edges.targets
        if edges.weights is not None:
            network.edge_columns["weight"] = edges.weights
    return network


def geometric_nodes(store: Any, size: int, name: str) -> Network:
    """Without edges. `y` is known only within `train_mask` and `val_mask`, if there are any."""

    def array(attribute: str) -> Any:
        return from_tensor(getattr(store, attribute, None))

    network = Network(size, sources=np.empty(0, int), targets=np.empty(0, int), first_number=0)
    network.set_features(array("x"), name)

    given = array("y")
    labels = np.full(size, -1) if given is None else np.squeeze(given)
    masks = [mask for mask in map(array, ("train_mask", "val_mask")) if mask is not None]
    is_indicator = labels.ndim == 2 and len(labels) == size and np.isin(labels, (0, 1)).all()
    if any(item.shape != (size,) for item in (masks if is_indicator else (labels, *masks))):
        network.label_fault = (
            "The Data object's y and masks must each hold one value for each node."
        )
        return network
    within = np.any(masks, axis=0) if masks else np.ones(size, bool)
    if is_indicator:
        network.set_members(labels, within if masks else None)
    else:
        # A negative class means unknown, but a negative measurement does not.
        known = within if (labels % 1 > 0).any() else within & (labels >= 0)
        network.set_labels(np.where(known, labels, np.nan))
    if masks:
        network.node_notes.append("Only the labels within train_mask and val_mask were read.")
    return network
