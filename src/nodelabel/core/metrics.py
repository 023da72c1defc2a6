"""How precise an accuracy is, and how well confidence matches it."""

import math
from typing import Any

import numpy as np

Z_90 = 1.6449  # standard deviations at the ends of a two-sided 90% interval
_BINS = 10  # of confidence, as is usual for the expected calibration error


def effective_size(weights: np.ndarray) -> float:
    """How many equal weights would give a mean as precise (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def wilson_interval(share: float, count: float) -> list[float]:
    """The 90% interval for a share that was found among so many."""
    hits = share * count
    centre = hits + Z_90**2 / 2
    half = Z_90 * math.sqrt(max(hits * (count - hits), 0) / count + Z_90**2 / 4)
    return [min(max(end / (count + Z_90**2), 0), 1) for end in (centre - half, centre + half)]


def is_beyond_chance(gains: np.ndarray) -> bool:
    """Whether their mean is above zero (one-sided, 5%)."""
    return bool(gains.mean() > Z_90 * gains.std() / math.sqrt(len(gains)))


def widened(
    found: float, ends: list[float], labels: int, predicted: int, least: float = 0
) -> list[float]:
    """An interval from so many labels, for so many predicted nodes, which are a sample too."""
    widening = (1 + labels / predicted) ** 0.5 if predicted else 1
    middle = sum(ends) / 2
    low, high = (min(max(middle + widening * (end - middle), least), 1) for end in ends)
    return [min(low, found), max(high, found)]


def class_metrics(members: float, guesses: float, hits: float, squares: float) -> dict[str, Any]:
    """From sums of the weights of one class's labels, and of their squares."""
    recall = interval = None
    if members:
        recall = hits / members
        interval = wilson_interval(recall, members**2 / squares)
    precision = hits / guesses if guesses else None
    return {"recall": recall, "recall_interval": interval, "precision": precision}


def reliability(
    confidence: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Mean confidence beside accuracy, in equal ranges of confidence."""
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    nodes = np.bincount(bins, weights)
    weights = np.ones(len(bins)) if weights is None else weights
    claimed = np.bincount(bins, weights * confidence)
    found = np.bincount(bins, weights * right)
    return [
        {
            "nodes": nodes[index].item(),
            "confidence": float(claimed[index] / nodes[index]),
            "accuracy": float(found[index] / nodes[index]),
        }
        for index in np.flatnonzero(nodes)
    ]


def calibration_error(
    confidence: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> float:
    if not (ranges := reliability(confidence, right, weights)):
        return 0.0
    gaps = [abs(row["confidence"] - row["accuracy"]) for row in ranges]
    return float(np.average(gaps, weights=[row["nodes"] for row in ranges]))
