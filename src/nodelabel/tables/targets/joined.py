"""Tells labels that are joined, as in ``Drama|Comedy``, from names that hold such a mark.

Labels come back in other cells, and at other positions. The parts of ``Springfield, IL`` and of the
path ``Electronics|Phones`` keep their positions, and most of them never come back.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.labels import loose_key
from nodelabel.tables.numbers import marks_in
from nodelabel.tables.options import OUTPUT_SEPARATOR
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.spellings import Spellings

# The more often a mark is part of a name, the later it comes. Three are East Asian.
SEPARATORS = ("|", "\n", ";", "\uff1b", "\u3001", "\uff0c", ",")
_IF_ASKED = ("/", " ")  # so common in names that they separate only with --task multilabel
QUOTES = ('"', "'", "\u201c")  # that may open a label
_QUOTED = r"""(?:"([^"]*)"|'([^']*)'|\u201c([^\u201d]*)\u201d)"""
_FEW_MIXED = 2  # so few different parts that join labels by a second mark may be names
_MOST = 0.5
_SOME = 0.25
_NEARLY_ALL = 0.9
_SLIPS = 0.01  # of the labelled nodes; so few joined cells may be a labeller's hesitation
_NUMBER_WITH_COMMA = re.compile(
    r"\D{0,4}(\d[\d\s.']*,\d+([eE][-+]?\d+)?|\d{1,3}(,\d{3})+(\.\d+)?)([^\d,][^,]*)?"
)
_NUMBERED_LABELS = re.compile(r"(0|[1-9]\d*)(,(0|[1-9]\d*))+")


class Parts(Enum):
    OF_NAMES = auto()
    DOUBTFUL = auto()
    LABELS = auto()


class Splitter(NamedTuple):
    """Splits at the `separator`, and at `further` marks in parts that join some of the `labels`."""

    separator: str
    further: tuple[str, ...] = ()
    labels: frozenset[str] = frozenset()  # their loose keys

    def split(self, cell: str) -> list[str]:
        return [label for part in parts_of(cell, self.separator) for label in self._labels(part)]

    def _labels(self, part: str) -> list[str]:
        if not self.further or loose_key(part) in self.labels:
            return [part]
        pieces = parts_of(part, *self.further)
        return [part] if pieces and self.labels.isdisjoint(map(loose_key, pieces)) else pieces


def parts_of(cell: str, *marks: str) -> list[str]:
    """A part in quotes stays whole, and loses them."""
    parts = ("".join(groups).strip() for groups in _part_pattern(marks).findall(cell))
    return [part for part in parts if part]


@cache
def _part_pattern(marks: tuple[str, ...]) -> re.Pattern[str]:
    end = "|".join([*map(re.escape, marks), r"\Z"])
    return re.compile(rf"(?:\s*{_QUOTED}\s*?|(.*?))(?:{end})", re.DOTALL)


def judge_parts(cells: Mapping[str, int], separator: str) -> Parts:
    """What the parts between a separator are, given the count of each cell."""
    if not any(separator in cell for cell in cells):
        return Parts.OF_NAMES
    counts: Counter[tuple[str, ...]] = Counter()
    for cell, times in cells.items():
        counts[tuple(dict.fromkeys(map(loose_key, parts_of(cell, separator))))] += times
    positions = defaultdict(list)
    for parts in counts:
        for position, part in enumerate(parts):
            positions[part].append(position)
    joined = [parts for parts in counts if len(parts) > 1]
    if not joined:  # but a careless export puts quotes round whole cells
        bare = {cell.strip('"'): times for cell, times in cells.items()}
        is_doubtful = bare != dict(cells) and judge_parts(bare, separator) is Parts.LABELS
        return Parts.DOUBTFUL if is_doubtful else Parts.OF_NAMES

    later = [set(positions[part]) for parts in joined for part in parts[1:]]
    moving = sum(len(places) > 1 for places in later) / len(later)
    leading = sum(0 in places for places in later) / len(later)
    if moving >= _MOST and leading >= _SOME:
        are_few = sum(counts[parts] for parts in joined) < _SLIPS * counts.total()
        is_one_name = separator == "," and len(joined) == 1
        return Parts.DOUBTFUL if are_few or is_one_name else Parts.LABELS
    different = {part for parts in joined for part in parts}
    recurring = sum(len(positions[part]) > 1 for part in different) / len(different)
    return Parts.DOUBTFUL if moving >= _SOME or recurring >= _NEARLY_ALL else Parts.OF_NAMES


