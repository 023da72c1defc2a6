"""Labels in tables of their own, which are joined to the nodes by id."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.ids import id_of_two, starts_with_a_node, usual_id_column
from nodelabel.tables.linked.reshaping import with_text
from nodelabel.tables.names import ID_NAMES
from nodelabel.tables.nodes import NodeRows, add_unlisted, load_nodes
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.row_counters import label_ids_beside
from nodelabel.tables.samples import Sampler
from nodelabel.tables.several import stacked
from nodelabel.tables.table import EXAMPLES, Table, shortlist
from nodelabel.tables.targets.marked_rows import only_marked_rows
from nodelabel.tables.targets.numbered_columns import further_columns, labels_sql
from nodelabel.tables.targets.positive_ids import (
    is_list_of_ids,
    refuse_guessed_dates,
    with_positive_labels,
)
from nodelabel.tables.targets.repeated_ids import with_one_row_for_each_id
from nodelabel.tables.targets.spellings import LabelColumn
from nodelabel.tables.workspace import Counted, Workspace


def with_first_row(
    sampler: Sampler, table: Table, options: ReadOptions, edges: Sequence[Table] | None = None
) -> Table:
    """A table of ids and labels, without a header if its first row is one of them."""
    if not starts_with_a_node(sampler, table, options, edges):
        return table
    sampler.space.notes.append(f"{table.name} has no header: its first row was read as a label.")
    return table.without_header()


def label_file_columns(
    sampler: Sampler, table: Table, nodes: Table, id_name: str, options: ReadOptions
) -> tuple[Table, int, int]:
    """A table of labels, with a first row that names a node kept as data; its id and label."""
    if is_list_of_ids(table):
        return with_positive_labels(sampler, table, options), 0, 1
    table = with_first_row(sampler, table, replace(options, id=id_name))
    if is_bare_pair(table, options):
        id_column = id_of_two(sampler.first_rows(table))
        refuse_guessed_dates(sampler, table, 1 - id_column, options)
        return table, id_column, 1 - id_column
    told = options.id is not None and table.find(options.id) is not None
    id_name_here = None
    if told:
        id_name_here = options.id
    elif table.find(id_name) is not None:
        id_name_here = id_name
    if options.label is None and len(table.columns) == 2:
        label_column = 1 - usual_id_column(table, id_name_here, label_column=None)
        refuse_guessed_dates(sampler, table, label_column, options)
    else:
        label_column = table.require(options.label or "label", "the labels")
    id_column = usual_id_column(table, id_name_here, label_column)
    if len(table.columns) > 2 and not (told and nodes.find(options.id) is None):
        # Beside the node table's id column, its other columns are no ids here either.
        shared = set(map(plain, nodes.columns)) if id_name_here else set()
        taken = {index for index, name in enumerate(table.columns) if plain(name) in shared}
        id_column = label_ids_beside(
            sampler, table, id_column, label_column, taken=taken, may_ask=not told
        )
    return table, id_column, label_column


def read_label_file(
    space: Workspace, table: Table, nodes: Table, id_name: str, options: ReadOptions
) -> tuple[Table, int, int]:
    """As `label_file_columns`, with all that other columns say of the labels in the label's own."""
    table, ids, labels = label_file_columns(Sampler(space), table, nodes, id_name, options)
    if further := further_columns(space, table, labels, options, taken={ids}):
        table = with_text(table, labels, labels_sql(table, labels, further, options))
    return only_marked_rows(space, table, ids, labels, options)


def labels_as_nodes(
    sampler: Sampler, table: Table, options: ReadOptions, edges: Sequence[Table]
) -> Table:
    """A table of labels that stands for the nodes, with a row for each of them."""
    if is_list_of_ids(table):
        return with_positive_labels(sampler, table, options, edges)
    table = with_first_row(sampler, table, options, edges)
    label_column = None if options.label is None else table.find(options.label)
    id_column = table.find(*(ID_NAMES if options.id is None else [options.id]))
    if len(table.columns) == 2 and options.id is None and id_column is None:
        if is_bare_pair(table, options):
            id_column = id_of_two(sampler.first_rows(table))
        else:
            id_column = usual_id_column(table, None, label_column)
    if len(table.columns) == 2 and label_column is None and id_column is not None:
        label_column = 1 - id_column
    if id_column is None or label_column in (None, id_column) or options.node_type:
        return table
    assert label_column is not None
    marked = only_marked_rows(sampler.space, table, id_column, label_column, options)
    return with_one_row_for_each_id(sampler.space, *marked, options)


