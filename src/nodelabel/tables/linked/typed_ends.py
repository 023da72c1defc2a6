"""Tells the kind of node at each end of each edge, and splits edge tables by those kinds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.edge_columns import EdgeColumns
from nodelabel.tables.linked.naming import TYPE_WORDS, ColumnName, Match, forms, table_words
from nodelabel.tables.linked.reshaping import key_sql, with_columns
from nodelabel.tables.linked.schema import Link, LinkedTable
from nodelabel.tables.matching import empty_end
from nodelabel.tables.names import vocabulary, words_of
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace, literal

_SIDE_WORDS = vocabulary("source src from head start"), vocabulary("target dst dest to tail end")
_SIDES = ("s", "t")
_MOST_EDGE_TYPES = 1_000  # whose names are looked at; more are no types


class Kinds(NamedTuple):
    of_type: dict[str, str]
    ids: str  # a relation of `key` and `kind`


def typed_edges(
    space: Workspace,
    files: Sequence[EdgeColumns],
    kinds: Kinds,
    options: ReadOptions,
    saved: list[dict[str, Any]] | None,
) -> tuple[list[LinkedTable], list[dict[str, Any]]]:
    """A table for each file and pair of kinds, and the same as plain JSON."""
    tables = []
    relations: list[dict[str, Any]] = []
    for number, columns in enumerate(files):
        earlier = None if saved is None else [own for own in saved if own["file"] == number]
        type_columns = [_type_column(columns, side) for side in (0, 1)]
        rows = _with_kinds(space, columns, type_columns, kinds, options, earlier)
        pairs = space.rows(f"select distinct s_kind, t_kind from {rows} order by all")
        if earlier is None:
            earlier = []
            for source, target in pairs:
                name = f"{source}_{target}" + (f"_{number + 1}" if len(files) > 1 else "")
                while name in (*kinds.of_type.values(), *(own["name"] for own in earlier)):
                    name += "_edges"
                earlier.append({"file": number, "name": name, "source": source, "target": target})
        elif new := sorted(set(pairs) - {(own["source"], own["target"]) for own in earlier}):
            shown = shortlist(" to ".join(pair) for pair in new)
            space.notes.append(
                f"{columns.table.name}: left out edges of a sort that the model has not "
                f"seen: {shown}."
            )
        tables += [_edge_table(columns, type_columns, rows, relation) for relation in earlier]
        relations += earlier
    return tables, relations


def _type_column(columns: EdgeColumns, side: int) -> int | None:
    """The column such as `source_type`, for the source (0) or the target (1)."""
    table = columns.table
    end = set(words_of(table.columns[(columns.source, columns.target)[side]])) - {"id"}
    for index, name in enumerate(table.columns):
        words = set(words_of(name))
        rest = words - TYPE_WORDS - {"node"}
        if words & TYPE_WORDS and rest and (rest == end - {"node"} or rest <= _SIDE_WORDS[side]):
            return index
    return None


def _with_kinds(
    space: Workspace,
    columns: EdgeColumns,
    type_columns: list[int | None],
    kinds: Kinds,
    options: ReadOptions,
    earlier: list[dict[str, Any]] | None,
) -> str:
    """A relation of the table's cells, with `s_kind` and `t_kind`."""
    table = columns.table
    edge_type = None if options.edge_type is None else table.find(options.edge_type)
    cells = [f"{'null' if edge_type is None else table.text(edge_type)}::varchar as relation"]
    for side, end, type_column in zip(
        _SIDES, (columns.source, columns.target), type_columns, strict=True
    ):
        told = "null" if type_column is None else table.text(type_column)
        cells.append(f"{key_sql(table, end)} as {side}_key, {told}::varchar as {side}_kind")
    rows = table.load(space, f"select *, {', '.join(cells)} from {table.sql}")
    if space.one(f"from {rows} where s_key is null or t_key is null limit 1"):
        raise empty_end(space, table, [columns.source, columns.target])
    for number, (side, end) in enumerate(
        zip(_SIDES, (columns.source, columns.target), strict=True)
    ):
        _from_type_column(space, table, rows, side, kinds)
        _from_names(space, table, rows, number, end, kinds)
        usual = {own[("source", "target")[number]] for own in earlier or ()}
        _from_ids(space, table, rows, side, end, kinds, usual)
    return rows


def _from_type_column(space: Workspace, table: Table, rows: str, side: str, kinds: Kinds) -> None:
    by_name = {plain(own): kind for own, kind in kinds.of_type.items()}
    cell = f"{side}_kind"
    cases = []
    for (told,) in space.rows(f"select distinct {cell} from {rows} where {cell} is not null"):
        if (kind := kinds.of_type.get(told, by_name.get(plain(told)))) is None:
            raise InputError(
                f"{table.name} has ends of the type {told!r}, but the nodes have only "
                f"{shortlist(kinds.of_type)}."
            )
        cases.append(f"when {literal(told)} then {literal(kind)}")
    if cases:
        space.db.execute(f"update {rows} set {cell} = case {cell} {' '.join(cases)} end")


