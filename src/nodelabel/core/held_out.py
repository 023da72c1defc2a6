"""Predictions for labels that were held out, and what they say of the predicted nodes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.coverage import plausible
from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.targets import Target


class Match(NamedTuple):
    """How held-out labels are made to stand for the predicted nodes."""

    weights: np.ndarray  # of the held-out labels
    corrected_for: list[str]  # the names of what differed
    mismatch: str | None = None  # why no weights will do
    by_traits: bool = False  # whether the weights balance traits, and not only classes


@dataclass(frozen=True)
class HeldOut:
    """Calibrated probabilities for labelled nodes, from fits that did not see their labels."""

    folds: Folds
    labels: Labels
    probabilities: np.ndarray
    unseen: np.ndarray  # the labels whose fit saw no other of their class
    match: Match
    predicted: int  # how many nodes were predicted
    drift: float  # their mean confidence, less the weighted mean of the held-out nodes
    shifted: bool  # whether the probabilities follow a prior other than the labels'

    def doubted(self, reason: str) -> "HeldOut":
        """With a reason, from outside the fit, why these nodes do not stand for the others."""
        return replace(self, match=self.match._replace(mismatch=reason))

    def under(self, target: Target) -> "HeldOut":
        """With the labels decided as that target does."""
        return replace(self, labels=replace(self.labels, target=target))

    @property
    def assurance(self) -> Assurance:
        """It promises no coverage where these labels do not stand for the predicted nodes."""
        target, values = self.labels.target, self.labels.values
        assurance = target.assurance(self.probabilities, values, self.match.weights, self.unseen)
        return assurance.without_coverage() if self.match.mismatch else assurance

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each node's plausible classes, which hold the truth for `coverage` of nodes."""
        return plausible(probabilities, self.assurance.thresholds(coverage, self.labels.width))
