"""A table of labels that is only a list of ids: those of the positives."""

from collections.abc import Sequence

from nodelabel.errors import InputError
from nodelabel.tables import names
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sampler, shaped_like
from nodelabel.tables.several import joint_name
from nodelabel.tables.table import Table
from nodelabel.tables.targets.spellings import LISTED, Spellings
from nodelabel.tables.workspace import literal


def is_list_of_ids(table: Table) -> bool:
    return len(table.columns) == 1


def positive_name(options: ReadOptions) -> str:
    return options.label or "positive"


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
