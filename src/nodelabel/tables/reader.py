"""Reads all of a run's input: the ids, known labels, feature columns and graph."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nodelabel.core.graph import Graph
from nodelabel.core.hetero.records import Reference
from nodelabel.errors import InputError
from nodelabel.tables import adjacency
from nodelabel.tables.columns import Column
from nodelabel.tables.dates import check_date_format
from nodelabel.tables.edge_list import NO_EDGES, EdgeList, build_graph, check_match
from nodelabel.tables.edge_tables import EDGES, NODES, read_edge_tables
from nodelabel.tables.expected import Expected, Layout
from nodelabel.tables.ids import with_row_numbers
from nodelabel.tables.inputs import Inputs, open_inputs
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.label_files import (
    check_index_is_ids,
    join_labels,
    own_labels,
    without_saved_id,
)
from nodelabel.tables.linked.discovery import find_schema, is_hetero, split_by_type
from nodelabel.tables.linked.reader import link_cells, read_linked
from nodelabel.tables.linked.schema import LinkedTable, Schema
from nodelabel.tables.node_columns import find_node_columns
from nodelabel.tables.nodes import LABELLED_KIND, NodeRows, roster_arrays, roster_size, start_roster
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.python_objects import has_ids_in_index
from nodelabel.tables.rows import (
    ID_TEXT,
    Loaded,
    TableRows,
    feature_roles,
    load_rows,
    options_by_table,
)
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import each_source
from nodelabel.tables.surroundings import Surroundings
from nodelabel.tables.targets.numbered_columns import further_columns, labels_sql
from nodelabel.tables.targets.reader import read_target
from nodelabel.tables.targets.spellings import LabelColumn, Spellings
from nodelabel.tables.unknown import Gaps
from nodelabel.tables.workspace import Workspace

ID_COLUMN = Column(ID_TEXT, "text", text="id")


class Given(NamedTuple):
    """What a user gave: paths, frames or graphs, or lists of them."""

    nodes: Any = None
    edges: Any = None
    labels: Any = None
    tables: Any = None


@dataclass(frozen=True)
class Input:
    """The table of the nodes that are to be labelled, and what surrounds it."""

    ids: np.ndarray
    id_hashes: np.ndarray
    graph: Graph  # the edges among these nodes
    labels: KnownLabels
    columns: list[Column]
    relation: str  # holds the text columns, for the first `listed` nodes
    listed: int
    facts: dict[str, Any]  # what was read, for the summary
    name: str = NODES
    references: list[Reference] = field(default_factory=list)  # its own links
    others: list[TableRows] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    other_edges: int = 0  # that lead to or from another kind of node

    @property
    def size(self) -> int:
        return self.graph.size

    @property
    def edges(self) -> int:
        return int(self.graph.adjacency.nnz) + self.other_edges

    @property
    def tables(self) -> list[TableRows]:
        """Its own, and then the others."""
        own = TableRows(
            name=self.name,
            kind=LABELLED_KIND,
            ids=self.ids,
            id_hashes=self.id_hashes,
            columns=self.columns,
            relation=self.relation,
            listed=self.listed,
            references=self.references,
        )
        return [own, *self.others]

    def without_columns(self) -> "Input":
        """Once they are encoded, they need not be held through a fit."""
        return replace(self, columns=[], references=[], others=[])


class _LabelCells(NamedTuple):
    query: str  # for the `row`, `key` and `label` of nodes, where that may be empty
    column: LabelColumn


def given_sources(nodes: Any, edges: Any, graph: Any, labels: Any, tables: Any = None) -> Given:
    """With `graph` standing for the nodes, the edges or both."""
    sources = {"nodes": nodes, "edges": edges, "graph": graph, "labels": labels, "tables": tables}
    given = [name for name, source in sources.items() if source is not None]
    if whole := [name for name in given if name == "tables" or is_hetero(sources[name])]:
        if len(given) > 1:
            other = next(name for name in given if name != whole[-1])
            raise InputError(
                f"--{whole[-1]} holds all the tables, so it cannot come with --{other}. Put that "
                "table among the others."
            )
        return Given(tables=sources[whole[0]])
    if graph is not None and nodes is not None and edges is not None:
        raise InputError("--graph stands for --nodes and --edges, so it cannot come with both.")
    if graph is not None:
        holds_nodes = nodes is None and (edges is not None or not adjacency.is_array(graph))
        if holds_nodes:
            nodes = graph
        else:
            edges = graph
    return Given(nodes, edges, labels)


def read_input(
    space: Workspace,
    given: Given,
    options: ReadOptions,
    expected: Expected | None = None,
    edge_columns: bool = False,
) -> Input:
    """Read for training or, given what a model `expected`, for applying it.

    The columns and repeats of --edges are kept only if `edge_columns` are asked for.
    """
    if options.date_format:
        check_date_format(space, options.date_format)
    _check_form(given, options, expected)
    saved = expected.layout.schema if expected else None
    if given.tables is not None:
        return _read_schema(
            space, find_schema(space, given.tables, options, saved), options, expected
        )
    inputs = open_inputs(space, given.nodes, given.edges, given.labels, options)
    if options.node_type:
        schema = split_by_type(space, inputs, options, saved)
        directed = any(source.directed for source in inputs.edges)
        return _read_schema(space, replace(schema, directed=directed), options, expected)
    return _read_pair(space, inputs, given, options, expected, edge_columns)


def _check_form(given: Given, options: ReadOptions, expected: Expected | None) -> None:
    """Refuse options that would go unheeded, and input of another form than a model's."""
    several = given.tables is not None
    if options.links and not several:
        raise InputError(
            "--link needs --tables. For --edges, name the ends with --source and --target."
        )
    if several and (options.node_type or options.source or options.target):
        raise InputError(
            "--node-type, --source and --target are for --nodes and --edges. With --tables, each "
            "kind of node has its own table, and --link says what a column refers to."
        )
    if expected and several != bool(expected.layout.schema and not options.node_type):
        form = "--nodes and --edges" if several else "--tables"
        raise InputError(f"The model was trained on {form}, so give it its input in that form.")


