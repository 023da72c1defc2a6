"""Labels that a node has or lacks, each by itself."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from nodelabel.core.calibration import fit_factor_on_odds, sigmoid
from nodelabel.core.targets.base import Arithmetic
from nodelabel.core.targets.independent import Independent

_DRAWN_IN = 0.15  # of the way to its label's share, so that a mean of 0 or 1 has finite odds
_SUREST = 1e-7  # the least chance that the loss gives to what is true
_MOST_CELLS = 250_000  # of labels × columns, which pin one factor well enough


class Indicators(Independent):
    """A value is a mask of `classes`. A score is a log-odds, less that of the label's share."""

    def __init__(self, classes: np.ndarray | Sequence[str], means: np.ndarray) -> None:
        self.classes = classes if isinstance(classes, np.ndarray) else np.array(classes, object)
        self.means = means
        self.offsets = _log_odds(means).astype(np.float32)

    def matrix(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        return (values if columns is None else values[:, columns]).astype(np.float32)

    def count(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.count_nonzero(values, axis=0))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(scores + self.offsets)

    def scores_of(self, probabilities: np.ndarray, floor: float) -> np.ndarray:
        """The floor is a part of each label's share, as that may be far below any fixed one."""
        drawn = probabilities.clip(0, 1) * np.float32(1 - _DRAWN_IN)
        drawn += (_DRAWN_IN * self.means).astype(np.float32)
        return _log_odds(drawn) - self.offsets

    def losses(self, probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        of_truth = np.abs(probabilities - ~values)
        return np.asarray(-np.log(of_truth + _SUREST).sum(1, np.float64))

    def in_engine(self, engine: Arithmetic, values: Any, weights: Any) -> tuple[Any, Any]:
        """The weight makes the loss about as steep as that of classes, however rare the labels."""
        offsets = engine.rows(np.broadcast_to(self.offsets, values.shape))
        variance = float(self.means @ (1 - self.means))
        return (engine.rows(self.matrix(values)), offsets), float(weights.mean()) / min(variance, 1)

    @staticmethod
    def loss_gradient(engine: Arithmetic, scores: Any, values: Any, weights: Any) -> Any:
        truth, offsets = values
        probabilities = engine.sigmoid(engine.combine(1, scores, 1, offsets))
        return engine.combine(weights, probabilities, -weights, truth)

    def fit_inverse_temperature(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        weights = np.ones(len(values)) if weights is None else weights
        some = slice(None, None, values.size // _MOST_CELLS + 1)
        return fit_factor_on_odds(scores[some], self.offsets, values[some], weights[some])

    def state(self) -> dict[str, Any]:
        return {"means": self.means}

    @classmethod
    def restore(cls, classes: Sequence[str], **state: Any) -> Self:
        return cls(classes, state["means"])


def shares_of(counts: np.ndarray, total: int) -> np.ndarray:
    """With half a label more on each side, so that none is 0 or 1."""
    return np.asarray((counts + 0.5) / (total + 1))


def _log_odds(shares: np.ndarray) -> np.ndarray:
    return np.asarray(np.log(shares / (1 - shares).clip(_SUREST)))
