"""Keeps a column that only counts a table's rows from passing for its ids.

Where ids are numbers, row numbers match them as well as the real ids do, so a join on the wrong
column leaves no id unmatched.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from math import sqrt

from nodelabel.core.column_names import usual_ends
from nodelabel.errors import InputError
from nodelabel.tables import names
from nodelabel.tables.samples import MOST_COLUMNS, Sample, Sampler, is_fraction, is_whole
from nodelabel.tables.table import Table, shortlist

_FEW_ROWS = 10  # in fewer, any small numbers may all differ and all be ids
_DISTINCT = 0.95  # of the rows, as a few may be there twice
_DEVIATIONS = 3  # by which chance may set two counts apart


def node_ids_beside(
    sampler: Sampler,
    table: Table,
    first_choice: int,
    taken: Collection[int | None],
    others: Sequence[Table],
) -> int:
    """The id column of a node table, to whose nodes the `others`, of edges and labels, refer."""
    sample = _first_rows(sampler, table, first_choice)
    if not others:
        return first_choice
    rivals = _rivals(table, sample, first_choice, taken, distinct=_DISTINCT)
    if not rivals:
        return first_choice
    starts = [_first_rows(sampler, other, needed=0) for other in others]
    columns = [_referring(other, start) for other, start in zip(others, starts, strict=True)]
    headers = {name for other in others for name in other.columns}  # a matrix has its ids there
    referred = headers | _values(starts, columns)
    rivals = [index for index in rivals if _is_within_reach(sample.filled(index), referred)]
    if rivals and any(drawn.total is None for drawn in (sample, *starts)):
        # The first rows of sorted tables would favour the low numbers that a counter starts with.
        sample = sampler.spread_rows(table)
        referred = headers | _values(map(sampler.spread_rows, others), columns)
    numbers = set(filter(is_whole, referred))
    if numbers and numbers.issubset(sample.filled(first_choice)):
        rivals = [index for index in rivals if numbers.issubset(sample.filled(index))]
    fitting = _fitting(sample, first_choice, rivals, referred.intersection)
    # Ids that match nothing are refused later, with examples of them.
    may_ask = not referred.isdisjoint(sample.filled(first_choice))
    return _choose(sampler, table, counter=first_choice, rivals=fitting, may_ask=may_ask)


def label_ids_beside(
    sampler: Sampler,
    table: Table,
    first_choice: int,
    label_column: int,
    taken: Collection[int],
    may_ask: bool,
) -> int:
    """The id column of a table of labels, which may list a node twice, or once for each label."""
    sample = _first_rows(sampler, table, first_choice)
    labels = sample.columns.get(label_column, [])

    def tells_rows_apart(index: int) -> bool:
        if len(set(sample.filled(index))) >= _DISTINCT / 2 * sample.rows:
            return True
        pairs = set(zip(sample.columns[index], labels, strict=False))
        return len(set(labels)) < sample.rows / 2 and len(pairs) >= _DISTINCT * sample.rows

    rivals = _rivals(table, sample, first_choice, {label_column, *taken}, distinct=0)
    rivals = list(filter(tells_rows_apart, rivals))
    fitting = _fitting(sample, first_choice, rivals, sampler.listed)
    return _choose(sampler, table, counter=first_choice, rivals=fitting, may_ask=may_ask)


def _first_rows(sampler: Sampler, table: Table, needed: int) -> Sample:
    columns = [
        index
        for index, name in enumerate(table.columns)
        if index < MOST_COLUMNS or index == needed or names.names_nodes(name)
    ]
    return sampler.first_rows(table, columns)


def _counts_rows(name: str, cells: list[str]) -> bool:
    """A database's key has gaps where rows were deleted. An index may also have been shuffled."""
    if len(cells) < 2 or not all(map(is_whole, cells)):
        return False
    numbers = list(map(int, cells))
    rising = all(earlier < later for earlier, later in pairwise(numbers))
    return names.names_a_counter(name) or (rising and numbers[-1] - numbers[0] < 2 * len(cells))


