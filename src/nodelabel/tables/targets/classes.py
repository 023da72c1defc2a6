"""Reads one class a node, and positives, which are the nodes of the only class that is given."""

from collections.abc import Sequence
from typing import NamedTuple

from nodelabel.errors import InputError
from nodelabel.tables.labels import classes_among, loose_key
from nodelabel.tables.roles import BOOLEANS
from nodelabel.tables.table import FEW_NAMES, shortlist
from nodelabel.tables.targets.lists import lists_among
from nodelabel.tables.targets.positive_ids import positive_name
from nodelabel.tables.targets.spellings import LISTED, Spellings


class Classes(NamedTuple):
    names: list[str]
    codes: dict[str, int]  # for each spelling that is a class
    unknown: list[str]


def find_classes(spellings: Spellings, classes: Sequence[str], notes: list[str]) -> Classes:
    """A model's `classes` keep their positions."""
    options, gaps, counted = spellings.options, spellings.gaps, spellings.every()
    if any(label == LISTED for label, _, _ in counted):
        meanings: dict[str, str | None] = {
            LISTED: classes[0] if classes else positive_name(options)
        }
    else:
        meanings = _only_items(spellings, [label for label, _, _ in counted], classes)
    labels = {label: meanings.get(label, label) for label, _, _ in counted}
    empty = sum(times for label, times, _ in counted if labels[label] is None)
    names, codes, unknown = classes_among(
        [(labels[label], *figures) for label, *figures in counted if labels[label] is not None],
        gaps._replace(empty=gaps.empty + empty),
        options,
        classes,
        notes,
    )
    return Classes(
        names, {cell: codes[own] for cell, own in labels.items() if own in codes}, unknown
    )


def _only_items(
    spellings: Spellings, cells: list[str], classes: Sequence[str]
) -> dict[str, str | None]:
    """If all cells are lists of one label or none, that of each. A model may know them whole."""
    lists = lists_among(spellings.space, cells)
    if not lists or not lists.keys().isdisjoint(classes):
        return {}
    if any(len(items) > 1 for items in lists.values()) or spellings.sample.keys() - lists.keys():
        return {}
    return {cell: items[0] if items else None for cell, items in lists.items()}


def only_positives(found: Classes, spellings: Spellings, training: bool) -> Classes:
    """Without a class such as 0 beside 1, which only says that a node is not known to be one."""
    truths = [BOOLEANS.get(loose_key(name)) for name in found.names]
    if truths == [1, 0] or (training and truths == [0, 1]):
        kept, other = truths.index(1), found.names[truths.index(0)]
        spellings.space.notes.append(
            f"The label {other!r} was read as unknown, as only positives are given (see --task)."
        )
        codes = {cell: 0 for cell, code in found.codes.items() if code == kept}
        return Classes([found.names[kept]], codes, [*found.unknown, other])
    if len(found.names) > 1:
        raise InputError(
            f"--task positive takes one class, but the column {spellings.column.name!r} of "
            f"{spellings.column.table.name} holds {shortlist(found.names, FEW_NAMES)}. Name each "
            "of the others with --unknown or, if every row is a positive, give only the ids as "
            "--labels."
        )
    return found
