"""The kinds of thing that can be predicted."""

from collections.abc import Sequence

import numpy as np

from nodelabel.core.targets.base import Columns, Given, Target
from nodelabel.core.targets.binary import Binary
from nodelabel.core.targets.multiclass import MOST_CLASSES, Multiclass, classes_in
from nodelabel.core.targets.multilabel import Multilabel
from nodelabel.core.targets.positives import Positives
from nodelabel.core.targets.regression import Regression

__all__ = [
    "BY_TASK",
    "MOST_CLASSES",
    "Binary",
    "Columns",
    "Given",
    "Multiclass",
    "Multilabel",
    "Positives",
    "Regression",
    "Target",
    "classes_in",
    "of_classes",
]

BY_TASK: dict[str, type[Target]] = {
    kind.task: kind for kind in (Multiclass, Multilabel, Positives, Regression)
}


def of_classes(classes: np.ndarray | Sequence[str]) -> Multiclass:
    return Binary(classes) if len(classes) == 2 else Multiclass(classes)
