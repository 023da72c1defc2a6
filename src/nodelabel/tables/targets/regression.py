"""Tells a column of numbers to predict from one of classes, and reads it."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from nodelabel.core.nodes import MOST_VALUE
from nodelabel.errors import InputError
from nodelabel.tables import numbers, units
from nodelabel.tables.column_values import NUMERIC_TYPE
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.labels import MANY_VALUES, loose_key, unknown_note
from nodelabel.tables.nodes import FOOTERS
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.spellings import Spellings
from nodelabel.tables.unknown import WORDS_FOR_UNKNOWN, doubtful_marks, later_marks
from nodelabel.tables.workspace import literal

_FEWEST_VALUES = 5  # that count as many, if most labels differ
_FEW_FRACTIONS = 0.1  # of the different values; so few may be slips among whole numbers
_MOST_WORDS = 1_000  # cells that are no numbers; among more, one is sure to be a stray
_RARE_CELLS = 100  # with each decimal mark, that are looked at beside the sample
_IF_CLASSES = " If each different cell is a class, pass --task multiclass."
_ROUNDING = 0.01  # by which a printed total may differ from the sum, as a share of it
_LEADING_ZERO = re.compile(r"0\d")
_SENTINELS = (-1, -9, -99.9, -100, -999.9, -999.25, -999.99, -9999.9, 99.9, 999.9, 999.99, 9999.9)
_NINES = tuple(sign * (10**digits - 1) for digits in range(2, 10) for sign in (-1, 1))


class _Notation:
    """How a column's numbers are written, going by its sample."""

    def __init__(self, spellings: Spellings) -> None:
        self.spellings = spellings
        self.space = spellings.space
        self.words = self.space.listed(list(spellings.sample))
        (self.unit,) = units.usual_units(self.space, self.words, ["word"])

    def _amount(self, cell: str) -> str:
        return units.without_unit(cell, self.unit) if self.unit else cell

    def is_mostly_numbers(self) -> bool:
        is_number = numbers.could_be_number("amount")
        return self._holds_for_most(is_number, f"{self._amount('word')} as amount")

    def is_mostly_measures(self) -> bool:
        """Whether most cells are fractions in some common unit, if not in the same."""
        is_measure = rf"{units.is_common('unit')} and regexp_matches(word, '\d[.,]\d')"
        return self._holds_for_most(is_measure, f"word, {units.unit_of('word')} as unit")

    def _holds_for_most(self, condition: str, columns: str) -> bool:
        (count,) = self.space.one(
            f"select count(*) filter ({condition}) from (select {columns} from {self.words})"
        )
        return bool(count > len(self.spellings.sample) / 2)

    def decimal_mark(self) -> str:
        column = self.spellings.column
        if NUMERIC_TYPE.match(column.type):
            return "."
        if self.spellings.options.decimal:
            return self.spellings.options.decimal
        cells = list(self.spellings.sample)
        for mark in ".,":  # a few slips in a long column would not be in the sample
            cells += self.space.arrays(f"""select label from {self.spellings.relation}
                where '{mark}' in label order by least limit {_RARE_CELLS}""")[0].tolist()
        (marks,) = numbers.marks_of(self.space, self.space.listed(cells), [self._amount("word")])
        table = column.table
        return numbers.decimal_mark(table, str(column.name), marks, numbers.marks_in(table))

    def values(self, relation: str, cell: str, mark: str) -> np.ndarray:
        """Of a relation's cells, in order, with NaN for those that are no numbers."""
        number = f"coalesce({numbers.parsed('amount', mark)}, 'nan'::double)"
        amounts = f"(select {self._amount(cell)} as amount from {relation})"
        return self.space.arrays(f"select {number} from {amounts}")[0]


def holds_measurements(spellings: Spellings) -> bool:
    """Whether it has many different numbers with fractions. Codes that look so are an error."""
    sample = spellings.sample
    with_digits = sum(any(map(str.isdigit, cell)) for cell in sample)
    if not _are_many(len(sample), sample.values()) or with_digits <= len(sample) / 2:
        return False
    if all(cell.removeprefix("-").isdecimal() for cell in sample):
        return False
    notation = _Notation(spellings)
    if not notation.is_mostly_numbers():
        return notation.is_mostly_measures()
    found = notation.values(notation.words, "word", notation.decimal_mark())
    values = {cell: value for cell, value in zip(sample, found, strict=True) if np.isfinite(value)}
    counts: Counter[float] = Counter()
    for cell, value in values.items():
        counts[value] += sample[cell]
    fractions = {cell: value for cell, value in values.items() if value % 1}
    if not fractions or not _are_many(len(counts), counts.values()):
        return False

    cause = _sign_of_codes(values, fractions)
    if len(fractions) < _FEW_FRACTIONS * len(counts):
        cause = f"nearly all its numbers are whole, but not {next(iter(fractions))!r}"
    if cause:
        raise spellings.ambiguous(cause, "regression", "they are numbers to predict")
    return True


def _are_many(different: int, counts: Collection[int]) -> bool:
    """The commonest value counts once, as it may stand for unknown."""
    if different < _FEWEST_VALUES:
        return False
    return different > MANY_VALUES or different > (sum(counts) - max(counts) + 1) / 2


