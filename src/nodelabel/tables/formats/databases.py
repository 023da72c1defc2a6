"""SQLite and DuckDB files: their tables, and the keys that they declare. Neither is written to."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import duckdb
import pandas as pd

from nodelabel.tables.formats.frames import StoredIndex, typed_table
from nodelabel.tables.table import Table, shortlist, unreadable
from nodelabel.tables.workspace import Workspace, literal

_BATCH_CELLS = 1_000_000  # held as Python objects at one time
_LONGEST_BINARY_ID = 32  # bytes; longer values are pictures and the like
_EXACT_IN_A_FLOAT = 2**53
_PANDAS_TYPES = {"BIGINT": "Int64", "DOUBLE": "Float64", "VARCHAR": "object"}


class ForeignKey(NamedTuple):
    columns: list[str]
    table: str
    keys: list[str]  # the columns of that table; none stands for its primary key


class Declared(NamedTuple):
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()


class Stored(NamedTuple):
    """A table that is not opened until it is needed."""

    open: Callable[[], Table]
    declared: Declared = Declared()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sqlite_tables(space: Workspace, path: Path, name: str) -> dict[str, Stored]:
    with _connected(path, name) as database:
        titles = database.execute(r"""select name from sqlite_master where type = 'table'
            and name not like 'sqlite\_%' escape '\' and sql not like 'create virtual%'""")
        return {
            title: Stored(
                partial(_copy_from_sqlite, space, path, f"{name}, table {title!r}", title),
                _declared_in_sqlite(database, title),
            )
            for (title,) in titles.fetchall()
        }


@contextmanager
def _connected(path: Path, name: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise unreadable(name, error) from error


def _declared_in_sqlite(database: sqlite3.Connection, title: str) -> Declared:
    primary = database.execute("select name from pragma_table_info(?) where pk > 0", [title])
    primary_key = tuple(column for (column,) in primary)
    query = 'select id, "table", "from", "to" from pragma_foreign_key_list(?) order by id, seq'
    foreign_keys = []
    for _, rows in groupby(database.execute(query, [title]), key=lambda row: row[0]):
        _, tables, columns, keys = zip(*rows, strict=True)
        foreign_keys.append(ForeignKey(list(columns), tables[0], [key for key in keys if key]))
    return Declared(primary_key, tuple(foreign_keys))


def _copy_from_sqlite(space: Workspace, path: Path, name: str, title: str) -> Table:
    source = f"{_quoted(title)} not indexed"  # an index would give the rows in its own order
    with _connected(path, name) as database:
        columns = [
            row[0] for row in database.execute(f"select * from {source} limit 0").description
        ]
        found = {column: _sqlite_type(database, source, _quoted(column)) for column in columns}
        types = {column: kind for column, kind in found.items() if kind}
        if binary := [column for column in columns if column not in types]:
            space.notes.append(f"{name}: left out binary columns: {shortlist(binary)}.")
        if not types:
            raise unreadable(name, ValueError("all its columns are binary."))
        relation = space.new_name()
        slots = ", ".join(f"c{place} {kind}" for place, kind in enumerate(types.values()))
        space.db.execute(f"create table {relation} ({slots})")
        cells = ", ".join(_sqlite_cell(_quoted(column), kind) for column, kind in types.items())
        rows = database.execute(f"select {cells} from {source}")
        while batch := rows.fetchmany(_BATCH_CELLS // len(types)):
            by_column = zip(zip(*batch, strict=True), types.values(), strict=True)
            frame = {
                f"c{place}": pd.Series(values, dtype=_PANDAS_TYPES[kind])
                for place, (values, kind) in enumerate(by_column)
            }
            space.db.register(f"{relation}_batch", pd.DataFrame(frame))
            space.db.execute(f"insert into {relation} from {relation}_batch")
            space.db.unregister(f"{relation}_batch")
    return typed_table(space, relation, name, names=list(types), index=StoredIndex([]), added={})


def _sqlite_type(database: sqlite3.Connection, source: str, cell: str) -> str | None:
    """DuckDB's type for all of a column's values, as SQLite lets each have a type of its own."""
    query = f"""select distinct case typeof({cell})
        when 'integer' then iif({cell} between -{_EXACT_IN_A_FLOAT} and {_EXACT_IN_A_FLOAT},
            'integer', 'long')
        when 'blob' then iif(length({cell}) > {_LONGEST_BINARY_ID}, 'binary', 'text')
        else typeof({cell}) end from {source}"""
    kinds = {kind for (kind,) in database.execute(query)} - {"null"}
    if "binary" in kinds:
        return None
    if kinds and kinds <= {"integer", "long"}:
        return "BIGINT"
    return "DOUBLE" if kinds and kinds <= {"integer", "real"} else "VARCHAR"


def _sqlite_cell(cell: str, kind: str) -> str:
    if kind != "VARCHAR":
        return cell
    return f"iif(typeof({cell}) = 'blob', hex({cell}), cast({cell} as text))"


def duckdb_tables(space: Workspace, path: Path, name: str) -> dict[str, Stored]:
    """Views are left out, as their SQL could read any other file."""
    file = str(path.resolve())
    alias = f"file_{hashlib.sha256(file.encode(errors='replace')).hexdigest()}"
    try:
        space.db.execute(
            f"attach if not exists {literal(file)} as {alias} (type duckdb, read_only)"
        )
    except duckdb.Error as error:
        raise unreadable(name, error) from error
    tables = space.rows(
        "select schema_name, table_name from duckdb_tables() where database_name = ?", alias
    )
    counts = Counter(title for _, title in tables)

    def called(schema: str, title: str) -> str:
        return title if counts[title] == 1 or schema == "main" else f"{schema}.{title}"

    def opened(schema: str, title: str) -> Table:
        relation = f"{alias}.{_quoted(schema)}.{_quoted(title)}"
        columns = [row[0] for row in space.rows(f"describe {relation}")]
        where = f"{name}, table {called(schema, title)!r}"
        return typed_table(space, relation, where, names=columns, index=StoredIndex([]), added={})

    def declared(schema: str, title: str) -> Declared:
        query = """select constraint_column_names, referenced_table, referenced_column_names
            from duckdb_constraints() where database_name = ? and schema_name = ?
            and table_name = ? and constraint_type = ?"""
        primary = space.one(query, alias, schema, title, "PRIMARY KEY")
        foreign = space.rows(query, alias, schema, title, "FOREIGN KEY")
        return Declared(
            tuple(primary[0]) if primary else (),
            tuple(ForeignKey(own, called(schema, other), keys) for own, other, keys in foreign),
        )

    return {called(*table): Stored(partial(opened, *table), declared(*table)) for table in tables}
