"""Checks that a later file writes a column's numbers as the training file did.

In training, the unit and a doubtful ``2.345`` only scale a column, which changes no result. A model
that meets the column at another scale would be confidently wrong.
"""

from typing import Any

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.columns import Column

_GROUP = 1000  # the ratio of the two readings of 2.345
_TRIMMED = 100  # one in so many of the smallest magnitudes is passed over, as they may be strays
_SLACK = 3  # how many times beyond the training values a later file's may plausibly lie

# What a model remembers of a column of numbers, ready for JSON:
# - `least` and `greatest` of the magnitudes other than 0, leaving out the lowest hundredth;
# - the `unit` and the decimal `mark`, if it was written with them;
# - `assumed`, if that mark could as well have grouped thousands.
Notation = dict[str, Any]


def notation_of(column: Column, sample: np.ndarray) -> Notation | None:
    if column.role != "number":
        return None
    sizes = _magnitudes(sample)
    if not len(sizes):
        return None
    least = sizes[len(sizes) // _TRIMMED]
    notation: Notation = {"least": float(least), "greatest": float(sizes[-1])}
    if column.unit:
        notation["unit"] = column.unit
    if column.mark:
        notation["mark"] = column.mark
    if column.doubtful:
        notation["assumed"] = True
    return notation


def check_notation(column: Column, trained: Notation | None) -> None:
    unit = trained.get("unit") if trained else None
    if column.unit and column.unit != unit:
        in_training = f"in {unit!r}" if unit else "without a unit"
        raise InputError(
            f"The column {column.name!r} is in {column.unit!r}, but the model was trained on "
            f"numbers {in_training}. Write it as in training."
        )
    if trained and trained.get("assumed"):
        _check_assumed_mark(column, trained)
    elif trained and column.doubtful:
        _check_doubtful_mark(column, trained)


def _check_doubtful_mark(column: Column, trained: Notation) -> None:
    """Ask if this file's mark may group thousands, unless the training values rule that out."""
    other_mark = trained.get("mark", column.mark) != column.mark
    fits_as_thousands = _fits(column.doubtful * _GROUP, trained)
    fits_as_decimals = _fits(column.doubtful, trained)
    if fits_as_thousands and (other_mark or not fits_as_decimals):
        cell = f"{column.doubtful:.3f}".replace(".", column.mark)
        raise InputError(
            f"In the column {column.name!r}, the mark in numbers such as {cell!r} could be a "
            f"decimal mark or group thousands; the model was trained on sizes from "
            f"{trained['least']:g} to {trained['greatest']:g}. Name the decimal mark with "
            "--decimal . or --decimal ,"
        )


def _check_assumed_mark(column: Column, trained: Notation) -> None:
    """Refuse values which show that the mark in the training file grouped thousands."""
    values = column.values
    assert values is not None
    if column.doubtful:
        return
    sizes = _magnitudes(values if isinstance(values, np.ndarray) else values.data)
    usual = float(sizes[len(sizes) // 2]) if len(sizes) else 0.0
    if usual > trained["greatest"] * _SLACK and _fits(usual / _GROUP, trained):
        raise InputError(
            f"The column {column.name!r} holds numbers such as {usual:g}, but the model was "
            f"trained on none above {trained['greatest']:g}, as {trained['mark']!r} was taken for "
            "the decimal mark. If it grouped thousands, train again and name the decimal mark "
            "with --decimal."
        )


def _fits(size: float, trained: Notation) -> bool:
    return bool(trained["least"] / _SLACK <= size <= trained["greatest"] * _SLACK)


def _magnitudes(values: np.ndarray) -> np.ndarray:
    """In rising order, without 0 and NaN."""
    sizes = np.abs(values)
    return np.sort(sizes[sizes > 0])
