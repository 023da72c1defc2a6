"""Some rows of a table, from which its layout is worked out before all of it is read."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace

FIRST_ROWS = 5_000  # costs no time, and is all of most tables that were made by hand
SPREAD_ROWS = 50_000  # enough for the ends of a million-node graph to repeat
MOST_SEARCHED = 10  # columns, for an id; the search reads every row of each
MOST_COLUMNS = 30  # that are looked at for ids, beside those that are named like ids
_MOST_CELLS = 500_000  # fewer rows of a wide table
_FEWEST_ROWS = 100  # however wide it is, as fewer would not show whether values repeat


class Sample(NamedTuple):
    """Cells as ids are matched: trimmed, with 26.0 as 26, and None where empty."""

    columns: dict[int, list[str | None]]
    total: int | None  # the rows of the table, unless these are only its first

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    def filled(self, index: int) -> list[str]:
        return [cell for cell in self.columns[index] if cell is not None]

    def values(self) -> set[str]:
        return {cell for index in self.columns for cell in self.filled(index)}


class Sampler:
    """Draws samples and looks up ids on this machine. Spark has a subclass."""

    def __init__(self, space: Workspace) -> None:
        self.space = space

    def first_rows(self, table: Table, columns: Sequence[int] | None = None) -> Sample:
        if not columns:
            columns = range(len(table.columns))
        most = _rows_for(FIRST_ROWS, len(columns))
        cells = self._cells(self._first(table, columns, most), columns)
        rows = len(cells[columns[0]])
        return Sample(cells, total=rows if rows < most else None)

    def spread_rows(self, table: Table) -> Sample:
        """Rows that a hash of their cells picks, whatever their order. This reads the table."""
        columns = range(len(table.columns))
        most = _rows_for(SPREAD_ROWS, len(columns))
        cells = self._cells(self._spread(table, most), columns)
        rows = len(cells[0])
        return Sample(cells, total=rows if rows < most else self.count(table))

    def count(self, table: Table) -> int:
        return int(self.space.one(f"select count(*) from {table.sql}")[0])

    def keys(self, table: Table, cells: Sequence[str]) -> list[str]:
        """Cells of the header, spelled as those of a sample are."""
        words = f"select keyed({table.cleaned('word')}) as key, place"
        words += f" from {self.space.listed(cells)}"
        query = f"select coalesce(numbered(key), '') from ({words}) order by place"
        return [row[0] for row in self.space.rows(query)]

    def listed(self, keys: Iterable[str]) -> set[str]:
        """Those that are ids of the node table or of a table of labels."""
        words = self.space.listed(list(keys))
        query = f"select key from roster semi join {words} on key = word"
        return set(self.space.arrays(query)[0])

    def mentions(self, table: Table, cells: Sequence[str]) -> bool:
        """Whether any row holds one of these cells. This reads the table."""
        words = f"(select word from {self.space.listed(cells)})"
        columns = range(min(len(table.columns), MOST_SEARCHED))
        found = " or ".join(f"{table.text(index)} in {words}" for index in columns)
        return bool(self.space.one(f"from {table.sql} where {found} limit 1"))

    def _first(self, table: Table, columns: Sequence[int], most: int) -> str:
        """A relation of the first rows' text."""
        return table.load(self.space, texts(table, columns, f"(from {table.sql} limit {most})"))

    def _spread(self, table: Table, most: int) -> str:
        """A relation of the text of the rows with the least hashes."""
        columns = range(len(table.columns))
        cells = ", ".join(f"c{index}" for index in columns)
        picked = f"(from {table.sql} order by hash({cells}) limit {most})"
        return table.load(self.space, texts(table, columns, picked))

    def _cells(self, relation: str, columns: Sequence[int]) -> dict[int, list[str | None]]:
        arrays = self.space.arrays(f"select numbered(columns(*)) from {relation}")
        self.space.db.execute(f"drop table {relation}")
        return {index: cells.tolist() for index, cells in zip(columns, arrays, strict=True)}


def texts(table: Table, columns: Iterable[int], rows: str) -> str:
    """A query for some columns of these rows of the table, as ids are spelled."""
    # In steps: a macro copies its argument for each use, so nested ones are slow to plan.
    raw = ", ".join(f"{table.raw(index)} as c{index}" for index in columns)
    query = f"select {raw} from {rows}"
    for macro in ["tidy", "unescaped", "keyed"] if table.escaped else ["tidy", "keyed"]:
        query = rf"select {macro}(columns('.*')) as '\0' from ({query})"
    return query


def _rows_for(most: int, width: int) -> int:
    return max(min(most, _MOST_CELLS // width), _FEWEST_ROWS)


def is_whole(cell: str) -> bool:
    return re.fullmatch(r"-?[0-9]{1,30}", cell) is not None


def is_fraction(cell: str) -> bool:
    number = re.fullmatch(r"[-+]?(\d*[.,]\d+|\d+(?=[eE]-))([eE][-+]?\d+)?", cell)
    return number is not None


def shaped_like(cell: str, others: Iterable[str]) -> bool:
    """Whether a cell has digits, and differs from some of the others in nothing else."""
    shape = re.sub(r"\d+", "0", cell)
    return "0" in shape and any(re.sub(r"\d+", "0", other) == shape for other in others)
