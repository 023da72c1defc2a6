"""Decides from a column's cells whether they are several labels a node, numbers or classes."""

from collections import Counter
from typing import NamedTuple

from nodelabel.tables.targets import joined
from nodelabel.tables.targets.lists import Items, lists_of_labels, refuse_records, refuse_vectors
from nodelabel.tables.targets.regression import holds_measurements
from nodelabel.tables.targets.spellings import NEXT_ROW, Spellings


class Form(NamedTuple):
    task: str | None  # None for classes, of which there may turn out to be only one
    separator: str | None = None


def recognise(spellings: Spellings) -> Form:
    """What the options ask for, or else what the cells show. Doubt is an error."""
    options = spellings.options
    if not options.allows("multilabel"):
        return Form(options.task)
    refuse_records(spellings)
    lists = lists_of_labels(spellings)
    refuse_vectors(spellings, lists.values())
    in_rows = spellings.any_holds(NEXT_ROW)

    if options.label_separator:
        return Form("multilabel", options.label_separator)
    if in_rows or lists:
        if not (in_rows or options.task or _are_sets(lists, spellings)):
            return Form(None)
        # These forms need no separator, so a mark in a cell is more likely part of a name.
        plain = Counter({cell: n for cell, n in spellings.sample.items() if cell not in lists})
        return Form("multilabel", joined.clear_separator(plain))

    cells = spellings.sample
    separator = joined.asked_separator(cells) if options.task else joined.find_separator(spellings)
    if separator:
        refuse_vectors(spellings, [joined.parts_of(cell, separator) for cell in cells])
    if separator or options.task:
        return Form("multilabel", separator)
    return Form("regression" if holds_measurements(spellings) else None)


def _are_sets(lists: dict[str, Items], spellings: Spellings) -> bool:
    """Whether some node has several labels, or is known to have none."""
    sizes = set(map(len, lists.values()))
    return max(sizes) > 1 or (0 in sizes and spellings.gaps.empty > 0)
