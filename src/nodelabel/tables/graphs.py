"""Opens a user's input as a node table and an edge table, also where one thing holds both."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nodelabel.core.column_names import plain
from nodelabel.core.matrices import Matrix
from nodelabel.errors import InputError
from nodelabel.support.tensors import is_geometric
from nodelabel.tables.delimited import read_text
from nodelabel.tables.formats import json_records, linqs, matrix_files, neighbour_lists, node_link
from nodelabel.tables.formats.gml import read_gml
from nodelabel.tables.formats.network import Network, as_ids
from nodelabel.tables.formats.node_ids import Ids, KnownIds, choose_ids
from nodelabel.tables.formats.objects import from_geometric, from_networkx
from nodelabel.tables.formats.pajek import read_pajek
from nodelabel.tables.formats.signatures import File, Format
from nodelabel.tables.formats.spark_vectors import unpack_vectors
from nodelabel.tables.formats.workbook import has_nodes_and_edges, read_sheet
from nodelabel.tables.formats.xml_graphs import read_gexf, read_graphml
from nodelabel.tables.ids import ROW_NUMBERS, find_id_column, id_of_two, starts_with_a_node
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler
from nodelabel.tables.sources import from_frame, is_path, open_file, read_table
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace


class Sources(NamedTuple):
    nodes: Table | None
    edges: Table | None
    matrix: Matrix | None = None  # unnamed feature columns, with a row for each row of `nodes`
    directed: bool = True
    nameless: bool = False  # whether the format gives its label column no name


class _NamedNetwork(NamedTuple):
    network: Network
    name: str


def open_sources(
    space: Workspace, nodes: Any, edges: Any, options: ReadOptions, labels: Table | None = None
) -> Sources:
    """Either of `nodes` and `edges` may be a whole graph.

    A graph's nodes take the ids by which the table of nodes knows them, or else that of `labels`.
    """
    first = None if nodes is None else _open(space, nodes, "nodes", options, alone=edges is None)
    second = None if edges is None else _open(space, edges, "edges", options, alone=False)
    if isinstance(first, _NamedNetwork):
        first = _whole_graph(space, first, options, labels)
    if isinstance(second, _NamedNetwork):
        if first is None:
            return _whole_graph(space, second, options, labels)
        assert first.nodes is not None
        second = _edges_alone(space, second, options, first.nodes)
    if first is None:
        return Sources(nodes=None, edges=None) if second is None else second
    if second is None:
        return first
    return first._replace(edges=second.edges, directed=second.directed)


def _open(
    space: Workspace, source: Any, kind: str, options: ReadOptions, alone: bool
) -> Sources | _NamedNetwork:
    """`alone` says that no other source gives the edges."""
    if is_geometric(source):
        return _NamedNetwork(from_geometric(source, "the Data object"), "the Data object")
    if hasattr(type(source), "is_directed"):
        return _NamedNetwork(from_networkx(source, "the graph"), "the graph")
    if not is_path(source):
        return _one_table(space, from_frame(space, source, f"the {kind} table"), kind, options)

    file = open_file(space, source)
    path, name = file.path, file.name
    if network := _read_network(file, options):
        return _NamedNetwork(network, name)
    if file.format is Format.LINQS:
        return _read_linqs(space, path, name, with_edges=alone or kind == "edges")
    if file.format is Format.JSON:
        document = json_records.load_document(path, name, options.encoding)
        if node_link.is_graph(document):
            return _NamedNetwork(node_link.read_node_link(document, name), name)
        table = json_records.read_json(space, path, name, document, encoding=options.encoding)
        return _one_table(space, table, kind, options)
    found = _one_table(space, read_table(space, file, kind, options), kind, options)
    if alone and file.format is Format.WORKBOOK and has_nodes_and_edges(path, name):
        return found._replace(edges=read_sheet(space, path, name, kind="edges", options=options))
    return found


def _one_table(space: Workspace, table: Table, kind: str, options: ReadOptions) -> Sources:
    if kind == "edges":
        return Sources(nodes=None, edges=table)
    table, matrix = unpack_vectors(space, table, options)
    return Sources(
        nodes=table if options.header else table.without_header(), edges=None, matrix=matrix
    )


def _read_network(file: File, options: ReadOptions) -> Network | None:
    path, name = file.path, file.name
    match file.format:
        case Format.GRAPHML:
            return read_graphml(path, name)
        case Format.GEXF:
            return read_gexf(path, name)
        case Format.GML:
            return read_gml(path, name, options.encoding)
        case Format.PAJEK:
            return read_pajek(path, name, options.encoding)
        case Format.SIF:
            return neighbour_lists.read_sif(path, name, options)
        case Format.ADJACENCY_LIST:
            return neighbour_lists.read_adjacency_list(path, name, options)
        case Format.MATLAB:
            return matrix_files.read_matlab(path, name, options.label)
        case Format.MATRIX_MARKET:
            return matrix_files.read_matrix_market(path, name)
        case Format.NPZ:
            return matrix_files.read_npz(path, name)
    return None


def _read_linqs(space: Workspace, path: Path, name: str, with_edges: bool) -> Sources:
    content = linqs.parse_content(*linqs.member(path, ".content"))
    nodes = from_frame(space, {"id": content.ids, "label": content.labels}, name)
    edges = None
    if with_edges:
        cites, text = linqs.member(path, ".cites")
        copy = space.folder / space.new_name()
        copy.write_text(text, "utf-8")
        edges = read_text(space, copy, cites, ReadOptions()).without_header()
    return Sources(nodes, edges, content.features, nameless=True)


def _whole_graph(
    space: Workspace, graph: _NamedNetwork, options: ReadOptions, labels: Table | None
) -> Sources:
    network, name = graph
    if network.label_fault and labels is None:
        raise InputError(network.label_fault)
    known = None if labels is None else _known_ids(space, labels, options)
    ids = choose_ids(network, name, options.id, known)
    space.notes += network.notes + network.node_notes
    nodes = from_frame(space, _node_frame(network, ids, options), name)
    edges = _edge_table(space, network, name, ids, loops=np.empty(0, int))
    return Sources(
        nodes, edges, matrix=network.features, directed=network.directed, nameless=network.nameless
    )


def _edges_alone(
    space: Workspace, graph: _NamedNetwork, options: ReadOptions, nodes: Table
) -> Sources:
    network, name = graph
    known = _known_ids(space, nodes, options)
    ids = choose_ids(network, name, asked=None, known=known)  # here --id names the table's column
    space.notes += network.notes
    degrees = np.bincount(np.append(network.sources, network.targets), minlength=network.size)
    listed = set(known.ids)
    lone = [row for row in np.flatnonzero(degrees == 0) if str(ids.values[row]) not in listed]
    if lone:
        space.notes.append(
            f"{name}: {len(lone):,} nodes have no edge and no row in {nodes.name}. Each was given "
            "a self-loop, which keeps it in the output."
        )
    edges = _edge_table(space, network, name, ids, loops=np.array(lone, int))
    return Sources(nodes=None, edges=edges, directed=network.directed)


def _known_ids(space: Workspace, table: Table, options: ReadOptions) -> KnownIds:
    sampler = Sampler(space)
    column: int | None
    if starts_with_a_node(sampler, table, options, edges=[]):
        table = table.without_header()
        column = id_of_two(sampler.first_rows(table))
    else:
        # In a table of labels, the ids need not be called what --id calls the graph's.
        asked = options.id
        if asked not in (None, "none", ROW_NUMBERS) and table.find(asked) is None:
            asked = None
        label = table.find(options.label) if options.label else None
        column = find_id_column(sampler, table, asked, label, others=[])
    if column is None:
        return KnownIds(table.name, ROW_NUMBERS, list(map(str, range(sampler.count(table)))))
    cells = table.load(space, f"select {table.text(column)} as id from {table.sql}")
    ids = [node for (node,) in space.rows(f"select id from {cells} where id is not null")]
    return KnownIds(table.name, table.columns[column], list(dict.fromkeys(ids)))


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Lists stay Python objects: pandas would turn whole numbers beside a gap into floats."""
    return pd.DataFrame(
        {
            name: pd.Series(values, dtype=object) if isinstance(values, list) else values
            for name, values in columns.items()
        }
    )


