"""Calibrates a fit on its held-out labels, for the nodes that it is to predict."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nodelabel.core.calibration import (
    fall_back_on_prior,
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
_DEVIATIONS = 3  # standard errors, which chance seldom gives
_CONFIDENCE_DECIMALS = 3  # rounding makes ties of the confidences that differ by arithmetic alone
_QUOTA_NODES_A_LABEL = 3  # where more of the graph is labelled, equal classes are its own doing
_LEAST_CLASS_WEIGHT = 1e-30  # keeps a class whose labels all weigh nothing from dividing by zero
_MOST_GAP = 0.2  # in a trait, between two groups that differ in their class shares alone
_LEAST_AGREEMENT = 0.5  # the part of the held-out nodes' agreement that predictions must keep
_EVIDENCE = 10  # a G statistic that chance seldom gives
_MOST_MISSED = 0.25  # of the classes; a few rare ones that are never found move no share far
_UNCOUNTABLE = (
    "the predicted nodes are of other classes than the labelled ones, and the model misses some "
    "classes altogether, so it cannot count them (try --balance)"
)
_OUT_OF_TOUCH = (
    "the predictions agree with their labelled neighbours far less than held-out ones do, as when "
    "a column was made from the known labels (see --ignore)"
)


class Judgement(NamedTuple):
    """Calibrated probabilities are ``softmax(inverse_temperature * (scores + offset))``."""

    inverse_temperature: float
    offset: np.ndarray
    held_out: HeldOut


class _Pair(NamedTuple):
    """Scores or probabilities: of the held-out labels, and of the sample of predicted nodes."""

    held: np.ndarray
    predicted: np.ndarray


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
        return ~self.folds.stratum_is_seen(self.labels)[self.folds.held_out]

    @blas.one_thread()
    def judge(
        self, held: np.ndarray, predicted: np.ndarray, inverse_temperature: float, may_shift: bool
    ) -> Judgement:
        """From the raw scores of the held-out labels and of `sample`.

        `inverse_temperature` stands if the labels are too few to fit one. If the model `may_shift`,
        its scores are moved to the class shares of the predicted nodes.
        """
        scores = _Pair(held, predicted)
        predicted_count = self.nodes.graph.size - self.labels.size
        matched = Match(weights=np.ones(len(held)), corrected_for=[])
        offset = np.zeros(self.labels.width)

        # A first calibration, on equal weights, makes the two groups' probabilities comparable.
        if (fitted := self._inverse_temperature(held, matched.weights)) is not None:
            inverse_temperature = fitted
        if predicted_count:
            probabilities = self._calibrated(scores, inverse_temperature)
            matched, ratios = self._match_classes(probabilities)
            if ratios is not None and may_shift:
                offset = np.log(ratios) / inverse_temperature
                scores = _Pair(_moved(held, offset), _moved(predicted, offset))
                probabilities = self._calibrated(scores, inverse_temperature)
            matched = self._match_traits(probabilities, matched)
            if ratios is not None and self._misses_classes(probabilities.held):
                matched = matched._replace(mismatch=matched.mismatch or _UNCOUNTABLE)

        # The final one is on the labels as they are weighted to stand for the predicted nodes.
        if (fitted := self._allowing_for_unseen(scores.held, matched.weights)) is not None:
            inverse_temperature = fitted
        probabilities = self._calibrated(scores, inverse_temperature)
        held_out = HeldOut(
            folds=self.folds,
            labels=self._held,
            probabilities=probabilities.held,
            unseen=self._unseen,
            match=matched,
            predicted=predicted_count,
            drift=_drift(probabilities, matched.weights) if predicted_count else 0.0,
            shifted=bool(offset.any()),
        )
        return Judgement(inverse_temperature, offset, held_out)

    def _match_classes(self, probabilities: _Pair) -> tuple[Match, np.ndarray | None]:
        """Weights that undo the way in which the labels' classes were picked.

        If they correct the class shares, the `prior_ratios` come with them.
        """
        held, predicted = probabilities
        weights = np.ones(len(held))
        causes = []
        if self._unseen.any() and self._labels_cover_the_classes(held, predicted):
            weights[self._unseen] = 0
            causes.append("classes with one label")

        ratios = prior_ratios(predicted, self.prior, self.labels.size)
        share_of_predicted = self._held.by_class(ratios * self.prior)
        share_of_labels = self._held.by_class(self.labels.frequencies)
        by_class = weights * share_of_predicted / share_of_labels
        if self._picked_by_class(held[weights > 0], predicted, by_class):
            return Match(by_class, corrected_for=[*causes, "class shares"]), ratios
        return Match(weights, corrected_for=causes), None

    def _misses_classes(self, held: np.ndarray) -> bool:
        """Whether the model never finds some classes, and so cannot tell how common they are."""
        labels = self._held
        hits = np.bincount(labels.values, labels.target.is_right(held, labels.values), labels.width)
        missed = hits[labels.counts >= FEWEST_HELD_OUT] == 0
        return not is_quota(self.labels.counts) and missed.sum() > _MOST_MISSED * len(missed)

    def _match_traits(self, probabilities: _Pair, by_class: Match) -> Match:
        """Adjust the weights further to the nodes' traits, or find that no weights will do."""
        confidence = Trait(
            name="confidence",
            lower="get less confidence",
            higher="get more confidence",
            held=probabilities.held.max(1).round(_CONFIDENCE_DECIMALS),
            predicted=probabilities.predicted.max(1).round(_CONFIDENCE_DECIMALS),
        )
        matched = match(self._traits, confidence, by_class.weights)
        matched = matched._replace(corrected_for=by_class.corrected_for + matched.corrected_for)
        if not matched.mismatch and self._lose_touch(probabilities, matched):
            return matched._replace(mismatch=_OUT_OF_TOUCH)
        return matched

    def _calibrated(self, scores: _Pair, inverse_temperature: float) -> _Pair:
        return _Pair(
            held=self._probabilities(scores.held, inverse_temperature),
            predicted=self._probabilities(scores.predicted, inverse_temperature),
        )

    def _probabilities(self, scores: np.ndarray, inverse_temperature: float) -> np.ndarray:
        probabilities = softmax(inverse_temperature * scores.astype(np.float64))
        return fall_back_on_prior(probabilities, self.prior)

    def _importance(self, weights: np.ndarray) -> np.ndarray:
        """The weights to calibrate with. For a balanced fit, those of each class add up to 1."""
        if not self.balanced:
            return weights
        class_totals = np.bincount(self._held.values, weights)
        return weights / self._held.by_class(class_totals).clip(_LEAST_CLASS_WEIGHT)

    def _inverse_temperature(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        """On the labels that could be predicted at all; the others would only teach distrust."""
        seen = ~self._unseen
        if seen.sum() < FEWEST_HELD_OUT:
            return None
        return self.labels.target.fit_inverse_temperature(
            scores[seen], self._held.values[seen], self._importance(weights)[seen]
        )

    def _allowing_for_unseen(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
        """An inverse temperature that allows for nodes whose class has no label.

        They are always wrong. Their share is that of the labels that are alone in their class
        (Good 1953).
        """
        inverse_temperature = self._inverse_temperature(scores, weights)
        if inverse_temperature is None or not weights[self._unseen].any():
            return inverse_temperature
        weights = self._importance(weights)
        chance_right = self._probabilities(scores, inverse_temperature).max(1)
        chance_right[self._unseen] = 0
        accuracy = np.average(chance_right, weights=weights)
        return inverse_temperature_for_confidence(
            scores, weights, confidence=accuracy, most=inverse_temperature
        )

    def _labels_cover_the_classes(self, held: np.ndarray, predicted: np.ndarray) -> bool:
        """Whether classes have one label by design, and not as the tip of a long tail.

        The predicted nodes are then as sure as those held-out ones whose class was seen.
        """
        if self._unseen.all():
            return False
        held_confidence, confidence = held.max(1), predicted.max(1)
        standard_error = np.sqrt(
            held_confidence.var() / len(held) + confidence.var() / len(predicted)
        )
        surplus = confidence.mean() - held_confidence.mean()
        surplus_if_covered = held_confidence[~self._unseen].mean() - held_confidence.mean()
        # It must be beyond chance, and nearer to what cover would give than to none.
        needed = max(_DEVIATIONS * standard_error, surplus_if_covered / 2)
        return bool(surplus_if_covered > 0 and surplus > needed)

    def _lose_touch(self, probabilities: _Pair, matched: Match) -> bool:
        """Whether the predictions agree with labelled neighbours far less than held-out ones do."""
        graph, labels = self.nodes.graph, self.labels
        held, predicted = probabilities
        weights = matched.weights if matched.by_traits else None
        expected = Agreement.of(graph, labels, self._held.nodes, held.argmax(1), weights)
        found = Agreement.of(graph, labels, self.sample, predicted.argmax(1))
        evidence = min(expected.evidence, expected.evidence_against(found))
        return expected.kept(found) < _LEAST_AGREEMENT and evidence > _EVIDENCE

    def _picked_by_class(
        self, held: np.ndarray, predicted: np.ndarray, by_class: np.ndarray
    ) -> bool:
        """Whether the labels' class shares are the user's doing, and not the graph's.

        Nodes of another kind can get other classes too, and the shares of a model that has not
        seen that kind are no guide. So the weights `by_class` must leave no trait far off.
        """
        mostly_unlabelled = self.nodes.graph.size > _QUOTA_NODES_A_LABEL * self.labels.size
        if is_quota(self.labels.counts) and mostly_unlabelled:
            return True
        return shares_differ(held, predicted) and all(
            abs(gap(trait, by_class)) < _MOST_GAP for trait in self._traits
        )


def _drift(probabilities: _Pair, weights: np.ndarray) -> float:
    """The predicted nodes' mean confidence, less the weighted mean of the held-out ones."""
    held, predicted = probabilities
    return float(predicted.max(1).mean() - np.average(held.max(1), weights=weights))


def _moved(scores: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Equal scores for all classes stay equal, as they mean that no evidence reached the node."""
    has_evidence = (scores != scores[:, :1]).any(1)
    return scores + offset * has_evidence[:, None]
