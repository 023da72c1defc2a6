"""Splits one table of nodes, and its tables of edges, into kinds by --node-type."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from nodelabel.core.column_names import usual_ends
from nodelabel.errors import InputError
from nodelabel.tables import names
from nodelabel.tables.edge_columns import EdgeColumns, find_edge_columns
from nodelabel.tables.ids import ROW_NUMBERS, with_row_numbers
from nodelabel.tables.inputs import Inputs
from nodelabel.tables.label_files import read_label_file
from nodelabel.tables.linked.naming import ColumnName, Match, table_words
from nodelabel.tables.linked.reshaping import key_sql, with_columns, with_items
from nodelabel.tables.linked.schema import LinkedTable, Schema
from nodelabel.tables.linked.typed_ends import Kinds, typed_edges
from nodelabel.tables.node_columns import find_node_columns
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler
from nodelabel.tables.table import EXAMPLES, Table, shortlist
from nodelabel.tables.targets.repeated_ids import GATHERED, has_rows_of_labels
from nodelabel.tables.unknown import USUAL_MARKS
from nodelabel.tables.workspace import Workspace, literal

MOST_TYPES = 64  # each has its own encoder, and each pair its own relation
_SAVED_OPTIONS = ("id", "label", "node_type", "edge_type")


def split_by_type(
    space: Workspace, inputs: Inputs, options: ReadOptions, saved: dict[str, Any] | None = None
) -> Schema:
    """With the `schema_state` of an earlier run as `saved`, the same tables are made again."""
    if len(inputs.edge_tables) < len(inputs.edges):
        raise InputError("--node-type needs the edges as a table, and not as a matrix.")
    if saved:
        options = replace(options, **{name: saved[name] for name in _SAVED_OPTIONS})
    nodes, id_column, label_column, type_column = _node_columns(space, inputs, options, saved)
    rows = _load_rows(space, nodes, id_column, type_column)
    label = None if label_column is None else nodes.text(label_column)
    if inputs.labels:
        nodes, label_column = _join_labels(
            space, nodes, rows, inputs.labels, id_column, label_column, options
        )
        label = nodes.text(label_column)
    kinds = saved["kinds"] if saved else _kinds(space, nodes, rows, label, options)
    known = _known_ids(space, nodes, rows, kinds)

    columns = saved["columns"] if saved else _filled_columns(space, nodes, rows, kinds)
    first = saved["label_table"] if saved else next(iter(kinds.values()))
    if not saved:
        taken = {id_column, label_column, type_column}
        shared = [nodes.columns[type_column]] if list(kinds.values()).count(first) > 1 else []
        own = {nodes.columns[index] for index in taken if index is not None}
        columns = {
            kind: [name for name in filled if name not in own] for kind, filled in columns.items()
        }
        columns[first] += shared
    tables = []
    for kind, kept in columns.items():
        places = [id_column, *(index for name in kept if (index := nodes.find(name)) is not None)]
        if kind == first and label_column is not None:
            places.append(label_column)
        tables.append(_node_table(space, inputs, nodes, rows, kind, places))

    ends = _edge_columns(space, inputs, nodes.columns[id_column], rows, options, saved)
    edges, relations = typed_edges(
        space, ends, Kinds(kinds, known), options, saved["relations"] if saved else None
    )
    tables = sorted([*tables, *edges], key=lambda own: (own.name != first, own.name.casefold()))
    state = saved or {
        "label_table": first,
        "id": nodes.columns[id_column],
        "label": None if label_column is None else nodes.columns[label_column],
        "node_type": nodes.columns[type_column],
        "edge_type": options.edge_type,
        "kinds": kinds,
        "columns": columns,
        "ends": [[own.table.columns[own.source], own.table.columns[own.target]] for own in ends],
        "relations": relations,
    }
    last = len(tables[0].table.columns) - 1
    return Schema(tables, label=None if label_column is None else last, state=state)


def _node_columns(
    space: Workspace, inputs: Inputs, options: ReadOptions, saved: dict[str, Any] | None
) -> tuple[Table, int, int | None, int]:
    """The node table, and its columns of ids, labels and types."""
    table = inputs.sources.nodes
    assert table is not None
    type_column = table.require(options.node_type, "the types of the nodes")
    if options.id is None and table.find(*names.ID_NAMES) is None:
        # Ids that repeat across types would not pass for ids.
        called = (name for name in table.columns if names.names_an_id(name))
        options = replace(
            options, id=next((name for name in called if table.find(name) != type_column), None)
        )
    if saved:
        id_column = None if options.id == ROW_NUMBERS else table.require(options.id, "the ids")
        label_column = table.find(options.label)
    else:
        id_column, label_column = find_node_columns(
            Sampler(space),
            inputs.sources,
            inputs.edge_tables,
            inputs.labels,
            options,
            expected=None,
        )
    if type_column in (id_column, label_column):
        raise InputError(
            f"{table.name}: {table.columns[type_column]!r} cannot hold the types of the nodes and "
            "also their ids or labels. Name the three columns with --node-type, --id and --label."
        )
    if id_column is None:
        return with_row_numbers(space, table, None), len(table.columns), label_column, type_column
    return table, id_column, label_column, type_column


def _load_rows(space: Workspace, nodes: Table, id_column: int, type_column: int) -> str:
    """A relation of the table's cells, with each row's `key` and `type`."""
    kind = nodes.text(type_column)
    rows = nodes.load(
        space, f"select *, {key_sql(nodes, id_column)} as key, {kind} as type from {nodes.sql}"
    )
    if space.one(f"from {rows} where type is null limit 1"):
        raise InputError(
            f"{nodes.row_where(space, f'{kind} is null')} has no type in the column "
            f"{nodes.columns[type_column]!r}."
        )
    # User and user are one type, in its commonest spelling.
    space.db.execute(f"""update {rows} set type = usual from (select type as given,
        first(type) over (partition by folded(type) order by count(*) desc, type) as usual
        from {rows} group by type) where type = given and given <> usual""")
    return rows


def _join_labels(
    space: Workspace,
    nodes: Table,
    rows: str,
    tables: list[Table],
    id_column: int,
    label_column: int | None,
    options: ReadOptions,
) -> tuple[Table, int]:
    """Add a column to `rows` for the labels of files of their own, which replace the table's."""
    parts = []
    with _roster(space, rows):
        for given in tables:
            table, ids, labels = read_label_file(
                space, given, nodes, nodes.columns[id_column], options
            )
            kind = table.find(options.node_type)
            cells = f"{key_sql(table, ids)} as key, {table.text(labels)} as label"
            cells += f", {'null::varchar' if kind is None else table.text(kind)} as type"
            parts.append(table.load(space, f"select {cells} from {table.sql}"))
    given_rows = (
        f"(from ({' union '.join(f'from {part}' for part in parts)}) where label is not null)"
    )
    typed = f"(select concat_ws(' ', type, key) as key, label from {given_rows})"
    if has_rows_of_labels(space, typed, table.name, options):
        given_rows = f"(select key, {GATHERED} as label, type from {given_rows} group by key, type)"
    meet = "a.key = b.key and coalesce(folded(a.type) = folded(b.type), true)"
    if bad := space.one(f"""select a.key, count(distinct b.type), count(distinct label)
        from {given_rows} a left join {rows} b on {meet} group by a.key, a.type
        having count(distinct b.type) <> 1 or count(distinct label) > 1 order by 1 limit 1"""):
        key, types, _ = bad
        fault = ("has no row among the nodes, and so no type", "has several labels")[types > 0]
        if types > 1:
            fault = f"is of several types. Add the column {options.node_type!r} to the labels"
        raise InputError(f"{table.name}: the id {key!r} {fault}.")
    index = len(nodes.columns)
    own = "null" if label_column is None else nodes.text(label_column)
    space.db.execute(f"""alter table {rows} add column c{index} varchar;
        update {rows} set c{index} = {own};
        update {rows} b set c{index} = label from {given_rows} a where {meet}""")
    name = table.columns[labels]
    columns = ["" if place == label_column else own for place, own in enumerate(nodes.columns)]
    head = [[*row, ""] for row in nodes.head]
    return replace(
        nodes, columns=[*columns, name], types=[*nodes.types, "VARCHAR"], head=head
    ), index


