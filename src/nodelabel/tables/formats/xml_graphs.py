"""GraphML and GEXF.

Elements are matched without their namespace, of which GEXF has many. NetworkX's readers are not
used: they know only some of those, refuse a mix of directed and undirected edges, and drop nested
graphs without a word.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from nodelabel.errors import InputError
from nodelabel.tables.formats.network import Attributes, Network, NetworkBuilder, number_or_text
from nodelabel.tables.table import unreadable

_NUMBER_TYPES = ("int", "integer", "long", "short", "byte", "float", "double", "bigdecimal")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class _Key(NamedTuple):
    """A declared attribute."""

    name: str
    type: str
    default: str | None

    def value(self, text: str | None) -> Any:
        if text is None or not text.strip():
            return None
        if self.type in _NUMBER_TYPES:
            return number_or_text(text)
        if self.type == "boolean":
            return _BOOLEANS.get(text.strip().lower(), text)
        if self.type == "liststring" and not text.startswith("["):
            return text.split("|")
        return text


def _defaults(keys: dict[str, _Key]) -> Attributes:
    return {key.name: key.value(key.default) for key in keys.values() if key.default is not None}


def _root(path: Path, name: str, tag: str) -> Element:
    try:
        root = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise unreadable(f"{name}, as XML,", error) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != tag:
        raise InputError(f"{name} is XML that starts with <{root.tag}>, and not with <{tag}>.")
    return root


def _required(element: Element, attribute: str, name: str) -> str:
    if (value := element.get(attribute)) is None:
        raise InputError(f"{name} has a <{element.tag}> without its {attribute}.")
    return value


def _ends(edge: Element, name: str) -> tuple[str, str]:
    return _required(edge, "source", name), _required(edge, "target", name)


def read_graphml(path: Path, name: str) -> Network:
    """The nodes of nested graphs are nodes too, beside the node that holds them."""
    root = _root(path, name, "graphml")
    builder = NetworkBuilder()
    if root.find(".//hyperedge") is not None:
        raise InputError(f"{name} has hyperedges, which nodelabel does not read.")
    node_keys, edge_keys = _graphml_keys(root, "node"), _graphml_keys(root, "edge")
    node_defaults, edge_defaults = _defaults(node_keys), _defaults(edge_keys)
    graphs = root.findall("graph")
    for graph in graphs[:1]:
        for node in graph.iter("node"):
            attributes = node_defaults | dict(_graphml_data(node, node_keys))
            builder.add_node(_required(node, "id", name), attributes)
        for inner in graph.iter("graph"):
            default = inner.get("edgedefault", graph.get("edgedefault")) == "directed"
            for edge in inner.iterfind("edge"):
                directed = _BOOLEANS.get(edge.get("directed", ""), default)
                attributes = edge_defaults | dict(_graphml_data(edge, edge_keys))
                builder.add_edge(*_ends(edge, name), directed, attributes)
    network = builder.build(name)
    if len(graphs) > 1:
        network.notes.append(f"{name}: only the first of its {len(graphs)} graphs was read.")
    if graphs[0].find(".//graph") is not None:
        network.notes.append(f"{name}: nested graphs were read as part of the whole.")
    return network


def _declared(elements: Iterable[Element], name_in: str, type_in: str) -> dict[str, _Key]:
    """The attributes that these elements declare, by their ids."""
    keys = {}
    for element in elements:
        code = element.get("id", "")
        keys[code] = _Key(
            name=element.get(name_in) or code,
            type=element.get(type_in, "string"),
            default=element.findtext("default"),
        )
    return keys


def _key_of(code: str, keys: dict[str, _Key]) -> _Key:
    """An attribute that was not declared is text, and is called by its id."""
    return keys[code] if code in keys else _Key(name=code, type="string", default=None)


def _graphml_keys(root: Element, owner: str) -> dict[str, _Key]:
    elements = (key for key in root.iterfind("key") if key.get("for", "all") in (owner, "all"))
    return _declared(elements, name_in="attr.name", type_in="attr.type")


def _graphml_data(element: Element, keys: dict[str, _Key]) -> Iterator[tuple[str, Any]]:
    for data in element.iterfind("data"):
        if len(data):  # yEd's drawing, which holds the node's label
            yield "graphics", True
            if label := data.findtext(".//NodeLabel", "").strip():
                yield "label", label
        else:
            code = data.get("key", "")
            key = _key_of(code, keys)
            yield key.name, key.value(data.text)


def read_gexf(path: Path, name: str) -> Network:
    root = _root(path, name, "gexf")
    builder = NetworkBuilder()
    node_keys, edge_keys = _gexf_keys(root, "node"), _gexf_keys(root, "edge")
    node_defaults, edge_defaults = _defaults(node_keys), _defaults(edge_keys)
    for node in root.iter("node"):
        attributes = {"label": node.get("label")} | node_defaults | _gexf_values(node, node_keys)
        builder.add_node(_required(node, "id", name), attributes)
    for graph in root.iter("graph"):
        for edge in graph.iter("edge"):
            directed = edge.get("type", graph.get("defaultedgetype")) == "directed"
            attributes = {"label": edge.get("label")} | edge_defaults
            if weight := edge.get("weight"):
                attributes["weight"] = number_or_text(weight)
            attributes |= _gexf_values(edge, edge_keys)
            builder.add_edge(*_ends(edge, name), directed, attributes)
    network = builder.build(name)
    if any(graph.get("mode") == "dynamic" for graph in root.iter("graph")):
        network.notes.append(
            f"{name} changes over time: all its nodes and edges were read, each with the last "
            "value of an attribute."
        )
    return network


def _gexf_keys(root: Element, owner: str) -> dict[str, _Key]:
    elements = root.iterfind(f"graph/attributes[@class='{owner}']/attribute")
    return _declared(elements, name_in="title", type_in="type")


def _gexf_values(element: Element, keys: dict[str, _Key]) -> Attributes:
    values = {}
    for item in element.iterfind("attvalues/attvalue"):
        code = item.get("for") or item.get("id", "")  # the second is version 1.0's
        key = _key_of(code, keys)
        values[key.name] = key.value(item.get("value"))
    return values
