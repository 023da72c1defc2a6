"""Turns an adjacency matrix, or edges in two long rows, into a table with a row for each edge."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.errors import InputError
from nodelabel.tables import all_pairs, names, numbers
from nodelabel.tables.adjacency import WIDE, Matrix, TwoRows, are_names, named_like_totals
from nodelabel.tables.formats.network import Network
from nodelabel.tables.formats.node_ids import KnownIds, choose_ids
from nodelabel.tables.nodes import NodeRows, add_unlisted
from nodelabel.tables.samples import Sampler, is_whole
from nodelabel.tables.sources import from_frame
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace, literal

_EDGE_COLUMNS = ("source", "target", "weight")
_ROUNDING = 1e-6  # by which a total may differ from the sum of its entries


def as_edge_table(space: Workspace, layout: Matrix | TwoRows, name: str, nodes: NodeRows) -> Table:
    """A table of source, target and weight."""
    if isinstance(layout, TwoRows):
        space.notes.append(f"{name}: each column was read as an edge, from its first row down.")
        return from_frame(space, dict(zip(_EDGE_COLUMNS, layout.rows, strict=False)), name)

    table, named_rows, column_ids = layout
    entries = range(1 if named_rows else 0, len(table.columns))
    cells = ", ".join(f"c{index}::varchar" for index in entries)
    row_name = table.text(0) if named_rows else "null::varchar"
    matrix = table.load(space, f"select {row_name} as name, [{cells}] as cells from {table.sql}")
    row_ids = space.arrays(f"select name from {matrix}")[0].tolist() if named_rows else column_ids
    if not column_ids:
        column_ids = row_ids
    if row_ids is None or column_ids is None or _only_count_rows(space, row_ids, column_ids, nodes):
        row_ids = column_ids = _ids_by_position(space, len(entries), name, nodes, first=None)
    if not are_names(row_ids):
        raise InputError(f"{name}: each row of an adjacency matrix needs a name of its own.")

    weight = all_pairs.says_yes("cell")
    edges = table.load(
        space,
        f"""select sources.word as c0, targets.word as c1, {weight} as c2
        from (select rowid as row, unnest(cells) as cell, unnest(range({len(entries)})) as place
            from {matrix}) entries
        join {space.listed(row_ids)} sources on sources.place = row
        join {space.listed(column_ids)} targets on targets.place = entries.place
        where cell <> '0' and not {numbers.is_missing("cell")}
            and try_cast(replace({weight}, ',', '.') as double) is distinct from 0""",
    )
    space.db.execute(f"drop table {matrix}")
    ids = [*row_ids, *column_ids]
    if named_rows:
        margins = _drop_margins(space, edges, name, row=row_ids[-1], column=column_ids[-1])
        ids = [node for node in ids if node not in margins]
    _note_matrix(space, name, ids)
    return Table(
        name,
        columns=list(_EDGE_COLUMNS),
        types=["VARCHAR"] * len(_EDGE_COLUMNS),
        scan=lambda _: edges,
        delimiter=table.delimiter,
        numbered=False,
    )


def _drop_margins(space: Workspace, edges: str, name: str, row: str, column: str) -> set[str]:
    """Remove the last row and column of a crosstab, if they are no nodes but its totals."""
    margins = set()
    listed = Sampler(space).listed([row, column])
    for last, own, other in ((row, "c0", "c1"), (column, "c1", "c0")):
        if last in listed or is_whole(last):
            continue
        weight = "try_cast(replace(c2, ',', '.') as double)"
        lines, are_sums = space.one(f"""select count(*), bool_and(abs(gap) < {_ROUNDING}) from (
            select sum(if({own} = {literal(last)}, -1, 1) * {weight}) as gap
            from {edges} group by {other})""")
        if named_like_totals([last]) or (are_sums and lines >= WIDE):
            space.db.execute(f"delete from {edges} where {own} = {literal(last)}")
            margins.add(last)
    if margins:
        space.notes.append(f"{name}: left out the totals, {shortlist(sorted(margins))}.")
    return margins


def sparse_as_edge_table(space: Workspace, matrix: sp.coo_array, nodes: NodeRows) -> Table:
    name = "the edges matrix"
    matrix = matrix.tocsr().tocoo()  # which adds up repeated entries
    ids = _ids_by_position(space, matrix.shape[0], name, nodes, first=0)
    _note_matrix(space, name, ids)
    stored = matrix.data != 0
    by_row = np.array(ids, object)
    edges = {
        "source": by_row[matrix.row[stored]],
        "target": by_row[matrix.col[stored]],
        "weight": matrix.data[stored].astype(float),
    }
    return replace(from_frame(space, pd.DataFrame(edges), name), numbered=False)


def _note_matrix(space: Workspace, name: str, ids: list[str]) -> None:
    space.notes.append(f"{name} was read as an adjacency matrix.")
    add_unlisted(space, f"select word from {space.listed(ids)}", name)  # also those without an edge


def _node_keys(space: Workspace, nodes: NodeRows) -> list[str]:
    (keys,) = space.arrays(f"select key from roster where row < {nodes.count} order by row")
    return list(keys)


def _only_count_rows(
    space: Workspace, row_ids: list[str], column_ids: list[str], nodes: NodeRows
) -> bool:
    """Whether the names are the numbers that pandas or R gave, beside nodes with other ids."""
    counted = names.are_counted(row_ids)
    if not counted or row_ids != column_ids or len(row_ids) != nodes.count:
        return False
    return set(_node_keys(space, nodes)) != set(row_ids)


def _ids_by_position(
    space: Workspace, size: int, name: str, nodes: NodeRows, first: int | None
) -> list[str]:
    """The nodes of a matrix without names. `first` is its first row's number, if that is known."""
    keys = _node_keys(space, nodes)
    first = first if all(map(is_whole, keys)) else None
    network = Network(size, sources=np.empty(0), targets=np.empty(0), first_number=first)
    known = KnownIds(nodes.table.name, nodes.id_name, keys)
    ids = choose_ids(network, name, asked=None, known=known).values
    space.notes += network.notes
    return list(map(str, ids))
