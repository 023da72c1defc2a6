"""What a column's values say about the key that it may refer to."""

import re
import shlex
from collections.abc import Sequence

from nodelabel.errors import InputError
from nodelabel.tables.linked.profiles import Column, Overlaps, density, reach
from nodelabel.tables.samples import is_fraction
from nodelabel.tables.table import EXAMPLES, shortlist

NEARLY_ALL = 0.9  # real tables have a few ids whose rows were deleted
MOST = 0.5
_FEW = 0.25
_NEXT_TO_NONE = 0.05
_UNLIKELY = 0.01  # a probability
_VARIED = 10  # different values; fewer may be the codes of a category
SEVERAL = 3  # matches; one or two may be chance
_SHORTEST_WORD = 3  # letters; shorter codes, such as A and B, are used for many things
_SMALL = 3_000  # counts, ages and years stay below


def is_varied(column: Column) -> bool:
    return len(column.values) >= _VARIED


def is_flag(column: Column) -> bool:
    return column.values <= {"0", "1"}


def is_code(value: str) -> bool:
    """As C0017 and addresses are, which unlike words do not match by chance."""
    return re.search(r"\d|@", value) is not None


def counts_rows(column: Column) -> bool:
    """Whether it runs from 0 or 1 without gaps or repeats, as any table's own ids may."""
    return column.looks_unique and density(column) >= NEARLY_ALL


def look_alike(column: Column, key: Column) -> bool:
    """Whether some values of both have the same pattern of letters and digits."""

    def patterns(values: set[str]) -> set[str]:
        return {re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", value)) for value in values}

    return not patterns(column.values).isdisjoint(patterns(key.values))


def spans(column: Column, key: Column, closely: bool = False) -> bool:
    """Whether the numbers run through the key's, as far as so many drawn at random would."""
    share = reach(column, key)
    count = len(column.numbers)
    is_wide = share >= (1 - _UNLIKELY if closely else NEARLY_ALL)
    return is_wide or (share > 0 and count * share ** (count - 1) > _UNLIKELY)


def is_at_the_start(column: Column, key: Column) -> bool:
    """Whether it has only the first few of a key's ids, as any small numbers would."""
    is_low = column.numbers[0] < _VARIED and column.numbers[-1] < _SMALL
    return is_low and 0 < reach(column, key) < _FEW and not spans(column, key)


def lists_some(column: Column, key: Column) -> bool:
    """Whether the key is a thin choice from the column's range, as the labelled rows would be."""
    return density(key) < NEARLY_ALL and min(reach(column, key), reach(key, column)) >= NEARLY_ALL


def link_option(column: Column, target: str) -> str:
    return f"--link {shlex.quote(f'{column}={target}')}"


def doubtful(column: Column, keys: Sequence[Column]) -> InputError:
    tables = [key.profile.name for key in keys]
    options = ", ".join(link_option(column, table) for table in tables)
    return InputError(
        f"It is not clear what {column} refers to: its values fit the ids of {shortlist(tables)}, "
        f"perhaps by chance. Pass {options} or, if it is no link, {link_option(column, 'none')}."
    )


class Evidence(Overlaps):
    def numbers_fit(self, column: Column, key: Column) -> bool:
        if not key.numbers or column.numbers[len(column.numbers) // 2] > 2 * key.numbers[-1] + 1:
            return False
        fit = self.fit(column, key)
        return fit >= NEARLY_ALL or (fit > 0 and lists_some(column, key))

    def is_beyond_chance(self, column: Column, key: Column, is_hinted: bool) -> bool:
        """Whether whole numbers fit a key that has few of the numbers up to its greatest."""
        if not key.numbers or density(key) >= MOST or not is_varied(column):
            return False
        if column.numbers[-1] < _SMALL or not (is_hinted or spans(column, key)):
            return False
        # Ids that count on from 10,000 still fit those of another table that does so.
        gaps = key.numbers[-1] - key.numbers[0] > key.profile.rows / MOST
        is_same_run = spans(column, key, closely=True) and not column.name.is_id
        has_spread = reach(column, key) > _NEXT_TO_NONE
        return ((gaps and has_spread) or is_same_run) and self.fit(column, key) >= NEARLY_ALL

    def text_fits(self, column: Column, key: Column, is_hinted: bool) -> bool:
        """Whether so much text matches that chance cannot explain it."""
        shared = self.shared(column, key)
        if not shared:
            return False
        fit = self.fit(column, key)
        is_short = max(map(len, shared)) < _SHORTEST_WORD
        if is_hinted:
            is_many = len(shared) >= SEVERAL and (not is_short or is_varied(column))
            return fit >= MOST or is_many
        if len(shared) < (_VARIED if is_short else SEVERAL):
            return False
        if all(map(is_code, shared)):
            is_listed_in_part = len(shared) >= MOST * key.profile.rows and not column.looks_unique
            return fit >= MOST or is_listed_in_part
        return fit >= NEARLY_ALL

    def settle(self, column: Column, keys: Sequence[Column]) -> Column:
        """The one key that the values point to, of several that they fit."""
        likely = [key for key in keys if spans(column, key)] or list(keys)
        best = max(self.fit(column, key) for key in likely)
        likely = [key for key in likely if self.fit(column, key) == best]
        if len(likely) == 1:
            return likely[0]
        smallest, second, *_ = sorted(likely, key=lambda key: key.profile.rows)
        ratio = smallest.profile.rows / max(second.profile.rows, 1)
        is_spanned = spans(column, smallest, closely=True) or not column.numbers
        if is_spanned and is_varied(column) and ratio ** len(column.values) < _UNLIKELY**2:
            return smallest
        raise doubtful(column, likely)

    def check_match(self, column: Column, key: Column) -> None:
        """Refuse a link whose values miss the key, or say so if many do."""
        table = key.profile.name
        if not column.values or not key.values:
            return
        fit = self.fit(column, key)
        strangers = column.values - self.shared(column, key)
        commas = [value for value in strangers if "," in value and is_fraction(value)]
        if key.numbers and len(commas) >= SEVERAL:
            raise InputError(
                f"{column} has values such as {min(commas)!r}, but the ids of {table} are whole "
                "numbers. Save it without separators of thousands or, if it is no link, pass "
                f"{link_option(column, 'none')}."
            )
        is_padded = any(value.startswith("0") and value[1:] for value in column.values | key.values)
        may_be_respelled = len(strangers) >= SEVERAL and (is_padded or not column.numbers)
        if fit >= MOST and not may_be_respelled:
            return
        values, matched, nearly = self.exact(column, key)
        examples = (
            f"{column} has {shortlist(sorted(strangers)[:EXAMPLES])}, and {key} has "
            f"{shortlist(sorted(key.values)[:EXAMPLES])}"
        )
        none = link_option(column, "none")
        if nearly > MOST * (values - matched) and (nearly >= SEVERAL or not matched):
            raise InputError(
                f"{nearly:,} values of {column} match ids of {table} but for upper and lower case "
                f"or leading zeros: {examples}. Spell them alike or, if it is no link, pass {none}."
            )
        share = max(matched / max(values, 1), matched / max(key.profile.rows, 1))
        found = f"Of the {values:,} different values of {column}, {matched:,} are ids of {table}"
        if share < _NEXT_TO_NONE:
            raise InputError(
                f"{found}: {examples}. Name what it refers to with "
                f"{link_option(column, 'TABLE.COLUMN')} or, if it is no link, pass {none}."
            )
        if share < MOST:
            self.space.notes.append(f"{found} (see --link).")
