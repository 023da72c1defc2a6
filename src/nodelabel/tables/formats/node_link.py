"""Graphs in JSON: the node-link layout of NetworkX and d3, and Cytoscape's elements."""

from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables.formats.network import Attributes, Network, NetworkBuilder, id_text

_ID_KEYS = ("id", "key", "name")
_END_KEYS = (("source", "target"), ("from", "to"))
_CYTOSCAPE_OWN = ("SUID", "selected")
_QUOTED_CHARACTERS = 80  # of a link, in an error: enough to show its keys


def is_graph(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    parts = _parts(document)
    return "nodes" in parts and any(key in parts for key in ("links", "edges", "adjacency"))


def _parts(document: dict[str, Any]) -> dict[str, Any]:
    """The object that has the lists of nodes and edges."""
    elements = document.get("elements")
    if isinstance(elements, dict):
        return {"edges": []} | elements
    if "nodes" not in document and isinstance(document.get("graph"), dict):
        return dict(document["graph"])
    return document


def read_node_link(document: dict[str, Any], name: str) -> Network:
    parts = _parts(document)
    nodes = _records(parts["nodes"], name, "nodes")
    id_key = next((key for key in _ID_KEYS if all(key in node for node in nodes)), None)
    ids = [node[id_key] for node in nodes] if id_key else list(range(len(nodes)))
    links = _links(parts, ids, name)
    ends = [_ends(link, id_key or "index", name) for link in links]
    is_cytoscape = "elements" in document or any(map(_is_element, parts["nodes"]))
    all_ends = [end for pair in ends for end in pair]
    by_position = not is_cytoscape and _are_positions(all_ends, ids, id_key)
    if by_position and len(set(map(id_text, ids))) < len(ids):
        id_key = None  # names that repeat are just an attribute
        ids = list(range(len(nodes)))

    builder = NetworkBuilder()
    for node, attributes in zip(ids, nodes, strict=True):
        others = {key: value for key, value in attributes.items() if key != id_key}
        builder.add_node(id_text(node), others)
    directed = parts.get("directed", document.get("directed", True)) is not False
    for link, pair in zip(links, ends, strict=True):
        source, target = (id_text(ids[end] if by_position else end) for end in pair)
        builder.add_edge(source, target, directed, link)
    network = builder.build(name)
    if by_position:
        network.notes.append(f"{name}: its links name the nodes by their place in the list.")
    return network


def _records(items: Any, name: str, what: str) -> list[Attributes]:
    if isinstance(items, dict) and all(isinstance(item, dict) for item in items.values()):
        items = [{"id": key} | item for key, item in items.items()]
    if not isinstance(items, list):
        raise InputError(f"{name}: its {what} must be a list.")
    return [_record(item, what) for item in items]


def _record(item: Any, what: str) -> Attributes:
    if isinstance(item, list) and what == "links":
        return dict(zip(("source", "target", "weight"), item, strict=False))
    if not isinstance(item, dict):
        return {"id": item}
    if _is_element(item):
        return {key: value for key, value in item["data"].items() if key not in _CYTOSCAPE_OWN}
    if isinstance(item.get("attributes"), dict):  # graphology's
        return item["attributes"] | {key: item[key] for key in item if key != "attributes"}
    return item


def _is_element(item: Any) -> bool:
    """Whether it is a node or an edge of Cytoscape's."""
    has_data = isinstance(item, dict) and isinstance(item.get("data"), dict)
    return has_data and not {"id", "source"} & item.keys()


def _links(parts: dict[str, Any], ids: list[Any], name: str) -> list[Attributes]:
    if "adjacency" not in parts:
        for key in ("links", "edges"):
            if parts.get(key):
                return _records(parts[key], name, "links")
        return []
    lists = parts["adjacency"]  # NetworkX's adjacency_data
    if not isinstance(lists, list) or len(lists) != len(ids):
        raise InputError(f"{name}: its adjacency must hold one list for each node.")
    return [
        neighbour | {"source": node, "target": neighbour.pop("id", None)}
        for node, neighbours in zip(ids, lists, strict=True)
        for neighbour in _records(neighbours, name, "neighbours")
    ]


def _ends(link: Attributes, id_key: str, name: str) -> list[Any]:
    """Takes a link's two ends out of it. After d3 has run, each is the whole node."""
    for keys in _END_KEYS:
        if all(link.get(key) is not None for key in keys):
            ends = [link.pop(key) for key in keys]
            return [end.get(id_key) if isinstance(end, dict) else end for end in ends]
    shown = str(link)[:_QUOTED_CHARACTERS]
    raise InputError(f"{name} has a link without a 'source' and a 'target': {shown}")


def _are_positions(ends: list[Any], ids: list[Any], id_key: str | None) -> bool:
    """Whether the ends count through the list of nodes, as they do for d3 by default."""
    if not all(type(end) is int and 0 <= end < len(ids) for end in ends):
        return False
    # An id may be "7" where a link says 7. A name that is digits is still only a name.
    named = {id_text(node) for node in ids if id_key != "name" or isinstance(node, int | float)}
    return not named.issuperset(map(str, ends))
