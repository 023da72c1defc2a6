"""Recognises edges that do not come one to a row: adjacency matrices, and two long rows."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from nodelabel.core.column_names import plain, usual_ends
from nodelabel.errors import InputError
from nodelabel.tables import all_pairs, names, numbers
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.samples import Sample, Sampler, is_whole
from nodelabel.tables.sources import from_frame
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

WIDE = 8  # columns: more than a list of edges without a header is likely to have
_CELLS_CHECKED = 20  # columns, for whether they hold a matrix's entries; more would cost time
_MARGINS = ("all", "total", "totals", "grandtotal", "sum")  # as pandas, spreadsheets and R say
_MOSTLY_SHARED = 0.8  # of a matrix's names, for its rows and columns to be one set of nodes
_EDGE_PARTS = 3  # source, target and weight; a table no wider or no longer may be a list of edges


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
    is_long = len(source) > max(source.shape[1] / 2, 2)
    if not (is_long and source.index.isin(source.columns).all()):
        return source
    return source if source.index.name else source.rename_axis("id")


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
    if (height == 2 and width > _EDGE_PARTS) or (height == _EDGE_PARTS and width >= WIDE):
        array = array.T
    elif (height, width) == (2, _EDGE_PARTS) and array.dtype.kind in "iu":
        array = array.T  # PyTorch Geometric's layout; two weighted edges come as floats
    return from_frame(space, array, "the edges table")


def _is_adjacency(square: np.ndarray) -> bool:
    """A small square of numbers could as well be a few edges with their weights."""
    if len(square) >= WIDE:
        return True
    if len(square) < _EDGE_PARTS:
        return False
    binary = np.isin(square, (0, 1)).all()
    even_diagonal = len(set(square.diagonal())) == 1
    return bool(binary or (len(square) > _EDGE_PARTS and even_diagonal))


def find_layout(sampler: Sampler, table: Table, options: ReadOptions) -> Matrix | TwoRows | None:
    """None for a table that has a row for each edge, or for each node's neighbours."""
    width = len(table.columns)
    if width < _EDGE_PARTS or usual_ends(table.columns):
        return None
    told = [name for name in (options.source, options.target) if name]
    if told and all(table.find(name) is not None or not table.has_header for name in told):
        return None
    is_short = len(table.head) <= _EDGE_PARTS + 1  # there may be a header
    if table.head and is_short and (rows := _two_rows(sampler, table.head)):
        return rows
    sample = sampler.first_rows(table, range(min(width, _CELLS_CHECKED)))
    if not table.head and sample.rows <= _EDGE_PARTS < width:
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
        first = 0 if names.are_positions(rows[0]) else 1  # after the rows' names
        rows = [row[first:] for row in rows[1:]]
    elif usual_ends([row[0] for row in rows]):
        rows = [row[1:] for row in rows]
    fewest_edges = _EDGE_PARTS + 1 if len(rows) == 2 else WIDE
    if len(rows) not in (2, _EDGE_PARTS) or len(rows[0]) < fewest_edges:
        return None
    sources = {cell.removesuffix(".0") for cell in rows[0]}
    targets = {cell.removesuffix(".0") for cell in rows[1]}
    listed = sampler.listed(sources | targets)
    if len(rows[0]) < WIDE:
        return TwoRows(rows) if listed == sources | targets else None
    if (listed & sources and listed & targets) or sources & targets:
        return TwoRows(rows)
    return None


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
    if sample.total is None:
        sample = sample._replace(total=sampler.count(table))
    header = sampler.keys(table, table.columns)
    if matrix := _with_both_names(sampler, table, sample, header):
        return matrix
    if matrix := _with_column_names(sampler, table, sample, header):
        return matrix
    return _without_header(table, sample, header)


