"""Adjacency lists within a table: several neighbours in one cell, as in ``4;17;23``."""

import re
from collections.abc import Collection
from dataclasses import replace

from nodelabel.errors import InputError
from nodelabel.tables.false_nodes import EMPTY_MARKS
from nodelabel.tables.samples import Sample, Sampler, is_fraction
from nodelabel.tables.table import QUOTED_CHARACTERS, Table
from nodelabel.tables.workspace import literal

SEPARATORS = ";|, "  # the space is last, as names hold spaces
_BRACKETS = "[](){}"
_QUOTES = " '\""
MARKS_SQL = f"({', '.join(map(literal, EMPTY_MARKS))})"
# What NumPy, PyTorch, Python and R print round a list or its items. The first group is kept.
_WRAPPERS = (
    r"^()(?:integer|numeric|character)\(0\)$",
    r"(),\s*dtype=[^)]*",
    r"(?:np\.\w+|tensor)\(([^()]*)\)",
    r"^(?:c|list|array|set|frozenset|dict_keys)\(([\s\S]*)\)$",
)
_R_RANGE = r"\d{1,9}:\d{1,9}"  # R prints c(4, 5, 6) as 4:6
_LONGEST_RANGE = 100_000  # a longer one is no list of neighbours
_MANY_KNOWN = 10  # node ids among the items, which is more than chance would put there


def items_of(cell: str, separator: str) -> list[str]:
    if "(" in cell:
        for wrapper in _WRAPPERS:
            cell = re.sub(wrapper, r"\1", cell)
    items = (item.strip(_QUOTES) for item in cell.strip(_BRACKETS).split(separator))
    return [re.sub(r"(?<=\d)\.0$", "", item) for item in items if item]


def separator_in(sampler: Sampler, table: Table, sample: Sample, index: int) -> str | None:
    """What separates the ids in the cells of a column, if it holds lists of them."""
    if table.types and table.types[index].endswith("]"):
        return ","
    others = {cell for other in sample.columns if other != index for cell in sample.filled(other)}
    return _separator(sampler, set(sample.filled(index)), others)


def _separator(sampler: Sampler, cells: Collection[str], others: set[str]) -> str | None:
    for separator in SEPARATORS:
        lists = {
            cell
            for cell in cells
            if (separator in cell and not is_fraction(cell))
            or (separator == "," and cell[0] == "[")
        }
        if not lists:
            continue
        items = {item for cell in lists for item in items_of(cell, separator)}
        known = sampler.listed(items | lists) | others
        # A node's name may hold the separator too, as in "Lee, Ann".
        if not lists.isdisjoint(known):
            continue
        if len(items & known) > len(items) / 2:
            return separator
        # In a large table, most of the neighbours are beyond the sample and need not be listed.
        if separator != " " and len(items & known) > _MANY_KNOWN:
            return separator
    return None


def one_row_for_each(table: Table, index: int, separator: str, known: str = "roster") -> Table:
    """The table with a row for each id in the lists of a column.

    `known` is a relation whose `key`s are ids, even if they look like `NA` or a range.
    """
    cell = f"c{index}"
    if table.types[index].endswith("]"):
        items = f"{cell}::varchar[]"
    else:
        items = _items_sql(f"tidy({cell})", separator, known)
    is_empty = f"{cell} = '' or {cell} in {MARKS_SQL} and {cell} not in (select key from {known})"

    def scan(header: bool) -> str:
        rows = f"select * replace (unnest({items}) as {cell}) from {table.scan(header)}"
        return f"(from ({rows}) where not ({is_empty}))"

    types = [*table.types[:index], "VARCHAR", *table.types[index + 1 :]]
    return replace(table, types=types, scan=scan, numbered=False)


def without_wrappers(text: str) -> str:
    """SQL for a printed list without the calls round it and its items, such as ``array(…)``."""
    bare = text
    for wrapper in _WRAPPERS:
        bare = f"regexp_replace({bare}, {literal(wrapper)}, '\\1', 'g')"
    return f"if('(' in {text}, {bare}, {text})"


def _items_sql(text: str, separator: str, known: str) -> str:
    """`items_of` in SQL, with R's ranges spelled out unless ids hold colons."""
    bare = f"trim({without_wrappers(text)}, {literal(_BRACKETS)})"
    items = f"[trim(item, {literal(_QUOTES)}) for item in split({bare}, {literal(separator)})]"
    if separator != ",":
        return items
    first, last = (f"try_cast(split_part({text}, ':', {part}) as bigint)" for part in (1, 2))
    is_range = f"""regexp_full_match({text}, '{_R_RANGE}')
        and abs({last} - {first}) < {_LONGEST_RANGE}
        and not exists (from {known} where ':' in key)"""
    numbers = f"generate_series(least({first}, {last}), greatest({first}, {last}))::varchar[]"
    return f"if({is_range}, {numbers}, {items})"


def refuse_lists(sampler: Sampler, name: str, strangers: Collection[str]) -> None:
    """For lists that only come after the rows of the sample, and would pass for new nodes."""
    if separator := _separator(sampler, strangers, set()):
        example = min(cell for cell in strangers if separator in cell or cell[0] == "[")
        raise InputError(
            f"{name} has several ids in one cell, as in {example[:QUOTED_CHARACTERS]!r}, though "
            "its first rows do not. Give each edge a row of its own, or move such a row to the top."
        )
