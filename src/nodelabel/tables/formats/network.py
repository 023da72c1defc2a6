"""What the readers of whole graphs give: nodes with attributes, and edges between their rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import Matrix, checked_csr, checked_dense
from nodelabel.errors import InputError
from nodelabel.support import memory
from nodelabel.tables.table import shortlist

Attributes = dict[str, Any]

_NODE_BYTES = 200  # at least, for a node's id and its places in the tables

# How a node is drawn is no feature: its colour was often chosen by its label.
_DRAWING = ("viz", "graphics", "LabelGraphics")
_DRAWING_SETS = (
    {"r", "g", "b", "x", "y", "size"},  # Gephi's GraphML
    {"x", "y", "vx", "vy", "index"},  # d3's simulation
)


@dataclass
class Network:
    """Nodes without `ids` are the rows of a matrix, and `node_ids` numbers them."""

    size: int
    sources: np.ndarray
    targets: np.ndarray
    ids: list[str] | None = None
    node_columns: dict[str, Any] = field(default_factory=dict)
    edge_columns: dict[str, Any] = field(default_factory=dict)
    directed: bool = True
    features: Matrix | None = None  # columns without names
    nameless: bool = False  # whether the first node column is the labels, whatever --label says
    first_number: int | None = None  # of its rows, where the format settles it
    numbers: list[str] | None = None  # in the file, where the ids are its labels
    notes: list[str] = field(default_factory=list)
    node_notes: list[str] = field(default_factory=list)  # which matter if its node columns are used
    label_fault: str | None = None  # why its own labels cannot be used

    @classmethod
    def of_matrix(cls, adjacency: Any, name: str) -> "Network":
        if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1]:
            raise InputError(
                f"{name} holds a matrix of shape {adjacency.shape}, but an adjacency matrix is "
                "square."
            )
        require_room(adjacency.shape[0], name)
        entries = checked_csr(adjacency, name).tocoo()
        entries.eliminate_zeros()
        return cls(
            size=entries.shape[0],
            sources=entries.row,
            targets=entries.col,
            edge_columns={"weight": entries.data},
        )

    def set_features(self, matrix: Any, name: str) -> None:
        if matrix is None:
            return
        check = checked_csr if sp.issparse(matrix) else checked_dense
        self.features = check(matrix, f"{name}: features")
        if (rows := self.features.shape[0]) != self.size:
            raise InputError(f"{name} has {self.size:,} nodes but {rows:,} feature rows.")

    def set_labels(self, labels: Any) -> None:
        self.node_columns = {"label": labels} | self.node_columns
        self.nameless = True

    def set_members(self, members: Any, known: np.ndarray | None = None) -> None:
        """From nodes × classes. Without `known`, the nodes of no class are those not known."""
        members = sp.csr_array(members > 0)
        counts = np.diff(members.indptr)
        known = counts > 0 if known is None else known
        if (counts[known] == 1).all():
            labels = np.full(self.size, np.nan)
            labels[known] = members.indices[members.indptr[:-1][known]]
            self.set_labels(labels)
        else:
            lists = zip(members.tolil().rows, known, strict=True)
            self.set_labels([str(own) if is_known else None for own, is_known in lists])

    def take_labels_as_ids(self) -> bool:
        """Where the format only numbers its nodes. False unless each has a label of its own."""
        labels = as_ids(self.node_columns.get("label", ()))
        if labels:
            self.numbers = self.ids
            self.ids = labels
        return bool(labels)


class NetworkBuilder:
    """Gathers nodes and edges one at a time, as a file lists them."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.nodes: list[Attributes] = []
        self.sources: list[str] = []
        self.targets: list[str] = []
        self.edges: list[Attributes] = []
        self.is_directed: list[bool] = []

    def add_node(self, node: str, attributes: Attributes) -> None:
        self.ids.append(node)
        self.nodes.append(attributes)

    def add_edge(self, source: str, target: str, directed: bool, attributes: Attributes) -> None:
        self.sources.append(source)
        self.targets.append(target)
        self.is_directed.append(directed)
        self.edges.append(attributes)

    def build(self, name: str) -> Network:
        rows = {node: row for row, node in enumerate(self.ids)}
        unlisted = sorted({*self.sources, *self.targets} - rows.keys())
        notes = []
        if unlisted and rows:
            notes.append(f"{name}: added {len(unlisted):,} nodes that only its edges name.")
        rows |= {node: row for row, node in enumerate(unlisted, len(self.ids))}
        ids = self.ids + unlisted
        nodes = self.nodes + [{}] * len(unlisted)
        if not ids:
            raise InputError(f"{name} holds no nodes.")

        sources = np.array([rows[node] for node in self.sources], np.int64)
        targets = np.array([rows[node] for node in self.targets], np.int64)
        edges = self.edges
        directed = any(self.is_directed)
        if directed:  # among directed edges, an undirected one goes both ways
            both = np.flatnonzero(np.logical_not(self.is_directed))
            sources, targets = np.append(sources, targets[both]), np.append(targets, sources[both])
            edges = edges + [edges[edge] for edge in both]
        edge_columns = _columns(edges, left_out=_drawing(edges))
        for column, values in edge_columns.items():
            if plain(column) in ("weight", "weights", "edgeweight"):  # writers leave out a 1
                edge_columns[column] = [1 if value is None else value for value in values]

        drawing = _drawing(nodes)
        network = Network(
            size=len(ids),
            sources=sources,
            targets=targets,
            ids=ids,
            node_columns=_columns(nodes, left_out=drawing),
            edge_columns=edge_columns,
            directed=directed,
            notes=notes,
        )
        if drawing:
            network.node_notes.append(
                f"{name}: left out how the nodes are drawn: {shortlist(sorted(drawing))}."
            )
        return network


def require_room(size: int, name: str) -> None:
    """For a number of nodes that a file only states, however short the file is."""
    memory.require(size * _NODE_BYTES, f"{name}, with {size:,} nodes,", "Check that number")


def _drawing(records: list[Attributes]) -> set[str]:
    keys = {key for record in records for key in record}
    found = keys.intersection(_DRAWING)
    return found.union(*(names for names in _DRAWING_SETS if names <= keys))


def _columns(records: list[Attributes], left_out: set[str]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for row, record in enumerate(records):
        for key, value in _flattened(record, left_out):
            if key not in columns:
                columns[key] = [None] * len(records)
            columns[key][row] = value
    return columns


def _flattened(record: Attributes, left_out: set[str]) -> Iterator[tuple[str, Any]]:
    """The values that are not missing. The keys of nested records are joined with dots."""
    for key, value in record.items():
        if key in left_out:
            continue
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in _flattened(value, set()))
        elif not (pd.api.types.is_scalar(value) and pd.isna(value)):
            yield str(key), value


def id_text(value: Any) -> str:
    """A value as an id. A whole number reads alike as an integer and as a float."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_ids(values: Iterable[Any]) -> list[str] | None:
    """The values of an attribute as ids, or None unless each node has one of its own."""
    ids = ["" if value is None else id_text(value).strip() for value in values]
    return ids if ids and all(ids) and len(set(ids)) == len(ids) else None


def number_or_text(text: str) -> int | float | str:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return text
