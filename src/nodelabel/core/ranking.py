"""How well scores put the positives first."""

from collections.abc import Iterator

import numpy as np

_RESAMPLES = 200  # which pin the ends of a 90% interval to a tenth of its width
_ENDS = (0.05, 0.95)
_FIRST_RANK, _RANK_FACTORS = 10, (1, 3)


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


def ranks_of(scores: np.ndarray, last: np.ndarray) -> np.ndarray:
    """From 1 for the highest score, with the rows `last` after all others."""
    order = -scores
    order[last] = np.inf
    ranks = np.empty(len(scores), np.int64)
    ranks[np.argsort(order, kind="stable")] = np.arange(1, len(scores) + 1)
    return ranks


def ranks_in_words(count: int) -> list[int]:
    """Those that a summary speaks of: 10, 30, 100, 300 and so on, below `count`."""
    powers = _FIRST_RANK * 10 ** np.arange(len(str(count)))
    return [rank for rank in np.outer(powers, _RANK_FACTORS).ravel().tolist() if rank < count]


def resampled(weights: np.ndarray) -> Iterator[np.ndarray]:
    """The weights of the Bayesian bootstrap, in which no positive is ever lost."""
    random = np.random.default_rng(0)
    return (weights * random.standard_exponential(len(weights)) for _ in range(_RESAMPLES))


def interval(values: list[float]) -> list[float]:
    """The middle 90%."""
    return list(np.quantile(values, _ENDS).tolist())
