"""Picks the two ends of the edges from a table's columns, by how far their values are node ids.

To be a valid id proves little where ids are numbers: so is a row number, a rating or a count. What
sets the ends apart is that they repeat, range over all of the nodes, and share their values. The
node table may list only a few of the nodes, so columns are compared with each other and never with
a fixed share of matches.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations
from math import sqrt

import numpy as np

from nodelabel.tables import names
from nodelabel.tables.samples import is_fraction, is_whole

_FEW = 12  # values, as on a rating scale or among the kinds of a relation
_CLEARLY_LESS = 0.8  # a smaller ratio of two counts is more than chance
_FAR_MORE = 4
_SHARED = 0.7  # of their values, for two columns to be drawn from one set
_MOST_COMPARED = 20  # columns, as they are compared in pairs
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d")
_TIMES = ((1900, 2100), (1e8, 4e9), (1e11, 4e12))  # years; seconds or milliseconds since 1970


@dataclass(frozen=True)
class Candidate:
    """One column of a sample."""

    index: int
    name: str  # empty if the table has no header
    cells: list[str]  # those that are filled; of a column of lists, the items
    has_gaps: bool
    table_rows: int | None  # if that is known
    listed: set[str]  # the node ids that occur anywhere in the sample
    one_row_a_node: bool = False  # as in an adjacency list, where no source need repeat

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells)

    @cached_property
    def hits(self) -> int:
        return len(self.values & self.listed)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The cells, if all are whole numbers."""
        return np.array(self.cells, float) if all(map(is_whole, self.values)) else None

    @cached_property
    def is_key(self) -> bool:
        """Whether it could be the edges' own id."""
        if len(self.values) < len(self.cells) or self.one_row_a_node:
            return False
        if self.numbers is None or not self.hits:
            return not self.hits
        # Numbers that count rows match node ids by chance, which names and scattered ones do not.
        return self.table_rows is None or np.ptp(self.numbers) < _FAR_MORE * self.table_rows

    @cached_property
    def is_narrow(self) -> bool:
        """Whether most of its numbers lie among less than half of the node ids, as counts do."""
        ids = np.array([key for key in self.listed if is_whole(key)], float)
        if self.numbers is None or not len(ids):
            return False
        low, high = np.percentile(self.numbers, [5, 95])
        return bool(np.mean((low <= ids) & (ids <= high)) < 0.5)

    @cached_property
    def is_few(self) -> bool:
        """Whether a few values fill it, as with predicates, ratings and small counts."""
        if len(self.values) > _FEW:
            return self.numbers is not None and bool(np.percentile(self.numbers, 85) <= _FEW)
        return len(self.cells) > 2 * len(self.values) or len(self.values) == 1

    @property
    def is_timestamp(self) -> bool:
        if self.numbers is None or (self.hits and not self.is_narrow):
            return False
        return are_times(self.numbers)

    @property
    def is_measurement(self) -> bool:
        """Whether it has fractions, negative numbers or dates, of which none is a node's id."""
        odd = {
            cell
            for cell in self.values
            if is_fraction(cell) or _DATE.match(cell) or (cell[0] == "-" and is_whole(cell))
        }
        return len(odd) > len(self.values) / 10 and odd.isdisjoint(self.listed)


Pair = tuple[Candidate, Candidate]


def are_times(numbers: np.ndarray) -> bool:
    return any(low < numbers.min() and numbers.max() < high for low, high in _TIMES)


def are_plainly_ends(columns: Sequence[Candidate]) -> bool:
    """Whether two columns hold node ids and no other has any, so that more rows would not help."""
    matching = [it for it in columns if it.hits]
    return len(matching) == 2 and all(
        it.hits > 0.9 * len(it.values) and not it.is_key and not it.is_few for it in matching
    )


def could_be_an_end(column: Candidate) -> bool:
    """By its name and values alone, before any is looked up."""
    return not (names.names_a_measure(column.name) or column.is_few or column.is_measurement)


def rivals_of(named: Sequence[Candidate], others: Sequence[Candidate]) -> list[Candidate]:
    """Where columns are called like ends, but others are spread like node ids and they are not.

    The ends if that is clear, or else all that could be. Empty if there is no doubt.
    """

    def share(column: Candidate) -> float:
        return column.hits / max(len(column.values), 1)

    def beats(rival: Candidate, end: Candidate) -> bool:
        if end.numbers is None and share(end) > share(rival) / 2:
            return False  # names do not match by chance, however few they are
        is_odd = end.is_few or end.is_narrow or share(end) < share(rival) / 2
        return is_odd and rival.hits > 2 * end.hits

    rivals = [it for it in others if not it.is_key and not it.is_narrow]
    sound = [end for end in named if not any(beats(rival, end) for rival in rivals)]
    rivals = [it for it in rivals if all(share(it) > _CLEARLY_LESS * share(end) for end in sound)]
    rivals = [it for it in rivals if any(beats(it, end) for end in named)]
    if not rivals:
        return []
    if len(rivals) == 2 and not any(end.hits for end in named):
        return rivals
    pairs = [
        [a, b]
        for a, b in permutations([*sound, *rivals], 2)
        if names.are_opposites(a.name, b.name)
        or (names.are_alike(a.name, b.name) and a.index < b.index)
    ]
    return pairs[0] if len(pairs) == 1 else sorted([*named, *rivals], key=lambda it: it.index)