def _rivals(
    table: Table, sample: Sample, counter: int, taken: Collection[int | None], distinct: float
) -> list[int]:
    """If `counter` counts the rows, the columns that tell them apart too and are no features."""
    if not _counts_rows(table.columns[counter], sample.filled(counter)):
        return []
    free = [
        index
        for index in sample.columns
        if index != counter
        and index not in taken
        and not names.names_a_counter(table.columns[index])
    ]
    is_long = sample.rows >= _FEW_ROWS
    is_nameless = names.names_a_counter(table.columns[counter])

    def could_be_ids(index: int) -> bool:
        name = table.columns[index]
        cells = sample.filled(index)
        if len(set(cells)) < distinct * sample.rows or cells == sample.filled(counter):
            return False
        if names.names_a_feature(name) or any(map(is_fraction, cells)):
            return False
        if names.names_nodes(name) or names.names_a_kind(name) or not any(map(is_whole, cells)):
            return True
        comes_first = index == free[0]  # as ids do
        return (is_nameless and (is_long or comes_first)) or (is_long and comes_first)

    return list(filter(could_be_ids, free))


def _referring(table: Table, start: Sample) -> list[int]:
    """The columns of a table of edges or labels that may hold ids."""
    if ends := usual_ends(table.columns):
        return [index for index in ends if index in start.columns]
    rest = [
        index
        for index in start.columns
        if not _counts_rows(table.columns[index], start.filled(index))
    ]
    return rest if len(rest) >= 2 else list(start.columns)


def _values(samples: Iterable[Sample], columns: list[list[int]]) -> set[str]:
    values: set[str] = set()
    for sample, indices in zip(samples, columns, strict=True):
        for index in indices:
            values.update(sample.filled(index))
    return values


def _is_within_reach(cells: list[str], referred: set[str]) -> bool:
    """Whether some are referred to or, as two samples need not meet, most lie among those."""
    if not referred.isdisjoint(cells):
        return True
    numbers = [int(cell) for cell in referred if is_whole(cell)]
    low, high = min(numbers, default=0), max(numbers, default=-1)
    return sum(is_whole(cell) and low <= int(cell) <= high for cell in cells) > len(cells) / 2


def _fitting(
    sample: Sample, counter: int, rivals: list[int], matches: Callable[[set[str]], set[str]]
) -> list[int]:
    """The rivals whose values `matches` finds as often as any column's, but for chance."""
    if not rivals:
        return []
    rates = {}
    variances = {}
    for index in (counter, *rivals):
        values = set(sample.filled(index))
        count = max(len(values), 1)
        rates[index] = len(matches(values)) / count
        variances[index] = rates[index] * (1 - rates[index]) / count
    best = max(rates, key=rates.__getitem__)
    if not rates[best]:
        return []

    def fits(index: int) -> bool:
        chance = _DEVIATIONS * sqrt(variances[index] + variances[best])
        return rates[index] >= max(rates[best] - chance, rates[best] / 2)

    return list(filter(fits, rivals))


def _choose(sampler: Sampler, table: Table, counter: int, rivals: list[int], may_ask: bool) -> int:
    """The rival, where the names leave no doubt."""
    name = table.columns[counter]
    clear = [index for index in rivals if names.is_id_name(table.columns[index])]
    if not clear and names.names_a_counter(name):
        clear = [index for index in rivals if names.names_nodes(table.columns[index])]
        if not clear and names.names_a_written_index(name):  # the ids then follow at once
            clear = [index for index in rivals if index == counter + 1]
    if len(clear) == 1:
        called = repr(name) if name else "the column without a name"
        sampler.space.notes.append(
            f"{table.name}: the ids are in {table.columns[clear[0]]!r}, as "
            f"{called} only counts the rows (see --id)."
        )
        return clear[0]
    if rivals and may_ask:
        found = [table.columns[index] for index in rivals]
        raise InputError(
            f"{table.name}: it is not clear which column holds the ids. {name!r} may only count "
            f"the rows, and {shortlist(found)} would match too. To settle it, pass --id "
            f"{found[0]!r} or --id {name!r}, or remove the column that does not hold the ids."
        )
    return counter
