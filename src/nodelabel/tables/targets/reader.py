"""Reads the known labels as the kind of target that they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodelabel.errors import InputError
from nodelabel.tables.known_labels import KnownLabels
from nodelabel.tables.labels import check_learnable, known_classes, regression_note
from nodelabel.tables.targets.classes import find_classes, only_positives
from nodelabel.tables.targets.joined import separator_for
from nodelabel.tables.targets.lists import plain_cells
from nodelabel.tables.targets.multilabel import read_multilabel
from nodelabel.tables.targets.positive_ids import check_listed_ids
from nodelabel.tables.targets.recognition import Form, recognise
from nodelabel.tables.targets.regression import read_numbers
from nodelabel.tables.targets.spellings import Spellings


def read_target(
    spellings: Spellings, cells: str, nodes: int, classes: Sequence[str] | None = None
) -> KnownLabels:
    """Read the query of `row`, `key` and `label` that the spellings are of.

    Given a model's `classes`, the task is that of the options, and nothing is recognised.
    """
    space, options, training = spellings.space, spellings.options, classes is None
    check_listed_ids(spellings)
    form = recognise(spellings) if classes is None else _form_for_model(spellings, classes)
    classes = classes or ()
    if form.task == "regression":
        return read_numbers(spellings, cells, training)
    if form.task == "multilabel":
        return read_multilabel(spellings, cells, form.separator, classes)

    found = find_classes(spellings, classes, space.notes)
    is_positive = form.task == "positive" or (form.task is None and len(found.names) == 1)
    if is_positive:
        found = only_positives(found, spellings, training)
    known = known_classes(space, cells, *found)
    if training and is_positive:
        _check_positives(known, nodes, spellings.column.where)
    elif training:
        counts = np.bincount(known.values)
        check_learnable(counts, known.names, nodes, spellings.column.where, options.task)
        space.notes += regression_note(known.names, options.task)
    return replace(known, task="positive") if is_positive else known


def _form_for_model(spellings: Spellings, classes: Sequence[str]) -> Form:
    """Its labels may come in another form than in training."""
    options = spellings.options
    if options.task != "multilabel":
        return Form(options.task or "multiclass")
    plain = plain_cells(spellings)
    separator = separator_for(plain, classes, options.label_separator)
    return Form("multilabel", separator if plain else options.label_separator)


def _check_positives(known: KnownLabels, nodes: int, where: str) -> None:
    if not known.names:
        raise InputError(f"{where} holds no labels. Label at least one positive.")
    if len(known.rows) == nodes:
        raise InputError(
            f"{where} holds only one class, {known.names[0]!r}, and every node has it. Add nodes "
            "of another class, or nodes without a label to rank."
        )
