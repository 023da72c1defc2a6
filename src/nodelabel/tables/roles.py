"""Tells from a column of text what it holds: numbers, dates, vectors, categories or prose."""

from collections.abc import Sequence
from typing import NamedTuple

from nodelabel.tables import dates, numbers, vectors
from nodelabel.tables.cells import batches, unpivoted
from nodelabel.tables.workspace import Workspace, literal

BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1"), 1),
    **dict.fromkeys(("false", "no", "n", "f", "0"), 0),
}
_SAMPLE = 500  # cells of a column
_MOSTLY = 0.9  # a column this full of one kind of value is of that kind, and the rest are mistakes
_MOST_CATEGORY_WORDS = 2.5  # on average; longer values are prose, unless they are few
_FEW_VALUES = 12


class Survey(NamedTuple):
    """A column's filled cells: three counts of them all, and then means over a sample."""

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

    @property
    def role(self) -> str:
        if not self.filled:
            return "category"
        if self.booleans == self.filled:
            return "boolean"
        # In a small table, one mistake is a large share.
        enough = max(min(_MOSTLY, 1 - 1.5 / self.filled), 0.6)
        if self.date >= enough > self.number:
            return "date"
        # "255,128,100" could be one number, but then all its column would be.
        if self.bits == 1 or (self.usual_length >= enough and self.vector > self.number):
            return "list"
        if self.number >= enough:
            return "number"
        if self.bracketed >= enough:
            # Whole numbers in lists of many lengths name things, as words do.
            measured = self.fractions > 0 and self.vector >= enough
            return "list" if measured else "tags"
        repeated = self.distinct <= max(self.filled / 2, 2)
        short = self.words < _MOST_CATEGORY_WORDS or self.distinct <= _FEW_VALUES
        return "category" if repeated and short else "text"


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
    shares = (
        numbers.could_be_number("cell"),
        dates.could_be_date("cell", date_format),
        "vector is not null",
        r"regexp_matches(cell, '(?s)^\[.*\]$')",
        vectors.is_cut_short("cell"),
        "len(vector) = usual and usual > 1",
        "list_bool_or([item <> round(item) for item in vector])",
        f"regexp_matches(cell, '{vectors.BITS}')",
        r"len(regexp_split_to_array(cell, '\s+'))",
    )
    means = ", ".join(f"weighted_avg(coalesce(({share})::int, 0), times)" for share in shares)
    return f"""
        with counted as materialized (
            select place, count(*) as filled, count(distinct lower(cell)) as different,
                count(*) filter (lower(cell) in ({", ".join(map(literal, BOOLEANS))})) as booleans,
                min_by(cell, hash(key), {_SAMPLE}) as sample
            from {cells} where not {numbers.is_missing("cell")} group by place),
        sampled as materialized (
            select place, cell, count(*) as times, {vectors.as_vector("cell")} as vector
            from (select place, unnest(sample) as cell from counted) group by place, cell),
        lengths as (
            select place, arg_max(length, (times, length)) as usual
            from (select place, len(vector) as length, sum(times) as times from sampled
                  where len(vector) > 0 group by all)
            group by place)
        select place, filled, different, booleans, {means}
        from sampled join counted using (place) left join lengths using (place)
        group by place, filled, different, booleans"""