def choose_ends(columns: Sequence[Candidate]) -> list[Candidate]:
    """The source and the target or, if that is in doubt, all the columns that could be."""
    possible = _without(list(columns), lambda it: not it.cells)
    possible = _without(possible, lambda it: it.is_measurement)
    possible = _without(possible, lambda it: names.names_a_measure(it.name))
    if len(possible) > _MOST_COMPARED:
        possible = sorted(possible, key=lambda it: -it.hits)[:_MOST_COMPARED]
    ends = _by_name(possible) or _by_shared_values(possible) or _by_likeness(possible)
    ends = sorted(ends, key=lambda it: it.index)
    if len(ends) == 2 and names.are_opposites(ends[1].name, ends[0].name):
        ends.reverse()
    return ends


def _without(
    columns: list[Candidate], unfit: Callable[[Candidate], bool], needed: int = 2
) -> list[Candidate]:
    rest = [it for it in columns if not unfit(it)]
    return rest if len(rest) >= needed else columns


def _fit(*columns: Candidate) -> float:
    """The number of node ids among the values, times the share of the values that they are."""
    values = set().union(*(it.values for it in columns))
    return len(values & columns[0].listed) ** 2 / max(len(values), 1)


def _by_name(columns: list[Candidate]) -> Pair | None:
    """Such as sender and receiver, unless another column matches the nodes much better."""
    pairs = [(a, b) for a, b in permutations(columns, 2) if names.are_opposites(a.name, b.name)]
    if not pairs:
        return None
    best = max(pairs, key=lambda pair: _fit(*pair))
    others = [_fit(it) for it in columns if not it.is_key]
    return best if _fit(*best) > _CLEARLY_LESS * max(others, default=0) else None


def _by_shared_values(columns: list[Candidate]) -> Pair | None:
    """The two columns that are drawn from one set, if it holds the nodes and no third is."""
    repeating = [it for it in columns if not it.is_key]
    shares = {
        (i, j): len(a.values & b.values) / len(a.values | b.values)
        for (i, a), (j, b) in combinations(enumerate(repeating), 2)
        if len((a.values | b.values) & a.listed) > _CLEARLY_LESS * max(it.hits for it in repeating)
        and (not (a.is_few or b.is_few) or all(it.is_few for it in repeating))
    }
    if not shares:
        return None
    i, j = max(shares, key=shares.__getitem__)
    best = shares.pop((i, j))
    if best < _SHARED or max(shares.values(), default=0) > _CLEARLY_LESS * best:
        return None
    return repeating[i], repeating[j]


def _by_likeness(columns: list[Candidate]) -> list[Candidate]:
    """Take the columns that are most like node ids first."""
    varied = [it for it in columns if it.hits and not it.is_key and not it.is_few]
    # The share of the nodes that the node table lists, less what chance could have added.
    rate = max(((it.hits - sqrt(it.hits)) / len(it.values) for it in varied), default=0)

    def matches(column: Candidate) -> bool:
        expected = rate * len(column.values)
        chance = 2 * sqrt(expected * (1 - rate))
        return column.hits > 0 and column.hits + chance >= _CLEARLY_LESS * expected

    def shares_names(column: Candidate) -> bool:
        others = (it.values for it in columns if it is not column and not it.is_few)
        return any(len(column.values & values) > _SHARED * len(values) for values in others)

    def rank(column: Candidate) -> int:
        if column.numbers is None and column.hits and (matches(column) or shares_names(column)):
            return 0
        if column.is_few or column.is_timestamp or (column.is_key and not matches(column)):
            return 2
        return 0 if matches(column) and not column.is_key and not column.is_narrow else 1

    ends: list[Candidate] = []
    for level in range(3):
        tied, needed = [it for it in columns if rank(it) == level], 2 - len(ends)
        ends += _break_tie(tied, needed, matches) if len(tied) > needed else tied
        if len(ends) >= 2:
            break
    return ends


def _break_tie(
    tied: list[Candidate], needed: int, matches: Callable[[Candidate], bool]
) -> list[Candidate]:
    """The `needed` columns that stand out, or all that are still in the running."""
    tied = _without(tied, lambda it: it.has_gaps and it.numbers is not None, needed)
    first, *others = tied
    like_ids = all(matches(it) and not it.is_narrow and not it.is_few for it in others)
    if first.is_key and len(others) == needed and like_ids:
        return others  # a row id comes before the ends
    if len(tied) == needed:
        return tied
    alike = [[a, b] for a, b in combinations(tied, 2) if names.are_alike(a.name, b.name)]
    if needed == 2 and len(alike) == 1:
        return alike[0]
    matching = [it for it in tied if matches(it) and not it.is_key and not it.is_few]
    if needed == len(matching) == 2 and matching[0].values.isdisjoint(matching[1].values):
        return matching  # two kinds of node, each with its own range of ids

    by_size = sorted(tied, key=lambda it: -len(it.values))
    leaders, runner_up = by_size[:needed], by_size[needed]
    lead = len(leaders[-1].values) / len(runner_up.values)
    if any(it.is_key or it.is_few or it.is_timestamp for it in leaders):
        return tied
    if lead >= _FAR_MORE and all(map(matches, leaders)):
        return leaders
    # Ends usually come before what describes the edge, but a third column of names is as good.
    come_first = {it.index for it in leaders} == {it.index for it in tied[:needed]}
    if come_first and lead > 1 / _CLEARLY_LESS and runner_up.numbers is not None:
        return leaders
    return tied
