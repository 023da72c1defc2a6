"""The labels that a user's tables came with."""

from dataclasses import dataclass

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.targets import of_classes


@dataclass(frozen=True)
class KnownLabels:
    """Node ``rows[i]`` was given ``values[i]``. The rows rise.

    A value is a position in `names`; for the task "multilabel", a mask of them; and for
    "regression", which has no names, a 64-bit number.
    """

    rows: np.ndarray
    values: np.ndarray
    names: list[str]
    unknown: list[str]  # the words that stand for no label
    task: str = "multiclass"
    separator: str | None = None  # between the labels of one cell, if they were joined by one

    def among(self, classes: list[str]) -> Labels:
        """Those that are of these classes, with which `names` starts."""
        inside = self.values < len(classes)
        return Labels(self.rows[inside], self.values[inside], of_classes(classes))
