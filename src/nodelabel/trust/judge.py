"""Calibrates a fit on its held-out labels, for the nodes that it is to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodelabel.core.calibration import (
    fit_inverse_temperature,
    inverse_temperature_for_confidence,
    softmax,
)
from nodelabel.core.folds import FEWEST_HELD_OUT, Folds
from nodelabel.core.held_out import HeldOut
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.support import blas
from nodelabel.trust.agreement import Agreement
from nodelabel.trust.likeness import unlabelled_sample
from nodelabel.trust.priors import is_quota, prior_ratios, shares_differ
from nodelabel.trust.shift import Match, Trait, gap, match
from nodelabel.trust.traits import traits_of

_SAMPLE = 5000  # predicted nodes, which pin a share to about a point
_DEVIATIONS = 3
_MOST_GAP = 0.2  # in a trait, between two groups that differ in their class shares alone
_LEAST_AGREEMENT, _EVIDENCE = 0.5, 10  # the share of it that is kept, and a G statistic
_OUT_OF_TOUCH = (
    "the predictions agree with their labelled neighbours far less than held-out ones do, as when "
    "a column was made from the known labels (see --ignore)"
)


class Judgement(NamedTuple):
    """Calibrated probabilities are ``softmax(inverse_temperature * (scores + offset))``."""

    inverse_temperature: float
    offset: np.ndarray
    held_out: HeldOut


@dataclass(frozen=True)
class Judge:
    """Compares the labels that `folds` held out with a sample of the unlabelled nodes."""

    nodes: Nodes
    labels: Labels
    folds: Folds
    prior: np.ndarray  # the class shares that the fit assumed
    balanced: bool  # whether it weighted all classes equally
    scaler: Scaler | None  # of the features, if the fit used them

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows whose scores `judge` takes: predicted nodes or, if there are none, any."""
        rows = unlabelled_sample(self.nodes, self.labels, _SAMPLE)
        return rows if len(rows) else self.nodes.sample(_SAMPLE)

    @cached_property
    def _traits(self) -> list[Trait]:
        return traits_of(self.nodes, self.labels, self.folds, self.sample, self.scaler)

    @cached_property
    def _held(self) -> Labels:
        return self.labels.subset(self.folds.held_out)

    @cached_property
    def _unseen(self) -> np.ndarray:
        return ~self.folds.stratum_is_seen(self.labels)[self.folds.held_out]

    @blas.one_thread()
    def judge(
        self, held: np.ndarray, predicted: np.ndarray, inverse_temperature: float, may_shift: bool
    ) -> Judgement:
        """From the raw scores of the held-out labels and of `sample`.

        `inverse_temperature` stands if the labels are too few to fit one. If the model `may_shift`,
        its scores are moved to the class shares of the predicted nodes.
        """
        count = self.nodes.graph.size - self.labels.size
        weights, offset = np.ones(len(held)), np.zeros(self.labels.width)
        found, drift = Match(weights, []), 0.0
        inverse_temperature = self._inverse_temperature(held, weights) or inverse_temperature
        if count:
            ours, theirs = (
                self._probabilities(it, inverse_temperature) for it in (held, predicted)
            )
            causes = []
            if self._unseen.any() and self._labels_cover_the_classes(ours, theirs):
                weights = weights * ~self._unseen
                causes.append("classes with one label")
            ratios, truth = prior_ratios(theirs, self.prior, self.labels.size), self._held.values
            by_class = weights * (ratios * self.prior)[truth] / self.labels.frequencies[truth]
            if self._picked_by_class(ours[weights > 0], theirs, by_class):
                weights = by_class
                causes.append("class shares")
                if may_shift:
                    offset = np.log(ratios) / inverse_temperature
                    held, predicted = (_moved(it, offset) for it in (held, predicted))
                    ours, theirs = (
                        self._probabilities(it, inverse_temperature) for it in (held, predicted)
                    )
            # Rounding makes ties of the confidences that differ by arithmetic alone.
            sureness = (it.max(1).round(3) for it in (ours, theirs))
            confidence = Trait(
                "confidence", "get less confidence", "get more confidence", *sureness
            )
            found = match(self._traits, confidence, weights)
            found = found._replace(corrected_for=causes + found.corrected_for)
            if not found.mismatch and self._lose_touch(ours, theirs, found):
                found = found._replace(mismatch=_OUT_OF_TOUCH)
        inverse_temperature = self._allowing_for_unseen(held, found.weights) or inverse_temperature
        ours, theirs = (self._probabilities(it, inverse_temperature) for it in (held, predicted))
        if count:
            drift = float(theirs.max(1).mean() - np.average(ours.max(1), weights=found.weights))
        shifted = bool(offset.any())
        held_out = HeldOut(self.folds, self._held, ours, self._unseen, found, count, drift, shifted)
        return Judgement(inverse_temperature, offset, held_out)

    def _probabilities(self, scores: np.ndarray, inverse_temperature: float) -> np.ndarray:
        probabilities = softmax(inverse_temperature * scores.astype(np.float64))
        probabilities[_no_evidence(scores)] = self.prior
        return probabilities

    def _importance(self, weights: np.ndarray) -> np.ndarray:
        truth = self._held.values
        return (
            weights / np.bincount(truth, weights)[truth].clip(1e-30) if self.balanced else weights
        )

    def _inverse_temperature(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        """On the labels that could be predicted at all; the others would only teach distrust."""
        seen, truth = ~self._unseen, self._held.values
        if seen.sum() < FEWEST_HELD_OUT:
            return None
        return fit_inverse_temperature(scores[seen], truth[seen], self._importance(weights)[seen])

    def _allowing_for_unseen(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        """An inverse temperature that allows for nodes whose class has no label.

        They are always wrong. Their share is that of the labels that are alone in their class
        (Good 1953).
        """
        inverse_temperature = self._inverse_temperature(scores, weights)
        if inverse_temperature is None or not weights[self._unseen].any():
            return inverse_temperature
        weights = self._importance(weights)
        expected = self._probabilities(scores, inverse_temperature).max(1) * ~self._unseen
        return inverse_temperature_for_confidence(
            scores, weights, np.average(expected, weights=weights), inverse_temperature
        )

    def _labels_cover_the_classes(self, held: np.ndarray, predicted: np.ndarray) -> bool:
        """Whether classes have one label by design, and not as the tip of a long tail.

        The predicted nodes are then as sure as those held-out ones whose class was seen.
        """
        if self._unseen.all():
            return False
        ours, theirs = held.max(1), predicted.max(1)
        error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs))
        surplus, if_covered = theirs.mean() - ours.mean(), ours[~self._unseen].mean() - ours.mean()
        return bool(if_covered > 0 and surplus > max(_DEVIATIONS * error, if_covered / 2))

    def _lose_touch(self, held: np.ndarray, predicted: np.ndarray, found: Match) -> bool:
        """Whether the predictions agree with labelled neighbours far less than held-out ones do."""
        graph, labels = self.nodes.graph, self.labels
        weights = found.weights if found.by_traits else None
        ours = Agreement.of(graph, labels, self._held.nodes, held.argmax(1), weights)
        theirs = Agreement.of(graph, labels, self.sample, predicted.argmax(1))
        evidence = min(ours.evidence, ours.evidence_against(theirs))
        return ours.kept(theirs) < _LEAST_AGREEMENT and evidence > _EVIDENCE

    def _picked_by_class(
        self, held: np.ndarray, predicted: np.ndarray, by_class: np.ndarray
    ) -> bool:
        """Whether the labels' class shares are the user's doing, and not the graph's.

        Nodes of another kind can get other classes too, and the shares of a model that has not
        seen that kind are no guide. So the weights `by_class` must leave no trait far off.
        """
        if is_quota(self.labels.counts) and self.nodes.graph.size > 3 * self.labels.size:
            return True
        return shares_differ(held, predicted) and all(
            abs(gap(trait, by_class)) < _MOST_GAP for trait in self._traits
        )


def _no_evidence(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores == scores[:, :1]).all(1))


def _moved(scores: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return scores + offset * ~_no_evidence(scores)[:, None]
