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
from operator import itemgetter

import numpy as np

from nodelabel.tables import names
from nodelabel.tables.samples import is_fraction, is_whole

_FEW = 12  # values, as on a rating scale or among the kinds of a relation
_CLEARLY_LESS = 0.8  # a smaller ratio of two counts is more than chance
_FAR_MORE = 4  # times; a lead so great needs no other evidence
_SHARED = 0.7  # of their values, for two columns to be drawn from one set
_MOST_COMPARED = 20  # columns, as they are compared in pairs
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d")
_TIMES = ((1900, 2100), (1e8, 4e9), (1e11, 4e12))  # years; seconds or milliseconds since 1970
_NEARLY_ALL = 0.9  # of its values are node ids, in a column that leaves no doubt
_BULK = (5, 95)  # the percentiles between which a column's numbers lie, but for outliers
_NARROW = 0.5  # of the node ids; the ends of edges range over more
_SMALL_COUNTS = 85  # the percentile up to which counts are small, however long their tail is
_STRAY_ONE_IN = 10  # fewer odd values than one in so many may be slips
_DEVIATIONS = 2  # by which chance may lower a count of matches
_LIKELY, _POSSIBLE, _UNLIKELY = range(3)  # for a column to be an end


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
        low, high = np.percentile(self.numbers, _BULK)
        return bool(np.mean((low <= ids) & (ids <= high)) < _NARROW)

    @cached_property
    def is_few(self) -> bool:
        """Whether a few values fill it, as with predicates, ratings and small counts."""
        if len(self.values) > _FEW:
            return self.numbers is not None and bool(
                np.percentile(self.numbers, _SMALL_COUNTS) <= _FEW
            )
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
        return len(odd) > len(self.values) / _STRAY_ONE_IN and odd.isdisjoint(self.listed)


Pair = tuple[Candidate, Candidate]


def are_times(numbers: np.ndarray) -> bool:
    return any(low < numbers.min() and numbers.max() < high for low, high in _TIMES)


def are_plainly_ends(columns: Sequence[Candidate]) -> bool:
    """Whether two columns hold node ids and no other has any, so that more rows would not help."""
    matching = [column for column in columns if column.hits]
    return len(matching) == 2 and all(
        column.hits > _NEARLY_ALL * len(column.values) and not column.is_key and not column.is_few
        for column in matching
    )


def could_be_an_end(column: Candidate) -> bool:
    """By its name and values alone, before any is looked up."""
    return not (names.names_a_measure(column.name) or column.is_few or column.is_measurement)


def rivals_of(named: Sequence[Candidate], others: Sequence[Candidate]) -> list[Candidate]:
    """Where columns are called like ends, but others are spread like node ids and they are not.

    The ends if that is clear, or else all that could be. Empty if there is no doubt.
    """

    def match_rate(column: Candidate) -> float:
        return column.hits / max(len(column.values), 1)

    def beats(rival: Candidate, end: Candidate) -> bool:
        if end.numbers is None and match_rate(end) > match_rate(rival) / 2:
            return False  # names do not match by chance, however few they are
        is_odd = end.is_few or end.is_narrow or match_rate(end) < match_rate(rival) / 2
        return is_odd and rival.hits > 2 * end.hits

    rivals = [column for column in others if not column.is_key and not column.is_narrow]
    sound = [end for end in named if not any(beats(rival, end) for rival in rivals)]
    for end in sound:
        rivals = [rival for rival in rivals if match_rate(rival) > _CLEARLY_LESS * match_rate(end)]
    rivals = [rival for rival in rivals if any(beats(rival, end) for end in named)]
    if not rivals:
        return []
    if len(rivals) == 2 and not any(end.hits for end in named):
        return rivals
    pairs = [
        [source, target]
        for source, target in permutations([*sound, *rivals], 2)
        if names.are_opposites(source.name, target.name)
        or (names.are_alike(source.name, target.name) and source.index < target.index)
    ]
    return (
        pairs[0] if len(pairs) == 1 else sorted([*named, *rivals], key=lambda column: column.index)
    )


def choose_ends(columns: Sequence[Candidate]) -> list[Candidate]:
    """The source and the target or, if that is in doubt, all the columns that could be."""
    possible = _without(list(columns), lambda column: not column.cells)
    possible = _without(possible, lambda column: column.is_measurement)
    possible = _without(possible, lambda column: names.names_a_measure(column.name))
    if len(possible) > _MOST_COMPARED:
        possible = sorted(possible, key=lambda column: -column.hits)[:_MOST_COMPARED]
    found: Sequence[Candidate] | None = _by_name(possible)
    if found is None:
        found = _by_shared_values(possible)
    if found is None:
        found = _by_likeness(possible)
    ends = sorted(found, key=lambda column: column.index)
    if len(ends) == 2 and names.are_opposites(ends[1].name, ends[0].name):
        ends.reverse()
    return ends


def _without(
    columns: list[Candidate], unfit: Callable[[Candidate], bool], needed: int = 2
) -> list[Candidate]:
    rest = [column for column in columns if not unfit(column)]
    return rest if len(rest) >= needed else columns


