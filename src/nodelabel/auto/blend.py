"""Pools several models' scores with weights that held-out labels decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nodelabel.core.calibration import modest_inverse_temperature, softmax
from nodelabel.core.labels import Labels

_FLOOR = 0.01  # added to each probability, so that no one model can rule a class out
_ALL_FLOORS = 0.1  # their sum at most, or with many classes they would drown the probabilities
_LEAST_PRIOR = 1e-4  # of a class, so that its logarithm is finite
_WEIGHT_PENALTY, _BIAS_PENALTY = 10, 20  # in labels' worth of evidence
_LEAST_WEIGHT = 0.02  # a model below this is not worth refitting
_SOLVER = {"maxiter": 50, "ftol": 1e-6}  # the weights are far noisier than this


@dataclass(frozen=True)
class Blend:
    """``bias + Σ_m weights[m] log(softmax(inverse_temperatures[m] * scores[m]) + floor)``."""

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
        from scipy.optimize import minimize  # slow to import, and applying a blend needs none

        models, classes, truth = len(scores), labels.width, labels.values
        calibrate, floor = labels.target.fit_inverse_temperature, _floor(classes)
        factors = np.array([calibrate(own, truth, label_weights) for own in scores])
        no_vote, guess = np.log(prior + floor), np.log(prior + _LEAST_PRIOR)
        votes = np.array(
            [(_votes(*pair, floor) - no_vote).ravel() for pair in zip(scores, factors, strict=True)]
        )
        # A point is the weights followed by the bias.
        penalties = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [models, classes])
        centre, own_class = np.r_[prior_weights, np.zeros(classes)], (np.arange(len(truth)), truth)

        def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = point[:models], point[models:]
            errors = softmax((weights @ votes).reshape(len(truth), -1) + guess + bias)
            likelihood = label_weights @ np.log(errors[own_class] + 1e-300)
            errors[own_class] -= 1
            errors *= label_weights[:, None]
            loss = penalties @ (point - centre) ** 2 / 2 - likelihood
            gradient = np.r_[votes @ errors.ravel(), errors.sum(0)] + penalties * (point - centre)
            return loss / len(truth), gradient / len(truth)

        found = minimize(
            loss_and_gradient,
            np.r_[np.full(models, 1 / models), np.zeros(classes)],
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, None)] * models + [(None, None)] * classes,
            options=_SOLVER,
        ).x
        weights = found[:models] * (found[:models] >= _LEAST_WEIGHT)
        return cls(factors, weights, guess + found[models:] - weights.sum() * no_vote, floor)

    @classmethod
    def even(cls, scores: Sequence[np.ndarray]) -> "Blend":
        """Equal weights and modest confidence, for when too few labels can be held out."""
        count, classes = len(scores), scores[0].shape[1]
        factors = np.array([modest_inverse_temperature(own) for own in scores])
        return cls(factors, np.full(count, 1 / count), np.zeros(classes), _floor(classes))

    def term(self, model: int, scores: np.ndarray) -> np.ndarray:
        votes = _votes(scores, self.inverse_temperatures[model], self.floor)
        return np.float32(self.weights[model]) * votes

    def pool(self, scores: Iterable[np.ndarray], count: int) -> np.ndarray:
        """The sum of the models' terms for `count` nodes, without the bias."""
        pooled = np.zeros((count, len(self.bias)), np.float32)
        for model, own in enumerate(scores):
            pooled += self.term(model, own)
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


def _votes(scores: np.ndarray, inverse_temperature: float, floor: float) -> np.ndarray:
    return np.log(softmax(np.float32(inverse_temperature) * scores) + np.float32(floor))
