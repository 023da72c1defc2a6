"""A table of labels that is only a list of ids: those of the positives."""

import re
from collections.abc import Sequence

from nodelabel.errors import InputError
from nodelabel.tables import dates, names
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import MOST_COLUMNS, Sampler, shaped_like
from nodelabel.tables.several import joint_name
from nodelabel.tables.table import Table
from nodelabel.tables.targets.repeated_ids import is_label
from nodelabel.tables.targets.spellings import LISTED, Spellings
from nodelabel.tables.workspace import literal

_MOSTLY = 0.9  # of a column's different cells, as some may be slips
_DATE_DIGITS = re.compile(r"\d\D+\d")  # every date has two numbers or more


def is_list_of_ids(table: Table) -> bool:
    return len(table.columns) == 1


def positive_name(options: ReadOptions) -> str:
    return options.label or "positive"


def without_dates(sampler: Sampler, table: Table, options: ReadOptions) -> Table:
    """With --task positive, only the ids of a table whose other columns say when each was found."""
    columns = range(len(table.columns))
    if options.task != "positive" or not 1 < len(columns) <= MOST_COLUMNS:
        return table
    if table.find(options.label or "label") is not None:
        return table
    dated = [index for index in columns if _holds_dates(sampler, table, index, options)]
    if len(dated) != len(columns) - 1:
        return table
    (ids,) = set(columns) - set(dated)
    has_date = " or ".join(is_label(table.text(index), options) for index in dated)
    undated = f"{table.text(ids)} is not null and not ({has_date})"
    if sampler.space.one(f"from {table.sql} where {undated} limit 1"):
        raise InputError(
            f"{table.row_where(sampler.space, undated)} has no date, so it may be no positive. "
            "Keep only the rows of the positives, and only the column of their ids."
        )
    sampler.space.notes.append(f"{table.name} was read as a list of positives, without its dates.")
    return table.only([ids])


def refuse_guessed_dates(sampler: Sampler, table: Table, index: int, options: ReadOptions) -> None:
    """For a column that is taken for the labels only because the table has no other."""
    name = table.columns[index]
    if options.asked_task or table.find("label") == index:
        return
    if _holds_dates(sampler, table, index, options):
        raise InputError(
            f"{table.name} has only dates beside its ids, in the column {name!r}. If it lists the "
            "positives, give it as --labels with --task positive. If each date is a class, pass "
            "--task multiclass."
        )


def _holds_dates(sampler: Sampler, table: Table, index: int, options: ReadOptions) -> bool:
    cells = set(sampler.first_rows(table, [index]).filled(index))
    if not any(map(_DATE_DIGITS.search, cells)):
        return False
    (share,) = sampler.space.one(f"""
        select avg(({dates.could_be_date("word", options.date_format)})::int)
        from {sampler.space.listed(list(cells))} where {is_label("word", options)}""")
    return bool(share and share >= _MOSTLY)


def check_one_list(tables: Sequence[Table], options: ReadOptions) -> None:
    lists = list(filter(is_list_of_ids, tables))
    if len(lists) > 1 and options.task is None:
        raise InputError(
            f"{joint_name(lists)} list ids without labels. If all of them are positives, pass "
            "--task positive. If each list is a class, add a column of labels to it."
        )


def check_listed_ids(spellings: Spellings) -> None:
    """Refuse a list of ids for another task, or beside labels."""
    if not spellings.any_holds(LISTED):
        return
    name = spellings.column.table.name
    if not spellings.options.allows("positive"):
        raise InputError(
            f"{name} lists ids without labels, which suits only --task positive. Add a column of "
            "labels to it."
        )
    if spellings.space.one(f"from {spellings.relation} where label <> {literal(LISTED)} limit 1"):
        raise InputError(
            f"{name}: a list of ids without labels cannot be combined with other labels. Add a "
            "column of labels to it."
        )


def with_positive_labels(
    sampler: Sampler, table: Table, options: ReadOptions, edges: Sequence[Table] | None = None
) -> Table:
    """A list of ids, with a second column that says they are listed.

    Its first row is looked for among the nodes or, if it stands for the nodes, among the `edges`.
    """
    ids = sampler.first_rows(table).filled(0)
    if len(set(ids)) <= len(ids) / 2 and len(ids) > 2:
        raise InputError(
            f"{table.name} has one column, whose values repeat. Give it a column of ids and one of "
            "labels, or list each positive's id once."
        )
    if table.head and table.has_header:
        first = table.columns[0]
        if _is_an_id(sampler, table, ids, edges):
            sampler.space.notes.append(f"{table.name} has no header: {first!r} was read as an id.")
            table = table.without_header()
        elif not names.names_nodes(first):
            sampler.space.notes.append(f"{table.name}: {first!r} was read as its header.")
    listed = table.load(
        sampler.space, f"select {table.text(0)} as c0, {literal(LISTED)} as c1 from {table.sql}"
    )
    return Table(
        table.name,
        columns=[options.id or "id", positive_name(options)],
        types=["VARCHAR"] * 2,
        scan=lambda _: f"(from {listed} where c0 is not null)",
        numbered=False,
    )


def _is_an_id(
    sampler: Sampler, table: Table, ids: list[str], edges: Sequence[Table] | None
) -> bool:
    """Whether the first row is."""
    (first,) = sampler.keys(table, table.columns)
    if shaped_like(first, ids):
        return True
    if edges is None:
        return bool(sampler.listed([first]))
    return not names.names_nodes(first) and any(
        sampler.mentions(edge_table.without_header(), table.columns) for edge_table in edges
    )
