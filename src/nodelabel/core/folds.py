"""Scores for labelled nodes from fits that did not see their labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nodelabel.core.nodes import Labels, Nodes
from nodelabel.support.hashing import uniform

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
        cls,
        nodes: Nodes,
        labels: Labels,
        count: int,
        seed: int,
        most: int | None = None,
        groups: np.ndarray | None = None,
    ) -> "Folds":
        """Deal each class evenly. With no class to spare a label, none is hidden.

        Labels that share a number in `groups` go to one fold.
        """
        order = np.lexsort((uniform(nodes.keys[labels.nodes], seed + 1), labels.codes))
        turns = np.empty(len(order), int)
        turns[order] = np.arange(len(order))
        if groups is not None:  # a group is dealt when the first of its labels would be
            firsts = np.full(groups.max() + 1, len(order))
            np.minimum.at(firsts, groups, turns)
            turns = np.unique(firsts[groups], return_inverse=True)[1]
        count = min(count, int(turns.max()) + 1)
        used = min(-(-ENOUGH * count // len(order)), most or count, count)
        folds = cls(turns % count, count, used)
        if not folds.class_is_seen(labels).any():
            return cls(np.full(len(order), -1), 0, 0)
        return folds

    def class_is_seen(self, labels: Labels) -> np.ndarray:
        """Which labels have another of their class in another fold. No other can be predicted."""
        _, cells, sizes = np.unique(
            labels.codes * self.count + self.numbers, return_inverse=True, return_counts=True
        )
        return np.asarray(labels.counts[labels.codes] > sizes[cells])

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
