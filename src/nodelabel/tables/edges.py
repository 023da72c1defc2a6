"""Reads edge tables as pairs of the roster's rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.edge_columns import EdgeColumns
from nodelabel.tables.edge_list import EdgeList
from nodelabel.tables.id_lists import MARKS_SQL, one_row_for_each
from nodelabel.tables.matching import ROW_NUMBER, End, Referring, in_order, match_ids, stored
from nodelabel.tables.nodes import add_unlisted
from nodelabel.tables.numbers import marks_in, number_sql
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.several import joint_name
from nodelabel.tables.workspace import Workspace, literal

_MOST_WEIGHT = 1e300  # rules out infinity and NaN, which DuckDB sorts above all numbers


class EdgeFile(NamedTuple):
    columns: EdgeColumns
    directed: bool = True


class EdgeRows(NamedTuple):
    """One file's edges. An end that is empty is -1."""

    file: EdgeFile
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


def load_edges(
    space: Workspace,
    files: Sequence[EdgeFile],
    options: ReadOptions,
    ordered: bool = False,
    gaps: bool = False,
) -> list[EdgeRows]:
    """The roster gains their new ids. An empty end is an error, unless there may be `gaps`.

    If they are to be `ordered`, the edges are in the order of their table's rows.
    """
    tables = [_with_single_ids(space, file.columns) for file in files]
    if ordered:
        tables = [columns._replace(table=stored(space, columns.table)) for columns in tables]
    joins = match_ids(space, [_referring(columns, ordered) for columns in tables], gaps)
    weighted = any(columns.weight is not None for columns in tables)
    found = []
    for file, columns, joined in zip(files, tables, joins, strict=True):
        cells = ["coalesce(r0, -1)", "coalesce(r1, -1)"]
        if columns.weight is not None:
            cells.append(weight_sql(space, columns, joined, options))
        elif weighted:
            cells.append("1::double")
            space.notes.append(unweighted_note(columns))
        if ordered:
            sources, targets, *weights = in_order(space, joined, cells)
        else:
            sources, targets, *weights = space.arrays(f"select {', '.join(cells)} from {joined}")
        space.db.execute(f"drop table {joined}")
        file = file._replace(columns=columns)
        found.append(EdgeRows(file, sources, targets, weights[0] if weights else None))
    return found


def _referring(columns: EdgeColumns, ordered: bool) -> Referring:
    carried = [ROW_NUMBER] if ordered else []
    if columns.weight is not None:
        carried.append(f"{columns.weight_text()} as weight")
    return Referring(columns.table, [End(columns.source), End(columns.target)], carried)


def edge_list_of(files: Sequence[EdgeRows], size: int) -> EdgeList:
    """The edges of all files, each of which is directed or not, among so many nodes."""
    directed = any(rows.file.directed for rows in files)
    parts = []
    for file, sources, targets, weights in files:
        extra = [] if weights is None else [weights]
        parts.append([sources, targets, *extra])
        if directed and not file.directed:
            parts.append([targets, sources, *extra])
    arrays = parts[0]  # which spares a copy
    if len(parts) > 1:
        arrays = list(map(np.concatenate, zip(*parts, strict=True)))
    count = sum(len(rows.sources) for rows in files)
    return EdgeList(
        sources=arrays[0],
        targets=arrays[1],
        weights=arrays[2] if len(arrays) > 2 else None,
        size=size,
        directed=directed,
        facts=facts_of([rows.file.columns for rows in files], count),
    )


def facts_of(tables: Sequence[EdgeColumns], rows: int) -> dict[str, Any]:
    weighted = [columns for columns in tables if columns.weight is not None]
    name = joint_name([columns.table for columns in tables])
    described = weighted[0] if weighted else tables[0]
    return described.facts(rows) | {"name": name}


def unweighted_note(columns: EdgeColumns) -> str:
    return f"{columns.table.name} has no weights, so each of its edges weighs 1 (see --weight)."


def _with_single_ids(space: Workspace, columns: EdgeColumns) -> EdgeColumns:
    for end, separator in columns.lists:
        table = columns.table
        space.notes.append(f"{table.name}: {table.columns[end]!r} was read as lists of neighbours.")
        other = columns.target if end == columns.source else columns.source
        # A node with an empty list has no edge to bring it in.
        owners = table.load(space, f"select {table.text(other)} from {table.sql}")
        add_unlisted(space, f"from {owners} as owners(id) where id not in {MARKS_SQL}", table.name)
        columns = columns._replace(table=one_row_for_each(table, end, separator))
    return columns


def weight_sql(space: Workspace, columns: EdgeColumns, joined: str, options: ReadOptions) -> str:
    table = columns.table
    weight = columns.weight
    assert weight is not None
    sql = "try_cast(weight as double)"
    commas = options.decimal == "," or "," in marks_in(table)
    if commas or space.one(f"from {joined} where {sql} is null limit 1"):
        sql = number_sql(
            space,
            table,
            joined,
            text="tidy(weight)",
            name=table.columns[weight],
            decimal=options.decimal,
        )
    usable = f"coalesce({sql} between 0 and {_MOST_WEIGHT}, false)"
    if bad := space.one(f"select weight from {joined} where not {usable} limit 1"):
        (written,) = bad
        cell = "null" if written is None else literal(written)
        shown = "" if written is None else written
        place = table.row_where(space, f"{table.raw(weight)} is not distinct from {cell}")
        raise InputError(
            f"{place}: the weight {shown!r} is not a finite number of 0 or more. "
            "Mend it, or leave weights out with --weight none."
        )
    return sql
