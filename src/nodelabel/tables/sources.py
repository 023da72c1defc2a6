"""Opens a path or a data frame as a `Table`."""

import os
from pathlib import Path
from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables.delimited import read_text
from nodelabel.tables.formats import json_records, node_link
from nodelabel.tables.formats.frames import from_frame
from nodelabel.tables.formats.parquet import read_parquet
from nodelabel.tables.formats.signatures import File, Format, identify
from nodelabel.tables.formats.workbook import read_sheet
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

__all__ = ["existing", "from_frame", "is_path", "open_file", "open_table", "read_table"]


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def existing(source: Any) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"The file {source} does not exist.")
    return path


def open_file(space: Workspace, source: Any) -> File:
    return identify(space, existing(source), str(source))


def open_table(space: Workspace, source: Any, kind: str, options: ReadOptions) -> Table:
    """`kind` says what the table is for: nodes, edges or labels."""
    if not is_path(source):
        return from_frame(space, source, f"the {kind} table")
    return read_table(space, open_file(space, source), kind, options)


def read_table(space: Workspace, file: File, kind: str, options: ReadOptions) -> Table:
    path, name = file.path, file.name
    match file.format:
        case Format.TEXT:
            return read_text(space, path, name, options)
        case Format.PARQUET:
            return read_parquet(space, path, name)
        case Format.WORKBOOK:
            return read_sheet(space, path, name, kind, options)
        case Format.JSON:
            document = json_records.load_document(path, name, options.encoding)
            if not node_link.is_graph(document):
                return json_records.read_json(space, path, name, document, options.encoding)
    raise InputError(f"{name} holds a whole graph, and not a table of {kind}. Pass it as --graph.")