def _kinds(
    space: Workspace, nodes: Table, rows: str, label: str | None, options: ReadOptions
) -> dict[str, str]:
    """The kind of each type. Those that have labels come first, and are one kind."""
    marks = USUAL_MARKS if options.unknown is None else ("", *options.unknown)
    listed = ", ".join(literal(mark.lower()) for mark in (*marks, "[]"))
    has_labels = f"count(*) filter (lower({label or 'null'}) not in ({listed})) > 0"
    found = space.rows(f"select type, {has_labels} from {rows} group by 1 order by 2 desc, 1")
    if len(found) > MOST_TYPES:
        raise InputError(
            f"{nodes.name} has {len(found):,} types of nodes, such as "
            f"{shortlist([kind for kind, _ in found[:EXAMPLES]])}, and the limit is {MOST_TYPES}. "
            "Without --node-type, that column serves as a feature."
        )
    labelled = [kind for kind, has_any in found if has_any]
    if not labelled:
        raise InputError(f"{nodes.name} has no labels.")
    return {kind: "+".join(labelled) if has_any else kind for kind, has_any in found}


def _known_ids(space: Workspace, nodes: Table, rows: str, kinds: dict[str, str]) -> str:
    """Add each row's `kind`. Returns a relation of the different pairs of `key` and `kind`."""
    cases = " ".join(
        f"when folded({literal(own)}) then {literal(kind)}" for own, kind in kinds.items()
    )
    space.db.execute(f"""alter table {rows} add column kind varchar;
        update {rows} set kind = case folded(type) {cases} end""")
    if new := space.one(f"select min(type) from {rows} where kind is null")[0]:
        raise InputError(
            f"{nodes.name} has the type {new!r}, but the model knows only {shortlist(kinds)}."
        )
    if clash := space.one(f"""select key, min(type), max(type) from {rows} where key is not null
        group by key, kind having min(type) <> max(type) order by key limit 1"""):
        key, one, other = clash
        raise InputError(
            f"{nodes.name}: {one!r} and {other!r} both have labels, and both have the id {key!r}, "
            "which the output could not tell apart. Give the ids of one of them a prefix."
        )
    known = space.new_name()
    space.db.execute(f"create table {known} as select distinct key, kind from {rows}")
    return known


