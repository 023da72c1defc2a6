"""The judge for each kind of target."""

import numpy as np

from nodelabel.core.folds import Folds
from nodelabel.core.held_out import Match
from nodelabel.core.labels import Labels
from nodelabel.core.nodes import Nodes
from nodelabel.core.scaling import Scaler
from nodelabel.core.stacking import Belief, enough_rows, stack
from nodelabel.core.targets import Multiclass, Multilabel, Positives, Regression
from nodelabel.trust.class_judge import ClassJudge
from nodelabel.trust.judge import Judge, Pair
from nodelabel.trust.shift import Trait, gap

_BLUR = 0.25  # deviations of the labels; each fit gives a crowd of like nodes its own number
_FAR_APART = 0.4  # a gap between two distributions; that of normal ones a deviation apart
_NARROW = 1 / 3  # of the deviation of the held-out labels' predictions
_ENOUGH_TO_TELL = 20  # nodes
_OTHER_NUMBERS = (
    "the predicted nodes get {} numbers than the labelled ones, as when only some kinds of nodes "
    "were labelled, or a column or a row was made from the label"
)
_AS_IT_IS = Belief(weights=np.ones(1), penalty=1, least=0.1)
_APART = (
    "no other node scores as high as most known positives do, as when a column was made from the "
    "list of them (see --ignore), or the list is complete"
)


class MultilabelJudge(Judge):
    def _match(
        self, scores: Pair, inverse_temperature: float, may_shift: bool
    ) -> tuple[Match, np.ndarray]:
        """A factor alone cannot calibrate several labels, as it leaves a score of 0 where it is."""
        some = enough_rows(self._held)
        held, votes = self._held.subset(some), inverse_temperature * scores.held[None, some]
        (factor,), bias = stack(votes, np.zeros(held.width), held, np.ones(held.size), _AS_IT_IS)
        inverse_temperature *= factor
        offset = bias / inverse_temperature
        return super()._match(scores.moved(offset), inverse_temperature, may_shift)[0], offset

    def _confidence(self, probabilities: np.ndarray) -> np.ndarray:
        return np.asarray(probabilities.max(1))


class NumberJudge(Judge):
    def _traits_beside(self, probabilities: Pair) -> list[Trait]:
        return [*self._traits, _predictions(probabilities)]

    def _match_traits(self, probabilities: Pair, before: Match) -> Match:
        """Predictions that differ much may come from a leak, which weights would not undo."""
        matched = super()._match_traits(probabilities, before)
        if matched.mismatch or not matched.corrected_for:
            return matched
        held, predicted = (own[:, 0].std() for own in probabilities)
        shift = gap(_predictions(probabilities), before.weights)
        if abs(shift) > _FAR_APART:
            how = "much lower" if shift > 0 else "much higher"
        elif len(probabilities.predicted) >= _ENOUGH_TO_TELL and predicted < _NARROW * held:
            how = "far less varied"
        else:
            return matched
        return Match(before.weights, corrected_for=[], mismatch=_OTHER_NUMBERS.format(how))


def _predictions(probabilities: Pair) -> Trait:
    """Labels are often known for the large cases only, which shows in the predictions."""
    random = np.random.default_rng(0)
    held, predicted = (random.normal(np.sort(own[:, 0]), _BLUR) for own in probabilities)
    held = held[np.argsort(np.argsort(probabilities.held[:, 0], kind="stable"))]
    return Trait("predicted number", "get lower numbers", "get higher numbers", held, predicted)


class PositivesJudge(Judge):
    def _match(
        self, scores: Pair, inverse_temperature: float, may_shift: bool
    ) -> tuple[Match, np.ndarray]:
        """Nothing tells what the positives that are sought are like, unless there can be none."""
        positives, others = scores.held[self._held.values], scores.held[~self._held.values]
        apart = len(positives) >= _ENOUGH_TO_TELL and np.median(positives) > others.max()
        return Match(np.ones(len(scores.held)), [], _APART if apart else None), np.zeros(1)


_BY_TASK: dict[str, type[Judge]] = {
    Multiclass.task: ClassJudge,
    Multilabel.task: MultilabelJudge,
    Positives.task: PositivesJudge,
    Regression.task: NumberJudge,
}


def judge_for(
    nodes: Nodes,
    labels: Labels,
    folds: Folds,
    prior: np.ndarray,
    balanced: bool,
    scaler: Scaler | None,
) -> Judge:
    return _BY_TASK[labels.target.task](nodes, labels, folds, prior, balanced, scaler)
