"""Tells from a column of text what it holds: numbers, dates, vectors, categories or prose."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nodelabel.core.column_names import plain
from nodelabel.tables import dates, numbers, units, vectors
from nodelabel.tables.cells import LETTERS, batches, unpivoted
from nodelabel.tables.names import names_an_id
from nodelabel.tables.workspace import Workspace, literal

BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1"), 1),
    **dict.fromkeys(("false", "no", "n", "f", "0"), 0),
}
_SAMPLE = 500  # cells of a column, as each is tried against many patterns
_MOSTLY = 0.9  # a column this full of one kind of value is of that kind, and the rest are mistakes
_MOST_CATEGORY_WORDS = 2.5  # on average; longer values are prose, unless they are few
_FEW_VALUES = 12  # as on a rating scale; so few are categories, whatever they look like
_FEW_NUMBERED = 30  # so few whole numbers beside some words are categories, as chromosomes are
_FEWEST_IN_A_SET = 3  # two numbers in a cell are more likely a position
_MANY_CELLS = 50  # among which vectors of counts would repeat a number somewhere
MAJORITY = 0.5  # of the cells
_ONE_MISTAKE = 1.5  # cells: room for one, whatever the rounding, but not for two
_LEAST_FILL = 0.6  # of one kind of value, however small the table is
# A number with signs round it, as in <0.9, 90+ or 1.5 ± 0.2.
_QUALIFIED = r"[<>≤≥=~≈\pZ]*[-+]?\p{Sc}?[.,]?\d+([.,]\d+)*(\pZ*([+*%\p{Sc}]|,-|±.*))*"
# Digits among letters, dashes and the like, as in 12a, 12-14, SW1A 1AA, V45.81 or 1.2.3.
_CODE_PART = rf"([{LETTERS}]*\d[{LETTERS}\d]*|[A-Z]+|[{LETTERS}]|bis|ter)"
_CODE = rf"#?{_CODE_PART}([ ./#-]+{_CODE_PART})*"
_MEASURED = r"^\d+[.,]\d+([^.\d]|$)"  # so not a code, whatever follows
_POSTCODE = r"0\d+|\d{4}[1-9]"  # amounts have no leading 0, and those that repeat are round
_CODE_NAME = re.compile(r"zip|post(al)?code|plz|code$|house(number|num)?$|streetnumber|phone$")


class Survey(NamedTuple):
    """A column's filled cells: three counts of them all, and then means and counts of a sample."""

    filled: int = 0
    distinct: int = 0
    booleans: int = 0
    number: float = 0
    date: float = 0
    vector: float = 0
    bracketed: float = 0
    cut_short: float = 0
    usual_length: float = 0  # vectors of the commonest length, if that is 2 or more
    fractions: float = 0  # vectors that have one
    bits: float = 0
    words: float = 0
    quantity: float = 0  # numbers, also with a unit or a sign such as <
    whole: float = 0  # nothing but digits
    postcode: float = 0
    repeats: float = 0  # vectors that hold a number twice
    different_quantities: int = 0
    different_codes: int = 0
    different_cells: int = 0

    def role(self, name: str) -> str:
        if not self.filled:
            return "category"
        if self.booleans == self.filled:
            return "boolean"
        # In a small table, one mistake is a large share.
        enough = max(min(_MOSTLY, 1 - _ONE_MISTAKE / self.filled), _LEAST_FILL)
        if self.date >= enough > self.number:
            return "date"
        # "255,128,100" could be one number, but then all its column would be.
        if self.bits == 1 or (self.usual_length >= enough and self.vector > self.number):
            return "text" if self._holds_sets else "list"
        if self.number >= enough and not self._has_codes_among_numbers(name):
            return "number"
        if self.bracketed >= enough:
            # Whole numbers in lists of many lengths name things, as words do.
            measured = self.fractions > 0 and self.vector >= enough
            return "list" if measured else "tags"
        if self.date > MAJORITY and self.distinct > _FEW_VALUES:
            return "date"
        if self._mostly_quantities and not self._holds_codes(name):
            return "number"
        short = self.words < _MOST_CATEGORY_WORDS or self.distinct <= _FEW_VALUES
        return "category" if self._repeated and short else "text"

    @property
    def _repeated(self) -> bool:
        return self.distinct <= max(self.filled / 2, 2)

    @property
    def _mostly_quantities(self) -> bool:
        """Most cells, or nearly all different ones, are quantities, of many values."""
        most = (
            self.quantity > MAJORITY or self.different_quantities >= _MOSTLY * self.different_cells
        )
        few = _FEW_VALUES if self._repeated else _FEW_VALUES / 2
        if self._repeated and self.whole == self.quantity:
            few = _FEW_NUMBERED
        return most and self.different_quantities > few

    @property
    def _holds_sets(self) -> bool:
        """Whether cells have whole numbers between spaces and never one twice, as keywords do."""
        bare = self.words >= _FEWEST_IN_A_SET and not self.bracketed
        return bare and self.different_cells >= _MANY_CELLS and not (self.fractions or self.repeats)

    def _has_codes_among_numbers(self, name: str) -> bool:
        """Whether too many cells are like 114a for them to be slips, and all others are digits."""
        all_whole = self.whole >= self.number
        return all_whole and self.different_codes > _FEW_VALUES / 2 and self._holds_codes(name)

    def _holds_codes(self, name: str) -> bool:
        """Whether the numbers name things, as house numbers and postcodes do."""
        if self.different_codes > max((self.different_cells - self.different_quantities) / 2, 1):
            return True
        named = names_an_id(name) or bool(_CODE_NAME.search(plain(name)))
        like_postcodes = self._repeated and self.postcode > self.quantity / 2
        return self.whole >= _MOSTLY * self.quantity and (named or like_postcodes)


