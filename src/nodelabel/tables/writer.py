"""Writes a table as CSV, TSV, Parquet or xlsx, by the path's extension."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import pandas as pd

from nodelabel.errors import InputError
from nodelabel.support.files import replacing
from nodelabel.tables.workspace import Workspace, literal, workspace

_FORMATS = {
    ".csv": "format csv, compression none",
    ".csv.gz": "format csv, compression gzip",
    ".tsv": "format csv, delimiter '\t', compression none",
    ".tsv.gz": "format csv, delimiter '\t', compression gzip",
    ".parquet": "format parquet",
    ".xlsx": "xlsx",
}
_SHEET_ROWS = 1_048_575  # Excel's limit, less the header


def check_format(path: Path, rows: int = 0) -> str:
    found = next((form for end, form in _FORMATS.items() if path.name.lower().endswith(end)), None)
    if found is None:
        raise InputError(
            f"{path} must end in one of {', '.join(_FORMATS)}, which picks its format."
        )
    if found == "xlsx" and rows > _SHEET_ROWS:
        raise InputError(
            f"{path}: a sheet holds {_SHEET_ROWS:,} rows, not {rows:,}. Use .csv or .parquet."
        )
    return found


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Replace `path` whole or not at all. Text stays text when a spreadsheet opens it."""
    if check_format(path, len(frame)) == "xlsx":
        from nodelabel.tables.workbook_writer import write_workbook  # openpyxl is slow to import

        write_workbook(frame, path)
        return
    with workspace() as space:
        positions = [f"c{index}" for index in range(frame.shape[1])]
        space.db.register("frame", frame.set_axis(positions, axis=1))
        cells = (
            f"c{index}" if kind.kind in "biuf" else f"c{index}::varchar as c{index}"
            for index, kind in enumerate(frame.dtypes)
        )
        write_query(space, f"select {', '.join(cells)} from frame", list(frame.columns), path)


def write_query(space: Workspace, query: str, names: Sequence[object], path: Path) -> None:
    """As `write_table`, for a query of the columns ``c0``, ``c1``, …."""
    if (form := check_format(path)) == "xlsx":
        write_table(space.db.sql(query).df().set_axis(names, axis=1), path)
        return
    cells = []
    for name, (cell, kind, *_) in zip(names, space.rows(f"describe {query}"), strict=True):
        value = f"escaped({cell})" if "csv" in form and kind == "VARCHAR" else cell
        quoted = str(name).replace('"', '""')
        cells.append(f'{value} as "{quoted}"')
    with replacing(path) as draft:
        try:
            space.db.execute(
                f"copy (select {', '.join(cells)} from ({query})) to {literal(draft)} ({form}, "
                f"use_tmp_file false)"
            )
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from error
