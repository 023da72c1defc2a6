"""Reads --edges: the graph and, for a method that can use them, the edges' own columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodelabel.core.column_names import plain
from nodelabel.core.hetero.records import Category
from nodelabel.errors import InputError
from nodelabel.tables import adjacency, names
from nodelabel.tables.columns import Column
from nodelabel.tables.edge_columns import (
    EdgeColumns,
    find_edge_columns,
    unread_columns,
    unused_note,
)
from nodelabel.tables.edge_list import check_not_all_pairs
from nodelabel.tables.edges import EdgeFile, EdgeRows, edge_list_of, load_edges
from nodelabel.tables.expected import Expected, Layout
from nodelabel.tables.inputs import EdgeSource
from nodelabel.tables.matching import stored
from nodelabel.tables.matrix_edges import as_edge_table, sparse_as_edge_table
from nodelabel.tables.nodes import NodeRows, roster_size
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.relations import relation_names
from nodelabel.tables.rows import (
    Roles,
    TableRows,
    feature_roles,
    is_nameless,
    load_rows,
    with_codes,
)
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import stacked
from nodelabel.tables.surroundings import Surroundings, ends_and_weights, keyless_rows
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

NODES, EDGES = "nodes", "edges"  # the names of the two tables
FILE = "(file)"  # the name of the edges' type, where each file is one
_ENDS = ("source", "target")


def read_edge_tables(
    space: Workspace,
    given: Sequence[EdgeSource],
    nodes: NodeRows,
    options: ReadOptions,
    expected: Expected | None,
    with_columns: bool,
) -> Surroundings:
    """The files make one table of edges, whose columns are matched by name."""
    files = _find_ends(space, given, nodes, options)
    edge_type = options.edge_type
    if edge_type and all(file.columns.table.find(edge_type) is None for file in files):
        files[0].columns.table.require(options.edge_type, "the edges' types")
    relations = (
        relation_names(space, [file.columns.table.name for file in files], expected)
        if with_columns
        else []
    )
    wanted = [
        _describing(Sampler(space), file.columns, options) if with_columns else [] for file in files
    ]
    for file, indices in zip(files, wanted, strict=True):
        space.notes += unused_note(file.columns, used=indices)
    read = load_edges(space, files, options, ordered=any(wanted))
    edges = edge_list_of(read, roster_size(space))
    check_not_all_pairs(edges, unread_columns([file.columns for file in files], options))
    others = []
    if with_columns:
        rows = _edge_rows(space, read, wanted, options, expected)
        types = _file_types(read, relations, expected)
        others.append(replace(rows, types=types, directed=edges.directed))
    return Surroundings(edges, [], others, {"edges": edges.facts}, Layout(edge_files=relations))


def _find_ends(
    space: Workspace, given: Sequence[EdgeSource], nodes: NodeRows, options: ReadOptions
) -> list[EdgeFile]:
    sampler = Sampler(space)
    files: list[EdgeFile] = []
    for content, directed in given:
        if not isinstance(content, Table):
            columns = _of_three(sparse_as_edge_table(space, content, nodes), options)
        elif layout := adjacency.find_layout(sampler, content, options):
            columns = _of_three(as_edge_table(space, layout, content.name, nodes), options)
        else:
            earlier = files[0].columns if files else None
            columns = find_edge_columns(sampler, content, nodes.id_name, options, earlier=earlier)
        files.append(EdgeFile(columns, directed))
    return files


def _of_three(table: Table, options: ReadOptions) -> EdgeColumns:
    """For a table of source, target and perhaps weight."""
    if "weight" in table.columns and options.weight == "none":
        table = table.only([0, 1])
    return EdgeColumns(table, source=0, target=1, weight=2 if "weight" in table.columns else None)


def _describing(sampler: Sampler, columns: EdgeColumns, options: ReadOptions) -> list[int]:
    """The columns that say something of an edge, unlike its own number or id."""
    table = columns.table
    asked = {table.find(name) for name in (*options.roles, options.edge_type) if name}
    ignored = {table.find(name) for name in options.ignore}
    keys = list(map(plain, table.columns))

    def describes(index: int) -> bool:
        name = table.columns[index]
        if is_nameless(table, index) or keys.count(keys[index]) > 1:
            return False
        if names.names_an_id(name) or (index == 0 and names.names_a_counter(name)):
            cells = sampler.first_rows(table, [index]).filled(index)
            return len(set(cells)) <= len(cells) / 2
        return True

    unused = [index for index in columns.unused if index not in ignored]
    return [index for index in unused if index in asked or describes(index)]


def _edge_rows(
    space: Workspace,
    files: list[EdgeRows],
    wanted: list[list[int]],
    options: ReadOptions,
    expected: Expected | None,
) -> TableRows:
    needed = expected.other_roles[EDGES] if expected else None
    references, columns = ends_and_weights(files, _ENDS, NODES, needed)
    count, relation = len(references[0].rows), ""
    if any(wanted):
        parts = [rows.file.columns.table.only(own) for rows, own in zip(files, wanted, strict=True)]
        table = parts[0] if len(parts) == 1 else stored(space, stacked(space, parts))
        asked = {name: role for name, role in options.roles.items() if table.find(name) is not None}
        if options.edge_type:
            asked[options.edge_type] = "category"
        roles = feature_roles(space, table, set(), replace(options, ignore=(), roles=asked), needed)
        described, relation = _legible_columns(
            space, table, with_codes(Sampler(space), table, roles), options
        )
        columns += described
    elif needed:
        feature_roles(space, files[0].file.columns.table, set(), options, needed)  # which reports
    rows = keyless_rows(EDGES, count, references, columns, relation)
    return replace(rows, type_column=options.edge_type)


def _legible_columns(
    space: Workspace, table: Table, roles: Roles, options: ReadOptions
) -> tuple[list[Column], str]:
    """The columns and their relation. Nobody asked for one without a role, so it may be a mess."""

    def read(chosen: Roles) -> tuple[list[Column], str]:
        loaded = load_rows(space, table, None, chosen, options, cells={})
        return loaded.columns(space, options), loaded.rows.relation

    try:
        return read(roles)
    except InputError:
        legible = dict(roles)
    for index in [index for index, role in roles.items() if role is None]:
        try:
            read({index: None})
        except InputError as error:
            del legible[index]
            space.notes.append(f"The edges' column {table.columns[index]!r} was left out. {error}")
    return read(legible)


def _file_types(
    files: Sequence[EdgeRows], relations: list[str], expected: Expected | None
) -> dict[str, Category]:
    if not relations:
        return {}
    words = sorted(set(expected.layout.edge_files if expected else relations))
    places = np.array([words.index(name) for name in relations], np.int32)
    codes = np.repeat(places, [len(rows.sources) for rows in files])
    return {FILE: Category(words, codes, is_type=True)}
