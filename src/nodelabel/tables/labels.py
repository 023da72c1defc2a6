"""Turns a column of label text into classes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np

from nodelabel.errors import InputError
from nodelabel.problem import MOST_CLASSES, Labels
from nodelabel.tables.table import shortlist
from nodelabel.tables.workspace import Workspace

_MARKS = ("na", "n/a", "#n/a", "nan", "null", "?")


def _key(label: str) -> str:
    words = " ".join(normalize("NFKC", label).casefold().split())
    return re.sub(r"(?<=[^\W\d])\.$", "", words)


@dataclass(frozen=True)
class KnownLabels:
    """Node ``rows[i]`` was given the label ``names[codes[i]]``."""

    rows: np.ndarray
    codes: np.ndarray
    names: list[str]
    unknown: list[str]  # the words that stand for no label

    def among(self, count: int) -> Labels:
        """Those that are one of the first `count` classes."""
        inside = self.codes < count
        return Labels(self.rows[inside], self.codes[inside], count)


def read_labels(
    space: Workspace, query: str, unknown: Sequence[str] | None, classes: Sequence[str] = ()
) -> KnownLabels:
    """Read a query of `row`, `key` and `label`. A model's `classes` keep their numbers.

    Other classes are numbered by the hash of their members' ids, so that neither their spelling
    nor the order of rows affects a result.
    """
    spellings = space.rows(f"""select label, count(*), min(md5_number(key)) from ({query})
        where label is not null group by label order by 2 desc, 1""")
    groups: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
    for spelling in spellings:
        groups[_key(spelling[0])].append(spelling)
    if unknown is None:
        blanks = bool(space.one(f"from ({query}) where label is null limit 1"))
        unknown = [mark for mark in _MARKS if not (blanks and mark in groups)]
        for mark in (groups[mark][0][0] for mark in _MARKS if blanks and mark in groups):
            space.notes.append(
                f"The label {mark!r} is a class, because other label cells are empty. "
                f"If it means unknown, pass --unknown {mark!r}."
            )
    for word in map(_key, unknown):
        if dropped := groups.pop(word, None):
            count = sum(spelling[1] for spelling in dropped)
            space.notes.append(
                f"The label {dropped[0][0]!r} was read as unknown, {count:,} times (see --unknown)."
            )

    numbers, names = {_key(name): code for code, name in enumerate(classes)}, list(classes)
    words, codes = [], []
    for key, group in sorted(groups.items(), key=lambda item: min(it[2] for it in item[1])):
        if numbers.setdefault(key, len(names)) == len(names):
            names.append(group[0][0])
        if len(group) > 1:
            others = shortlist(spelling[0] for spelling in group)
            space.notes.append(f"Merged the labels {others} into {names[numbers[key]]!r}.")
        words += [spelling[0] for spelling in group]
        codes += [numbers[key]] * len(group)
    rows, places = space.arrays(
        f"select row, place from ({query}) join {space.listed(words)} on word = label order by row"
    )
    return KnownLabels(
        rows.astype(np.int64), np.array(codes, np.int64)[places], names, list(unknown)
    )


def check_learnable(labels: KnownLabels, nodes: int, where: str) -> None:
    counts = np.bincount(labels.codes)
    if not len(counts):
        raise InputError(f"{where} holds no labels. Label at least one node of each class.")
    if len(counts) == 1:
        raise InputError(
            f"{where} holds only one class, {labels.names[0]!r}. At least two are needed."
        )
    if len(labels.rows) > nodes / 2 and (counts == 1).sum() > max(len(labels.rows) / 2, 2):
        raise InputError(
            f"{where} does not look like classes: most nodes are labelled and most labels are "
            f"unique "
            f"({len(counts):,} different ones in {len(labels.rows):,}). Name another column with "
            f"--label."
        )
    if len(counts) > MOST_CLASSES:
        raise InputError(f"{where} holds {len(counts):,} classes; the limit is {MOST_CLASSES:,}.")
