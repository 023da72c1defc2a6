"""Tables in JSON: a record on each line, or an array of records."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import BYTE_ORDER_MARK, first_bytes, in_utf8, opened_text
from nodelabel.tables.formats.frames import StoredIndex, from_frame, typed_table
from nodelabel.tables.table import FEW_NAMES, Table, path_literal, shortlist, unreadable
from nodelabel.tables.workspace import Workspace, literal

_WHOLE = ("BIGINT", "UBIGINT", "HUGEINT")
_START_CHARACTERS = 1000  # to find the first brackets in, past any indentation


def load_document(path: Path, name: str, encoding: str | None) -> Any:
    """The file's one JSON value, or None if it is a run of records, which DuckDB reads faster."""
    with opened_text(path, name, encoding) as file:
        start = "".join(file.read(_START_CHARACTERS).split())
        if not start:
            raise InputError(f"{name} is empty.")
        if start.startswith("[{"):
            return None
        file.seek(0)
        lines = (line for line in file if not line.isspace())
        first = next(lines)
        second = next(lines, "")
        if first.lstrip().startswith("{") and first.rstrip().endswith("}") and second:
            return None
        text = first + second + "".join(lines)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise unreadable(f"{name}, as JSON,", error) from error


def read_json(
    space: Workspace, path: Path, name: str, document: Any, encoding: str | None
) -> Table:
    """`document` is what `load_document` gave."""
    if document is None:
        return _read_records(space, path, name, encoding)
    return _document_table(space, document, name)


def _document_table(space: Workspace, document: Any, name: str) -> Table:
    """A table from one JSON value: rows as arrays, records under a key, or pandas' layouts."""
    if isinstance(document, list) and all(isinstance(row, list) for row in document):
        return from_frame(space, document, name)
    if isinstance(document, dict) and document:
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            names = document["columns"]
            rows = [dict(zip(map(str, names), row, strict=False)) for row in document["data"]]
            return _records_table(space, rows, name)
        tables = [value for value in document.values() if value and _is_list_of(value, dict)]
        if len(tables) == 1:
            return _records_table(space, tables[0], name)
        if _is_list_of(list(document.values()), dict):  # each column maps the index to its cells
            index = dict.fromkeys(key for cells in document.values() for key in cells)
            if len(index) >= len(document):
                rows = [
                    {column: cells.get(key) for column, cells in document.items()} for key in index
                ]
                return _records_table(space, rows, name)
    keys = ""
    if isinstance(document, dict):
        keys = f" Its keys are: {shortlist(document, FEW_NAMES)}."
    raise InputError(
        f"{name} is JSON, but neither a list of records nor a graph with 'nodes' and 'links' or "
        f"'edges'.{keys}"
    )


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _records_table(space: Workspace, rows: list[dict[str, Any]], name: str) -> Table:
    path = space.folder / space.new_name()
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return _read_records(space, path, name, encoding=None)


def _read_records(space: Workspace, path: Path, name: str, encoding: str | None) -> Table:
    """The keys of all records are the columns. Those of nested objects are joined with dots.

    DuckDB's own typing is not used, because it would respell ids that look like dates or UUIDs.
    """
    if encoding is None and first_bytes(path, len(BYTE_ORDER_MARK)) == BYTE_ORDER_MARK:
        encoding = "utf-8-sig"
    path = in_utf8(space, path, name, encoding)
    records = space.new_name()
    source = f"""read_json_objects({path_literal(path.resolve())}, format = 'auto',
        compression = 'uncompressed', hive_partitioning = false)"""
    try:
        space.db.execute(f"create table {records} as select json from {source}")
        (structure,) = space.one(f"select json_group_structure(json) from {records}")
        first = space.one(f"select json_structure(json) from {records} limit 1")
    except duckdb.Error as error:
        raise unreadable(f"{name}, as JSON,", error) from error
    structure = json.loads(structure) if structure else None
    if not isinstance(structure, dict) or not structure:
        raise InputError(f"{name} must hold JSON objects, one for each row.")

    # The order in which threads meet the keys is not fixed, so the first record sets it.
    keys = dict.fromkeys([*json.loads(first[0]), *sorted(structure)])
    fields = list(_fields({key: structure[key] for key in keys if key in structure}))
    pointers = ", ".join(literal(_pointer(steps)) for steps, _ in fields)
    cells = ", ".join(
        f"{_typed(f'cells[{place}]', kind)} as c{place}"
        for place, (_, kind) in enumerate(fields, 1)
    )
    texts = f"select json_extract_string(json, [{pointers}]) as cells from {records}"
    names = [".".join(steps) for steps, _ in fields]
    relation = f"(select {cells} from ({texts}))"
    return typed_table(space, relation, name, names=names, index=StoredIndex([]), added={})


def _fields(structure: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[Any, Any]]:
    """The keys that lead to each value, and DuckDB's type for it."""
    for key, kind in structure.items():
        if isinstance(kind, dict) and kind:
            yield from _fields(dict(sorted(kind.items())), (*above, key))
        else:
            yield (*above, key), kind


def _pointer(steps: tuple[str, ...]) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)


def _typed(text: str, kind: Any) -> str:
    if isinstance(kind, list):
        item = "double" if kind[0] in (*_WHOLE, "DOUBLE") else "varchar"
        return f"""from_json({text}, '["{item}"]')"""
    if kind in _WHOLE:
        return f"{text}::hugeint"
    return f"{text}::{kind}" if kind in ("DOUBLE", "BOOLEAN") else text
