"""Reads the feature columns that no plain cast can: text, lists, dates and untidy numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import duckdb
import numpy as np

from nodelabel.core.matrices import Matrix
from nodelabel.core.nodes import MOST_VALUE
from nodelabel.errors import InputError
from nodelabel.support import memory
from nodelabel.tables import dates, numbers, units, vectors
from nodelabel.tables.cells import batches
from nodelabel.tables.column_values import NUMERIC_TYPE, Column, columns_of, compact
from nodelabel.tables.nodes import NodeRows
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.roles import BOOLEANS, MAJORITY, survey
from nodelabel.tables.table import QUOTED_CHARACTERS, Table
from nodelabel.tables.workspace import Workspace

_TEXT_ROLES = ("category", "text", "tags")
_BYTES_PER_ITEM = 12  # of a list: a float32 in DuckDB, in NumPy, and in a copy with the empty rows


def packed_text(table: Table, indices: Sequence[int]) -> dict[str, str]:
    """SQL for these columns' text in a few lists, by their names.

    DuckDB's time to plan the cleaning of each column on its own is quadratic in their number.
    """
    return {
        f"w{number}": f"[{table.cleaned('x')} for x in [{', '.join(map(table.raw, batch))}]]"
        for number, batch in enumerate(batches(indices))
    }


def add_text_columns(space: Workspace, relation: str, query: str) -> None:
    """Give the node relation the columns of a query that has a row for each of its rows.

    Its lists of numbers and of text have been read by then, and are dropped.
    """
    space.db.execute(f"""create or replace table {relation} as
        from (select columns(lambda name: not regexp_full_match(name, '[nw]\\d+')) from {relation})
        positional join ({query})""")


class TextReader:
    """Reads the columns that the node relation holds as text or as lists."""

    def __init__(self, space: Workspace, nodes: NodeRows, options: ReadOptions) -> None:
        self.space = space
        self.nodes = nodes
        self.options = options
        self.table = nodes.table
        self.relation = nodes.relation
        self.roles: dict[int, str] = {}
        self.marks: dict[int, numbers.Marks] = {}  # of the columns of numbers
        self.units: dict[int, str] = {}  # of those that have one

    def fetch(self, indices: Sequence[int]) -> None:
        """Read columns that were cast in the first scan again, as text."""
        if not indices:
            return
        table = self.table
        cells = ", ".join(f"{sql} as {name}" for name, sql in packed_text(table, indices).items())
        query = f"select {cells} from {table.sql}"
        if (id_column := self.nodes.id_column) is not None:
            query = f"""select texts.* exclude (key) from {self.relation} nodes left join (
                select distinct on (key) keyed({table.text(id_column)}) as key, {cells}
                from {table.sql}) texts using (key) order by nodes.rowid"""
        texts = table.load(self.space, query)
        self.unpack(texts, indices)

    def unpack(self, packed: str, indices: Sequence[int]) -> None:
        """Give the node relation a column ``v<index>`` for each one in the lists of `packed`."""
        cells = [
            f"w{number}[{place}] as v{index}"
            for number, batch in enumerate(batches(indices))
            for place, index in enumerate(batch, 1)
        ]
        if cells:
            add_text_columns(self.space, self.relation, f"select {', '.join(cells)} from {packed}")

    def examine(self, roles: Mapping[int, str | None]) -> None:
        """Settle these columns' roles, and gather what their numbers say of the decimal mark."""
        found = {index: role or self._list_role(index) for index, role in roles.items()}
        open_ones = [index for index, role in found.items() if not role]
        cells = [f"v{index}" for index in open_ones]
        surveys = survey(self.space, self.relation, cells, self.options.date_format)
        for index, seen in zip(open_ones, surveys, strict=True):
            if seen.cut_short > MAJORITY:
                raise InputError(
                    f"{self._where(index)}: the vectors were cut short with '...' when they were "
                    "saved, so most of their numbers are missing. Save them whole, as lists "
                    f"(tolist()) or in Parquet, or pass --ignore {self.table.columns[index]!r}."
                )
            found[index] = seen.role(self.table.columns[index])
        self.roles |= found
        indices = [index for index, role in found.items() if role == "number"]
        self._find_units(indices)
        if not self.options.decimal:
            marks = numbers.marks_of(self.space, self.relation, list(map(self._cell, indices)))
            self.marks |= zip(indices, marks, strict=True)

    def _find_units(self, indices: Sequence[int]) -> None:
        usual = units.usual_units(self.space, self.relation, [f"v{index}" for index in indices])
        self.units |= {index: unit for index, unit in zip(indices, usual, strict=True) if unit}

    def _cell(self, index: int) -> str:
        """SQL for a column's cells without their unit."""
        cell = f"v{index}"
        return units.without_unit(cell, self.units[index]) if index in self.units else cell

    def certain_marks(self) -> set[str]:
        return {marks.certain for marks in self.marks.values() if marks.certain}

    def read(self) -> dict[int, Column]:
        found = {}
        alike = defaultdict(list)  # columns that one expression reads
        elsewhere = self.certain_marks() | numbers.marks_in(self.table)
        for index, role in self.roles.items():
            name = self.table.columns[index]
            if role == "list":
                found[index] = Column(name, role, self._lists(index))
            elif role in _TEXT_ROLES:
                found[index] = Column(name, role, text=f"v{index}")
            else:
                alike[self._value_sql(index, elsewhere)].append(index)
        for sql, indices in alike.items():
            for batch in batches(indices):
                found |= self._values(batch, sql)
        for index, role in self.roles.items():
            if role == "number":
                found[index] = self._with_notation(found[index], index, elsewhere)
        return found

    def _decimal_mark(self, index: int, marks_elsewhere: set[str]) -> str:
        if self.options.decimal:
            return self.options.decimal
        return numbers.decimal_mark(
            self.table, self.table.columns[index], self.marks[index], marks_elsewhere
        )

    def _with_notation(self, column: Column, index: int, marks_elsewhere: set[str]) -> Column:
        mark = self._decimal_mark(index, marks_elsewhere)
        marks = self.marks.get(index, numbers.Marks())
        if marks.size and not marks.certain and mark in str(marks.doubtful):
            column = replace(column, doubtful=marks.size)
        if unit := self.units.get(index, ""):
            self.space.notes.append(f"The column {column.name!r} was read as numbers in {unit!r}.")
        return replace(column, unit=unit, mark=mark)

    def _is_list(self, index: int) -> bool:
        return self.table.types[index].endswith("]")

    def _list_role(self, index: int) -> str:
        """The role of a column whose type is a list, and else no role."""
        if not self._is_list(index):
            return ""
        return "list" if NUMERIC_TYPE.match(self.table.types[index].split("[")[0]) else "tags"

    def _where(self, index: int) -> str:
        return f"{self.table.name}, column {self.table.columns[index]!r}"

    def _misfit(self, index: int, condition: str, expected: str) -> InputError:
        node, value = self.space.one(
            f"select key, v{index}::varchar from {self.relation} where {condition} limit 1"
        )
        name = self.table.columns[index]
        row = f"data row {node:,}" if self.nodes.id_column is None else f"id {node!r}"
        return InputError(
            f"{self._where(index)}, {row}: {value[:QUOTED_CHARACTERS]!r} is not {expected}. "
            f"Mend or empty that cell, or pass --role {name + '=category'!r} or --ignore {name!r}."
        )

    def _value_sql(self, index: int, marks_elsewhere: set[str]) -> str:
        """SQL for a `cell` of a number, boolean or date column, as a number."""
        if self.roles[index] == "boolean":
            cases = " ".join(f"when '{word}' then {value}" for word, value in BOOLEANS.items())
            return f"case lower(cell) {cases} end"
        if self.roles[index] == "date":
            return dates.date_sql(
                self.space,
                self.relation,
                column=f"v{index}",
                where=self._where(index),
                date_format=self.options.date_format,
            )
        mark = self._decimal_mark(index, marks_elsewhere)
        if mark == ",":
            numbers.note_commas(self.space, self.table)
        return numbers.parsed("cell", mark)

    def _values(self, batch: Sequence[int], sql: str) -> dict[int, Column]:
        cells = ", ".join(map(self._cell, batch))
        query = f"""select if({numbers.is_missing("cell")}, 'nan', coalesce({sql}, 'inf'::double))
            from (select unnest([{cells}]) as cell from {self.relation})"""
        found = {}
        for index, values in zip(batch, columns_of(self.space, query, len(batch)), strict=True):
            role = self.roles[index]
            if (bad := np.abs(values) > MOST_VALUE).any():
                expected = "a usable number" if role == "number" else f"a {role}"
                if index in self.units:
                    expected += f" in {self.units[index]!r}"
                raise self._misfit(index, f"rowid = {bad.argmax()}", expected)
            found[index] = Column(self.table.columns[index], role, values[:, None])
        return found

    def _lists(self, index: int) -> Matrix:
        cell = f"v{index}"
        name = self.table.columns[index]
        if self._is_list(index):
            filled = f"{cell} is not null"
            items = f"{cell}::float[]"
        else:
            filled = f"not {numbers.is_missing(cell)}"
            items = vectors.as_vector(cell)
        try:
            lists = self.table.load(
                self.space, f"select if({filled}, {items}, null) as items from {self.relation}"
            )
        except duckdb.Error as error:
            raise self._misfit(index, filled, "a list of numbers") from error
        lengths, present = self.space.arrays(f"""select coalesce(len(items), -1), {filled}
            from {lists} positional join {self.relation}""")
        present = present & (lengths != 0)
        width = int(np.bincount(lengths[present].clip(0), minlength=1).argmax())
        if (odd := present & (lengths != width)).any():
            expected = f"a list of {width} numbers" if width else "a list"
            raise self._misfit(index, f"rowid = {odd.argmax()}", expected)
        memory.require(
            _BYTES_PER_ITEM * len(lengths) * width,
            f"The column {name!r}",
            "Leave it out with --ignore",
        )
        (flat,) = self.space.arrays(
            f"select coalesce(item, 'nan') from (select unnest(items) as item from {lists})"
        )
        self.space.db.execute(f"drop table {lists}")
        values = flat.reshape(int(present.sum()), width)
        if not present.all():
            values = np.full((len(lengths), width), np.nan, np.float32)
            values[present] = flat.reshape(int(present.sum()), width)
        if (bad := np.isinf(values).any(1)).any():
            raise self._misfit(index, f"rowid = {bad.argmax()}", "a list of finite numbers")
        return compact(values, width)
