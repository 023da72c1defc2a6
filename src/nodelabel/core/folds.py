"""Scores for labelled nodes from fits that did not see their labels."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.support.hashing import uniform

FEWEST_HELD_OUT = 10  # with fewer labels there is nothing to choose or calibrate by
ENOUGH_HELD_OUT = 5000  # labels, which pin an accuracy to about a point
_MOST_BYSTANDERS = 25_000  # held-out nodes that stand for the rest, among which positives rank


@dataclass(frozen=True)
class Folds:
    """The fold of each label. Only the first `used` of the `count` folds are run by default."""

    numbers: np.ndarray  # -1 for a label that is never held out
    count: int
    used: int

    @classmethod
    def of(
        cls,
        keys: np.ndarray,
        labels: Labels,
        count: int,
        seed: int,
        most_used: int | None = None,
        groups: np.ndarray | None = None,
    ) -> "Folds":
        """Deal each stratum evenly, by the nodes' `keys`. With no label to spare, none is held out.

        Labels that share a number in `groups` go to one fold.
        """
        strata = labels.target.strata(labels.values)
        order = np.lexsort((uniform(keys[labels.nodes], seed + 1), strata))
        turns = np.empty(labels.size, int)
        turns[order] = np.arange(labels.size)
        if groups is not None:  # a group is dealt when the first of its labels would be
            firsts = np.full(groups.max() + 1, labels.size)
            np.minimum.at(firsts, groups, turns)
            turns = np.unique(firsts[groups], return_inverse=True)[1]
        count = min(count, int(turns.max()) + 1)
        enough = math.ceil(ENOUGH_HELD_OUT * count / labels.given)
        used = min(enough, count)
        if most_used:
            used = min(used, most_used)
        numbers = turns % count
        bystanders = order[~labels.target.are_given(labels.values)[order]]
        numbers[bystanders[_MOST_BYSTANDERS:]] = -1
        folds = cls(numbers=numbers, count=count, used=used)
        is_scarce = labels.given < FEWEST_HELD_OUT and not labels.target.exclusive
        if is_scarce or not folds.predictable(labels).any():
            return cls(numbers=np.full(labels.size, -1), count=0, used=0)
        return folds

    def predictable(self, labels: Labels) -> np.ndarray:
        """Which labels their fold's fit could get right: for a class, one must be in another."""
        if not labels.target.exclusive:
            return np.ones(labels.size, bool)
        strata = labels.target.strata(labels.values)
        _, cells, in_own_fold = np.unique(
            strata * self.count + self.numbers, return_inverse=True, return_counts=True
        )
        return np.asarray(np.bincount(strata)[strata] > in_own_fold[cells])

    @property
    def held_out(self) -> np.ndarray:
        """Which labels get a held-out score."""
        return self.first(self.used)

    @property
    def can_choose(self) -> bool:
        """Whether they are enough to choose among models by."""
        return bool(self.held_out.sum() >= FEWEST_HELD_OUT)

    def first(self, count: int) -> np.ndarray:
        """A mask of the labels in the first so many folds."""
        return (self.numbers >= 0) & (self.numbers < count)

    def scores(
        self,
        fit: Callable[[Labels, np.ndarray], np.ndarray],
        labels: Labels,
        folds: Iterable[int] | None = None,
    ) -> np.ndarray:
        """A row for each label of these folds. `fit` gives the scores of the nodes named."""
        folds = list(range(self.used) if folds is None else folds)
        scores = np.zeros((labels.size, labels.width), np.float32)
        for fold in folds:
            inside = self.numbers == fold
            scores[inside] = fit(labels.hiding(inside), labels.nodes[inside])
        return scores[np.isin(self.numbers, folds)]
