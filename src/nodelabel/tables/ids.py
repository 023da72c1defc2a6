"""Finds the ids of a table of nodes or labels, and whether its first row is already one of them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables import names
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.row_counters import node_ids_beside
from nodelabel.tables.samples import (
    MOST_COLUMNS,
    Sample,
    Sampler,
    is_fraction,
    is_whole,
    shaped_like,
)
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

ROW_NUMBERS = "(row)"  # the name of the id column that a table without one is given
_PROSE_WORDS = 4  # on average; people's names have fewer
_PROSE_LETTERS = 12  # in a script without spaces
_PROSE_WORDS_ALONE = 1.5  # in a table's only column, which is more likely a text than an id
_FIRST_UNSPACED = 0x0E00  # Thai; the scripts without spaces come from here on in Unicode
_ROWS_PER_MISTAKE = 20  # a column of ids may repeat or lack one in so many
_MOST_COPIES = 4  # of each row, on average; with more, the rows are not one for each node
_FEW_VALUES = 10  # so few may be categories that are called like nodes
_NEARLY_ALL = 0.9  # of the numbers that are referred to, which a column that repeats must hold


def usual_id_column(table: Table, name: str | None, label_column: int | None) -> int:
    """The column of that name, or one called `id`, or the first that is not the label."""
    if name is not None:
        index = table.require(name, "the ids")
    elif (found := table.find(*names.ID_NAMES)) is not None:
        index = found
    else:
        index = 1 if label_column == 0 and len(table.columns) > 1 else 0
    if index == label_column:
        raise InputError(
            f"{table.name}: {table.columns[index]!r} cannot hold both the ids and the labels. "
            "Name the two columns with --id and --label."
        )
    return index


def find_id_column(
    sampler: Sampler,
    table: Table,
    name: str | None,
    label_column: int | None,
    others: Sequence[Table],
    features: Collection[str] = (),
) -> int | None:
    """None if the table has no ids. The `others`, of edges and labels, refer to its nodes.

    `features` are the columns that the options give a role or leave out.
    """
    found = _first_choice(sampler, table, name=name, label_column=label_column, others=others)
    if found is None or name is not None or not others:
        return found
    taken = {label_column, *map(table.find, features)}
    return node_ids_beside(sampler, table, first_choice=found, taken=taken, others=others)


def _first_choice(
    sampler: Sampler,
    table: Table,
    name: str | None,
    label_column: int | None,
    others: Sequence[Table],
) -> int | None:
    if name == "none" and table.find(name) is None:
        return None
    if name == ROW_NUMBERS:  # from a model that was trained on a table without ids
        return table.find(*names.ID_NAMES)
    if len(table.columns) == 1 and label_column == 0 and table.find(*names.ID_NAMES) is None:
        return None
    first = usual_id_column(table, name, label_column)
    if name is not None or table.find(*names.ID_NAMES) is not None:
        return first

    columns = [
        index
        for index, column in enumerate(table.columns)
        if index < MOST_COLUMNS or index == label_column or names.names_an_id(column)
    ]
    sample = sampler.first_rows(table, columns)
    free = [index for index in columns if index != label_column]
    different_rows = len(set(zip(*sample.columns.values(), strict=True)))
    distinct = [index for index in free if _is_distinct(sample, index, different_rows)]
    alone = len(free) == 1 and not others  # so it is all that there is to learn from
    is_feature = _is_feature(table.columns[first], sample.filled(first), alone)
    nameless = plain(table.columns[first]) in ("", "unnamed0")
    if not sample.rows or (first in distinct and not is_feature and not nameless):
        return first

    called_ids = [index for index in distinct if names.names_an_id(table.columns[index])]
    if others:
        candidates = list(dict.fromkeys([*called_ids, first, *distinct]))
        referred = _referred_to(sampler, others)
        hits = {
            index: _hits(table, sample, index, referred, distinct=index in distinct)
            for index in candidates
        }
        best = max(candidates, key=hits.__getitem__)
        if hits[best]:
            return best
        if not called_ids and sum(map(is_whole, referred)) < 2:
            return first  # row numbers would match nothing either
    if called_ids and not nameless:
        return called_ids[0]
    return first if nameless or names.names_nodes(table.columns[first]) else None


def _is_distinct(sample: Sample, index: int, different_rows: int) -> bool:
    """Whether a column tells the rows apart, but for a few that may be mistakes."""
    count = len(set(sample.filled(index)))
    mistakes = max(different_rows // _ROWS_PER_MISTAKE, 1)
    return count >= different_rows - mistakes and count > sample.rows / _MOST_COPIES


def _is_feature(name: str, cells: list[str], alone: bool) -> bool:
    """Whether a column has prose, lists or measurements, though they may all differ."""
    if names.names_an_id(name) or not cells:
        return False
    words = sum(len(cell.split()) for cell in cells) / len(cells)
    letters = sum(ord(letter) >= _FIRST_UNSPACED for cell in cells for letter in cell) / len(cells)
    return (
        words >= (_PROSE_WORDS_ALONE if alone else _PROSE_WORDS)
        or letters >= _PROSE_LETTERS
        or names.names_prose(name)
        or names.names_a_measure(name)
        or sum(is_fraction(cell) or cell[0] == "[" for cell in cells) > len(cells) / 2
    )


def _referred_to(sampler: Sampler, tables: Sequence[Table]) -> set[str]:
    """The cells at the start of tables of edges or labels, where a header may have ids too."""
    cells = set()
    for table in tables:
        sample = sampler.first_rows(table, range(min(len(table.columns), MOST_COLUMNS)))
        cells |= sample.values() | set(table.columns)
    return cells


def _hits(table: Table, sample: Sample, index: int, referred: set[str], distinct: bool) -> int:
    """How many of a column's values other tables refer to, or 0 if chance would explain it."""
    values = set(sample.filled(index))
    name = table.columns[index]
    found = values & referred
    if not all(is_whole(value) or is_fraction(value) for value in found):
        mostly_referred = len(values) > _FEW_VALUES and len(found) > len(values) / 2
        return len(found) if distinct or mostly_referred else 0
    if distinct and (not name or names.names_nodes(name)):
        return len(found)
    numbers = sum(map(is_whole, referred))
    enough = min(len(values), numbers) / 2 if distinct else _NEARLY_ALL * numbers
    return len(found) if len(found) > enough and not names.names_a_measure(name) else 0


