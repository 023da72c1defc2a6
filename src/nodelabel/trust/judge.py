"""Calibrates a fit on its held-out labels, for the nodes that it is to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodelabel.core.calibration import moved
from nodelabel.core.folds import FEWEST_HELD_OUT, Folds
from nodelabel.core.held_out import HeldOut
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.support import blas
from nodelabel.trust.likeness import unlabelled_sample
from nodelabel.trust.shift import Match, Trait, match
from nodelabel.trust.traits import traits_of

_SAMPLE = 5000  # predicted nodes, which pin a share to about a point
_CONFIDENCE_DECIMALS = 3  # rounding makes ties of the confidences that differ by arithmetic alone


class Judgement(NamedTuple):
    """Calibrated probabilities are ``link(inverse_temperature * (scores + offset))``."""

    inverse_temperature: float
    offset: np.ndarray
    held_out: HeldOut


class Pair(NamedTuple):
    """Scores or probabilities: of the held-out labels, and of the sample of predicted nodes."""

    held: np.ndarray
    predicted: np.ndarray

    def moved(self, offset: np.ndarray) -> "Pair":
        return Pair(*(moved(own, offset) for own in self))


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
        """Which held-out labels are of a class that their fold's fit never saw."""
        return ~self.folds.predictable(self.labels)[self.folds.held_out]

    @blas.one_thread()
    def judge(
        self, held: np.ndarray, predicted: np.ndarray, inverse_temperature: float, may_shift: bool
    ) -> Judgement:
        """From the raw scores of the held-out labels and of `sample`.

        `inverse_temperature` stands if the labels are too few to fit one. If the model `may_shift`,
        its scores are moved to the class shares of the predicted nodes.
        """
        scores = Pair(held, predicted)
        predicted_count = self.nodes.graph.size - self.labels.given
        matched = Match(weights=np.ones(len(held)), corrected_for=[])
        offset = np.zeros(self.labels.width)

        # A first calibration, on equal weights, makes the two groups' probabilities comparable.
        if (fitted := self._inverse_temperature(held, matched.weights)) is not None:
            inverse_temperature = fitted
        if predicted_count:
            matched, offset = self._match(scores, inverse_temperature, may_shift)
            scores = scores.moved(offset)

        # The final one is on the labels as they are weighted to stand for the predicted nodes.
        if (fitted := self._final_inverse_temperature(scores.held, matched.weights)) is not None:
            inverse_temperature = fitted
        probabilities = self._calibrated(scores, inverse_temperature)
        held_out = HeldOut(
            folds=self.folds,
            labels=self._held,
            probabilities=probabilities.held,
            unseen=self._unseen,
            match=matched,
            predicted=predicted_count,
            drift=self._drift(probabilities, matched.weights) if predicted_count else 0.0,
            shifted=self.labels.target.exclusive and bool(offset.any()),
        )
        if not self.labels.target.exclusive:
            held_out = held_out.under(self.labels.target.assured(held_out.assurance))
        return Judgement(inverse_temperature, offset, held_out)

    def _match(
        self, scores: Pair, inverse_temperature: float, may_shift: bool
    ) -> tuple[Match, np.ndarray]:
        """How the held-out labels can stand for the predicted nodes; and the scores' offset."""
        even = Match(weights=np.ones(len(scores.held)), corrected_for=[])
        matched = self._match_traits(self._calibrated(scores, inverse_temperature), even)
        return matched, np.zeros(self.labels.width)

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        """How sure each prediction is, where the target tells."""
        return np.ones(len(probabilities))

    def _traits_beside(self, probabilities: Pair) -> list[Trait]:
        """Those that are compared beside the confidence."""
        return self._traits

    def _match_traits(self, probabilities: Pair, before: Match) -> Match:
        """Adjust the weights further to the nodes' traits, or find that no weights will do."""
        held, predicted = (
            self._confidence(own).round(_CONFIDENCE_DECIMALS) for own in probabilities
        )
        confidence = Trait(
            "confidence", "get less confidence", "get more confidence", held, predicted
        )
        matched = match(self._traits_beside(probabilities), confidence, before.weights)
        return matched._replace(corrected_for=before.corrected_for + matched.corrected_for)

    def _drift(self, probabilities: Pair, weights: np.ndarray) -> float:
        """The predicted nodes' mean confidence, less the weighted mean of the held-out ones."""
        held, predicted = map(self._confidence, probabilities)
        return float(predicted.mean() - np.average(held, weights=weights))

    def _calibrated(self, scores: Pair, inverse_temperature: float) -> Pair:
        return Pair(
            held=self._probabilities(scores.held, inverse_temperature),
            predicted=self._probabilities(scores.predicted, inverse_temperature),
        )

    def _probabilities(self, scores: np.ndarray, inverse_temperature: float) -> np.ndarray:
        target = self.labels.target
        probabilities = target.probabilities(inverse_temperature * scores.astype(np.float64))
        return target.or_prior(probabilities, self.prior)

    def _importance(self, weights: np.ndarray) -> np.ndarray:
        """The weights to calibrate with."""
        return weights

    def _final_inverse_temperature(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        return self._inverse_temperature(scores, weights)

    def _inverse_temperature(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        """On the labels that could be predicted at all; the others would only teach distrust."""
        seen = ~self._unseen
        if seen.sum() < FEWEST_HELD_OUT:
            return None
        return self.labels.target.fit_inverse_temperature(
            scores[seen], self._held.values[seen], self._importance(weights)[seen]
        )
