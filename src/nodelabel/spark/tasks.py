"""Spark takes only one class a node. Other targets are refused, and never read as classes."""

from collections.abc import Sequence
from typing import Any

from nodelabel.errors import InputError
from nodelabel.tables.options import ReadOptions
from nodelabel.tables.targets.classes import Classes, find_classes
from nodelabel.tables.targets.recognition import recognise
from nodelabel.tables.targets.spellings import LabelColumn, Spellings
from nodelabel.tables.unknown import Gaps
from nodelabel.tables.workspace import workspace

_HOLDS = {
    "multilabel": "several labels a node",
    "positive": "only one class",
    "regression": "numbers to predict",
}


def check_asked_task(options: ReadOptions) -> None:
    if not options.allows("multiclass"):
        raise InputError(
            f"The task {options.asked_task} is not available on Spark, which takes only one class "
            "a node. Use the default engine."
        )


def other_task(where: str, task: str) -> InputError:
    return InputError(
        f"{where} holds {_HOLDS[task]}, but the task {task} is not available on Spark. Use the "
        "default engine."
    )


def plain_classes(
    counted: Sequence[tuple[Any, ...]],
    column: LabelColumn,
    gaps: Gaps,
    options: ReadOptions,
    classes: Sequence[str],
    notes: list[str],
) -> Classes:
    """Among the spellings that the blocks `counted`. A model brings its `classes`."""
    with workspace() as space:
        spellings = Spellings.of_counts(space, counted, column, gaps, options)
        if not classes and (task := recognise(spellings).task) not in (None, "multiclass"):
            raise other_task(column.where, str(task))
        found = find_classes(spellings, classes, notes)
    if len(found.names) == 1 and options.task is None:
        raise other_task(column.where, "positive")
    return found
