"""Views of a table with fewer columns, fewer rows or other cells. None of them reads the table."""

from collections.abc import Mapping
from dataclasses import replace

from nodelabel.tables.id_lists import one_row_for_each
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

_NO_IDS = "(select '' as key where false)"


def key_sql(table: Table, index: int) -> str:
    """SQL for a column's cells as ids are matched."""
    text = table.text(index)
    return text if table.is_whole(index) else f"numbered(keyed({text}))"


def with_columns(table: Table, names: Mapping[int, str]) -> Table:
    """Only the columns at these positions, in this order and under these names."""
    if list(names) == list(range(len(table.columns))):
        return replace(table, columns=list(names.values()))
    return replace(table.only(list(names)), columns=list(names.values()))


def with_items(table: Table, index: int, separator: str) -> Table:
    """A row for each id in the lists of a column, which may also hold single numbers."""
    if table.types[index] != "VARCHAR" and not table.types[index].endswith("]"):
        table = _with_text(table, index, table.raw(index))
    return one_row_for_each(table, index, separator, known=_NO_IDS)


def translated(
    space: Workspace, table: Table, index: int, other: Table, column: int, key: int
) -> Table:
    """A link that holds another `column` of the `other` table, with that table's keys instead.

    A value without a row stays as it is, unless it would then pass for a key.
    """
    pairs = other.load(
        space,
        f"""select {key_sql(other, column)} as given, min({key_sql(other, key)}) as key
        from {other.sql} group by given""",
    )
    value = key_sql(table, index)
    cell = f"coalesce(key, if({value} in (select key from {pairs}), null, {value}))"

    def scan(header: bool) -> str:
        rows = f"(select *, row_number() over () as place from {table.scan(header)})"
        return f"""(select * exclude (place, given, key) replace ({cell} as c{index})
            from {rows} left join {pairs} on given = {value} order by place)"""

    return replace(_with_text(table, index, value), scan=scan)


def _with_text(table: Table, index: int, cell: str) -> Table:
    return replace(
        table,
        types=[*table.types[:index], "VARCHAR", *table.types[index + 1 :]],
        scan=lambda header: f"(select * replace ({cell} as c{index}) from {table.scan(header)})",
    )
