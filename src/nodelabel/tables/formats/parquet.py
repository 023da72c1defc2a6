"""Parquet: one file, or a folder of parts that may differ in their columns and types."""

import re
from pathlib import Path
from urllib.parse import unquote

import duckdb

from nodelabel.errors import InputError
from nodelabel.tables.formats.files import first_bytes
from nodelabel.tables.formats.frames import UNNAMED_INDEX, StoredIndex, typed_table
from nodelabel.tables.table import EXAMPLES, Table, path_literal, shortlist, unreadable
from nodelabel.tables.workspace import Workspace, literal

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_SIGNATURE = b"PAR1"
_SORTED_DIGITS = 20  # numbers in paths are padded to this width, which no part's number exceeds


def parts_in(folder: Path) -> list[Path]:
    """The Parquet files at any depth, with part 2 before part 10."""

    def natural(path: Path) -> str:
        return re.sub(r"\d+", lambda number: number[0].zfill(_SORTED_DIGITS), str(path))

    parts = [
        file
        for file in _visible_files(folder)
        if file.suffix == ".parquet" or first_bytes(file, len(_SIGNATURE)) == _SIGNATURE
    ]
    return sorted(parts, key=natural)


def _visible_files(folder: Path) -> list[Path]:
    """Without what Spark and Hive keep for themselves, such as _SUCCESS and _temporary/."""

    def is_hidden(step: str) -> bool:
        return step.startswith(".") or (step.startswith("_") and "=" not in step)

    return [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(map(is_hidden, file.relative_to(folder).parts))
    ]


def read_parquet(space: Workspace, path: Path, name: str) -> Table:
    parts = parts_in(path) if path.is_dir() else [path]
    files = f"[{', '.join(path_literal(part.resolve()) for part in parts)}]"
    # DuckDB's own partitioning would also take columns from the folders above `path`.
    relation = f"read_parquet({files}, union_by_name = true, hive_partitioning = false)"
    try:
        names = [row[0] for row in space.rows(f"describe from {relation}")]
        index, added = _pandas_index(space, files=files, parts=parts, name=name, names=names)
        if path.is_dir():
            added |= _partition_columns(path, parts)
            _note_parts(space, path, name, parts=parts, files=files, names=names)
        return typed_table(space, relation, name, names=names, index=index, added=added)
    except duckdb.Error as error:
        raise unreadable(name, error) from error


def _for_each_part(values: list[str]) -> str:
    """SQL for the value that belongs to a row's file."""
    return f"[{', '.join(values)}][file_index::bigint + 1]"


def _partition_columns(folder: Path, parts: list[Path]) -> dict[str, str]:
    """SQL for the columns that Hive's layout keeps in folder names such as ``team=red``."""
    given = []
    for part in parts:
        steps = part.relative_to(folder).parent.parts
        given.append(dict(step.split("=", 1) for step in steps if "=" in step))
    columns = {}
    for key in dict.fromkeys(key for pairs in given for key in pairs):
        values = [pairs.get(key, _HIVE_NULL) for pairs in given]
        cells = ["null" if value == _HIVE_NULL else literal(unquote(value)) for value in values]
        columns[unquote(key)] = f"{_for_each_part(cells)}::varchar"
    return columns


def _pandas_index(
    space: Workspace, files: str, parts: list[Path], name: str, names: list[str]
) -> tuple[StoredIndex, dict[str, str]]:
    """The index, and SQL for a named RangeIndex. Some parts may store it as a column instead."""
    stored = dict(
        space.rows(
            f"select file_name, value from parquet_kv_metadata({files}) where key = 'pandas'"
        )
    )
    indexes = [StoredIndex.of(stored.get(str(part.resolve()))) for part in parts]
    index = next((own_index for own_index in indexes if own_index.name), None)
    if index is None:
        return indexes[0], {}
    lengths = dict(space.rows(f"select file_name, num_rows from parquet_file_metadata({files})"))
    starts, steps = [], []
    for part, own in zip(parts, indexes, strict=True):
        numbers = own.numbers if own.name == index.name else None
        if numbers is not None and len(numbers) != lengths[str(part.resolve())]:
            if index.name not in names:
                raise InputError(
                    f"{name} lacks its index {index.name!r}, which pandas loses when it splits a "
                    "RangeIndex into partitions. Call reset_index() before to_parquet()."
                )
            numbers = None
        starts.append("null" if numbers is None else f"{numbers.start}::bigint")
        steps.append("null" if numbers is None else f"{numbers.step}::bigint")
    return index, {
        index.name: f"{_for_each_part(starts)} + {_for_each_part(steps)} * file_row_number"
    }


def _note_parts(
    space: Workspace, folder: Path, name: str, parts: list[Path], files: str, names: list[str]
) -> None:
    if others := sorted(set(_visible_files(folder)) - set(parts)):
        shown = shortlist((str(file.relative_to(folder)) for file in others), EXAMPLES)
        space.notes.append(f"{name}: left out files that are not Parquet: {shown}.")
    query = f"select lower(name), count(distinct file_name) from parquet_schema({files}) group by 1"
    holders = dict(space.rows(query))
    lacking = [column for column in names if holders.get(column.lower(), len(parts)) < len(parts)]
    if lacking := [column for column in lacking if not column.startswith(UNNAMED_INDEX)]:
        space.notes.append(f"{name}: some parts lack {shortlist(lacking)}; those cells are empty.")