def are_names(cells: Sequence[str | None]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _with_both_names(
    sampler: Sampler, table: Table, sample: Sample, header: list[str]
) -> Matrix | None:
    """Names down the first column and along the header, as pandas, R and UCINET write."""
    corner, *columns = header
    rows = sample.filled(0)
    if not (table.has_header and are_names(columns) and are_names(sample.columns[0])):
        return None
    if _is_numbered_list(sample, columns):
        return None
    if rows == columns and corner not in rows:
        return Matrix(table, named_rows=True, column_ids=columns)
    if corner and numbers.looks_plain(corner):
        return None
    shared = set(rows).intersection(columns) - named_like_totals(columns)
    square = sample.total == len(columns)
    if square and len(shared) < len(rows) and _are_placeholders(columns, rows):
        return Matrix(table, named_rows=True, column_ids=None)
    if not square and len(columns) >= WIDE and all(map(is_whole, shared)) and shared:
        counted = names.are_counted(columns)
        if counted or len(shared) < _MOSTLY_SHARED * max(len(rows), len(columns)):
            raise InputError(
                f"{table.name} is a matrix of {sample.total:,} × {len(columns):,}, whose rows and "
                "columns seem to number different things alike. Give the names of one a prefix, "
                "or list the edges one to a row."
            )
    if len(shared) > max(min(len(rows), len(columns)) / 2, 1):
        return Matrix(table, named_rows=True, column_ids=columns)
    if len(columns) >= WIDE and len(sampler.listed(columns)) > len(columns) / 2:
        return Matrix(
            table, named_rows=True, column_ids=columns
        )  # from one kind of node to another
    return None


def _is_numbered_list(sample: Sample, columns: list[str]) -> bool:
    """Whether it is an array of edges, whose few columns pandas or R numbered like its rows."""
    if len(columns) >= WIDE or not _are_placeholders(columns):
        return False
    if sample.total != len(columns):
        return True
    cells = [sample.columns[index] for index in range(1, len(columns) + 1)]
    entries = np.array([list(map(_entry, column)) for column in cells])
    is_matrix = len(set(entries.diagonal())) == 1 or (entries == entries.T).all()
    return len(columns) <= _EDGE_PARTS and not (is_matrix or np.isin(entries, (0, 1)).all())


def named_like_totals(ids: Sequence[str]) -> set[str]:
    return {name for name in ids[-1:] if plain(name) in _MARGINS}


def _with_column_names(
    sampler: Sampler, table: Table, sample: Sample, header: list[str]
) -> Matrix | None:
    """A header above a square of entries."""
    square = sample.total == len(header) and _are_entries(sample.columns[0])
    if not (square and table.has_header and are_names(header)):
        return None
    in_words = not any(map(numbers.looks_plain, header))
    if len(sampler.listed(header)) == len(header) and in_words:
        return Matrix(table, named_rows=False, column_ids=header)
    if _are_placeholders(header) and _square_is_adjacency(sample, first_row=[]):
        return Matrix(
            table, named_rows=False, column_ids=header if names.are_positions(header) else None
        )
    if sampler.listed(header) and _square_is_adjacency(sample, first_row=[]):
        return Matrix(table, named_rows=False, column_ids=header)
    return None


def _without_header(table: Table, sample: Sample, header: list[str]) -> Matrix | None:
    """A text file whose first row is entries too, with or without a name before each row."""
    if not (table.head and table.has_header and _are_entries(header[1:])):
        return None
    if sample.total == len(header) - 1 and _are_entries([header[0], *sample.columns[0]]):
        entries = sample
        named_rows = False
    elif sample.total == len(header) - 2 and are_names([header[0], *sample.columns[0]]):
        columns = {index: cells for index, cells in sample.columns.items() if index}
        entries = sample._replace(columns=columns)
        named_rows = True
    else:
        return None
    if not _square_is_adjacency(entries, first_row=header[1:] if named_rows else header):
        return None
    return Matrix(table.without_header(), named_rows, column_ids=None)


def _square_is_adjacency(sample: Sample, first_row: list[str]) -> bool:
    if len(sample.columns) >= WIDE:
        return True
    rows: list[Sequence[str | None]] = list(zip(*sample.columns.values(), strict=True))
    if first_row:
        rows.insert(0, first_row)
    return _is_adjacency(np.array([[_entry(cell) for cell in row] for row in rows]))


def _entry(cell: str | None) -> float:
    if not cell:
        return 0.0
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float(cell.lower() in all_pairs.YES)


def _are_placeholders(header: list[str], rows: Sequence[str] = ()) -> bool:
    """Such as 0, 1, 2 from pandas, or V1, V2, V3 from R, which also puts X before a number."""
    places = [re.sub(r"^(V|X|column_?|Column ?)", "", name) for name in header]
    return places == rows or names.are_counted(places)
