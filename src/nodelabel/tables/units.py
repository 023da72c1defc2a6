"""Numbers that are written with a unit, as in ``1.5 kg`` or ``USD 12``."""

from collections.abc import Sequence

from nodelabel.tables.cells import LETTERS, batches, unpivoted
from nodelabel.tables.workspace import Workspace, literal

_AMOUNT = r"[-+\x{2212}(]?[.,]?\d(?:[\d.,]|[\pZ''\x{2019}]\d{3})*(?:[eE][-+]?\d+)?\)?"
# One or two words. An exponent is no unit, and nor is the end of an ordinal such as 4th.
_AFTER = rf"""[{LETTERS}°‰℃℉Ω"][{LETTERS}\d²³°/·^.]{{0,15}}(?:\pZ[{LETTERS}]{{1,8}}\.?)?"""
_NO_UNIT = r"(?i).*\d(e\d+|st|nd|rd|th|º|ª)"
# Any other word before a number, as in Room 12, makes it a name.
_BEFORE = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|Rs\.?|kr\.?"
_PATTERN = rf"^(?:({_BEFORE})\pZ*({_AMOUNT})|({_AMOUNT})\pZ*({_AFTER}))$"
# These are units even beside others, where the letters of 12a or 1234 AB are not.
_COMMON = (
    r"(?i)[mµk]?g|lb|oz|[mck]?m|mi|mile|ft|in|[mc]?l|m?s|sec|min|h|hr|second|minute|hour|day|week"
    rf"|month|year|yr|[kmgt]i?b|[km]?wh|[km]w|[kmg]?hz|°[cf]|k|bn|km/h|mph|{_BEFORE}"
)


def _part(cell: str, groups: str) -> str:
    return f"""case when regexp_matches({cell}, '{_PATTERN}')
        and not regexp_full_match({cell}, '{_NO_UNIT}')
        then regexp_replace({cell}, '{_PATTERN}', '{groups}') end"""


def unit_of(cell: str) -> str:
    """SQL for a cell's unit, in the singular, or NULL."""
    unit = _part(cell, r"\1\4")
    return rf"regexp_replace({unit}, '^([{LETTERS}]{{2,}})s$', '\1')"


def amount_of(cell: str) -> str:
    """SQL for a cell without its unit."""
    amount = _part(cell, r"\2\3")
    return f"coalesce({amount}, {cell})"


def without_unit(cell: str, unit: str) -> str:
    """SQL for a cell of a column in this unit. Only 0 is a number without that unit."""
    return f"""case when {unit_of(cell)} = {literal(unit)} then {amount_of(cell)}
        when regexp_matches({cell}, '[1-9]') then 'in another unit' else {cell} end"""


def is_common(unit: str) -> str:
    """SQL for whether a unit is one of weight, length, time, money or the like."""
    return f"regexp_full_match({unit}, '{_COMMON}')"


def usual_units(space: Workspace, relation: str, columns: Sequence[str]) -> list[str]:
    """For each column, the commonest unit if most filled cells have one, and else no text."""
    found = []
    for batch in batches(columns):
        rows = space.rows(rf"""
            select place, first(unit order by times desc, unit) filter (unit is not null)
            from (select place, {unit_of("cell")} as unit, count(*) as times
                  from {unpivoted(relation, batch)} where regexp_matches(cell, '[1-9]')
                  group by all)
            group by place having sum(times) filter (unit is not null) > sum(times) / 2""")
        units = dict(rows)
        found += [units.get(place, "") for place in range(len(batch))]
    return found
