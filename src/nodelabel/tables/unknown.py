"""Tells the labels that stand for no label, such as NA or -1, from classes that are so called."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from nodelabel.errors import InputError

_NEVER_CLASSES = ("?", "??", "???", "NaN", "#N/A", "<NA>", r"\N", "(null)", "(blank)")
_WORDS = (
    *("NA", "N/A", "N.A.", "null", "nil", "unknown", "unk", "unlabeled", "unlabelled"),
    *("missing", "undefined", "-", "--", "\u2013", "\u2014", "."),
    *("not known", "not labeled", "not labelled", "no label", "not available", "no data"),
    *("not set", "unset", "not specified", "unspecified"),
)
_STATES = ("pending", "to do", "unclassified")  # of work on a label, but also classes of cases
_AWAITED = (
    *("TBD", "TBA", "TBC", "to be determined", "to be decided", "to be assigned", "undetermined"),
    *("to be confirmed", "unassigned", "not assigned", "not classified", "not determined"),
    *("uncategorized", "uncategorised", "unannotated", "not annotated", *_STATES),
)
_NUMBERS = ("-1", "-9", "-99", "-100", "-999", "-9999")
_NONE = "None"  # Python's word for a missing value, but also the lowest step of many a scale
USUAL_MARKS = (*_NEVER_CLASSES, *_WORDS, *_AWAITED, *_NUMBERS, _NONE)
WORDS_FOR_UNKNOWN = tuple(mark for mark in USUAL_MARKS if mark not in _NUMBERS)
# In every language, a spreadsheet's errors are capitals between # and ! or ?, but for a few words
# for #N/A. LibreOffice also numbers them, and a column that is too narrow shows ###.
_SPREADSHEET_ERROR = re.compile(
    r"#[¡¿]?[^\W\d][\w/. ]*[!?]|#[^\W\d]/[^\W\d]|#{3,}|(ERR|Err|Fehler):\d{3}"
    r"|#(NV|YOK|BRAK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ|GETTING_DATA)"
)
_BRACKETED = re.compile(r"[(\[<{](.+)[)\]>}]")
_PRINTED_NULLS = ("null", "nil", "na", "nan", "blank", "empty")  # as tools show them, in brackets
_CODE_LETTERS = 2  # as in NA


def _letters(label: str) -> str:
    """`Not yet assigned` and `not_assigned` both give notassigned."""
    between_words = r"(?<=[a-z]{2})[ _-]+(yet[ _-]+)?(?=[a-z]{2})"
    return re.sub(rf"{between_words}|(?<=[a-z])\.$", "", label.casefold())


_BY_LETTERS = {_letters(mark): mark for mark in USUAL_MARKS}


def _usual_mark(label: str, key_of: Callable[[str], str]) -> str | None:
    """The one of `USUAL_MARKS` that a label is a spelling of, or is treated like."""
    if _SPREADSHEET_ERROR.fullmatch(label) and (label[0] != "#" or label == label.upper()):
        return "#N/A"
    if label == "Nan":  # a name, or NaN with a capital: the file must show which
        return "unknown"
    key = key_of(label)
    if inner := _BRACKETED.fullmatch(key):
        return "(null)" if inner[1] in _PRINTED_NULLS else _BY_LETTERS.get(_letters(inner[1]))
    return _BY_LETTERS.get(_letters(key))


def is_word_for_unknown(label: str, key_of: Callable[[str], str]) -> bool:
    return _usual_mark(label, key_of) not in (None, *_NUMBERS)


def later_marks(
    labels: Iterable[str], remembered: Iterable[str], key_of: Callable[[str], str]
) -> list[str]:
    """Other spellings of the marks that a model `remembered`, unless the user had named those."""
    keys = set(map(key_of, remembered))
    if not keys.issuperset(map(key_of, _NEVER_CLASSES)):
        return []
    marks = {label: _usual_mark(label, key_of) for label in labels}
    return [label for label, mark in marks.items() if key_of(mark if mark else "") in keys]


class Gaps(NamedTuple):
    """The nodes that have no label, without any mark to say so."""

    empty: int  # cells in the label column
    absent: int  # nodes without a row in that column's table


def find_marks(counts: Mapping[str, int], gaps: Gaps, key_of: Callable[[str], str]) -> list[str]:
    """The labels that mean unknown, given each label's count. A doubtful one is an error."""
    marks = {label: mark for label in counts if (mark := _usual_mark(label, key_of))}
    if "+" in counts:
        marks.pop("-", None)
    classes = {key_of(label): count for label, count in counts.items() if label not in marks}
    verdicts = {
        label: _means_unknown(mark, counts[label], classes, gaps) for label, mark in marks.items()
    }
    marked = sum(counts[label] for label, mark in marks.items() if mark not in _AWAITED)
    for label, mark in marks.items():
        if mark in _STATES and verdicts[label] and marked > counts[label]:
            verdicts[label] = None  # the file has another way to say unknown
    found = [label for label, verdict in verdicts.items() if verdict]
    if doubtful := {label: counts[label] for label, verdict in verdicts.items() if verdict is None}:
        raise doubtful_marks(doubtful, found, "a class")
    return found


def doubtful_marks(counts: Mapping[str, int], found: list[str], otherwise: str) -> InputError:
    """For labels that may mean unknown, as those that were `found` do."""
    label, count = next(iter(counts.items()))
    if_unknown = " ".join(f"--unknown={word!r}" for word in (*found, *counts))
    certain = found if found else [""]  # an empty word says that there is none
    if_not = " ".join(f"--unknown={word!r}" for word in certain)
    return InputError(
        f"The label {label!r} (count: {count:,}) could be {otherwise}, or could mean unknown. If "
        f"it means unknown, pass {if_unknown}. If it is {otherwise}, pass {if_not}."
    )


def _means_unknown(mark: str, count: int, classes: dict[str, int], gaps: Gaps) -> bool | None:
    """None where the file does not show it."""
    if mark in _NEVER_CLASSES:
        return True
    numeric = all(re.fullmatch(r"-?\d+|true|false", label) for label in classes)
    # Most of the table has the mark, and the few empty cells are strays.
    prevails = count > sum(classes.values()) and count > sum(gaps)
    if mark in (*_NUMBERS, *_STATES) and len(classes) < 2:
        return False  # as in -1 and 1, or pending and done
    empty_means_unknown = gaps.empty > 0 and not prevails
    if mark in _NUMBERS and numeric:
        on_a_scale = any(label.startswith("-") for label in classes)
        return False if on_a_scale or empty_means_unknown else None
    if mark == _NONE:
        if empty_means_unknown:
            return False
        return True if prevails and numeric else None
    if numeric and classes:
        return True
    longest = max(map(len, classes), default=0)
    if mark == "NA" and longest == _CODE_LETTERS and all(map(str.isalpha, classes)):
        return None  # North America beside EU, or sodium beside Cl
    return True if prevails or not any(gaps) else None
