"""Ridge regression with an intercept, from sums that blocks of rows can add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_RIDGES = np.logspace(-2, 4, 19)  # that `tuned_ridge` tries, for rows of about length 1
_LEAST_FREEDOM = 0.05  # of 1 − leverage; a row that the fit follows closer would blow up its error


def tuned_ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and intercept, under the penalty that generalised cross-validation picks."""
    centre, mean = x.mean(0, np.float64).astype(np.float32), y.mean(0, np.float64)
    x, y = x - centre, y - mean.astype(np.float32)
    variances, directions = np.linalg.eigh((x.T @ x).astype(np.float64))
    variances, products = variances.clip(0), directions.T @ (x.T @ y)
    shrunk = 1 / (variances + _RIDGES[:, None])
    explained = (shrunk * (2 - variances * shrunk)) @ (products**2).sum(1)
    left = (np.einsum("ij,ij->", y, y, dtype=np.float64) - explained).clip(0)
    freedom = (len(x) - 1 - shrunk @ variances).clip(_LEAST_FREEDOM)
    coefficients = directions @ (shrunk[np.argmin(left / freedom**2), :, None] * products)
    return coefficients.astype(np.float32), (mean - centre @ coefficients).astype(np.float32)


@dataclass(frozen=True)
class Moments:
    """Weighted sums over rows x and their targets y."""

    weight: Any
    x: np.ndarray
    xx: np.ndarray
    y: np.ndarray
    xy: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "Moments":
        weights = weights.astype(np.float32)
        weighted = x.T * weights
        return cls(weights.sum(), weighted.sum(1), weighted @ x, weights @ y, weighted @ y)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __rmul__(self, factor: float) -> "Moments":
        return Moments(*(factor * value for value in vars(self).values()))

    def _gram(self, x: np.ndarray, ridge: float) -> np.ndarray:
        return self.xx - np.outer(x, x) / self.weight + ridge * np.eye(len(x))

    def solve(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the intercept."""
        x, y = self.x.astype(np.float64), self.y.astype(np.float64)
        coefficients = np.linalg.solve(self._gram(x, ridge), self.xy - np.outer(x, y) / self.weight)
        return coefficients, (y - x @ coefficients) / self.weight

    def left_out(
        self, x: np.ndarray, y: np.ndarray, fitted: np.ndarray, ridge: float
    ) -> np.ndarray:
        """What some of the rows would get from a fit without them, in closed form."""
        centred = x - self.x / self.weight
        solved = np.linalg.solve(self._gram(self.x, ridge), centred.T).T
        leverage = (solved * centred).sum(1) + 1 / self.weight
        return y + (fitted - y) / (1 - leverage[:, None]).clip(_LEAST_FREEDOM)
