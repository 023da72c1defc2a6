"""Dates and times as people write them."""

import re
from collections.abc import Collection
from itertools import product

import duckdb

from nodelabel.errors import InputError
from nodelabel.tables.workspace import Workspace, literal

_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d.%m.%y", "%d.%m.%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")
_SPELLED = (
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_TYPES = re.compile(r"DATE$|TIMESTAMP[^\[]*$")  # DuckDB's
_PLAIN = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"  # ISO, without a time zone


def are_plain(kind: str, first_cells: Collection[str]) -> bool:
    """Whether a column of this type starts with dates that a cast can read."""
    filled = [cell for cell in first_cells if cell]
    is_iso = bool(filled) and all(re.fullmatch(_PLAIN, cell) for cell in filled)
    return is_iso if kind == "VARCHAR" else bool(_TYPES.match(kind))


def plain_seconds(cell: str, kind: str) -> str:
    """SQL for seconds since 1970, with NaN where it is empty and infinity where it is not plain."""
    time = f"{cell}::timestamp"
    if kind == "VARCHAR":
        time = f"if(regexp_full_match({cell}, '{_PLAIN}'), try_cast({cell} as timestamp), null)"
    return f"coalesce(epoch({time}), if({cell} is null, 'nan', 'inf')::double)"


def check_date_format(space: Workspace, date_format: str) -> None:
    try:
        space.one(f"select try_strptime('', {literal(date_format)})")
    except duckdb.Error as error:
        raise InputError(
            f"--date-format {date_format!r} is not a format such as %d/%m/%Y."
        ) from error


def _seconds(cell: str, days: tuple[str, ...], date_format: str | None) -> str:
    """SQL for seconds since 1970, with NULL where a cell is no date."""
    iso = rf"""case when regexp_matches({cell}, '^\d{{4}}[-/]\d\d?[-/]\d')
        then try_cast({cell} as timestamptz)::timestamp end"""
    if date_format:
        return f"epoch(coalesce(try_strptime({cell}, {literal(date_format)})::timestamp, {iso}))"
    formats = ", ".join(literal(day + time) for day, time in product([*days, *_SPELLED], _TIMES))
    return f"epoch(coalesce({iso}, try_strptime({cell}, [{formats}])::timestamp))"


def could_be_date(cell: str, date_format: str | None) -> str:
    """SQL for whether a cell is a date, with the day or the month first."""
    return f"{_seconds(cell, (*_DAY_FIRST, *_MONTH_FIRST), date_format)} is not null"


def date_sql(
    space: Workspace, relation: str, column: str, where: str, date_format: str | None
) -> str:
    """SQL for a `cell` of this column in seconds. `where` names the column, for an error."""
    day = _seconds("cell", _DAY_FIRST, date_format)
    month = _seconds("cell", _MONTH_FIRST, date_format)
    by_day, by_month, doubtful = space.one(f"""
        select count(a), count(b), min(cell) filter (a <> b)
        from (select cell, {day} as a, {month} as b
              from (select distinct {column} as cell from {relation}))""")
    if by_day == by_month and doubtful:
        raise InputError(
            f"{where}: in {doubtful!r} the day or the month could come first. Say which, as in "
            "--date-format %d/%m/%Y or --date-format %m/%d/%Y."
        )
    return day if by_day >= by_month else month
