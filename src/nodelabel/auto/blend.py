"""Pools several models' scores with weights that held-out labels decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodelabel.core.labels import Labels
from nodelabel.core.stacking import Belief, enough_rows, stack
from nodelabel.core.targets import Target

_FLOOR = 0.01  # added to each probability, so that no one model can rule a class out
_ALL_FLOORS = 0.1  # their sum at most, or with many classes they would drown the probabilities
_LEAST_PRIOR = 1e-4  # of a class, so that its logarithm is finite
_WEIGHT_PENALTY = 10  # in labels' worth of evidence
_SCORES_AT_A_TIME = 1 << 16
_LEAST_WEIGHT = 0.02  # a model below this is not worth refitting


@dataclass(frozen=True)
class Blend:
    """``bias + Σ_m weights[m] votes(inverse_temperatures[m] * scores[m])``.

    The `votes` are the target's. For classes they are ``log(softmax(·) + floor)``.
    """

    inverse_temperatures: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    floor: float = _FLOOR

    @classmethod
    def fit(
        cls,
        scores: Sequence[np.ndarray],
        labels: Labels,
        label_weights: np.ndarray,
        prior: np.ndarray,
        prior_weights: np.ndarray,
    ) -> "Blend":
        """Non-negative weights by penalised likelihood, drawn towards `prior_weights`.

        With no weight on any model, it gives the classes' `prior`.
        """
        some, target, floor = enough_rows(labels), labels.target, _floor(labels.width)
        scores, labels, weights = (
            [own[some] for own in scores],
            labels.subset(some),
            label_weights[some],
        )
        factors = np.array(
            [target.fit_inverse_temperature(own, labels.values, weights) for own in scores]
        )
        no_vote, guess = target.scores_of(prior, floor), target.scores_of(prior, _LEAST_PRIOR)
        votes = np.array(
            [_votes(target, *pair, floor) - no_vote for pair in zip(scores, factors, strict=True)]
        )
        belief = Belief(prior_weights, _WEIGHT_PENALTY, least=0)
        found, bias = stack(votes, guess, labels, weights, belief)
        found *= found >= _LEAST_WEIGHT
        return cls(factors, found, guess + bias - found.sum() * no_vote, floor)

    @classmethod
    def even(cls, scores: Sequence[np.ndarray], target: Target) -> "Blend":
        """Equal weights and modest confidence, for when too few labels can be held out."""
        count, classes = len(scores), target.width
        factors = np.array([target.modest_inverse_temperature(own) for own in scores])
        return cls(factors, np.full(count, 1 / count), np.zeros(classes), _floor(classes))

    def term(self, model: int, scores: np.ndarray, target: Target) -> np.ndarray:
        votes = _votes(target, scores, self.inverse_temperatures[model], self.floor)
        return np.float32(self.weights[model]) * votes

    def add_term(self, pooled: np.ndarray, model: int, scores: np.ndarray, target: Target) -> None:
        """In place, and in blocks, which need little memory and stay in the cache."""
        count = max(_SCORES_AT_A_TIME // target.width, 1)
        for first in range(0, len(scores), count):
            rows = slice(first, first + count)
            pooled[rows] += self.term(model, scores[rows], target)

    def pool(self, scores: Iterable[np.ndarray], count: int, target: Target) -> np.ndarray:
        """The sum of the models' terms for `count` nodes, without the bias."""
        pooled = np.zeros((count, len(self.bias)), np.float32)
        for model, own in enumerate(scores):
            self.add_term(pooled, model, own, target)
        return pooled

    def adjusted(self, offset: np.ndarray | float = 0, factor: float = 1) -> "Blend":
        """The blend whose scores are ``factor * (scores + offset)``."""
        return replace(self, weights=factor * self.weights, bias=factor * (self.bias + offset))

    def subset(self, kept: list[int]) -> "Blend":
        factors, weights = self.inverse_temperatures[kept], self.weights[kept]
        return replace(self, inverse_temperatures=factors, weights=weights)

    def state(self) -> dict[str, Any]:
        """Under the keys of the file format."""
        return {
            "sharpness": self.inverse_temperatures,
            "weights": self.weights,
            "bias": self.bias,
            "floor": self.floor,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Blend":
        return cls(state["sharpness"], state["weights"], state["bias"], state.get("floor", _FLOOR))


def _floor(classes: int) -> float:
    return min(_FLOOR, _ALL_FLOORS / classes)


def _votes(target: Target, scores: np.ndarray, factor: float, floor: float) -> np.ndarray:
    return target.votes(np.float32(factor) * scores, floor)
