"""Cells of a link, such as `-` and `-1`, that stand for no row and would pass for a new node."""

from collections.abc import Sequence
from dataclasses import replace

from nodelabel.tables.linked.reshaping import key_sql, with_cell
from nodelabel.tables.linked.schema import Link, LinkedTable
from nodelabel.tables.names import vocabulary
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace, literal

# As people and programs write that a row refers to nothing. The words are matched in lower case.
NO_ROW_NUMBERS = ("0", "-1")
NO_ROW_WORDS = vocabulary("""
    - -- --- \u2013 \u2014 ? . null (null) <null> none (none) nil n/a nan (blank) (empty) missing
    unknown undefined
""")
_MARKS = ", ".join(map(literal, sorted({*NO_ROW_NUMBERS, *NO_ROW_WORDS})))
_MANY_UNLISTED = 0.1  # of a link's ids; with so many, its table lists only some of the nodes
_HUB = 3  # times the rows of any other unlisted id


def without_empty_marks(space: Workspace, tables: Sequence[LinkedTable]) -> list[LinkedTable]:
    """A mark stays an id where the table that is linked to has a row for it."""
    by_name = {linked.name: linked for linked in tables}
    result = []
    for linked in tables:
        table = linked.table
        found = _marks_in(space, table, [link.column for link in linked.links])
        for link, marks in zip(linked.links, found, strict=True):
            target = by_name.get(link.to)
            if marks and target and target.key is not None:
                marks -= _marks_in(space, target.table, [target.key])[0]
            if "0" in marks and _is_zero_a_node(space, table, link, target):
                marks.remove("0")
            if marks:
                index = link.column
                is_mark = f"{key_sql(table, index)} in ({', '.join(map(literal, sorted(marks)))})"
                table = with_cell(table, index, f"if({is_mark}, null, c{index})")
                space.notes.append(
                    f"{linked.name}.{table.columns[index]}: read {shortlist(sorted(marks))} as "
                    f"empty, and not as an id of {link.to}."
                )
        result.append(replace(linked, table=table))
    return result


def _marks_in(space: Workspace, table: Table, columns: Sequence[int]) -> list[set[str]]:
    """Those of each column. This reads the table once."""
    if not columns:
        return []
    lists = []
    for index in columns:
        cell = key_sql(table, index)
        is_mark = f"lower({cell}) in ({_MARKS})"
        if table.is_whole(index):  # which is much faster without text
            is_mark = f"c{index} in ({', '.join(NO_ROW_NUMBERS)})"
        lists.append(f"list(distinct {cell}) filter ({is_mark}) as c{index}")
    found = table.load(space, f"select {', '.join(lists)} from {table.sql}")
    return [set(own or ()) for own in space.one(f"from {found}")]


def _is_zero_a_node(space: Workspace, table: Table, link: Link, target: LinkedTable | None) -> bool:
    """Ids may count from 0, so it is a node where many others like it have no row either."""
    if target is None or target.key is None:
        return True
    ids = f"select {key_sql(target.table, target.key)} from {target.table.sql}"
    counts = f"""select {key_sql(table, link.column)} as key, count(*) as uses,
        key not in ({ids}) and lower(key) not in ({_MARKS}) as unlisted
        from {table.sql} group by key"""
    (is_node,) = space.one(f"""select avg(unlisted::int) >= {_MANY_UNLISTED}
        and max(uses) filter (key = '0') <= {_HUB} * max(uses) filter (unlisted) from ({counts})""")
    return bool(is_node)
