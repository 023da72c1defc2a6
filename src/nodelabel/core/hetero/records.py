"""The rows of one table, with their links to nodes and the columns that describe them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nodelabel.core.node_data import NodeData

NO_ROW = -1  # of a link that is empty, and of a category that is
OWN = ""  # the name of the link from a node's row to the node itself

NEGATIVE, POSITIVE, RECENT = "negative", "positive", "recent"
_RECENT_AGE = 0.4  # of the median age: the latest fifth of rows that came at an even pace


class Reference(NamedTuple):
    """A link: for each row of a table, a node of some kind."""

    name: str
    kind: str
    rows: np.ndarray
    derived_from: str = ""  # a category, or the link that it prolongs; such a one makes no edges


class Measure(NamedTuple):
    """A column of numbers, with NaN where it is empty. A time is how long ago it was."""

    values: np.ndarray
    scale: float  # its median magnitude in training
    is_time: bool


class Category(NamedTuple):
    words: list[str]  # the commonest first
    codes: np.ndarray
    is_type: bool = False  # whether the user said that it tells kinds of edges apart
    splits_rows: bool = True  # whether it may do so


class Split(NamedTuple):
    """The rows that have one value of a category, one sign of a measure, or a recent time."""

    column: str
    value: str


def _promise(named: tuple[str, Category]) -> tuple[bool, int]:
    _, category = named
    return not category.is_type, len(category.words)


@dataclass(frozen=True, eq=False)
class Records:
    """With a link called `OWN`, its rows are a kind of node. Else they are edges or events."""

    name: str
    size: int
    references: dict[str, Reference]
    measures: dict[str, Measure] = field(default_factory=dict)
    categories: dict[str, Category] = field(default_factory=dict)
    numbers: np.ndarray | None = None  # a kind's measures as its encoder gives them, without gaps
    nodes: NodeData | None = None  # all its columns as scaled features, without edges
    is_wide: bool = False  # whether those hold more than the measures and categories, as words do
    directed: bool = True  # if not, its two links may be swapped

    @property
    def is_kind(self) -> bool:
        return OWN in self.references

    @property
    def has_columns(self) -> bool:
        return bool(self.measures or self.categories or self.is_wide)

    @property
    def links(self) -> list[Reference]:
        return [reference for name, reference in self.references.items() if name != OWN]

    def pairs(self, derived: bool = False) -> list[tuple[Reference, Reference]]:
        """The relations that its rows make: from a node to each link, or between the links."""
        links = [link for link in self.links if derived or not link.derived_from]
        if self.is_kind:
            return [(self.references[OWN], link) for link in links]
        return [
            (one, other) for one, other in combinations(links, 2) if other.derived_from != one.name
        ]

    def has_direction(self, start: str, end: str) -> bool:
        """Of two links to one kind. Bare edges have none if each is listed both ways."""
        if not self.directed or self.has_columns:
            return self.directed
        one, other = (self.references[link].rows.astype(np.int64) for link in (start, end))
        return not np.array_equal(np.sort(one << 32 | other), np.sort(other << 32 | one))

    def splits(self) -> Iterator[Split]:
        """The parts of its rows that may be worth a look of their own, the likeliest first."""
        for name, measure in self.measures.items():
            if measure.is_time:
                yield Split(name, RECENT)
            elif (measure.values < 0).any() and (measure.values > 0).any():
                yield from (Split(name, NEGATIVE), Split(name, POSITIVE))
        for name, category in sorted(self.categories.items(), key=_promise):
            if category.splits_rows:
                yield from (Split(name, word) for word in category.words)

    def within(self, split: Split | None) -> np.ndarray:
        """A mask of the rows."""
        if split is None:
            return np.ones(self.size, bool)
        if category := self.categories.get(split.column):
            return np.asarray(category.codes == category.words.index(split.value))
        values, scale, _ = self.measures[split.column]
        if split.value == RECENT:
            return values <= _RECENT_AGE * scale
        return values < 0 if split.value == NEGATIVE else values > 0