def check_index_is_ids(space: Workspace, rows: NodeRows, index: pd.Index) -> None:
    """Refuse an index of labels that may as well be what a filter left of the nodes' rows."""
    if not (index.is_monotonic_increasing and index.isin(range(rows.count)).all()):
        return
    places = space.listed(list(map(str, index)))
    differing = f"from roster join {places} on row = word::int where key <> word order by row"
    if clash := space.one(f"select word, id {differing} limit 1"):
        raise InputError(
            f"The labels table has no id column, and its index could hold ids or row numbers: row "
            f"{clash[0]} of {rows.table.name} has the id {clash[1]!r}. Add a column of ids or, if "
            "the index holds them, name it with rename_axis('id')."
        )


def is_bare_pair(table: Table, options: ReadOptions) -> bool:
    """Whether it has two columns without names, and no option says which is which."""
    told = options.label is not None and table.find(options.label) is not None
    return not table.has_header and len(table.columns) == 2 and not told


def without_saved_id(options: ReadOptions, id_name: str) -> ReadOptions:
    """A saved model remembers the node table's id column, which settles nothing for labels."""
    return replace(options, id=None) if options.id == id_name else options


def load_labels(
    space: Workspace, table: Table, id_column: int, label_column: int, options: ReadOptions
) -> NodeRows:
    gathered = with_one_row_for_each_id(space, table, id_column, label_column, options)
    if gathered is not table:
        table, id_column, label_column = gathered, 0, 1
    label = {"label": table.text(label_column)}
    return load_nodes(space, table, id_column, label, key="node_key(id)")


def own_labels(rows: NodeRows) -> str:
    """A query for the `row`, `key` and `label` of the node table's rows."""
    return f"select row, roster.key, label from {rows.relation} n join roster on row = n.rowid"


def add_labels(space: Workspace, rows: NodeRows, given: NodeRows) -> tuple[str, int]:
    """A query for the labels of both tables, and how many nodes `given` added to the roster."""
    name = given.table.name
    added = add_unlisted(space, f"select id from {given.relation}", name)
    own = f"(select key, label from ({own_labels(rows)}) where label is not null)"
    both = f"{given.relation} a full join {own} b using (key)"
    (replaced,) = space.one(f"""select count(*) from {both}
        where numbered(folded(a.label)) <> numbered(folded(b.label))""")
    if replaced:
        space.notes.append(Counted(f"{name} replaced ", replaced, f" labels of {rows.table.name}."))
    query = (
        f"select row, key, coalesce(a.label, b.label) as label from {both} join roster using (key)"
    )
    return query, added


def join_labels(
    space: Workspace, rows: NodeRows, tables: Sequence[Table], options: ReadOptions
) -> tuple[str, LabelColumn]:
    """A query for the labels of files of their own and of the node table, and their column."""
    id_name = rows.id_name
    found = [read_label_file(space, table, rows.table, id_name, options) for table in tables]
    table, id_column, label_column = found[0]
    if len(found) > 1:
        names = [table.columns[id_column], table.columns[label_column]]
        table = stacked(space, [_id_and_label(*columns, names) for columns in found])
        id_column, label_column = 0, 1
    given = load_labels(space, table, id_column, label_column, options)
    query, added = add_labels(space, rows, given)
    if added == given.count:
        theirs = _some_ids(space, given)
        ours = _some_ids(space, rows)
        raise InputError(
            f"No id of {table.name} ({theirs}) is in the column {id_name!r} of {rows.table.name} "
            f"({ours}). Name the id column with --id."
        )
    return query, LabelColumn(table, label_column)


def _some_ids(space: Workspace, rows: NodeRows) -> str:
    found = space.rows(f"select id from {rows.relation} limit {EXAMPLES}")
    return shortlist(node for (node,) in found)


def _id_and_label(table: Table, id_column: int, label_column: int, names: list[str]) -> Table:
    cells = f"c{id_column} as c0, c{label_column} as c1"
    return replace(
        table,
        columns=names,
        types=[table.types[id_column], table.types[label_column]],
        head=[],
        scan=lambda header: f"(select {cells} from {table.scan(header)})",
    )
