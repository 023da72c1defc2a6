"""Decides each feature column's role, and reads its values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import duckdb
import numpy as np
import scipy.sparse as sp

from nodelabel import memory
from nodelabel.errors import InputError
from nodelabel.matrices import Matrix
from nodelabel.problem import MOST_VALUE
from nodelabel.tables import numbers
from nodelabel.tables.nodes import NodeRows
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace, literal

_NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?$|FLOAT$|DOUBLE$|DECIMAL[^\[]*$")
_BOOLEANS = {
    "true": 1,
    "false": 0,
    "yes": 1,
    "no": 0,
    "y": 1,
    "n": 0,
    "t": 1,
    "f": 0,
    "1": 1,
    "0": 0,
}
_MOSTLY = 0.9  # a column this full of one kind of value is of that kind, and the rest are mistakes
_BATCH = 64
_DAYS = ("%d/%m/%y", "%d/%m/%Y", "%d.%m.%y", "%d.%m.%Y", "%d-%m-%Y")
_SPELLED = (
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


@dataclass(frozen=True)
class Column:
    """Numeric roles have `values`, with NaN where empty. The others have SQL for their `text`."""

    name: str
    role: str
    values: Matrix | None = None
    text: str = ""


class Selection(NamedTuple):
    """SQL for the feature columns, by their names in the node relation.

    Columns that start with plain numbers are cast in the scan, with infinity for a cell that needs
    a closer look. They come as lists, ``n0``, ``n1``, …, as DuckDB pays for every column of a
    table.
    The others arrive as text or lists, as ``v<index>``.
    """

    sql: dict[str, str]
    batches: list[list[int]]  # the columns in each list


def selections(table: Table, roles: Mapping[int, str | None], options: ReadOptions) -> Selection:
    typed, texts = list[int](), list[int]()
    commas = bool(table.head) and (options.decimal == "," or "," in numbers.marks_in(table))
    cells, selected = list(zip(*table.sample, strict=True)), {}
    for index, role in roles.items():
        cell, kind = f"c{index}", table.types[index]
        sample = set(cells[index]) if cells else set()
        plain = bool(sample) and all(map(numbers.looks_plain, sample))
        if role in (None, "number", "boolean") and _NUMERIC.match(kind):
            typed.append(index)
        elif (
            role in (None, "number") and plain and not (commas and any("." in it for it in sample))
        ):
            texts.append(index)
        elif kind.endswith("]") and role in (None, "list", "tags"):
            selected[f"v{index}"] = cell
        else:
            selected[f"v{index}"] = table.text(index)
    batches: list[list[int]] = []
    for indices, cell, value in (
        (typed, "c{}::double", "coalesce(x, 'nan')"),
        (texts, "c{}", "coalesce(try_cast(x as double), if(x is null, 'nan', 'inf')::double)"),
    ):
        for first in range(0, len(indices), _BATCH):
            batch = indices[first : first + _BATCH]
            selected[f"n{len(batches)}"] = (
                f"[{value} for x in [{', '.join(map(cell.format, batch))}]]"
            )
            batches.append(batch)
    return Selection(selected, batches)


def read_columns(
    space: Workspace, nodes: NodeRows, roles: Mapping[int, str | None], selected: Selection,
    options: ReadOptions,
) -> list[Column]:  # fmt: skip
    table, found = nodes.table, {}
    quick = [index for batch in selected.batches for index in batch]
    for number, batch in enumerate(selected.batches):
        (flat,) = space.arrays(f"select unnest(n{number}) from {nodes.relation}")
        for index, values in zip(batch, _columns_of(flat.reshape(-1, len(batch))), strict=True):
            if not (np.abs(values) > MOST_VALUE).any():
                role, values = roles[index] or "number", compact(values[:, None], len(quick))
                found[index] = Column(table.columns[index], role, values)
    if again := [index for index in quick if index not in found]:
        cells = ", ".join(f"{table.text(index)} as v{index}" for index in again)
        texts = table.load(space, f"""select v.* from {nodes.relation} n join (select distinct
            on (key)
            nfc_normalize({table.text(nodes.id_column)}) as key, {cells} from {table.sql}) v
            using (key)
            order by n.rowid""")  # fmt: skip
    for index in roles:
        if index not in found:
            reader = _Reader(
                space, table, texts if index in again else nodes.relation, index, options
            )
            found[index] = reader.read(roles[index])
    return [found[index] for index in roles]


def _columns_of(matrix: np.ndarray) -> np.ndarray:
    out = np.empty(matrix.shape[::-1])
    for first in range(0, len(matrix), 1024):  # a cache-sized piece at a time
        out[:, first : first + 1024] = matrix[first : first + 1024].T
    return out


def compact(values: np.ndarray, width: int) -> Matrix:
    """Sparse if it is a mostly empty part of a wide table."""
    if width > 32 and np.count_nonzero(values) < values.size / 4:
        if values.shape[1] > 1:
            return sp.csc_array(values)
        rows = np.flatnonzero(values)  # SciPy's conversion is slow to start, for each of thousands
        return sp.csc_array((values[rows, 0], rows, [0, len(rows)]), values.shape)
    return values


class _Reader:
    """Reads one column that arrived as text or as lists."""

    def __init__(
        self, space: Workspace, table: Table, relation: str, index: int, options: ReadOptions
    ) -> None:
        self.space, self.table, self.relation, self.options = space, table, relation, options
        self.index, self.name, self.cell = index, table.columns[index], f"v{index}"
        self.is_list = table.types[index].endswith("]")
        self.present = (
            f"{self.cell} is not null" if self.is_list else f"not {numbers.is_missing(self.cell)}"
        )

    def read(self, role: str | None) -> Column:
        role = role or self._role()
        if role == "list":
            return Column(self.name, role, self._lists())
        if role in ("category", "text", "tags"):
            return Column(self.name, role, text=self.cell)
        sql = {"number": self._number, "boolean": self._boolean, "date": self._date}[role]()
        (values,) = self.space.arrays(
            f"select if({self.present}, coalesce({sql}, 'inf'::double), 'nan') from {self.relation}"
        )
        if (bad := np.abs(values) > MOST_VALUE).any():
            raise self._misfit(
                f"rowid = {bad.argmax()}", "a usable number" if role == "number" else f"a {role}"
            )
        return Column(self.name, role, values[:, None])

    def _misfit(self, condition: str, expected: str) -> InputError:
        node, value = self.space.one(
            f"select key, {self.cell}::varchar from {self.relation} where {condition} limit 1"
        )
        return InputError(
            f"{self.table.name}, column {self.name!r}, id {node!r}: {value[:60]!r} is not "
            f"{expected}. Mend or empty that cell, or pass --role {self.name + '=category'!r} "
            f"or --ignore {self.name!r}."
        )

    def _role(self) -> str:
        if self.is_list:
            return "list" if _NUMERIC.match(self.table.types[self.index].split("[")[0]) else "tags"
        words = ", ".join(map(literal, _BOOLEANS))
        # The sample is picked by id, so that the order of rows does not matter.
        sample = f"from {self.relation} where {self.present} order by hash(key) limit 500"
        measures = (
            f"lower(cell) in ({words})",
            numbers.could_be_number("cell"),
            f"coalesce({self._dates('cell', 'day')}, {self._dates('cell', 'month')}) is not null",
            r"regexp_matches(cell, '(?s)^\[.*\]$')",
            f"{_as_list('cell')} is not null",
            r"len(regexp_split_to_array(cell, '\s+'))",
        )
        means = ", ".join(f"avg(({measure})::int)" for measure in measures)
        boolean, number, date, listed, numeric_list, length = self.space.one(
            f"select {means} from (select {self.cell} as cell {sample})"
        )
        if boolean is None:
            return "category"
        other = (
            f"from {self.relation} where {self.present} and lower({self.cell}) not in "
            f"({words}) limit 1"
        )
        if boolean == 1 and not self.space.one(other):
            return "boolean"
        # In a small table, one mistake is a large share.
        count, distinct = self.space.one(
            f"select count(*), count(distinct lower({self.cell})) from {self.relation} where "
            f"{self.present}"
        )
        enough = max(min(_MOSTLY, 1 - 1.5 / count), 0.6)
        for share, role in (
            (number, "number"),
            (date, "date"),
            (numeric_list, "list"),
            (listed, "tags"),
        ):
            if share >= enough:
                return role
        repeated = distinct <= max(count / 2, 2)
        return "category" if repeated and (length < 2.5 or distinct <= 12) else "text"

    def _number(self) -> str:
        return numbers.number_sql(
            self.space, self.table, self.relation, self.cell, self.name, self.options.decimal
        )

    def _boolean(self) -> str:
        cases = " ".join(f"when '{word}' then {value}" for word, value in _BOOLEANS.items())
        return f"case lower({self.cell}) {cases} end"

    def _dates(self, cell: str, first: str) -> str:
        """SQL for seconds since 1970, with the day or the month first where that is open."""
        days = (
            _DAYS
            if first == "day"
            else [
                it.replace("d", "_").replace("m", "d").replace("_", "m")
                for it in _DAYS
                if "." not in it
            ]
        )
        formats = [day + time for day, time in product([*days, *_SPELLED], _TIMES)]
        formats = [self.options.date_format] if self.options.date_format else formats
        told = bool(self.options.date_format) and self.table.types[self.index] == "VARCHAR"
        iso = "false" if told else rf"regexp_matches({cell}, '^\d{{4}}[-/]\d\d?[-/]\d')"
        return f"""epoch(case when {iso} then try_cast({cell} as timestamptz)::timestamp
            else try_strptime({cell}, [{", ".join(map(literal, formats))}])::timestamp end)"""

    def _date(self) -> str:
        day, month = self._dates(self.cell, "day"), self._dates(self.cell, "month")
        by_day, by_month, doubtful = (
            self.space.one(f"""select count(a), count(b), min(cell) filter (a <> b)
            from (select {self.cell} as cell, {day} as a, {month} as b
                  from (select distinct {self.cell} from {self.relation}))""")
        )
        if by_day == by_month and doubtful:
            raise InputError(
                f"{self.table.name}, column {self.name!r}: in {doubtful!r} the day or the month "
                f"could "
                "come first. Say which, as in --date-format %d/%m/%Y or --date-format %m/%d/%Y."
            )
        return day if by_day >= by_month else month

    def _lists(self) -> Matrix:
        try:
            lists = self.table.load(self.space, f"""select if({self.present},
                {f"{self.cell}::float[]" if self.is_list else _as_list(self.cell)}, null) as
                items from {self.relation}""")  # fmt: skip
        except duckdb.Error as error:
            raise self._misfit(self.present, "a list of numbers") from error
        lengths, present = self.space.arrays(f"""select coalesce(len(items), -1), {self.present}
            from {lists} positional join {self.relation}""")
        present = present & (lengths != 0)
        width = int(np.bincount(lengths[present].clip(0), minlength=1).argmax())
        if (odd := present & (lengths != width)).any():
            raise self._misfit(
                f"rowid = {odd.argmax()}", f"a list of {width} numbers" if width else "a list"
            )
        memory.require(
            12 * len(lengths) * width, f"The column {self.name!r}", "Leave it out with --ignore"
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
            raise self._misfit(f"rowid = {bad.argmax()}", "a list of finite numbers")
        return compact(values, width)


def _as_list(cell: str) -> str:
    """SQL for text such as ``[0.1, 0.2]``, or NumPy's ``[0.1 0.2]``, as a list of numbers."""
    inner = rf"regexp_split_to_array(trim({cell}[2:-2], ' ' || chr(10)), '[\s,]+')"
    return rf"""case when regexp_matches({cell}, '^\[\s*\]$') then []::float[]
        when regexp_matches({cell}, '^\[([-+.,\seE\d]|nan|NaN)*\]$') then try_cast({inner} as
        float[]) end"""