def _filled_columns(
    space: Workspace, nodes: Table, rows: str, kinds: dict[str, str]
) -> dict[str, list[str]]:
    """For each kind, the columns in which it has a value."""
    counts = ", ".join(
        f"count({nodes.text(index) if kind == 'VARCHAR' else f'c{index}'})"
        for index, kind in enumerate(nodes.types)
    )
    found = {
        kind: filled
        for kind, *filled in space.rows(f"select kind, {counts} from {rows} group by 1")
    }
    return {
        kind: [
            name for name, count in zip(nodes.columns, found[kind], strict=True) if name and count
        ]
        for kind in kinds.values()
    }


def _node_table(
    space: Workspace, inputs: Inputs, nodes: Table, rows: str, kind: str, places: list[int]
) -> LinkedTable:
    own = f"{rows} where kind = {literal(kind)}"
    table = replace(
        nodes,
        scan=lambda _: f"(select columns('^c[0-9]') from {own})",
        numbered=False,
        verify=lambda: None,
    )
    matrix = inputs.sources.matrix
    if matrix is not None:
        matrix = matrix[space.arrays(f"select rowid from {own} order by rowid")[0]]
    table = with_columns(table, {index: nodes.columns[index] for index in places})
    return LinkedTable(kind, table, key=0, matrix=matrix)


@contextmanager
def _roster(space: Workspace, rows: str) -> Iterator[None]:
    """The finders of ends and ids look the nodes up in `roster`."""
    space.db.execute(f"create view roster as select distinct key from {rows}")
    try:
        yield
    finally:
        space.db.execute("drop view roster")


def _edge_columns(
    space: Workspace,
    inputs: Inputs,
    id_name: str,
    rows: str,
    options: ReadOptions,
    saved: dict[str, Any] | None,
) -> list[EdgeColumns]:
    tables = inputs.edge_tables
    if saved and len(tables) != len(saved["ends"]):
        raise InputError(
            f"The model was trained with {len(saved['ends'])} tables of edges, but {len(tables)} "
            "were given. Give each of them, in the same order."
        )
    types = table_words([kind for (kind,) in space.rows(f"select distinct type from {rows}")])
    found = []
    with _roster(space, rows):
        for number, table in enumerate(tables):
            source, target = options.source, options.target
            if saved:
                source, target = saved["ends"][number]
            elif source is None and target is None and not usual_ends(table.columns):
                named = [
                    title
                    for title in table.columns
                    if Match.EXACT in map(ColumnName.of(title, table.columns).match, types.values())
                ]
                source, target = named if len(named) == 2 else (None, None)
            if source and table.head and table.find(source) is None and source.isdecimal():
                table = table.without_header()
            notes = space.notes[:]
            asked = replace(options, source=source, target=target)
            columns = find_edge_columns(Sampler(space), table, id_name, asked)
            # All other columns describe the edges here.
            space.notes[len(notes) :] = [
                note for note in space.notes[len(notes) :] if "--weight" not in note
            ]
            for end, separator in columns.lists:
                columns = columns._replace(table=with_items(columns.table, end, separator))
            found.append(columns)
    return found
