"""Edges that do not come one to a row: adjacency matrices, and edges as two long rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.core.column_names import plain, usual_ends
from nodelabel.errors import InputError
from nodelabel.tables import all_pairs, names, numbers
from nodelabel.tables.formats.network import Network
from nodelabel.tables.formats.node_ids import KnownIds, choose_ids
from nodelabel.tables.nodes import NodeRows, add_unlisted
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sample, Sampler, is_whole
from nodelabel.tables.sources import from_frame
from nodelabel.tables.table import Table, shortlist
from nodelabel.tables.workspace import Workspace, literal

_WIDE = 8  # columns: more than a list of edges without a header is likely to have
_CELLS_CHECKED = 20  # columns, for whether they hold a matrix's entries
_MARGINS = ("all", "total", "totals", "grandtotal", "sum")  # as pandas, spreadsheets and R say


class Matrix(NamedTuple):
    """Where a table has the parts of an adjacency matrix."""

    table: Table
    named_rows: bool  # by the first column
    column_ids: list[str] | None


class TwoRows(NamedTuple):
    """The sources, the targets and perhaps the weights."""

    rows: list[list[Any]]


def is_array(source: Any) -> bool:
    return sp.issparse(source) or (isinstance(source, np.ndarray) and source.ndim == 2)


def with_row_names(source: Any) -> Any:
    """Keep the whole numbers that index a pandas frame, if they name the rows of a matrix."""
    if not isinstance(source, pd.DataFrame) or any(axis.nlevels > 1 for axis in source.axes):
        return source
    if all(axis.equals(pd.RangeIndex(len(axis))) for axis in source.axes):
        return source  # an array, to which pandas gave these numbers
    is_matrix = (
        len(source) > max(source.shape[1] / 2, 2) and source.index.isin(source.columns).all()
    )
    return source.rename_axis(source.index.name or "id") if is_matrix else source


def open_array(space: Workspace, array: Any) -> "Table | sp.coo_array":
    """A SciPy or NumPy array as an adjacency matrix if it is square, and else as a table."""
    height, width = array.shape
    if sp.issparse(array):
        if height != width:
            raise InputError(
                f"The edges are a sparse matrix of {height:,} × {width:,}, but an adjacency "
                "matrix is square."
            )
        return sp.coo_array(array)
    if height == width and array.dtype.kind in "biuf" and _is_adjacency(array):
        return sp.coo_array(np.nan_to_num(array.astype(float), posinf=np.inf))
    if (height == 2 and width > 3) or (height == 3 and width >= _WIDE):
        array = array.T
    elif (height, width) == (2, 3) and array.dtype.kind in "iu":
        array = array.T  # PyTorch Geometric's layout; two weighted edges come as floats
    return from_frame(space, array, "the edges table")


def _is_adjacency(square: np.ndarray) -> bool:
    """A small square of numbers could as well be a few edges with their weights."""
    if len(square) >= _WIDE:
        return True
    if len(square) < 3:
        return False
    binary = np.isin(square, (0, 1)).all()
    return bool(binary or (len(square) > 3 and len(set(square.diagonal())) == 1))


def find_layout(sampler: Sampler, table: Table, options: ReadOptions) -> Matrix | TwoRows | None:
    """None for a table that has a row for each edge, or for each node's neighbours."""
    width = len(table.columns)
    if width < 3 or usual_ends(table.columns):
        return None
    told = [name for name in (options.source, options.target) if name]
    if told and all(table.find(name) is not None or not table.has_header for name in told):
        return None
    if table.head and len(table.head) <= 4 and (rows := _two_rows(sampler, table.head)):
        return rows
    sample = sampler.first_rows(table, range(min(width, _CELLS_CHECKED)))
    if not table.head and sample.rows <= 3 and width > 3:
        cells = sampler.first_rows(table).columns.values()
        body = [[cell or "" for cell in row] for row in zip(*cells, strict=True)]
        if rows := _two_rows(sampler, [table.columns, *body], has_header=True):
            return rows
    return _matrix(sampler, table, sample)


def _two_rows(sampler: Sampler, rows: list[list[str]], has_header: bool = False) -> TwoRows | None:
    counted = names.are_positions(rows[0]) or names.are_positions(rows[0][1:])
    if has_header and not counted:
        return None
    if has_header or (counted and len(rows) > 2):  # pandas numbered the columns
        with_row_names = not names.are_positions(rows[0])
        rows = [row[with_row_names:] for row in rows[1:]]
    elif usual_ends([row[0] for row in rows]):
        rows = [row[1:] for row in rows]
    if len(rows) not in (2, 3) or len(rows[0]) < (4 if len(rows) == 2 else _WIDE):
        return None
    ends = [{cell.removesuffix(".0") for cell in row} for row in rows[:2]]
    listed = sampler.listed(ends[0] | ends[1])
    if len(rows[0]) < _WIDE:
        return TwoRows(rows) if listed == ends[0] | ends[1] else None
    return TwoRows(rows) if all(listed & end for end in ends) or ends[0] & ends[1] else None