def _read_schema(
    space: Workspace, schema: Schema, options: ReadOptions, expected: Expected | None
) -> Input:
    tables = [(linked.name, linked.table) for linked in schema.tables]
    moved = {
        f"{side}.{old}": f"{linked.name}.{new}"
        for linked in schema.tables
        for side, columns in linked.joined.items()
        for old, new in columns.items()
    }
    hidden = [*schema.left_out, *(name.rpartition(".")[2] for name in schema.left_out)]
    each = options_by_table(options, tables, passed_over=hidden, moved=moved)
    first = schema.tables[0]
    loaded = _load_labelled(space, first, schema.label, each[0], expected)

    def surroundings() -> Surroundings:
        return read_linked(space, schema, loaded.rows, each, expected)

    cells = _LabelCells(own_labels(loaded.rows), LabelColumn(first.table, schema.label))
    return _read_rest(space, first.name, loaded, cells, surroundings, each[0], expected)


def _read_pair(
    space: Workspace,
    inputs: Inputs,
    given: Given,
    options: ReadOptions,
    expected: Expected | None,
    edge_columns: bool,
) -> Input:
    """A table of nodes and one of edges."""
    table = inputs.sources.nodes
    assert table is not None
    named = [(NODES, table), *((EDGES, edges) for edges in inputs.edge_tables)]
    options, *of_files = options_by_table(options, named)
    id_column, label_column = find_node_columns(
        Sampler(space),
        inputs.sources,
        edges=inputs.edge_tables,
        labels=inputs.labels,
        options=options,
        expected=expected,
    )
    if id_column is None:
        id_column = len(table.columns)
        table = with_row_numbers(space, table, given.nodes)
    linked = LinkedTable(NODES, table, key=id_column, matrix=inputs.sources.matrix)
    loaded = _load_labelled(space, linked, label_column, options, expected)
    rows = loaded.rows

    cells = _LabelCells(own_labels(rows), LabelColumn(table, label_column))
    if inputs.labels:
        for frame in each_source(given.labels):
            if has_ids_in_index(frame, options.label):
                check_index_is_ids(space, rows, frame.index)
        asked = without_saved_id(options, rows.id_name) if expected else options
        cells = _LabelCells(*join_labels(space, rows, inputs.labels, asked))

    def surroundings() -> Surroundings:
        if not inputs.edges:
            if options.edge_type and not expected:
                raise InputError("--edge-type names a column of the edges, but there are none.")
            return Surroundings(None, [], [], {"edges": None}, Layout())
        of_edges = replace(
            options,
            ignore=[name for own in of_files for name in own.ignore],
            roles={name: role for own in of_files for name, role in own.roles.items()},
        )
        return read_edge_tables(space, inputs.edges, rows, of_edges, expected, edge_columns)

    return _read_rest(space, NODES, loaded, cells, surroundings, options, expected)


