"""Tells the labels that stand for no label, such as NA or -1, from classes that are so called."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from nodelabel.errors import InputError

_NEVER_CLASSES = ("?", "??", "???", "NaN", "#N/A", "<NA>", r"\N", "(null)", "(blank)")
_WORDS = (
    *("NA", "N/A", "N.A.", "null", "nil", "unknown", "unk", "unlabeled", "unlabelled"),
    *("missing", "undefined", "TBD", "-", "--", "\u2013", "\u2014", "."),
)
_NUMBERS = ("-1", "-9", "-99", "-100", "-999", "-9999")
_NONE = "None"  # Python's word for a missing value, but also the lowest step of many a scale
USUAL_MARKS = (*_NEVER_CLASSES, *_WORDS, *_NUMBERS, _NONE)


class Gaps(NamedTuple):
    """The nodes that have no label, without any mark to say so."""

    empty: int  # cells in the label column
    absent: int  # nodes without a row in that column's table


def find_marks(counts: Mapping[str, int], gaps: Gaps, key_of: Callable[[str], str]) -> list[str]:
    """The labels that mean unknown, given each label's count. A doubtful one is an error."""
    usual = {key_of(mark): mark for mark in USUAL_MARKS}
    if "+" in counts:
        del usual["-"]
    marks = {label: usual[key_of(label)] for label in counts if key_of(label) in usual}
    classes = {key_of(label): count for label, count in counts.items() if label not in marks}
    verdicts = {
        label: _means_unknown(mark, counts[label], classes, gaps) for label, mark in marks.items()
    }
    found = [label for label, verdict in verdicts.items() if verdict]
    if doubtful := [label for label, verdict in verdicts.items() if verdict is None]:
        label = doubtful[0]
        if_unknown = " ".join(f"--unknown={it!r}" for it in (*found, *doubtful))
        if_class = " ".join(f"--unknown={it!r}" for it in found or [""])
        raise InputError(
            f"The label {label!r} (count: {counts[label]:,}) could be a class, or could "
            f"mean unknown. If it means unknown, pass {if_unknown}. If it is a class, pass "
            f"{if_class}."
        )
    return found


def _means_unknown(mark: str, count: int, classes: dict[str, int], gaps: Gaps) -> bool | None:
    """None where the file does not show it."""
    if mark in _NEVER_CLASSES:
        return True
    numeric = all(re.fullmatch(r"-?\d+|true|false", label) for label in classes)
    # Most of the table has the mark, and the few empty cells are strays.
    prevails = count > sum(classes.values()) and count > sum(gaps)
    if mark in _NUMBERS and len(classes) < 2:
        return False  # as in -1 and 1
    if mark in _NUMBERS and numeric:
        on_a_scale = any(label.startswith("-") for label in classes)
        return False if on_a_scale or (gaps.empty and not prevails) else None
    if mark == _NONE:
        return False if gaps.empty and not prevails else (prevails and numeric) or None
    if numeric and classes:
        return True
    if mark == "NA" and max(map(len, classes), default=0) == 2 and all(map(str.isalpha, classes)):
        return None  # North America beside EU, or sodium beside Cl
    return True if prevails or not any(gaps) else None