def _from_names(
    space: Workspace, table: Table, rows: str, number: int, end: int, kinds: Kinds
) -> None:
    """By the end's name, as `user_id`, or the edge's type, as `user_rates_film`.

    A name gives way where the id is only known as that of another kind.
    """
    side = _SIDES[number]
    words = table_words(list(kinds.of_type))
    name = ColumnName.of(table.columns[end], table.columns)
    named = [own for own in words if name.match(words[own]) is Match.EXACT]
    rules = [("true", named[0])] if len(named) == 1 else []
    relations = f"select distinct relation from {rows} where relation is not null"
    for (relation,) in space.rows(f"{relations} limit {_MOST_EDGE_TYPES}"):
        if ends := _types_named(relation, list(words)):
            rules.append((f"relation = {literal(relation)}", ends[number]))
    for condition, own in rules:
        kind = literal(kinds.of_type[own])
        of_others = f"""select key from {kinds.ids} where key is not null
            group by key having not bool_or(kind = {kind})"""
        space.db.execute(f"""update {rows} set {side}_kind = {kind}
            where {side}_kind is null and {condition} and {side}_key not in ({of_others})""")


def _types_named(relation: str, types: list[str]) -> tuple[str, str] | None:
    """The types with which the name of a relation starts and ends."""
    words = words_of(relation)

    def among(parts: list[list[str]]) -> str | None:
        spelled = (forms("".join(part)) for part in parts)
        return next((own for part in spelled for own in types if part & forms(plain(own))), None)

    first = among([words[:cut] for cut in range(len(words) - 1, 0, -1)])
    last = among([words[cut:] for cut in range(1, len(words))])
    return (first, last) if first and last else None


def _from_ids(
    space: Workspace, table: Table, rows: str, side: str, end: int, kinds: Kinds, usual: set[str]
) -> None:
    """By the one kind that has the id. An id without a row is of the kind of the others."""
    key, kind = f"{side}_key", f"{side}_kind"
    counted = f"(select key, count(*) as kinds, min(kind) as one from {kinds.ids} group by key)"
    if shared := space.one(f"""select min({key}) from {rows} join {counted} on key = {key}
        where {kind} is null and kinds > 1""")[0]:
        owners = [
            own
            for (own,) in space.rows(
                f"select kind from {kinds.ids} where key = ? order by 1", shared
            )
        ]
        raise InputError(
            f"{table.name}: the id {shared!r} in {table.columns[end]!r} could be of any of the "
            f"types {shortlist(owners)}. Add the columns source_type and target_type, or name the "
            f"ends for their types, as in '{owners[0]}_id', or give each type's ids a prefix."
        )
    space.db.execute(
        f"update {rows} set {kind} = one from {counted} where {kind} is null and key = {key}"
    )
    for group in ("relation", "0"):  # first among the edges of its own type
        others = f"""(select {group} as own, min({kind}) as one from {rows} group by all
            having min({kind}) = max({kind}))"""
        space.db.execute(
            f"update {rows} set {kind} = one from {others} where {kind} is null and own = {group}"
        )
    if len(usual) == 1:
        space.db.execute(f"update {rows} set {kind} = ? where {kind} is null", list(usual))
    if stranger := space.one(f"select min({key}) from {rows} where {kind} is null")[0]:
        raise InputError(
            f"{table.name}: the id {stranger!r} in {table.columns[end]!r} has no row among the "
            "nodes, and nothing tells its type. Give it a row, or add the columns source_type and "
            "target_type."
        )


def _edge_table(
    columns: EdgeColumns, type_columns: list[int | None], rows: str, relation: dict[str, Any]
) -> LinkedTable:
    source, target = relation["source"], relation["target"]
    own = f"{rows} where s_kind = {literal(source)} and t_kind = {literal(target)}"
    table = replace(
        columns.table,
        scan=lambda _: f"(select columns('^c[0-9]') from {own})",
        verify=lambda: None,
        numbered=False,
    )
    ends = [columns.source, columns.target]
    rest = [
        index
        for index, name in enumerate(table.columns)
        if name and index not in (*ends, *type_columns)
    ]
    table = with_columns(table, {index: table.columns[index] for index in (*ends, *rest)})
    links = [Link(0, source, "option"), Link(1, target, "option")]
    return LinkedTable(relation["name"], table, key=None, links=links)