def _fit(*columns: Candidate) -> float:
    """The number of node ids among the values, times the fraction of the values that they are."""
    values = set().union(*(column.values for column in columns))
    return len(values & columns[0].listed) ** 2 / max(len(values), 1)


def _by_name(columns: list[Candidate]) -> Pair | None:
    """Such as sender and receiver, unless another column matches the nodes much better."""
    pairs = [
        (source, target)
        for source, target in permutations(columns, 2)
        if names.are_opposites(source.name, target.name)
    ]
    if not pairs:
        return None
    best = max(pairs, key=lambda pair: _fit(*pair))
    repeating = [column for column in columns if not column.is_key]
    if _fit(*best) > _CLEARLY_LESS * max(map(_fit, repeating), default=0):
        return best
    # An end may also name many nodes that have no row, as cited papers do.
    most_hits = max(column.hits for column in repeating)
    return best if all(end.hits > _CLEARLY_LESS * most_hits for end in best) else None


def _by_shared_values(columns: list[Candidate]) -> Pair | None:
    """The two columns that are drawn from one set, if it holds the nodes and no third is."""
    repeating = [column for column in columns if not column.is_key]
    most_hits = max((column.hits for column in repeating), default=0)
    all_are_few = all(column.is_few for column in repeating)
    overlaps: list[tuple[float, Pair]] = []
    for first, second in combinations(repeating, 2):
        union = first.values | second.values
        holds_the_nodes = len(union & first.listed) > _CLEARLY_LESS * most_hits
        if holds_the_nodes and (all_are_few or not (first.is_few or second.is_few)):
            jaccard = len(first.values & second.values) / len(union)
            overlaps.append((jaccard, (first, second)))
    if not overlaps:
        return None
    (best, pair), *others = sorted(overlaps, key=itemgetter(0), reverse=True)
    if best < _SHARED or any(overlap > _CLEARLY_LESS * best for overlap, _ in others):
        return None
    return pair


def _by_likeness(columns: list[Candidate]) -> list[Candidate]:
    """Take the columns that are most like node ids first."""
    varied = [
        column for column in columns if column.hits and not column.is_key and not column.is_few
    ]
    # The share of the nodes that the node table lists, less what chance could have added.
    rate = max(
        ((column.hits - sqrt(column.hits)) / len(column.values) for column in varied), default=0
    )

    def matches(column: Candidate) -> bool:
        expected = rate * len(column.values)
        chance = _DEVIATIONS * sqrt(expected * (1 - rate))
        return column.hits > 0 and column.hits + chance >= _CLEARLY_LESS * expected

    def has_common_names(column: Candidate) -> bool:
        others = (other.values for other in columns if other is not column and not other.is_few)
        return any(len(column.values & values) > _SHARED * len(values) for values in others)

    def rank(column: Candidate) -> int:
        if column.numbers is None and column.hits and (matches(column) or has_common_names(column)):
            return _LIKELY
        if column.is_few or column.is_timestamp or (column.is_key and not matches(column)):
            return _UNLIKELY
        if matches(column) and not column.is_key and not column.is_narrow:
            return _LIKELY
        return _POSSIBLE

    ends: list[Candidate] = []
    for level in (_LIKELY, _POSSIBLE, _UNLIKELY):
        tied = [column for column in columns if rank(column) == level]
        needed = 2 - len(ends)
        ends += _break_tie(tied, needed, matches) if len(tied) > needed else tied
        if len(ends) >= 2:
            break
    return ends


def _break_tie(
    tied: list[Candidate], needed: int, matches: Callable[[Candidate], bool]
) -> list[Candidate]:
    """The `needed` columns that stand out, or all that are still in the running."""
    tied = _without(tied, lambda column: column.has_gaps and column.numbers is not None, needed)
    first, *others = tied
    like_ids = all(
        matches(column) and not column.is_narrow and not column.is_few for column in others
    )
    if first.is_key and len(others) == needed and like_ids:
        return others  # a row id comes before the ends
    if len(tied) == needed:
        return tied
    alike = [
        [one, other]
        for one, other in combinations(tied, 2)
        if names.are_alike(one.name, other.name)
    ]
    if needed == 2 and len(alike) == 1:
        return alike[0]
    matching = [
        column for column in tied if matches(column) and not column.is_key and not column.is_few
    ]
    if needed == len(matching) == 2 and matching[0].values.isdisjoint(matching[1].values):
        return matching  # two kinds of node, each with its own range of ids

    by_size = sorted(tied, key=lambda column: -len(column.values))
    leaders = by_size[:needed]
    runner_up = by_size[needed]
    lead = len(leaders[-1].values) / len(runner_up.values)
    if any(column.is_key or column.is_few or column.is_timestamp for column in leaders):
        return tied
    if lead >= _FAR_MORE and all(map(matches, leaders)):
        return leaders
    # Ends usually come before what describes the edge, but a third column of names is as good.
    come_first = {column.index for column in leaders} == {column.index for column in tied[:needed]}
    if come_first and lead > 1 / _CLEARLY_LESS and runner_up.numbers is not None:
        return leaders
    return tied
