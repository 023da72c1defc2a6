"""Opens all that was given for the nodes, edges and labels, of which each may be several files."""

from collections.abc import Callable
from typing import Any, NamedTuple

import scipy.sparse as sp

from nodelabel.errors import InputError
from nodelabel.tables import several
from nodelabel.tables.adjacency import is_array, open_array, with_row_names
from nodelabel.tables.graphs import Sources, open_sources
from nodelabel.tables.ids import ROW_NUMBERS, find_id_column
from nodelabel.tables.label_files import labels_as_nodes, with_first_row
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.python_objects import as_edge_frame, as_label_frame
from nodelabel.tables.samples import Sampler
from nodelabel.tables.sources import open_table
from nodelabel.tables.table import Table
from nodelabel.tables.targets.positive_ids import check_one_list, without_dates
from nodelabel.tables.workspace import Workspace


class EdgeSource(NamedTuple):
    content: Table | sp.coo_array
    directed: bool = True


class Inputs(NamedTuple):
    sources: Sources  # with all the nodes in one table
    edges: list[EdgeSource]
    labels: list[Table]

    @property
    def edge_tables(self) -> list[Table]:
        return [source.content for source in self.edges if isinstance(source.content, Table)]


def open_inputs(
    space: Workspace, nodes: Any, edges: Any, labels: Any, options: ReadOptions
) -> Inputs:
    label_sources = [
        as_label_frame(source, options.label) for source in several.each_source(labels)
    ]
    label_tables = [open_table(space, source, "labels", options) for source in label_sources]
    if not options.header:
        label_tables = [table.without_header() for table in label_tables]
    label_tables = [without_dates(Sampler(space), table, options) for table in label_tables]
    node_parts, edge_parts = _open_graph(space, nodes, edges, labels=label_tables, options=options)
    check_one_list(label_tables, options)
    as_nodes: Callable[..., Table] = with_first_row
    if not node_parts:
        node_parts = [Sources(nodes=table, edges=None) for table in label_tables]
        label_tables = []
        as_nodes = labels_as_nodes
    if not node_parts:
        raise InputError(
            "Give the nodes (--nodes or --graph), or at least their labels (--labels)."
        )

    inputs = Inputs(sources=node_parts[0], edges=edge_parts, labels=label_tables)
    sampler = Sampler(space)
    tables = [
        as_nodes(sampler, part.nodes, options, inputs.edge_tables)
        for part in node_parts
        if part.nodes
    ]
    if len(tables) > 1 and any(part.matrix is not None for part in node_parts):
        raise InputError(
            f"{several.joint_name(tables)} cannot be combined, as features without names cannot "
            "be matched between files. Give the nodes in one file, or as tables."
        )
    table = _one_table(sampler, tables, options, [*inputs.edge_tables, *label_tables])
    return inputs._replace(sources=inputs.sources._replace(nodes=table))


def _open_graph(
    space: Workspace, nodes: Any, edges: Any, labels: list[Table], options: ReadOptions
) -> tuple[list[Sources], list[EdgeSource]]:
    """What holds nodes, and what holds edges. A graph file may hold both."""
    node_files = several.each_source(nodes)
    given = several.each_source(edges)
    edge_files = [with_row_names(as_edge_frame(source)) for source in given if not is_array(source)]
    known = labels[0] if labels else None  # the table whose ids a graph file's nodes are to meet
    first = open_sources(
        space,
        nodes=node_files[0] if node_files else None,
        edges=edge_files[0] if edge_files else None,
        options=options,
        labels=known,
    )
    of_nodes = [first]
    for file in node_files[1:]:
        of_nodes.append(open_sources(space, nodes=file, edges=None, options=options, labels=known))
    if node_files:
        known = first.nodes
    of_edges = [first]
    for file in edge_files[1:]:
        of_edges.append(open_sources(space, nodes=None, edges=file, options=options, labels=known))
    if not node_files:
        of_nodes = of_edges
    if not edge_files:
        of_edges = [] if given else of_nodes
    edge_parts = [EdgeSource(part.edges, part.directed) for part in of_edges if part.edges]
    edge_parts += [EdgeSource(open_array(space, source)) for source in given if is_array(source)]
    return [part for part in of_nodes if part.nodes], edge_parts


def _one_table(
    sampler: Sampler, tables: list[Table], options: ReadOptions, others: list[Table]
) -> Table:
    """Tables with the same columns stack, and others are joined by id."""
    if several.have_same_columns(tables):
        return several.stacked(sampler.space, tables)
    id_columns: list[int] = []
    id_name = options.id
    for table in tables:
        label = None if options.label is None else table.find(options.label)
        # Only the first file need call its ids what --id says.
        name = id_name if not id_columns or table.find(id_name) is not None else None
        if (
            found := find_id_column(sampler, table, name, label_column=label, others=others)
        ) is None:
            break
        id_columns.append(found)
        id_name = tables[0].columns[id_columns[0]]
    else:
        return several.joined(sampler.space, tables, id_columns)
    features = [set(several.column_keys(table)) for table in tables]
    if id_name in (None, "none", ROW_NUMBERS) and set.intersection(*features):
        return several.stacked(sampler.space, tables)  # such as rows with labels, and rows without
    raise several.cannot_be_joined(tables, tables[len(id_columns)])
