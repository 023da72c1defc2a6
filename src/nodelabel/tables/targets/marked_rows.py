"""Tables such as (id, genre, applies), in which a column says whether each row's label applies."""

from dataclasses import replace

from nodelabel.errors import InputError
from nodelabel.tables.all_pairs import says_yes
from nodelabel.tables.names import vocabulary, words_of
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import FEW_NAMES, Table, shortlist
from nodelabel.tables.targets.repeated_ids import is_label, may_be_mistakes
from nodelabel.tables.targets.spellings import NO_LABELS
from nodelabel.tables.workspace import Workspace, literal

_APPLIES = vocabulary("applies apply applicable assigned present relevant value")
_OPPOSITES = vocabulary("not no non absent missing negative excluded rejected removed wrong")
_DENSE = 0.5  # of the further labels that ids could have; a table of true labels has fewer
_FEWEST_IDS = 3  # fewer may well have every label


def only_marked_rows(
    space: Workspace, table: Table, id_column: int, label_column: int, options: ReadOptions
) -> tuple[Table, int, int]:
    """The table, its id and its label. If a column marks the rows, only those that say yes."""
    kept = [id_column, label_column]
    if options.node_type and (kind := table.find(options.node_type)) is not None:
        kept.append(kind)
    rest = [index for index in range(len(table.columns)) if index not in kept]
    if not rest or options.task == "regression":
        return table, id_column, label_column
    cells = ", ".join(f"{table.text(old)} as c{new}" for new, old in enumerate(kept))
    node = "(keyed(c0), c2)" if len(kept) > 2 else "keyed(c0)"
    pairs = f"select {node}, c1 from (select {cells} from {table.sql})"
    flag = _find_flag(space, table, pairs, rest, options)
    if flag is None:
        return table, id_column, label_column

    name = table.columns[flag]
    space.notes.append(f"{table.name}: a row's label was taken only where {name!r} says yes.")
    none = literal(NO_LABELS) if options.allows("multilabel") else "null"
    # An id without a yes keeps one row, which has no label if its answers are all unknown.
    rows = table.load(
        space,
        f"""select * exclude (answer, place)
            replace (case answer when '1' then c1 when '0' then {none} end as c1)
        from (select {cells}, {_answer(table, flag)} as answer, row_number() over () as place
            from {table.sql})
        qualify answer = '1' or row_number() over (partition by {node} order by answer desc) = 1
        order by place""",
    )
    marked = replace(
        table.only(kept),
        types=["VARCHAR"] * len(kept),
        scan=lambda _: rows,
        head=[],
        escaped=False,
        numbered=False,
        counted=False,
    )
    return marked, 0, 1


def _answer(table: Table, index: int) -> str:
    """SQL for '1' where a cell says yes, '0' for no, NULL if it is unknown, and else its text."""
    cell = table.text(index)
    return f"if({is_label(cell, ReadOptions())}, {says_yes(cell)}, null)"


def _find_flag(
    space: Workspace, table: Table, pairs: str, rest: list[int], options: ReadOptions
) -> int | None:
    """The column among the `rest` that marks the rows, given a query for their nodes and labels."""
    counts = table.load(
        space,
        f"""select count(distinct node), count(distinct label), count(distinct (node, label))
        from ({pairs}) t(node, label) where label is not null""",
    )
    ids, labels, different = space.one(f"from {counts}")
    if different == ids or (may_be_mistakes(different - ids, ids) and not options.asked_task):
        return None
    flags = [index for index in rest if _is_flag(space, table, index)]
    words = {index: set(words_of(table.columns[index])) for index in flags}
    named = [index for index in flags if words[index] & _APPLIES]
    is_grid = different == ids * labels and ids >= _FEWEST_IDS
    is_dense = different - ids > _DENSE * ids * (labels - 1)
    if not (named or is_grid or (flags and is_dense)):
        return None
    found = named or flags
    if len(found) == 1 and (named or is_grid) and not words[found[0]] & _OPPOSITES:
        return found[0]
    names = shortlist((table.columns[index] for index in found or rest), FEW_NAMES)
    raise InputError(
        f"{table.name} has several rows for an id, and {names} may say which of their labels "
        "apply. Keep only the rows that do, and only their ids and labels, or say so in one "
        "column of yes and no that is called 'applies'."
    )


def _is_flag(space: Workspace, table: Table, index: int) -> bool:
    """Whether some rows say yes, and the others no or nothing."""
    found = space.rows(f"select distinct {_answer(table, index)} from {table.sql} limit 4")
    return {"1"} < {answer for (answer,) in found} <= {"1", "0", None}