def _are_entries(cells: Sequence[str | None]) -> bool:
    words = {*all_pairs.YES, *all_pairs.NO}
    return all(
        cell is None or numbers.looks_plain(cell.replace(",", ".")) or cell.lower() in words
        for cell in set(cells)
    )


def _matrix(sampler: Sampler, table: Table, sample: Sample) -> Matrix | None:
    if not sample.rows or not all(map(_are_entries, list(sample.columns.values())[1:])):
        return None
    if sample.total is None and sample.rows > len(table.columns):
        return None  # far longer than it is wide, which no adjacency matrix is
    sample = sample._replace(total=sample.total or sampler.count(table))
    header = sampler.keys(table, table.columns)
    return (
        _with_both_names(sampler, table, sample, header)
        or _with_column_names(sampler, table, sample, header)
        or _without_header(table, sample, header)
    )


def _are_names(cells: Sequence[str | None]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _with_both_names(
    sampler: Sampler, table: Table, sample: Sample, header: list[str]
) -> Matrix | None:
    """Names down the first column and along the header, as pandas, R and UCINET write."""
    (corner, *columns), rows = header, sample.filled(0)
    if not (table.has_header and _are_names(columns) and _are_names(sample.columns[0])):
        return None
    if _is_numbered_list(sample, columns):
        return None
    if rows == columns and corner not in rows:
        return Matrix(table, True, columns)
    if corner and numbers.looks_plain(corner):
        return None
    shared, square = (
        set(rows).intersection(columns) - _margins(columns),
        sample.total == len(columns),
    )
    if square and len(shared) < len(rows) and _are_placeholders(columns, rows):
        return Matrix(table, True, None)
    if not square and len(columns) >= _WIDE and all(map(is_whole, shared)) and shared:
        counted = any(names.are_positions(columns, first) for first in (0, 1))
        if counted or len(shared) < 0.8 * max(len(rows), len(columns)):
            raise InputError(
                f"{table.name} is a matrix of {sample.total:,} × {len(columns):,}, whose rows and "
                "columns seem to number different things alike. Give the names of one a prefix, "
                "or list the edges one to a row."
            )
    if len(shared) > max(min(len(rows), len(columns)) / 2, 1):
        return Matrix(table, True, columns)
    if len(columns) >= _WIDE and len(sampler.listed(columns)) > len(columns) / 2:
        return Matrix(table, True, columns)  # from one kind of node to another
    return None


def _is_numbered_list(sample: Sample, columns: list[str]) -> bool:
    """Whether it is an array of edges, whose few columns pandas or R numbered like its rows."""
    if len(columns) >= _WIDE or not _are_placeholders(columns):
        return False
    if sample.total != len(columns):
        return True
    entries = np.array([list(map(_entry, sample.columns[at + 1])) for at in range(len(columns))])
    is_matrix = len(set(entries.diagonal())) == 1 or (entries == entries.T).all()
    return len(columns) <= 3 and not (is_matrix or np.isin(entries, (0, 1)).all())


def _margins(ids: Sequence[str]) -> set[str]:
    return {name for name in ids[-1:] if plain(name) in _MARGINS}


def _with_column_names(
    sampler: Sampler, table: Table, sample: Sample, header: list[str]
) -> Matrix | None:
    """A header above a square of entries."""
    square = sample.total == len(header) and _are_entries(sample.columns[0])
    if not (square and table.has_header and _are_names(header)):
        return None
    in_words = not any(map(numbers.looks_plain, header))
    if len(sampler.listed(header)) == len(header) and in_words:
        return Matrix(table, False, header)
    if _are_placeholders(header) and _square_is_adjacency(sample, []):
        return Matrix(table, False, header if names.are_positions(header) else None)
    if sampler.listed(header) and _square_is_adjacency(sample, []):
        return Matrix(table, False, header)
    return None


def _without_header(table: Table, sample: Sample, header: list[str]) -> Matrix | None:
    """A text file whose first row is entries too, with or without a name before each row."""
    if not (table.head and table.has_header and _are_entries(header[1:])):
        return None
    if sample.total == len(header) - 1 and _are_entries([header[0], *sample.columns[0]]):
        entries, named_rows = sample, False
    elif sample.total == len(header) - 2 and _are_names([header[0], *sample.columns[0]]):
        columns = {index: cells for index, cells in sample.columns.items() if index}
        entries, named_rows = sample._replace(columns=columns), True
    else:
        return None
    is_matrix = _square_is_adjacency(entries, header[named_rows:])
    return Matrix(table.without_header(), named_rows, None) if is_matrix else None


def _square_is_adjacency(sample: Sample, first_row: list[str]) -> bool:
    if len(sample.columns) >= _WIDE:
        return True
    rows = [first_row] * bool(first_row) + list(zip(*sample.columns.values(), strict=True))
    return _is_adjacency(np.array([[_entry(cell) for cell in row] for row in rows]))


def _entry(cell: str | None) -> float:
    try:
        return float((cell or "0").replace(",", "."))
    except ValueError:
        return float((cell or "").lower() in all_pairs.YES)


def _are_placeholders(header: list[str], rows: Sequence[str] = ()) -> bool:
    """Such as 0, 1, 2 from pandas, or V1, V2, V3 from R, which also puts X before a number."""
    places = [re.sub(r"^(V|X|column_?|Column ?)", "", name) for name in header]
    return places == rows or any(names.are_positions(places, first) for first in (0, 1))


def as_edge_table(space: Workspace, layout: Matrix | TwoRows, name: str, nodes: NodeRows) -> Table:
    """A table of source, target and weight."""
    if isinstance(layout, TwoRows):
        space.notes.append(f"{name}: each column was read as an edge, from its first row down.")
        return from_frame(
            space, dict(zip(("source", "target", "weight"), layout.rows, strict=False)), name
        )

    table, named_rows, column_ids = layout
    entries = range(named_rows, len(table.columns))
    cells = ", ".join(f"c{index}::varchar" for index in entries)
    row_name = table.text(0) if named_rows else "null::varchar"
    matrix = table.load(space, f"select {row_name} as name, [{cells}] as cells from {table.sql}")
    row_ids = space.arrays(f"select name from {matrix}")[0].tolist() if named_rows else column_ids
    column_ids = column_ids or row_ids
    if row_ids is None or column_ids is None or _only_count_rows(space, row_ids, column_ids, nodes):
        row_ids = column_ids = _ids_by_position(space, len(entries), name, nodes, first=None)
    if not _are_names(row_ids):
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
        margins = _drop_margins(space, edges, name, row_ids[-1], column_ids[-1])
        ids = [node for node in ids if node not in margins]
    _note_matrix(space, name, ids)
    columns, types = ["source", "target", "weight"], ["VARCHAR"] * 3
    return Table(name, columns, types, lambda _: edges, delimiter=table.delimiter, numbered=False)


def _drop_margins(space: Workspace, edges: str, name: str, row: str, column: str) -> set[str]:
    """Remove the last row and column of a crosstab, if they are no nodes but its totals."""
    margins, listed = set(), Sampler(space).listed([row, column])
    for last, own, other in ((row, "c0", "c1"), (column, "c1", "c0")):
        if last in listed or is_whole(last):
            continue
        weight = "try_cast(replace(c2, ',', '.') as double)"
        lines, are_sums = space.one(f"""select count(*), bool_and(abs(gap) < 1e-6) from (
            select sum(if({own} = {literal(last)}, -1, 1) * {weight}) as gap
            from {edges} group by {other})""")
        if _margins([last]) or (are_sums and lines >= _WIDE):
            space.db.execute(f"delete from {edges} where {own} = {literal(last)}")
            margins.add(last)
    if margins:
        space.notes.append(f"{name}: left out the totals, {shortlist(sorted(margins))}.")
    return margins


def sparse_as_edge_table(space: Workspace, matrix: sp.coo_array, nodes: NodeRows) -> Table:
    name, matrix = "the edges matrix", matrix.tocsr().tocoo()  # which adds up repeated entries
    ids = _ids_by_position(space, matrix.shape[0], name, nodes, first=0)
    _note_matrix(space, name, ids)
    stored, by_row = matrix.data != 0, np.array(ids, object)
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
    counted = any(names.are_positions(row_ids, first) for first in (0, 1))
    if not counted or row_ids != column_ids or len(row_ids) != nodes.count:
        return False
    return set(_node_keys(space, nodes)) != set(row_ids)


def _ids_by_position(
    space: Workspace, size: int, name: str, nodes: NodeRows, first: int | None
) -> list[str]:
    """The nodes of a matrix without names. `first` is its first row's number, if that is known."""
    keys = _node_keys(space, nodes)
    first = first if all(map(is_whole, keys)) else None
    network = Network(size, np.empty(0), np.empty(0), first_number=first)
    known = KnownIds(nodes.table.name, nodes.table.columns[nodes.id_column], keys)
    ids = choose_ids(network, name, None, known).values
    space.notes += network.notes
    return list(map(str, ids))
