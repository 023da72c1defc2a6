"""Predictions for labels that were held out, and what they say of the predicted nodes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nodelabel.core.assurance import Assurance
from nodelabel.core.coverage import plausible
from nodelabel.core.folds import Folds
from nodelabel.core.labels import Labels
from nodelabel.core.metrics import effective_size
from nodelabel.core.targets import Target
from nodelabel.core.targets.binary import lead

_MOST_LEADS = 2000  # of a class, which pin its recall at any cut well enough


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
        labels, weights = self.labels, self.match.weights
        by_class = np.split(np.argsort(labels.values, kind="stable"), np.cumsum(labels.counts)[:-1])
        conformity = labels.target.conformity(self.probabilities, labels.values)
        conformity[self.unseen] = 0  # these stand for the nodes whose class has no label at all
        leads = []
        if labels.width == 2:
            every = lead(self.probabilities, positive=1)
            leads = [_evenly(every[rows], weights[rows], _MOST_LEADS) for rows in by_class]
        # Half a label is added, as a class may have had none held out.
        totals = np.bincount(labels.values, weights / weights.mean(), labels.width) + 0.5
        assurance = Assurance(
            conformity=_evenly(conformity, weights),
            conformity_by_class=[_evenly(conformity[rows], weights[rows]) for rows in by_class],
            class_shares=totals / totals.sum(),
            leads_by_class=leads,
        )
        return assurance.without_coverage() if self.match.mismatch else assurance

    def sets(self, probabilities: np.ndarray, coverage: float) -> np.ndarray:
        """A mask of each node's plausible classes, which hold the truth for `coverage` of nodes."""
        return plausible(probabilities, self.assurance.thresholds(coverage, self.labels.width))


def _evenly(values: np.ndarray, weights: np.ndarray, most: float = np.inf) -> np.ndarray:
    """Weighted values as so many equal ones as they are worth, in rising order."""
    if not weights.any():
        return np.empty(0)
    order = np.argsort(values, kind="stable")
    cumulative = np.cumsum(weights[order]) / weights.sum()
    count = round(min(effective_size(weights), most))
    quantiles = (np.arange(count) + 0.5) / count  # the middles of so many equal parts
    return np.asarray(values[order][cumulative.searchsorted(quantiles)])
