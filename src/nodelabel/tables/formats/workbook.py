"""Excel workbooks (.xlsx), also those of NodeXL."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.delimited import HEAD_ROWS, read_rows
from nodelabel.tables.formats.network import id_text
from nodelabel.tables.formats.text_layout import count_titles, is_surely_header, names_given
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, shortlist, unreadable
from nodelabel.tables.workspace import Workspace

_SHEET_NAMES = {"nodes": ("nodes", "vertices"), "edges": ("edges", "links"), "labels": ("labels",)}
_MOST_HEADER_ROWS = 3  # as names for groups of columns may stand above the columns' own
_TOP_ROWS = 30  # of a sheet, within which its table starts
_NODEXL_FIRST_COLUMNS = ("vertex", "vertex1")
_NODEXL_OWN_COLUMNS = re.compile(
    r"id|dynamicfilter|addyourowncolumnshere|color|shape|size|opacity|imagefile|visibility|tooltip"
    r"|label(fillcolor|position|textcolor|fontsize)?|layoutorder|x|y|locked\?|polar(r|angle)"
    r"|width|style"
)


class _Traits(NamedTuple):
    """What a workbook holds that is slow to read."""

    merged_cells: bool
    formulas: bool
    uncalculated: bool  # whether it asks to be calculated when it is opened


class _Sheet(NamedTuple):
    title: str
    rows: list[list[str | None]]
    merged: list[Any]  # ranges of cells

    @classmethod
    def of(cls, sheet: Any, traits: _Traits) -> "_Sheet":
        rows = [[_text(cell) for cell in row] for row in _rows(sheet)]
        merged = list(sheet.merged_cells.ranges) if traits.merged_cells else []
        return cls(sheet.title, rows, merged)


def has_nodes_and_edges(path: Path, name: str) -> bool:
    """Whether the workbook has a sheet for each, and so is a whole graph."""
    with _opened(path, name, read_only=True) as book:
        return all(_sheet_for(book, kind) is not None for kind in ("nodes", "edges"))


def read_sheet(space: Workspace, path: Path, name: str, kind: str, options: ReadOptions) -> Table:
    """`kind` says what the table is for: nodes, edges or labels."""
    traits = _traits(path, name)
    with _opened(path, name, read_only=not traits.merged_cells, data_only=True) as book:
        sheet = _choose_sheet(book, name, kind, options)
        if len(book.worksheets) > 1:
            space.notes.append(
                f"{name}: the {kind} come from the sheet {sheet.title!r} (see --sheet)."
            )
        content = _Sheet.of(sheet, traits)
    return _sheet_table(space, path, name, content, traits=traits, options=options)


def read_sheets(
    space: Workspace, path: Path, name: str, options: ReadOptions
) -> dict[str, Callable[[], Table]]:
    """For the title of each sheet that is not empty, a function that gives its table."""
    traits = _traits(path, name)
    with _opened(path, name, read_only=not traits.merged_cells, data_only=True) as book:
        sheets = [_Sheet.of(sheet, traits) for sheet in book.worksheets]
    return {
        sheet.title.strip(): partial(
            _sheet_table, space, path, f"{name}, sheet {sheet.title!r}", sheet, traits, options
        )
        for sheet in sheets
        if any(cell and cell.strip() for row in sheet.rows for cell in row)
    }


def _sheet_table(
    space: Workspace, path: Path, name: str, sheet: _Sheet, traits: _Traits, options: ReadOptions
) -> Table:
    title, rows, merged = sheet
    width = max(map(len, rows), default=0)
    rows = [row + [None] * (width - len(row)) for row in rows]
    lacking = _formulas_without_values(path, name, title, rows=rows, traits=traits)
    cells = [[cell or "" for cell in row] for row in rows]

    filled = [number for number, row in enumerate(cells) if any(map(str.strip, row))]
    if not filled:
        raise InputError(f"{name} is empty.")
    used = [place for place in range(width) if any(row[place] for row in cells)]
    head = [[cells[number][place].strip() for place in used] for number in filled[:HEAD_ROWS]]
    above = _rows_above_header(head, options)
    if above:
        space.notes.append(f"{name}: skipped {above} rows above the table.")
    top = filled[above]
    if count := _fill_merged(cells, merged, top):
        space.notes.append(f"{name}: {count:,} merged cells were read as the value that they show.")

    for place, address in lacking.items():
        if plain(cells[top][place]) not in map(plain, options.ignore):
            raise InputError(
                f"{name}, cell {address}: the column {cells[top][place]!r} has formulas without "
                "values, as programs write them. Open the workbook in Excel or LibreOffice and "
                "save it, which calculates them."
            )
    if above and plain(head[above][0]) in _NODEXL_FIRST_COLUMNS:
        used = _without_nodexl_columns(space, name, cells[top:], used=used, options=options)
    body = (row for row in cells[top:] if any(row))
    return read_rows(space, [[row[place] for place in used] for row in body], name)


@contextmanager
def _opened(path: Path, name: str, **how: bool) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            yield openpyxl.load_workbook(file, **how)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise unreadable(f"{name}, as an .xlsx workbook,", error) from error


def _traits(path: Path, name: str) -> _Traits:
    """A search of the XML, which is far quicker than the parsing that it may spare."""
    merged_cells = formulas = uncalculated = False
    try:
        with ZipFile(path) as archive:
            for member in archive.namelist():
                if re.fullmatch(r"xl/(workbook|worksheets/[^/]*)\.xml", member):
                    xml = archive.read(member)
                    merged_cells |= b"mergeCell " in xml
                    formulas |= bool(re.search(rb"<(\w+:)?f[ >]", xml))
                    uncalculated |= b'fullCalcOnLoad="1"' in xml
    except Exception as error:  # zipfile and zlib each have errors of their own
        raise unreadable(f"{name}, as an .xlsx workbook,", error) from error
    return _Traits(merged_cells, formulas, uncalculated)


def _sheet_for(book: Any, kind: str) -> Any:
    sheets = {sheet.title.strip().casefold(): sheet for sheet in book.worksheets}
    return next((sheets[title] for title in _SHEET_NAMES[kind] if title in sheets), None)


def _choose_sheet(book: Any, name: str, kind: str, options: ReadOptions) -> Any:
    named = _sheet_for(book, kind)
    wanted = options.sheet
    if named is not None and (wanted is None or named.title.casefold() == kind):
        return named
    if wanted is None:
        return max(book.worksheets, key=lambda sheet: _merit(sheet, kind, options))
    for sheet in book.worksheets:
        if sheet.title.casefold() == wanted.casefold():
            return sheet
    if named is None:
        raise InputError(f"{name} has no sheet {wanted!r}. It has: {shortlist(book.sheetnames)}.")
    return named


def _merit(sheet: Any, kind: str, options: ReadOptions) -> tuple[bool, ...]:
    """Puts a table with the columns that are needed before cover sheets and hidden lists."""
    top = [[_text(cell) for cell in row] for row in islice(_rows(sheet), _TOP_ROWS)]
    filled = [[plain(cell) for cell in row if cell] for row in top]
    ends = (options.source or "source", options.target or "target")
    columns = ends if kind == "edges" else [options.label]
    needed = {plain(column) for column in columns if column}
    return (
        sheet.sheet_state == "visible",
        any(len(row) > 1 and needed <= set(row) for row in filled),
        any(len(row) > 1 for row in filled),
        any(filled),
    )


def _rows(sheet: Any) -> Any:
    """The cells, from A1 on."""
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # some programs write wrong ones
    return sheet.iter_rows(min_row=1, min_col=1)


def _text(cell: Any) -> str | None:
    """None for a cell that has no value. A formula's value may also be empty text."""
    value = cell.value
    if value is None:
        return "" if cell.data_type == "str" else None
    return id_text(value)


