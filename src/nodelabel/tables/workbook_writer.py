"""Writes a table as an xlsx workbook."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from nodelabel.errors import InputError
from nodelabel.support.files import replacing
from nodelabel.tables.table import QUOTED_CHARACTERS

_CELL_CHARACTERS = 32_767  # Excel's limit
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Replace `path` whole or not at all. No text becomes a formula."""
    _check_texts(frame, path)
    with replacing(path) as draft:
        book = Workbook(write_only=True)
        sheet = book.create_sheet("labels")
        packed = io.BytesIO()  # openpyxl leaves a file open if it cannot write to it
        try:
            sheet.append([_cell(sheet, name) for name in frame.columns])
            for row in frame.itertuples(index=False):
                sheet.append([_cell(sheet, value) for value in row])
            sheet.close()
            book.save(packed)
        except BaseException as error:
            _discard(sheet)
            if type(error).__name__ == "SerialisationError":  # lxml's, which openpyxl may use
                raise OSError(str(error)) from error
            raise
        draft.write_bytes(packed.getbuffer())


def _check_texts(frame: pd.DataFrame, path: Path) -> None:
    columns = frame.select_dtypes(exclude=["number", "bool"])
    for texts in (frame.columns, *(column.dropna().unique() for _, column in columns.items())):
        for text in map(str, texts):
            if len(text) > _CELL_CHARACTERS or _NOT_IN_XML.search(text):
                start = text[:QUOTED_CHARACTERS]
                raise InputError(f"{path}: a sheet cannot hold {start!r}. Use .csv or .parquet.")


def _cell(sheet: Any, value: object) -> object:
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    text = WriteOnlyCell(sheet, value)
    text.data_type = "s"  # not a formula, even after "="
    return text


def _discard(sheet: Any) -> None:
    """Close and remove the temporary file of an unfinished sheet.

    openpyxl has no public way to. Left to the garbage collector, its streams would try to finish
    the file, and print a traceback each.
    """
    if sheet._writer is None:
        return
    for stream in (sheet._rows, sheet._writer):
        with suppress(Exception):  # the first failure is the one to report
            stream.close()
    Path(sheet._writer.out).unlink(missing_ok=True)