def _node_frame(network: Network, ids: Ids, options: ReadOptions) -> pd.DataFrame:
    """Without the attributes that only repeat an id, such as GEXF's label and Cytoscape's SUID."""
    spellings = [spelling for spelling in (ids.values.tolist(), network.ids) if spelling]
    named = {plain(name) for name in (options.label, *options.ignore, *options.roles) if name}
    columns = {ids.column: ids.values}
    for column, values in network.node_columns.items():
        if isinstance(values, list) and plain(column) not in named and as_ids(values) in spellings:
            continue
        if column != ids.column or column == "id":
            columns["id attribute" if plain(column) == "id" else column] = values
    return _frame(columns)


def _edge_table(
    space: Workspace, network: Network, name: str, ids: Ids, loops: np.ndarray
) -> Table | None:
    """The edges by their ends' ids, and a self-loop for each row in `loops`."""
    if not len(network.sources) + len(loops):
        return None
    columns = {
        "source": ids.values[np.append(network.sources, loops)],
        "target": ids.values[np.append(network.targets, loops)],
    }
    for column, values in network.edge_columns.items():
        if plain(column) not in ("source", "target"):
            filler = [values[0] for _ in loops]  # any value does, as self-loops are left out later
            columns[column] = [*values, *filler] if filler else values
    return replace(from_frame(space, _frame(columns), name), from_graph=True)
