"""How a user's tables hang together, before their rows are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nodelabel.core.matrices import Matrix
from nodelabel.tables.table import Table


class Link(NamedTuple):
    """A column that holds the ids of a kind of node."""

    column: int
    to: str  # the kind: a table with a key, or else a kind that consists of these ids alone
    found_by: str  # "option", "foreign key", "name" or "values"


@dataclass(frozen=True)
class LinkedTable:
    """With a key, its rows are a kind of node. Without, they are edges or, with one link, events.

    Each of its other columns describes the rows.
    """

    name: str  # as --label and --link call it
    table: Table
    key: int | None
    links: list[Link] = field(default_factory=list)
    matrix: Matrix | None = None  # unnamed feature columns, with a row for each row of `table`
    # For each table that was joined into this one, what its columns are called here.
    joined: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Schema:
    tables: list[LinkedTable]  # the label's comes first, and has a key; the others by name
    label: int | None  # its column. For `apply` there may be none
    directed: bool = True  # whether the order of an edge's two ends means anything
    left_out: list[str] = field(default_factory=list)  # tables, and columns as "table.column"
    state: dict[str, Any] = field(default_factory=dict)  # from which `apply` makes it again


def connected(start: str, pairs: Sequence[set[str]]) -> set[str]:
    """The kinds and tables to which a chain of these links leads from `start`."""
    reached = {start}
    while new := {name for pair in pairs if pair & reached for name in pair} - reached:
        reached |= new
    return reached
