"""Reads all of a run's input: the ids, known labels, feature columns and graph."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np

from nodelabel.errors import InputError
from nodelabel.graph import Graph
from nodelabel.tables.columns import Column, read_columns, selections
from nodelabel.tables.edge_list import NO_EDGES, EdgeList, build_graph, check_match
from nodelabel.tables.edges import find_edge_columns, load_edges
from nodelabel.tables.graphs import Sources, open_sources
from nodelabel.tables.labels import KnownLabels, check_learnable, read_labels
from nodelabel.tables.nodes import (
    ADDED,
    NodeRows,
    add_nodes,
    find_id_column,
    load_nodes,
    roster_arrays,
    start_roster,
)
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.sources import open_table
from nodelabel.tables.table import Table, plain, shortlist
from nodelabel.tables.workspace import Counted, Workspace, literal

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


def given_sources(nodes: Any, edges: Any, graph: Any, labels: Any) -> list[Any]:
    """The nodes, edges and labels, with `graph` standing for either or both of the first two."""
    if graph is not None and nodes is not None and edges is not None:
        raise InputError("--graph stands for --nodes and --edges, so it cannot come with both.")
    if graph is not None:
        nodes, edges = (graph, edges) if nodes is None else (nodes, graph)
    return [nodes, edges, labels]


def read_input(
    space: Workspace, nodes: Any, edges: Any, labels: Any, options: ReadOptions,
    expected: Expected | None = None,
) -> Input:  # fmt: skip
    """Read for training or, given what a model `expected`, for applying it."""
    if options.date_format:
        try:
            space.one(f"select try_strptime('', {literal(options.date_format)})")
        except duckdb.Error as error:
            raise InputError(
                f"--date-format {options.date_format!r} is not a format such as %d/%m/%Y."
            ) from error
    sources = open_sources(space, nodes, edges, options)
    label_table = None if labels is None else open_table(space, labels, "labels", options)
    if label_table and not options.header:
        label_table = label_table.without_header()
    if sources.nodes is None:
        if label_table is None:
            raise InputError(
                "Give the nodes (--nodes or --graph), or at least their labels (--labels)."
            )
        sources, label_table = sources._replace(nodes=label_table), None
    table = sources.nodes
    assert table is not None

    label_column = find_label_column(
        table, sources, options, required=not (expected or label_table)
    )
    id_column = find_id_column(table, options.id, label_column)
    roles = feature_roles(space, sources, {id_column, label_column}, options, expected)
    selected = selections(table, roles, options)
    label_sql = "null::varchar" if label_column is None else table.text(label_column)
    rows = load_nodes(space, table, id_column, {"label": label_sql, **selected.sql}, sources.matrix)
    start_roster(space, rows)

    label_name: str | None
    query = f"select rowid as row, key, label from {rows.relation}"
    if label_table:
        query, label_name = _join_labels(space, rows, label_table, options)
    else:
        label_name = None if label_column is None else table.columns[label_column]
    known = read_labels(space, query, options.unknown, expected.classes if expected else ())
    (listed,) = space.one("select count(*) from roster")

    edge_list = EdgeList(np.empty(0), np.empty(0), None, listed, True, {"name": table.name})
    if sources.edges is not None:
        found = find_edge_columns(space, sources.edges, table.columns[id_column], options)
        edge_list = load_edges(space, found, sources.directed, options)
        check_match(
            space, edge_list, np.arange(rows.count) if expected else known.rows, rows, listed
        )
    if not expected:
        where = f"The column {label_name!r} of {(label_table or table).name}"
        check_learnable(np.bincount(known.codes), known.names, edge_list.size, where)

    with ThreadPoolExecutor(1) as pool:  # each of these two jobs can use one core only
        building = pool.submit(build_graph, edge_list)
        columns = read_columns(space, rows, roles, selected, options)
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
        "edges": sources.edges and edge_list.facts,
    }
    return Input(ids, hashes, graph, known, columns, rows.relation, rows.count, facts)


def find_label_column(
    table: Table, sources: Sources, options: ReadOptions, required: bool
) -> int | None:
    if sources.nameless:
        return 1
    if options.label is not None:
        return table.require(options.label, "the labels") if required else table.find(options.label)
    if required and len(table.columns) != 2:
        raise InputError(
            f"Name the label column of {table.name} with --label: {shortlist(table.columns)}."
        )
    return 1 - find_id_column(table, options.id, None) if required else None


def feature_roles(
    space: Workspace, sources: Sources, taken: set[int | None], options: ReadOptions,
    expected: Expected | None,
) -> dict[int, str | None]:  # fmt: skip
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
    nameless = [i for i in free if not table.columns[i] or plain(table.columns[i]) == f"unnamed{i}"]
    if nameless:
        space.notes.append(f"{table.name}: left out {len(nameless)} columns that have no name.")
    if ignored:
        space.notes.append(
            f"Ignored as asked: {shortlist(table.columns[i] for i in sorted(ignored))}."
        )
    roles = {index: chosen.get(index) for index in free if index not in nameless}
    names = [table.columns[index] for index in roles]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"{table.name} has several columns called {twice!r}. Give each its own name."
        )
    return roles


def label_file_columns(
    space: Workspace, table: Table, id_name: str, options: ReadOptions
) -> tuple[Table, int, int]:
    """A table of labels, with a first row that names a node kept as data; its id and label."""
    id_name_here = id_name if table.find(id_name) is not None else None
    if options.label is None and len(table.columns) == 2:
        label_column = 1 - find_id_column(table, id_name_here, None)
    else:
        label_column = table.require(options.label or "label", "the labels")
    id_column = find_id_column(table, id_name_here, label_column)
    if (
        table.head
        and table.has_header
        and space.one("from roster where key = ?", table.columns[id_column])
    ):
        table = table.without_header()
        space.notes.append(f"{table.name} has no header: its first row was read as a label.")
    return table, id_column, label_column


def add_labels(space: Workspace, rows: NodeRows, given: NodeRows) -> tuple[str, int]:
    """A query for the labels of both tables, and how many nodes `given` added to the roster."""
    name, added = given.table.name, add_nodes(space, f"select id from {given.relation}")
    if added:
        before, after = ADDED.split("{:,}")
        space.notes.append(Counted(f"{name}: {before}", added, f"{after}."))
    both = (
        f"{given.relation} a full join (from {rows.relation} where label is not null) b using (key)"
    )
    (replaced,) = space.one(f"select count(*) from {both} where folded(a.label) <> folded(b.label)")
    if replaced:
        space.notes.append(Counted(f"{name} replaced ", replaced, f" labels of {rows.table.name}."))
    query = (
        f"select row, key, coalesce(a.label, b.label) as label from {both} join roster using (key)"
    )
    return query, added


def _join_labels(
    space: Workspace, rows: NodeRows, table: Table, options: ReadOptions
) -> tuple[str, str]:
    """A query for the labels of a file of their own and of the node table, and their column."""
    id_name = rows.table.columns[rows.id_column]
    table, id_column, label_column = label_file_columns(space, table, id_name, options)
    given = load_nodes(space, table, id_column, {"label": table.text(label_column)})
    query, added = add_labels(space, rows, given)
    if added == given.count:
        theirs, ours = (
            shortlist(row[0] for row in space.rows(f"select id from {it.relation} limit 3"))
            for it in (given, rows)
        )
        raise InputError(
            f"No id of {table.name} ({theirs}) is in the column {id_name!r} of {rows.table.name} "
            f"({ours}). Name the id column with --id."
        )
    return query, table.columns[label_column]
