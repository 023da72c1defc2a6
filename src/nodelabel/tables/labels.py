"""Turns a column of label text into classes."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np

from nodelabel.core.targets import MOST_CLASSES
from nodelabel.errors import InputError
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.table import shortlist
from nodelabel.tables.unknown import USUAL_MARKS, Gaps, find_marks, later_marks
from nodelabel.tables.workspace import Workspace

_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))(?:\.0+|,0)")
_WHOLE_AMOUNT = re.compile(r"[^\w\s]{0,2}\s?\d[\d,.\s]*[^\w\s]?")  # such as 7.0 or $1,200
_IF_AMOUNTS = "If they are numbers to predict, pass --task regression."
_FEW_UNIQUE = 2  # one label for each of two classes is the smallest job there is
MANY_VALUES = 20  # more different numbers may well be amounts, and no classes


def loose_key(label: str) -> str:
    """What the spellings of one class have in common."""
    words = " ".join(normalize("NFKC", label).casefold().split())
    if number := _WHOLE_FLOAT.fullmatch(words):
        return number[1]
    return re.sub(r"(?<=[^\W\d])\.$", "", words)


def read_labels(space: Workspace, query: str, gaps: Gaps, options: ReadOptions) -> KnownLabels:
    """Read a query of `row`, `key` and `label`, with each different cell as a class."""
    found = classes_among(spellings_of(space, query), gaps, options, (), notes=space.notes)
    return known_classes(space, query, *found)


def known_classes(
    space: Workspace, query: str, names: list[str], codes: dict[str, int], unknown: list[str]
) -> KnownLabels:
    """The nodes of a query whose spelling has one of these `codes`."""
    rows, places = space.arrays(
        f"select row, place from ({query}) join {space.listed(list(codes))} on word = label "
        f"order by row"
    )
    numbers = np.array(list(codes.values()), np.int64)
    return KnownLabels(rows.astype(np.int64), numbers[places], names=names, unknown=unknown)


def spellings_of(space: Workspace, query: str) -> list[tuple[Any, ...]]:
    return space.rows(spellings_sql(query))


def spellings_sql(query: str) -> str:
    """For each different label, its count, and the least hash of its nodes' ids."""
    return f"""select label, count(*), min(md5_number(key)) from ({query})
        where label is not null group by label"""


def unknown_note(label: str, count: int) -> str:
    return f"The label {label!r} was read as unknown, {count:,} times (see --unknown)."


def classes_among(
    spellings: Sequence[tuple[Any, ...]],
    gaps: Gaps,
    options: ReadOptions,
    classes: Sequence[str],
    notes: list[str],
) -> tuple[list[str], dict[str, int], list[str]]:
    """The classes' names, the class of each spelling, and the words for unknown.

    New classes are numbered by the hash of their members' ids, so that neither their spelling nor
    the order of rows affects a result. A spelling may be listed once for each part of a table.
    """
    key_of = _keying(options, classes)
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    least: dict[str, int] = {}
    for spelling, count, mark in sorted(spellings):
        key = key_of(spelling)
        groups[key][spelling] += count
        least[key] = min(least.get(key, mark), mark)
    spelled = {key: _commonest_first(group) for key, group in groups.items()}

    unknown = options.unknown
    if unknown is None:
        counts = {spelled[key][0]: group.total() for key, group in groups.items()}
        found = find_marks(counts, gaps, loose_key)
        unseen = [mark for mark in USUAL_MARKS if key_of(mark) not in groups]
        unknown = [*found, *unseen]  # a saved model may meet the others later
    elif classes:
        learned = set(map(key_of, classes))
        new = [spelled[key][0] for key in groups if key not in learned]
        unknown = [*unknown, *later_marks(new, unknown, loose_key)]
    for word in map(key_of, unknown):
        if dropped := spelled.pop(word, None):
            notes.append(unknown_note(dropped[0], groups[word].total()))

    names = list(classes)
    numbers = {key_of(name): code for code, name in enumerate(classes)}
    codes: dict[str, int] = {}
    for key in sorted(spelled, key=least.__getitem__):
        if key not in numbers:
            numbers[key] = len(names)
            names.append(spelled[key][0])
        if len(spelled[key]) > 1:
            notes.append(
                f"Merged the labels {shortlist(spelled[key])} into {names[numbers[key]]!r} "
                "(see --exact-labels)."
            )
        codes |= dict.fromkeys(spelled[key], numbers[key])
    return names, codes, list(unknown)


def _keying(options: ReadOptions, classes: Sequence[str]) -> Callable[[str], str]:
    """What the spellings of one class have in common. A model's `classes` always stay apart."""
    if options.exact_labels:
        return partial(normalize, "NFC")
    sharing = Counter(map(loose_key, classes))
    apart = {name for name in classes if sharing[loose_key(name)] > 1}
    return lambda label: label if label in apart else loose_key(label)


def _commonest_first(spellings: Counter[str]) -> list[str]:
    """But 1 comes before 1.0, so that all classes are written alike."""
    by_count = [spelling for spelling, _ in spellings.most_common()]
    return sorted(by_count, key=lambda spelling: bool(_WHOLE_FLOAT.fullmatch(spelling)))


def check_learnable(
    counts: np.ndarray, names: list[str], nodes: int, where: str, task: str | None
) -> None:
    """`counts` has the number of labels of each class. `task` is the one that was asked for."""
    if not len(counts):
        raise InputError(f"{where} holds no labels. Label at least one node of each class.")
    if len(counts) == 1:
        raise InputError(f"{where} holds only one class, {names[0]!r}. At least two are needed.")
    most_are_labelled = counts.sum() > nodes / 2
    most_are_unique = (counts == 1).sum() > max(counts.sum() / 2, _FEW_UNIQUE)
    advice = f" {_IF_AMOUNTS}" if any(map(str.isdigit, names[0])) else ""
    if most_are_labelled and most_are_unique and task is None:
        raise InputError(
            f"{where} does not look like classes: most nodes are labelled and most labels are "
            f"unique ({len(counts):,} different ones in {counts.sum():,}). Name another column "
            f"with --label.{advice}"
        )
    if len(counts) > MOST_CLASSES:
        raise InputError(
            f"{where} holds {len(counts):,} classes; the limit is {MOST_CLASSES:,}.{advice}"
        )


def regression_note(names: list[str], task: str | None) -> list[str]:
    """A note, if many whole numbers were read as classes unasked."""
    if task or len(names) <= MANY_VALUES or not all(map(_WHOLE_AMOUNT.fullmatch, names)):
        return []
    return [f"The labels are {len(names):,} whole numbers, and each is a class. {_IF_AMOUNTS}"]
