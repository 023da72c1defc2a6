"""Samples of the columns that may hold ids, and how the values of one lie among another's.

One pass over a table gives its samples. A hash of each row picks them, whatever the rows' order.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from nodelabel.tables import names
from nodelabel.tables.false_nodes import EMPTY_MARKS
from nodelabel.tables.id_lists import SEPARATORS, items_of
from nodelabel.tables.linked.empty_links import NO_ROW_NUMBERS, NO_ROW_WORDS
from nodelabel.tables.linked.naming import ColumnName
from nodelabel.tables.linked.reshaping import key_sql, with_items
from nodelabel.tables.linked.sources import Source
from nodelabel.tables.samples import FIRST_ROWS, Sampler, is_fraction, is_whole
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

NEARLY_UNIQUE = 0.95  # different values for each different row; a key may have a few mistakes
_MOST_COLUMNS = 60  # of one table; in a wider one, only telling names count beyond them
_MOST_ITEMS = 20_000  # of the sampled lists in one column
_LONGEST_ID = 100  # characters, on average
_ONE_NUMBER = re.compile(r"\d,0\d+|\d\d,0\d\d")  # 3,05 and 12,005 are no lists of two ids
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{2,4}( .*)?|\d\d?:\d\d:\d\d.*")
_NEVER_IDS = re.compile(r"BOOLEAN|TIME.*|INTERVAL|(STRUCT|MAP)\(.*|(FLOAT|DOUBLE)\[\d*\]|.*\]\[.*")


@dataclass(eq=False)
class Column:
    profile: "Profile" = field(repr=False)
    index: int
    cells: list[str] = field(repr=False)  # a sample of those that are filled, as ids are matched
    is_complete: bool  # whether the sample has them all
    separator: str | None = None  # if the cells are the items of the column's lists

    def __str__(self) -> str:
        return f"{self.profile.name}.{self.title}"

    @property
    def title(self) -> str:
        return self.profile.table.columns[self.index]

    @cached_property
    def name(self) -> ColumnName:
        return ColumnName.of(self.title, self.profile.table.columns)

    @property
    def table(self) -> Table:
        table = self.profile.table
        return with_items(table, self.index, self.separator) if self.separator else table

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def numbers(self) -> list[int]:
        """Its different values in order, if nearly all are whole numbers."""
        numbers = sorted(int(value) for value in self.values if is_whole(value))
        return numbers if len(numbers) >= NEARLY_UNIQUE * len(self.values) else []

    @cached_property
    def could_be_ids(self) -> bool:
        """False for measurements, dates and long text."""
        odd = sum(is_fraction(value) or bool(_DATE.fullmatch(value)) for value in self.values)
        is_long = sum(map(len, self.values)) > _LONGEST_ID * len(self.values)
        return not is_long and odd <= len(self.values) / 2

    @cached_property
    def items(self) -> "Column | None":
        """The items of its cells, if those may be lists."""
        is_named = self.name.is_id or self.name.is_plural or self.index in self.profile.asked
        if self.separator or (self.numbers and not is_named):
            return None
        lists = [value for value in self.values if not is_fraction(value)]
        if is_named and not any(map(_ONE_NUMBER.fullmatch, self.values)):
            lists += [value for value in self.values if "," in value]  # 4,17 is then no number
        marks = [mark for mark in SEPARATORS if any(mark in value for value in lists)]
        is_typed = self.profile.table.types[self.index].endswith("]")
        if is_typed or (not marks and any(value[0] == "[" for value in lists)):
            marks = [","]
        if not marks or (marks[0] == " " and names.names_prose(self.title)):
            return None
        items: list[str] = []
        for cell in self.cells:
            if len(items) < _MOST_ITEMS:
                items += items_of(cell, marks[0])
        return replace(self, cells=items, is_complete=False, separator=marks[0])

    @property
    def looks_unique(self) -> bool:
        """By the sample alone, which in a long table misses most repeats."""
        return self._sample_uniqueness >= NEARLY_UNIQUE

    @property
    def is_nearly_unique(self) -> bool:
        return self.looks_unique and self.uniqueness >= NEARLY_UNIQUE

    @property
    def _sample_uniqueness(self) -> float:
        return len(self.values) * self.profile.copies / max(len(self.cells), 1)

    @property
    def uniqueness(self) -> float:
        """1 if no two different rows have the same value. This reads the table."""
        _, values, rows = self.counts
        return values / max(rows, 1)

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """Its filled cells, its different values, and the different rows that have one."""
        if self.is_complete and self.profile.copies == 1:
            return len(self.cells), len(self.values), len(self.cells)
        cell = f"c{self.index}"
        filled, values = self.profile.aggregate(f"count({cell}), count(distinct {cell})")
        if filled == values:
            return filled, values, values
        different = f"count(distinct {self.profile.row_hash}) filter ({cell} is not null)"
        return filled, values, self.profile.aggregate(different)[0]


class Profile:
    """A table, with the columns that may be its key or links."""

    def __init__(
        self,
        space: Workspace,
        source: Source,
        words: tuple[str, ...],
        telling: Collection[int],
        asked: Collection[int],
    ) -> None:
        """The `telling` columns, and those `asked` for as ids, are sampled in any wide table."""
        self.asked = asked
        self.space = space
        self.source = source
        self.name = source.name
        self.words = words
        self.table = table = source.table
        self.key: Column | None = None
        plain = [index for index, kind in enumerate(table.types) if not _NEVER_IDS.fullmatch(kind)]
        hashed = [index for index, kind in enumerate(table.types) if not kind.endswith("]")]
        self.row_hash = f"hash({', '.join(['0', *(f'c{index}' for index in hashed)])})"
        chosen = sorted({*plain[:_MOST_COLUMNS], *telling, *asked})
        samples = "".join(
            f", count(c{index}) as n{index}, min_by(c{index}, pick, {FIRST_ROWS})"
            f" filter (c{index} is not null) as c{index}"
            for index in chosen
        )
        found = table.load(
            space,
            f"""select count(*) as total, min(pick, {FIRST_ROWS}) as picks {samples}
            from (select *, {self.row_hash} as pick from {table.sql})""",
        )
        counts = "".join(f", n{index}" for index in chosen)
        self.rows, copies, *filled = space.one(
            f"select total, len(picks) / list_unique(picks) {counts} from {found}"
        )
        self.copies: float = copies or 1  # of each row, on average
        self.columns: dict[int, Column] = {}
        if chosen:
            cells = ", ".join(f"unnest(c{index}) as c{index}" for index in chosen)
            drawn = replace(table, scan=lambda _: f"(select {cells} from {found})")
            sample = Sampler(space).first_rows(drawn, chosen)
            for index, count in zip(chosen, filled, strict=True):
                kept = [cell for cell in sample.filled(index) if not _is_empty(cell)]
                self.columns[index] = Column(self, index, kept, is_complete=count <= sample.rows)
        space.db.execute(f"drop table {found}")

    def aggregate(self, sql: str) -> tuple[int, ...]:
        return self.space.one(f"select {sql} from {self.table.sql}")

    def column(self, name: str) -> Column | None:
        index = self.table.find(name)
        return None if index is None else self.columns.get(index)


class Overlaps:
    """Looks up all columns' samples in a key at once, so that a key is read once at most."""

    def __init__(self, space: Workspace, columns: Iterable[Column]) -> None:
        self.space = space
        self.columns = list(columns)
        self._held: dict[Column, set[str]] = {}

    @cached_property
    def _sampled(self) -> str:
        views = [view for column in self.columns for view in (column, column.items) if view]
        values = set().union(*(view.values for view in views if view.could_be_ids))
        return self.space.listed(list(values))

    def shared(self, column: Column, key: Column) -> set[str]:
        """The column's sampled values that the key has."""
        if key.is_complete:
            return column.values & key.values
        if key not in self._held:
            if not _may_meet(column, key):
                return set()
            table = key.table
            (found,) = self.space.arrays(f"""select distinct key
                from (select {key_sql(table, key.index)} as key from {table.sql})
                semi join {self._sampled} on key = word""")
            self._held[key] = set(found)
        return column.values & self._held[key]

    def fit(self, column: Column, key: Column) -> float:
        """The share of the column's different values that the key has."""
        shared = self.shared(column, key)
        strangers = column.values.difference(shared, NO_ROW_NUMBERS)
        return len(shared) / max(len(shared) + len(strangers), 1)

    def exact(self, column: Column, key: Column) -> tuple[int, int, int]:
        """The column's different values, those that the key has, and those that it nearly has.

        Nearly means but for case or leading zeros. This reads both tables.
        """
        ours, theirs = (
            own.table.load(
                self.space,
                f"""select key, ltrim(folded(key), '0') as loose
                from (select distinct {key_sql(own.table, own.index)} as key from {own.table.sql})
                where key is not null""",
            )
            for own in (column, key)
        )
        counts = self.space.one(f"""select count(*),
            count(*) filter (key in (select key from {theirs})),
            count(*) filter (loose in (select loose from {theirs})) from {ours}""")
        self.space.db.execute(f"drop table {ours}; drop table {theirs}")
        return counts[0], counts[1], counts[2] - counts[1]


def _is_empty(cell: str) -> bool:
    return cell in EMPTY_MARKS or cell.lower() in NO_ROW_WORDS


def _may_meet(column: Column, key: Column) -> bool:
    """Whether two samples are alike enough to be worth reading a long table."""
    if not column.values or not key.values or bool(column.numbers) != bool(key.numbers):
        return not column.values.isdisjoint(key.values)
    if column.numbers:
        return True
    low, high = min(key.values), max(key.values)
    lengths = set(map(len, key.values))
    return any(low <= value <= high and len(value) in lengths for value in column.values)


def reach(column: Column, key: Column) -> float:
    """The share of a key's numbers that lie between the column's least and greatest."""
    if not (column.numbers and key.numbers):
        return 0
    low, high = column.numbers[0], column.numbers[-1]
    return sum(low <= number <= high for number in key.numbers) / len(key.numbers)


def density(key: Column) -> float:
    """The share of the numbers from 0 to its greatest that a key has."""
    return key.profile.rows / (max(key.numbers[-1], 0) + 1) if key.numbers else 0