def clear_separator(cells: Mapping[str, int]) -> str | None:
    """The one whose parts are labels beyond doubt."""
    return next((mark for mark in SEPARATORS if judge_parts(cells, mark) is Parts.LABELS), None)


def first_separator(cells: Collection[str]) -> str | None:
    return next((mark for mark in SEPARATORS if any(mark in cell for cell in cells)), None)


def asked_separator(cells: Mapping[str, int]) -> str | None:
    """The likeliest one, given that nodes have several labels."""
    for marks, verdict in (
        (SEPARATORS, Parts.LABELS),
        (SEPARATORS, Parts.DOUBTFUL),
        (_IF_ASKED, Parts.LABELS),
    ):
        for mark in marks:
            if judge_parts(cells, mark) is verdict:
                return mark
    return first_separator(cells)


def find_separator(spellings: Spellings) -> str | None:
    """None if each cell is one class or number. Cells that could be either are an error."""
    cells = spellings.sample
    first = first_separator(cells)
    if first is None or (first == "," and _commas_are_in_numbers(spellings)):
        return None
    separator = clear_separator(cells)
    if separator is None and judge_parts(cells, first) is Parts.DOUBTFUL:
        example = shortlist([next(cell for cell in cells if first in cell)])
        raise spellings.ambiguous(
            f"cells such as {example} may be one class or several labels",
            "multilabel",
            f"{first!r} separates labels",
        )
    return separator


def _commas_are_in_numbers(spellings: Spellings) -> bool:
    cells = [cell for cell in spellings.sample if "," in cell]
    numbers = [cell for cell in cells if _NUMBER_WITH_COMMA.fullmatch(cell)]
    only_numbers = [cell for cell in numbers if not _could_be_labels(cell)]
    no_numbers = len(cells) - len(numbers)
    if no_numbers or only_numbers:
        return len(only_numbers) > no_numbers
    if decimal := spellings.options.decimal:
        return decimal == ","
    table, place = spellings.column
    head = [[cell for index, cell in enumerate(row) if index != place] for row in table.head]
    others = replace(table, head=head)
    if all(cell.endswith(",0") for cell in cells) or "," in marks_in(others):
        return True
    if judge_parts(spellings.sample, ",") is Parts.OF_NAMES:
        return True
    raise spellings.ambiguous(
        f"{cells[0]!r} may be one number or several labels",
        "regression",
        "it is a number to predict, --task multilabel if the comma separates labels",
    )


def _could_be_labels(cell: str) -> bool:
    """Unlike -1,5 and 1,05, and unlike 3,3, which would give one label twice."""
    parts = cell.split(",")
    return bool(_NUMBERED_LABELS.fullmatch(cell)) and len(set(parts)) == len(parts)


def separator_for(cells: Iterable[str], names: Sequence[str], trained: str | None) -> str:
    """The one that brings out a model's `names` in the most cells."""
    known = set(map(loose_key, names))
    cells = list(cells)

    def fit(separator: str) -> int:
        split = (parts_of(cell, separator) for cell in cells)
        return sum(not known.isdisjoint(map(loose_key, parts)) for parts in split)

    return max(filter(None, (trained, OUTPUT_SEPARATOR, *SEPARATORS)), key=fit)


def find_splitter(
    spellings: Spellings, cells: Collection[str], separator: str, classes: Sequence[str]
) -> Splitter:
    """With the marks that some `cells` have instead of the separator, between known labels."""
    if spellings.options.label_separator and not classes:
        return Splitter(separator)
    marks = [mark for mark in (*SEPARATORS, "/") if mark != separator]
    parts = {
        part: any(quote + part in cell for quote in QUOTES)  # whether it is in quotes
        for cell in cells
        for part in parts_of(cell, separator)
    }
    whole = [part for part, quoted in parts.items() if quoted or not any(m in part for m in marks)]
    labels = frozenset(map(loose_key, [*classes, *whole]))
    others = sorted(part for part in parts if loose_key(part) not in labels)
    further = []
    for mark in marks:
        mixed = [
            part
            for part in others
            if mark in part and labels.issuperset(map(loose_key, parts_of(part, mark)))
        ]
        could_be_names = all(len(parts_of(part, mark)) > 1 for part in mixed)
        if 0 < len(mixed) <= _FEW_MIXED and could_be_names and not classes:
            raise InputError(
                f"{spellings.column.where} joins labels by {separator!r}, but "
                f"{shortlist(mixed[:1])} may be one label or several. If several, join them by "
                f"{separator!r} too. If one, pass --label-separator {separator!r}."
            )
        if mixed:
            further.append(mark)
    return Splitter(separator, tuple(further), labels)
