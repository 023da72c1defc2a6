"""The different cells of a column of labels. All that is asked of a target is asked of these."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.labels import loose_key, spellings_sql
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import Table
from nodelabel.tables.unknown import Gaps, is_word_for_unknown
from nodelabel.tables.workspace import Workspace, literal

# Control characters, which no label holds.
NEXT_ROW = "\x1f"  # stands between the cells of an id that has several rows
NO_LABELS = NEXT_ROW  # is the cell of an id whose rows all say that their label does not apply
LISTED = "\x1e"  # is the cell of an id in a plain list of ids
_SAMPLE = 5_000  # of the commonest spellings, by which a target is recognised


class LabelColumn(NamedTuple):
    table: Table
    place: int | None  # None if the table has no labels

    @property
    def name(self) -> str | None:
        return None if self.place is None else self.table.columns[self.place]

    @property
    def type(self) -> str:
        """DuckDB's. Spark's tables have none, and their cells count as text."""
        types = self.table.types
        return types[self.place] if types and self.place is not None else "VARCHAR"

    @property
    def where(self) -> str:
        return f"The column {self.name!r} of {self.table.name}"


class Spellings:
    """`relation` has each `label`, how many `times` it occurs, and the `least` hash of its ids."""

    def __init__(
        self, space: Workspace, query: str, column: LabelColumn, gaps: Gaps, options: ReadOptions
    ) -> None:
        """`query` gives those three columns."""
        self.space = space
        self.column = column
        self.gaps = gaps
        self.options = options
        self.relation = space.new_name()
        space.db.execute(f"create table {self.relation} as from ({query}) t(label, times, least)")

    @classmethod
    def of(
        cls, space: Workspace, cells: str, column: LabelColumn, gaps: Gaps, options: ReadOptions
    ) -> "Spellings":
        """From a query for the `key` and `label` of nodes."""
        return cls(space, spellings_sql(cells), column, gaps, options)

    @classmethod
    def of_counts(
        cls,
        space: Workspace,
        counted: Sequence[tuple[Any, ...]],
        column: LabelColumn,
        gaps: Gaps,
        options: ReadOptions,
    ) -> "Spellings":
        """From what `spellings_of` gave for each part of a table."""
        labels = space.listed([label for label, _, _ in counted])
        figures = space.listed([f"{times} {least}" for _, times, least in counted])
        query = f"""select a.word, sum(split_part(b.word, ' ', 1)::bigint),
            min(split_part(b.word, ' ', 2)::uhugeint)
            from {labels} a join {figures} b using (place) group by a.word"""
        return cls(space, query, column, gaps, options)

    def every(self) -> list[tuple[Any, ...]]:
        return self.space.rows(f"from {self.relation}")

    @cached_property
    def sample(self) -> Counter[str]:
        """The commonest cells and their counts, without those that stand for no label."""
        found = self.space.rows(f"""select cell, sum(times) from (select times,
            unnest(split(label, {literal(NEXT_ROW)})) as cell from {self.relation})
            where cell <> '' group by cell order by 2 desc, hash(cell), cell limit {_SAMPLE}""")
        named = set(map(loose_key, self.options.unknown or ()))
        return Counter(
            {
                cell: times
                for cell, times in found
                if loose_key(cell) not in named and not is_word_for_unknown(cell, loose_key)
            }
        )

    def any_holds(self, text: str) -> bool:
        return bool(self.space.one(f"from {self.relation} where {literal(text)} in label limit 1"))

    def of_nodes(self, cells: str) -> tuple[np.ndarray, np.ndarray]:
        """The rising rows of the query that `of` was given, and the rowid of each one's label."""
        rows, places = self.space.arrays(
            f"select row, s.rowid from ({cells}) join {self.relation} s using (label) order by row"
        )
        return rows.astype(np.int64), places

    def ambiguous(self, cause: str, task: str, meaning: str) -> InputError:
        return InputError(
            f"{self.column.where} could be read in two ways: {cause}. Pass --task {task} if "
            f"{meaning}, or --task multiclass if each different cell is a class."
        )
