"""Scores for labelled nodes from fits that did not see their labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nodelabel.hashing import uniform
from nodelabel.problem import Labels, Nodes

FEWEST_HIDDEN = 10  # with fewer hidden labels there is nothing to choose or calibrate by
ENOUGH = 5000  # hidden labels, which pin an accuracy to about a point


@dataclass(frozen=True)
class Folds:
    """The fold of each label. Only the first `used` of the `count` folds are run by default."""

    numbers: np.ndarray  # -1 for a label that is never hidden
    count: int
    used: int

    @classmethod
    def of(
        cls, nodes: Nodes, labels: Labels, count: int, seed: int, most: int | None = None
    ) -> "Folds":
        """Deal each class evenly. With no class to spare a label, none is hidden."""
        order = np.lexsort((uniform(nodes.keys[labels.nodes], seed + 1), labels.codes))
        numbers = np.empty(len(order), int)
        numbers[order] = np.arange(len(order)) % count
        if np.bincount(labels.codes).max() < 2:
            return cls(np.full(len(order), -1), 0, 0)
        count = min(count, len(order))
        return cls(numbers, count, min(-(-ENOUGH * count // len(order)), most or count, count))

    @property
    def hidden(self) -> np.ndarray:
        """Which labels get a held-out score."""
        return (self.numbers >= 0) & (self.numbers < self.used)

    def scores(
        self,
        fit: Callable[[Labels, np.ndarray], np.ndarray],
        labels: Labels,
        folds: Iterable[int] | None = None,
    ) -> np.ndarray:
        """A row for each label of these folds. `fit` gives the scores of the nodes named."""
        folds = list(range(self.used) if folds is None else folds)
        held = np.zeros((len(labels.nodes), labels.count), np.float32)
        for fold in folds:
            hidden = self.numbers == fold
            held[hidden] = fit(labels.subset(~hidden), labels.nodes[hidden])
        return held[np.isin(self.numbers, folds)]