def _sign_of_codes(cells: Collection[str], fractions: dict[str, float]) -> str | None:
    if padded := next(filter(_LEADING_ZERO.match, cells), None):
        return f"{padded!r} starts with a zero, as a code does"
    for cell in fractions:
        if fractions.get(f"{cell}0") == fractions[cell]:
            return f"{cell!r} and {cell + '0'!r} are one number, but would be two codes"
    return None


def read_numbers(spellings: Spellings, cells: str, training: bool) -> KnownLabels:
    """`cells` is the query that the spellings are of."""
    space, notation = spellings.space, _Notation(spellings)
    _refuse_mixed_units(spellings, training)
    mark = notation.decimal_mark()
    values = notation.values(spellings.relation, "label", mark)
    if mark == ",":
        numbers.note_commas(space, spellings.column.table)
    if notation.unit:
        space.notes.append(f"The labels were read as numbers in {notation.unit!r}.")

    named = spellings.options.unknown
    unknown = list(WORDS_FOR_UNKNOWN if named is None else named)
    is_word = ~(np.abs(values) <= MOST_VALUE)
    words = _counts_at(spellings, np.flatnonzero(is_word)[:_MOST_WORDS])
    unknown += later_marks(words, unknown, loose_key)
    _refuse_strays(spellings, words, unknown, training)
    is_named = np.isin(values, [_as_number(word) for word in unknown])
    dropped = words | _counts_at(spellings, np.flatnonzero(is_named))
    space.notes += [unknown_note(word, count) for word, count in dropped.items()]

    rows, places = spellings.of_nodes(cells)
    known = ~(is_word | is_named)[places]
    labels = KnownLabels(rows[known], values[places[known]], [], unknown, "regression")
    _refuse_total(spellings, cells, labels)
    if training:
        if named is None:
            _refuse_sentinels(labels.values, list(words))
        _check_varied(labels.values, spellings.column.where)
    return labels


def _refuse_mixed_units(spellings: Spellings, training: bool) -> None:
    space = spellings.space
    named = space.listed(spellings.options.unknown or ())
    unit = f"coalesce({numbers.sign_of('label')}, {units.unit_of('label')})"
    found = space.rows(rf"""select {unit} as unit, min(label) from {spellings.relation}
        where regexp_matches(label, '[^-\d.,]') and regexp_matches(label, '[1-9]')
            and label not in (select word from {named})
        group by unit having unit is not null order by sum(times) desc, unit limit 2""")
    if len(found) > 1:
        (usual, example), (other, stray) = found
        raise InputError(
            f"{spellings.column.where} has numbers in {usual!r}, such as {shortlist([example])}, "
            f"and in {other!r}, such as {shortlist([stray])}. Convert them to one unit."
            + (_IF_CLASSES if training else "")
        )


def _counts_at(spellings: Spellings, places: np.ndarray) -> dict[str, int]:
    space = spellings.space
    asked = f"(select word::bigint from {space.listed(list(map(str, places)))})"
    return dict(
        space.rows(
            f"select label, times from {spellings.relation} where rowid in {asked} order by 1"
        )
    )


def _as_number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return np.nan


def _refuse_strays(
    spellings: Spellings, words: Collection[str], unknown: list[str], training: bool
) -> None:
    marks = set(map(loose_key, unknown))
    if strays := [word for word in words if loose_key(word) not in marks]:
        other = _IF_CLASSES if training else ""
        raise InputError(
            f"{spellings.column.where} is read as numbers, but {shortlist(strays[:1])} is not a "
            "usable number. Mend or empty that cell, or name each word that means unknown with "
            f"--unknown.{other}"
        )


def _refuse_sentinels(values: np.ndarray, found: list[str]) -> None:
    """Numbers such as -999 that repeat, and lie far from the others or alone have a sign."""
    is_suspect = np.isin(values, _SENTINELS + _NINES)
    others = values[~is_suspect]
    if not len(others):
        return
    low, high = others.min(), others.max()
    doubtful = {
        np.format_float_positional(value, trim="-"): int(count)
        for value, count in zip(*np.unique(values[is_suspect], return_counts=True), strict=True)
        if count > 1 and (value < 0 <= low or max(low - value, value - high) > high - low)
    }
    if doubtful:
        raise doubtful_marks(doubtful, found, "a number")


def _refuse_total(spellings: Spellings, cells: str, labels: KnownLabels) -> None:
    """A spreadsheet's last row would be a node with by far the greatest number."""
    footers = ", ".join(map(literal, FOOTERS))
    for row, key in spellings.space.rows(
        f"select row, key from ({cells}) where key in ({footers})"
    ):
        own = labels.rows == row
        if np.isclose(labels.values[own], labels.values[~own].sum(), rtol=_ROUNDING).any():
            raise InputError(
                f"{spellings.column.where} has the sum of its numbers in the row {key!r}, which "
                "is no node. Remove that row."
            )


def _check_varied(values: np.ndarray, where: str) -> None:
    if not len(values):
        raise InputError(f"{where} holds no numbers. Give at least two nodes theirs.")
    if values.min() == values.max():
        raise InputError(
            f"{where} holds only one number, {values[0]:g}, so there is nothing to learn."
        )
