"""A table that has been opened but not yet read."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import duckdb

from nodelabel.core.column_names import plain
from nodelabel.errors import InputError
from nodelabel.tables.workspace import Workspace, literal

# How much a message quotes, so that it stays short enough to read.
QUOTED_CHARACTERS = 60  # of one cell or name
EXAMPLES = 3  # ids, lines or files
FEW_NAMES = 5  # columns or keys that are mentioned in passing
MANY_NAMES = 8  # columns that the message is about
_MOST_LISTED = 20  # names to choose from
_CUT_CHARACTERS = QUOTED_CHARACTERS - 3  # what is left of a longer name, before its dots
_GREATEST_WHOLE = 1e30  # fits DuckDB's widest integer


def shortlist(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    items = [repr(_shortened(name)) for name in names]
    listed = ", ".join(items[:most])
    if len(items) > most:
        listed += f" and {len(items) - most:,} more"
    return listed


def _shortened(name: object) -> object:
    text = str(name)
    return name if len(text) < QUOTED_CHARACTERS else f"{text[:_CUT_CHARACTERS]}…"


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    columns: list[str]
    types: list[str]  # DuckDB's
    scan: Callable[[bool], str]  # SQL for the rows, given whether a text file has a header
    head: list[list[str]] = field(default_factory=list)  # a text file's first rows, header included
    has_header: bool = True
    escaped: bool = False  # whether formulas are guarded by an apostrophe
    delimiter: str | None = None
    verify: Callable[[], None] = lambda: None  # raises if the last scan met a bad line
    numbered: bool = True  # whether the scan starts at the table's first row
    counted: bool = False  # whether its rows have a further column, `number`, from 0
    from_graph: bool = False  # whether a graph's format says that its first columns are the ends

    @property
    def sql(self) -> str:
        return self.scan(self.has_header)

    @property
    def sample(self) -> list[list[str]]:
        return self.head[1:] if self.has_header else self.head[:]

    def without_header(self) -> "Table":
        if not self.head:
            return self
        names = [str(number + 1) for number in range(len(self.columns))]
        return replace(self, columns=names, has_header=False)

    def only(self, indices: Sequence[int]) -> "Table":
        """With these columns, in this order. A `number` that counts its rows is kept."""
        cells = [f"c{old} as c{new}" for new, old in enumerate(indices)]
        cells += ["number"] if self.counted else []
        return replace(
            self,
            columns=[self.columns[index] for index in indices],
            types=[self.types[index] for index in indices],
            head=[[row[index] for index in indices] for row in self.head],
            scan=lambda header: f"(select {', '.join(cells) or 'null'} from {self.scan(header)})",
        )

    def find(self, *names: object) -> int | None:
        """The position of the first of these names that is a column."""
        for name in names:
            for spell in (str, plain):
                found = [
                    index
                    for index, column in enumerate(self.columns)
                    if spell(column) == spell(name)
                ]
                if len(found) > 1:
                    raise InputError(f"{self.name} has {len(found)} columns called {name!r}.")
                if found:
                    return found[0]
        return None

    def require(self, name: object, purpose: str) -> int:
        if (index := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r} ({purpose}). "
                f"Its columns are: {shortlist(self.columns)}."
            )
        return index

    def raw(self, index: int) -> str:
        """SQL for a column as text. Whole numbers read alike as integers and as floats."""
        cell = f"c{index}"
        if self.types[index] in ("FLOAT", "DOUBLE") or self.types[index].startswith("DECIMAL"):
            return f"""case when isnan({cell}) then null when {cell} = trunc({cell})
                and abs({cell}) < {_GREATEST_WHOLE}
                then {cell}::hugeint::varchar else {cell}::varchar end"""
        if self.types[index] == "BOOLEAN":
            return f"case when {cell} then 'True' when not {cell} then 'False' end"
        return f"{cell}::varchar"

    def is_whole(self, index: int) -> bool:
        return self.types[index].endswith(("INT", "INTEGER"))

    def cleaned(self, text: str) -> str:
        """SQL that trims `text`, and gives NULL where it is empty."""
        return f"unescaped(tidy({text}))" if self.escaped else f"tidy({text})"

    def text(self, index: int) -> str:
        return self.raw(index) if self.is_whole(index) else self.cleaned(self.raw(index))

    def load(self, space: Workspace, query: str) -> str:
        """Run a query that scans this table, and return the name of its result."""
        name = space.new_name()
        try:
            space.db.execute(f"create table {name} as {query}")
        except (
            duckdb.InvalidInputException,
            duckdb.IOException,
            duckdb.ConversionException,
        ) as error:
            raise unreadable(self.name, error) from error
        self.verify()
        return name

    def row_where(self, space: Workspace, condition: str) -> str:
        """Words for the first row that meets a condition, for an error."""
        cells = ", ".join(
            f"c{index}::varchar" for index in range(min(len(self.columns), FEW_NAMES))
        )
        number, *values = space.one(
            f"select place, {cells} from (select row_number() over () as place, * from {self.sql})"
            f" where {condition} limit 1"
        )
        shown = shortlist(value or "" for value in values)
        row = f"data row {number:,}" if self.numbered else "a row"
        return f"{self.name}, {row} ({shown})"


def unreadable(name: str, error: Exception) -> InputError:
    cause = str(error) if str(error) else repr(error)
    return InputError(f"{name} cannot be read: {cause.splitlines()[0]}")


def path_literal(path: object) -> str:
    """A path for DuckDB, which would otherwise take it as a pattern."""
    return literal(re.sub(r"([*?[])", r"[\1]", str(path)))
