"""How well scores put the positives first."""

from collections.abc import Iterator

import numpy as np

_RESAMPLES = 200  # which pin the ends of a 90% interval to a tenth of its width
_ENDS = (0.05, 0.95)


class Ranking:
    """Labels from the highest score down. Equal scores stand together."""

    def __init__(self, scores: np.ndarray, positive: np.ndarray) -> None:
        self._order = np.argsort(-scores, kind="stable")
        self._positive = positive[self._order]
        ranked = scores[self._order]
        self._lasts = np.flatnonzero(np.r_[ranked[1:] != ranked[:-1], True])
        self.cuts = ranked[self._lasts]  # the different scores

    def counts(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the positives, and of all labels, that reach each of the `cuts`."""
        weights = np.ones(len(self._order)) if weights is None else weights[self._order]
        return np.cumsum(weights * self._positive)[self._lasts], np.cumsum(weights)[self._lasts]

    def curve(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The precision and the recall at each of the `cuts`."""
        hits, taken = self.counts(weights)
        return hits / taken.clip(1e-30), hits / max(hits[-1], 1e-30)

    def average_precision(self, weights: np.ndarray | None = None) -> float:
        precision, recall = self.curve(weights)
        return float(precision @ np.diff(recall, prepend=0))

    def roc_auc(self, weights: np.ndarray | None = None) -> float:
        hits, taken = self.counts(weights)
        misses = taken - hits
        area = np.trapezoid(np.r_[0, hits], np.r_[0, misses])
        return float(area / max(hits[-1] * misses[-1], 1e-30))


def resampled(weights: np.ndarray) -> Iterator[np.ndarray]:
    """The weights of the Bayesian bootstrap, in which no positive is ever lost."""
    random = np.random.default_rng(0)
    return (weights * random.standard_exponential(len(weights)) for _ in range(_RESAMPLES))


def interval(values: list[float]) -> list[float]:
    """The middle 90%."""
    return list(np.quantile(values, _ENDS).tolist())
