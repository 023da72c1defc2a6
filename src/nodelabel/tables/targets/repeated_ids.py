"""Tables of labels in which an id has a row for each of its labels."""

from nodelabel.errors import InputError
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import EXAMPLES, Table, shortlist
from nodelabel.tables.targets.spellings import NEXT_ROW
from nodelabel.tables.unknown import WORDS_FOR_UNKNOWN
from nodelabel.tables.workspace import Workspace, literal

# SQL for one cell that has all of a group's `label`s, whatever the order of the rows.
GATHERED = f"""nullif(array_to_string(list_sort(list_distinct(list(label))), {literal(NEXT_ROW)}),
    '')"""
_FEW_IDS = 2  # so few may be mistakes in any table
_MISTAKES = 0.05  # of the ids; so many may be in a long one
_COPIES = 0.1  # of the rows; with more, they look like votes or events
_FRACTION = r"[-+]?\d*[.,]\d*[1-9]\d*"


def is_label(cell: str, options: ReadOptions) -> str:
    """SQL for whether a cell is filled with something other than a word for unknown."""
    marks = WORDS_FOR_UNKNOWN if options.unknown is None else ("", *options.unknown)
    listed = ", ".join(literal(mark.lower()) for mark in marks)
    return f"coalesce(lower({cell}) not in ({listed}), false)"


def may_be_mistakes(repeats: int, ids: int) -> bool:
    """Whether so few repeats may be in a table that was meant to have one row for each id."""
    return repeats <= _FEW_IDS or repeats < _MISTAKES * ids


def has_rows_of_labels(
    space: Workspace, rows: str, name: str, options: ReadOptions, advice: str = ""
) -> bool:
    """Whether a relation of `key` and `label` gives ids several labels. Doubt is an error."""
    if not options.allows("multilabel") or not space.one(
        f"select key from {rows} group by key having min(label) <> max(label) limit 1"
    ):
        return False
    if options.asked_task:
        return True
    spelled = "label" if options.exact_labels else "numbered(folded(label))"
    ids, several, example, count, different, fractions, uneven = space.one(f"""
        select count(*), count(*) filter (labels > 1), min(key) filter (labels > 1), sum(times),
            sum(labels), sum(fractions), min(fewest) < max(most)
        from (select key, count(*) as labels, sum(times) as times,
                min(times) as fewest, max(times) as most,
                count(*) filter (regexp_full_match(label, '{_FRACTION}')) as fractions
            from (select key, {spelled} as label, count(*) as times from {rows}
                where {is_label("label", options)} group by 1, 2) group by key)""")
    if not several:
        return False
    if fractions > different / 2:
        cause = "the labels look like measurements"
    elif uneven and count - different > _COPIES * count:  # unlike a table given twice
        cause = "many rows repeat another, as votes would"
    elif may_be_mistakes(several, ids):
        cause = f"only {several:,} of {ids:,} ids have more than one label"
    else:
        return True
    raise InputError(
        f"{name}: the id {example!r} is on several rows that differ, but {cause}. Keep one row "
        f"for each id, or pass --task multilabel if a node can have several labels.{advice}"
    )


def with_one_row_for_each_id(
    space: Workspace,
    table: Table,
    id_column: int,
    label_column: int,
    options: ReadOptions,
    advice: str = "",
) -> Table:
    """The table itself or, if ids have several labels, only its ids and then their labels.

    `advice` ends the message for a table that could be read in two ways.
    """
    cells = f"{table.text(id_column)} as id, {table.text(label_column)} as label"
    rows = table.load(space, f"select keyed(id) as key, * from (select {cells} from {table.sql})")
    if has_rows_of_labels(space, rows, table.name, options, advice):
        kept = id_column, label_column
        if rest := [name for index, name in enumerate(table.columns) if index not in kept]:
            space.notes.append(
                f"{table.name} has several rows for an id, so only its labels were read, and not "
                f"{shortlist(rest, EXAMPLES)}."
            )
        gathered = space.new_name()
        space.db.execute(f"""create table {gathered} as select min(id) as c0, {GATHERED} as c1
            from {rows} group by key order by min(rowid)""")
        table = Table(
            table.name,
            columns=[table.columns[index] for index in kept],
            types=["VARCHAR"] * len(kept),
            scan=lambda _: gathered,
            has_header=table.has_header,
            numbered=False,
        )
    space.db.execute(f"drop table {rows}")
    return table
