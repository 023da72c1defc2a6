"""Predictions for labels that were held out, and what they say of the predicted nodes."""

from dataclasses import dataclass, replace

import numpy as np

from nodelabel.core.coverage import plausible, plausible_from
from nodelabel.core.folds import Folds
from nodelabel.core.nodes import Labels
from nodelabel.trust.shift import Match, effective_size


@dataclass(frozen=True)
class HeldOut:
    """Calibrated probabilities for labelled nodes, from fits that did not see their labels."""

    folds: Folds
    labels: Labels
    probabilities: np.ndarray
    unseen: np.ndarray  # the labels whose fit saw no other of their class
    match: Match  # weights under which these nodes stand for the predicted ones
    predicted: int  # how many nodes those are
    drift: float  # their mean confidence, less the weighted mean of these nodes
    shifted: bool  # whether the probabilities follow class shares other than the labels'

    def doubted(self, reason: str) -> "HeldOut":
        """With a reason, from outside the fit, why these nodes do not stand for the others."""
        return replace(self, match=self.match._replace(mismatch=reason))

    @property
    def conformity(self) -> np.ndarray:
        """The highest threshold under which each true label is plausible, in rising order.

        Weighted labels become as many equal ones as they are worth. Where they do not stand for
        the predicted nodes, there are none.
        """
        if self.match.mismatch:
            return np.empty(0)
        truth, weights = self.labels.codes, self.match.weights
        scores = self.probabilities[np.arange(len(truth)), truth].clip(np.finfo(np.float32).tiny)
        scores[self.probabilities.argmax(1) == truth] = 1
        scores[self.unseen] = 0  # it stands for the nodes whose class has no label at all
        order, count = np.argsort(scores, kind="stable"), round(effective_size(weights))
        passed = np.cumsum(weights[order]) / weights.sum()
        return scores[order][passed.searchsorted((np.arange(count) + 0.5) / count)]

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each node's plausible classes, which hold the truth for `coverage` of nodes."""
        return plausible(probabilities, plausible_from(self.conformity, coverage))
