"""Numbers as people write them: decimal commas, grouped digits, currencies and percentages."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.cells import batches, unpivoted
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
_CURRENCY = r"(?:US|AU|CA|NZ|HK|[ACRS])\$|\p{Sc}"
_POINT_CURRENCY = r"[-\u2212( ]*(US|AU|CA|NZ|HK|[ACS])?[$£]"  # so a comma after it groups
_DASH = r"[-\x{2013}\x{2014}]"
_ACCOUNTING_ZERO = rf"({_CURRENCY})\pZ*{_DASH}|{_DASH}\pZ*({_CURRENCY})"
_VALUES_CHECKED = 4096  # of a column, for decimals that its first rows lack
_LONGEST_NUMBER = 40  # characters; a longer cell is text, and not worth matching
_GROUP_DIGITS = 3  # between two marks that group thousands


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
    cells = {cell for row in table.sample for cell in row if len(cell) < _LONGEST_NUMBER}
    return {mark for mark in _OTHER if any(_needs_mark(cell, mark) for cell in cells)}


def _needs_mark(cell: str, mark: str) -> bool:
    """Whether a cell is a number only if this is the decimal mark."""
    is_fraction = re.match(_FRACTION.format(mark, _OTHER[mark]), cell) is not None
    return is_fraction and not re.match(_GROUPED.format(mark), cell)


def doubtful_size(first_cells: set[str], values: np.ndarray) -> float:
    """The usual size of a column's numbers with a point, if all are like ``1.234``, and else 0."""
    sizes = []
    for cell in first_cells:
        if "." in cell and cell != ".":
            if not re.match(_GROUPED.format("."), cell):
                return 0.0
            sizes.append(abs(float(cell)))
    some = np.abs(values[:: len(values) // _VALUES_CHECKED + 1])
    fractions = some[some > np.floor(some)]
    one_group_before = (fractions >= 1) & (fractions < 10**_GROUP_DIGITS)
    one_group_after = fractions == fractions.round(_GROUP_DIGITS)
    if not (one_group_before & one_group_after).all():
        return 0.0
    sizes += fractions.tolist()
    return float(np.median(sizes)) if sizes else 0.0


def points_may_group(table: Table, decimal: str | None) -> bool:
    """Whether a text file's ``1.234`` may be a whole number, going by its first rows."""
    if decimal or not table.head:
        return decimal == ","
    marks = marks_in(table)
    return "," in marks or (table.delimiter == ";" and "." not in marks)


def _bare(text: str) -> str:
    """SQL for a cell with only its digits, its marks and a leading minus."""
    amount = rf"regexp_replace({text}, '^[+'']|\pZ*({_CURRENCY}|%)\pZ*', '', 'g')"
    negative = r"^\(\pZ*(.*?)\pZ*\)$|^(.*\d)-$|^-\pZ+(.*)$"
    signed = rf"regexp_replace(replace({amount}, '−', '-'), '{negative}', '-\1\2\3')"
    return rf"regexp_replace({signed}, '(\d)[\pZ''’](\d{{3}})', '\1\2', 'g')"  # noqa: RUF001


def sign_of(text: str) -> str:
    """SQL for a cell's sign of a currency or of per cent, or NULL."""
    return f"nullif(regexp_extract({text}, '{_CURRENCY}|%'), '')"


def could_be_number(text: str) -> str:
    """SQL for whether a cell is a number under either decimal mark."""
    return f"coalesce({parsed(text, '.')}, {parsed(text, ',')}) is not null"


def parsed(text: str, mark: str) -> str:
    """SQL for a cell as a number with this decimal mark, or NULL."""
    other = _OTHER[mark]
    bare = _bare(text)
    valid = rf"^-?[1-9]\d{{0,2}}(\{other}\d{{2,3}})*\{other}\d{{3}}(\{mark}\d*)?$|^[^\{other}_]*$"
    digits = f"replace(replace({bare}, '{other}', ''), '{mark}', '.')"
    return rf"""(case when regexp_full_match({text}, '-?\d+(\{mark}\d+)?')
            then try_cast(replace({text}, '{mark}', '.') as double)
        when regexp_full_match({text}, '{_ACCOUNTING_ZERO}') then 0
        when regexp_matches({bare}, '{valid}') then try_cast({digits} as double) end
        / case when contains({text}, '%') then 100 else 1 end)"""


class Marks(NamedTuple):
    """What a column's different cells say of its decimal mark."""

    need_point: int = 0
    need_comma: int = 0
    doubtful: str | None = None  # a cell that is another number under each mark
    unmarked: int = 0  # cells other than 0 that are the same number under both
    size: float | None = None  # the median of the doubtful cells, with their mark as a decimal mark
    with_point: str | None = None  # a doubtful cell that has this mark
    with_comma: str | None = None
    with_both: int = 0  # numbers such as 1,234.5, which show that thousands are grouped

    @property
    def certain(self) -> str | None:
        if not (self.need_point or self.need_comma):
            return None
        return "," if self.need_comma > self.need_point else "."


def marks_of(space: Workspace, relation: str, columns: Sequence[str]) -> list[Marks]:
    found = []
    for batch in batches(columns):
        rows = space.rows(f"""
            select place, count(*) filter (b is null and a is not null),
                count(*) filter (a is null and b is not null), min(cell) filter (a <> b),
                count(*) filter (a = b and a <> 0), median(least(abs(a), abs(b))) filter (a <> b),
                min(cell) filter (a <> b and '.' in cell),
                min(cell) filter (a <> b and ',' in cell),
                count(coalesce(a, b)) filter ('.' in cell and ',' in cell)
            from (select place, cell, {parsed("cell", ".")} as a, {parsed("cell", ",")} as b
                  from (select distinct place, cell from {unpivoted(relation, batch)}))
            group by place""")
        marks = {place: Marks(*figures) for place, *figures in rows}
        found += [marks.get(place, Marks()) for place in range(len(batch))]
    return found


def decimal_mark(table: Table, name: str, marks: Marks, elsewhere: set[str]) -> str:
    """A column's decimal mark. `elsewhere` has those that other columns leave no doubt about."""
    if marks.with_point and marks.with_comma and not marks.with_both:
        raise InputError(
            f"{table.name}, column {name!r}: {marks.with_point!r} has a point where "
            f"{marks.with_comma!r} has a comma. If both are decimal marks, write them alike. If "
            "one groups thousands, name the other with --decimal . or --decimal ,"
        )
    if marks.certain:
        return marks.certain
    if marks.doubtful is None:
        return "."
    if re.match(_POINT_CURRENCY, marks.with_comma or ""):
        if elsewhere == {","}:
            raise _which_mark(table, name, marks.doubtful)
        return "."
    if len(elsewhere) == 1:
        return next(iter(elsewhere))
    semicolons = table.delimiter == ";"  # which are used where the comma is the decimal mark
    if "," in marks.doubtful and semicolons:
        return ","
    # If every cell has the point, reading it either way changes only the column's unit.
    # That matters to a saved model, which checks the reading in `features.notation`.
    if "," not in marks.doubtful and not (semicolons and marks.unmarked):
        return "."
    raise _which_mark(table, name, marks.doubtful)


def _which_mark(table: Table, name: str, cell: str) -> InputError:
    return InputError(
        f"{table.name}, column {name!r}: the mark in {cell!r} could be a decimal mark "
        "or group thousands. Name the decimal mark with --decimal . or --decimal ,"
    )


def note_commas(space: Workspace, table: Table) -> None:
    note = f"{table.name}: commas in numbers were read as decimal marks."
    if note not in space.notes:
        space.notes.append(note)


def number_sql(
    space: Workspace, table: Table, relation: str, text: str, name: str, decimal: str | None
) -> str:
    """SQL for the column `text` of `relation` as numbers, with NULL where a cell is none."""
    if decimal is None:
        (marks,) = marks_of(space, relation, [text])
        decimal = decimal_mark(table, name, marks, marks_in(table))
    if decimal == ",":
        note_commas(space, table)
    return parsed(text, decimal)