def _formulas_without_values(
    path: Path, name: str, title: str, rows: list[list[str | None]], traits: _Traits
) -> dict[int, str]:
    """For each column that has such formulas, the address of one."""
    if not traits.formulas:
        return {}
    with _opened(path, name, read_only=True) as book:
        formulas = [cell for row in _rows(book[title]) for cell in row if cell.data_type == "f"]
    values = [rows[cell.row - 1][cell.column - 1] for cell in formulas]
    all_placeholders = traits.uncalculated and set(values) == {"0"}  # XlsxWriter stores zeros
    return {
        cell.column - 1: cell.coordinate
        for cell, value in zip(formulas[::-1], values[::-1], strict=True)
        if value is None or all_placeholders
    }


def _rows_above_header(head: list[list[str]], options: ReadOptions) -> int:
    """Titles, and a row that names groups of columns, as NodeXL has it."""
    titles = count_titles(head, options.header)
    for number, row in enumerate(head[titles : titles + _MOST_HEADER_ROWS], titles):
        if options.header and (
            is_surely_header(row, options) or plain(row[0]) in _NODEXL_FIRST_COLUMNS
        ):
            return number
        if all(row):
            break
    return titles


def _fill_merged(cells: list[list[str]], merged: list[Any], top: int) -> int:
    """Give all cells of each merged range from row `top` on its value. Returns how many changed."""
    count = 0
    for area in merged:
        first_row, first_column = area.min_row - 1, area.min_col - 1
        if first_row >= len(cells) or first_column >= len(cells[0]):
            continue
        value = cells[first_row][first_column]
        for row in cells[max(first_row, top) : area.max_row]:
            if not any(row):  # the range makes a row taller, and adds none
                continue
            for place in range(first_column, min(area.max_col, len(row))):
                if row[place] != value:
                    row[place] = value
                    count += 1
    return count


def _without_nodexl_columns(
    space: Workspace, name: str, cells: list[list[str]], used: list[int], options: ReadOptions
) -> list[int]:
    """NodeXL's own columns are for drawing, and its ID is not what the edges name."""
    header = cells[0]
    named = names_given(options) | set(map(plain, [*options.roles, *options.ignore]))
    unnamed = [place for place in used if plain(header[place]) not in named]
    left_out = [place for place in unnamed if _NODEXL_OWN_COLUMNS.fullmatch(plain(header[place]))]
    if filled := [header[place] for place in left_out if any(row[place] for row in cells[1:])]:
        space.notes.append(f"{name}: left out NodeXL's own columns: {shortlist(filled)}.")
    return [place for place in used if place not in left_out]
