"""Tells labels that are joined, as in ``Drama|Comedy``, from names that hold such a mark.

Labels come back in other cells, and at other positions. The parts of ``Springfield, IL`` and of the
path ``Electronics|Phones`` keep their positions, and most of them never come back.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto

from nodelabel.tables.labels import loose_key
from nodelabel.tables.numbers import marks_in
from nodelabel.tables.options import OUTPUT_SEPARATOR
from nodelabel.tables.table import shortlist
from nodelabel.tables.targets.spellings import Spellings

SEPARATORS = ("|", ";", ",")  # the more often a mark is part of a name, the later it comes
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


def parts_of(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in cell.split(separator) if part.strip()]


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
    if not joined:
        return Parts.OF_NAMES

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
