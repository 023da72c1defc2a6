"""Numbers as people write them: decimal commas, grouped digits, currencies and percentages."""

import re

from nodelabel.errors import InputError
from nodelabel.tables.table import Table
from nodelabel.tables.workspace import Workspace, literal

_MISSING = (
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "?",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    r"\n",
)
_GROUPED = r"^-?[1-9]\d{{0,2}}(\{0}\d{{3}})+$"  # 1,234 could be either; 0,234 and 1,23 cannot
_FRACTION = r"^-?(\d*|\d{{1,3}}(\{1}\d{{3}})+)\{0}\d+([eE][-+]?\d+)?$"
_OTHER = {".": ",", ",": "."}


def is_missing(text: str) -> str:
    """SQL for whether a cell holds one of the usual marks of a missing value."""
    return f"coalesce(lower(trim({text})), '') in ({', '.join(map(literal, _MISSING))})"


def looks_plain(cell: str) -> bool:
    """Whether a cell is missing or a number as programs write them."""
    try:
        float(cell)
    except ValueError:
        return cell.lower() in _MISSING
    return True


def marks_in(table: Table) -> set[str]:
    """The decimal marks that the first rows of a text file leave no doubt about."""
    cells = {cell for row in table.sample for cell in row if len(cell) < 40}
    return {
        mark
        for mark, other in _OTHER.items()
        if any(
            re.match(_FRACTION.format(mark, other), cell)
            and not re.match(_GROUPED.format(mark), cell)
            for cell in cells
        )
    }


def _bare(text: str) -> str:
    signed = rf"regexp_replace(replace({text}, '−', '-'), '^\((.*)\)$|^(.*\d)-$', '-\1\2')"
    joined = rf"regexp_replace({signed}, '(\d)[\pZ''’](\d{{3}})', '\1\2', 'g')"  # noqa: RUF001
    return rf"regexp_replace({joined}, '^[+'']|\pZ*[\p{{Sc}}%]\pZ*', '', 'g')"


def could_be_number(text: str) -> str:
    """SQL for whether a cell is a number under either decimal mark."""
    return f"coalesce({_parsed(text, '.')}, {_parsed(text, ',')}) is not null"


def _parsed(text: str, mark: str) -> str:
    other, bare = _OTHER[mark], _bare(text)
    valid = rf"^-?[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}}(\{mark}\d*)?$|^[^\{other}_]*$"
    digits = f"replace(replace({bare}, '{other}', ''), '{mark}', '.')"
    return f"""(case when regexp_matches({bare}, '{valid}') then try_cast({digits} as double) end
        / case when contains({text}, '%') then 100 else 1 end)"""


def number_sql(
    space: Workspace, table: Table, relation: str, text: str, name: str, decimal: str | None
) -> str:
    """SQL for the column `text` of `relation` as numbers, with NULL where a cell is none."""
    if decimal is None:
        point, comma = _parsed("cell", "."), _parsed("cell", ",")
        needs_point, needs_comma, doubtful = space.one(
            f"""select count(*) filter (b is null and a is not null),
            count(*) filter (a is null and b is not null), min(cell) filter (a <> b)
            from (select cell, {point} as a, {comma} as b
                  from (select distinct {text} as cell from {relation}))"""
        )
        elsewhere = marks_in(table)
        if needs_point or needs_comma or doubtful is None:
            decimal = "," if needs_comma > needs_point else "."
        elif len(elsewhere) == 1:
            (decimal,) = elsewhere
        elif "," not in doubtful or table.delimiter == ";":
            decimal = "," if "," in doubtful else "."
        else:
            raise InputError(
                f"{table.name}, column {name!r}: the mark in {doubtful!r} could be a decimal mark "
                "or group thousands. Name the decimal mark with --decimal . or --decimal ,"
            )
    note = f"{table.name}: commas in numbers were read as decimal marks."
    if decimal == "," and note not in space.notes:
        space.notes.append(note)
    return _parsed(text, decimal)
