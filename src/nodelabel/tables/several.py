"""Makes one table of several files of nodes or labels, with their columns matched by name."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.numbers import marks_in
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace

_WITH_COMMA = r"-?(\d+|\d{1,3}(\.\d{3})+)(,\d+([eE][-+]?\d+)?)?"  # as in 1.234,5


def each_source(given: Any) -> list[Any]:
    """The items of a list of paths or frames. A list of rows is a single table."""
    if given is None:
        return []
    if isinstance(given, list | tuple) and given and all(map(_is_source, given)):
        return list(given)
    return [given]


def _is_source(item: Any) -> bool:
    if isinstance(item, Mapping):  # of columns, unlike a row, which has an id
        return bool(item) and all(
            hasattr(column, "__len__") and not isinstance(column, str) for column in item.values()
        )
    is_whole = any(
        hasattr(item, attribute) for attribute in ("collect_schema", "schema", "is_directed")
    )
    return isinstance(item, str | os.PathLike) or is_whole or getattr(item, "ndim", 0) == 2


def column_keys(table: Table) -> list[str]:
    """The names by which columns are matched between files."""
    keys = [plain(name) for name in table.columns]
    if len(set(keys)) < len(keys):
        keys = [
            f"{name}#{table.columns[:index].count(name)}"
            for index, name in enumerate(table.columns)
        ]
    return keys


def joint_name(tables: Sequence[Table]) -> str:
    return " + ".join(dict.fromkeys(table.name for table in tables))


def stacked(space: Workspace, tables: Sequence[Table]) -> Table:
    """The rows of each table in turn. A column is empty for the rows of a table that lacks it."""
    if len(tables) == 1:
        return tables[0]
    names, types = _all_columns(tables)
    commas = ["," in marks_in(table) for table in tables]
    marks_differ = len(set(commas)) > 1
    parts = [
        _aligned(space, table, types, to_points=marks_differ and has_commas)
        for table, has_commas in zip(tables, commas, strict=True)
    ]
    relation = space.new_name()
    rows = " union all ".join(f"from {part}" for part in parts)
    space.db.execute(f"create table {relation} as {rows}")
    for part in parts:
        space.db.execute(f"drop table {part}")
    found = _table_of(tables, names, types, relation)
    written_alike = all(table.head and table.delimiter == found.delimiter for table in tables)
    if marks_differ or not written_alike:
        return found
    head = [found.columns]
    for table in tables:
        keys = column_keys(table)
        for row in table.sample:
            cells = dict(zip(keys, row, strict=True))
            head.append([cells.get(key, "") for key in names])
    return replace(found, head=head)


def joined(space: Workspace, tables: Sequence[Table], id_columns: Sequence[int]) -> Table:
    """A row for each id, with the columns of all tables. Ids keep the order of their first row."""
    id_name = tables[0].columns[id_columns[0]]
    tables = [
        replace(table, columns=[*table.columns[:index], id_name, *table.columns[index + 1 :]])
        for table, index in zip(tables, id_columns, strict=True)
    ]
    every = stacked(space, tables)
    id_column = id_columns[0]
    key = f"numbered(keyed({every.text(id_column)}))"
    firsts = []  # SQL for each column's first filled cell of an id
    differs = []  # and for whether it has others that differ
    for index, kind in enumerate(every.types):
        cell = f"c{index}"
        filled = f"if(tidy({cell}) is null, null, {cell})" if kind == "VARCHAR" else cell
        firsts.append(f"arg_min({filled}, place) as {cell}")
        text = f"numbered({every.text(index)})"
        differs.append("false" if index == id_column else f"min({text}) <> max({text})")
    merged = space.new_name()
    space.db.execute(f"""create table {merged} as
        select {", ".join(firsts)}, list_position([{", ".join(differs)}], true) - 1 as clash
        from (select rowid as place, * from {every.sql}) group by {key} order by min(place)""")
    space.db.execute(f"drop table {every.sql}")
    if clash := space.one(f"select c{id_column}, clash from {merged} where clash >= 0 limit 1"):
        raise InputError(
            f"{every.name}: the id {str(clash[0])!r} is on several rows that differ in the column "
            f"{every.columns[clash[1]]!r}. Keep one of them, or rename that column in one file."
        )
    space.db.execute(f"alter table {merged} drop column clash")
    space.notes.append(f"{every.name}: their columns were joined by {id_name!r}.")
    return replace(every, scan=lambda _: merged)


def have_same_columns(tables: Sequence[Table]) -> bool:
    return len({frozenset(column_keys(table)) - {""} for table in tables}) == 1


def cannot_be_joined(tables: Sequence[Table], without_ids: Table) -> InputError:
    return InputError(
        f"{joint_name(tables)} have different columns, and cannot be joined, as no id column was "
        f"found in {without_ids.name}: {shortlist(without_ids.columns)}. Name it with --id."
    )


def _all_columns(tables: Sequence[Table]) -> tuple[dict[str, str], dict[str, str]]:
    """The name and type of each column by its key. Where types differ, cells are read as text."""
    names: dict[str, str] = {}
    types: dict[str, str] = {}
    for table in tables:
        for key, name, kind in zip(column_keys(table), table.columns, table.types, strict=True):
            names.setdefault(key, name)
            types[key] = kind if types.get(key, kind) == kind else "VARCHAR"
    return names, types


def _aligned(space: Workspace, table: Table, types: dict[str, str], to_points: bool) -> str:
    """A relation of the table's rows, with the columns of all the tables.

    `to_points` rewrites its decimal commas, as a column can have only one decimal mark.
    """
    places = {key: index for index, key in enumerate(column_keys(table))}
    cells = []
    for number, (key, kind) in enumerate(types.items()):
        if key not in places:
            cell = f"null::{kind}"
        elif kind != "VARCHAR":
            cell = f"c{places[key]}"
        else:
            cell = table.text(places[key])
            if to_points and _has_decimal_commas([row[places[key]] for row in table.sample]):
                pointed = f"translate({cell}, ',.', '.')"
                cell = f"if(regexp_full_match({cell}, '{_WITH_COMMA}'), {pointed}, {cell})"
        cells.append(f"{cell} as c{number}")
    return table.load(space, f"select {', '.join(cells)} from {table.sql}")


def _has_decimal_commas(cells: list[str]) -> bool:
    with_commas = [cell for cell in cells if "," in cell]
    return bool(with_commas) and all(re.fullmatch(_WITH_COMMA, cell) for cell in with_commas)


def _table_of(
    tables: Sequence[Table], names: dict[str, str], types: dict[str, str], relation: str
) -> Table:
    return Table(
        joint_name(tables),
        columns=list(names.values()),
        types=list(types.values()),
        scan=lambda _: relation,
        delimiter=tables[0].delimiter,
        numbered=False,
    )
