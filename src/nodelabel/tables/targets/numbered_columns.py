"""Labels that are spread over columns such as genre_1, genre_2 and genre_3."""

import re
from collections.abc import Collection

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.all_pairs import NO, YES
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import FEW_NAMES, Table, shortlist
from nodelabel.tables.targets.repeated_ids import is_label
from nodelabel.tables.targets.spellings import NEXT_ROW
from nodelabel.tables.workspace import Workspace, literal

_NUMBER = re.compile(r"(?<=\D)\d\d?$")  # a longer one, as in party_2020, counts no labels
_SLIPS = 0.05  # of a further column's cells


def further_columns(
    space: Workspace, table: Table, label: int, options: ReadOptions, taken: Collection[int | None]
) -> list[int]:
    """Those that hold more labels and are not `taken`. Without a task, they are an error."""
    stems = [_NUMBER.sub("", plain(name)) for name in table.columns]
    alike = [
        index
        for index, stem in enumerate(stems)
        if stem == stems[label] and index != label and index not in taken
    ]
    if not (
        alike and options.allows("multilabel") and _hold_labels(space, table, label, alike, options)
    ):
        return []
    first, names = table.columns[label], shortlist((table.columns[i] for i in alike), FEW_NAMES)
    if not options.asked_task:
        raise InputError(
            f"{table.name} seems to have further labels in {names}. Pass --task multilabel to read "
            f"them all, or --task multiclass to predict only {first!r}."
        )
    space.notes.append(f"{table.name}: the labels in {names} were added to those in {first!r}.")
    return alike


def labels_sql(table: Table, label: int, further: list[int], options: ReadOptions) -> str:
    """SQL for one cell that has the labels of all these columns."""
    if not further:
        return table.text(label)
    cells = ", ".join([table.text(label), *(_label(table, index, options) for index in further)])
    return f"nullif(concat_ws({literal(NEXT_ROW)}, {cells}), '')"


def _label(table: Table, index: int, options: ReadOptions) -> str:
    """SQL for a cell, or NULL if it only fills the place, as NA does."""
    return f"if({is_label(table.text(index), options)}, {table.text(index)}, null)"


def _hold_labels(
    space: Workspace, table: Table, label: int, alike: list[int], options: ReadOptions
) -> bool:
    """Further labels come from the same set as the first, stand beside one, and differ from it."""
    others = ", ".join(_label(table, index, options) for index in alike)
    pairs = table.load(
        space,
        f"""select lower({_label(table, label, options)}) as own,
            lower(unnest([{others}])) as other from {table.sql}""",
    )
    flags = ", ".join(map(literal, (*YES, *NO)))
    filled, shared, odd, are_flags = space.one(f"""
        select count(*), count(*) filter (other in (select own from {pairs})),
            count(*) filter (own is null or own = other), bool_and(numbered(other) in ({flags}))
        from {pairs} where other is not null""")
    space.db.execute(f"drop table {pairs}")
    if are_flags or not shared:
        return False
    return bool(options.asked_task or (shared > filled / 2 and odd <= _SLIPS * filled))