def _load_labelled(
    space: Workspace,
    linked: LinkedTable,
    label_column: int | None,
    options: ReadOptions,
    expected: Expected | None,
) -> Loaded:
    table, needed = linked.table, expected.roles if expected else None
    taken = {linked.key, label_column, *(link.column for link in linked.links)}
    cells = link_cells(linked)
    if label_column is not None:
        named = {table.find(name) for name in (*options.ignore, *options.roles, *(needed or ()))}
        further = further_columns(space, table, label_column, options, taken | named)
        cells["label"] = labels_sql(table, label_column, further, options)
        taken.update(further)
    roles = feature_roles(space, table, taken, options, needed, linked.matrix)
    loaded = load_rows(space, table, linked.key, roles, options, cells, linked.matrix)
    start_roster(space, loaded.rows)
    return loaded


def _read_rest(
    space: Workspace,
    name: str,
    loaded: Loaded,
    cells: _LabelCells,
    surroundings: Callable[[], Surroundings],
    options: ReadOptions,
    expected: Expected | None,
) -> Input:
    """Once the label's table is loaded: what surrounds it, its labels and its columns."""
    rows, listed = loaded.rows, roster_size(space)
    labelled = space.new_name()
    space.db.execute(f"create table {labelled} as from ({cells.query}) where label is not null")
    around = surroundings()
    size = roster_size(space)
    (with_labels,) = space.arrays(f"select row from {labelled} order by row")
    _check_match(
        space, around, name, np.arange(rows.count) if expected else with_labels, rows, listed
    )

    (count,) = space.one(f"select count(*) from ({cells.query})")
    gaps = Gaps(empty=count - len(with_labels), absent=size - count)
    spellings = Spellings.of(space, f"from {labelled}", cells.column, gaps, options)
    known = read_target(spellings, f"from {labelled}", size, expected.classes if expected else None)

    nothing = np.empty(0)
    edges = around.edges or EdgeList(nothing, nothing, None, size, True, {"name": rows.table.name})
    with ThreadPoolExecutor(1) as pool:  # each of these two jobs can use one core only
        building = pool.submit(build_graph, edges)
        columns = loaded.columns(space, options)
        ids, hashes = roster_arrays(space)
    graph, notes = building.result()
    space.notes += notes
    if not graph.adjacency.nnz and not around.facts.get("links"):
        space.notes.append(NO_EDGES)
    if options.id_as_text:
        columns.append(ID_COLUMN)
    label = cells.column.name
    own = {"name": rows.table.name, "rows": rows.count, "id": rows.id_name, "label": label}
    return Input(
        ids=ids,
        id_hashes=hashes,
        graph=graph,
        labels=known,
        columns=columns,
        relation=rows.relation,
        listed=rows.count,
        facts={"nodes": own, **around.facts},
        name=name,
        references=around.references,
        others=around.others,
        layout=around.layout,
        other_edges=around.other_edges,
    )


def _check_match(
    space: Workspace,
    around: Surroundings,
    kind: str,
    rows: np.ndarray,
    nodes: NodeRows,
    listed: int,
) -> None:
    """Refuse edges and links that name almost none of these `rows` of the label's table."""
    if around.facts["edges"] and around.edges:
        name, ends = around.edges.facts["name"], [around.edges.sources, around.edges.targets]
    else:
        links = [
            (table.name, link.rows[link.rows >= 0])
            for table in around.others
            for link in table.references
            if link.kind == kind
        ]
        name = " + ".join(dict.fromkeys(table for table, _ in links))
        ends = [rows for _, rows in links]
    if ends:
        check_match(space, name, ends, rows=rows, nodes=nodes, listed=listed)