def with_row_numbers(space: Workspace, table: Table, source: Any) -> Table:
    """The table with a last column that counts its rows from 0, or has its `source`'s index."""
    index = source.index if isinstance(source, pd.DataFrame) else None
    if index is not None and index.is_unique and index.name is None and index.dtype.kind in "iu":
        words = space.listed(list(map(str, index)))
        number = "word::bigint"
        beside = f"positional join (select word from {words})"
        space.notes.append(f"{table.name} has no id column, so its index serves (see --id).")
    else:
        number = "row_number() over () - 1"
        beside = ""
        space.notes.append(f"{table.name} has no ids, so its rows are numbered from 0 (see --id).")
    cells = f"columns('^c[0-9]'), {number} as c{len(table.columns)}"
    return replace(
        table,
        columns=[*table.columns, ROW_NUMBERS],
        types=[*table.types, "BIGINT"],
        head=[[*row, ""] for row in table.head],
        scan=lambda header: f"(select {cells} from {table.scan(header)} {beside})",
    )


def starts_with_a_node(
    sampler: Sampler, table: Table, options: ReadOptions, edges: Sequence[Table] | None
) -> bool:
    """Whether a text file of ids and labels has no header.

    Its first id is looked for among the nodes or, if it stands for the nodes, among the `edges`.
    """
    if not (table.head and table.has_header) or len(table.columns) != 2:
        return False
    given = [name for name in (options.id, options.label) if name and not name.isdecimal()]
    if table.find(*given, *names.ID_NAMES) is not None:
        return False
    sample = sampler.first_rows(table)
    first = sampler.keys(table, table.columns)
    id_column = id_of_two(sample)
    node, label = first[id_column], first[1 - id_column]
    ids = set(sample.filled(id_column))
    labels = set(sample.filled(1 - id_column))
    if not node or (names.are_positions(first) and (node in ids or label not in labels)):
        return False  # as pandas names an index, or the columns of an array
    if shaped_like(node, ids) or (edges is None and sampler.listed([node])):
        return True
    if names.names_nodes(node):
        return False
    if label in labels and not all(map(is_whole, ids)):
        return True
    if edges is None:
        return False
    return any(
        sampler.mentions(edge_table.without_header(), [table.columns[id_column]])
        for edge_table in edges
        if node not in edge_table.columns or label in labels
    )


def id_of_two(sample: Sample) -> int:
    """Of an id and a label without names, the id comes first, unless only the second could be."""
    first, second = (len(set(sample.filled(index))) for index in (0, 1))
    return 1 if second == sample.rows and first < sample.rows else 0
