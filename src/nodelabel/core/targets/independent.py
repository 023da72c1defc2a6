"""What the targets share whose columns do not compete, as classes do."""

from abc import abstractmethod

import numpy as np

from nodelabel.core.metrics import is_beyond_chance
from nodelabel.core.targets.base import Target


class Independent(Target):
    """Each column has a link of its own. A score of 0 stands for its mean over the labels."""

    exclusive = False
    means: np.ndarray  # of the columns of `matrix`
    offsets: np.ndarray  # what the link adds to the scores

    @property
    def width(self) -> int:
        return len(self.means)

    def masses(self, values: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        return np.c_[self.matrix(values, columns), np.ones(len(values), np.float32)]

    def totals(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return masses[:, :-1], masses[:, -1:]

    def votes(self, scores: np.ndarray, floor: float) -> np.ndarray:
        return scores

    def or_prior(self, probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
        return probabilities

    def modest_inverse_temperature(self, scores: np.ndarray) -> float:
        return 1.0

    def loss(self, probabilities: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
        return float(weights @ self.losses(probabilities, values))

    @abstractmethod
    def losses(self, probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        """One for each label."""

    def beats(self, scores: np.ndarray, others: np.ndarray, values: np.ndarray) -> bool:
        """By a paired test on the losses."""
        own, theirs = (self.losses(self.probabilities(one), values) for one in (scores, others))
        has_more_merit = self.merit(scores, values) > self.merit(others, values)
        return has_more_merit and is_beyond_chance(theirs - own)
