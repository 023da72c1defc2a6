"""PyTorch Geometric's `HeteroData` as several tables."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from nodelabel.errors import InputError
from nodelabel.support.tensors import Edges, edges_between, from_tensor, is_geometric
from nodelabel.tables.formats.frames import from_frame
from nodelabel.tables.formats.objects import geometric_nodes
from nodelabel.tables.linked.schema import Link, LinkedTable, Schema, connected
from nodelabel.tables.linked.sources import find_name
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Workspace

EdgeType = tuple[str, str, str]  # the source's type, the relation and the target's type

_NAME = "the HeteroData object"
_EDGE_ATTRIBUTES = ("edge_attr", "edge_time", "time")  # which must have a row for each edge
# Attributes that are read in another way, or that only number and divide the rows.
_STRUCTURE = re.compile(
    r"edge_index|adj|adj_t|num_nodes|.*_mask|(n|e|node|edge|input)_id|batch|ptr"
)
_TARGETS = re.compile(r"y|(pos_|neg_)?edge_label.*")  # what another task would predict
_REVERSED = "rev_"  # as ToUndirected names the twins that it adds
_MOST_COLUMNS = 16  # of an attribute; a wider one is an embedding, and becomes a column of lists


def is_hetero(source: Any) -> bool:
    return is_geometric(source) and hasattr(source, "edge_types") and hasattr(source, "node_types")


def hetero_schema(
    space: Workspace, data: Any, options: ReadOptions, saved: dict[str, Any] | None
) -> Schema:
    if saved is None:
        saved, left_out = _choose(space, data, options)
    elif "node_types" in saved:
        left_out = []
    else:
        raise InputError("The model was trained on tables, so it cannot take a HeteroData object.")
    edge_types: dict[str, EdgeType] = {
        name: (source, relation, target)
        for name, (source, relation, target) in saved["edge_types"].items()
    }
    missing = [kind for kind in saved["node_types"] if kind not in data.node_types]
    if missing := missing + [kind for kind in edge_types.values() if kind not in data.edge_types]:
        raise InputError(
            f"The model was trained with types that {_NAME} lacks: {shortlist(missing)}."
        )
    labelled = saved["label_table"]
    tables = [_node_table(space, data, kind, kind == labelled) for kind in saved["node_types"]]
    tables += [_edge_table(space, data, name, kind) for name, kind in edge_types.items()]
    tables.sort(key=lambda table: (table.name != labelled, table.name.casefold()))
    return Schema(tables, label=tables[0].table.find("y"), left_out=left_out, state=saved)


def _choose(space: Workspace, data: Any, options: ReadOptions) -> tuple[dict[str, Any], list[str]]:
    """The types to use, and the names of the others."""
    if options.links:
        raise InputError(f"links cannot be given for {_NAME}, whose edge types are its links.")
    labelled = _labelled_type(data, options.label)
    twins = [kind for kind in data.edge_types if _is_twin(data, kind)]
    if twins:
        shown = shortlist(relation for _, relation, _ in twins)
        space.notes.append(f"Left out edge types that only reverse others: {shown}.")
    edge_types = [kind for kind in data.edge_types if kind not in twins]
    uses = Counter([*data.node_types, *(relation for _, relation, _ in edge_types)])
    named = {kind[1] if uses[kind[1]] == 1 else "_".join(kind): kind for kind in edge_types}
    ignored = [name for name in (*data.node_types, *named) if find_name(name, options.ignore)]
    if labelled in ignored:
        raise InputError(f"--ignore leaves out {labelled!r}, which has the labels.")
    used = {name: kind for name, kind in named.items() if {name, *kind[::2]}.isdisjoint(ignored)}
    reached = connected(labelled, [{source, target} for source, _, target in used.values()])
    if apart := [kind for kind in data.node_types if kind not in reached and kind not in ignored]:
        space.notes.append(
            f"Left out {shortlist(apart)}, as no chain of edges joins them to {labelled!r}."
        )
    used = {name: kind for name, kind in used.items() if kind[0] in reached}
    state = {
        "label_table": labelled,
        "node_types": sorted(reached),
        "edge_types": {name: list(kind) for name, kind in used.items()},
    }
    return state, [name for name in (*data.node_types, *named) if name not in (*reached, *used)]


def _labelled_type(data: Any, label: str | None) -> str:
    with_labels = [kind for kind in data.node_types if "y" in data[kind]]
    if label in (None, "y") and len(with_labels) == 1:
        return str(with_labels[0])
    if label and (
        found := find_name(label, with_labels) or find_name(label.removesuffix(".y"), with_labels)
    ):
        return found
    if not with_labels:
        raise InputError(f"No node type of {_NAME} has labels. Set its y.")
    choices = shortlist(f"{kind}.y" for kind in with_labels)
    given = "" if label is None else f", not {label!r}"
    raise InputError(f"For {_NAME}, label must be one of {choices}{given}.")


def _size(data: Any, kind: str) -> int:
    if (size := data[kind].num_nodes if kind in data.node_types else None) is None:
        raise InputError(
            f"{_NAME} does not tell how many {kind!r} nodes it has. Set its num_nodes."
        )
    return int(size)


def _edges(data: Any, kind: EdgeType) -> Edges:
    source, _, target = kind
    shape = _size(data, source), _size(data, target)
    edges = edges_between(data[kind], shape, f"The edge type {kind}")
    return Edges(np.empty(0, int), np.empty(0, int), None) if edges is None else edges


def _is_twin(data: Any, kind: EdgeType) -> bool:
    """Whether an edge type only reverses another, which is kept."""

    def rank(own: EdgeType) -> tuple[bool, int, int]:
        return own[1].startswith(_REVERSED), -len(data[own]), data.edge_types.index(own)

    def pairs(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.sort(starts.astype(np.int64) * _size(data, kind[2]) + ends)

    own = _edges(data, kind)
    for other in data.edge_types:
        if other[::2] == kind[::-2] and rank(other) < rank(kind):
            theirs = _edges(data, other)
            is_named = kind[1] == _REVERSED + other[1]
            if (is_named or len(own.sources)) and np.array_equal(
                pairs(own.sources, own.targets), pairs(theirs.targets, theirs.sources)
            ):
                return True
    return False


def _node_table(space: Workspace, data: Any, kind: str, is_labelled: bool) -> LinkedTable:
    """Only the labelled type's `y` is read, as another's is a target too, and no feature."""
    name = f"the node type {kind!r}"
    network = geometric_nodes(data[kind], _size(data, kind), name)
    columns = {"id": np.arange(network.size)}
    if is_labelled and "y" in data[kind]:
        if network.label_fault:
            raise InputError(f"The y and masks of {name} must each hold one value for each node.")
        columns["y"] = network.node_columns["label"]
        space.notes += network.node_notes
    columns |= _attributes(space, data[kind], network.size, name, read={"x", *columns})
    table = from_frame(space, pd.DataFrame(columns), name)
    return LinkedTable(kind, table, key=0, matrix=network.features)


def _edge_table(space: Workspace, data: Any, name: str, kind: EdgeType) -> LinkedTable:
    edges = _edges(data, kind)
    columns: dict[str, Any] = {"source": edges.sources, "target": edges.targets}
    if edges.weights is not None:
        columns["edge_weight"] = edges.weights
    for attribute in _EDGE_ATTRIBUTES:
        if attribute in data[kind] and len(data[kind][attribute]) != len(edges.sources):
            raise InputError(f"The {attribute} of the edge type {kind} needs a row for each edge.")
    shown = f"the edge type {name!r}"
    columns |= _attributes(space, data[kind], len(edges.sources), shown, read=set(columns))
    links = [Link(0, kind[0], "foreign key"), Link(1, kind[2], "foreign key")]
    return LinkedTable(name, from_frame(space, pd.DataFrame(columns), shown), key=None, links=links)


def _attributes(
    space: Workspace, store: Any, rows: int, name: str, read: Collection[str]
) -> dict[str, Any]:
    """Columns for the attributes that have a row for each node or edge, beside those `read`."""
    columns: dict[str, Any] = {}
    left_out = []
    for attribute in sorted(store.keys()):
        if attribute in read or _STRUCTURE.fullmatch(attribute):
            continue
        values = from_tensor(store[attribute])
        if isinstance(values, list | tuple):
            values = pd.Series(values).to_numpy()
        has_rows = isinstance(values, np.ndarray) and values.shape[:1] == (rows,)
        if not has_rows or _TARGETS.fullmatch(attribute):
            left_out.append(attribute)
            continue
        values = values.reshape(rows, int(np.prod(values.shape[1:])))
        if values.shape[1] == 1:
            columns[attribute] = values[:, 0]
        elif values.shape[1] <= _MOST_COLUMNS:
            columns |= {f"{attribute}_{place}": own for place, own in enumerate(values.T)}
        else:
            columns[attribute] = pd.Series(list(values), dtype=object)
    if left_out:
        space.notes.append(
            f"Left out {shortlist(left_out)} of {name}. Only attributes that have a dense row for "
            "each node or edge, and are no targets, are read."
        )
    return columns
