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
        table = with_text(table, index, table.raw(index))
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

    return replace(with_text(table, index, value), scan=scan)


def with_cell(table: Table, index: int, cell: str) -> Table:
    """With this SQL, of the same type, for the cells of a column."""
    return replace(
        table,
        scan=lambda header: f"(select * replace ({cell} as c{index}) from {table.scan(header)})",
    )


def with_split_column(table: Table, index: int, conditions: Mapping[str, str]) -> Table:
    """In place of a column, one of each name, filled in the rows that meet its condition."""
    width, count = len(table.columns), len(conditions)
    cells = ", ".join(
        f"if({condition}, c{index}, null) as c{place}"
        for place, condition in enumerate(conditions.values(), width)
    )
    wider = replace(
        table,
        columns=[*table.columns, *conditions],
        types=[*table.types, *[table.types[index]] * count],
        head=[[*row, *[row[index]] * count] for row in table.head],
        scan=lambda header: f"(select *, {cells} from {table.scan(header)})",
    )
    return wider.only([*range(index), *range(width, width + count), *range(index + 1, width)])


def with_text(table: Table, index: int, cell: str) -> Table:
    """With this SQL, which gives text, for the cells of a column."""
    types = [*table.types[:index], "VARCHAR", *table.types[index + 1 :]]
    return replace(with_cell(table, index, cell), types=types)
