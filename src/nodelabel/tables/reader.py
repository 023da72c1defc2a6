"""Reads all of a run's input: the ids, known labels, feature columns and graph."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from nodelabel.core.column_names import plain
from nodelabel.core.graph import Graph
from nodelabel.errors import InputError
from nodelabel.tables import adjacency
from nodelabel.tables.columns import Column, read_columns, selections
from nodelabel.tables.dates import check_date_format
from nodelabel.tables.edge_columns import EdgeColumns, find_edge_columns, unread_columns
from nodelabel.tables.edge_list import (
    NO_EDGES,
    EdgeList,
    build_graph,
    check_match,
    check_not_all_pairs,
)
from nodelabel.tables.edges import load_edges
from nodelabel.tables.graphs import Sources
from nodelabel.tables.ids import find_id_column, id_of_two, usual_id_column, with_row_numbers
from nodelabel.tables.inputs import EdgeSource, open_inputs
from nodelabel.tables.label_files import (
    check_index_is_ids,
    is_bare_pair,
    join_labels,
    own_labels,
    without_saved_id,
)
from nodelabel.tables.labels import KnownLabels, check_learnable, read_labels
from nodelabel.tables.matrix_edges import as_edge_table, sparse_as_edge_table
from nodelabel.tables.nodes import NodeRows, load_nodes, roster_arrays, start_roster
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.python_objects import has_ids_in_index
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import each_source, joint_name
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.unknown import Gaps
from nodelabel.tables.workspace import Workspace

MATRIX = "(features)"  # the name of a format's unnamed feature columns
ID_TEXT = "(id)"  # the name of the ids, used as text
ID_COLUMN = Column(ID_TEXT, "text", text="id")


@dataclass(frozen=True)
class Expected:
    """What a saved model needs of its input."""

    roles: Mapping[str, str]  # by column name
    classes: Sequence[str]


@dataclass(frozen=True)
class Input:
    ids: np.ndarray
    id_hashes: np.ndarray
    graph: Graph
    labels: KnownLabels
    columns: list[Column]
    relation: str  # holds the text columns, for the first `listed` nodes
    listed: int
    facts: dict[str, Any]  # what was read, for the summary

    @property
    def size(self) -> int:
        return self.graph.size


def given_sources(nodes: Any, edges: Any, graph: Any, labels: Any) -> list[Any]:
    """The nodes, edges and labels, with `graph` standing for either or both of the first two."""
    if graph is not None and nodes is not None and edges is not None:
        raise InputError("--graph stands for --nodes and --edges, so it cannot come with both.")
    if graph is not None:
        holds_nodes = nodes is None and (edges is not None or not adjacency.is_array(graph))
        if holds_nodes:
            nodes = graph
        else:
            edges = graph
    return [nodes, edges, labels]


def read_input(
    space: Workspace,
    nodes: Any,
    edges: Any,
    labels: Any,
    options: ReadOptions,
    expected: Expected | None = None,
) -> Input:
    """Read for training or, given what a model `expected`, for applying it."""
    if options.date_format:
        check_date_format(space, options.date_format)
    inputs = open_inputs(space, nodes, edges, labels, options)
    sources = inputs.sources
    table = sources.nodes
    assert table is not None

    id_column, label_column = find_node_columns(
        Sampler(space),
        sources,
        edges=inputs.edge_tables,
        labels=inputs.labels,
        options=options,
        expected=expected,
    )
    if id_column is None:
        id_column = len(table.columns)
        table = with_row_numbers(space, table, nodes)
        sources = sources._replace(nodes=table)
    taken = {id_column, label_column}
    roles = feature_roles(space, sources, taken=taken, options=options, expected=expected)
    selected = selections(table, roles, options)
    label_sql = "null::varchar" if label_column is None else table.text(label_column)
    cells_sql = {"label": label_sql, **selected.sql}
    rows = load_nodes(space, table, id_column, columns=cells_sql, matrix=sources.matrix)
    start_roster(space, rows)

    label_name: str | None
    if inputs.labels:
        for frame in each_source(labels):
            if has_ids_in_index(frame, options.label):
                check_index_is_ids(space, rows, frame.index)
        asked = without_saved_id(options, table.columns[id_column]) if expected else options
        query, label_name = join_labels(space, rows, inputs.labels, asked)
    else:
        query = own_labels(rows)
        label_name = None if label_column is None else table.columns[label_column]
    (listed,) = space.one("select count(*) from roster")
    labelled = space.new_name()
    space.db.execute(f"create table {labelled} as from ({query}) where label is not null")

    if inputs.edges:
        edge_list = _read_edges(space, inputs.edges, rows, options)
        (with_labels,) = space.arrays(f"select row from {labelled} order by row")
        to_match = np.arange(rows.count) if expected else with_labels
        check_match(space, edge_list, rows=to_match, nodes=rows, listed=listed)
    else:
        edge_list = EdgeList(
            sources=np.empty(0),
            targets=np.empty(0),
            weights=None,
            size=listed,
            directed=True,
            facts={"name": table.name},
        )
    (cells,) = space.one(f"select count(*) from ({query})") if inputs.labels else (rows.count,)
    (filled,) = space.one(f"select count(*) from {labelled}")
    gaps = Gaps(empty=cells - filled, absent=edge_list.size - cells)
    classes = expected.classes if expected else ()
    known = read_labels(space, f"from {labelled}", gaps=gaps, options=options, classes=classes)
    if not expected:
        label_tables = inputs.labels if inputs.labels else [table]
        where = f"The column {label_name!r} of {joint_name(label_tables)}"
        check_learnable(np.bincount(known.codes), known.names, edge_list.size, where)

    with ThreadPoolExecutor(1) as pool:  # each of these two jobs can use one core only
        building = pool.submit(build_graph, edge_list)
        columns = read_columns(space, rows, roles=roles, selected=selected, options=options)
        ids, hashes = roster_arrays(space)
    graph, notes = building.result()
    space.notes += notes
    if not graph.adjacency.nnz:
        space.notes.append(NO_EDGES)
    if rows.matrix is not None and MATRIX not in options.ignore:
        columns.append(Column(MATRIX, "list", rows.matrix))
    if options.id_as_text:
        columns.append(ID_COLUMN)
    facts = {
        "nodes": {
            "name": table.name,
            "rows": rows.count,
            "id": table.columns[id_column],
            "label": label_name,
        },
        "edges": edge_list.facts if inputs.edges else None,
    }
    return Input(
        ids=ids,
        id_hashes=hashes,
        graph=graph,
        labels=known,
        columns=columns,
        relation=rows.relation,
        listed=rows.count,
        facts=facts,
    )


def _read_edges(
    space: Workspace, given: list[EdgeSource], nodes: NodeRows, options: ReadOptions
) -> EdgeList:
    sampler = Sampler(space)
    id_name = nodes.table.columns[nodes.id_column]
    files: list[tuple[EdgeColumns, bool]] = []
    for content, directed in given:
        if not isinstance(content, Table):
            columns = _of_three(sparse_as_edge_table(space, content, nodes), options)
        elif layout := adjacency.find_layout(sampler, content, options):
            columns = _of_three(as_edge_table(space, layout, content.name, nodes), options)
        else:
            earlier = files[0][0] if files else None
            columns = find_edge_columns(sampler, content, id_name, options, earlier=earlier)
        files.append((columns, directed))
    edges = load_edges(space, files, options)
    check_not_all_pairs(edges, unread_columns([columns for columns, _ in files], options))
    return edges


def _of_three(table: Table, options: ReadOptions) -> EdgeColumns:
    """For a table of source, target and perhaps weight."""
    weighted = "weight" in table.columns and options.weight != "none"
    return EdgeColumns(table, source=0, target=1, weight=2 if weighted else None)


def find_node_columns(
    sampler: Sampler,
    sources: Sources,
    edges: Sequence[Table],
    labels: Sequence[Table],
    options: ReadOptions,
    expected: Expected | None,
) -> tuple[int | None, int | None]:
    """The columns of the ids and of the labels, where the node table has them."""
    table = sources.nodes
    assert table is not None
    required = not (expected or labels)
    if not labels and is_bare_pair(table, options) and options.id not in table.columns:
        id_column = id_of_two(sampler.first_rows(table))
        return id_column, 1 - id_column

    label_column = _find_label_column(table, sources, options, required)
    id_name = options.id
    if id_name is not None and table.find(id_name) is None:
        needed = {table.find(name) for name in expected.roles} if expected else set()
        if expected and needed | {label_column} >= set(range(len(table.columns))):
            return None, label_column  # the table is the model's features and nothing else
        if any(label_table.find(id_name) is not None for label_table in labels):
            id_name = None  # the option is for the table of labels
    found = find_id_column(
        sampler,
        table,
        name=id_name,
        label_column=label_column,
        others=[*edges, *labels],
        features=[*options.roles, *options.ignore],
    )
    return found, label_column


def _find_label_column(
    table: Table, sources: Sources, options: ReadOptions, required: bool
) -> int | None:
    if sources.nameless:
        return 1
    if options.label is not None:
        return table.require(options.label, "the labels") if required else table.find(options.label)
    if not required:
        return None
    if len(table.columns) != 2:
        raise InputError(
            f"Name the label column of {table.name} with --label: {shortlist(table.columns)}."
        )
    id_name = None if options.id == "none" else options.id
    return 1 - usual_id_column(table, id_name, label_column=None)


def feature_roles(
    space: Workspace,
    sources: Sources,
    taken: set[int | None],
    options: ReadOptions,
    expected: Expected | None,
) -> dict[int, str | None]:
    """The feature columns by position, each with its role if that is settled."""
    table = sources.nodes
    assert table is not None
    if expected:
        if MATRIX in expected.roles and sources.matrix is None:
            raise InputError(
                f"The model needs a matrix of unnamed features, which {table.name} lacks."
            )
        named = {
            name: role for name, role in expected.roles.items() if name not in (MATRIX, ID_TEXT)
        }
        return {
            table.require(name, "the model was trained on it"): role for name, role in named.items()
        }
    ignored = {table.require(name, "to ignore") for name in options.ignore if name != MATRIX}
    chosen = {table.require(name, "to give a role"): role for name, role in options.roles.items()}
    free = [index for index in range(len(table.columns)) if index not in taken | ignored]
    nameless = [index for index in free if _is_nameless(table, index)]
    if nameless:
        space.notes.append(f"{table.name}: left out {len(nameless)} columns that have no name.")
    if ignored:
        shown = shortlist(table.columns[index] for index in sorted(ignored))
        space.notes.append(f"Ignored as asked: {shown}.")
    roles = {index: chosen.get(index) for index in free if index not in nameless}
    names = [table.columns[index] for index in roles]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"{table.name} has several columns called {twice!r}. Give each its own name."
        )
    return roles


def _is_nameless(table: Table, index: int) -> bool:
    """Whether a column has no name, or the one that pandas gives such a column."""
    name = table.columns[index]
    return not name or plain(name) == f"unnamed{index}"
