"""The kinds of thing that can be predicted."""

from collections.abc import Sequence

import numpy as np

from nodelabel.core.targets.base import Columns, Given, Target
from nodelabel.core.targets.binary import Binary
from nodelabel.core.targets.multiclass import MOST_CLASSES, Multiclass, classes_in

__all__ = [
    "MOST_CLASSES",
    "Binary",
    "Columns",
    "Given",
    "Multiclass",
    "Target",
    "classes_in",
    "of_classes",
]


def of_classes(classes: np.ndarray | Sequence[str]) -> Multiclass:
    return Binary(classes) if len(classes) == 2 else Multiclass(classes)
