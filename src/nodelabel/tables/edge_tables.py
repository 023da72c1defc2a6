"""Reads --edges: the graph and, for a method that can use them, the edges' own columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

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
from nodelabel.tables.rows import Roles, TableRows, feature_roles, is_nameless, load_rows
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import stacked
from nodelabel.tables.surroundings import Surroundings, ends_and_weights, keyless_rows
from nodelabel.tables.table import Table, shortlist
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
    if options.edge_type and not any(file.columns.table.find(options.edge_type) for file in files):
        files[0].columns.table.require(options.edge_type, "the edges' types")
    relations = _relation_names(files, expected) if with_columns else []
    wanted = [_describing(file.columns, options) if with_columns else [] for file in files]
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


def _describing(columns: EdgeColumns, options: ReadOptions) -> list[int]:
    """The columns that say something of an edge, unlike its number or id."""
    table = columns.table
    asked = {table.find(name) for name in (*options.roles, options.edge_type) if name}
    ignored = {table.find(name) for name in options.ignore}

    def only_names_it(index: int) -> bool:
        name = table.columns[index]
        is_index = index == 0 and names.names_a_counter(name)
        return is_index or is_nameless(table, index) or names.names_an_id(name)

    unused = [index for index in columns.unused if index not in ignored]
    return [index for index in unused if index in asked or not only_names_it(index)]


def _edge_rows(
    space: Workspace,
    files: list[EdgeRows],
    wanted: list[list[int]],
    options: ReadOptions,
    expected: Expected | None,
) -> TableRows:
    references, columns = ends_and_weights(files, _ENDS, NODES)
    count, relation = len(references[0].rows), ""
    needed = expected.other_roles[EDGES] if expected else None
    if any(wanted):
        parts = [rows.file.columns.table.only(own) for rows, own in zip(files, wanted, strict=True)]
        table = parts[0] if len(parts) == 1 else stored(space, stacked(space, parts))
        asked = {name: role for name, role in options.roles.items() if table.find(name) is not None}
        if options.edge_type:
            asked[options.edge_type] = "category"
        roles = feature_roles(space, table, set(), replace(options, ignore=(), roles=asked), needed)
        described, relation = _legible_columns(space, table, roles, options)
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


def _relation_names(files: Sequence[EdgeFile], expected: Expected | None) -> list[str]:
    """For each file, the relation that it belongs to; or none, if they are all parts of one.

    The names of parts differ in their digits alone, as edges_2023.csv and edges_2024.csv do.
    """
    tables = [file.columns.table for file in files]
    found = [re.sub(r"[\W_]*\d+", "", PurePath(table.name).name.split(".")[0]) for table in tables]
    if len({table.name for table in tables}) < len(tables):  # frames, which have no names
        found = [str(number) for number in range(1, len(tables) + 1)]
    if expected is None:
        return found if len(set(found)) > 1 else []
    trained = list(expected.layout.edge_files)
    if not trained or set(found) <= set(trained):
        return found if trained else []
    if len(found) == len(trained) and set(found).isdisjoint(trained):
        return trained
    raise InputError(
        f"The model was trained on the relations {shortlist(dict.fromkeys(trained))}, each from "
        "its own --edges. Give files with those names, or as many in the same order."
    )


def _file_types(
    files: Sequence[EdgeRows], relations: list[str], expected: Expected | None
) -> dict[str, Category]:
    if not relations:
        return {}
    words = sorted(set(expected.layout.edge_files if expected else relations))
    places = np.array([words.index(name) for name in relations], np.int32)
    codes = np.repeat(places, [len(rows.sources) for rows in files])
    return {FILE: Category(words, codes, is_type=True)}
