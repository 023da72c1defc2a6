"""The labels that a user's tables came with."""

from dataclasses import dataclass

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.number_scale import NumberScale
from nodelabel.core.targets import (
    Given,
    Multiclass,
    Multilabel,
    Positives,
    Regression,
    Target,
    of_classes,
)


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
    task: str = Multiclass.task
    separator: str | None = None  # between the labels of one cell, if they were joined by one

    @property
    def given(self) -> Given:
        return Given(self.rows, self.values, self.names)

    def target(self, size: int) -> Target:
        """The one to train for, on a graph of so many nodes."""
        match self.task:
            case Multilabel.task:
                return Multilabel.of(self.names, self.values)
            case Positives.task:
                return Positives.of(self.names, len(self.rows), size)
            case Regression.task:
                return Regression(NumberScale.fit(self.values))
        return of_classes(self.names)

    def under(self, target: Target, size: int) -> Labels:
        """Without what a target lacks whose classes are the first of `names`."""
        match self.task:
            case Multilabel.task:
                return Labels(self.rows, self.values[:, : target.width], target)
            case Positives.task:
                values = np.zeros((size, 1), bool)
                values[self.rows] = True
                return Labels(np.arange(size), values, target)
            case Regression.task:
                return Labels(self.rows, self.values, target)
        inside = self.values < target.width
        return Labels(self.rows[inside], self.values[inside], target)

    def as_classes(self) -> Labels:
        """For the checks on leaks, to which the strata of any other target are classes."""
        if self.task in (Multiclass.task, Positives.task):
            return Labels(self.rows, self.values, of_classes(self.names))
        strata, values = np.unique(self.target(0).strata(self.values), return_inverse=True)
        return Labels(self.rows, values, of_classes(strata))
