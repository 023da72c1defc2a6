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
    ranges = reliability(confidence, right, weights)
    gaps = [abs(row["confidence"] - row["accuracy"]) for row in ranges]
    return float(np.average(gaps, weights=[row["nodes"] for row in ranges]))
