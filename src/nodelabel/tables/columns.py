"""Reads the values of the feature columns, each in its role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.matrices import FEW_COLUMNS
from nodelabel.core.nodes import MOST_VALUE
from nodelabel.tables import dates, numbers, vectors
from nodelabel.tables.cells import batches
from nodelabel.tables.column_values import NUMERIC_TYPE, Column, compact, listed_columns
from nodelabel.tables.nodes import NodeRows
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table
from nodelabel.tables.text_columns import TextReader, packed_text
from nodelabel.tables.workspace import Workspace

__all__ = ["Column", "Selection", "compact", "read_columns", "selections"]


class Selection(NamedTuple):
    """SQL for the feature columns, by their names in the node relation.

    Columns that start with plain numbers or dates are cast in the scan, with infinity for a cell
    that needs a closer look. They come as lists, ``n0``, ``n1``, …, as DuckDB pays for every column
    of a table. So do those of text, as ``w0``, ``w1``, …. A column of lists is ``v<index>``.
    """

    sql: dict[str, str]
    batches: list[Sequence[int]]  # the columns in each list
    dates: list[int]  # those among them that are dates
    words: list[int]  # the columns of text
    trusted_points: list[int]  # the columns of text in which a point was cast as a decimal mark


def selections(table: Table, roles: Mapping[int, str | None], options: ReadOptions) -> Selection:
    typed: list[int] = []  # numbers by their type
    texts: list[int] = []  # text that starts with plain numbers
    times: list[int] = []  # dates by their type, or text that starts with ISO ones
    words: list[int] = []  # other text
    doubt_points = numbers.points_may_group(table, options.decimal)
    cells = list(zip(*table.sample, strict=True))
    selected = {}
    for index, role in roles.items():
        kind = table.types[index]
        sample = set(cells[index]) if cells else set()
        if role in (None, "number", "boolean") and NUMERIC_TYPE.match(kind):
            typed.append(index)
        elif role in (None, "number") and _look_plain(sample, doubt_points):
            texts.append(index)
        elif role in (None, "date") and dates.are_plain(kind, sample) and not options.date_format:
            times.append(index)
        elif kind.endswith("]") and role in (None, "list", "tags"):
            selected[f"v{index}"] = f"c{index}"
        else:
            words.append(index)
    selected |= packed_text(table, words)
    cast = "coalesce(try_cast(x as double), if(x is null, 'nan', 'inf')::double)"
    if doubt_points:
        cast = f"if(contains(x, '.'), 'inf'::double, {cast})"
    lists: list[Sequence[int]] = []
    # Many columns of 32 bits are an embedding or the like, which would take twice the memory in 64.
    narrow = len(typed) > FEW_COLUMNS and all(table.types[index] == "FLOAT" for index in typed)
    kind = "float" if narrow else "double"
    for batch in batches(typed):
        items = ", ".join(f"coalesce(c{index}::{kind}, 'nan')" for index in batch)
        selected[f"n{len(lists)}"] = f"[{items}]"
        lists.append(batch)
    for batch in batches(texts):
        items = ", ".join(f"c{index}" for index in batch)
        selected[f"n{len(lists)}"] = f"[{cast} for x in [{items}]]"
        lists.append(batch)
    for batch in batches(times):
        items = ", ".join(dates.plain_seconds(f"c{index}", table.types[index]) for index in batch)
        selected[f"n{len(lists)}"] = f"[{items}]"
        lists.append(batch)
    trusted_points = [] if doubt_points or options.decimal else texts
    return Selection(
        sql=selected, batches=lists, dates=times, words=words, trusted_points=trusted_points
    )


def _look_plain(sample: set[str], doubt_points: bool) -> bool:
    if doubt_points and any("." in cell for cell in sample):
        return False
    if any(len(cell) >= vectors.FEWEST_BITS and re.match(vectors.BITS, cell) for cell in sample):
        return False
    return bool(sample) and all(map(numbers.looks_plain, sample))


def read_columns(
    space: Workspace,
    nodes: NodeRows,
    roles: Mapping[int, str | None],
    selected: Selection,
    options: ReadOptions,
) -> list[Column]:
    """The first rows only choose the quickest way to read a column. All rows decide its values."""
    found = _cast_columns(space, nodes, roles=roles, selected=selected, options=options)
    reader = TextReader(space, nodes, options)
    reader.unpack(nodes.relation, selected.words)
    reader.fetch([index for batch in selected.batches for index in batch if index not in found])
    reader.examine({index: role for index, role in roles.items() if index not in found})
    if "," in reader.certain_marks():  # so the points elsewhere may group thousands
        doubted = {index: roles[index] for index in selected.trusted_points if index in found}
        reader.fetch(list(doubted))
        reader.examine(doubted)
    found |= reader.read()
    return [found[index] for index in roles]


def _cast_columns(
    space: Workspace,
    nodes: NodeRows,
    roles: Mapping[int, str | None],
    selected: Selection,
    options: ReadOptions,
) -> dict[int, Column]:
    """The columns whose every cell was cast in the scan."""
    found = {}
    width = sum(map(len, selected.batches))
    first_cells = list(zip(*nodes.table.sample, strict=True))
    for number, batch in enumerate(selected.batches):
        columns = listed_columns(space, nodes.relation, f"n{number}", (nodes.count, len(batch)))
        for index, values in zip(batch, columns, strict=True):
            if not float(np.fmax.reduce(np.abs(values), initial=0)) > MOST_VALUE:
                name = nodes.table.columns[index]
                if index in selected.dates:
                    found[index] = Column(name, "date", values[:, None])
                    continue
                role = roles[index] or "number"
                found[index] = Column(name, role, compact(values[:, None], width))
                if first_cells and not options.decimal:
                    size = numbers.doubtful_size(set(first_cells[index]), values)
                    found[index] = replace(found[index], mark=".", doubtful=size)
    return found
