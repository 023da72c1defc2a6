"""Predictions for labels that were held out, and what they say of the predicted nodes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.coverage import plausible, plausible_from
from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.metrics import effective_size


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

    @property
    def conformity(self) -> np.ndarray:
        """The highest threshold under which each true label is plausible, in rising order.

        Weighted labels become as many equal ones as they are worth. Where they do not stand for
        the predicted nodes, there are none.
        """
        if self.match.mismatch:
            return np.empty(0)
        weights = self.match.weights
        conformity = self.labels.target.conformity(self.probabilities, self.labels.values)
        conformity[self.unseen] = 0  # these stand for the nodes whose class has no label at all
        order = np.argsort(conformity, kind="stable")
        cumulative = np.cumsum(weights[order]) / weights.sum()
        count = round(effective_size(weights))
        quantiles = (np.arange(count) + 0.5) / count  # the middles of so many equal parts
        return conformity[order][cumulative.searchsorted(quantiles)]

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each node's plausible classes, which hold the truth for `coverage` of nodes."""
        return plausible(probabilities, plausible_from(self.conformity, coverage))
