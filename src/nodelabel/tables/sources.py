"""Opens a path or a data frame as a `Table`."""

import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

from nodelabel.errors import InputError
from nodelabel.tables.delimited import read_rows, read_text
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table, path_literal, shortlist, unreadable
from nodelabel.tables.workspace import Workspace


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"The file {source} does not exist.")
    return path


def open_table(space: Workspace, source: Any, kind: str, options: ReadOptions) -> Table:
    """`kind` says what the table is for: nodes, edges or labels."""
    if not is_path(source):
        return from_frame(space, source, f"the {kind} table")
    path, name = existing(source), str(source)
    if path.is_dir():
        if not any(path.glob("*.parquet")):
            raise InputError(f"{name} is a folder. Name the file that holds the {kind}.")
        return _parquet(space, path_literal(path.resolve()) + " || '/*.parquet'", name)
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe, (path := space.folder / space.new_name()).open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return _parquet(space, path_literal(path.resolve()), name)
    if start == b"PK\x03\x04":
        return _spreadsheet(space, path, name, kind, options.sheet)
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{name} is an old or protected Excel file. Save it as .xlsx or CSV.")
    return read_text(space, path, name, options)


class _ArrowStream:
    """Shows DuckDB a frame's Arrow interface alone, which needs no PyArrow."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def from_frame(space: Workspace, frame: Any, name: str) -> Table:
    if hasattr(frame, "collect") and hasattr(frame, "collect_schema"):  # a lazy Polars frame
        frame = frame.collect()
    if isinstance(frame, pd.Series):
        frame = frame.rename_axis(frame.index.name or "id").to_frame(frame.name or "label")
    if isinstance(frame, pd.DataFrame) or not hasattr(frame, "__arrow_c_stream__"):
        try:
            frame = pd.DataFrame(frame)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be a path or a data frame: {error}") from error
        if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
            frame = frame.reset_index(drop=frame.index.name in frame.columns)
        names = list(map(str, frame.columns))
        frame = frame.set_axis([f"c{index}" for index in range(len(names))], axis=1)
    else:
        names = list(getattr(frame, "column_names", None) or frame.schema.names())
        frame = _ArrowStream(frame)
    if not names:
        raise InputError(f"{name} has no columns.")
    view = space.new_name()
    try:
        space.db.execute(f"set pandas_analyze_sample = {2**31}")
        space.db.register(f"{view}_frame", frame)
        space.db.execute(f"create table {view} as from {view}_frame")
    except duckdb.Error as error:
        raise unreadable(name, error) from error
    return _typed(space, view, name, names)


def _parquet(space: Workspace, path: str, name: str) -> Table:
    try:
        return _typed(space, f"read_parquet({path}, hive_partitioning = false)", name)
    except duckdb.Error as error:
        raise unreadable(name, error) from error


def _typed(space: Workspace, relation: str, name: str, names: list[str] | None = None) -> Table:
    described = space.rows(f"describe from {relation}")
    cells = ", ".join(f"c{index}" for index in range(len(described)))
    names = names or ["" if row[0].startswith("__index_level_") else row[0] for row in described]
    sql = f"(from {relation} as source({cells}))"
    return Table(name, [it.strip() for it in names], [row[1] for row in described], lambda _: sql)


def _spreadsheet(space: Workspace, path: Path, name: str, kind: str, wanted: str | None) -> Table:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title.casefold(): sheet for sheet in book.worksheets}
            sheet = sheets.get(kind) or (
                sheets.get(wanted.casefold()) if wanted else book.worksheets[0]
            )
            if sheet is None:
                raise InputError(
                    f"{name} has no sheet {wanted!r}. It has: {shortlist(book.sheetnames)}."
                )
            sheet.reset_dimensions()  # some programs write wrong ones
            rows = list(sheet.values)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways
        raise unreadable(f"{name}, as an .xlsx workbook,", error) from error
    if len(sheets) > 1:
        space.notes.append(f"{name}: the {kind} come from the sheet {sheet.title!r} (see --sheet).")
    used = sorted({index for row in rows for index, cell in enumerate(row) if cell is not None})
    cells = ([_cell(row[index]) if index < len(row) else None for index in used] for row in rows)
    return read_rows(space, cells, name)


def _cell(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
