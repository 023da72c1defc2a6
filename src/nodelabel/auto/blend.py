"""Pools several models' scores with weights that hidden labels decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodelabel.core.calibration import fit_sharpness, modest_sharpness, softmax

_FLOOR = 0.01  # added to each probability, so that no one model can rule a class out
_ALL_FLOORS = 0.1  # their sum at most, or with many classes they would drown the probabilities
_WEIGHT_PENALTY, _BIAS_PENALTY = 10, 20  # in labels' worth of evidence
_LEAST_WEIGHT = 0.02  # a model below this is not worth refitting


@dataclass(frozen=True)
class Blend:
    """``bias + Σ_m weights[m] log(softmax(sharpness[m] * scores[m]) + floor)``."""

    sharpness: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    floor: float = _FLOOR

    @classmethod
    def fit(
        cls,
        held: Sequence[np.ndarray],
        truth: np.ndarray,
        priors: np.ndarray,
        shares: np.ndarray,
        importance: np.ndarray,
    ) -> "Blend":
        """Non-negative weights by penalised likelihood, drawn towards `priors`.

        With no weight on any model, it gives the class `shares`.
        """
        from scipy.optimize import minimize  # slow to import, and applying a blend needs none

        sharpness = np.array([fit_sharpness(scores, truth, importance) for scores in held])
        floor = _floor(len(shares))
        base, models, rows = np.log(shares + floor), len(held), np.arange(len(truth))
        votes = np.array(
            [(_votes(*pair, floor) - base).ravel() for pair in zip(held, sharpness, strict=True)]
        )
        penalties = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [models, len(shares)])
        centre, guess = np.r_[priors, 0 * shares], np.log(shares + 1e-4)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            errors = softmax(
                (point[:models] @ votes).reshape(len(truth), -1) + guess + point[models:]
            )
            value = penalties @ (point - centre) ** 2 / 2 - importance @ np.log(
                errors[rows, truth] + 1e-300
            )
            errors[rows, truth] -= 1
            errors *= importance[:, None]
            slope = np.r_[votes @ errors.ravel(), errors.sum(0)] + penalties * (point - centre)
            return value / len(truth), slope / len(truth)

        bounds = [(0, None)] * models + [(None, None)] * len(shares)
        start = np.r_[np.full(models, 1 / models), 0 * shares]
        found = minimize(
            loss,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": 50, "ftol": 1e-6},
        ).x
        weights = found[:models] * (found[:models] >= _LEAST_WEIGHT)
        return cls(sharpness, weights, guess + found[models:] - weights.sum() * base, floor)

    @classmethod
    def even(cls, scores: Sequence[np.ndarray]) -> "Blend":
        """Equal weights and modest confidence, for when too few labels can be hidden."""
        count, classes = len(scores), scores[0].shape[1]
        sharpness = np.array([modest_sharpness(it) for it in scores])
        return cls(sharpness, np.full(count, 1 / count), np.zeros(classes), _floor(classes))

    def term(self, model: int, scores: np.ndarray) -> np.ndarray:
        return np.float32(self.weights[model]) * _votes(scores, self.sharpness[model], self.floor)

    def pool(self, scores: Iterable[np.ndarray], count: int) -> np.ndarray:
        """The sum of the models' terms for `count` nodes, without the bias."""
        pooled = np.zeros((count, len(self.bias)), np.float32)
        for model, found in enumerate(scores):
            pooled += self.term(model, found)
        return pooled

    def adjusted(self, offset: np.ndarray, factor: float = 1) -> "Blend":
        """The blend whose scores are ``factor * (scores + offset)``."""
        return replace(self, weights=factor * self.weights, bias=factor * (self.bias + offset))

    def subset(self, kept: list[int]) -> "Blend":
        return replace(self, sharpness=self.sharpness[kept], weights=self.weights[kept])


def _floor(classes: int) -> float:
    return min(_FLOOR, _ALL_FLOORS / classes)


def _votes(scores: np.ndarray, sharpness: float, floor: float) -> np.ndarray:
    return np.log(softmax(np.float32(sharpness) * scores) + np.float32(floor))