def survey(
    space: Workspace, relation: str, columns: Sequence[str], date_format: str | None
) -> list[Survey]:
    """The samples are picked by id, so that the order of rows does not matter."""
    found = []
    for batch in batches(columns):
        rows = space.rows(_query(unpivoted(relation, batch, "key"), date_format))
        surveys = {place: Survey(*figures) for place, *figures in rows}
        found += [surveys.get(place, Survey()) for place in range(len(batch))]
    return found


def _query(cells: str, date_format: str | None) -> str:
    measures = (  # in the order of the fields of `Survey`, from `number` on
        "is_number",
        dates.could_be_date("cell", date_format),
        "vector is not null",
        r"regexp_matches(cell, '(?s)^\[.*\]$')",
        vectors.is_cut_short("cell"),
        "len(vector) = usual and usual > 1",
        "list_bool_or([item <> round(item) for item in vector])",
        f"regexp_matches(cell, '{vectors.BITS}')",
        r"len(regexp_split_to_array(cell, '\s+'))",
        "is_quantity",
        r"regexp_full_match(cell, '\d+')",
        f"regexp_full_match(cell, '{_POSTCODE}')",
        "len(list_distinct(vector)) < len(vector)",
    )
    means = ", ".join(f"weighted_avg(coalesce(({sql})::int, 0), times)" for sql in measures)
    return f"""
        with counted as materialized (
            select place, count(*) as filled, count(distinct lower(cell)) as different,
                count(*) filter (lower(cell) in ({", ".join(map(literal, BOOLEANS))})) as booleans,
                min_by(cell, hash(key), {_SAMPLE}) as sample
            from {cells} where not {numbers.is_missing("cell")} group by place),
        sampled as materialized (
            select place, cell, count(*) as times, {vectors.as_vector("cell")} as vector,
                {numbers.could_be_number("cell")} as is_number, {units.unit_of("cell")} as unit
            from (select place, unnest(sample) as cell from counted) group by place, cell),
        shared_units as (
            select place, min(unit) = max(unit) and count(unit) > count_if(is_number) as one_unit
            from sampled group by place),
        judged as (
            select *, coalesce(is_number or regexp_full_match(cell, '{_QUALIFIED}')
                and not regexp_full_match(cell, '[0-9.]+')
                or unit is not null and (one_unit or {units.is_common("unit")}), false)
                as is_quantity
            from sampled join shared_units using (place)),
        lengths as (
            select place, arg_max(length, (times, length)) as usual
            from (select place, len(vector) as length, sum(times) as times from sampled
                  where len(vector) > 0 group by all)
            group by place)
        select place, filled, different, booleans, {means}, count(*) filter (is_quantity),
            count(*) filter (not is_quantity and regexp_full_match(cell, '{_CODE}')
                and regexp_matches(cell, '[0-9]') and not regexp_matches(cell, '{_MEASURED}')),
            count(*)
        from judged join counted using (place) left join lengths using (place)
        group by place, filled, different, booleans"""
