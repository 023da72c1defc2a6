"""What judging a fit must allow for when the labels are classes: how they were picked."""

import numpy as np

from nodelabel.core.calibration import inverse_temperature_for_confidence
from nodelabel.core.folds import FEWEST_HELD_OUT
from nodelabel.core.held_out import Match
from nodelabel.trust.agreement import Agreement
from nodelabel.trust.judge import Judge, Pair
from nodelabel.trust.priors import is_quota, prior_ratios, shares_differ
from nodelabel.trust.shift import gap

_DEVIATIONS = 3  # standard errors, which chance seldom gives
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


class ClassJudge(Judge):
    def _match(
        self, scores: Pair, inverse_temperature: float, may_shift: bool
    ) -> tuple[Match, np.ndarray]:
        probabilities = self._calibrated(scores, inverse_temperature)
        matched, ratios = self._match_classes(probabilities)
        offset = np.zeros(self.labels.width)
        if ratios is not None and may_shift:
            offset = np.log(ratios) / inverse_temperature
            probabilities = self._calibrated(scores.moved(offset), inverse_temperature)
        matched = self._match_traits(probabilities, matched)
        if not matched.mismatch and self._lose_touch(probabilities, matched):
            matched = matched._replace(mismatch=_OUT_OF_TOUCH)
        if ratios is not None and self._misses_classes(probabilities.held):
            matched = matched._replace(mismatch=matched.mismatch or _UNCOUNTABLE)
        return matched, offset

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray(probabilities.max(1))

    def _match_classes(self, probabilities: Pair) -> tuple[Match, np.ndarray | None]:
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
        hits = np.bincount(labels.values, held.argmax(1) == labels.values, labels.width)
        missed = hits[labels.counts >= FEWEST_HELD_OUT] == 0
        return not is_quota(self.labels.counts) and missed.sum() > _MOST_MISSED * len(missed)

    def _importance(self, weights: np.ndarray) -> np.ndarray:
        """The weights to calibrate with. For a balanced fit, those of each class add up to 1."""
        if not self.balanced:
            return weights
        class_totals = np.bincount(self._held.values, weights)
        return weights / self._held.by_class(class_totals).clip(_LEAST_CLASS_WEIGHT)

    def _final_inverse_temperature(self, scores: np.ndarray, weights: np.ndarray) -> float | None:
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

    def _lose_touch(self, probabilities: Pair, matched: Match) -> bool:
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
